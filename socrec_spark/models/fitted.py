"""A fitted model of any family, within its plan."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from socrec_spark.algebra.scorer import Scorer, Tier
from socrec_spark.errors import SettingsError
from socrec_spark.graph import rules
from socrec_spark.graph.network import Network
from socrec_spark.models import friends
from socrec_spark.models.blend import Blend, blend_scorer, weigh
from socrec_spark.models.diffusion import diffusion_scorer, shares_of
from socrec_spark.models.factorisation import (
    Factors,
    fit_factors,
    learned_from,
    require_usable_friends,
)
from socrec_spark.models.search import SEARCHED, is_settled, search
from socrec_spark.settings.model import ModelSettings


@dataclass(frozen=True, eq=False)
class Fitted:
    network: Network
    settings: ModelSettings
    factors: Factors | None = None
    blend: Blend | None = None
    # What auto's search measured.
    validation: dict[str, Any] = field(default_factory=dict)

    @property
    def is_social(self) -> bool:
        settings, given = self.settings, list(self.network.social.relationships)
        if settings.family == "diffusion" and settings.p < 1:
            return bool(shares_of(settings, given).keys() - {"taste"})
        return bool(given) and (settings.needs_social or settings.family == "auto")

    @cached_property
    def scorer(self) -> Scorer:
        """The model's raw scores."""
        if self.factors is not None:
            if self.blend is None:
                return self.factors.scorer
            return blend_scorer(self.network, self.settings, self.factors, self.blend)
        if self.settings.family == "popular":
            return friends.popular_scorer(self.network)
        return diffusion_scorer(self.network, self.settings)

    def tiers(self, fill: bool) -> Iterator[Tier]:
        """Who fills a list, in order. A tier costs nothing until it is asked for."""
        network, settings = self.network, self.settings
        learned = learned_from(network, settings).ones
        yield Tier("model", self.scorer, learned, learned.transposed)
        if self.is_social:
            scorer = friends.friends_scorer(
                network, settings, friends.shrinkage_for(network, settings)
            )
            yield Tier(
                "friends", scorer, friends.neighbours(network, settings), network.liked.transposed
            )
        if fill:
            # Items that nobody likes come last of all, and only to keep a list full.
            items = network.rated.ones.transposed
            yield Tier("popular", friends.popular_scorer(network), targets=items)

    @property
    def choice(self) -> dict[str, float]:
        """The parameters with which auto needs no search."""
        chosen = {name: getattr(self.settings, name) for name in ("rank", *SEARCHED)}
        return {name: value for name, value in chosen.items() if value is not None}

    def facts(self) -> dict[str, Any]:
        """The `model` section of a report."""
        facts: dict[str, Any] = {"name": self.settings.model, "says": self._says()}
        if self.factors is not None:
            facts |= {"terms": asdict(self.factors.terms), "objective": self.factors.objective}
        if self.blend is not None:
            facts |= {"choice": self.choice, "validation": self.validation}
        return facts

    def _says(self) -> list[str]:
        name, lines = self.settings.model, []
        if self.is_social:
            is_paper = self.settings.family in ("ratings", "diffusion")
            where = "rows of source friends" if is_paper else "their lists"
            said = friends.describe_min_friends(self.network, self.settings.min_friends, where)
            lines += [f"{name}: {line}" for line in said]
        if self.factors is not None:
            objective, reg = self.factors.objective, self.factors.terms.reg
            size = f"rank {self.settings.rank}, reg {reg:.3g}, " if self.settings.rank else ""
            lines.append(
                f"{name}: {size}objective {objective[0]:,.6g} to {objective[-1]:,.6g} "
                f"in {len(objective)} sweeps"
            )
        if self.blend is None:
            return lines
        chosen = ", ".join(f"{key} {value:g}" for key, value in self.choice.items() if value)
        lines.append(f"auto {'chose' if self.validation else 'was given'} {chosen}")
        if not self.is_social:
            lines.append("auto ran without social data: none was given")
        return lines


def fit(network: Network, settings: ModelSettings, start: Factors | None = None) -> Fitted:
    if problems := settings.problems_with(list(network.social.relationships)):
        raise SettingsError("\n".join(problems))
    rules.require_matching_ids(network, settings)
    if settings.family != "ratings":
        rules.require_likes(network, settings)
    fitted = Fitted(network, settings)
    if settings.family in ("popular", "diffusion"):
        # Builds the edge tables, and so refuses a relationship that cannot be used.
        _ = fitted.scorer
        return fitted
    if fitted.is_social:
        require_usable_friends(network, settings)
    if settings.family != "auto":
        return replace(fitted, factors=fit_factors(network, settings, start))
    settings = settings.changed(rank=settings.rank_for(network.interactions.summary.size))
    validation: dict[str, Any] = {}
    if not is_settled(settings, fitted.is_social):
        settings, validation = search(network, settings)
    elif not fitted.is_social:
        settings = settings.changed(friends_weight=0.0)
    factors = fit_factors(network, settings, start)
    return Fitted(network, settings, factors, weigh(network, settings, factors), validation)
