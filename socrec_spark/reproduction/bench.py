"""Runs many small experiments on one data set side by side, and remembers those that finish."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from socrec_spark.algebra.arrays.runners import Runner, spans
from socrec_spark.graph.network import Network
from socrec_spark.recorder import Recorder
from socrec_spark.storage.journal import Journal

Key = TypeVar("Key")
# Gives something that JSON can hold.
Unit = Callable[[Network], Any]


@dataclass(frozen=True)
class Bench:
    dataset: str
    runner: Runner
    journal: Journal
    recorder: Recorder

    def run(self, what: str, network: Network, units: Mapping[Key, Unit]) -> dict[Key, Any]:
        """Each unit's result on a portable network. Neighbouring units should cost alike."""
        label = f"{self.dataset} {what}"
        names = {key: f"{label} {key!r}" for key in units}
        waiting = [key for key in units if names[key] not in self.journal]
        with self.recorder.phase(label):
            # A wave fills the slots once, so a stop loses no more than the units in hand.
            for start, stop in spans(len(waiting), self.runner.slots):
                wave = waiting[start:stop]
                results = self._at_once(network, [units[key] for key in wave])
                for key, result in zip(wave, results, strict=True):
                    self.journal[names[key]] = result
                self.recorder.progress(label, len(units) - len(waiting) + stop, len(units))
        return {key: self.journal[name] for key, name in names.items()}

    def _at_once(self, network: Network, units: list[Unit]) -> list[Any]:
        def task(shared: Network, index: int, _: int) -> Any:
            return units[index](shared)

        return self.runner.once(task, network, spans(len(units), 1))
