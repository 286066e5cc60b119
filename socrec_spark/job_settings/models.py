"""The parameters of every family as one group, for what takes a model by its name."""

import re
from collections.abc import Collection
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, create_model

from socrec_spark.errors import SettingsError
from socrec_spark.models.registry import FAMILIES, MODELS, models_with, parameters_of
from socrec_spark.settings.base import shown_default
from socrec_spark.settings.model import CommonSettings, Parameters


def _family_fields() -> dict[str, Any]:
    """All unset, since a default and a bound are the family's own."""
    kinds: dict[str, Any] = {}
    texts: dict[str, dict[str, None]] = {}
    for family in FAMILIES:
        for name, field in family.parameter_set.model_fields.items():
            if name not in Parameters.model_fields:
                kinds.setdefault(name, field.annotation)
                texts.setdefault(name, {})[f"{field.description}{shown_default(field)}"] = None
    return {
        name: (kind | None, Field(None, description=" ".join(texts[name])))
        for name, kind in kinds.items()
    }


FAMILY_FIELDS = _family_fields()

if TYPE_CHECKING:
    ModelName = str
    _EveryParameter = CommonSettings
else:
    ModelName = Literal[tuple(MODELS)]
    _EveryParameter = create_model("_EveryParameter", __base__=CommonSettings, **FAMILY_FIELDS)


class ModelOptions(_EveryParameter):
    def for_model(self, model: str, among_others: bool = False) -> Parameters:
        """Those that this model has."""
        return parameters_of(model, self.given_of(MODELS[model].parameter_set), among_others)

    def model_problems(
        self, models: Collection[str], relationships: list[str] | None = None
    ) -> list[str]:
        """With `relationships`, also what is wrong given their names."""
        problems = self.foreign_parameters(models)
        for model in models:
            given = self.given_of(MODELS[model].parameter_set)
            try:
                own = parameters_of(model, given, stays_itself=len(models) > 1)
            except SettingsError as error:
                problems += str(error).splitlines()
                # What else is wrong shows once the parameters that it names are left out.
                named = set(re.findall(r"\w+", str(error)))
                own = parameters_of(model, {key: given[key] for key in given.keys() - named})
            problems += [] if relationships is None else own.problems_with(relationships)
        return problems

    def foreign_parameters(self, models: Collection[str]) -> list[str]:
        """A parameter that none of the chosen models has would silently do nothing."""
        given = [name for name, value in self.given().items() if value not in (None, {})]
        return [line for name in given for line in not_taken(name, models)]

    def recorded(self) -> dict[str, Any]:
        unset = {name for name in FAMILY_FIELDS if getattr(self, name) is None}
        return self.model_dump(mode="json", exclude=unset)


def not_taken(parameter: str, models: Collection[str]) -> list[str]:
    """The problem, if this is a parameter of other models only."""
    having = models_with(parameter)
    if parameter not in FAMILY_FIELDS or set(having) & set(models):
        return []
    return [f"{parameter} is not a parameter of {' or '.join(models)}, but of {', '.join(having)}"]
