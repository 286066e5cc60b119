"""Errors that the user can act on. The command line prints their text, without a trace."""

import signal


class SocrecError(Exception):
    """Something that we can explain."""

    exit_status = 1


class InputError(SocrecError, ValueError):
    """An input cannot be used as it is."""

    exit_status = 2


class SettingsError(SocrecError, ValueError):
    """Settings are wrong, or do not fit together."""

    exit_status = 2


class LimitError(SocrecError):
    """The work asked for is past a stated limit."""

    exit_status = 2


class NotFiniteError(SocrecError):
    """A fit ended in NaN or infinity."""


class GateError(SocrecError):
    """The quality gate refused to publish a run."""

    exit_status = 3


class Stopped(BaseException):
    """A signal asked the job to end.

    Not a KeyboardInterrupt, on which py4j has the JVM close every connection, also new ones.
    """

    def __init__(self, number: int) -> None:
        super().__init__(f"stopped by {signal.Signals(number).name}")
        self.number, self.exit_status = number, 128 + number


def first_cause(error: BaseException) -> BaseException:
    """`error`, or the signal after which tidying up raised it."""
    earlier: BaseException | None = error
    while earlier and not isinstance(earlier, Stopped):
        earlier = earlier.__context__
    return earlier or error


def without_java_trace(error: BaseException | str) -> str:
    """What an error says, less the stack frames and repeats that Spark's come with."""
    lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith("\t")]
    return "\n".join(dict.fromkeys(lines))[:2000]
