"""From a plan that holds a model's rows, and perhaps new ones, to the fitted model."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

from socrec_spark.algebra.plan import Plan
from socrec_spark.algebra.tables import ITEM, USER, Rows, Table
from socrec_spark.graph.assembly import INTERACTIONS, NEW, barred, social_in
from socrec_spark.graph.network import Network
from socrec_spark.models.base import Factors, Model
from socrec_spark.models.description import DataRules
from socrec_spark.models.fitted import Fitted
from socrec_spark.settings.links import LinkRule


def restored(
    plan: Plan,
    model: Model[Any],
    rules: DataRules,
    vectors: Mapping[str, Rows],
    found_before: Callable[[LinkRule], Table | None] | None = None,
    replace_history: bool = False,
) -> Fitted:
    """`vectors` are the factors by side. Inputs whose label starts with NEW are folded in."""
    new = {
        label.removeprefix(NEW): plan.inputs[label]
        for label in plan.inputs
        if label.startswith(NEW)
    }
    users = _users_of(plan, new)
    _merge(plan, new, rules, replace_history)
    social = replace(
        social_in(plan, rules.directions),
        ignores_arrows=rules.ignores_arrows,
        found_before=found_before,
    )
    earlier = plan.inputs.get(barred(INTERACTIONS))
    network = Network(plan.inputs[INTERACTIONS], rules.values, social, rules.least_liked, earlier)
    if vectors:
        rank = model.parameters.rank_for(0)
        factors = Factors(*(plan.vectors(vectors[side], side, rank) for side in (USER, ITEM)))
        model = replace(model, factors=factors)
        if users is not None:
            plan.recorder.count("fold_in", users=users.summary.size)
            model = model.fold_in(network, users)
    return Fitted(network, model)


def _users_of(plan: Plan, new: Mapping[str, Table]) -> Table | None:
    """Everybody whom the new rows name, but for those that lie before the time window."""
    named = [table for label, table in new.items() if label != barred(INTERACTIONS)]
    known = [table if table.source == USER else plan.table(table, USER, USER) for table in named]
    ends = [*known, *(table.transposed for table in known if table.target == USER)]
    sums = [end.ones.sums for end in ends]
    return reduce(lambda a, b: a.maximum(b), sums).ones.materialised() if sums else None


def _merge(plan: Plan, new: Mapping[str, Table], rules: DataRules, replace_history: bool) -> None:
    """A new rating takes the place of the pair's old one, counts add up, and links are kept."""
    inputs = plan.inputs
    # Every id is known by now, even one whose last row is about to be replaced.
    for space in (USER, ITEM):
        plan.everyone(space)
    if replace_history and (replaced := new.get(INTERACTIONS)):
        for label in inputs.keys() & {INTERACTIONS, barred(INTERACTIONS)}:
            inputs[label] = _without_sources(plan, inputs[label], replaced)
    for label, table in new.items():
        del inputs[NEW + label]
        if label not in inputs:
            inputs[label] = table
        elif label == INTERACTIONS:
            inputs[label] = inputs[label].updated(table, rules.values != "rating").materialised()
        else:
            inputs[label] = inputs[label].maximum(table).materialised()


def _without_sources(plan: Plan, table: Table, others: Table) -> Table:
    gone = plan.table(others.ones.sums, table.source, table.source).materialised()
    return table.where(lambda edge: edge.source_sum(gone) == 0).materialised()
