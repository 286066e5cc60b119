"""A request's plain Python values, checked and turned into an artefact's rows."""

import math
from collections.abc import Iterable, Mapping
from datetime import date
from decimal import Decimal
from numbers import Integral, Real
from typing import Any
from uuid import UUID

import numpy as np

from socrec_spark.algebra.tables import ITEM, USER
from socrec_spark.errors import InputError, SettingsError
from socrec_spark.graph.values import STRAY, is_stray
from socrec_spark.kernels import hashing
from socrec_spark.kernels.arrays import Array
from socrec_spark.runtime.artefact import Artefact
from socrec_spark.runtime.rows import Row
from socrec_spark.scoring.ids import encoded, near_miss

Id = str | int
Ids = Iterable[Id] | Id
History = Mapping[Any, float] | Iterable[Id]
Friends = Mapping[str, Ids] | Ids


def text_of(one: Any) -> str:
    """An id's text form, by which it matches the model's."""
    is_whole = isinstance(one, Decimal) and one.as_tuple().exponent == 0
    if not (isinstance(one, str | Integral | UUID | date) or is_whole):
        raise InputError(f"{one!r} is no id: give text or a whole number")
    return str(one)


def is_one_id(ids: Any) -> bool:
    if hasattr(ids, "columns"):
        # Going through a frame would give its columns' names, which filter nothing.
        raise InputError("give ids as a list, and not as a data frame")
    return isinstance(ids, str | bytes) or not isinstance(ids, Iterable)


def texts_of_ids(ids: Any) -> list[str]:
    return [text_of(ids)] if is_one_id(ids) else [text_of(one) for one in ids]


def nodes_of(artefact: Artefact, label: str, space: str, ids: list[str], exact_ids: bool) -> Array:
    """-1 for an unknown id. A misspelled one would let a hidden item through, so it is refused."""
    index, texts = artefact.indexes[space], encoded(ids)
    nodes = index.find(texts)
    if not exact_ids and (nodes < 0).any():
        alike = hashing.find(index.texts, artefact.loose_slots[space], texts, is_loose=True)
        doubtful = np.flatnonzero((nodes < 0) & (alike >= 0)).tolist()
        if near := [place for place in doubtful if alike[place] not in nodes]:
            example = ids[near[0]], index.strings_at(alike[near[:1]])[0]
            raise near_miss(label, space, len(near), example)
    return nodes


def listed_items(artefact: Artefact, label: str, ids: list[str], exact_ids: bool) -> Array:
    """The known ones, in order."""
    items = nodes_of(artefact, label, ITEM, ids, exact_ids)
    return np.unique(items[items >= 0])


def excluded_items(artefact: Artefact, excluded: Any, user: str, exact_ids: bool) -> list[str]:
    """From items, or as the batch job takes them, from pairs of user and item."""
    given = [excluded] if is_one_id(excluded) else excluded
    pairs = [[user, text_of(one)] if is_one_id(one) else texts_of_ids(one) for one in given]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError("exclude: give items, or pairs of user and item")
    nodes_of(artefact, "exclude", USER, [owner for owner, _ in pairs], exact_ids)
    return [item for owner, item in pairs if owner == user]


def history_row(artefact: Artefact, history: History, exact_ids: bool) -> tuple[Row, list[str]]:
    """And the ids of the items that the model does not know, of which -1 is the last."""
    is_rating, values = artefact.rules.values == "rating", dict[str, float]()
    if isinstance(history, Mapping):
        given = [
            (text_of(item), _checked(artefact, item, value)) for item, value in history.items()
        ]
    elif is_rating:
        raise InputError("history: this model was fitted on ratings, so give {item: rating}")
    else:
        given = [(item, 1.0) for item in texts_of_ids(history)]
    for item, value in given:
        values[item] = value if is_rating else values.get(item, 0.0) + value
    ids = sorted(values)
    items = nodes_of(artefact, "history", ITEM, ids, exact_ids)
    unknown = [one for one, item in zip(ids, items.tolist(), strict=True) if item < 0]
    if unknown:
        items[items < 0] = np.arange(-len(unknown), 0)
    return Row.sorted(items, np.array([values[one] for one in ids], np.float64)), unknown


def friend_rows(artefact: Artefact, friends: Friends, node: int) -> dict[str, Row]:
    """By relationship. The user, and people whom the model does not know, are left out."""
    if artefact.people is None:
        return {}
    names = list(artefact.people.relationships)
    if not isinstance(friends, Mapping):
        if len(names) > 1:
            raise SettingsError(
                f"friends: the model has {names}, so give {{relationship: friends}}"
            )
        friends = {names[0]: friends}
    rows = {}
    for name, ids in friends.items():
        if name not in names:
            raise SettingsError(f"the model has no relationship named {name}; it has {names}")
        users = np.unique(artefact.indexes[USER].find(encoded(texts_of_ids(ids))))
        users = users[(users >= 0) & (users != node)]
        rows[name] = Row(users, np.ones(len(users)))
    return rows


def _checked(artefact: Artefact, item: Any, value: Any) -> float:
    if not isinstance(value, Real | Decimal) or not math.isfinite(value):
        raise InputError(f"history: {item!r} has {value!r}, which is not a finite number")
    if artefact.rules.values == "rating" and is_stray(float(value), artefact.largest_value):
        raise InputError(f"history: {item!r} has {value!r}: {STRAY}")
    return float(value)
