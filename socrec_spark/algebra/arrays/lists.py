"""Lists from compiled scorers: each tier fills what the ones before it left."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple, cast

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from scipy import sparse

from socrec_spark.algebra.arrays.programs import batch_order, program_of, slices_of
from socrec_spark.algebra.arrays.tables import ArrayContext, ArrayTable
from socrec_spark.algebra.plan import Lists
from socrec_spark.algebra.scorer import Selection, Tier
from socrec_spark.compat import to_arrow
from socrec_spark.errors import LimitError
from socrec_spark.kernels import scoring
from socrec_spark.kernels.arrays import Array, matrix_of, round_up
from socrec_spark.kernels.program import Program, Slice, csr_of
from socrec_spark.kernels.simd import LANES
from socrec_spark.machine import usable_memory
from socrec_spark.runtime.ids import IdIndex, text_at
from socrec_spark.spark.memory import BYTES_PER_EDGE
from socrec_spark.spark.runners import Span, spans
from socrec_spark.spark.sharing import Handle

_LIST_ROWS = pa.schema(
    [
        ("source", pa.string()),
        ("target", pa.string()),
        ("score", pa.float32()),
        ("rank", pa.int32()),
        ("tier", pa.string()),
    ]
)
_SPANS_PER_SLOT = 8
_MOST_ROWS_PER_SPAN = 1 << 22

# By tier.
_Slices = list[list[Handle[Slice]]]


def source_spans(count: int, slots: int, rows_each: int = 1) -> list[Span]:
    size = min(count // (slots * _SPANS_PER_SLOT), _MOST_ROWS_PER_SPAN // rows_each)
    return spans(count, round_up(max(size, 1), LANES))


class _CompiledTier(NamedTuple):
    program: Program
    applies: Array
    floor: float


class _Found(NamedTuple):
    """List entries; a request is a position among the sources that were asked for."""

    requests: Array
    targets: Array
    scores: Array
    ranks: Array
    tiers: Array


@dataclass(frozen=True)
class _Job:
    tiers: list[_CompiledTier]
    sources: Array
    hidden: sparse.csr_array
    top: int | None


class ArrayLists(Lists):
    def __init__(
        self, context: ArrayContext, tiers: Sequence[Tier], selection: Selection, length: int
    ) -> None:
        self._context, self._names = context, pa.array([tier.name for tier in tiers])
        self._tiers = tiers
        self._source, self._target = tiers[0].scorer.source, tiers[0].scorer.target
        known, targets = context.indexes[self._source], context.indexes[self._target]
        if isinstance(selection.sources, ArrayTable):
            sources = np.flatnonzero(selection.sources.degrees).astype(np.int32)
            ids = known.ids.take(sources)
        else:
            ids = (
                to_arrow(cast(DataFrame, selection.sources))["id"]
                .combine_chunks()
                .cast(pa.large_string())
            )
            sources = known.indices(ids)
        order = batch_order(tiers[0].scorer, sources) if len(sources) else sources
        self._asked, sources = IdIndex(ids.take(order)), sources[order]
        compiled = [
            _CompiledTier(
                program_of(context, tier.scorer),
                _applies(tier, sources),
                selection.floor(tier.scorer),
            )
            for tier in tiers
        ]
        hidden = _hidden(selection, sources, self._asked, targets)
        self._job = _Job(compiled, sources, hidden, selection.top)
        self._permitted, self._rows = _permitted(selection, targets), len(sources) * length
        self._spans = source_spans(len(sources), context.runner.slots, max(length, 1))

    def frame(self) -> DataFrame:
        value = self._job, self._asked.ids, self._context.indexes[self._target].ids, self._names
        task = partial(_list_rows, self._share_slices(for_frame=True))
        return self._context.runner.frame(task, value, self._spans, _LIST_ROWS)

    def table(self, weight: Literal["score", "rank"]) -> ArrayTable:
        if self._rows * BYTES_PER_EDGE > usable_memory():
            raise LimitError(
                f"about {self._rows:.1e} derived pairs do not fit the driver's memory. Raise the "
                "threshold, keep fewer for each user (pfnf_top, taste_top), or use --plan join"
            )
        slices = self._share_slices(for_frame=False)
        try:
            found = _joined(
                self._context.runner.once(partial(_find, slices), self._job, self._spans)
            )
        finally:
            for handle in itertools.chain(*slices):
                handle.destroy()
        shape = len(self._context.indexes[self._source]), len(self._context.indexes[self._target])
        weights = found.scores if weight == "score" else found.ranks
        matrix = matrix_of(self._job.sources[found.requests], found.targets, weights, shape)
        return ArrayTable(self._context, self._source, self._target, matrix)

    def _share_slices(self, for_frame: bool) -> _Slices:
        context = self._context
        return [
            [
                context.runner.share(part, for_frame)
                for part in slices_of(context, tier.scorer, context.slices, self._listable(tier))
            ]
            for tier in self._tiers
        ]

    def _listable(self, tier: Tier) -> Array:
        if tier.targets is None:
            return self._permitted
        return self._permitted[cast(ArrayTable, tier.targets).degrees[self._permitted] > 0]


def _applies(tier: Tier, sources: Array) -> Array:
    if tier.only is None:
        return np.ones(len(sources), bool)
    applies: Array = (sources >= 0) & (cast(ArrayTable, tier.only).degrees[sources] > 0)
    return applies


def _hidden(
    selection: Selection, sources: Array, asked: IdIndex, targets: IdIndex
) -> sparse.csr_array:
    shape = len(sources), len(targets)
    hidden = sparse.csr_array(shape)
    if selection.hidden is not None:
        rows = cast(ArrayTable, selection.hidden).ones.matrix[sources]
        rows.data[np.repeat(sources < 0, np.diff(rows.indptr))] = 0
        hidden += rows
    if selection.excluded is not None:
        pairs = to_arrow(selection.excluded)
        requests, columns = asked.indices(pairs["source"]), targets.indices(pairs["target"])
        hidden += matrix_of(requests, columns, np.ones(len(requests)), shape)
    return hidden


def _permitted(selection: Selection, targets: IdIndex) -> Array:
    # The spare last entry takes the unknown ids.
    is_permitted = np.full(len(targets) + 1, selection.allowed is None)
    for frame, value in ((selection.allowed, True), (selection.denied, False)):
        if frame is not None:
            is_permitted[targets.indices(to_arrow(frame)["id"])] = value
    return np.flatnonzero(is_permitted[:-1]).astype(np.int32)


def _joined(parts: list[_Found]) -> _Found:
    types = np.int32, np.int32, np.float32, np.int32, np.int8
    nothing = _Found(*(np.zeros(0, kind) for kind in types))
    return _Found(*(np.concatenate(columns) for columns in zip(nothing, *parts, strict=True)))


def _best_in(
    part: Slice, tier: _CompiledTier, job: _Job, sources: Array, hidden: sparse.csr_array
) -> scoring.TopN:
    own = hidden if len(part.nodes) == hidden.shape[1] else hidden[:, part.nodes].sorted_indices()
    return scoring.best(tier.program, part, sources, csr_of(own), job.top, tier.floor)


def _find(slices: _Slices, job: _Job, start: int, stop: int) -> _Found:
    top = job.top or job.hidden.shape[1]
    hidden = job.hidden[start:stop]
    sizes, lowest = np.zeros(stop - start, np.int32), np.full(stop - start, np.inf, np.float32)
    parts: list[_Found] = []
    for number, tier in enumerate(job.tiers):
        short = np.flatnonzero(tier.applies[start:stop] & (sizes < top)).astype(np.int32)
        if not len(short) or not slices[number]:
            continue
        if parts:
            last = parts[-1]
            hidden = hidden + matrix_of(
                last.requests - start, last.targets, last.ranks, hidden.shape
            )
        sources, rows = job.sources[start + short], hidden[short]
        kept = scoring.best_of(
            [_best_in(part.open(), tier, job, sources, rows) for part in slices[number]], job.top
        )
        requests = np.repeat(short, kept.sizes)
        before = np.repeat(np.cumsum(kept.sizes) - kept.sizes - sizes[short], kept.sizes)
        ranks = (np.arange(1, len(requests) + 1) - before).astype(np.int32)
        scores = np.minimum(kept.scores, lowest[requests])
        found = _Found(
            requests + start, kept.nodes, scores, ranks, np.full(len(ranks), number, np.int8)
        )
        parts.append(_Found(*(column[ranks <= top] for column in found)) if parts else found)
        filled = kept.sizes > 0
        lowest[short[filled]] = scores[np.cumsum(kept.sizes)[filled] - 1]
        sizes[short] += kept.sizes.astype(np.int32)
    return _joined(parts)


def _list_rows(
    slices: _Slices, value: tuple[_Job, pa.Array, pa.Array, pa.Array], start: int, stop: int
) -> pa.RecordBatch:
    job, source_ids, target_ids, names = value
    found = _find(slices, job, start, stop)
    ids = text_at(source_ids, found.requests), text_at(target_ids, found.targets)
    columns = [*ids, pa.array(found.scores), pa.array(found.ranks), names.take(found.tiers)]
    return pa.record_batch(columns, schema=_LIST_ROWS)
