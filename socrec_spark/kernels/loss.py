"""What half a sweep of ALS minimises. Models describe it, so this module imports no numba."""

from typing import NamedTuple


class Loss(NamedTuple):
    rank: int
    has_biases: bool
    is_logistic: bool
    mean: float
    reg: float
    bias_reg: float
    steps: int


class HalfStep(NamedTuple):
    loss: Loss
    is_implicit: bool
