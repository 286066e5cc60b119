"""The paper's claims, each with the rule that judges it."""

from collections.abc import Iterable
from itertools import pairwise

from scipy.stats import kendalltau

from socrec_spark.reproduction.findings import Claim, Verdict, all_lower
from socrec_spark.reproduction.smd.experiments import SOCIAL, TRADITIONAL, SmdResults
from socrec_spark.reproduction.smd.published import SmdPublished
from socrec_spark.reproduction.smd.trials import BANDS, EVERYONE, SMALL, SMALL_BANDS

# Kendall's tau from which a sequence counts as having a trend.
_TREND = 0.5


def judge(results: SmdResults, paper: SmdPublished) -> list[Claim]:
    claims = [*_of_accuracy(results), *_of_diversity(results), *_of_degree(results)]
    return [*claims, _of_lam(results, paper), *([_of_q(results)] if paper.rises_with_q else [])]


def _claim(text: str, rule: str, verdict: Verdict) -> Claim:
    return Claim(text, rule, {"reconstruction": verdict})


def _beats(
    results: SmdResults, winners: Iterable[str], losers: Iterable[str], groups: Iterable[str]
) -> Verdict:
    table = results.table
    return all_lower(
        (table[winner][group].mean, table[loser][group].mean)
        for winner in winners
        for loser in losers
        for group in groups
        if group in table[winner]
    )


def _trend(values: dict[str, float], sign: int, style: str) -> Verdict:
    varies = len(set(values.values())) > 1
    tau = kendalltau(range(len(values)), list(values.values())).statistic if varies else 0.0
    listed = ", ".join(f"{band}: {value:{style}}" for band, value in values.items())
    return Verdict(bool(sign * tau >= _TREND), f"tau {tau:+.2f}; {listed}")


def _of_accuracy(results: SmdResults) -> list[Claim]:
    best, surface = results.best_p(EVERYONE), results.surface()
    p, q = min(surface, key=surface.__getitem__)
    lower = "the mean ranking score is lower"
    return [
        _claim(
            "SMD1 is most accurate with part of the mass passing through friends",
            "the best p is neither 0 nor 1",
            Verdict(best not in (0, 1), f"best p {best}"),
        ),
        _claim(
            "SMD2 is most accurate with both relationships",
            "the best q is neither 0 nor 1",
            Verdict(0 < q < 1, f"best p {p:g}, q {q:g}"),
        ),
        _claim(
            "SMD1 and SMD2 beat MD, HeatS and Hybrid",
            lower,
            _beats(results, SOCIAL, TRADITIONAL, [EVERYONE]),
        ),
        _claim("SMD2 beats SMD1", lower, _beats(results, ["SMD2"], ["SMD1"], [EVERYONE])),
        _claim(
            "A second relationship improves accuracy greatly",
            "SMD2's ranking score is at least 5% below both SMD1's and MD's",
            _by_far(results),
        ),
    ]


def _by_far(results: SmdResults) -> Verdict:
    score = {method: groups[EVERYONE].mean for method, groups in results.table.items()}
    changes = {other: score["SMD2"] / score[other] - 1 for other in ("SMD1", "MD")}
    evidence = ", ".join(f"{change:+.2%} on {other}" for other, change in changes.items())
    return Verdict(max(changes.values()) <= -0.05, evidence)


def _of_diversity(results: SmdResults) -> list[Claim]:
    def less_diverse(methods: Iterable[str], other: str) -> Verdict:
        theirs = results.hamming(other)
        return all_lower(
            (distance, theirs[length])
            for method in methods
            for length, distance in results.hamming(method).items()
            if length in theirs
        )

    curves = [list(results.hamming(method).values()) for method in results.lists]
    return [
        _claim(
            "Longer lists are more alike",
            "each step in length lowers every method's Hamming distance",
            all_lower((long, short) for curve in curves for short, long in pairwise(curve)),
        ),
        _claim(
            "SMD1 and SMD2 are less diverse than MD",
            "their Hamming distance is lower at every length",
            less_diverse(SOCIAL, "MD"),
        ),
        _claim(
            "HeatS is more diverse than MD",
            "MD's Hamming distance is lower at every length",
            less_diverse(["MD"], "HeatS"),
        ),
    ]


def _of_degree(results: SmdResults) -> list[Claim]:
    small, everyone = results.best_p(SMALL), results.best_p(EVERYONE)
    is_smaller = small is not None and everyone is not None and small < everyone
    best = {band: p for band in BANDS if (p := results.best_p(band)) is not None}
    bands = [band for band in SMALL_BANDS if band in results.table["MD"]]
    return [
        _claim(
            "The best p is smaller for small-degree users",
            f"it is lower for users with {SMALL} items than for all",
            Verdict(is_smaller, f"{small} against {everyone}"),
        ),
        _claim(
            "The smaller the degree, the smaller the best p",
            f"Kendall's tau of the best p over the bands of degree is at least {_TREND}",
            _trend(best, 1, "g"),
        ),
        _claim(
            "SMD beats MD for small-degree users",
            f"SMD1's and SMD2's ranking scores are lower in every band {SMALL}",
            _beats(results, SOCIAL, ["MD"], bands),
        ),
        _claim(
            "SMD2 beats SMD1 for small-degree users",
            f"its ranking score is lower for the users with {SMALL} items",
            _beats(results, ["SMD2"], ["SMD1"], [SMALL]),
        ),
        _claim(
            "The gain on MD grows as the degree falls",
            f"Kendall's tau of SMD1's gain over the bands {SMALL} is at most -{_TREND}",
            _trend({band: results.gain("SMD1", band) for band in bands}, -1, ".1%"),
        ),
    ]


def _of_lam(results: SmdResults, paper: SmdPublished) -> Claim:
    best = min(results.by_lam, key=results.by_lam.__getitem__)
    return _claim(
        f"Hybrid is most accurate at lam = {paper.hybrid_lam:g}",
        "the best lam is within 0.1 of that",
        Verdict(round(abs(best - paper.hybrid_lam), 9) <= 0.1, f"best lam {best:g}"),
    )


def _of_q(results: SmdResults) -> Claim:
    surface = results.surface()
    p, _ = min(surface, key=surface.__getitem__)
    along_q = [score for (at, _), score in surface.items() if at == p]
    return _claim(
        "Accuracy rises as q approaches 1",
        "at the best p, each step in q lowers the ranking score",
        all_lower((more, less) for less, more in pairwise(along_q)),
    )
