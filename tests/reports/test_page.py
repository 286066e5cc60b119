import base64
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from socrec_spark.reports.layout import spring_layout
from socrec_spark.reports.page import Page, Section
from socrec_spark.reports.plots import Bars, HeatMap, Lines, NetworkPlot
from socrec_spark.reports.tables import Heading, Noted, ReportTable

ODD = '"><script>$\\x{$\x00名'
SHOWN = ODD.replace("\x00", r"\x00")
PLOTS = [
    Lines(ODD, {ODD: {1: 0.2, 100: 0.1}}, log_x=True, x_label=ODD),
    Bars(ODD, {ODD: {ODD: 1, "b": 2}, "other": {"b": 1}}, {ODD: {"b": 0.1}}),
    HeatMap(ODD, {(0, 0): 1, (0, 1): 2, (1, 1): 3}, y_label=ODD),
    NetworkPlot(ODD, {ODD: [(ODD, "b")], "later": [("b", "c")]}, focus=ODD, hidden=["later"]),
]


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)


@pytest.fixture(scope="module")
def page():
    table = ReportTable([ODD, Heading("rmse", "low")], [[ODD, Noted(0.5, ODD)], ["b", 0.6]], ODD)
    return Parsed(Page(ODD, [Section(ODD, [ODD, table, *PLOTS])], ODD).to_html())


def test_users_text_stays_text(page):
    assert page.texts.count(SHOWN) == 9
    assert "script" not in dict(page.tags)
    assert [attributes["alt"] for tag, attributes in page.tags if tag == "img"] == [SHOWN] * 4


def test_the_best_number_is_marked(page):
    classes = [attributes.get("class") for tag, attributes in page.tags if tag == "td"]
    assert classes == [None, "number best", None, "number"]


def test_plots_are_embedded_and_show_names_literally(page):
    links = [values[name] for _, values in page.tags for name in ("src", "href") if name in values]
    labels = []
    for link in links:
        svg = base64.b64decode(link.removeprefix("data:image/svg+xml;base64,"), validate=True)
        labels.append(list(ElementTree.fromstring(svg).itertext()))
    assert [texts.count(SHOWN) for texts in labels] == [3, 3, 2, 3]
    assert "100" in labels[0]
    assert "later" not in labels[3]


def test_a_plot_saves_as_png_or_as_the_same_svg_every_time(tmp_path):
    for name in "plot.png", "plot.svg":
        PLOTS[0].save(tmp_path / name)
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "plot.svg").read_bytes() == PLOTS[0].render()


@pytest.mark.parametrize("kind", [Lines, Bars, NetworkPlot])
def test_a_plot_without_data_still_renders(kind):
    assert b"nothing here" in kind("nothing here", {}).render()


def test_the_layout_puts_linked_nodes_nearer():
    places = spring_layout([("a", "b"), ("b", "c"), ("c", "a"), ("x", "y")])
    assert np.linalg.norm(places["a"] - places["b"]) < np.linalg.norm(places["a"] - places["x"])


def test_importing_reports_does_not_import_matplotlib():
    script = "import sys, socrec_spark.reports.page; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
