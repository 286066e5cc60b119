"""The one rule by which rows are held out at random."""

from typing import Any, NamedTuple

from socrec_spark.algebra.tables import Table


class Splitter(NamedTuple):
    """Holds out whatever has its draw in [low, high). A draw is a hash of ids and a seed.

    So a split depends on no order of rows, and a pair stays on its side as other rows come and go.
    """

    low: float
    high: float

    @classmethod
    def share(cls, held_out: float) -> "Splitter":
        return cls(0.0, held_out)

    @classmethod
    def fold(cls, number: int, folds: int) -> "Splitter":
        return cls(number / folds, (number + 1) / folds)

    def holds_out(self, draw: Any) -> Any:
        """For a NumPy array or a Spark Column of numbers in [0, 1)."""
        return (draw >= self.low) & (draw < self.high)

    def training(self, pairs: Table, seed: int) -> Table:
        return pairs.where(lambda edge: ~self.holds_out(edge.draw(seed)))

    def test(self, pairs: Table, seed: int) -> Table:
        return pairs.where(lambda edge: self.holds_out(edge.draw(seed)))
