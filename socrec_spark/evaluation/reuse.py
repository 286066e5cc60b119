"""What many models and splits can share."""

import sys
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

from socrec_spark.algebra.plan import Plan
from socrec_spark.algebra.tables import USER, Table
from socrec_spark.graph.network import Derived, Social
from socrec_spark.graph.pfnf import implicit_friendships
from socrec_spark.settings.links import DEFAULT_TOP, LinkRule
from socrec_spark.settings.model import ModelSettings


def serving_all(models: Sequence[ModelSettings]) -> ModelSettings:
    """Parameters under which one network has the room, and the communities, for every model."""
    return models[0].changed(
        model="eisr",
        # Room is short only on large data.
        rank=max(model.rank_for(sys.maxsize) for model in models),
        pfnf_top=max(model.pfnf_top or DEFAULT_TOP for model in models),
        shares={"community": 1.0} if any(model.needs_graphframes for model in models) else {},
    )


def carried_over(earlier: Social, social: Social) -> Social:
    """`social`, with what is costly to find taken from its twin under an earlier plan."""
    memberships = earlier.memberships and _copied(earlier.memberships, social.plan)
    if social.plan.name == "broadcast":
        # Its kernel finds implicit friends without a Spark job, which a copy would take.
        return replace(social, memberships=memberships)
    return _WithEarlierLinks(
        social.plan,
        social.relationships,
        memberships,
        social.distrusted,
        social.directions,
        earlier=earlier,
    )


@dataclass(frozen=True, eq=False)
class _WithEarlierLinks(Social):
    earlier: Social = field(kw_only=True)

    def derived(self, key: Hashable, derive: Callable[[], Derived]) -> Derived:
        if not isinstance(key, LinkRule):
            return super().derived(key, derive)
        return cast(
            Derived,
            super().derived(
                key, lambda: _copied(implicit_friendships(self.earlier, key), self.plan)
            ),
        )


def _copied(table: Table, plan: Plan) -> Table:
    return plan.table(table.frame(), USER, USER).materialised()
