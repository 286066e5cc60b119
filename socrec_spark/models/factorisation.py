"""EISR and its relatives: factors fitted with explicit and implicit social terms."""

import math
from dataclasses import dataclass, replace
from typing import Any

from socrec_spark.algebra.als import Problem, alternate, solve_users
from socrec_spark.algebra.scorer import Scorer
from socrec_spark.algebra.tables import ITEM, USER, Edge, Table, Vectors
from socrec_spark.errors import InputError
from socrec_spark.graph.network import Network, count_as_rating
from socrec_spark.graph.pfnf import implicit_friendships
from socrec_spark.graph.similarity import similarities
from socrec_spark.kernels.rows import Loss
from socrec_spark.kernels.solving import HalfStep
from socrec_spark.models import priors
from socrec_spark.models.friends import with_enough_friends
from socrec_spark.settings.model import ModelSettings

_GRADIENT_STEPS = 3
# A folded-in user is solved once, so to the end.
_FOLD_IN_STEPS = 50


@dataclass(frozen=True)
class Terms:
    """The numbers in the objective, whether they were set or derived."""

    reg: float
    beta_explicit: float
    beta_implicit: float
    user_bias_reg: float = 1.0
    item_bias_reg: float = 1.0
    confidence: float = 0.0
    # The typical value, and the average of `priors.evidence` by it.
    typical: float = 1.0
    average: float = 1.0
    # `mean` is the model's, which may be a logit or 0; `usual` is the ratings'.
    mean: float = 0.0
    usual: float = 0.0
    lowest: float = 0.0
    highest: float = 1.0


@dataclass(frozen=True)
class Factors:
    users: Vectors
    items: Vectors
    terms: Terms
    objective: list[float]

    @property
    def scorer(self) -> Scorer:
        return Scorer(USER, ITEM, factors=(self.users, self.items), mean=self.terms.mean)


def learned_from(network: Network, settings: ModelSettings) -> Table:
    """The interactions that are this model's evidence. A list model takes only the likes."""
    return network.rated if settings.family == "ratings" else network.likes


def fit_factors(network: Network, settings: ModelSettings, start: Factors | None = None) -> Factors:
    terms = derive_terms(network, settings)
    problem = als_problem(network, settings, terms, start)
    plan = network.plan
    with plan.recorder.phase("fit"):
        solution = alternate(plan.sides(problem), settings.max_iter, settings.tol, plan.recorder)
    return Factors(solution.users, solution.items, terms, solution.objective)


def fold_in(network: Network, settings: ModelSettings, factors: Factors, users: Table) -> Factors:
    """Solve the sources of `users` again, with the items and everybody else as they are."""
    problem = als_problem(network, settings, factors.terms, factors)
    step = problem.steps[USER]
    needs_steps = step.is_implicit or step.loss.is_logistic
    to_the_end = replace(step, loss=step.loss._replace(steps=_FOLD_IN_STEPS if needs_steps else 1))
    problem = replace(
        problem,
        observed=problem.observed.from_sources_of(users),
        friends=problem.friends and problem.friends.from_sources_of(users),
        steps=problem.steps | {USER: to_the_end},
    )
    solved = solve_users(network.plan.sides(problem))
    return replace(factors, users=factors.users.replacing(users, solved))


def as_rating(edge: Edge, settings: ModelSettings, terms: Terms) -> Any:
    """The rating that a raw score stands for."""
    rating = edge.weight
    if settings.link == "logistic":
        rating = terms.lowest + (terms.highest - terms.lowest) / (1 + edge.math.exp(-rating))
    if not settings.biases:
        # Only a user or an item without factors scores exactly 0.
        rating = edge.choose(edge.weight == 0, terms.usual, rating)
    return edge.clip(rating, terms.lowest, terms.highest)


def derive_terms(network: Network, settings: ModelSettings) -> Terms:
    if settings.family == "ratings":
        terms = _rating_terms(network, settings)
    else:
        typical = network.derived("typical value", lambda: priors.typical_value(network))
        average = priors.evidence(network, settings, typical).summary.mean or 1.0
        confidence, reg = priors.implicit_strengths(network, settings.confidence)
        terms = Terms(
            settings.reg or reg, 0, 0, confidence=confidence, typical=typical, average=average
        )
    if not settings.pulls_friends or not network.social.relationships:
        return terms
    explicit, implicit = settings.beta_explicit, settings.beta_implicit
    if explicit is None:
        explicit = terms.reg * priors.EXPLICIT_PULL / _mean_pull(network, settings, implicit=False)
    if implicit is None:
        implicit = terms.reg * priors.IMPLICIT_PULL / _mean_pull(network, settings, implicit=True)
    return replace(terms, beta_explicit=explicit, beta_implicit=implicit)


def _rating_terms(network: Network, settings: ModelSettings) -> Terms:
    summary = network.ratings.summary
    spread = network.derived("spread", lambda: priors.rating_spread(network.ratings))
    mean, unit = summary.mean, 1.0
    if settings.link == "logistic":
        span = summary.most - summary.least or 1.0
        scaled = min(max((mean - summary.least) / span, 0.01), 0.99)
        mean, unit = math.log(scaled / (1 - scaled)), scaled * (1 - scaled)
    bias_reg = settings.bias_reg or (settings.reg if settings.rank == 0 else None)
    # Near the mean, the logistic link shrinks a rating by `span` and a logit by `unit`.
    reg = spread.factor_reg * (unit / span if settings.link == "logistic" else 1)
    return Terms(
        reg=settings.reg or reg,
        beta_explicit=0.0,
        beta_implicit=0.0,
        user_bias_reg=bias_reg or spread.user_bias_reg * unit**2,
        item_bias_reg=bias_reg or spread.item_bias_reg * unit**2,
        mean=mean if settings.biases else 0.0,
        usual=summary.mean,
        lowest=summary.least,
        highest=summary.most,
    )


def als_problem(
    network: Network, settings: ModelSettings, terms: Terms, start: Factors | None
) -> Problem:
    is_implicit = settings.family != "ratings"
    is_logistic = not is_implicit and settings.link == "logistic"
    if is_implicit:
        observed = priors.evidence(network, settings, terms.typical).times(
            terms.confidence / terms.average
        )
    elif is_logistic:
        span = terms.highest - terms.lowest or 1.0
        observed = network.ratings.map(lambda edge: (edge.weight - terms.lowest) / span)
    else:
        observed = network.ratings
    steps = {
        side: HalfStep(
            Loss(
                rank=settings.rank,
                has_biases=settings.biases and not is_implicit,
                is_logistic=is_logistic,
                mean=float(terms.mean),
                reg=float(terms.reg),
                bias_reg=float(bias_reg),
                steps=_GRADIENT_STEPS if is_implicit else 1,
            ),
            is_implicit,
        )
        for side, bias_reg in ((USER, terms.user_bias_reg), (ITEM, terms.item_bias_reg))
    }
    vectors = None if start is None else {USER: start.users, ITEM: start.items}
    return Problem(observed, _pulls(network, settings, terms), steps, settings.seed, vectors)


def _pulls(network: Network, settings: ModelSettings, terms: Terms) -> Table | None:
    """β·sim on every explicit and implicit friendship."""
    pulls = None
    for beta, implicit in ((terms.beta_explicit, False), (terms.beta_implicit, True)):
        if beta > 0:
            pull = _counted(network, settings, implicit).times(beta)
            pulls = pull if pulls is None else pulls.disjoint_union(pull)
    return pulls


def require_usable_friends(network: Network, settings: ModelSettings) -> None:
    betas = (settings.beta_explicit, False), (settings.beta_implicit, True)
    # auto lists friends' items even when they do not pull.
    used = [implicit for beta, implicit in betas if beta != 0 or settings.family == "auto"]
    active = learned_from(network, settings).ones

    def reaches_items(edges: Table) -> bool:
        either_end = edges.where(lambda edge: edge.source_sum(active) + edge.target_sum(active) > 0)
        return either_end.summary.size > 0

    if any(reaches_items(_counted(network, settings, implicit)) for implicit in used):
        return
    hint = "does the social input use the same ids as the interactions?"
    if any(reaches_items(_similarities(network, settings, implicit)) for implicit in used):
        hint = (
            f"nobody has {settings.min_friends} friends with items, or an implicit friend. "
            "If histories are public, set min_friends=1"
        )
    raise InputError(f"{settings.model} has no friendship that it can use: {hint}")


def _counted(network: Network, settings: ModelSettings, implicit: bool) -> Table:
    """The similarities of the friends who count in this model."""
    edges = _similarities(network, settings, implicit)
    if implicit or settings.family == "ratings":
        return edges
    return network.derived(
        (edges, settings.min_friends),
        lambda: with_enough_friends(network, edges, settings.min_friends).materialised(),
    )


def _similarities(network: Network, settings: ModelSettings, implicit: bool) -> Table:
    social, kind = network.social, settings.similarity
    edges = implicit_friendships(social, settings.link_rule) if implicit else social.influences
    if kind in ("graph", "uniform"):
        return social.derived(
            (edges, kind), lambda: similarities(edges, network.seen, kind).materialised()
        )
    rows = learned_from(network, settings)

    def weigh() -> Table:
        values = rows.map(count_as_rating).materialised() if network.values == "count" else rows
        return similarities(edges, values, kind).materialised()

    return network.derived((edges, kind, rows), weigh)


def _mean_pull(network: Network, settings: ModelSettings, implicit: bool) -> float:
    """Σ sim for the average user who has any, so that a derived β suits every similarity."""
    return _similarities(network, settings, implicit).sums.summary.mean or 1.0
