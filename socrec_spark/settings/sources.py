"""Where each input is and how to read it."""

import difflib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from pydantic import Field, create_model

from socrec_spark import schema
from socrec_spark.errors import SettingsError
from socrec_spark.secrets import public_address
from socrec_spark.settings.base import Settings

TABLE_PREFIX = "table:"
SKIP = "_"
SPACES = " "
DELIMITER_NAMES = {
    "comma": ",",
    "semicolon": ";",
    "tab": "\t",
    "\\t": "\t",
    "pipe": "|",
    "space": SPACES,
}
CONTRACTS = {
    "interactions": schema.INTERACTIONS,
    "social": schema.SOCIAL,
    "test": schema.INTERACTIONS,
    "pairs": schema.PAIRS,
    "users": schema.USERS,
    "items": schema.ITEMS,
    "allow_items": schema.ITEMS,
    "deny_items": schema.ITEMS,
    "exclude": schema.PAIRS,
    "names": schema.NAMES,
}

# The options that each input has to itself: type, default and help.
_OWN_OPTIONS: dict[str, tuple[Any, Any, str]] = {
    "columns": (str | None, None, "Columns by position ({order}) or by header ({first}=NAME)."),
    "header": (bool | None, None, "Whether the first row names the columns."),
    "format": (str | None, None, "text, json, parquet, orc, or any Spark source such as jdbc."),
    "options": (dict[str, str], {}, "An option for Spark's reader, as KEY=VALUE."),
    "delimiter": (str | None, None, "comma, semicolon, tab, pipe, space, or the text itself."),
    "decimal": (Literal["point", "comma"] | None, None, "The decimal mark of numbers."),
    "date_format": (
        str | None,
        None,
        "A pattern such as d/M/yyyy, or seconds, milliseconds or spreadsheet.",
    ),
}


def _field_name(option: str, setting: str) -> str:
    shared = option == "interactions" or setting not in _OWN_OPTIONS
    return setting if shared else f"{option}_{setting}"


@dataclass(frozen=True)
class Source:
    """One input. What is left at None is found from the data.

    `path` is a file, folder or glob, or `table:NAME` for a catalog table. `option` is the
    input's name on the command line, which messages use.
    """

    path: str
    option: str = "interactions"
    columns: str | None = None
    header: bool | None = None
    format: str | None = None
    # Kept out of repr, because it may hold a database password.
    options: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)
    delimiter: str | None = None
    decimal: Literal["point", "comma"] | None = None
    date_format: str | None = None
    encoding: str = "utf-8"
    max_bad_rows: int = 0
    exact_ids: bool = False
    # Only among ratings is a value far from all others a bad row.
    values: Literal["rating", "count"] | None = None

    def flag(self, setting: str, *, negated: bool = False) -> str:
        """The command-line spelling of one of this input's settings."""
        name = _field_name(self.option, setting).replace("_", "-")
        return f"--no-{name}" if negated else f"--{name}"

    @property
    def label(self) -> str:
        """The path for messages: of a URL, only the scheme, host and path."""
        return public_address(self.path)

    @property
    def separator(self) -> str | None:
        """The delimiter as it stands in the file."""
        return self.delimiter and DELIMITER_NAMES.get(self.delimiter.lower(), self.delimiter)

    @property
    def columns_by_position(self) -> list[str]:
        return [] if "=" in (self.columns or "") else self._column_entries()

    @property
    def columns_by_name(self) -> dict[str, str]:
        entries = (entry.partition("=") for entry in self._column_entries() if "=" in entry)
        return {column.strip(): name.strip() for column, _, name in entries}

    def problems(self, contract: schema.Contract) -> list[str]:
        """What is wrong with these settings, as far as can be told without the data."""
        problems = [
            f"{self.flag('columns')} {self.columns}: {problem}"
            for problem in self._column_problems(contract)
        ]
        if self.separator is not None and (
            not self.separator or set(self.separator) & set('"\r\n')
        ):
            problems.append(f"{self.flag('delimiter')} cannot be empty, a quote or a line end")
        if self.max_bad_rows < 0:
            problems.append("--max-bad-rows cannot be negative")
        try:
            "a".encode(self.encoding)
        except (LookupError, ValueError):
            problems.append(f"--encoding {self.encoding}: unknown; try cp1252, latin-1 or utf-16")
        return problems

    def _column_entries(self) -> list[str]:
        return [] if self.columns is None else [part.strip() for part in self.columns.split(",")]

    def _column_problems(self, contract: schema.Contract) -> list[str]:
        entries, by_name = self._column_entries(), self.columns_by_name
        if by_name and not all("=" in entry for entry in entries):
            return ["give all columns by position or all as COLUMN=HEADER, not some of each"]
        columns = [entry.partition("=")[0].strip() for entry in entries if entry != SKIP]
        problems = []
        for column in dict.fromkeys(columns):
            if column not in contract.columns:
                nearest = difflib.get_close_matches(column, contract.columns, n=1)
                hint = f" (did you mean {nearest[0]}?)" if nearest else ""
                known = ", ".join(contract.columns)
                problems.append(f"{column!r} is none of {known} or {SKIP} to skip{hint}")
            elif columns.count(column) > 1:
                problems.append(f"{column} is given twice")
        problems += [f"{column}= lacks a name" for column, name in by_name.items() if not name]
        for column in contract.ids:
            if by_name.get(column) == SKIP or (self.columns_by_position and column not in columns):
                problems.append(f"{column} is needed")
        return problems


class InputSettings(Settings):
    """What all inputs share. A group declares an input's path, and `reads` adds its options."""

    encoding: str = "utf-8"
    """The encoding of text inputs, such as cp1252 or utf-16."""
    max_bad_rows: int = Field(0, ge=0)
    """How many bad rows of each input may be set aside before the job stops."""
    exact_ids: bool = False
    """Take ids such as 7.0 and 1E+11 as written, not as numbers that a program has mangled."""

    def source(self, name: str, path: str | None = None) -> Source:
        """The input `name`, at `path` or else at the path that its own setting gives."""
        own = {
            setting: getattr(self, _field_name(name, setting))
            for setting in _own_options(CONTRACTS[name])
        }
        path = getattr(self, name) if path is None else path
        if path is None:
            raise SettingsError(f"--{name.replace('_', '-')} is required")
        return Source(
            path,
            name,
            encoding=self.encoding,
            max_bad_rows=self.max_bad_rows,
            exact_ids=self.exact_ids,
            values=getattr(self, "values", None),
            **own,
        )

    def conflicts(self) -> list[str]:
        problems = super().conflicts()
        for name, contract in CONTRACTS.items():
            if _field_name(name, "columns") in type(self).model_fields:
                problems += self.source(name, "").problems(contract)
        return problems


Group = TypeVar("Group", bound=InputSettings)


def reads(*names: str) -> Callable[[type[Group]], type[Group]]:
    """Give a group the options of these inputs: `--social-columns`, `--social-header`..."""

    def extend(group: type[Group]) -> type[Group]:
        fields: dict[str, Any] = {}
        for name in names:
            contract = CONTRACTS[name]
            for setting in _own_options(contract):
                annotation, default, help_text = _OWN_OPTIONS[setting]
                help_text = help_text.format(
                    order=",".join((*contract.ids, SKIP, *contract.optional[:1])),
                    first=contract.ids[0],
                )
                fields[_field_name(name, setting)] = (
                    annotation,
                    Field(default, description=help_text),
                )
        return create_model(
            group.__name__,
            __base__=group,
            __module__=group.__module__,
            __doc__=group.__doc__,
            **fields,
        )

    return extend


def _own_options(contract: schema.Contract) -> list[str]:
    applies = {"decimal": bool(contract.optional), "date_format": "time" in contract.optional}
    return [setting for setting in _OWN_OPTIONS if applies.get(setting, True)]
