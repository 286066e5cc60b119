"""Which scorings the paper's table and figures need."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import TypeVar

from socrec_spark.evaluation.repeats import Spread, over_repeats
from socrec_spark.graph.network import Network
from socrec_spark.graph.taste import tastes
from socrec_spark.models.diffusion import DiffusionParameters
from socrec_spark.reproduction.bench import Bench, Unit
from socrec_spark.reproduction.portable import portable
from socrec_spark.reproduction.smd import trials
from socrec_spark.reproduction.smd.published import FOLDS, SmdPublished
from socrec_spark.reproduction.smd.trials import EVERYONE, TENTHS, Fold, model
from socrec_spark.settings.model import Parameters

TRADITIONAL = ("MD", "HeatS", "Hybrid")
SOCIAL = ("SMD1", "SMD2")

# Over the folds, by group of users or by measure.
Averages = dict[str, Spread]
Point = TypeVar("Point")


@dataclass(frozen=True)
class SmdScale:
    folds: int = FOLDS
    # About how many of a fold's test users the grids and lists take, and the table; None for all.
    grid_users: int = 1300
    table_users: int | None = None
    ps: tuple[float, ...] = TENTHS
    surface_ps: tuple[float, ...] = (0.1, 0.3, 0.5, 0.7, 0.9)
    surface_qs: tuple[float, ...] = (0.0, 0.25, 0.5, 0.75, 1.0)
    lams: tuple[float, ...] = (0.2, 0.4, 0.5, 0.6, 0.8, 0.9, 1.0)
    lengths: tuple[int, ...] = (5, 10, 20, 40, 60, 80, 100)


QUICK = SmdScale(
    folds=1,
    grid_users=300,
    table_users=1000,
    ps=(0.0, 0.3, 0.6, 0.9, 1.0),
    surface_ps=(0.3, 0.9),
    surface_qs=(0.0, 0.5, 1.0),
    lams=(0.2, 1.0),
    lengths=(5, 20, 100),
)


@dataclass(frozen=True)
class SmdResults:
    scale: SmdScale
    # Of the whole data set; the links are those between users who have an item.
    size: dict[str, int]
    folds: list[dict[str, int]]
    # For each fold, by method and parameter.
    chosen: list[dict[str, dict[str, float]]]
    # Ranking scores by method, by p, by p and q, and by Hybrid's lam.
    table: dict[str, Averages]
    by_p: dict[float, Averages]
    by_p_and_q: dict[float, dict[float, Averages]]
    by_lam: dict[float, float]
    # By method.
    lists: dict[str, Averages]

    def curve(self, group: str) -> dict[float, float]:
        """SMD1's ranking score against p."""
        return {p: groups[group].mean for p, groups in self.by_p.items() if group in groups}

    def best_p(self, group: str) -> float | None:
        curve = self.curve(group)
        return min(curve, key=curve.__getitem__, default=None)

    def surface(self, group: str = EVERYONE) -> dict[tuple[float, float], float]:
        """SMD2's ranking score against p and q."""
        return {
            (p, q): groups[group].mean
            for p, row in self.by_p_and_q.items()
            for q, groups in row.items()
            if group in groups
        }

    def gain(self, method: str, group: str) -> float:
        """The share by which a method lowers MD's ranking score."""
        return 1 - self.table[method][group].mean / self.table["MD"][group].mean

    def hamming(self, method: str) -> dict[int, float]:
        found = self.lists[method]
        return {n: found[str(n)].mean for n in self.scale.lengths if str(n) in found}


def run(
    bench: Bench, whole: Network, paper: SmdPublished, scale: SmdScale, seed: int
) -> SmdResults:
    network = portable(whole.interactions, whole.social.friendships, whole.values)
    folds = [Fold(number, seed, scale.grid_users) for number in range(scale.folds)]

    def on_each_fold(what: str, unit: Callable[[Fold], Unit]) -> list[list[dict[str, float]]]:
        return list(bench.run(what, network, {fold.number: unit(fold) for fold in folds}).values())

    choices = {fold.number: partial(trials.choose, fold) for fold in folds}
    chosen = list(bench.run("choice", network, choices).values())
    methods = [_methods(paper, choice) for choice in chosen]

    def on_grid(what: str, grid: Mapping[Point, Parameters]) -> dict[Point, Averages]:
        models = list(grid.values())
        found = on_each_fold(what, lambda fold: partial(trials.scores_by_degree, fold, models))
        return dict(zip(grid, _averaged(found), strict=True))

    cells = product(scale.surface_ps, scale.surface_qs)
    surface = on_grid("p and q", {(p, q): model("smd2", p=p, q=q) for p, q in cells})
    lams = sorted({*scale.lams, paper.hybrid_lam})
    by_lam = on_grid("lam", {lam: model("hybrid", lam=lam) for lam in lams})

    def lists(fold: Fold) -> Unit:
        models = list(methods[fold.number].values())
        return partial(trials.list_qualities, fold, models, scale.lengths)

    counts = {f.number: partial(trials.fold_counts, replace(f, users=None)) for f in folds}
    return SmdResults(
        scale=scale,
        size=_size(whole),
        folds=list(bench.run("folds", network, counts).values()),
        chosen=chosen,
        lists=dict(zip(methods[0], _averaged(on_each_fold("lists", lists)), strict=True)),
        table=_table(bench, network, [replace(f, users=scale.table_users) for f in folds], methods),
        by_p=on_grid("p", {p: model("smd", p=p) for p in scale.ps}),
        by_lam={lam: groups[EVERYONE].mean for lam, groups in by_lam.items()},
        by_p_and_q={p: {q: surface[p, q] for q in scale.surface_qs} for p in scale.surface_ps},
    )


def _methods(
    paper: SmdPublished, chosen: Mapping[str, Mapping[str, float]]
) -> dict[str, Parameters]:
    return {
        "MD": model("md"),
        "HeatS": model("heats"),
        "Hybrid": model("hybrid", lam=paper.hybrid_lam),
        "SMD1": model("smd", **chosen["SMD1"]),
        "SMD2": model("smd2", **chosen["SMD2"]),
    }


def _table(
    bench: Bench, network: Network, folds: list[Fold], methods: list[dict[str, Parameters]]
) -> dict[str, Averages]:
    names = list(methods[0])
    units = {
        (name, fold.number): partial(trials.scores_by_degree, fold, [methods[fold.number][name]])
        for name in names
        for fold in folds
    }
    found = bench.run("table", network, units)
    return over_repeats({name: found[name, fold.number][0] for name in names} for fold in folds)


def _averaged(folds: list[list[dict[str, float]]]) -> list[Averages]:
    """From each fold's results for the same models, in the same order."""
    runs = ({str(place): found for place, found in enumerate(fold)} for fold in folds)
    averages = over_repeats(runs)
    return [averages[str(place)] for place in range(len(folds[0]))]


def _size(network: Network) -> dict[str, int]:
    liked, usual = network.liked, DiffusionParameters()
    return {
        "users": liked.sums.summary.size,
        "items": liked.transposed.sums.summary.size,
        "ratings": liked.summary.size,
        "friendships": network.among_active(network.social.friendships).summary.size // 2,
        "taste_links": tastes(
            network, usual.taste_threshold, usual.taste_top, usual.caps
        ).summary.size
        // 2,
    }
