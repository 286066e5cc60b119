"""The models' parameters, and the presets that the models' names stand for."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from socrec_spark.settings.data import DataSettings
from socrec_spark.settings.engine import EngineSettings
from socrec_spark.settings.links import MOST_TOP, LinkRule, Measure, WalkSettings

ModelName = Literal[
    "auto", "popular", "md", "heats", "hybrid", "smd", "smd2",
    "bias", "pmf", "sr", "eisr", "eisr-paper", "eisr-rank",
]  # fmt: skip
Family = Literal["auto", "popular", "diffusion", "ratings", "implicit"]
Share = Annotated[float, Field(ge=0)]

DERIVED_RELATIONSHIPS = ("taste", "pfnf", "community")


class Preset(NamedTuple):
    """`defining` is what makes the model itself; `usual` are only its defaults."""

    family: Family
    defining: Mapping[str, Any] = {}
    usual: Mapping[str, Any] = {}


_NO_FRIENDS = {"beta_explicit": 0.0, "beta_implicit": 0.0}
_PAPER = {"similarity": "pcc", "reg": 0.01, "beta_explicit": 0.0002, "beta_implicit": 0.0002}

PRESETS: dict[str, Preset] = {
    "auto": Preset("auto", {"p": 1.0}),
    "popular": Preset("popular"),
    "md": Preset("diffusion", {"lam": 1.0, "p": 1.0}),
    "heats": Preset("diffusion", {"lam": 0.0, "p": 1.0}),
    "hybrid": Preset("diffusion", {"p": 1.0}, {"lam": 0.5}),
    "smd": Preset("diffusion"),
    "smd2": Preset("diffusion"),
    "bias": Preset("ratings", _NO_FRIENDS | {"rank": 0, "biases": True}),
    "pmf": Preset("ratings", _NO_FRIENDS),
    "sr": Preset("ratings", {"beta_implicit": 0.0}),
    "eisr": Preset("ratings"),
    "eisr-paper": Preset("ratings", {"link": "logistic", "biases": False}, _PAPER),
    "eisr-rank": Preset("implicit", usual={"rank": 64, "max_iter": 10}),
}


class Parameters(WalkSettings, DataSettings, EngineSettings):
    seed: int = Field(0, ge=0, lt=2**31)
    """Seeds the first factors and every split."""

    rank: int = Field(50, ge=0, le=1024)
    """The number of factors (64 for eisr-rank; for auto 256, and fewer on large data)."""

    max_iter: int = Field(15, ge=1, le=10_000)
    """The most sweeps (10 for eisr-rank)."""

    tol: float = Field(1e-4, ge=0)
    """Stop when a sweep lowers the objective by less than this share of it; 0 never stops early."""

    reg: float | None = Field(None, gt=0, le=1e12)
    """The ridge on the factors. Unset, it is derived from the data."""

    bias_reg: float | None = Field(None, gt=0, le=1e12)
    """The ridge on the biases. Unset, it is derived from the data (for bias, it is reg if set)."""

    beta_explicit: float | None = Field(None, ge=0, le=1e12)
    """How hard friends' factors pull together. Unset, it follows reg."""

    beta_implicit: float | None = Field(None, ge=0, le=1e12)
    """The same for PFNF friends."""

    similarity: Literal["graph", "pcc", "cosine", "uniform"] = "graph"
    """What weighs a friendship in the social terms."""

    link: Literal["identity", "logistic"] = "identity"
    """logistic scales ratings to [0, 1] and fits them through the logistic function."""

    biases: bool = True
    """Whether a rating model has a mean, and a bias for each user and item."""

    confidence: float | None = Field(None, ge=0, le=1e6)
    """For eisr-rank, the extra weight of an average interaction. Unset, it is derived."""

    item_damping: float | None = Field(None, ge=0, le=1)
    """For eisr-rank, confidence falls as this power of an item's degree. Unset: 0, or searched."""

    user_damping: float | None = Field(None, ge=0, le=1)
    """The same for a user's degree."""

    pfnf_measure: Measure = "rai"
    """The measure that finds implicit friends."""

    pfnf_top: int | None = Field(None, ge=1, le=MOST_TOP)
    """Implicit friends kept for each user. With no threshold either, it is 20."""

    pfnf_threshold: float | None = Field(None, ge=0)
    """Keep implicit friends that score above this."""

    lam: float | None = Field(None, ge=0, le=1)
    """1 is mass diffusion and 0 is heat spreading. Unset: 1, but 0.5 for hybrid; auto searches."""

    p: float = Field(0.8, ge=0, le=1)
    """The share of a user's mass that stays; the rest moves along relationships."""

    q: float = Field(0.7, ge=0, le=1)
    """For smd2, the share of the given relationships; taste has the rest."""

    shares: dict[str, Share] = Field(default_factory=dict)
    """Each relationship's share, as shares.NAME; taste, pfnf and community are derived ones."""

    taste_threshold: float = Field(0.2, ge=0, le=1)
    """Two users share a taste when the Jaccard index of their items is above this."""

    taste_top: int | None = Field(None, ge=1, le=MOST_TOP)
    """Keep only each user's best N of those."""

    diffusion_weight: float | None = Field(None, ge=0)
    """For auto, the weight of diffusion beside the factors. Unset, it is searched."""

    friends_weight: float | None = Field(None, ge=0)
    """For auto, the weight of friends' items. Unset, it is searched."""

    popularity_weight: float | None = None
    """For auto, the weight of popularity; below 0 it favours rarer items. Unset, it is searched."""

    shrinkage: float | None = Field(None, gt=0)
    """How many friends popularity is worth in a new user's list. Unset, it is searched."""

    min_friends: int = Field(3, ge=1)
    """In lists, a user's own friends count only if this many of them have items, so that a list
    does not show one person's history. Set 1 where histories are public."""

    @property
    def link_rule(self) -> LinkRule:
        return self._rule(self.pfnf_measure, self.pfnf_top, self.pfnf_threshold)

    def rank_for(self, pairs: int) -> int:
        """The most factors that a model with these parameters takes on this many interactions.

        The ridge is what limits auto's fit, so more factors cost time and memory, not accuracy.
        """
        if "rank" in self.model_fields_set:
            return self.rank
        return 256 if pairs <= 250_000 else 128 if pairs <= 2_500_000 else 64

    def for_model(self, model: str, among_others: bool = False) -> "ModelSettings":
        """Set beside others, a model stays itself: `p` then moves smd and leaves md alone."""
        preset = PRESETS[model]
        fixed = preset.defining if among_others else {}
        given = {**preset.usual, **preset.defining, **self.given_of(Parameters), **fixed}
        return ModelSettings.parse(given | {"model": model})


class ModelSettings(Parameters):
    """A model's name, and its parameters with the preset applied."""

    model: ModelName

    @property
    def family(self) -> Family:
        return PRESETS[self.model].family

    def rank_for(self, pairs: int) -> int:
        if self.family == "auto":
            return super().rank_for(pairs)
        return self.rank if self.family in ("ratings", "implicit") else 0

    @property
    def spreading(self) -> float:
        return 1.0 if self.lam is None else self.lam

    @property
    def pulls_friends(self) -> bool:
        return self.rank > 0 and (self.beta_explicit != 0 or self.beta_implicit != 0)

    @property
    def needs_social(self) -> bool:
        if self.family == "diffusion":
            loaded = {name for name, share in self.shares.items() if share > 0}
            return self.p < 1 and loaded != {"taste"}
        return self.family in ("ratings", "implicit") and self.pulls_friends

    @property
    def needs_graphframes(self) -> bool:
        return self.family == "diffusion" and self.p < 1 and bool(self.shares.get("community"))

    def problems_with(self, relationships: list[str]) -> list[str]:
        """What is wrong, given the names of the relationships."""
        problems = [
            f"a relationship cannot be named {name}: that one is derived"
            for name in relationships
            if name in DERIVED_RELATIONSHIPS
        ]
        if self.needs_social and not relationships:
            problems.append(
                f"{self.model} is a social model and needs --social (in Python, social=); "
                "auto, md and pmf run without"
            )
        if self.shares and not any(self.shares.values()) and set(relationships) <= set(self.shares):
            problems.append("shares: at least one must be positive")
        names = [*relationships, *DERIVED_RELATIONSHIPS]
        return problems + [
            f"shares.{name}: no such relationship; there are {', '.join(names)}"
            for name in self.shares
            if name not in names
        ]

    def changed(self, **changes: Any) -> "ModelSettings":
        return self.model_copy(update=changes)

    def conflicts(self) -> list[str]:
        problems = super().conflicts()
        if self.rank == 0 and self.family in ("auto", "implicit"):
            problems.append(f"rank: {self.model} needs at least one factor")
        if self.rank == 0 and self.family == "ratings" and not self.biases:
            problems.append("rank = 0 and biases = false leave nothing to fit")
        return problems
