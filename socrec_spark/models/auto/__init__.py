"""The default model: a blend of the others, whose parameters a search chooses."""

from dataclasses import replace
from typing import Any, ClassVar, Self

from socrec_spark.graph.network import Network
from socrec_spark.models.auto.blend import AutoParameters, Blend
from socrec_spark.models.auto.search import searched
from socrec_spark.models.base import Factors, Preset


class Auto(Blend):
    presets: ClassVar = {"auto": Preset()}

    @classmethod
    def fit(
        cls, network: Network, parameters: AutoParameters, start: Factors | None = None
    ) -> Self:
        has_social, validation = bool(network.social.relationships), dict[str, Any]()
        if has_social:
            # It lists friends' items even when they do not pull.
            cls.require_usable_friends(network, parameters, [False, True])
        chosen = parameters.changed(rank=parameters.rank_for(network.interactions.summary.size))
        if not chosen.is_settled(has_social):
            chosen, validation = searched(network, chosen)
        elif not has_social:
            chosen = chosen.changed(friends_weight=0.0)
        blended = cls.unfitted(network, chosen).solved(network, start).weighed(network)
        return replace(blended, validation=validation)
