"""One self-contained HTML page: no script, and nothing fetched."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import groupby

from jinja2 import Environment, StrictUndefined

from socrec_spark.reports.plots import Plot
from socrec_spark.reports.tables import ReportTable
from socrec_spark.reports.text import printable

PAGE = "report.html"

# A string is a paragraph. Plots that follow one another share a row.
Block = str | ReportTable | Plot


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    title: str
    sections: Sequence[Section]
    subtitle: str = ""

    def to_html(self) -> str:
        environment = Environment(
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            finalize=lambda value: printable(str(value)),
        )
        environment.globals.update(runs=_runs, data_uri=_data_uri)
        template = files("socrec_spark.reports").joinpath("page.html.jinja").read_text("utf-8")
        return environment.from_string(template).render(page=self)


def _runs(blocks: Sequence[Block]) -> list[tuple[str, list[Block]]]:
    def kind(block: Block) -> str:
        return (
            "text"
            if isinstance(block, str)
            else "table"
            if isinstance(block, ReportTable)
            else "plot"
        )

    return [(name, list(run)) for name, run in groupby(blocks, kind)]


def _data_uri(plot: Plot) -> str:
    # As an image, an SVG can neither run anything nor share its ids with another.
    return "data:image/svg+xml;base64," + base64.b64encode(plot.render()).decode()
