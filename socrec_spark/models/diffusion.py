"""MD, HeatS, their hybrid, and SMD: mass goes from items to users, among users, and back."""

from functools import reduce

from socrec_spark.algebra.scorer import Mix, Route, Scorer, capped
from socrec_spark.algebra.tables import ITEM, USER, Table
from socrec_spark.errors import InputError
from socrec_spark.graph.network import Network
from socrec_spark.graph.pfnf import implicit_friendships, tastes
from socrec_spark.settings.model import DERIVED_RELATIONSHIPS, ModelSettings


def diffusion_scorer(network: Network, settings: ModelSettings) -> Scorer:
    lam = settings.spreading
    among_users = _among_users(network, settings) if settings.p < 1 else ()
    walk = (*to_users(network, lam), *among_users, to_items(network, lam))
    return Scorer(USER, ITEM, capped(walk, settings.max_degree, settings.max_neighbours))


def to_users(network: Network, lam: float) -> tuple[Table, Table]:
    liked = network.liked
    return liked, network.derived(("to users", lam), lambda: liked.transposed.row_normalised(lam))


def to_items(network: Network, lam: float) -> Table:
    liked, holders = network.liked, network.liked.transposed
    return network.derived(
        ("to items", lam),
        lambda: liked.map(
            lambda edge: edge.target_sum(holders) ** (lam - 1) / edge.source_sum(liked)
        ),
    )


def shares_of(settings: ModelSettings, given: list[str]) -> dict[str, float]:
    """Each loaded relationship's share; they sum to 1."""
    shares = dict(settings.shares)
    total = sum(shares.values())
    unset = [name for name in given if name not in shares]
    if settings.model == "smd2" and "taste" not in shares:
        rest = _with_rest(shares, total, unset)
        shares = {name: settings.q * share for name, share in rest.items()} | {
            "taste": 1 - settings.q
        }
    else:
        shares = _with_rest(shares, total, unset)
    return {name: share for name, share in shares.items() if share > 0}


def _with_rest(shares: dict[str, float], total: float, unset: list[str]) -> dict[str, float]:
    """Given relationships without a share divide what the others leave of 1."""
    if unset and total < 1 - 1e-9:
        return shares | dict.fromkeys(unset, (1 - total) / len(unset))
    return {name: share / total for name, share in shares.items()}


def _among_users(network: Network, settings: ModelSettings) -> Route:
    shares = shares_of(settings, list(network.social.relationships))
    network.plan.recorder.note("model", shares=shares)
    stays = network.liked.sums.ones
    parts, through_communities = [stays.times(settings.p)], None
    usable = 0
    for name, share in shares.items():
        moving = (1 - settings.p) * share
        if name == "community":
            onto, back = _communities(network)
            through_communities = onto.times(moving), back
            # The way through a community leads back to the user too, and the clique's does not.
            parts.append(onto.sums.times(-moving))
        else:
            onto = _relationship(network, settings, name)
            parts.append(onto.times(moving))
        parts.append(_alone_in(onto, stays).times(moving))
        usable += onto.summary.size
    if not usable:
        raise InputError(f"{settings.model} has no edge to use in {' or '.join(shares)}")
    direct = reduce(lambda a, b: a.plus(b), parts)
    return (Mix(((direct,), through_communities)),) if through_communities else (direct,)


def _alone_in(edges: Table, users: Table) -> Table:
    return users.where(lambda edge: edge.source_sum(edges) == 0)


def _relationship(network: Network, settings: ModelSettings, name: str) -> Table:
    if name == "taste":
        edges = tastes(network, settings)
    elif name == "pfnf":
        edges = implicit_friendships(network.social, settings.link_rule)
    else:
        edges = network.social.relationships[name]
    usable = network.derived(
        edges, lambda: network.among_active(edges).row_normalised().materialised()
    )
    if name not in DERIVED_RELATIONSHIPS and not usable.summary.size:
        raise InputError(
            f"the relationship {name} has no edge between two users who have an item: "
            "does it use the same ids as the interactions?"
        )
    return usable


def _communities(network: Network) -> tuple[Table, Table]:
    """From users to their community's label and back: its clique, in two edges a member."""
    assert network.social.memberships is not None
    members = network.social.memberships.from_sources_of(network.liked)
    sizes = members.transposed
    members = members.where(lambda edge: edge.target_sum(sizes) > 1).materialised()
    return members.map(
        lambda edge: 1 / (edge.target_sum(sizes) - 1)
    ).materialised(), members.transposed
