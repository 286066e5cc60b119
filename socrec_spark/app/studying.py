"""The steps that evaluate and tune share: held-out rows, and work that survives a stop."""

from collections.abc import Callable, Collection, Iterable
from copy import deepcopy
from dataclasses import replace
from functools import reduce
from typing import Any

from pyspark.sql import DataFrame

from socrec_spark.algebra.tables import ITEM, USER
from socrec_spark.app.job import Job
from socrec_spark.data.cleaning import before_window, in_window
from socrec_spark.data.matching import ids_in, matches_in
from socrec_spark.errors import InputError
from socrec_spark.evaluation.holdout import TEST, Holdout
from socrec_spark.evaluation.splits import Split, splits
from socrec_spark.graph.social import Social
from socrec_spark.job_settings.studies import HeldOut
from socrec_spark.recorder import log
from socrec_spark.settings.metrics import ERROR_METRICS
from socrec_spark.settings.model import Parameters
from socrec_spark.storage.journal import Journal

_WHOLE = "unsplit"


class Study:
    """A job's inputs, and the holdouts that they give for `models`."""

    def __init__(self, job: Job, settings: HeldOut, models: Iterable[Parameters]) -> None:
        self._job, self._settings = job, settings
        self._models = list(models)
        self._events, self._social = job.read("interactions"), job.read_social()
        self._test, self._users = job.read_if_given("test"), job.read_if_given("users")
        self._exclude = job.read_if_given("exclude")
        self._first_social: Social | None = None
        with job.recorder.phase("clean"):
            self._match_lists()

    def require_values(self, metrics: Collection[str]) -> None:
        errors = [metric for metric in metrics if metric in ERROR_METRICS]
        if errors and self._test is not None and "value" not in self._test.columns:
            raise InputError(f"{errors[0]} needs a value column in --test")

    def splits(self, salt: str = "") -> list[Split]:
        """Of the interactions between `since` and `until`."""
        events, settings = self._events, self._settings
        recorder = self._job.recorder
        # From here on, the counts of `interactions` are those of a training part.
        recorder.count(_WHOLE, rows=recorder.report["counts"]["interactions"]["rows"])
        if settings.since or settings.until:
            inside = in_window(events, settings)
            recorder.count(_WHOLE, outside_time_window=events.where(~inside).count())
            events = events.where(inside)
        parts = list(splits(events, settings, settings.seed, salt))
        if not settings.since:
            return parts
        # No model learns from these, and no list may hold them.
        earlier = self._events.where(before_window(settings))
        return [replace(part, train=part.train.unionByName(earlier)) for part in parts]

    def test_split(self) -> Split:
        assert self._test is not None
        return Split("--test", self._events, self._test)

    def holdout(self, split: Split, max_users: int | None = None) -> Holdout:
        holdout = Holdout(
            split.train,
            split.test,
            self._social,
            self._models,
            self._job.recorder,
            users=self._users,
            max_users=max_users,
            exclude=self._exclude,
            earlier_social=self._first_social,
        )
        self._first_social = self._first_social or holdout.network.social
        return holdout

    def _match_lists(self) -> None:
        people = [ids_in(self._events, USER)]
        people += [ids_in(rows, end) for rows in self._social.values() for end in (USER, "friend")]
        known = {USER: reduce(DataFrame.union, people), ITEM: ids_in(self._events, ITEM)}
        for label, rows in ((TEST, self._test), ("exclude", self._exclude), ("users", self._users)):
            for space in known:
                if rows is None or space not in rows.columns:
                    continue
                # All of a test's users may be new, but no model can find a new item.
                must_match = label == TEST and space == ITEM
                matches_in(ids_in(rows, space), known[space]).check(
                    label, space, self._job.recorder, self._settings.exact_ids, must_match
                )


class Steps:
    """Results by key, kept with the counts and the plan that were recorded on the way."""

    def __init__(self, job: Job) -> None:
        self._recorder = job.recorder
        self._journal = Journal.of(job.folder, job.settings)
        if self._journal.resumed:
            log.info("resuming: %d finished step(s) are kept", self._journal.resumed)
            job.recorder.note("resumed", steps=self._journal.resumed)

    def once(self, key: str, compute: Callable[[], Any]) -> Any:
        report = self._recorder.report
        step = self._journal.once(
            key, lambda: {"result": compute(), "counts": report["counts"], "plan": report["plan"]}
        )
        report.update(counts=deepcopy(step["counts"]), plan=step["plan"])
        return step["result"]
