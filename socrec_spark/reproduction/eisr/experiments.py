"""Which fits the paper's tables and figures need."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from socrec_spark.evaluation.repeats import Spread, over_repeats
from socrec_spark.graph.network import Network
from socrec_spark.metrics.tables import Errors
from socrec_spark.models.factorisation import FactorParameters
from socrec_spark.models.registry import parameters_of
from socrec_spark.reproduction.bench import Bench, Unit
from socrec_spark.reproduction.eisr import links
from socrec_spark.reproduction.eisr.published import (
    FIGURES_TRAINING,
    MEASURES,
    PROPOSED,
    RANK,
    VARIANTS,
    EisrPublished,
    Size,
)
from socrec_spark.reproduction.eisr.trials import errors_of
from socrec_spark.settings.links import Measure
from socrec_spark.settings.model import Parameters

AS_PUBLISHED, DEFAULTS = COLUMNS = "paper's settings", "defaults"

Row = TypeVar("Row")
Name = TypeVar("Name")


@dataclass(frozen=True)
class EisrScale:
    trainings: tuple[int, ...] = (60, 80, 90)
    draws: int = 5
    # The most sweeps of a fit. The paper's weak ridge converges slowly, and gets what time allows.
    published_sweeps: int = 15
    default_sweeps: int = FactorParameters().max_iter
    # The step through the paper's grid; its chosen beta is always tried.
    beta_stride: int = 1
    ranks: tuple[int, ...] = (5, 10, 20, 30, RANK, 70, 100)
    ridge_factors: tuple[int, ...] = (3, 10, 30, 100, 300)
    other_sweeps: tuple[int, ...] = (2, 5, 60)


FULL = {"lastfm": EisrScale(published_sweeps=60, other_sweeps=(2, 15, 240)), "douban": EisrScale()}
QUICK = EisrScale(
    trainings=(FIGURES_TRAINING,),
    draws=1,
    published_sweeps=3,
    default_sweeps=3,
    beta_stride=4,
    ranks=(10, RANK, 70),
    ridge_factors=(10,),
    other_sweeps=(1,),
)


@dataclass(frozen=True)
class EisrResults:
    scale: EisrScale
    size: Size
    # Users with a rating or a friend.
    nodes: int
    pfnf: dict[Measure, links.LinkCounts]
    neighbourhood: links.Neighbourhood
    # By column, training percentage, method and metric.
    errors: dict[str, dict[int, dict[str, dict[str, Spread]]]]
    # By explicit, then implicit beta.
    betas: dict[float, dict[float, Errors]]
    # By column and rank.
    ranks: dict[str, dict[int, Errors]]
    # By what was changed.
    causes: dict[str, Errors]


def run(
    bench: Bench, whole: Network, paper: EisrPublished, scale: EisrScale, seed: int
) -> EisrResults:
    with bench.recorder.phase(f"{bench.dataset} pfnf"):
        network = links.with_friends(whole, paper.least_friends)
        social, liked = network.social, network.liked
        pfnf = {m: links.count_links(social, m, paper.implicit_links[m]) for m in MEASURES}
        neighbourhood = links.typical_neighbourhood(social, pfnf["rai"].threshold)
    methods = _methods(paper, pfnf, scale, seed)
    proposed = {column: methods[column][PROPOSED] for column in COLUMNS}

    def on_first_draw(
        what: str, rows: Mapping[Row, Mapping[Name, Parameters]], fit_too: bool = False
    ) -> dict[Row, dict[Name, Errors]]:
        units = {row: _unit(of, FIGURES_TRAINING, seed, fit_too) for row, of in rows.items()}
        found = bench.run(what, network, units)
        return {row: dict(zip(rows[row], found[row], strict=True)) for row in rows}

    grid = sorted({*paper.beta_grid[:: scale.beta_stride], paper.beta})
    betas = {
        explicit: {
            implicit: proposed[AS_PUBLISHED].changed(beta_explicit=explicit, beta_implicit=implicit)
            for implicit in grid
        }
        for explicit in grid
    }
    ranks = {
        column: {rank: model.changed(rank=rank) for rank in scale.ranks}
        for column, model in proposed.items()
    }
    departures = _departures(methods[AS_PUBLISHED], paper, scale)
    return EisrResults(
        scale=scale,
        size=Size(
            liked.sums.summary.size,
            liked.transposed.sums.summary.size,
            liked.summary.size,
            social.friendships.summary.size // 2,
        ),
        nodes=liked.sums.maximum(social.friendships.sums).summary.size,
        pfnf=pfnf,
        neighbourhood=neighbourhood,
        errors=_error_tables(bench, network, methods, scale, seed),
        betas=on_first_draw("betas", betas),
        ranks=on_first_draw("ranks", ranks),
        causes={
            change: errors
            for group in on_first_draw("causes", departures, fit_too=True).values()
            for change, errors in group.items()
        },
    )


def _methods(
    paper: EisrPublished, pfnf: Mapping[Measure, links.LinkCounts], scale: EisrScale, seed: int
) -> dict[str, dict[str, Parameters]]:
    """By column and method."""

    def model(name: str, **given: Any) -> Parameters:
        return parameters_of(name, {"seed": seed, "max_iter": scale.default_sweeps, **given})

    def published(explicit: float, implicit: float, **given: Any) -> Parameters:
        betas = {"beta_explicit": explicit, "beta_implicit": implicit}
        sweeps = scale.published_sweeps
        return model("eisr-paper", rank=RANK, reg=paper.reg, max_iter=sweeps, **betas, **given)

    diffusions = {"HeatS": parameters_of("heats", {}), "HP": parameters_of("hybrid", {})}
    as_published = {"PMF": published(0, 0), "SR": published(paper.beta, 0)}
    defaults = {"PMF": model("pmf"), "SR": model("sr")}
    for method, measure in VARIANTS.items():
        rule = links.link_parameters(measure, pfnf[measure].threshold)
        as_published[method] = published(paper.beta, paper.beta, **rule)
        defaults[method] = model("eisr", pfnf_measure=measure)
    return {AS_PUBLISHED: diffusions | as_published, DEFAULTS: diffusions | defaults}


def _error_tables(
    bench: Bench,
    network: Network,
    methods: Mapping[str, Mapping[str, Parameters]],
    scale: EisrScale,
    seed: int,
) -> dict[str, dict[int, dict[str, dict[str, Spread]]]]:
    draws = range(seed, seed + scale.draws)
    units = {
        (column, training, draw): _unit(methods[column], training, draw)
        for column in COLUMNS
        for training in scale.trainings
        for draw in draws
    }
    found = bench.run("errors", network, units)
    return {
        column: {
            training: over_repeats(
                dict(zip(methods[column], found[column, training, draw], strict=True))
                for draw in draws
            )
            for training in scale.trainings
        }
        for column in COLUMNS
    }


def _departures(
    as_published: Mapping[str, Parameters], paper: EisrPublished, scale: EisrScale
) -> dict[str, dict[str, Parameters]]:
    """One change at a time, to find why our errors differ from the paper's."""
    model, plain = as_published[PROPOSED], as_published["PMF"]
    ridges = [paper.reg * factor for factor in scale.ridge_factors]
    return {
        "solver": {
            f"{PROPOSED}, unchanged": model,
            **{f"{PROPOSED}, sweeps = {n}": model.changed(max_iter=n) for n in scale.other_sweeps},
            f"{PROPOSED}, with biases": model.changed(biases=True),
        },
        "ridge": {
            **{f"{PROPOSED}, reg = {reg:g}": model.changed(reg=reg) for reg in ridges},
            "PMF, unchanged": plain,
            **{f"PMF, reg = {reg:g}": plain.changed(reg=reg) for reg in ridges},
            "Biases alone, with no factors": parameters_of("bias", {}),
        },
    }


def _unit(
    models: Mapping[Any, Parameters], training: int, seed: int, fit_too: bool = False
) -> Unit:
    return partial(errors_of, list(models.values()), training, seed, fit_too=fit_too)
