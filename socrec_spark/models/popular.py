"""The items that most users like."""

from typing import ClassVar

from socrec_spark.algebra.memo import memoised
from socrec_spark.algebra.scorer import Scorer
from socrec_spark.algebra.tables import ITEM, USER, Table
from socrec_spark.graph.network import Network
from socrec_spark.models.base import Model, Preset
from socrec_spark.settings.model import Parameters


@memoised
def popularity(network: Network) -> Table:
    """Its sums are the share of users who like each item."""
    users = network.liked.sums.summary.size or 1
    return network.item_degrees.sums.times(1 / users).materialised()


def popular_scorer(network: Network) -> Scorer:
    return Scorer(USER, ITEM, prior=popularity(network))


class Popular(Model[Parameters]):
    presets: ClassVar = {"popular": Preset()}

    def scorer(self, network: Network) -> Scorer:
        return popular_scorer(network)
