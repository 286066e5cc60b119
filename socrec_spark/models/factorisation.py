"""What the factor models share: EISR's social terms, the fit, and folding users in.

The objective is (10) of the EISR paper with β halved, as each friendship is counted once:

    loss(R, U, V) + reg/2 · (‖U‖² + ‖V‖²)
      + β_E/2 · Σ_E sim(u,f) ‖U_u − U_f‖²  +  β_I/2 · Σ_I sim(u,f) ‖U_u − U_f‖²

E are the explicit friendships and I those that PFNF finds. `kernels.rows` has the ALS update.
"""

import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, Self, TypeVar

from pydantic import Field

from socrec_spark.algebra.als import Problem, alternate, solve_users
from socrec_spark.algebra.memo import memoised
from socrec_spark.algebra.scorer import Scorer
from socrec_spark.algebra.tables import ITEM, USER, Part, Table
from socrec_spark.errors import InputError
from socrec_spark.graph.network import Network, Observations
from socrec_spark.kernels.loss import HalfStep
from socrec_spark.models.base import Factors
from socrec_spark.models.friends import SocialModel, SocialParameters, with_enough_friends
from socrec_spark.models.query import Profile, Query, UserEquation

# Friends together pull on the average user this hard, where the ridge's pull toward zero is 1.
_EXPLICIT_PULL = 0.5
_IMPLICIT_PULL = 0.25
# A folded-in user is solved once, so to the end.
_FOLD_IN_STEPS = 50


class FactorParameters(SocialParameters):
    max_iter: int = Field(15, ge=1, le=10_000)
    """The most sweeps (10 for eisr-rank)."""

    tol: float = Field(1e-4, ge=0)
    """Stop when a sweep lowers the objective by less than this share of it; 0 never stops early."""

    reg: float | None = Field(None, gt=0, le=1e12)
    """The ridge on the factors. Unset, it is derived from the data."""

    beta_explicit: float | None = Field(None, ge=0, le=1e12)
    """How hard friends' factors pull together. Unset, it follows reg."""

    beta_implicit: float | None = Field(None, ge=0, le=1e12)
    """The same for PFNF friends."""

    similarity: Literal["graph", "pcc", "cosine", "uniform"] = "graph"
    """What weighs a friendship in the social terms."""

    @property
    def pulls_friends(self) -> bool:
        return self.rank_for(0) > 0 and (self.beta_explicit != 0 or self.beta_implicit != 0)

    @property
    def needs_social(self) -> bool:
        return self.pulls_friends


@dataclass(frozen=True)
class Terms:
    """The numbers in the objective, whether they were set or derived."""

    reg: float
    beta_explicit: float = 0.0
    beta_implicit: float = 0.0
    user_bias_reg: float = 1.0
    item_bias_reg: float = 1.0
    confidence: float = 0.0
    # The typical value, and the average interaction's strength by it.
    typical: float = 1.0
    average: float = 1.0
    # `mean` is the model's, which may be a logit or 0; `usual` is the ratings'.
    mean: float = 0.0
    usual: float = 0.0
    lowest: float = 0.0
    highest: float = 1.0


Own = TypeVar("Own", bound=FactorParameters)


@dataclass(frozen=True, eq=False)
class FactorModel(SocialModel[Own]):
    """A family gives the loss. `objective` has its value after each sweep."""

    has_factors = True

    terms: Terms
    objective: list[float] = field(default_factory=list)
    # It may then know items that it has no factors for.
    is_folded_in: bool = False

    @classmethod
    @abstractmethod
    def loss_terms(cls, network: Network, parameters: Own) -> Terms:
        """All but the two β."""

    @abstractmethod
    def observed(self, rows: Observations[Part]) -> Part:
        """The weights that the solver takes for the interactions."""

    @abstractmethod
    def half_step(self, side: str) -> HalfStep: ...

    @property
    def rank(self) -> int:
        return self.parameters.rank_for(0)

    @classmethod
    def fit(cls, network: Network, parameters: Own, start: Factors | None = None) -> Self:
        if parameters.is_social(network.social.relationships):
            betas = {False: parameters.beta_explicit, True: parameters.beta_implicit}
            used = [is_implicit for is_implicit, beta in betas.items() if beta != 0]
            cls.require_usable_friends(network, parameters, used)
        return cls.unfitted(network, parameters).solved(network, start)

    @classmethod
    def unfitted(cls, network: Network, parameters: Own) -> Self:
        """With its terms derived, and no factors yet."""
        terms = cls.loss_terms(network, parameters)
        if not parameters.pulls_friends or not network.social.relationships:
            return cls(parameters, terms)

        def beta(given: float | None, pull: float, is_implicit: bool) -> float:
            if given is not None:
                return given
            # By the average user's Σ sim, so that it suits every similarity.
            sums = cls._similarities(network, parameters, is_implicit).sums
            return terms.reg * pull / (sums.summary.mean or 1.0)

        explicit = beta(parameters.beta_explicit, _EXPLICIT_PULL, False)
        implicit = beta(parameters.beta_implicit, _IMPLICIT_PULL, True)
        return cls(parameters, replace(terms, beta_explicit=explicit, beta_implicit=implicit))

    def solved(self, network: Network, start: Factors | None = None) -> Self:
        plan, own, problem = network.plan, self.parameters, self.problem(network, start)
        with plan.recorder.phase("fit"):
            users, items, objective = alternate(
                plan.sides(problem), own.max_iter, own.tol, plan.recorder
            )
        return replace(self, factors=Factors(users, items), objective=objective)

    def problem(self, network: Network, start: Factors | None) -> Problem:
        steps = {side: self.half_step(side) for side in (USER, ITEM)}
        vectors = None if start is None else {USER: start.users, ITEM: start.items}
        observed, pulls = self.observed(network), self.pulls(network)
        return Problem(observed, pulls, steps, self.parameters.seed, vectors)

    def pulls(self, rows: Observations[Part]) -> Part | None:
        """The social terms' β·sim(u,f), on every explicit and implicit friendship."""
        terms, pulls = self.terms, None
        for beta, is_implicit in ((terms.beta_explicit, False), (terms.beta_implicit, True)):
            if beta > 0:
                pull = self._counted(rows, self.parameters, is_implicit).times(beta)
                pulls = pull if pulls is None else pulls.disjoint_union(pull)
        return pulls

    def scorer(self, network: Network) -> Scorer:
        assert self.factors is not None
        return Scorer(USER, ITEM, factors=self.factors, mean=self.terms.mean)

    def fold_in(self, network: Network, users: Table) -> Self:
        """Solve the sources of `users` again, with the items and everybody else as they are."""
        assert self.factors is not None
        problem = self.problem(network, self.factors)
        problem = replace(
            problem,
            observed=problem.observed.from_sources_of(users),
            friends=problem.friends and problem.friends.from_sources_of(users),
            steps=problem.steps | {USER: self.user_step},
        )
        solved = self.factors.users.replacing(users, solve_users(network.plan.sides(problem)))
        return replace(self, factors=Factors(solved, self.factors.items), is_folded_in=True)

    def query(self, user: Profile[Part]) -> Query[Part]:
        """The same step as `fold_in`'s, for one user."""
        equation = UserEquation(self.user_step, self.observed(user), self.pulls(user))
        return Query(equation=equation)

    @property
    def is_only_factors(self) -> bool:
        return True

    def state(self) -> dict[str, Any]:
        return {
            "terms": asdict(self.terms),
            "objective": self.objective,
            "is_folded_in": self.is_folded_in,
        }

    @classmethod
    def restore(cls, parameters: Own, state: Mapping[str, Any], factors: Factors | None) -> Self:
        terms, objective = Terms(**state["terms"]), state["objective"]
        return cls(parameters, terms, objective, state["is_folded_in"], factors=factors)

    def facts(self, network: Network) -> dict[str, Any]:
        facts, objective = super().facts(network), self.objective
        size = f"rank {self.rank}, reg {self.terms.reg:.3g}, " if self.rank else ""
        facts["says"].append(
            f"{self.parameters.model}: {size}objective {objective[0]:,.6g} to "
            f"{objective[-1]:,.6g} in {len(objective)} sweeps"
        )
        return facts | {"terms": asdict(self.terms), "objective": objective}

    @classmethod
    def require_usable_friends(cls, network: Network, parameters: Own, used: list[bool]) -> None:
        """`used` has False for explicit friends and True for implicit ones."""
        active = cls.evidence(network).ones

        def reaches_items(edges: Table) -> bool:
            ends = edges.where(lambda edge: edge.source_sum(active) + edge.target_sum(active) > 0)
            return ends.summary.size > 0

        if any(reaches_items(cls._counted(network, parameters, kind)) for kind in used):
            return
        hint = "does the social input use the same ids as the interactions?"
        if any(reaches_items(cls._similarities(network, parameters, kind)) for kind in used):
            hint = (
                f"nobody has {parameters.min_friends} friends with items, or an implicit friend. "
                "If histories are public, set min_friends=1"
            )
        raise InputError(f"{parameters.model} has no friendship that it can use: {hint}")

    @property
    def user_step(self) -> HalfStep:
        loss, is_implicit = self.half_step(USER)
        is_iterative = is_implicit or loss.is_logistic
        return HalfStep(loss._replace(steps=_FOLD_IN_STEPS if is_iterative else 1), is_implicit)

    @classmethod
    def _counted(cls, rows: Observations[Part], parameters: Own, is_implicit: bool) -> Part:
        """The similarities of the friends who count in this model."""
        edges = cls._similarities(rows, parameters, is_implicit)
        if is_implicit or cls.predicts_ratings:
            return edges
        return with_enough_friends(rows, edges, parameters.min_friends)

    @classmethod
    def _similarities(cls, rows: Observations[Part], parameters: Own, is_implicit: bool) -> Part:
        friends = rows.implicit_friends(parameters.link_rule) if is_implicit else rows.influences
        return rows.similarities(friends, parameters.similarity, cls.evidence(rows))


@memoised
def noise_norm(table: Table) -> float:
    """About the largest singular value of unit noise on a table's edges."""

    def typical_degree(side: Table) -> float:
        return side.ones.sums.map(lambda edge: edge.weight**2).summary.total / side.summary.size

    return math.sqrt(typical_degree(table)) + math.sqrt(typical_degree(table.transposed))
