"""Lists for one user at a time, in a process that has neither Spark nor Java."""

import os
import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from socrec_spark.algebra.arrays.tables import NUMPY
from socrec_spark.algebra.limits import checked_top
from socrec_spark.algebra.tables import ITEM, USER
from socrec_spark.errors import InputError
from socrec_spark.kernels.arrays import Array, Csr
from socrec_spark.models.base import MODEL_TIER
from socrec_spark.runtime import arguments, explanation
from socrec_spark.runtime.arguments import (
    Friends,
    History,
    Id,
    Ids,
    excluded_items,
    text_of,
    texts_of_ids,
)
from socrec_spark.runtime.filters import among
from socrec_spark.runtime.opening import Opened, open_model, run_at
from socrec_spark.runtime.profile import UserProfile
from socrec_spark.runtime.request import Request
from socrec_spark.runtime.scanners import Scanners
from socrec_spark.scoring.compiled import CompiledTier
from socrec_spark.scoring.ids import encoded, none_known
from socrec_spark.secrets import public_address
from socrec_spark.settings.engine import EngineSettings

_WHOLE_NUMBERS = re.compile(r"(tiny|small|big)?int|decimal\(\d+,0\)")
_REMOTE = re.compile(r"\w[\w+.-]+:/")


class Recommendation(NamedTuple):
    item: Id
    score: float
    source: str


class SimilarItem(NamedTuple):
    item: Id
    score: float


class Reason(NamedTuple):
    kind: str
    via: Id | None
    contribution: float


class OnlineModel:
    """A saved model, or a run store's current run with its filters. Threads may share one.

    `history` and `friends` add to what the model knows of the user, for that request alone.
    """

    def __init__(self, path: Path, engine: Mapping[str, Any]) -> None:
        self._path, self._engine, self._reloading = path, engine, threading.Lock()
        self._run = run_at(path)
        self._opened = open_model(path, self._run, engine)

    @classmethod
    def open(cls, path: str | os.PathLike[str], **limits: float) -> "OnlineModel":
        """From a local or mounted folder. `limits` are for building a model that has no arrays."""
        text = re.sub(r"^file:(//(?=/))?", "", os.fspath(path))
        if _REMOTE.match(text):
            raise InputError(
                f"{public_address(text)} is not a local folder: copy its current run here with "
                "socrec fetch STORE --output DIR"
            )
        return cls(Path(text).absolute(), EngineSettings.parse(limits).given())

    @property
    def run_id(self) -> str | None:
        """The run that is being served, or None for a saved model."""
        return self._run.id if self._run else None

    def reload(self) -> bool:
        """Move to the store's current run, if that is another. An error moves nothing."""
        with self._reloading:
            run = run_at(self._path)
            if run == self._run:
                return False
            self._opened, self._run = open_model(self._path, run, self._engine), run
            return True

    def recommend(
        self,
        user: Id | None,
        top: int = 20,
        *,
        history: History | None = None,
        friends: Friends | None = None,
        replace_history: bool = False,
        allow_items: Ids | None = None,
        deny_items: Ids | None = None,
        exclude: Iterable[Id | tuple[Id, Id]] | None = None,
        include_seen: bool | None = None,
        fill: bool | None = None,
        exact_ids: bool = False,
    ) -> list[Recommendation]:
        """The batch job's list, best first. Item filters apply on top of the run's own."""
        opened, top = self._opened, checked_top(top)
        artefact, name = opened.artefact, "" if user is None else text_of(user)
        tiers: Iterable[CompiledTier] = opened.filters.tiers
        if not (opened.fill if fill is None else fill):
            tiers = opened.filters.tiers[:-1]
        if allow_items is not None:
            ids = texts_of_ids(allow_items)
            allowed = arguments.listed_items(artefact, "allow_items", ids, exact_ids)
            if ids and not len(allowed):
                raise none_known("allow_items", ITEM, len(set(ids)))
            is_allowed = among(allowed, len(artefact.indexes[ITEM]))
            tiers = (tier.permitting(is_allowed) for tier in tiers)
        barred = {}
        if deny_items is not None:
            barred["deny_items"] = texts_of_ids(deny_items)
        if exclude is not None:
            barred["exclude"] = excluded_items(artefact, exclude, name, exact_ids)
        denied = [
            Csr.one_row(arguments.listed_items(artefact, label, ids, exact_ids), np.zeros(0))
            for label, ids in barred.items()
            if ids
        ]
        with _answering(opened, user, history, friends, replace_history, exact_ids) as (request, _):
            shows_seen = opened.include_seen if include_seen is None else include_seen
            seen = None if shows_seen else request.user.seen.csr()
            has_earlier = history is None or not replace_history
            hidden = opened.filters.hidden(encoded([name]), seen, *denied, has_earlier=has_earlier)
            found, names = request.best(tiers, hidden, top)
        scores = found.scores
        if artefact.model.predicts_ratings and names[:1] == [MODEL_TIER]:
            scaled = artefact.model.on_scale(NUMPY, scores.astype(np.float64))
            scores = np.where(found.tiers == 0, scaled, scores).astype(np.float32)
        sources = map(names.__getitem__, found.tiers.tolist())
        items = _typed(opened, ITEM, found.targets)
        return list(map(Recommendation._make, zip(items, scores.tolist(), sources, strict=True)))

    def similar_items(self, item: Id, top: int = 20) -> list[SimilarItem]:
        """Best first, and only those that the run permits. An unknown item has none."""
        opened, top = self._opened, checked_top(top)
        tier, asked = (
            opened.similar_items,
            opened.artefact.indexes[ITEM].find(encoded([text_of(item)])),
        )
        assert tier.applies is not None
        if asked[0] < 0 or not tier.applies[asked[0]]:
            return []
        with _scanners(opened) as scanners:
            scanner, itself = scanners.of(tier.scorer), Csr.one_row(asked, np.zeros(0))
            found = scanner.best(
                tier.scorer.program, asked, itself, tier.candidates, top, tier.floor
            )
        return list(map(SimilarItem, _typed(opened, ITEM, found.nodes), found.scores.tolist()))

    def predict(
        self,
        user: Id | None,
        items: Ids,
        *,
        history: History | None = None,
        friends: Friends | None = None,
        replace_history: bool = False,
        exact_ids: bool = False,
    ) -> Any:
        """A rating, or for other models the raw score: one for one item, and a list for several."""
        opened = self._opened
        asked = opened.artefact.indexes[ITEM].find(encoded(texts_of_ids(items)))
        with _answering(opened, user, history, friends, replace_history, exact_ids) as (request, _):
            predictions = request.predictions(asked).tolist()
        return predictions[0] if arguments.is_one_id(items) else predictions

    def explain(
        self,
        user: Id | None,
        item: Id,
        top: int = 3,
        *,
        history: History | None = None,
        friends: Friends | None = None,
        replace_history: bool = False,
        reveal_friends: bool = False,
        exact_ids: bool = False,
    ) -> list[Reason]:
        """The batch job's reasons for an item of the user's list. A popular item has none."""
        opened, top = self._opened, checked_top(top)
        listed = opened.artefact.indexes[ITEM].find(encoded([text_of(item)]))
        with _answering(opened, user, history, friends, replace_history, exact_ids) as (
            request,
            unknown,
        ):
            tier = None if listed[0] < 0 else request.tier_of(listed)
            if tier is None:
                return []
            _, kinds, vias, parts, _ = explanation.explain(
                request, tier, listed, top, reveal_friends
            )

        def named(kind: int, via: Array) -> Any:
            if kind == explanation.BY_OTHERS:
                return None
            if via[0] < 0:
                return unknown[via[0]]
            return _typed(opened, ITEM if kind == explanation.BY_ITEM else USER, via)[0]

        return [
            Reason(explanation.KINDS[kind], named(kind, via), part)
            for kind, via, part in zip(kinds, vias[:, None], parts.tolist(), strict=True)
        ]


@contextmanager
def _scanners(opened: Opened) -> Iterator[Scanners]:
    """Taken for one request, so that a server with a thread for each does not keep allocating."""
    try:
        scanners = opened.idle.pop()
    except IndexError:
        scanners = Scanners()
    try:
        yield scanners
    finally:
        opened.idle.append(scanners)


@contextmanager
def _answering(
    opened: Opened,
    user: Id | None,
    history: History | None,
    friends: Friends | None,
    replace_history: bool,
    exact_ids: bool,
) -> Iterator[tuple[Request, list[str]]]:
    """The request, and the ids of the items in `history` that the model does not know."""
    artefact = opened.artefact
    node = -1
    if user is not None:
        node = int(arguments.nodes_of(artefact, "user", USER, [text_of(user)], exact_ids)[0])
    rated, unknown = (
        (None, []) if history is None else arguments.history_row(artefact, history, exact_ids)
    )
    if rated is not None and not len(rated) and not replace_history:
        rated = None
    linked = None if friends is None else arguments.friend_rows(artefact, friends, node)
    with _scanners(opened) as scanners:
        yield (
            Request(UserProfile(artefact, scanners, node, rated, linked, replace_history)),
            unknown,
        )


def _typed(opened: Opened, space: str, nodes: Array) -> list[Any]:
    """Whole numbers if the training rows had those, and else text."""
    ids = opened.artefact.indexes[space].strings_at(nodes)
    return list(map(int, ids)) if _WHOLE_NUMBERS.fullmatch(opened.id_types[space]) else ids
