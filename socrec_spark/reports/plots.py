"""Plots as plain values. Matplotlib is imported only when one is rendered."""

from __future__ import annotations

import io
import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from socrec_spark.reports.layout import spring_layout
from socrec_spark.reports.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333", "#999999")
MARKERS = "osD^vPX"
MOST_NAMED_NODES = 60
STYLE = {
    # Dollar signs in a name are not mathematics.
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    # Text stays text: files are small, and the viewer's fonts cover every script.
    "svg.fonttype": "none",
    "svg.hashsalt": "socrec",
}


@dataclass(frozen=True)
class Plot(ABC):
    title: str
    x_label: str = field(default="", kw_only=True)
    y_label: str = field(default="", kw_only=True)

    @abstractmethod
    def draw(self, axes: Axes) -> None: ...

    def render(self, file_format: str = "svg") -> bytes:
        """The same plot gives the same bytes, whatever the user's matplotlibrc says."""
        from matplotlib import style
        from matplotlib.figure import Figure

        image = io.BytesIO()
        with style.context(["default", STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure = Figure(figsize=(6.0, 3.6), layout="constrained")
            axes = figure.add_subplot()
            axes.set_title(printable(self.title))
            axes.set(xlabel=printable(self.x_label), ylabel=printable(self.y_label))
            self.draw(axes)
            figure.savefig(image, format=file_format, dpi=120, metadata={"Date": None})
        return image.getvalue()

    def save(self, path: Path) -> None:
        """Write a .png or .svg file."""
        path.write_bytes(self.render(path.suffix.removeprefix(".")))


@dataclass(frozen=True)
class Lines(Plot):
    # Each line's y by x.
    series: Mapping[str, Mapping[Any, float]]
    log_x: bool = False

    def draw(self, axes: Axes) -> None:
        lines = []
        for number, points in enumerate(self.series.values()):
            xs = sorted(points)
            lines += axes.plot(
                xs,
                [points[x] for x in xs],
                color=_colour(number),
                marker=MARKERS[number % len(MARKERS)],
                markersize=4,
                markevery=1 + len(xs) // 30,
            )
        if self.log_x:
            axes.set_xscale("log")
            # The usual labels are mathtext.
            axes.xaxis.set_major_formatter("{x:g}")
            axes.tick_params(axis="x", which="minor", labelbottom=False)
        axes.grid()
        _legend(axes, lines, self.series)


@dataclass(frozen=True)
class Bars(Plot):
    # Each series' height by group, and optionally half the length of its error bar.
    series: Mapping[str, Mapping[str, float]]
    errors: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    def draw(self, axes: Axes) -> None:
        groups = list(dict.fromkeys(group for bars in self.series.values() for group in bars))
        width = 0.8 / max(1, len(self.series))
        bars = [
            axes.bar(
                np.arange(len(groups)) - 0.4 + (number + 0.5) * width,
                [heights.get(group, np.nan) for group in groups],
                width,
                yerr=[self.errors.get(name, {}).get(group, np.nan) for group in groups],
                color=_colour(number),
                error_kw={"elinewidth": 1},
            )
            for number, (name, heights) in enumerate(self.series.items())
        ]
        axes.set_xticks(range(len(groups)), map(printable, groups))
        axes.grid(axis="y")
        _legend(axes, bars, self.series)


@dataclass(frozen=True)
class HeatMap(Plot):
    """A surface seen from above, with its best cell framed."""

    # By (x, y). Cells may be missing.
    values: Mapping[tuple[float, float], float]
    best: Literal["low", "high"] = "low"
    style: str = ".4f"

    def draw(self, axes: Axes) -> None:
        from matplotlib.patches import Rectangle

        xs, ys = (sorted({point[axis] for point in self.values}) for axis in (0, 1))
        grid = np.array([[self.values.get((x, y), np.nan) for x in xs] for y in ys])
        merit = -grid if self.best == "low" else grid
        axes.pcolormesh(range(len(xs)), range(len(ys)), merit, cmap="Blues")
        dark = np.nanmin(merit) + 0.6 * (np.nanmax(merit) - np.nanmin(merit))
        for row, column in np.argwhere(~np.isnan(grid)):
            axes.text(
                column,
                row,
                format(grid[row, column], self.style),
                ha="center",
                va="center",
                size=min(8, 75 / len(xs)),
                color="white" if merit[row, column] > dark else "black",
            )
        top, left = divmod(int(np.nanargmax(merit)), len(xs))
        frame = Rectangle((left - 0.5, top - 0.5), 1, 1, fill=False, ec=COLOURS[1], lw=2.5)
        axes.add_patch(frame)
        axes.set_xticks(range(len(xs)), [f"{x:g}" for x in xs])
        axes.set_yticks(range(len(ys)), [f"{y:g}" for y in ys])


@dataclass(frozen=True)
class NetworkPlot(Plot):
    """A few hundred nodes at most."""

    # Pairs of nodes, by kind of link.
    links: Mapping[str, Sequence[tuple[str, str]]]
    focus: str | None = None
    # Kinds that place the nodes without being drawn, so that a before and an after line up.
    hidden: Collection[str] = ()

    def draw(self, axes: Axes) -> None:
        from matplotlib.collections import LineCollection

        places = spring_layout(pair for pairs in self.links.values() for pair in pairs)
        drawn = {}
        for number, (kind, pairs) in enumerate(self.links.items()):
            if kind not in self.hidden:
                segments = [np.array([places[one], places[other]]) for one, other in pairs]
                lines = LineCollection(segments, colors=_colour(number), lw=0.8, zorder=0)
                drawn[kind] = axes.add_collection(lines)
        xs, ys = np.reshape(list(places.values()), (-1, 2)).T
        axes.scatter(xs, ys, [110 if node == self.focus else 22 for node in places], "#333333")
        for node, (x, y) in places.items():
            if len(places) <= MOST_NAMED_NODES or node == self.focus:
                axes.annotate(printable(node), (x, y), (4, 4), textcoords="offset points", size=7)
        axes.set_axis_off()
        _legend(axes, list(drawn.values()), drawn, below=True)


def _colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def _legend(axes: Axes, handles: Sequence[Any], names: Iterable[str], below: bool = False) -> None:
    labels = [printable(name) for name in names]
    if labels == [axes.get_ylabel()]:
        return
    if below:
        axes.legend(
            handles, labels, frameon=False, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=4
        )
    else:
        axes.legend(handles, labels, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
