"""The buffers in which one thread answers requests."""

import numpy as np

from socrec_spark.kernels.scoring import Scanner
from socrec_spark.scoring.compiled import CompiledScorer

# A request's own program has one source.
ONLY_SOURCE = np.zeros(1, np.int32)


class Scanners:
    """A scanner for each of an artefact's scorers, made when it is first needed."""

    def __init__(self) -> None:
        self._by_targets: dict[int, Scanner] = {}

    def of(self, scorer: CompiledScorer) -> Scanner:
        # A scanner holds its targets, so their id is never reused.
        key = id(scorer.targets)
        if key not in self._by_targets:
            self._by_targets[key] = scorer.scanner()
        return self._by_targets[key]
