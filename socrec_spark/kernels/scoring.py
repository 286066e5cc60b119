"""Running a scorer on arrays: the walk, the scan and the reduction, batch after batch."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from socrec_spark.kernels import pruning, reduce, spread
from socrec_spark.kernels.arrays import Array, Csr, aligned_zeros
from socrec_spark.kernels.program import LastPass, Program, Slice
from socrec_spark.kernels.scan import Batch
from socrec_spark.kernels.simd import LANES
from socrec_spark.kernels.spread import Mass

# Pushing mass along an edge costs about this many times as much as pulling it.
_PUSH_COST = 2.5
# The last pass must also visit what it reached, in no good order.
_LAST_PUSH_COST = 12
# And for one lane by itself: an edge, or a node with mass whose edges are mostly left out.
_PRUNED_EDGE_COST = 2
_FRONTIER_NODE_COST = 40
# Covers the float32 rounding of a product, so that stopping early never drops a target.
_NORM_SLACK = 1 + 1e-4


class TopN(NamedTuple):
    """Lists laid end to end, best first; `sizes` has one entry per source."""

    sizes: Array
    nodes: Array
    scores: Array


def _is_dense(mass: Mass, edges: Csr, targets: int, push_cost: float) -> bool:
    return spread.edges_ahead(mass, edges) * push_cost > len(edges.targets) + targets


class _Walker:
    """Takes one batch of sources after another through a program, up to its last pass."""

    def __init__(self, program: Program, part: Slice) -> None:
        self._program, self._part = program, part
        count = len(part.targets.nodes)
        *self._buffers, self._arrived = (Mass.over(size) for size in (*program.buffer_sizes, count))
        self.every_place = np.arange(count, dtype=np.int32)
        self._degrees, self._norms, self._offsets = (
            aligned_zeros(1, LANES, np.float64) for _ in range(3)
        )
        self._factors = aligned_zeros(part.targets.factors.shape[1], LANES, np.float32)

    @property
    def mass(self) -> Mass:
        return self._buffers[self._program.last]

    def walk(self, sources: Array) -> None:
        buffers = self._buffers
        for buffer in buffers:
            spread.clear(buffer)
        if buffers:
            spread.place(buffers[0], sources)
        for start, edges, end, incoming in self._program.hops:
            if incoming and _is_dense(buffers[start], edges, len(incoming[0]), _PUSH_COST):
                spread.pull(buffers[start], *incoming, buffers[end])
            else:
                spread.push(buffers[start], edges, buffers[end])

    def batch(self, sources: Array) -> tuple[Batch, Array]:
        """After `walk`: what the scan needs, and the places that may hold mass."""
        last_pass, arrived = self._part.last_pass, self._arrived
        if last_pass is not None:
            if _is_dense(self.mass, last_pass.edges, len(self.every_place), _LAST_PUSH_COST):
                return self.described(sources, pulls=True), self.every_place
            spread.clear(arrived)
            spread.push(self.mass, last_pass.edges, arrived)
        return self.described(sources, pulls=False), arrived.nodes[1 : arrived.size[0] + 1]

    def described(self, sources: Array, pulls: bool) -> Batch:
        program, count = self._program, len(sources)
        if program.source_degrees is not None:
            # At least 1, so that a source without edges scores 0 and not 0 / 0.
            self._degrees[:] = 1
            self._degrees[0, :count] = np.maximum(program.source_degrees[sources], 1)
        if program.source_factors is not None:
            own = program.source_factors[sources]
            self._factors[: own.shape[1], :count] = own.T
            self._norms[0, :count] = np.linalg.norm(own.astype(np.float64), axis=1) * _NORM_SLACK
        if program.source_offsets is not None:
            self._offsets[0, :count] = program.source_offsets[sources]
        kinds = pulls, program.source_degrees is not None, program.is_dense
        mass = self.mass if pulls else self._arrived
        return Batch(mass, *kinds, self._degrees, self._factors, self._norms, self._offsets)


def _batches(
    program: Program, part: Slice, sources: Array
) -> Iterator[tuple[int, int, Batch, Array]]:
    walker = _Walker(program, part)
    for start in range(0, len(sources), LANES):
        rows = sources[start : start + LANES]
        walker.walk(rows)
        yield start, start + len(rows), *walker.batch(rows)


def _is_pruning_cheaper(mass: Mass, last_pass: LastPass, buffers: pruning.PruningBuffers) -> bool:
    """Lanes pay when sources share their edges, which in a large sparse graph they do not."""
    pruning.count_frontier(mass, last_pass, buffers)
    cost = np.minimum(
        buffers.edges * _PRUNED_EDGE_COST, buffers.frontier * _FRONTIER_NODE_COST
    ).sum()
    if cost >= len(last_pass.edges.targets) + len(buffers.sums):
        return False
    # Lanes side by side cross no fewer edges than the busiest of them.
    if cost < buffers.edges.max() * _LAST_PUSH_COST:
        return True
    return bool(cost < spread.edges_ahead(mass, last_pass.edges) * _LAST_PUSH_COST)


def best(
    program: Program, part: Slice, sources: Array, hidden: Csr, top: int | None, above: float
) -> TopN:
    """Each source's best targets that score above `above`. `hidden` has a row per source."""
    count, walker, tile = len(part.nodes), _Walker(program, part), reduce.Tile.blank()
    capacity = min(top or count, count)
    kept = reduce.Best(
        np.empty((LANES, capacity), np.int64),
        np.zeros(LANES, np.int64),
        aligned_zeros(1, LANES, np.float32),
        np.nextafter(np.float32(above), np.float32(np.inf)),
    )
    plain = None if program.is_dense or program.source_degrees is not None else part.last_pass
    buffers = pruning.PruningBuffers.over(len(plain.rows) if plain else 0, count)
    sizes = np.zeros(len(sources), np.int64)
    lists = [np.zeros(0, np.int64)]
    for start in range(0, len(sources), LANES):
        rows = sources[start : start + LANES]
        own = hidden.rows(start, start + len(rows))
        kept.sizes[:] = 0
        kept.bars[0, : len(rows)] = kept.floor
        kept.bars[0, len(rows) :] = np.inf
        walker.walk(rows)
        if plain and _is_pruning_cheaper(walker.mass, plain, buffers):
            places = pruning.keep_best_pruned(walker.mass, plain, part.targets, buffers, own, kept)
            if len(places):
                batch = walker.described(rows, pulls=True)
                reduce.keep_best(part.targets, batch, places, tile, own, kept)
        else:
            reduce.keep_best(part.targets, *walker.batch(rows), tile, own, kept)
        sizes[start : start + LANES] = kept.sizes[: len(rows)]
        if kept.sizes.min() == capacity:
            lists.append(np.sort(kept.keys)[:, ::-1].ravel())
        else:
            lists += [
                np.sort(row[:size])[::-1] for row, size in zip(kept.keys, kept.sizes, strict=True)
            ]
    nodes, scores = reduce.decode(np.concatenate(lists))
    return TopN(sizes, part.nodes[nodes], scores)


def best_of(slices: Sequence[TopN], top: int | None) -> TopN:
    """The same sources' lists from several slices, as one."""
    if len(slices) == 1:
        return slices[0]
    owners = np.concatenate([np.repeat(np.arange(len(kept.sizes)), kept.sizes) for kept in slices])
    nodes = np.concatenate([kept.nodes for kept in slices])
    scores = np.concatenate([kept.scores for kept in slices])
    order, sizes = (
        np.lexsort((nodes, -scores, owners)),
        np.sum([kept.sizes for kept in slices], axis=0),
    )
    if top is not None:
        order = order[np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes) < top]
        sizes = np.minimum(sizes, top)
    return TopN(sizes, nodes[order], scores[order])


def _pair_scores(part: Slice, batch: Batch, pairs: Csr, tile: reduce.Tile) -> Array:
    scores = np.empty(pairs.starts[-1] - pairs.starts[0], np.float32)
    no_bars = np.full((1, LANES), -np.inf, np.float32)
    reduce.score_pairs(part.targets, batch, pairs, no_bars, tile, scores)
    return scores


def pair_scores(program: Program, part: Slice, sources: Array, pairs: Csr) -> Array:
    """The score of each of `pairs`, which has a row per source."""
    tile = reduce.Tile.blank()
    return np.concatenate(
        [
            _pair_scores(part, batch, pairs.rows(start, stop), tile)
            for start, stop, batch, _ in _batches(program, part, sources)
        ]
    )


def positions(program: Program, part: Slice, sources: Array, pairs: Csr, hidden: Csr) -> Array:
    """Each pair's rank from 1 among its source's targets less the hidden; ties share the middle."""
    tile = reduce.Tile.blank()
    every_place = np.arange(len(part.targets.nodes), dtype=np.int32)
    no_bars = np.full((1, LANES), -np.inf, np.float32)
    found = []
    for start, stop, batch, reached in _batches(program, part, sources):
        asked, own = pairs.rows(start, stop), hidden.rows(start, stop)
        scores = _pair_scores(part, batch, asked, tile)
        lanes = np.repeat(np.arange(stop - start), np.diff(asked.starts))
        rows = 2 * (np.arange(asked.starts[0], asked.starts[-1]) - asked.starts[lanes])
        marks = aligned_zeros(rows.max() + 2, LANES, np.float32)
        marks[rows, lanes] = scores
        marks[1::2] = np.nextafter(marks[::2], np.float32(np.inf))
        counts = aligned_zeros(len(marks), LANES, np.float64)
        places = every_place if program.is_dense else reached
        reduce.count_scores(part.targets, batch, places, no_bars, tile, marks, counts)
        counts += (len(every_place) - len(places)) * (marks <= 0)
        own_scores = np.split(
            _pair_scores(part, batch, own, tile), own.starts[1:-1] - own.starts[0]
        )
        for lane, lane_scores in enumerate(own_scores):
            lane_scores.sort()
            counts[:, lane] -= len(lane_scores) - lane_scores.searchsorted(marks[:, lane])
        found.append((counts[rows, lanes] + counts[rows + 1, lanes] + 1) / 2)
    return np.concatenate(found)
