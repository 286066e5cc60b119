"""Social recommendation on Spark. Every worker imports this, so its names load on first use."""

import importlib
from typing import TYPE_CHECKING, Any

from socrec_spark.errors import InputError, LimitError, SettingsError, SocrecError

if TYPE_CHECKING:
    from socrec_spark.runtime.online import OnlineModel
    from socrec_spark.spark.analytics.graphframes import network_graphframe
    from socrec_spark.spark.estimators import (
        EISR,
        MD,
        PFNF,
        SMD,
        EISRRank,
        Recommender,
        RecommenderModel,
    )
    from socrec_spark.storage.runs import read_current

_ESTIMATORS = ("EISR", "MD", "PFNF", "SMD", "EISRRank", "Recommender", "RecommenderModel")
_HOMES = dict.fromkeys(_ESTIMATORS, "spark.estimators") | {
    "OnlineModel": "runtime.online",
    "read_current": "storage.runs",
    "network_graphframe": "spark.analytics.graphframes",
}

__all__ = [
    "EISR", "MD", "PFNF", "SMD", "EISRRank", "InputError", "LimitError", "OnlineModel",
    "Recommender", "RecommenderModel", "SettingsError", "SocrecError", "network_graphframe",
    "read_current",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
