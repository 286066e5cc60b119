"""A job's command-line options, made from its settings, and merged with its config files."""

import tomllib
import types
import typing
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import click
from pydantic.fields import FieldInfo

from socrec_spark.errors import SettingsError
from socrec_spark.job_settings.models import ModelOptions
from socrec_spark.secrets import holds_options
from socrec_spark.settings.base import Settings, shown_default

# Parameters that are listed as options; the others are listed under --set.
_PROMINENT = {"values", "min_rating", "direction", "since", "until", "seed", "plan", "work_dir"}
_PER_INPUT = ("header", "format", "options", "delimiter", "decimal", "date_format", "columns")
_FIRST = ("interactions", "social", "model", "model_path", "output")


class JobCommand(click.Command):
    def __init__(
        self, name: str, summary: str, group: type[Settings], argument: str | None
    ) -> None:
        fields = group.model_fields
        self._under_set = [
            key for key in fields if key in ModelOptions.model_fields and key not in _PROMINENT
        ]
        self._fields = fields
        order = sorted(
            fields,
            key=lambda key: (_FIRST.index(key) if key in _FIRST else len(_FIRST), _is_common(key)),
        )
        parameters: list[click.Parameter] = [click.Argument([argument])] if argument else []
        parameters += [self._option(key) for key in order if key != argument]
        parameters += [
            click.Option(
                ["--config"],
                multiple=True,
                metavar="FILE",
                help="A TOML file of settings; options override it.",
            ),
            click.Option(
                ["--set"], multiple=True, metavar="KEY=VALUE", help="Any setting, by its TOML name."
            ),
        ]
        super().__init__(name, params=parameters, help=summary)
        self.context_settings["allow_extra_args"] = True

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        given = list(args)
        # click would quote them, and one may be a password that a space cut from its name.
        if extra := super().parse_args(ctx, args):
            place = len(given) - given[::-1].index(extra[0])
            ctx.fail(f"Word {place} after {self.name} belongs to no option.")
        return extra

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if self._under_set:
            with formatter.section("Parameters for --set"):
                formatter.write_dl([(key, _help(self._fields[key])) for key in self._under_set])
        if "encoding" in self._fields:
            formatter.write_paragraph()
            formatter.write_text(
                "Every input has its own --columns, --header, --format, --options and "
                "--delimiter, such as --social-columns or --users-header."
            )

    def _option(self, key: str) -> click.Option:
        field, flag = self._fields[key], key.replace("_", "-")
        kinds = _kinds(field.annotation)
        is_of_input = key.endswith(tuple(f"_{name}" for name in _PER_INPUT))
        is_of_input &= key not in ("output_format", "log_format", "date_format")
        shared: dict[str, Any] = {
            "default": None,
            "help": _help(field),
            "hidden": key in self._under_set or is_of_input,
        }
        if bool in kinds:
            return click.Option([f"--{flag}/--no-{flag}", key], **shared)
        choices = [kind for kind in kinds if isinstance(kind, str)]
        if len("|".join(choices)) > 32:
            shared["help"] += f" One of {', '.join(choices)}."
            choices = []
        metavar = "|".join(choices) or ("N" if {int, float} & set(kinds) else "TEXT")
        is_repeated = bool({dict, list} & set(kinds))
        return click.Option([f"--{flag}", key], multiple=is_repeated, metavar=metavar, **shared)


def _is_common(key: str) -> bool:
    return key in ("master", "spark", "log_format", "quiet", *_PER_INPUT, *_PROMINENT)


def _kinds(annotation: Any) -> list[Any]:
    """The plain types in an annotation, and the words that it allows."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Literal:
        return list(arguments)
    if origin in (typing.Union, types.UnionType):
        return [kind for argument in arguments for kind in _kinds(argument)]
    if origin is list:
        return [list, *_kinds(arguments[0])]
    return _kinds(arguments[0]) if origin is typing.Annotated else [origin or annotation]


def _help(field: FieldInfo) -> str:
    return (field.description or "") + shown_default(field)


def from_command_line(group: type[Settings], options: Mapping[str, Any]) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for key, value in options.items():
        if key in ("config", "set") or value is None or value == ():
            continue
        is_table = dict in _kinds(group.model_fields[key].annotation) and key != "social"
        given[key] = _pairs(value, f"--{key.replace('_', '-')}") if is_table else value
    for dotted, value in _pairs(options["set"], "--set").items():
        key, _, entry = dotted.partition(".")
        key = key.replace("-", "_")
        if not entry:
            given[key] = None if value.lower() == "none" else value
        elif isinstance(given.setdefault(key, {}), dict):
            given[key][entry] = value
        else:
            raise SettingsError(f"--set {dotted}: {key} is also given as a whole")
    return given


def _pairs(entries: Sequence[str], flag: str) -> dict[str, str]:
    # Not quoted, since it may be a password that has lost its name.
    if wrong := [place for place, entry in enumerate(entries, 1) if "=" not in entry]:
        raise SettingsError(f"{flag} number {wrong[0]} has no =: write it as KEY=VALUE")
    return {key.strip(): value for key, _, value in (entry.partition("=") for entry in entries)}


def from_toml(text: str, name: str) -> dict[str, Any]:
    try:
        given = tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{name} is not valid TOML: {error}") from None
    return {
        key: _flat(value) if holds_options(key) and isinstance(value, dict) else value
        for key, value in given.items()
    }


def _flat(table: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """Options' names hold dots themselves, and their values are always text."""
    flat: dict[str, str] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = str(value).lower() if isinstance(value, bool) else str(value)
    return flat


def merged(layers: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Later layers win; tables merge by key, and None leaves a setting unset."""
    given: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            both_tables = isinstance(value, dict) and isinstance(given.get(key), dict)
            given[key] = given[key] | value if both_tables else value
    return {key: value for key, value in given.items() if value is not None}
