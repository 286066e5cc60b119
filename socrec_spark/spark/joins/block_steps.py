"""What a block of users or items does in the alternating solver, on an executor.

A message's kind is "SIDE WHAT", SIDE being the side of the block that it is for:

    ids, edges   the block's own ids, and its edges with the rows that they point to
    wants LINK   the ids that block `origin` needs from this one
    routes       those ids as row numbers
    own          the block's vectors
    LINK         the vectors that block `origin` sent; LINK is "others" or "peers" (friends)
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from socrec_spark.algebra.arrays import vector_rows
from socrec_spark.algebra.tables import ITEM, USER
from socrec_spark.kernels import solving
from socrec_spark.kernels.arrays import Array, Csr, aligned_zeros, matrix_of
from socrec_spark.kernels.hashing import Texts
from socrec_spark.kernels.loss import HalfStep
from socrec_spark.kernels.rows import Rows
from socrec_spark.kernels.solving import Totals
from socrec_spark.scoring.ids import IdIndex, arrow_of, texts_of
from socrec_spark.spark.joins.messages import TOTALS, Inbox, Message

Messages = Iterator[Message]

LINKS = ("others", "peers")
OTHER_SIDE = {USER: ITEM, ITEM: USER}


def _across(side: str, link: str) -> str:
    return OTHER_SIDE[side] if link == "others" else side


def lay_out(
    side: str, step: HalfStep, seed: int | None, blocks: int, block: int, rows: pa.Table
) -> Messages:
    """Index the block's edges, ask for the rows that they need, and make its first vectors."""
    nodes = rows.filter(pc.field("link").is_null()).sort_by("id")
    ids = IdIndex.over(nodes["id"])
    edges: list[Array] = []
    for number, link in enumerate(LINKS):
        own = rows.select(["link", "id", "other", "weight"]).filter(pc.field("link") == number)
        # Text order within a row, as in the other plan, so that sums round in the same way.
        needed, (others,) = IdIndex.of([own["other"]])
        sources, shape = ids.indices(own["id"]), (len(ids), len(needed))
        table = matrix_of(sources, others, own["weight"].to_numpy(), shape)
        homes = needed.hashes % blocks
        arrivals = np.argsort(homes, kind="stable")
        for home, start, count in zip(
            *np.unique(homes[arrivals], return_index=True, return_counts=True), strict=True
        ):
            wanted = needed.ids.take(arrivals[start : start + count])
            yield Message(int(home), f"{_across(side, link)} wants {link}", texts_of(wanted))
        edges += Csr.of(table.indptr, np.argsort(arrivals)[table.indices], table.data)
    if "factors" in nodes.column_names:
        factors = vector_rows.from_rows(nodes, step.loss.rank)
        vectors = solving.padded_vectors(factors, nodes["bias"].to_numpy(), step.loss)
    elif seed is None:
        vectors = solving.zero_vectors(len(ids), step.loss)
    else:
        vectors = solving.random_vectors(ids.hashes, step.loss, seed)
    yield Message(block, f"{side} ids", ids.texts)
    yield Message(block, f"{side} edges", edges)
    yield Message(block, f"{side} own", [vectors])


def route(side: str, step: HalfStep, block: int, messages: pa.Table) -> Messages:
    """Turn the ids that other blocks want into rows, and send them the first vectors."""
    inbox = Inbox(messages)
    ids = arrow_of(Texts(*inbox.open(f"{side} ids", block)))
    addresses, wanted = [], []
    for number, link in enumerate(LINKS):
        for origin in inbox.origins(f"{side} wants {link}"):
            addresses.append((number, origin))
            wanted.append(arrow_of(Texts(*inbox.open(f"{side} wants {link}", origin))))
    found = pc.index_in(pa.chunked_array(wanted, ids.type), ids).to_numpy()
    routes = [
        np.array(addresses),
        *np.split(found, np.cumsum([len(some) for some in wanted]).astype(int))[:-1],
    ]
    yield Message(block, f"{side} routes", routes)
    (vectors,) = inbox.open(f"{side} own", block)
    yield from _hand_on(side, block, routes, vectors, solving.measure(step, vectors))


def solve(side: str, step: HalfStep, gram: Array, block: int, messages: pa.Table) -> Messages:
    inbox = Inbox(messages)
    edges = inbox.open(f"{side} edges", block)
    observed, friends = Csr.of(*edges[:3]), Csr.of(*edges[3:])
    (own,) = inbox.open(f"{side} own", block)
    received = []
    for link, table in zip(LINKS, (observed, friends), strict=True):
        rows = aligned_zeros(table.targets.max(initial=-1) + 1, own.shape[1], np.float32)
        filled = 0
        for origin in inbox.origins(f"{side} {link}"):
            (some,) = inbox.open(f"{side} {link}", origin)
            rows[filled : filled + len(some)] = some
            filled += len(some)
        if filled != len(rows):
            raise OSError("a file is missing from the work folder: can every executor reach it?")
        received.append(rows)
    vectors, totals = solving.solve(
        step, Rows(observed, received[0], friends, received[1], own), gram
    )
    yield from _hand_on(side, block, inbox.open(f"{side} routes", block), vectors, totals)


def unpack(side: str, rank: int, block: int, messages: pa.Table) -> Iterator[pa.RecordBatch]:
    inbox = Inbox(messages)
    (vectors,) = inbox.open(f"{side} own", block)
    rows = vector_rows.to_rows(
        arrow_of(Texts(*inbox.open(f"{side} ids", block))), *vector_rows.split(vectors, rank)
    )
    yield from pa.Table.from_batches([rows]).to_batches(max_chunksize=10_000)


def _hand_on(
    side: str, block: int, routes: list[Array], vectors: Array, totals: Totals
) -> Messages:
    yield Message(-1, TOTALS, [np.array([totals.objective, totals.ridge, *totals.gram.ravel()])])
    yield Message(block, f"{side} own", [vectors])
    for (number, destination), rows in zip(routes[0], routes[1:], strict=True):
        kind = f"{_across(side, LINKS[number])} {LINKS[number]}"
        yield Message(int(destination), kind, [vectors[rows]])


def totals_of(reported: list[float]) -> Totals:
    width = round((len(reported) - 2) ** 0.5)
    return Totals(reported[0], reported[1], np.reshape(reported[2:], (width, width)))
