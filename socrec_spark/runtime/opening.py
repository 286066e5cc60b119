"""From a local folder to what `OnlineModel` answers from."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from socrec_spark.errors import InputError
from socrec_spark.runtime.artefact import Artefact
from socrec_spark.runtime.filters import FILTER_TABLES, FILTERS, Filters
from socrec_spark.runtime.saved import MODEL, Saved
from socrec_spark.runtime.scanners import Scanners
from socrec_spark.scoring.compiled import CompiledTier
from socrec_spark.storage.folders import LocalFolder
from socrec_spark.storage.manifest import CURRENT, REPORT, Run


@dataclass(frozen=True)
class Opened:
    """One model with its filters. A request keeps to the one that it began with."""

    artefact: Artefact
    id_types: dict[str, str]
    filters: Filters
    similar_items: CompiledTier
    include_seen: bool = False
    fill: bool = True
    # Buffers that no request is using.
    idle: list[Scanners] = field(default_factory=list)


def run_at(path: Path) -> Run[LocalFolder] | None:
    """A store's current run, or the run in this folder. None for anything else."""
    folder = LocalFolder(path)
    if not (folder / CURRENT).exists():
        return Run.at(folder)
    run = Run.named(folder, (folder / CURRENT).read_text())
    if run is None:
        raise InputError(f"{folder / CURRENT} names no run: run refresh, or fetch, again")
    return run


def open_model(path: Path, run: Run[LocalFolder] | None, engine: Mapping[str, Any]) -> Opened:
    saved = Saved.read(LocalFolder(path) if run is None else run.location / MODEL)
    artefact, id_types = saved.artefact(engine), saved.description.id_types
    if run is None:
        return Opened(artefact, id_types, Filters.of(artefact, fill=True), artefact.similar_items)
    run.verify(f"{FILTERS}/")
    run.verify(REPORT)
    settings = json.loads((run.location / REPORT).read_text())["settings"]
    tables = [_filter_table(run, name) if settings[name] else None for name in FILTER_TABLES]
    filters = Filters.of(artefact, True, *tables)
    similar = artefact.similar_items.permitting(filters.is_permitted)
    return Opened(artefact, id_types, filters, similar, settings["include_seen"], settings["fill"])


def _filter_table(run: Run[LocalFolder], name: str) -> pa.Table:
    files = run.parquet_files(f"{FILTERS}/{name}")
    if not files:
        raise InputError(
            f"run {run.id} was filtered by --{name.replace('_', '-')}, and is from a release that "
            f"kept no copy of that list. Refresh again, or open {run.location / MODEL} and pass "
            f"{name} with each request"
        )
    return pa.concat_tables(pq.ParquetFile(file.path).read() for file in files)
