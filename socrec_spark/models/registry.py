"""Every family of models. A new one is a file beside this one, and a line here."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from socrec_spark.models.base import Model
from socrec_spark.settings.model import Parameters

# A module of this package, and the class in it.
_FAMILIES = {
    "auto": "Auto",
    "popular": "Popular",
    "item_knn": "ItemKnn",
    "diffusion": "Diffusion",
    "eisr": "Eisr",
    "eisr_rank": "EisrRank",
}

FAMILIES: list[type[Model[Any]]] = [
    getattr(import_module(f"{__package__}.{module}"), name) for module, name in _FAMILIES.items()
]
# By the name that `--model` takes.
MODELS = {name: family for family in FAMILIES for name in family.presets}


def parameters_of(model: str, given: Mapping[str, Any], stays_itself: bool = False) -> Parameters:
    """With `stays_itself`, what defines the preset wins: `p` then moves smd and leaves md alone."""
    family = MODELS[model]
    preset, fields = family.presets[model], family.parameter_set.model_fields
    # None leaves a parameter at its default, unless None means something of its own.
    stated = {
        name: value
        for name, value in given.items()
        if value is not None or name not in fields or fields[name].default is None
    }
    fixed = preset.defining if stays_itself else {}
    return family.parameter_set.parse(
        {**preset.usual, **preset.defining, **stated, **fixed, "model": model}
    )


def models_with(parameter: str) -> list[str]:
    return [
        name for name, family in MODELS.items() if parameter in family.parameter_set.model_fields
    ]
