"""PFNF for one user whose request brings new friends. Everybody else's links stay as fitted."""

import numpy as np

from socrec_spark.graph.pfnf import common_friend_weight
from socrec_spark.kernels.arrays import Array, Csr
from socrec_spark.kernels.dense import count_heavier
from socrec_spark.kernels.program import Candidates
from socrec_spark.runtime.parts import People
from socrec_spark.runtime.rows import Row
from socrec_spark.runtime.scanners import ONLY_SOURCE, Scanners
from socrec_spark.scoring.ranker import union
from socrec_spark.settings.links import LinkRule


def implicit_friends_of(
    people: People, scanners: Scanners, rule: LinkRule, node: int, friends: Row
) -> Row:
    """`friends` are all of the user's, old and new. A pair is linked if either end keeps it."""
    scorer, count = people.link_scorer, np.full(1, float(len(friends)))
    program = scorer.program
    if program.source_factors is not None:
        program = program._replace(source_factors=count.astype(np.float32)[None])
    else:
        seeds = program.first_buffers[0], _first_mass(people, rule, node, friends).csr()
        degrees = None if program.source_degrees is None else count
        program = program.starting_with([seeds])._replace(source_degrees=degrees)
    itself = Row(np.array([node], np.int32), np.ones(1))
    hidden = union([row.csr() for row in (friends, itself, _distrust(people, node))], 1)
    above = (rule.threshold or 0.0) * people.largest_link_score
    everybody = Candidates.of(scorer.targets)
    _, users, scores = scanners.of(scorer).best(
        program, ONLY_SOURCE, hidden, everybody, None, above
    )
    weights = scores.astype(np.float64) * (1 / people.largest_link_score)
    is_kept = np.arange(len(users)) < (rule.top or len(users))
    if rule.top is not None and people.is_symmetric:
        is_kept |= _places_at(people.implicit.edges, users, weights) < rule.top
    return Row.sorted(users[is_kept], weights[is_kept])


def _first_mass(people: People, rule: LinkRule, node: int, friends: Row) -> Row:
    """1 on each friend, less where the new friendship makes |Γz| larger than it was fitted."""
    if not people.is_symmetric:
        return friends.ones
    edges = people.explicit.edges
    degrees = np.maximum(edges.starts[friends.targets + 1] - edges.starts[friends.targets], 1)
    grown = degrees + ~Row.of(edges, node).holds(friends.targets)
    return friends.map(
        lambda edge: (
            common_friend_weight(edge, rule.measure, grown)
            / common_friend_weight(edge, rule.measure, degrees)
        )
    )


def _distrust(people: People, node: int) -> Row:
    return Row.of(people.distrusted_either_way, node)


def _places_at(links: Csr, users: Array, weights: Array) -> Array:
    """From 0: where a link of each weight would stand in that user's own list."""
    places = np.zeros(len(users), np.int64)
    count_heavier(links, users, weights, places)
    return places
