"""Judging a scorer inside a plan, for the choices that a model makes by itself."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from socrec_spark.algebra.plan import Plan
from socrec_spark.algebra.scorer import Scorer, Selection
from socrec_spark.algebra.tables import Edge, Table
from socrec_spark.graph.network import Network

TRIAL_TOP = 20


@dataclass(frozen=True)
class Trial:
    """Lists for the sources of `truth`, which has weights of 1, with `hidden` left out."""

    truth: Table
    hidden: Table | None

    @cached_property
    def users(self) -> int:
        return self.truth.sums.summary.size

    def ndcg(self, plan: Plan, scorer: Scorer) -> float:
        if not self.users:
            return 0.0
        ranks = plan.best(scorer, Selection(self.truth, TRIAL_TOP, hidden=self.hidden)).table(
            "rank"
        )
        gains = ranks.map(
            lambda edge: edge.weight_in(self._worth) / edge.math.log2(edge.weight + 1)
        )
        # Rounded, so that the last bits of a sum cannot make two plans choose differently.
        return round(gains.summary.total / self.users, 9)

    @cached_property
    def _worth(self) -> Table:
        """Each true pair, weighing 1 over its user's best possible gain."""

        def ideal(edge: Edge) -> Any:
            wanted = edge.source_sum(self.truth)
            return sum(
                edge.choose(wanted >= rank, 1 / math.log2(rank + 1), 0.0)
                for rank in range(1, TRIAL_TOP + 1)
            )

        return self.truth.map(lambda edge: 1 / ideal(edge)).materialised()


def hold_out(
    network: Network, draws: tuple[float, float], most_users: int, seed: int
) -> tuple[Network, Trial]:
    """The network less the pairs whose draw lies in a range, and the trial of finding its likes."""

    def is_held_out(edge: Edge) -> Any:
        draw = edge.draw(seed)
        return (draw >= draws[0]) & (draw < draws[1])

    rest = network.with_interactions(network.interactions.where(lambda edge: ~is_held_out(edge)))
    truth = network.liked.where(is_held_out).from_sources_of(rest.liked).materialised()
    return rest, Trial(truth.sample(most_users, seed).materialised(), rest.seen)


def hill_climb(quality: Callable[[float], float], ladder: Sequence[float], start: float) -> float:
    """Go up or down the ladder from `start` for as long as the quality rises."""
    quality, at = cache(quality), ladder.index(start)
    for step in (1, -1):
        while 0 <= at + step < len(ladder) and quality(ladder[at]) < quality(ladder[at + step]):
            at += step
    return ladder[at]
