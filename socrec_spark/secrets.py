"""Keeps secrets out of what we write, by saying what may be written.

Of a URL that is the scheme, host and path; of a Spark property or a reader's option, the name.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

HIDDEN = "***"

# Hiding shorter values, such as `1` or `,`, would leave no message readable.
_SHORTEST_VALUE = 4
_URL_IN_TEXT = re.compile(r"""(?i)(?:\bjdbc:|(?<![\w+.-])[a-z][\w+.-]*://)\S*[^\s.,:;)\]'"]""")
_SCHEME = re.compile(r"(?i)jdbc:oracle:\w+:|jdbc:[\w:-]+?://|jdbc:[\w-]*:?|[a-z][\w+.-]*://")
_JDBC_PROPERTIES = re.compile(r"[?;,#(&]|(?:^|[:/])[^?;,#(&:/@]*=")
# As in --social NAME=URL.
_NAME = re.compile(r"[\w-]+=")
_WEB_QUERY = re.compile(r"[?#;]")
# To Hadoop, a question mark with no assignment after it is a glob.
_STORE_QUERY = re.compile(r"\?[^/]*=")
_HOST_AND_PATH = re.compile(r"(?:\[[\w:.%]+\]|[\w.\\-]*)(?P<port>:\d+)?(?:/.*)?", re.DOTALL)
_AZURE_CONTAINER = re.compile(r"(?:abfs|wasb)s?://[\w$-]+@")

# What stands in a message for each private text of the running job.
_withheld: dict[str, str] = {}


def public_address(path_or_url: str) -> str:
    """Of a URL only the scheme, host and path; a plain path as it is, less any query.

    Where a login cannot be told from the host, only the scheme is kept.
    """
    if named := _NAME.match(path_or_url):
        return named[0] + public_address(path_or_url[named.end() :])
    found = _AZURE_CONTAINER.match(path_or_url) or _SCHEME.match(path_or_url)
    if not found:
        return _STORE_QUERY.split(path_or_url, 1)[0]
    scheme, rest = found[0], path_or_url[found.end() :]
    kind = scheme.lower()
    is_jdbc = kind.startswith("jdbc:")
    is_web = kind.startswith(("http", "ftp", "sftp"))
    ending = (_JDBC_PROPERTIES if is_jdbc else _WEB_QUERY if is_web else _STORE_QUERY).search(rest)
    address, properties = (rest[: ending.start()], rest[ending.start() :]) if ending else (rest, "")
    login, at, place = address.rpartition("@")
    if login and "@" in properties:
        return scheme
    if kind.startswith("jdbc:oracle:"):
        return f"{scheme}@{place}" if at else scheme
    if is_jdbc and not scheme.endswith("//"):
        return scheme if "@" in properties else scheme + place
    whole = _HOST_AND_PATH.fullmatch(address)
    # An @ may stand in a path. A bucket has no port, so there the digits begin a secret key.
    if whole and not (at and is_jdbc) and not (whole["port"] and kind.startswith("s3")):
        return scheme + address
    return scheme + place if at and _HOST_AND_PATH.fullmatch(place) else scheme


def holds_options(setting: str) -> bool:
    """Whether a setting is a table that we pass on unread: `spark`, `social_options`..."""
    return setting in ("spark", "options") or setting.endswith("_options")


def public_addresses(value: Any) -> Any:
    """A copy of a setting's value, with `public_address` applied to each text in it."""
    return _map(public_address, value)


def public_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Settings as they may be recorded."""
    return {
        name: dict.fromkeys(value, HIDDEN) if holds_options(name) else public_addresses(value)
        for name, value in settings.items()
    }


def redact(value: Any) -> Any:
    """A copy of a text, or of nested JSON-like data, with each URL cut to its public address."""
    return _map(lambda text: _URL_IN_TEXT.sub(lambda url: public_address(url[0]), text), value)


def redact_message(text: str) -> str:
    """As `redact`, for an error or a warning, in which Spark or a driver may repeat a value."""
    if _withheld:
        values = "|".join(map(re.escape, sorted(_withheld, key=len, reverse=True)))
        text = re.sub(rf"(?<![^\W_])(?:{values})(?![^\W_])", lambda m: _withheld[m[0]], text)
    return str(redact(text))


@contextmanager
def withholding(settings: Mapping[str, Any]) -> Iterator[None]:
    """While the block runs, `redact_message` also removes what `public_settings` leaves out."""
    before = dict(_withheld)
    for name, value in settings.items():
        _map(_withhold_address, value)
        if holds_options(name) and isinstance(value, Mapping):
            for option, text in value.items():
                _withhold(str(text), f"<{option}>")
    try:
        yield
    finally:
        _withheld.clear()
        _withheld.update(before)


def _withhold_address(given: str) -> None:
    url = given[named.end() :] if (named := _NAME.match(given)) else given
    public = public_address(url)
    if public != url:
        _withhold(url, public)
        # A driver may quote one property, or the password of a login, alone.
        for part in re.split(r"[?;,&:@/(){}]", url):
            value = part.split("=", 1)[-1] or part
            if value not in public:
                _withhold(value, HIDDEN)


def _withhold(text: str, stand_in: str) -> None:
    if len(text) >= _SHORTEST_VALUE and text.lower() not in ("true", "false"):
        _withheld.setdefault(text, stand_in)


def _map(change: Callable[[str], Any], value: Any) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, Mapping):
        return {_map(change, key): _map(change, entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_map(change, entry) for entry in value]
    return value
