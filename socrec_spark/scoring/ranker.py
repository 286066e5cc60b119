"""The one ranker: each tier fills what the tiers before it left of a list."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from socrec_spark.kernels.arrays import Array, Csr
from socrec_spark.kernels.scoring import TopN

# Whom a tier applies to, and what gives its best targets for some of them.
Filler = tuple[Array, Callable[[Array], TopN]]


class Ranked(NamedTuple):
    """The entries of lists. A request is a position among the lists that were asked for."""

    requests: Array
    targets: Array
    scores: Array
    ranks: Array
    tiers: Array

    @classmethod
    def of(cls, parts: Sequence["Ranked"]) -> "Ranked":
        if len(parts) == 1:
            return parts[0]
        kinds = np.int32, np.int32, np.float32, np.int32, np.int8
        nothing = (np.zeros(0, kind) for kind in kinds)
        return cls(*(np.concatenate(columns) for columns in zip(nothing, *parts, strict=True)))

    def where(self, holds: Array) -> "Ranked":
        return Ranked(*(column[holds] for column in self))


def fill_lists(count: int, top: int, tiers: Iterable[Filler]) -> Ranked:
    """No score is above the one before it. A tier is not looked at once every list is full.

    A tier's `top` best are enough, since only those that are listed already are left out.
    """
    sizes, lowest = np.zeros(count, np.int64), np.full(count, np.inf, np.float32)
    parts: list[Ranked] = []
    for number, (applies, best) in enumerate(tiers):
        is_short = applies & (sizes < top)
        short = is_short.nonzero()[0].astype(np.int32)
        if not len(short):
            continue
        added, targets, scores = best(short)
        requests = short.repeat(added)
        if parts:
            listed = Ranked.of([part.where(is_short[part.requests]) for part in parts])
            is_new = ~np.isin(_keys(requests, targets), _keys(listed.requests, listed.targets))
            requests, targets = requests[is_new], targets[is_new]
            scores = np.minimum(scores[is_new], lowest[requests])
            added = np.bincount(requests, minlength=count)[short]
        ends = added.cumsum()
        ranks = np.arange(1, len(requests) + 1) - (ends - added - sizes[short]).repeat(added)
        found = Ranked(
            requests, targets, scores, ranks.astype(np.int32), np.full(len(ranks), number, np.int8)
        )
        parts.append(found.where(ranks <= top) if parts else found)
        sizes[short] += added
        if sizes.min() >= top:
            break
        lowest[short[added > 0]] = scores[ends[added > 0] - 1]
    return Ranked.of(parts)


def union(tables: Sequence[Csr], rows: int) -> Csr:
    """The pairs of any of these tables, which each have `rows` sorted rows."""
    filled = [table for table in tables if table.starts[-1] > table.starts[0]]
    if len(filled) <= 1:
        return filled[0] if filled else Csr.empty(rows)
    pairs = [
        _keys(table.owners(), table.targets[table.starts[0] : table.starts[-1]]) for table in filled
    ]
    keys = np.sort(np.concatenate(pairs))
    starts = keys.searchsorted(np.arange(rows + 1) << 32)
    return Csr(starts, keys.astype(np.int32), np.zeros(0))


def _keys(rows: Array, columns: Array) -> Array:
    keys: Array = rows.astype(np.int64) << 32 | columns
    return keys
