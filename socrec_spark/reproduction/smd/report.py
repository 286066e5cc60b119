"""The paper's table and figures."""

from statistics import fmean

from socrec_spark.graph.network import Network
from socrec_spark.job_settings.reproduce import DATA_SETS, ReproduceJob
from socrec_spark.models.trial import TRIAL_TOP
from socrec_spark.reports.page import Section
from socrec_spark.reports.plots import Bars, HeatMap, Lines, Plot
from socrec_spark.reports.tables import Heading, ReportTable, Value
from socrec_spark.reproduction.bench import Bench
from socrec_spark.reproduction.findings import Findings, with_spread
from socrec_spark.reproduction.smd import experiments
from socrec_spark.reproduction.smd.claims import judge
from socrec_spark.reproduction.smd.experiments import SOCIAL, SmdResults
from socrec_spark.reproduction.smd.published import PUBLISHED, TITLE, SmdPublished
from socrec_spark.reproduction.smd.trials import BANDS, EVERYONE, SMALL, SMALL_BANDS

__all__ = ["METHOD", "TITLE", "reproduce"]

METHOD = (
    "Our copy of the paper has lost its formulas, its values of p and q, and its table. SMD is "
    "therefore reconstructed from the prose, and there is no published score to set beside ours.",
    "A share p of a user's mass stays, and the rest moves to related users. In SMD2, q of that "
    "follows trust, and the rest follows taste: a Jaccard index of training items above 0.2. One "
    "trust row makes a friendship both ways.",
    "A lower ranking score is better. Tied items take their middle rank. A test pair whose user or "
    "item has no training row is left out, and counted.",
    "The paper reads p and q off its test curves. We draw those curves too, but the table does not "
    "use them. Each fold holds out a fifth of its own training rows, and there moves from the "
    "defaults in steps of 0.1 while the score improves: p for SMD1, then q and p for SMD2.",
)

_SCORE = "ranking score"
_DEGREE = "user's training items"


def reproduce(bench: Bench, network: Network, settings: ReproduceJob) -> Findings:
    paper, title = PUBLISHED[bench.dataset], DATA_SETS[bench.dataset].title
    scale = experiments.QUICK if settings.quick else experiments.SmdScale()
    results = experiments.run(bench, network, paper, scale, settings.seed)
    headline, figures = _scores(results, paper, title), _plots(results, title)
    users, pairs, left_out = (
        round(fmean(fold[name] for fold in results.folds))
        for name in ("users", "pairs", "left_out")
    )

    by_lam = Lines(
        f"{title}: Hybrid against lam",
        {"Hybrid": results.by_lam},
        x_label="lam (1 is MD)",
        y_label=_SCORE,
    )

    def whom(most: int | None) -> str:
        if most is None or all(fold["users"] <= most for fold in results.folds):
            return "all test users"
        return f"a seeded sample of about {most:,} test users in each fold"

    sections = [
        Section(
            f"{title}: accuracy",
            [
                _sizes(results, paper),
                f"An average fold has {pairs:,} test pairs of {users:,} users, and leaves out "
                f"{left_out:,} more pairs. The table takes {whom(scale.table_users)}, and gives "
                f"the mean and standard deviation over {scale.folds} fold(s).",
                headline,
                _by_degree(results),
            ],
        ),
        Section(
            f"{title}: figures",
            [
                f"Figs 5 to 9 take {whom(scale.grid_users)}; Fig 10 is the table's.",
                *figures.values(),
            ],
        ),
        Section(
            f"{title}: causes",
            [
                "An item that no mass reaches ties with all the others like it, far down the "
                "ranking. So reaching more items lowers the ranking score, whether or not the top "
                f"of the list improves. This takes {whom(scale.grid_users)}.",
                _causes(results),
                by_lam,
            ],
        ),
    ]
    claims = judge(results, paper)
    return Findings(results, claims, headline, sections, figures | {"lam": by_lam})


def _sizes(results: SmdResults, paper: SmdPublished) -> ReportTable:
    size = results.size
    ours = [f"{size[name]:,}" for name in ("ratings", "friendships", "taste_links")]
    return ReportTable(
        ["", "Users", "Items", "Ratings", "Trust", "Taste links"],
        [
            ["Paper", paper.users, paper.items, paper.ratings, f"{paper.relationships} rows", None],
            ["Ours", size["users"], size["items"], ours[0], f"{ours[1]} usable pairs", ours[2]],
        ],
        "The data",
    )


def _scores(results: SmdResults, paper: SmdPublished, title: str) -> ReportTable:
    parameters = {"Hybrid": f"lam {paper.hybrid_lam:g}"}
    for method in SOCIAL:
        parameters[method] = "; ".join(
            f"{name} " + ", ".join(f"{fold[method][name]:g}" for fold in results.chosen)
            for name in results.chosen[0][method]
        )
    rows: list[list[Value]] = [
        [
            method,
            with_spread(groups[EVERYONE]),
            results.gain(method, EVERYONE),
            parameters.get(method),
        ]
        for method, groups in results.table.items()
    ]
    headings = Heading("Ranking score", "low", ".5f"), Heading("Gain on MD", style="+.1%")
    return ReportTable(["Method", *headings, "Parameters, by fold"], rows, f"Table 1, {title}")


def _by_degree(results: SmdResults) -> ReportTable:
    table = results.table
    rows: list[list[Value]] = [
        [
            group,
            *(groups[group].mean for groups in table.values()),
            *(results.gain(method, group) for method in SOCIAL),
            results.best_p(group),
        ]
        for group in (*BANDS, SMALL)
        if group in table["MD"]
    ]
    gains = [Heading(f"{method}'s gain on MD", style="+.1%") for method in SOCIAL]
    best_p = Heading("SMD1's best p", style="g")
    return ReportTable(
        ["Training items", *table, *gains, best_p], rows, "Ranking score by user degree"
    )


def _causes(results: SmdResults) -> ReportTable:
    ndcg = f"ndcg@{TRIAL_TOP}"
    rows: list[list[Value]] = [
        [method, found["unreached"].mean, with_spread(found[ndcg])]
        for method, found in results.lists.items()
    ]
    headings = Heading("Test pairs not reached", "low", ".1%"), Heading(ndcg.upper(), "high")
    return ReportTable(["Method", *headings], rows)


def _plots(results: SmdResults, title: str) -> dict[str, Plot]:
    def against_p(figure: int, whom: str, group: str) -> Plot:
        name = f"Fig {figure}, {title}: SMD1 against p, {whom}"
        return Lines(name, {"SMD1": results.curve(group)}, x_label="p (1 is MD)", y_label=_SCORE)

    best = {band: p for band in BANDS if (p := results.best_p(band)) is not None}
    small = {
        method: {band: groups[band].mean for band in SMALL_BANDS if band in groups}
        for method, groups in results.table.items()
        if method in ("MD", *SOCIAL)
    }
    return {
        "p": against_p(5, "all degrees", EVERYONE),
        "p-and-q": HeatMap(
            f"Fig 6, {title}: SMD2's {_SCORE}",
            results.surface(),
            style=".5f",
            x_label="p",
            y_label="q (1 is SMD1)",
        ),
        "hamming": Lines(
            f"Fig 7, {title}: diversity",
            {method: results.hamming(method) for method in results.lists},
            x_label="list length",
            y_label="Hamming distance",
        ),
        "p-small-degree": against_p(8, f"{SMALL} items", SMALL),
        "best-p": Bars(
            f"Fig 9, {title}: the best p by degree", {"SMD1": best}, x_label=_DEGREE, y_label="p"
        ),
        "by-degree": Bars(
            f"Fig 10, {title}: small-degree users", small, x_label=_DEGREE, y_label=_SCORE
        ),
    }
