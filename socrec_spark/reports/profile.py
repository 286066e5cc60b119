"""profile's page and printed summary, from its report."""

from socrec_spark.reports.page import Page, Section
from socrec_spark.reports.plots import Bars
from socrec_spark.reports.run import Report, inputs_of, run_section
from socrec_spark.reports.tables import Heading, ReportTable
from socrec_spark.settings.links import DEFAULT_TOP

_SHAPE = {
    "users": Heading("users"),
    "links": Heading("links"),
    "density": Heading("density", style=".3g"),
    "mean_degree": Heading("mean degree", style=",.2f"),
    "components": Heading("components"),
    "largest_component": Heading("largest"),
    "triangles": Heading("triangles"),
}


def page(report: Report) -> Page:
    graph = report["graph"]
    sizes = graph["communities"]["largest"]
    plots = [
        Bars(
            "Users by number of friends",
            {"users": graph["degrees"]},
            x_label="friends",
            y_label="users",
        ),
        Bars(
            "The largest communities",
            {"users": {str(place): size for place, size in enumerate(sizes.values(), 1)}},
            x_label="place by size",
            y_label="users",
        ),
    ]
    central = ReportTable(
        ["user", "degree", Heading("PageRank", style=".6f"), "community"],
        [
            [user["user"], user["degree"], user["pagerank"], user["community"]]
            for user in graph["central_users"]
        ],
        "The most central users",
    )
    sections = [
        Section("Relationships", [_rule(report), _shapes(report)]),
        Section("Users", [*_findings(report), *plots, central]),
        run_section(report),
    ]
    return Page("Profile of the social graph", sections, inputs_of(report))


def paragraphs(report: Report) -> list[str]:
    return [_shapes(report).to_text(), "\n".join([_rule(report), *_findings(report)])]


def _rule(report: Report) -> str:
    measure, top, threshold = (report["settings"][name] for name in ("measure", "top", "threshold"))
    best = f"each user's best {top or DEFAULT_TOP}" if top or threshold is None else "all"
    above = "" if threshold is None else f" above {threshold:g}"
    return f"PFNF adds {best} implicit friends by {measure}{above}."


def _shapes(report: Report) -> ReportTable:
    graph = report["graph"]
    named = [
        *graph["relationships"].items(),
        *([("(union)", graph["union"])] if "union" in graph else []),
    ]
    rows = [
        [name, stage, *(shape[measure] for measure in _SHAPE)]
        for name, stages in named
        for stage, shape in stages.items()
    ]
    return ReportTable(["relationship", "PFNF", *_SHAPE.values()], rows)


def _findings(report: Report) -> list[str]:
    communities, overlap = report["graph"]["communities"], report["graph"].get("overlap")
    largest = max(communities["largest"].values())
    lines = [f"Communities: {communities['count']:,}, the largest of {largest:,} users."]
    if overlap:
        both, alone = overlap["both"], overlap["only_interactions"]
        lines.append(
            f"Users with interactions and friends: {both:,}. With interactions only: {alone:,}. "
            f"With friends only: {overlap['only_social']:,}."
        )
        if not both:
            lines.append(
                "Nobody is in both: does the social input use the same ids as the interactions?"
            )
    return lines
