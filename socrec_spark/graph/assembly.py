"""From a plan's inputs to a network: what each input is called, and what a report says of them."""

from collections.abc import Mapping
from functools import reduce

from socrec_spark.algebra.plan import Plan
from socrec_spark.algebra.tables import ITEM, USER, Table
from socrec_spark.graph import rules
from socrec_spark.graph.network import Network
from socrec_spark.graph.social import Social, oriented
from socrec_spark.recorder import Recorder
from socrec_spark.settings.data import DEFAULT_RELATIONSHIP, Direction

INTERACTIONS, MEMBERSHIPS = "interactions", "memberships"
# Items that are known even if nobody has them.
CATALOGUE = "catalogue"
# Rows that only bar a pair from lists have their ids in a space of their own, so that they add no
# user and no item.
BARRED = "barred"
# Starts the label of rows that are to be folded into the input of that name.
NEW = "new "


def label_of(relationship: str) -> str:
    """What a relationship is called in a report's counts, and among a plan's inputs."""
    return relationship if relationship == DEFAULT_RELATIONSHIP else f"social.{relationship}"


def barred(label: str) -> str:
    """The input that holds another's earlier interactions, or its distrust."""
    return f"{BARRED} {label}"


def spaces_of(label: str) -> tuple[str, str]:
    """Of an input's sources and targets."""
    label = label.removeprefix(NEW)
    if label.startswith(BARRED):
        return BARRED, BARRED
    return {INTERACTIONS: (USER, ITEM), CATALOGUE: (ITEM, ITEM)}.get(label, (USER, USER))


def social_in(plan: Plan, directions: Mapping[str, Direction]) -> Social:
    inputs = plan.inputs
    relationships = {
        name: oriented(inputs[label_of(name)], way) for name, way in directions.items()
    }
    labels = (barred(label_of(name)) for name in directions)
    distrust = [plan.table(inputs[label], USER, USER) for label in labels if label in inputs]
    distrusted = reduce(lambda a, b: a.maximum(b), distrust).materialised() if distrust else None
    return Social(plan, relationships, inputs.get(MEMBERSHIPS), distrusted, directions)


def tables_in(network: Network) -> dict[str, Table]:
    """The inputs from which another plan would have the same network."""
    memberships = network.social.memberships
    own = {INTERACTIONS: network.interactions} | ({MEMBERSHIPS: memberships} if memberships else {})
    return network.plan.inputs | own


def describe_links(social: Social, recorder: Recorder) -> None:
    recorder.note("directions", **social.directions)
    for name in social.relationships:
        recorder.count(label_of(name), links=social.links_in(name))


def describe_pairs(network: Network, recorder: Recorder) -> None:
    table = network.interactions
    recorder.count(
        INTERACTIONS,
        pairs=table.summary.size,
        not_liked=network.dislikes.summary.size,
        users=table.sums.summary.size,
        items=network.plan.everyone(ITEM).summary.size,
    )
    recorder.note("rules", dislikes=rules.describe_dislikes(network))
    for name in network.social.relationships:
        matched = network.links_between_raters(name)
        recorder.count(label_of(name), links_between_users_with_items=matched)
