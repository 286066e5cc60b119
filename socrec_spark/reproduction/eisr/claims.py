"""The paper's claims, each with the rule that judges it."""

from collections.abc import Callable, Iterable
from itertools import pairwise

from socrec_spark.reproduction.eisr.experiments import AS_PUBLISHED, COLUMNS, EisrResults
from socrec_spark.reproduction.eisr.published import (
    BASELINES,
    METRICS,
    PROPOSED,
    RANK,
    VARIANTS,
    EisrPublished,
)
from socrec_spark.reproduction.findings import Claim, Verdict, all_lower

_EVERYWHERE = "its mean MAE and RMSE are lower at every training share"


def judge(results: EisrResults, paper: EisrPublished) -> list[Claim]:
    return [*_of_errors(results, paper), *_of_links(results), *_of_parameters(results, paper)]


def _in_both(text: str, rule: str, verdict: Callable[[str], Verdict]) -> Claim:
    return Claim(text, rule, {column: verdict(column) for column in COLUMNS})


def _of_errors(results: EisrResults, paper: EisrPublished) -> list[Claim]:
    trainings = results.scale.trainings
    others = [method for method in VARIANTS if method != PROPOSED]

    def beats(
        text: str,
        winners: list[str],
        losers: Iterable[str],
        rule: str = _EVERYWHERE,
        at: Iterable[int] = trainings,
    ) -> Claim:
        def verdict(column: str) -> Verdict:
            tables = [results.errors[column][training] for training in at]
            return all_lower(
                (table[winner][metric].mean, table[loser][metric].mean)
                for table in tables
                for winner in winners
                for loser in losers
                for metric in METRICS
            )

        return _in_both(text, rule, verdict)

    def gain_over_sr(column: str) -> Verdict:
        table = results.errors[column][max(trainings)]
        gains = {m: 1 - table[PROPOSED][m].mean / table["SR"][m].mean for m in METRICS}
        evidence = ", ".join(f"{metric.upper()} {gain:.2%}" for metric, gain in gains.items())
        return Verdict(all(gains[m] >= paper.gain[m] / 2 for m in METRICS), evidence)

    return [
        beats("EISR-RAI beats PMF", [PROPOSED], ["PMF"]),
        beats("EISR-RAI beats SR", [PROPOSED], ["SR"]),
        beats("EISR-RAI beats HeatS and HP", [PROPOSED], ["HeatS", "HP"]),
        beats("RAI is the best of the four measures", [PROPOSED], others),
        beats("The other EISR variants beat all four baselines", others, BASELINES),
        beats("SR beats PMF", ["SR"], ["PMF"]),
        beats("HP beats HeatS", ["HP"], ["HeatS"]),
        beats("HP beats PMF", ["HP"], ["PMF"]),
        _in_both(
            f"EISR gains {paper.gain['mae']:.1%} in MAE and {paper.gain['rmse']:.1%} in RMSE on SR",
            f"both gains are at least half of that at {max(trainings)}% training",
            gain_over_sr,
        ),
        beats(
            "EISR copes better with sparse data",
            [PROPOSED],
            BASELINES,
            f"EISR-RAI's errors are below all four baselines' at {min(trainings)}% training",
            [min(trainings)],
        ),
    ]


def _of_links(results: EisrResults) -> list[Claim]:
    def denser(column: str) -> Verdict:
        counts = results.pfnf.values()
        least = min(of.kept if column == AS_PUBLISHED else of.by_default for of in counts)
        evidence = f"at least {least:,} links beside {results.size.friendships:,} friendships"
        return Verdict(least > 0, evidence)

    possible = {measure: counts.possible for measure, counts in results.pfnf.items()}
    is_most = all(possible["rai"] > count for name, count in possible.items() if name != "rai")
    evidence = ", ".join(f"{name.upper()} {count:,}" for name, count in possible.items())
    return [
        _in_both("PFNF makes the network denser", "every measure adds links", denser),
        Claim(
            "RAI finds more hidden links than the other measures",
            "it does so at P = 0, since a chosen P can give any count",
            {AS_PUBLISHED: Verdict(is_most, evidence)},
        ),
    ]


def _of_parameters(results: EisrResults, paper: EisrPublished) -> list[Claim]:
    cells = {(e, i): errors for e, row in results.betas.items() for i, errors in row.items()}
    chosen = cells[paper.beta, paper.beta]
    best = {metric: min(cells, key=lambda cell: cells[cell][metric]) for metric in METRICS}
    where = ", ".join(f"{metric.upper()} at {e:g} and {i:g}" for metric, (e, i) in best.items())
    is_best = set(best.values()) == {(paper.beta, paper.beta)}
    one_or_none = cells[0, 0], cells[paper.beta, 0], cells[0, paper.beta]

    def falls(column: str) -> Verdict:
        steps = pairwise(results.ranks[column].values())
        return all_lower((more[m], fewer[m]) for fewer, more in steps for m in METRICS)

    def levels_off(column: str) -> Verdict:
        rmse = {rank: errors["rmse"] for rank, errors in results.ranks[column].items()}
        below, above = rmse[RANK] - rmse[min(rmse)], rmse[max(rmse)] - rmse[RANK]
        evidence = f"RMSE {below:+.4f} up to {RANK}, then {above:+.4f}"
        return Verdict(abs(above) < -below / 2, evidence)

    return [
        Claim(
            "Both social terms together help",
            "MAE and RMSE with both are below those with either or none",
            {AS_PUBLISHED: all_lower((chosen[m], of[m]) for of in one_or_none for m in METRICS)},
        ),
        Claim(
            f"The errors are lowest with both betas at {paper.beta:g}",
            "that cell of the paper's grid has the lowest MAE and RMSE",
            {AS_PUBLISHED: Verdict(is_best, f"lowest {where}")},
        ),
        _in_both("The errors fall as the rank rises", "each step lowers MAE and RMSE", falls),
        _in_both(
            f"The fall levels off past rank {RANK}",
            f"RMSE falls up to {RANK}, and then moves by less than half as much",
            levels_off,
        ),
    ]
