"""The data that the runtime's tests share."""

from tests import oracles

WORLD = oracles.random_world(1, users=60, items=50)
# With these, auto needs no search, and every part of it counts.
SETTLED = {
    "rank": 4, "max_iter": 3, "confidence": 3, "reg": 1, "item_damping": 0.15, "user_damping": 0.3,
    "beta_explicit": 1, "beta_implicit": 0.5, "lam": 0.5, "diffusion_weight": 0.4,
    "friends_weight": 0.3, "popularity_weight": -0.1, "shrinkage": 2, "pfnf_top": 3,
}  # fmt: skip


def by_user(lists):
    found = {}
    for row in sorted(lists.collect(), key=lambda row: row.rank):
        found.setdefault(row.user, []).append((row.item, row.score, row.source))
    return found
