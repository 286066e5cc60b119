"""A user's factor scores, split among their items and friends."""

import numpy as np
from scipy.special import expit

from socrec_spark.kernels.arrays import Array
from socrec_spark.kernels.loss import HalfStep

Weighted = tuple[Array, Array]


def contributions(
    step: HalfStep, gram: Array, own: Array, listed: Array, items: Weighted, friends: Weighted
) -> Array:
    """A row for each listed item; a column for each friend, then for each item.

    Vectors are factors and then a bias. Items come with observed weights, friends with β·sim.
    """
    loss, (item_vectors, observed), (friend_vectors, pulls) = step.loss, items, friends

    def features(vectors: Array, last: float) -> Array:
        return np.column_stack([vectors[:, :-1], np.full(len(vectors), last)])

    design = features(item_vectors, loss.has_biases)
    system = np.diag([*[loss.reg + pulls.sum()] * loss.rank, loss.bias_reg])
    if step.is_implicit:
        system[:-1, :-1] += gram[: loss.rank, : loss.rank]
        curvature, wanted = observed, 1 + observed
    else:
        fitted = design @ own
        predicted = loss.mean + item_vectors[:, -1] + fitted
        slope = np.ones(len(observed))
        if loss.is_logistic:
            predicted = expit(predicted)
            slope = predicted * (1 - predicted)
        curvature, wanted = slope**2, slope * (observed - predicted + slope * fitted)
    system += design.T @ (curvature[:, None] * design)
    terms = np.vstack([pulls[:, None] * features(friend_vectors, 0), wanted[:, None] * design])
    parts: Array = np.linalg.solve(system, features(listed, loss.has_biases).T).T @ terms.T
    return parts
