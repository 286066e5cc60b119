"""Telling a failure that an input caused from one of Spark or the cluster."""

import re

from py4j.protocol import Py4JJavaError
from pyspark.errors import (
    AnalysisException,
    IllegalArgumentException,
    PySparkException,
    PythonException,
)

from socrec_spark.errors import InputError
from socrec_spark.secrets import public_address
from socrec_spark.settings.sources import Source

# On the driver nearly every failure comes from the path, its options or its first bytes.
_IN_A_TASK = re.compile(r"Job aborted|Job \d+ cancelled|FAILED_READ_FILE|stage failure|awaitResult")
_SPARK_IS_GONE = re.compile(
    r"OutOfMemoryError|SparkContext (was|has been) shut|stopped SparkContext"
)
_DAMAGED_DATA = re.compile(
    r"Unexpected end of (input )?stream|unexpected end of stream|ZipException|ChecksumException"
    r"|CRC error|incorrect (header|data) check|not a gzip file|invalid (block|code|distance|stored)"
    r"|FileNotFoundException|AccessControlException|AccessDeniedException|Permission denied"
    r"|MALFORMED_|Malformed |BadRecordException|TextParsingException|INCONSISTENT_BEHAVIOR"
    r"|not a Parquet file|ParquetDecodingException|FileFormatException|can not read class"
    r"|SchemaColumnConvertNotSupported|PARQUET_TYPE_|DATETIME_PATTERN|SQL(Syntax|Data)\w*Exception"
)


def as_input_error(error: Py4JJavaError | PySparkException, source: Source) -> InputError | None:
    """None if a second attempt with the same input could succeed, as after a lost executor."""
    if isinstance(error, PythonException):
        return None
    whole = str(error)
    is_refusal = isinstance(error, (AnalysisException, IllegalArgumentException))
    is_damaged = _DAMAGED_DATA.search(whole)
    if _SPARK_IS_GONE.search(whole) or (
        _IN_A_TASK.search(whole) and not is_refusal and not is_damaged
    ):
        return None
    cause = _cause(error).replace(source.path, source.label)
    cause = re.sub(r"(jdbc:|\w+://)\S+", lambda url: public_address(url[0]), cause)
    for name, value in sorted(source.options.items(), key=lambda option: -len(option[1])):
        if re.search(r"\w", value):
            cause = f"<{name}>".join(re.split(rf"(?i)(?<!\w){re.escape(value)}(?!\w)", cause))
    return InputError(f"cannot read {source.label}: {cause}")


def _cause(error: Py4JJavaError | PySparkException) -> str:
    """The first line of Java's message, and of its root cause."""
    if isinstance(error, PySparkException):
        return str(error).strip().partition("\n")[0]
    messages = []
    cause = error.java_exception
    while cause is not None:
        messages.append((cause.getMessage() or cause.toString()).strip().partition("\n")[0])
        cause = cause.getCause()
    told = [message for message in messages if not re.match("Job aborted", message)] or messages
    return " ".join(dict.fromkeys([told[0], told[-1]]))
