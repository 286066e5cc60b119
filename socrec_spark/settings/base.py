"""How settings are declared and checked."""

import difflib
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.fields import FieldInfo

from socrec_spark.errors import SettingsError
from socrec_spark.secrets import holds_options, public_addresses


def shown_default(field: FieldInfo) -> str:
    """For the end of a setting's help."""
    default = None if field.is_required() or field.default_factory else field.default
    default = f"{default:g}" if isinstance(default, float) else default
    return f" [{default}]" if default not in (None, {}) and default is not False else ""


class Settings(BaseModel):
    """A group of settings. A job's settings inherit from the groups that it takes."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        protected_namespaces=(),
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Check `given`, and report everything that is wrong with it at once."""
        try:
            settings = cls.model_validate(given)
            problems = settings.conflicts()
        except ValidationError as error:
            problems = [cls._describe(problem) for problem in error.errors()]
            wrong = {str(problem["loc"][0]) for problem in error.errors() if problem["loc"]}
            with suppress(ValidationError):
                rest = cls.model_validate({key: given[key] for key in given.keys() - wrong})
                # A conflict that names a wrong setting comes from leaving that one out.
                problems += [
                    conflict
                    for conflict in rest.conflicts()
                    if not any(re.search(rf"\b{re.escape(key)}\b", conflict) for key in wrong)
                ]
        if problems:
            raise SettingsError("\n".join(dict.fromkeys(problems)))
        return settings

    def conflicts(self) -> list[str]:
        """What is wrong with these settings taken together. Groups extend `super()`'s list."""
        return []

    def given(self) -> dict[str, Any]:
        """The settings that were set, as opposed to left at their defaults."""
        return {name: getattr(self, name) for name in sorted(self.model_fields_set)}

    def given_of(self, group: type["Settings"]) -> dict[str, Any]:
        return {name: value for name, value in self.given().items() if name in group.model_fields}

    def recorded(self) -> dict[str, Any]:
        """For a report or a saved model."""
        return self.model_dump(mode="json")

    @classmethod
    def _describe(cls, problem: Mapping[str, Any]) -> str:
        name = ".".join(str(part) for part in problem["loc"])
        if problem["type"] == "extra_forbidden":
            nearest = difflib.get_close_matches(name, cls.model_fields, n=1)
            hint = f"; did you mean {nearest[0]}?" if nearest else ""
            return f"{name}: no such setting here{hint}"
        if problem["type"] == "missing":
            return f"--{name.replace('_', '-')} is required"
        reason = problem["msg"].removeprefix("Value error, ")
        given = problem["input"]
        # A table, or an entry of one that we pass on, may hold a password.
        is_private = isinstance(given, Mapping) or holds_options(name.partition(".")[0])
        shown = "" if is_private else f" = {public_addresses(given)!r}"
        return f"{name}{shown}: {reason[:1].lower()}{reason[1:]}"
