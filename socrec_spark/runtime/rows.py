"""One user's row of a table, on which the models' formulas run as they do on the whole table."""

from collections.abc import Callable

import numpy as np

from socrec_spark.algebra.arrays.tables import ArrayArithmetic
from socrec_spark.algebra.tables import Edge, Formula, Weights
from socrec_spark.kernels.arrays import Array, Csr

# For `target_sum`: the sums of some targets.
Sums = Callable[[Array], Array]


class Row(Weights, ArrayArithmetic, Edge):
    """Targets are in rising order. Items that the model does not know have negative numbers."""

    def __init__(self, targets: Array, weight: Array) -> None:
        self.targets, self.weight = targets, weight

    @classmethod
    def of(cls, table: Csr | None, source: int) -> "Row":
        """Empty for a negative source."""
        if table is None or source < 0:
            return NO_EDGES
        own = slice(*table.starts[source : source + 2].tolist())
        return cls(table.targets[own], table.weights[own])

    @classmethod
    def sorted(cls, targets: Array, weight: Array) -> "Row":
        order = targets.argsort()
        return cls(targets[order], weight[order])

    def __len__(self) -> int:
        return len(self.targets)

    def map(self, weight: Formula) -> "Row":
        if not len(self.targets):
            return self
        weights = weight(self)
        is_array = isinstance(weights, np.ndarray) and weights.ndim
        return Row(self.targets, weights if is_array else np.full(len(self.targets), weights))

    def where(self, condition: Formula) -> "Row":
        if not len(self.targets):
            return self
        holds = condition(self)
        if not isinstance(holds, np.ndarray):
            return self if holds else NO_EDGES
        return Row(self.targets[holds], self.weight[holds])

    def disjoint_union(self, other: "Row") -> "Row":
        if not len(self.targets) or not len(other.targets):
            return self if len(self.targets) else other
        targets = np.concatenate((self.targets, other.targets))
        return Row.sorted(targets, np.concatenate((self.weight, other.weight)))

    def updated(self, other: "Row", merge: Callable[[Array, Array], Array]) -> "Row":
        """The union, in which `other`'s edges weigh `merge(the old weight or 0, their own)`."""
        kept = self.where(lambda edge: ~other.holds(self.targets))
        return kept.disjoint_union(other.map(lambda edge: merge(edge.weight_in(self), edge.weight)))

    def holds(self, targets: Array) -> Array:
        if not len(self.targets):
            return np.zeros(len(targets), bool)
        found: Array = self.targets.take(self.targets.searchsorted(targets), mode="clip") == targets
        return found

    def weights_at(self, targets: Array) -> Array:
        """0 where there is no edge."""
        if not len(self.targets):
            return np.zeros(len(targets))
        places = self.targets.searchsorted(targets)
        is_held = self.targets.take(places, mode="clip") == targets
        weights: Array = self.weight.take(places, mode="clip") * is_held
        return weights

    def known(self) -> "Row":
        if not len(self.targets) or self.targets[0] >= 0:
            return self
        first = self.targets.searchsorted(0)
        return Row(self.targets[first:], self.weight[first:])

    def csr(self) -> Csr:
        """A table of this one row, less what the model does not know."""
        known = self.known()
        return Csr.one_row(known.targets, known.weight)

    def source_sum(self, table: "Row") -> float:
        return float(np.add.reduce(table.weight))

    def target_sum(self, table: Sums) -> Array:
        return table(self.targets)

    def weight_in(self, table: "Row") -> Array:
        return table.weights_at(self.targets)

    def hashes(self) -> tuple[Array, Array]:
        raise TypeError("a request's rows are not sampled")


NO_EDGES = Row(np.zeros(0, np.int32), np.zeros(0))
