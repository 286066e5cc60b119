"""PFNF: the possibility of friendship between non-friends. And taste, its twin on items."""

import math
from typing import Literal

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from socrec_spark.algebra.plan import Lists, Plan
from socrec_spark.algebra.scorer import Scorer, Selection, capped
from socrec_spark.algebra.tables import USER, Table
from socrec_spark.graph.network import Network, Social, both_ways, count_links
from socrec_spark.settings.links import LinkRule
from socrec_spark.settings.model import Parameters


def link_scorer(social: Social, rule: LinkRule) -> Scorer:
    """Mass goes from a user to each friend z, and on to z's friends with the measure's weight.

    Along arrows, Γx and Γz are those whom x and z follow, and Γy are those who follow y.
    """
    friends = social.influences.ones
    followers = friends if social.influences.is_symmetric else friends.transposed
    if rule.measure == "pa":
        degrees = social.plan.column(friends)
        reach = degrees if followers is friends else social.plan.column(followers)
        return Scorer(USER, USER, factors=(degrees, reach))
    onward = friends
    if rule.measure == "rai":
        onward = friends.row_normalised()
    elif rule.measure == "aa":
        # ln 1 is 0. Someone who follows one user stands between two, as a common friend does.
        onward = friends.map(
            lambda edge: 1 / edge.math.log(edge.clip(edge.source_sum(friends), 2, math.inf))
        )
    is_jaccard = rule.measure == "jc"
    walk = capped((friends, onward), rule.max_degree, rule.max_neighbours, unbiased=not is_jaccard)
    return Scorer(USER, USER, walk, jaccard=(friends, followers) if is_jaccard else None)


def never_suggested(social: Social) -> Table:
    """Each user's friends, the user, and whoever distrusts or is distrusted by the user."""
    known = social.influences.disjoint_union(social.plan.everyone(USER))
    if social.distrusted is not None:
        known = known.maximum(both_ways(social.distrusted))
    return known.materialised()


class Links(Lists):
    """Each user's implicit friends; `sources` limits whose."""

    def __init__(self, social: Social, rule: LinkRule, sources: Table | None = None) -> None:
        self._plan, everyone = social.plan, social.influences
        self._scorer, self._hidden = link_scorer(social, rule), never_suggested(social)
        self._is_symmetric, self._largest = everyone.is_symmetric, 1.0
        if rule.normalize and rule.measure in ("cn", "pa"):
            firsts = self._plan.best(self._scorer, Selection(everyone, 1, 0.0, self._hidden))
            self._largest = firsts.table("score").summary.most or 1.0
        above = (rule.threshold or 0.0) * self._largest
        asked = everyone if sources is None else sources
        self._lists = self._plan.best(self._scorer, Selection(asked, rule.top, above, self._hidden))

    def frame(self) -> DataFrame:
        score = (F.col("score") / self._largest).cast("float")
        return self._lists.frame().withColumn("score", score)

    def table(self, weight: Literal["score", "rank"]) -> Table:
        return self._lists.table(weight).times(1 / self._largest if weight == "score" else 1)

    def kept_by_either_end(self) -> Table:
        """Along arrows, x is linked to a y who kept x only if x's own arrows lead to y too."""
        own = self.table("score")
        if self._is_symmetric:
            return both_ways(own)
        others = own.transposed.where(
            lambda edge: (edge.weight_in(own) == 0) & (edge.weight_in(self._hidden) == 0)
        )
        reached = self._plan.scores(self._scorer, others.materialised()).where(
            lambda edge: edge.weight > 0
        )
        return own.disjoint_union(reached.times(1 / self._largest)).materialised()


def implicit_friendships(social: Social, rule: LinkRule) -> Table:
    """A pair is linked if either end kept it."""
    is_symmetric = social.influences.is_symmetric

    def among(plan: Plan, friends: Table, distrusted: Table | None = None) -> Table:
        friends.is_symmetric = is_symmetric
        return Links(Social(plan, {"": friends}, distrusted=distrusted), rule).kept_by_either_end()

    def find() -> Table:
        recorder = social.plan.recorder
        tables = [table for table in (social.influences, social.distrusted) if table is not None]
        with recorder.phase("pfnf"):
            if rule.top is None:
                # A threshold alone may keep any number of pairs, so no room can be set aside.
                linked = among(social.plan, *tables)
            else:
                linked = social.plan.from_alone(tables, among, 2 * rule.top)
            linked.is_symmetric = is_symmetric
            recorder.count("pfnf", pairs=count_links(linked, linked))
        return linked

    return social.derived(rule, find)


def tastes(network: Network, settings: Parameters) -> Table:
    """Weight 1 between users whose items have a Jaccard index above the threshold."""
    caps = settings.max_degree, settings.max_neighbours

    def find() -> Table:
        plan, liked = network.plan, network.liked
        with plan.recorder.phase("taste"):
            walk = capped((liked, liked.transposed), *caps, unbiased=False)
            selection = Selection(
                liked, settings.taste_top, settings.taste_threshold, plan.everyone(USER)
            )
            alike = plan.best(Scorer(USER, USER, walk, jaccard=(liked, liked)), selection)
            linked = both_ways(alike.table("score").ones)
            plan.recorder.count("taste", pairs=linked.summary.size // 2)
        return linked

    return network.derived(("taste", settings.taste_threshold, settings.taste_top, caps), find)
