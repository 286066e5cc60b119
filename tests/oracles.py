"""The formulas on dense matrices, sharing no code with the product, and random data to try."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa


@dataclass
class World:
    """`ratings` is 0 where there is none. A relationship is a matrix of row weights."""

    users: list
    items: list
    ratings: np.ndarray
    social: dict = field(default_factory=dict)

    @property
    def adjacency(self):
        return (self.ratings != 0).astype(float)

    @property
    def friendships(self):
        return np.max([np.maximum(rows, rows.T) for rows in self.social.values()], axis=0)

    def interaction_rows(self):
        return _rows(self.ratings, self.users, self.items)

    def social_rows(self, name):
        return _rows(self.social[name], self.users, self.users)

    def frames(self, spark, partitions=2, order=0):
        def frame(rows, columns):
            shuffled = [rows[i] for i in np.random.default_rng(order).permutation(len(rows))]
            return from_rows(spark, shuffled, columns).repartition(partitions)

        social = {name: frame(self.social_rows(name), "user friend weight") for name in self.social}
        return frame(self.interaction_rows(), "user item value"), social

    def matrix(self, rows, targets):
        """From (user, target, number) rows; NaN where there is none."""
        found = np.full((len(self.users), len(targets)), np.nan)
        for user, target, number in rows:
            found[self.users.index(user), targets.index(target)] = number
        return found


def from_rows(spark, rows, columns):
    """By way of SQL: rows from Python would start a Python worker in every job that reads them."""

    def literal(value):
        if isinstance(value, str):
            return f"string(X'{value.encode().hex()}')"
        return (
            "null"
            if value is None
            else f"{value}L"
            if isinstance(value, int)
            else f"double('{value}')"
        )

    values = ",".join(f"({','.join(map(literal, row))})" for row in rows)
    return spark.sql(f"SELECT * FROM VALUES {values}").toDF(*columns.split())


def arrow_edges(rows):
    kinds = pa.schema([("source", pa.string()), ("target", pa.string()), ("weight", pa.float64())])
    return pa.Table.from_pylist([dict(zip(kinds.names, row, strict=True)) for row in rows], kinds)


def _rows(matrix, sources, targets):
    return [(sources[i], targets[j], float(matrix[i, j])) for i, j in np.argwhere(matrix)]


def random_world(seed, users=None, items=None, relationships=("social",)):
    """Every id occurs somewhere. Some people have no item, and some no friend."""
    random = np.random.default_rng(seed)
    users, items = users or random.integers(6, 45), items or random.integers(5, 60)
    held = (
        random.random((users, items)) < random.choice([0.04, 0.15, 0.4]) * random.random(items) * 2
    )
    held[random.integers(2, users, items), np.arange(items)] = True
    held[2:4, 0] = True
    held[:2] = False
    social = {}
    for name in relationships:
        linked = random.random((users, users)) < random.choice([0.03, 0.12])
        linked[~held.any(axis=1), 2] = linked[2, 3] = True
        np.fill_diagonal(linked, False)
        social[name] = linked * random.integers(1, 4, (users, users)).astype(float)
    # Sorted as text, which is how ties break, and is not the order of the numbers.
    names = [sorted(map(str, range(count))) for count in (users, items)]
    return World(*names, held * random.integers(1, 6, held.shape).astype(float), social)


def _over(top, bottom):
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom != 0)


def link_scores(friendships, measure):
    """0 for friends and for oneself. A row holds those whom its user follows."""
    linked = (friendships > 0).astype(float)
    degrees, followers, common = linked.sum(axis=1), linked.sum(axis=0), linked @ linked
    scores = {
        "cn": common,
        "jc": _over(common, degrees[:, None] + followers - common),
        "pa": np.outer(degrees, followers),
        "rai": linked * _over(1, degrees) @ linked,
        "aa": linked / np.log(np.maximum(degrees, 2)) @ linked,
    }[measure]
    return scores * (1 - linked) * (1 - np.eye(len(linked)))


def best(scores, top, allowed=None):
    """Each row's columns, best first, ties to the lower one. Near-ties count as ties."""
    allowed = scores > 0 if allowed is None else allowed
    order = np.argsort(-scores.astype(np.float32), axis=1, kind="stable")
    return [[j for j in columns if allowed[i, j]][:top] for i, columns in enumerate(order)]


def implicit_friendships(friendships, measure="rai", top=20):
    scores = link_scores(friendships, measure)
    kept = np.zeros_like(scores)
    for user, columns in enumerate(best(scores, top)):
        kept[user, columns] = scores[user, columns]
    return scores * (kept + kept.T > 0)


def tastes(owned, threshold):
    common, degrees = owned @ owned.T, owned.sum(axis=1)
    return (_over(common, degrees[:, None] + degrees - common) > threshold) * (
        1 - np.eye(len(owned))
    )


def diffusion(owned, lam=1.0, p=1.0, relationships=()):
    """`relationships` are pairs of a share and a matrix."""
    user_degrees, item_degrees = owned.sum(axis=1), owned.sum(axis=0)
    on_users = owned / item_degrees**lam @ owned.T
    moved = p * on_users
    for share, weights in relationships:
        weights = weights * np.outer(user_degrees > 0, user_degrees > 0)
        leaving = weights.sum(axis=1, keepdims=True)
        moved += (
            (1 - p) * share * on_users @ (_over(weights, leaving) + np.diag(leaving[:, 0] == 0))
        )
    return moved @ _over(owned, user_degrees[:, None]) * item_degrees ** (lam - 1)


def positions(scores, owned):
    """Each item's middle rank among those that the user lacks."""
    scores = np.where(owned > 0, -np.inf, scores).astype(np.float32)
    above = (scores[:, None, :] > scores[:, :, None]).sum(axis=2)
    return above + ((scores[:, None, :] == scores[:, :, None]).sum(axis=2) + 1) / 2


def similarity(kind, links, ratings):
    if kind == "uniform":
        return (links > 0) * 1.0
    if kind == "graph":
        return _over(links, np.sqrt(np.outer(links.sum(axis=1), links.sum(axis=1))))
    if kind == "cosine":
        lengths = np.linalg.norm(ratings, axis=1)
        return np.maximum(_over(ratings @ ratings.T, np.outer(lengths, lengths)), 0) * (links > 0)
    rated = (ratings != 0) * 1.0
    centred = (ratings - _over(ratings.sum(axis=1), rated.sum(axis=1))[:, None]) * rated
    spread = centred**2 @ rated.T
    return (1 + _over(centred @ centred.T, np.sqrt(spread * spread.T))) / 2 * (links > 0)


def objective(targets, weights, pulls, terms, logistic, users, items):
    """The objective, and its gradients in U and V: the paper's (12) and (13).

    `users` and `items` are pairs of factors and biases; `pulls` is β·sim, both ways.
    """
    (u, b), (v, c) = users, items
    predicted, slope = terms["mean"] + b[:, None] + c + u @ v.T, 1
    if logistic:
        predicted = 1 / (1 + np.exp(-predicted))
        slope = predicted * (1 - predicted)
    value = (weights * (predicted - targets) ** 2).sum() + terms["reg"] * (
        (u**2).sum() + (v**2).sum()
    )
    value += terms["user_bias_reg"] * b @ b + terms["item_bias_reg"] * c @ c
    value += (np.triu(pulls) * ((u[:, None] - u) ** 2).sum(axis=2)).sum()
    errors = weights * (predicted - targets) * slope
    by_users = errors @ v + terms["reg"] * u + pulls.sum(axis=1)[:, None] * u - pulls @ u
    return value / 2, by_users, errors.T @ u + terms["reg"] * v
