"""Keeps passwords, keys and tokens out of logs, reports and error messages."""

import re
from collections.abc import Mapping
from typing import Any

HIDDEN = "***"

# Matched at the end of a name, so that `token_count` and `secretary` are left alone.
_SECRET_NAME = (
    r"(?:password|passwd|passphrase|pwd|secret|token|credentials?|signature|authorization"
    r"|(?:secret|access|account|api|private|encryption|signing)[._-]?key(?:[._-]?id)?"
    r"|(?:account\.key|client\.secret|\.sas)\.[\w.-]+|(?<![a-z])sig)"
)
_SECRET_KEY = re.compile(rf"{_SECRET_NAME}$", re.IGNORECASE)
_ASSIGNMENT = re.compile(
    rf"""({_SECRET_NAME}(?:\s*=\s*|["']\s*:\s*))("[^"]*"|'[^']*'|\{{[^}}]*\}}|[^\s&;"']+)""",
    re.IGNORECASE,
)
# An S3 secret may hold slashes, so `user:password` runs to the last @. A number after the colon
# is a port. Azure's `container@account` is no secret.
_USER_INFO = re.compile(
    r"(://)[^\s/:@]*:(?!\d+/)\S*@|(://)(?<!abfs://)(?<!abfss://)(?<!wasb://)(?<!wasbs://)[^\s/]+@"
)
_ORACLE_LOGIN = re.compile(r"(jdbc:oracle:\w+:)[^\s@]+@")

_SCHEME = re.compile(r"(?i)jdbc:oracle:\w+:|jdbc:[\w:-]+?://|jdbc:[\w-]*:?|[a-z][\w+.-]*://")
_JDBC_PROPERTIES = re.compile(r"[?;,#(&]|(?:^|[:/])[^?;,#(&:/@]*=")
_WEB_QUERY = re.compile(r"[?#;]")
# To Hadoop, a question mark with no assignment after it is a glob.
_STORE_QUERY = re.compile(r"\?[^/]*=")
_HOST_AND_PATH = re.compile(r"(?:\[[\w:.%]+\]|[\w.\\-]*)(?P<port>:\d+)?(?:/.*)?", re.DOTALL)
_AZURE_CONTAINER = re.compile(r"(?:abfs|wasb)s?://[\w$-]+@")


def public_address(path_or_url: str) -> str:
    """Of a URL only the scheme, host and path; a plain path as it is.

    Where a login cannot be told from the host, only the scheme is kept.
    """
    found = _AZURE_CONTAINER.match(path_or_url) or _SCHEME.match(path_or_url)
    if not found:
        return path_or_url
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


def redact(value: Any) -> Any:
    """A copy of a string, or of nested JSON-like data, without its secrets."""
    if isinstance(value, str):
        value = _USER_INFO.sub(rf"://{HIDDEN}@", value)
        value = _ORACLE_LOGIN.sub(rf"\1{HIDDEN}@", value)
        return _ASSIGNMENT.sub(rf"\1{HIDDEN}", value)
    if isinstance(value, Mapping):
        return {
            redact(key): HIDDEN if _is_secret(key, entry) else redact(entry)
            for key, entry in value.items()
        }
    if isinstance(value, list | tuple):
        return [redact(entry) for entry in value]
    return value


def _is_secret(key: object, value: object) -> bool:
    return value is not None and _SECRET_KEY.search(str(key)) is not None
