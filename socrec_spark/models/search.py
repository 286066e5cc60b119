"""auto's search: one parameter at a time, on pairs held out of the training rows."""

from functools import partial
from typing import Any

from socrec_spark.algebra import work
from socrec_spark.graph.network import Network
from socrec_spark.models import priors
from socrec_spark.models.blend import blend_scorer, weigh
from socrec_spark.models.diffusion import diffusion_scorer
from socrec_spark.models.factorisation import Factors, derive_terms, fit_factors
from socrec_spark.models.friends import shrinkage_for
from socrec_spark.models.trial import hill_climb, hold_out
from socrec_spark.settings.model import ModelSettings

_FACTOR_SETTINGS = (
    "confidence",
    "reg",
    "item_damping",
    "user_damping",
    "beta_explicit",
    "beta_implicit",
)
SEARCHED = (
    *_FACTOR_SETTINGS,
    "lam", "diffusion_weight", "friends_weight", "popularity_weight", "shrinkage",
)  # fmt: skip

_HELD_OUT = (0.0, 0.2)
_TRIAL_USERS = 8000
_TRIAL_SWEEPS = 8
# Each ladder, and where on it the search starts. All but damping multiply a derived value.
_LADDERS = {
    "item_damping": ([0, 0.15, 0.3, 0.45], 0),
    "user_damping": ([0, 0.3, 0.6], 0),
    "confidence": ([0.16, 0.4, 1, 2.5, 6.25], 1),
    "reg": ([0.55, 0.75, 1, 1.35, 1.8], 1),
    "pull": ([0, 0.3, 1, 3], 1),
}
_WEIGHTS = {
    "diffusion_weight": ([0, 0.15, 0.4, 1, 2.5], 0.4),
    "friends_weight": ([0, 0.04, 0.1, 0.25, 0.6], 0.1),
    "popularity_weight": ([-0.4, -0.2, -0.1, 0, 0.1, 0.25, 0.6], 0),
}


def is_settled(settings: ModelSettings, has_social: bool) -> bool:
    social = ("beta_explicit", "beta_implicit", "friends_weight", "shrinkage")
    needed = [name for name in SEARCHED if has_social or name not in social]
    return all(getattr(settings, name) is not None for name in needed)


def search(network: Network, settings: ModelSettings) -> tuple[ModelSettings, dict[str, Any]]:
    """`settings` with every searched parameter set, and what the search measured."""
    has_social = bool(network.social.relationships)
    if has_social:
        settings = settings.changed(shrinkage=shrinkage_for(network, settings))
    else:
        settings = settings.changed(beta_explicit=0.0, beta_implicit=0.0, friends_weight=0.0)
    with network.plan.recorder.as_one_phase("search"):
        trials = _Trials(network, settings)
        chosen, multiples = trials.choose(settings)
        facts: dict[str, Any] = {"users": trials.trial.users, "ndcg": trials.quality(chosen)}
        facts["trials"] = len(trials.results)
    weights = {name: getattr(chosen, name) for name in ("lam", *_WEIGHTS)}
    # Strengths are derived afresh, since all the rows hold more evidence than the trial's.
    return _scaled(network, settings, multiples).changed(**weights), facts


def _scaled(
    network: Network, settings: ModelSettings, multiples: dict[str, float]
) -> ModelSettings:
    """The factors' strengths: as set, or else these multiples of the derived ones."""
    confidence = settings.confidence
    if confidence is None:
        confidence = _short(priors.implicit_strengths(network, None)[0] * multiples["confidence"])
    reg = settings.reg or _short(
        priors.implicit_strengths(network, confidence)[1] * multiples["reg"]
    )
    dampings = {
        name: multiples[name]
        for name in ("item_damping", "user_damping")
        if getattr(settings, name) is None
    }
    settings = settings.changed(confidence=confidence, reg=reg, **dampings)
    terms = derive_terms(network, settings)
    betas = {
        name: getattr(terms, name)
        for name in ("beta_explicit", "beta_implicit")
        if getattr(settings, name) is None
    }
    return settings.changed(
        **{name: _short(beta * multiples["pull"]) for name, beta in betas.items()}
    )


def _short(number: float) -> float:
    return float(f"{number:.3g}")


class _Trials:
    def __init__(self, network: Network, settings: ModelSettings) -> None:
        self.network, self.trial = hold_out(network, _HELD_OUT, _TRIAL_USERS, settings.seed)
        if not self.trial.users:
            # Nothing can be measured, so every ladder stays where it starts.
            self.network = network
        self.results: dict[str, float] = {}
        self._fits: dict[tuple[Any, ...], Factors] = {}
        self._best: Factors | None = None

    def choose(self, settings: ModelSettings) -> tuple[ModelSettings, dict[str, float]]:
        # A smaller, shorter fit ranks the settings in much the same order.
        settings = settings.changed(
            rank=-(-settings.rank // 2), max_iter=min(settings.max_iter, _TRIAL_SWEEPS)
        )
        multiples: dict[str, float] = {name: start for name, (_, start) in _LADDERS.items()}

        def factors_quality(name: str, multiple: float) -> float:
            trial = _scaled(self.network, settings, multiples | {name: multiple})
            return self.quality(trial.changed(**dict.fromkeys(_WEIGHTS, 0.0)))

        for name, ladder in _LADDERS.items():
            multiples[name] = hill_climb(partial(factors_quality, name), *ladder)
        return self.choose_weights(_scaled(self.network, settings, multiples)), multiples

    def choose_weights(self, settings: ModelSettings) -> ModelSettings:
        unset = [name for name in _WEIGHTS if getattr(settings, name) is None]
        if settings.lam is None:
            settings = settings.changed(
                lam=hill_climb(partial(self._diffusion_quality, settings), [0.35, 0.5, 0.7, 1], 0.7)
            )
        if "diffusion_weight" in unset and not self._can_diffuse(settings):
            unset.remove("diffusion_weight")
            settings = settings.changed(diffusion_weight=0.0)
        for name in unset:
            settings = settings.changed(
                **{name: hill_climb(partial(self._weight_quality, settings, name), *_WEIGHTS[name])}
            )
        return settings

    def quality(self, settings: ModelSettings) -> float:
        key = repr([getattr(settings, name) or 0 for name in SEARCHED])
        if key not in self.results:
            factors = self._fit(settings)
            scorer = blend_scorer(
                self.network, settings, factors, weigh(self.network, settings, factors)
            )
            quality = self.trial.ndcg(self.network.plan, scorer)
            if quality > max(self.results.values(), default=-1):
                self._best = factors
            self.results[key] = quality
        return self.results[key]

    def _weight_quality(self, settings: ModelSettings, name: str, weight: float) -> float:
        return self.quality(settings.changed(**{name: weight}))

    def _diffusion_quality(self, settings: ModelSettings, lam: float) -> float:
        if not self._can_diffuse(settings):
            return 0.0
        return self.trial.ndcg(
            self.network.plan, diffusion_scorer(self.network, settings.changed(lam=lam))
        )

    def _can_diffuse(self, settings: ModelSettings) -> bool:
        """Half the limit leaves room for the rows that are held out here, and for friends."""
        network, room = self.network, settings.max_steps / 2

        def fits() -> bool:
            walk = diffusion_scorer(network, settings.changed(lam=1.0)).walk
            return work.steps(walk, network.liked, harmless=room) <= room

        return network.derived("can diffuse", fits)

    def _fit(self, settings: ModelSettings) -> Factors:
        key = tuple(getattr(settings, name) for name in _FACTOR_SETTINGS)
        if key not in self._fits:
            # Only the best fit so far is asked for again.
            self._fits = {own: fit for own, fit in self._fits.items() if fit is self._best}
            self._fits[key] = fit_factors(self.network, settings)
        return self._fits[key]
