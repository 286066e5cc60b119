"""sim(u, f): how much a friendship weighs in the social terms."""

from typing import Any

from socrec_spark.algebra.tables import Edge, Part, Table

# Below this, a user's centred ratings are all zero but for rounding.
_NO_VARIANCE = 1e-18
# The kinds that need the friendships alone.
STRUCTURAL = ("graph", "uniform")


def structural_similarities(friendships: Part, incoming: Any, kind: str) -> Part:
    """uniform, or graph: w / √(s_u·s_f). The sums of `incoming` are the weight that reaches f."""
    if kind == "uniform":
        return friendships.ones
    return friendships.map(
        lambda edge: (
            edge.weight
            / edge.math.sqrt(edge.source_sum(friendships))
            / edge.math.sqrt(edge.target_sum(incoming))
        )
    )


def rating_similarities(friendships: Table, ratings: Table, kind: str) -> Table:
    """pcc or cosine."""
    weighed = _pearson(friendships, ratings) if kind == "pcc" else _cosine(friendships, ratings)
    return weighed.where(lambda edge: edge.weight > 0)


def _pearson(friendships: Table, ratings: Table) -> Table:
    centred = ratings.map(
        lambda edge: edge.weight - edge.source_sum(ratings) / edge.source_sum(ratings.ones)
    )

    def mapped(edge: Edge, xy: Any, xx: Any, yy: Any) -> Any:
        is_defined = (xx > _NO_VARIANCE) & (yy > _NO_VARIANCE)
        return edge.choose(is_defined, (1 + xy / edge.math.sqrt(xx * yy)) / 2, 0.5)

    return friendships.overlaps(centred.materialised(), mapped)


def _cosine(friendships: Table, ratings: Table) -> Table:
    squares = ratings.map(lambda edge: edge.weight**2)

    def cosine(edge: Edge, xy: Any, *_: Any) -> Any:
        lengths = edge.math.sqrt(edge.source_sum(squares) * edge.target_sum(squares))
        return edge.choose(xy > 0, xy / lengths, 0.0)

    return friendships.overlaps(ratings, cosine)
