"""The settings and figures printed in the paper."""

from collections.abc import Mapping
from dataclasses import dataclass

from socrec_spark.settings.links import Measure

TITLE = "The Power of Implicit Social Relation in Rating Prediction of Social Recommender Systems"

MEASURES: tuple[Measure, ...] = ("jc", "cn", "pa", "rai")
BASELINES = ("HeatS", "PMF", "HP", "SR")
VARIANTS = {f"EISR-{measure.upper()}": measure for measure in MEASURES}
METHODS = (*BASELINES, *VARIANTS)
PROPOSED = "EISR-RAI"
METRICS = ("mae", "rmse")
RANK = 50
# The percentage of ratings that trains the fits of Figs 4 to 7.
FIGURES_TRAINING = 80


@dataclass(frozen=True)
class Size:
    users: int
    items: int
    ratings: int
    friendships: int


@dataclass(frozen=True)
class EisrPublished:
    """One data set's part of the paper."""

    least_friends: int
    reg: float
    beta: float
    beta_grid: tuple[float, ...]
    size: Size
    implicit_links: Mapping[Measure, int]
    # By training percentage and metric, in the order of METHODS.
    errors: Mapping[int, Mapping[str, tuple[float, ...]]]
    # Over SR at 90%, as the text states it.
    gain: Mapping[str, float]
    # The numbers of its table of errors, table of links, figure of betas and figure of ranks.
    numbers: tuple[int, int, int, int]

    def error(self, training: int, method: str, metric: str) -> float:
        return self.errors[training][metric][METHODS.index(method)]


PUBLISHED = {
    "lastfm": EisrPublished(
        least_friends=5,
        reg=0.01,
        beta=0.0002,
        beta_grid=(0, 0.0001, 0.0002, 0.0003, 0.0004),
        # Table 1 gives one friendship more than Table 4, whose count this is.
        size=Size(1123, 18744, 55140, 11063),
        implicit_links={"jc": 150322, "cn": 153341, "pa": 153442, "rai": 166568},
        errors={
            60: {
                "mae": (0.4474, 0.4387, 0.4386, 0.4321, 0.4279, 0.4259, 0.4251, 0.4223),
                "rmse": (0.5601, 0.5482, 0.5480, 0.5394, 0.5375, 0.5355, 0.5350, 0.5342),
            },
            80: {
                "mae": (0.4310, 0.4253, 0.4251, 0.4214, 0.4108, 0.4068, 0.4065, 0.4048),
                "rmse": (0.5491, 0.5339, 0.5337, 0.5300, 0.5221, 0.5210, 0.5209, 0.5201),
            },
            90: {
                "mae": (0.4229, 0.4189, 0.4188, 0.4137, 0.4025, 0.4017, 0.4015, 0.4001),
                "rmse": (0.5370, 0.5230, 0.5227, 0.5212, 0.5140, 0.5120, 0.5120, 0.5110),
            },
        },
        gain={"mae": 0.034, "rmse": 0.012},
        numbers=(2, 4, 4, 6),
    ),
    "douban": EisrPublished(
        least_friends=0,
        reg=0.001,
        beta=0.001,
        beta_grid=(0, 0.001, 0.002, 0.003, 0.004),
        size=Size(1384, 58402, 411623, 25361),
        implicit_links={"jc": 306900, "cn": 205300, "pa": 597689, "rai": 597839},
        errors={
            60: {
                "mae": (0.6482, 0.6378, 0.6376, 0.6282, 0.6168, 0.6084, 0.5985, 0.5927),
                "rmse": (0.8024, 0.7912, 0.7911, 0.7802, 0.7681, 0.7625, 0.7558, 0.7515),
            },
            80: {
                "mae": (0.6370, 0.6277, 0.6274, 0.6093, 0.5937, 0.5898, 0.5783, 0.5730),
                "rmse": (0.7881, 0.7794, 0.7792, 0.7615, 0.7590, 0.7545, 0.7451, 0.7435),
            },
            90: {
                "mae": (0.6234, 0.6163, 0.6161, 0.5983, 0.5883, 0.5862, 0.5783, 0.5741),
                "rmse": (0.7764, 0.7601, 0.7600, 0.7588, 0.7501, 0.7456, 0.7386, 0.7366),
            },
        },
        gain={"mae": 0.042, "rmse": 0.03},
        numbers=(3, 5, 5, 7),
    ),
}
