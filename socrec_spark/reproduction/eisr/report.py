"""The paper's tables and figures, with ours beside its own."""

from socrec_spark.graph.network import Network
from socrec_spark.job_settings.reproduce import DATA_SETS, ReproduceJob
from socrec_spark.reports import plots
from socrec_spark.reports.page import Section
from socrec_spark.reports.tables import Heading, ReportTable, Value
from socrec_spark.reproduction.bench import Bench
from socrec_spark.reproduction.eisr import experiments
from socrec_spark.reproduction.eisr.claims import judge
from socrec_spark.reproduction.eisr.experiments import AS_PUBLISHED, COLUMNS, DEFAULTS, EisrResults
from socrec_spark.reproduction.eisr.published import (
    FIGURES_TRAINING,
    METHODS,
    METRICS,
    PUBLISHED,
    TITLE,
    EisrPublished,
    Size,
)
from socrec_spark.reproduction.findings import Findings, with_spread

__all__ = ["METHOD", "TITLE", "reproduce"]

METHOD = (
    "Results have three columns. Paper is the published figure. Paper's settings is our solver on "
    "the paper's objective (10), with its rank, ridge and betas, no biases, and Pearson "
    "similarity; PMF and SR are that objective with betas at 0. Defaults are the models pmf, sr "
    "and eisr as they come. Nothing is tuned.",
    "The paper descends by mini-batches from random factors, at a learning rate and for a number "
    "of passes that it does not give. We alternate between users and items. A pair whose user or "
    "item has no factors is predicted by the training mean.",
    "The paper does not say how HeatS and HP predict a rating. Ours is the mean of the user's own "
    "ratings, each weighted by the mass that its item sends to the item in question; where none "
    "arrives, it is the user's plain mean. HP has lam = 0.5. Both are the same in our two columns.",
    "The paper gives no threshold P. For each measure we take the one whose count of implicit "
    "links is nearest to the paper's; CN and PA are first divided by their largest value.",
    "Last.fm is cut down to the users with at least five friends. Douban is used whole, and is "
    "another crawl than the paper's: compare the order of the methods there, not their errors.",
)


def reproduce(bench: Bench, network: Network, settings: ReproduceJob) -> Findings:
    paper, title = PUBLISHED[bench.dataset], DATA_SETS[bench.dataset].title
    scale = experiments.QUICK if settings.quick else experiments.FULL[bench.dataset]
    results = experiments.run(bench, network, paper, scale, settings.seed)
    errors_table, links_table, betas_figure, ranks_figure = paper.numbers
    errors = {training: _errors(results, paper, title, training) for training in scale.trainings}
    before_and_after = _neighbourhood_plots(results, title)
    sweeps = _sweep_plots(results, title, betas_figure, ranks_figure)
    around = results.neighbourhood
    sections = [
        Section(
            f"{title}: data and links",
            [
                _sizes(results, paper),
                _links(
                    results, paper, f"Table {links_table}: links, and the density that they imply"
                ),
                f"User {around.user} has the median number of friends, {len(around.friends)}, and "
                f"gains {around.implicit_count:,} implicit friends by RAI. The best "
                f"{len(around.best_implicit)} are drawn.",
                *before_and_after.values(),
            ],
        ),
        Section(
            f"{title}: errors",
            [
                f"Table {errors_table}. Mean and standard deviation over {scale.draws} random "
                f"draw(s). A fit has at most {scale.published_sweeps} sweeps under the paper's "
                f"settings, and {scale.default_sweeps} under the defaults.",
                *errors.values(),
            ],
        ),
        Section(
            f"{title}: betas and rank",
            [
                f"EISR-RAI on the first draw at {FIGURES_TRAINING}% training. The betas are the "
                "paper's grid, under its settings.",
                *sweeps.values(),
            ],
        ),
        Section(
            f"{title}: causes",
            [
                "The paper's settings on that same draw, with one change at a time. A training "
                "error far below the test error means that the factors overfit. No other table "
                "takes a setting from this one.",
                _causes(results),
            ],
        ),
    ]
    figures = before_and_after | sweeps
    return Findings(results, judge(results, paper), errors[FIGURES_TRAINING], sections, figures)


def _sizes(results: EisrResults, paper: EisrPublished) -> ReportTable:
    def row(name: str, size: Size, implicit: int) -> list[Value]:
        sparsity = size.ratings / (size.users * size.items)
        return [name, size.users, size.items, size.ratings, sparsity, size.friendships, implicit]

    sparsity = Heading("Sparsity", style=".3e")
    rai = results.pfnf["rai"]
    return ReportTable(
        ["", "Users", "Items", "Ratings", sparsity, "Friendships", "Implicit links (RAI)"],
        [
            row("Paper", paper.size, paper.implicit_links["rai"]),
            row(AS_PUBLISHED.capitalize(), results.size, rai.kept),
            row(DEFAULTS.capitalize(), results.size, rai.by_default),
        ],
        "Table 1: the data",
    )


def _links(results: EisrResults, paper: EisrPublished, caption: str) -> ReportTable:
    def row(name: str, column: str, links: int, threshold: float | None = None) -> list[Value]:
        users = results.nodes if column in COLUMNS else paper.size.users
        degree = 2 * links / users
        return [name, column, threshold, users, links, degree / (users - 1), degree]

    rows = [
        row("Before", "paper", paper.size.friendships),
        row("", AS_PUBLISHED, results.size.friendships),
    ]
    for measure, ours in results.pfnf.items():
        rows += [
            row(measure.upper(), "paper", paper.implicit_links[measure]),
            row("", AS_PUBLISHED, ours.kept, ours.threshold),
            row("", DEFAULTS, ours.by_default),
        ]
    shape = Heading("Density", style=".3f"), Heading("Mean degree", style=".1f")
    return ReportTable(["", "", Heading("P", style=".4g"), "Users", "Links", *shape], rows, caption)


def _errors(results: EisrResults, paper: EisrPublished, title: str, training: int) -> ReportTable:
    headings = [
        Heading(f"{metric.upper()}: {column}", "low")
        for metric in METRICS
        for column in ("paper", *COLUMNS)
    ]

    def cells(method: str, metric: str) -> list[Value]:
        ours = (results.errors[column][training][method][metric] for column in COLUMNS)
        return [paper.error(training, method, metric), *map(with_spread, ours)]

    rows = [
        [method, *(cell for metric in METRICS for cell in cells(method, metric))]
        for method in METHODS
    ]
    return ReportTable(["Method", *headings], rows, f"{title}, {training}% training")


def _causes(results: EisrResults) -> ReportTable:
    rows: list[list[Value]] = [
        [change, errors["training_rmse"], errors["rmse"], errors["mae"]]
        for change, errors in results.causes.items()
    ]
    headings = Heading("Test RMSE", "low"), Heading("Test MAE", "low")
    return ReportTable(["Fit", "Training RMSE", *headings], rows)


def _neighbourhood_plots(results: EisrResults, title: str) -> dict[str, plots.Plot]:
    around = results.neighbourhood
    links = {
        "friends": [(around.user, friend) for friend in around.friends],
        "implicit friends": [(around.user, other) for other in around.best_implicit],
        "friends of friends": around.bridges,
    }
    return {
        f"{when}-pfnf": plots.NetworkPlot(
            f"Fig 3, {title}: {when} PFNF", links, around.user, hidden
        )
        for when, hidden in (("before", ["implicit friends"]), ("after", ["friends of friends"]))
    }


def _sweep_plots(
    results: EisrResults, title: str, betas_figure: int, ranks_figure: int
) -> dict[str, plots.Plot]:
    drawn: dict[str, plots.Plot] = {}
    for metric in METRICS:
        drawn[f"betas-{metric}"] = plots.HeatMap(
            f"Fig {betas_figure}, {title}: {metric.upper()} against the betas",
            {(e, i): of[metric] for e, row in results.betas.items() for i, of in row.items()},
            x_label="beta_explicit",
            y_label="beta_implicit",
        )
    for metric in METRICS:
        drawn[f"rank-{metric}"] = plots.Lines(
            f"Fig {ranks_figure}, {title}: {metric.upper()} against the rank",
            {
                column: {rank: errors[metric] for rank, errors in by_rank.items()}
                for column, by_rank in results.ranks.items()
            },
            x_label="rank (K)",
            y_label=metric.upper(),
        )
    return drawn
