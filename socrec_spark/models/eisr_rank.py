"""EISR's social terms on the loss of "Collaborative Filtering for Implicit Feedback Datasets":

    ½ Σ (1 + w_ui) · (a_ui − U_u·V_i)²  over all pairs

a_ui is 1 for a like and else 0, and w_ui is the extra weight of a like.
"""

import math
from typing import Any, ClassVar, TypeVar

from pydantic import Field

from socrec_spark.algebra.memo import memoised, memoised_last
from socrec_spark.algebra.tables import Edge, Part, Table
from socrec_spark.graph.network import Network, Observations
from socrec_spark.kernels.loss import HalfStep, Loss
from socrec_spark.models.base import Preset
from socrec_spark.models.factorisation import FactorModel, FactorParameters, Terms, noise_norm

_GRADIENT_STEPS = 3
# Chosen on validation rows of the public data sets; both lie in flat optima.
_NOISE_SHARE = 0.3
_CONFIDENCE_SHARE = 0.4


class ImplicitFeedbackParameters(FactorParameters):
    confidence: float | None = Field(None, ge=0, le=1e6)
    """The extra weight of an average like. Unset, it is derived."""

    item_damping: float | None = Field(None, ge=0, le=1)
    """Confidence falls as this power of an item's degree. Unset, it is 0, and auto searches it."""

    user_damping: float | None = Field(None, ge=0, le=1)
    """The same for a user's degree."""

    @property
    def dampings(self) -> tuple[float, float]:
        return self.item_damping or 0, self.user_damping or 0


class EisrRankParameters(ImplicitFeedbackParameters):
    rank: int = Field(64, ge=1, le=1024)
    """eisr-rank's number of factors."""

    def rank_for(self, pairs: int) -> int:
        return self.rank


Own = TypeVar("Own", bound=ImplicitFeedbackParameters)


class ImplicitFeedbackModel(FactorModel[Own]):
    guarded_rows = "their lists"

    @classmethod
    def loss_terms(cls, network: Network, parameters: Own) -> Terms:
        typical = _typical_value(network)
        average = _strengths(network, typical, *parameters.dampings).summary.mean or 1.0
        confidence, reg = confidence_and_reg(network, parameters.confidence)
        return Terms(parameters.reg or reg, confidence=confidence, typical=typical, average=average)

    def observed(self, rows: Observations[Part]) -> Part:
        strengths = _strengths(rows, self.terms.typical, *self.parameters.dampings)
        return strengths.times(self.terms.confidence / self.terms.average)

    def usable_evidence(self, network: Network) -> Table:
        """Someone who likes only items without factors would score every item alike."""
        if self.factors is None or not self.is_folded_in:
            return network.likes
        learned = network.plan.nonzero(self.factors.items).materialised()
        return network.likes.where(lambda edge: edge.target_sum(learned) > 0).materialised()

    def half_step(self, side: str) -> HalfStep:
        loss = Loss(
            rank=self.rank,
            has_biases=False,
            is_logistic=False,
            mean=0.0,
            reg=float(self.terms.reg),
            bias_reg=1.0,
            steps=_GRADIENT_STEPS,
        )
        return HalfStep(loss, is_implicit=True)


class EisrRank(ImplicitFeedbackModel[EisrRankParameters]):
    parameter_set = EisrRankParameters
    presets: ClassVar = {"eisr-rank": Preset(usual={"max_iter": 10})}


def confidence_and_reg(network: Network, confidence: float | None) -> tuple[float, float]:
    """The confidence, and the ridge that goes with it.

    The emptier the matrix, the less an absent pair says, so confidence grows as the root of the
    absent pairs for each present one. The ridge then follows the weighted noise, as for ratings.
    """
    liked = network.liked
    if confidence is None:
        cells = liked.sums.summary.size * liked.transposed.sums.summary.size
        confidence = _CONFIDENCE_SHARE * math.sqrt(cells / liked.summary.size)
    return confidence, _NOISE_SHARE * (1 + confidence) * noise_norm(liked)


@memoised
def _typical_value(network: Network) -> float:
    """The geometric mean of the positive values."""
    positive = network.likes.where(lambda edge: edge.weight > 0)
    return math.exp(positive.map(lambda edge: edge.math.log(edge.weight)).summary.mean)


@memoised_last
def _strengths(
    rows: Observations[Part], typical: float, item_damping: float, user_damping: float
) -> Part:
    """What each like's extra weight is in proportion to.

    The logarithm keeps one obsession from drowning a user's other items. Damping discounts what
    says little: an item that everybody has, or a user who has everything.
    """

    def strength(edge: Edge) -> Any:
        weight = edge.math.log1p(edge.clip(edge.weight, 0, math.inf) / typical)
        if item_damping:
            weight = weight / edge.target_sum(rows.item_degrees) ** item_damping
        if user_damping:
            weight = weight / edge.source_sum(rows.likes.ones) ** user_damping
        return weight

    return rows.likes.map(strength).materialised()
