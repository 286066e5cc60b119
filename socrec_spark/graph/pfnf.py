"""PFNF: the possibility of friendship between non-friends. And taste, its twin on items."""

from typing import Literal

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from socrec_spark.engine.plan import Lists, Plan
from socrec_spark.engine.scorer import Scorer, Selection, capped
from socrec_spark.engine.tables import USER, Table
from socrec_spark.graph.network import Network, Social, both_ways
from socrec_spark.settings.links import LinkRule
from socrec_spark.settings.model import Parameters


def link_scorer(social: Social, rule: LinkRule) -> Scorer:
    """Mass goes from a user to each friend z, and on to z's friends with the measure's weight."""
    friends = social.friendships.ones
    if rule.measure == "pa":
        degrees = social.plan.column(friends)
        return Scorer(USER, USER, factors=(degrees, degrees))
    onward = friends
    if rule.measure == "rai":
        onward = friends.shared_out()
    elif rule.measure == "aa":
        # Someone with one friend is nobody's common friend, and ln 1 is 0.
        shared = friends.where(lambda edge: edge.source_sum(friends) > 1)
        onward = shared.map(lambda edge: 1 / edge.math.log(edge.source_sum(friends)))
    is_jaccard = rule.measure == "jc"
    walk = capped((friends, onward), rule.max_degree, rule.max_neighbours, unbiased=not is_jaccard)
    return Scorer(USER, USER, walk, jaccard=friends if is_jaccard else None)


def not_strangers(social: Social) -> Table:
    """Each user's friends, and the user."""
    return social.friendships.beside(social.plan.everyone(USER)).kept()


class Links(Lists):
    """Each user's implicit friends; `sources` limits whose."""

    def __init__(self, social: Social, rule: LinkRule, sources: Table | None = None) -> None:
        scorer, hidden, everyone = (
            link_scorer(social, rule),
            not_strangers(social),
            social.friendships,
        )
        self._largest = 1.0
        if rule.normalize and rule.measure in ("cn", "pa"):
            firsts = social.plan.best(scorer, Selection(everyone, 1, 0.0, hidden))
            self._largest = firsts.table("score").summary.most or 1.0
        above = (rule.threshold or 0.0) * self._largest
        selection = Selection(everyone if sources is None else sources, rule.top, above, hidden)
        self._lists = social.plan.best(scorer, selection)

    def frame(self) -> DataFrame:
        score = (F.col("score") / self._largest).cast("float")
        return self._lists.frame().withColumn("score", score)

    def table(self, weight: Literal["score", "rank"]) -> Table:
        return self._lists.table(weight).times(1 / self._largest if weight == "score" else 1)


def implicit_friendships(social: Social, rule: LinkRule) -> Table:
    """A pair is linked if either end kept it."""

    def among(plan: Plan, friendships: Table) -> Table:
        friendships.is_symmetric = True
        return both_ways(Links(Social(plan, {"": friendships}), rule).table("score"))

    def find() -> Table:
        recorder = social.plan.recorder
        with recorder.phase("pfnf"):
            if rule.top is None:
                # A threshold alone may keep any number of pairs, so no room can be set aside.
                linked = among(social.plan, social.friendships)
            else:
                linked = social.plan.from_alone(social.friendships, among, 2 * rule.top)
            recorder.count("pfnf", pairs=linked.summary.size // 2)
        return linked

    return social.derived(rule, find)


def tastes(network: Network, settings: Parameters) -> Table:
    """Weight 1 between users whose items have a Jaccard index above the threshold."""
    caps = settings.max_degree, settings.max_neighbours

    def find() -> Table:
        plan, owned = network.plan, network.owned
        with plan.recorder.phase("taste"):
            walk = capped((owned, owned.reversed), *caps, unbiased=False)
            selection = Selection(
                owned, settings.taste_top, settings.taste_threshold, plan.everyone(USER)
            )
            alike = plan.best(Scorer(USER, USER, walk, jaccard=owned), selection)
            linked = both_ways(alike.table("score").ones)
            plan.recorder.count("taste", pairs=linked.summary.size // 2)
        return linked

    return network.derived(("taste", settings.taste_threshold, settings.taste_top, caps), find)
