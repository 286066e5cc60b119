"""EISR and its relatives, which predict ratings. Their loss, from equation (10) of the paper, is

    ½ Σ (r_ui − g(μ + b_u + c_i + U_u·V_i))²  +  a ridge on the biases b and c

`factorisation` adds the ridge on the factors and the social terms.
"""

import math
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from socrec_spark.algebra.memo import memoised
from socrec_spark.algebra.tables import USER, Arithmetic, Edge, Part, Table
from socrec_spark.graph.network import Network, Observations
from socrec_spark.kernels.loss import HalfStep, Loss
from socrec_spark.models.base import Preset
from socrec_spark.models.factorisation import FactorModel, FactorParameters, Terms, noise_norm

# Chosen on validation rows of the public data sets; it lies in a flat optimum.
_NOISE_SHARE = 0.7
_NO_FRIENDS = {"beta_explicit": 0.0, "beta_implicit": 0.0}
_PAPER = {"similarity": "pcc", "reg": 0.01, "beta_explicit": 0.0002, "beta_implicit": 0.0002}


class EisrParameters(FactorParameters):
    rank: int = Field(50, ge=0, le=1024)
    """A rating model's number of factors."""

    bias_reg: float | None = Field(None, gt=0, le=1e12)
    """The ridge on the biases. Unset, it is derived from the data (for bias, it is reg if set)."""

    link: Literal["identity", "logistic"] = "identity"
    """logistic scales ratings to [0, 1] and fits them through the logistic function."""

    biases: bool = True
    """Whether a rating model has a mean, and a bias for each user and item."""

    def rank_for(self, pairs: int) -> int:
        return self.rank

    def conflicts(self) -> list[str]:
        problems = super().conflicts()
        if self.rank == 0 and not self.biases:
            problems.append("rank = 0 and biases = false leave nothing to fit")
        return problems


class Eisr(FactorModel[EisrParameters]):
    parameter_set = EisrParameters
    presets: ClassVar = {
        "bias": Preset(_NO_FRIENDS | {"rank": 0, "biases": True}),
        "pmf": Preset(_NO_FRIENDS),
        "sr": Preset({"beta_implicit": 0.0}),
        "eisr": Preset(),
        "eisr-paper": Preset({"link": "logistic", "biases": False}, _PAPER),
    }
    predicts_ratings = True

    @classmethod
    def loss_terms(cls, network: Network, parameters: EisrParameters) -> Terms:
        ratings, ridges = network.ratings.summary, _ridges(network.ratings)
        mean, unit, reg = ratings.mean, 1.0, ridges.factors
        if parameters.link == "logistic":
            span = ratings.most - ratings.least or 1.0
            scaled = min(max((mean - ratings.least) / span, 0.01), 0.99)
            mean, unit = math.log(scaled / (1 - scaled)), scaled * (1 - scaled)
            # Near the mean, the logistic link shrinks a rating by `span` and a logit by `unit`.
            reg *= unit / span
        bias_reg = parameters.bias_reg or (parameters.reg if parameters.rank == 0 else None)
        return Terms(
            reg=parameters.reg or reg,
            user_bias_reg=bias_reg or ridges.user_biases * unit**2,
            item_bias_reg=bias_reg or ridges.item_biases * unit**2,
            mean=mean if parameters.biases else 0.0,
            usual=ratings.mean,
            lowest=ratings.least,
            highest=ratings.most,
        )

    def observed(self, rows: Observations[Part]) -> Part:
        if self.parameters.link != "logistic":
            return rows.ratings
        lowest, span = self.terms.lowest, self.terms.highest - self.terms.lowest or 1.0
        return rows.ratings.map(lambda edge: (edge.weight - lowest) / span)

    def half_step(self, side: str) -> HalfStep:
        own, terms = self.parameters, self.terms
        loss = Loss(
            rank=own.rank,
            has_biases=own.biases,
            is_logistic=own.link == "logistic",
            mean=float(terms.mean),
            reg=float(terms.reg),
            bias_reg=float(terms.user_bias_reg if side == USER else terms.item_bias_reg),
            steps=1,
        )
        return HalfStep(loss, is_implicit=False)

    def on_scale(self, ops: Arithmetic, raw: Any) -> Any:
        rating, terms = raw, self.terms
        if self.parameters.link == "logistic":
            rating = terms.lowest + (terms.highest - terms.lowest) / (1 + ops.math.exp(-raw))
        if not self.parameters.biases:
            # Only a user or an item without factors scores exactly 0.
            rating = ops.choose(raw == 0, terms.usual, rating)
        return ops.clip(rating, terms.lowest, terms.highest)


class _Ridges(NamedTuple):
    factors: float
    user_biases: float
    item_biases: float


@memoised
def _ridges(ratings: Table) -> _Ridges:
    """Split the ratings' variance among users, items and noise, by analysis of variance.

    A bias's best ridge is the noise's variance over its own. A ridge on factors drops every
    singular value below it, so it should lie near the largest one that noise alone would give.
    """
    count, mean = ratings.summary.size, ratings.summary.mean
    squares = ratings.map(lambda edge: (edge.weight - mean) ** 2).summary.total
    variance = squares / count or 1.0
    effects = [_effect(side, mean, squares, variance) for side in (ratings, ratings.transposed)]
    noise = max(variance - sum(effects), variance / 4)
    on_factors = _NOISE_SHARE * math.sqrt(noise) * noise_norm(ratings)
    return _Ridges(on_factors, *(noise / effect for effect in effects))


def _effect(ratings: Table, mean: float, squares: float, variance: float) -> float:
    """The variance that the sources explain."""

    def explained(edge: Edge) -> Any:
        count = edge.source_sum(ratings.ones)
        return (edge.weight - count * mean) ** 2 / count

    between = ratings.sums.map(explained).summary
    within = (squares - between.total) / max(ratings.summary.size - between.size, 1)
    return min(max(variance - within, variance / 100), variance / 2)
