"""PageRank within a plan. GraphFrames' runs on GraphX, which cannot spill to disk."""

from socrec_spark.algebra.tables import Table

_DAMPING = 0.85
# The error shrinks by the damping factor or faster with each: to 0.03% at worst.
_ROUNDS = 50


def pagerank(friendships: Table) -> Table:
    """An edge from each user to themself. The weights sum to 1; the friendships' are ignored."""
    friends = friendships.ones
    even = 1 / max(friends.sums.summary.size, 1)
    shares = friends.map(lambda edge: _DAMPING / edge.target_sum(friends)).materialised()

    def spread(ranks: Table) -> Table:
        received = shares.map(lambda edge: edge.weight * edge.target_sum(ranks)).sums
        return received.map(lambda edge: edge.weight + (1 - _DAMPING) * even).materialised()

    ranks = friends.sums.map(lambda _: even)
    for _ in range(_ROUNDS):
        ranks = spread(ranks)
    return ranks
