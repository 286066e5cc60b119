"""Which column is which: the usual names, and what `--columns` says."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from socrec_spark.errors import InputError
from socrec_spark.recorder import log
from socrec_spark.schema import Contract
from socrec_spark.settings.sources import SKIP, Source

Places = dict[str, int]

# In both tables, names after a bar count only if no column has a name from before it.
_PEOPLE = "user u uid | customer member visitor reviewer listener person account profile client"
_ALIASES = {
    "user": f"{_PEOPLE} viewer reader player buyer shopper subscriber",
    "item": "item i iid | movie artist product book song track article video game business film "
    "anime recipe sku asin isbn content post album venue place show course app page",
    "value": "value rating | weight count plays playcount score stars rate overall bookrating "
    "listens listencount clicks views quantity qty r",
    "time": "time timestamp | ts date datetime createdat created ratedat eventtime eventdate "
    "unixtime unixreviewtime epoch reviewdate ratingdate timestampms",
    "name": "name title | itemname artistname movietitle productname booktitle label",
}
_SOCIAL_ALIASES = {
    "user": "user user1 usera src source from fromuser sourceuser fromnode trustor truster "
    f"follower id1 node1 | {_PEOPLE.replace('|', '')}",
    "friend": "friend user2 userb dst dest destination target to touser targetuser tonode trustee "
    "followee followed following id2 node2 | v fid contact neighbor neighbour",
    "weight": "weight | trust trustvalue strength value score w sign rating",
}


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _known_as(column: str, names: Sequence[str], contract: Contract) -> list[int]:
    """The places of the names that say `column` most clearly."""
    # RecBole writes a type after the name, as in user_id:token.
    plain = [_plain(name.partition(":")[0]) for name in names]
    aliases = (_SOCIAL_ALIASES if "friend" in contract.ids else _ALIASES)[column]
    tiers = [tier.split() for tier in aliases.split("|")]
    if column in contract.ids and column != "name":
        tiers = [
            [alias + suffix for alias in tier for suffix in suffixes]
            for tier in tiers
            for suffixes in (["id"], ["", "s"], ["ids", "list"], ["name", "key", "no", "idx"])
        ]
        if len(set(contract.ids) - {"name"}) == 1:
            tiers.append(["id"])
    for tier in tiers:
        if places := [place for place, name in enumerate(plain) if name in tier]:
            return places
    return []


def candidates(names: Sequence[str], source: Source, contract: Contract) -> dict[str, list[int]]:
    """For each column that `names` seem to hold, the places where it could be."""
    given = source.columns_by_name
    found = {}
    for column, wanted in given.items():
        if wanted != SKIP:
            exact = [place for place, name in enumerate(names) if name == wanted]
            found[column] = exact or [
                place for place, name in enumerate(names) if _plain(name) == _plain(wanted)
            ]
    taken = {place for places in found.values() for place in places}
    free = ["" if place in taken else name for place, name in enumerate(names)]
    for column in contract.columns:
        if column not in given:
            found[column] = _known_as(column, free, contract)
    return {column: places for column, places in found.items() if places}


def names_all_ids(names: Sequence[str], source: Source, contract: Contract) -> bool:
    return set(contract.ids) <= candidates(names, source, contract).keys()


class SocialHeader(NamedTuple):
    """What the names of a social table's columns say of its rows."""

    # A cell may hold several, as under the name `friends`.
    many_friends: bool = False
    # The rows have a direction, as under `follower` or `trustee`.
    followers: bool = False


def social_header(names: Sequence[str], places: Places) -> SocialHeader:
    if places.get("friend", len(names)) >= len(names) or places["user"] >= len(names):
        return SocialHeader()
    user, friend = (_plain(names[places[column]]) for column in ("user", "friend"))
    return SocialHeader(
        many_friends=bool(re.search(r"([^s]s|list)$", friend)),
        followers=any(re.match("follow|trust(or|er|ee)", name) for name in (user, friend)),
    )


def meanings(names: Sequence[str], places: Places, source: Source, contract: Contract) -> list[str]:
    """For each placed column our own name, or the header's if that is one we do not know."""
    known = candidates(names, source, contract)
    return [column if column in known else _plain(names[at]) for column, at in places.items()]


def check_same_columns(
    file: str, columns: Iterable[str], other: str, other_columns: Iterable[str], source: Source
) -> None:
    if list(columns) != list(other_columns):
        raise InputError(
            f"{file} has {', '.join(columns)}, but {other} has {', '.join(other_columns)}; "
            "narrow the path with a glob, or choose columns that all files have with "
            f"{source.flag('columns')}"
        )


def place_by_name(names: Sequence[str], source: Source, contract: Contract, file: str) -> Places:
    if source.columns_by_position:
        return place_by_position(len(names), source, contract, file)
    found = candidates(names, source, contract)
    given = [column for column, name in source.columns_by_name.items() if name != SKIP]
    flag = source.flag("columns")
    for column in (*given, *contract.ids):
        if column not in found:
            raise InputError(
                f"{file}: found no {column} column among {', '.join(names)[:300]}; "
                f"name it with {flag} {column}=NAME"
            )
    for column, places in found.items():
        if len(places) > 1:
            rivals = " or ".join(names[place] for place in places)
            raise InputError(
                f"{file}: the {column} column could be {rivals}; "
                f"choose with {flag} {column}={names[places[0]]}"
            )
    return {column: found[column][0] for column in contract.columns if column in found}


def warn_if_value_unfound(
    names: Sequence[str], places: Places, source: Source, contract: Contract
) -> None:
    """Extra columns are allowed, but one of them may be the value under a name we do not know."""
    unused = [name for place, name in enumerate(names) if name and place not in places.values()]
    if unused and contract.optional and source.columns is None:
        column = contract.optional[0]
        if column not in places:
            log.warning(
                f"{source.label}: no {column} column found, so every row counts 1; if it is among "
                f"{', '.join(unused)[:200]}, name it with {source.flag('columns')} {column}=NAME"
            )


def place_by_position(width: int, source: Source, contract: Contract, file: str) -> Places:
    flag = source.flag("columns")
    order = source.columns_by_position
    if len(order) > width:
        raise InputError(f"{file} has {width} columns, but {flag} lists {len(order)}")
    if not order and width < len(contract.ids):
        raise InputError(
            f"{file} has one column, but {' and '.join(contract.ids)} are needed; "
            f"if something separates them, give it with {source.flag('delimiter')}"
        )
    order = order or list(contract.columns[:width])
    return {column: order.index(column) for column in contract.columns if column in order}
