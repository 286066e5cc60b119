"""From a model's scorer to the kernels' arrays."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from socrec_spark.algebra.arrays.tables import ArrayContext, ArrayTable
from socrec_spark.algebra.arrays.vectors import ArrayVectors
from socrec_spark.algebra.scorer import Mix, Route, Scorer, tables_of
from socrec_spark.kernels.arrays import Array, even_spans
from socrec_spark.kernels.program import Hop, Program, Slice, csr_of, slice_of

# After this many passes, mass may have reached most of the graph.
_WIDE_DEPTH = 2
_SHARED_NEIGHBOURS = 3


class _Layout:
    """Buffers, by their size and how many passes lead to them, and the hops between them."""

    def __init__(self, context: ArrayContext, space: str) -> None:
        self._indexes, self._depths = context.indexes, [0]
        self.sizes = [len(context.indexes[space])]
        self.hops: list[Hop] = []

    def lay(self, route: Route, start: int, end: int | None) -> int:
        """Add a route's hops, from buffer `start` to `end` or a new one. Gives where they end."""
        for index, step in enumerate(route):
            into = end if index == len(route) - 1 else None
            if isinstance(step, Mix):
                for branch in step.routes:
                    into = self.lay(branch, start, into)
            else:
                if into is None:
                    into = len(self.sizes)
                    self.sizes.append(len(self._indexes[step.target]))
                    self._depths.append(self._depths[start] + 1)
                is_wide = self._depths[start] >= _WIDE_DEPTH
                self.hops.append(_hop(start, cast(ArrayTable, step), into, is_wide))
            assert into is not None
            start = into
        return start


def program_of(context: ArrayContext, scorer: Scorer) -> Program:
    layout = _Layout(context, scorer.source)
    last = layout.lay(scorer.walk[:-1], 0, None)
    factors = offsets = None
    if scorer.factors is not None:
        sources = cast(ArrayVectors, scorer.factors[0])
        factors, offsets = (
            np.ascontiguousarray(sources.factors),
            sources.biases + np.float64(scorer.mean),
        )
    degrees = None if scorer.jaccard is None else cast(ArrayTable, scorer.jaccard[0]).row_sums
    sizes, hops = tuple(layout.sizes), tuple(layout.hops)
    return Program(sizes, hops, last, degrees, factors, offsets, scorer.is_dense)


def _hop(start: int, table: ArrayTable, end: int, is_wide: bool) -> Hop:
    if not is_wide:
        return Hop(start, table.csr, end)
    lengths = table.transposed.degrees
    nodes = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)].astype(np.int32)
    return Hop(start, table.csr, end, (nodes, csr_of(table.transposed.matrix[nodes])))


def batch_order(scorer: Scorer, sources: Array) -> Array:
    """An order that puts sources with the same busiest neighbours side by side.

    A batch crosses an edge once for all of its lanes, and most edges lie behind those neighbours.
    """
    if not scorer.walk:
        return np.arange(len(sources))
    first = cast(ArrayTable, next(tables_of(scorer.walk)))
    holders = np.bincount(first.matrix.indices, minlength=first.matrix.shape[1])
    standing = np.argsort(np.argsort(holders, kind="stable")).astype(np.int32) + 1
    rows = first.weighted(standing[first.matrix.indices]).matrix[sources]
    keys = []
    for _ in range(_SHARED_NEIGHBOURS):
        keys.append(rows.max(axis=1).toarray().ravel())
        rows.data[rows.data == np.repeat(keys[-1], np.diff(rows.indptr))] = 0
    return np.lexsort(keys[::-1])


def slices_of(
    context: ArrayContext, scorer: Scorer, count: int, permitted: Array | None = None
) -> Iterator[Slice]:
    """The targets, or the `permitted` ones, in about `count` slices of even size."""
    size = len(context.indexes[scorer.target])
    priors = np.zeros(size)
    if scorer.prior is not None:
        priors += cast(ArrayTable, scorer.prior).row_sums
    factors = degrees = None
    if scorer.factors is not None:
        targets = cast(ArrayVectors, scorer.factors[1])
        factors, priors = targets.factors, priors + targets.biases
    if scorer.jaccard is not None:
        degrees = cast(ArrayTable, scorer.jaccard[1]).row_sums
    last = cast(ArrayTable, scorer.last_table).matrix if scorer.walk else None
    permitted = np.arange(size, dtype=np.int32) if permitted is None else permitted
    costs = 1 + np.bincount([] if last is None else last.indices, minlength=size)
    for first, stop in even_spans(costs[permitted], count):
        nodes = permitted[first:stop]
        own = slice(None) if len(nodes) == size else nodes
        edges = last if last is None or len(nodes) == size else last[:, nodes]
        columns = (None if column is None else column[own] for column in (factors, priors, degrees))
        yield slice_of(nodes, edges, *columns)
