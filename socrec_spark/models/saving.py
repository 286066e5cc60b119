"""A model on disk: JSON and Parquet. docs/models.md describes the format."""

import json
from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame

from socrec_spark.errors import InputError
from socrec_spark.settings.data import EVERY_RATING
from socrec_spark.storage.output import write_table
from socrec_spark.storage.paths import Location

FORMAT_VERSION = 2
DESCRIPTION = "model.json"
MODEL = "model"


@dataclass(frozen=True)
class Saved:
    description: dict[str, Any]
    tables: dict[str, DataFrame]

    @property
    def pairs(self) -> DataFrame:
        """user, item, value, with the counts that add up to 0 or less."""
        interactions, returned = self.tables["interactions"], self.tables.get("returned")
        return interactions if returned is None else interactions.union(returned)

    @property
    def relationships(self) -> dict[str, DataFrame]:
        names = enumerate(self.description["relationships"])
        return {name: self.tables[f"relationship-{number}"] for number, name in names}

    def write(self, folder: Location) -> None:
        for name, table in self.tables.items():
            write_table(table, folder / name)
        files = {name: size for name, size in folder.files().items() if name.endswith(".parquet")}
        whole = {"format_version": FORMAT_VERSION, **self.description, "files": files}
        (folder / DESCRIPTION).write_text(json.dumps(whole, indent=2) + "\n")

    @classmethod
    def read(cls, given: Location) -> "Saved":
        """From a model's folder, or from a job's output that holds one."""
        folder = given if (given / DESCRIPTION).exists() else given / MODEL
        try:
            description = json.loads((folder / DESCRIPTION).read_text())
            version, files = description.pop("format_version"), description.pop("files", None)
        except FileNotFoundError:
            raise InputError(f"{given} holds no saved model: there is no {DESCRIPTION}") from None
        except (ValueError, KeyError, AttributeError, TypeError):
            raise InputError(f"{folder / DESCRIPTION} is damaged, or is not ours") from None
        if version not in (1, FORMAT_VERSION):
            raise InputError(
                f"{folder} is in model format {version}: upgrade socrec-spark to open it"
            )
        present = folder.files()
        if lost := [name for name, size in files.items() if present.get(name) != size]:
            raise InputError(
                f"the model is not whole: {folder / lost[0]} is missing or has changed"
            )
        names = {name.partition("/")[0] for name in files}
        return cls(
            _from_format_1(description) if version == 1 else description,
            {name: folder.spark.read.parquet((folder / name).escaped) for name in names},
        )


def _from_format_1(description: dict[str, Any]) -> dict[str, Any]:
    """Spell out the data rules under which every model in format 1 was trained."""
    settings = description["settings"]
    directions = dict.fromkeys(description["relationships"], settings["direction"])
    validation = dict(description["validation"])
    validation.pop("ndcg_without_social", None)
    return description | {
        "settings": settings | {"min_rating": EVERY_RATING, "min_friends": 1},
        "validation": validation,
        "rules": {
            "least_liked": EVERY_RATING,
            "directions": directions | settings["directions"],
            "ignores_arrows": True,
        },
    }
