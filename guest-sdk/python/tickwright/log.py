"""Lines for the host's log, under the system's name and within its rate limit."""

from ._checks import printable
from ._host import logging as _logging

__all__ = ["debug", "error", "info", "warn"]


def debug(message: object) -> None:
    """Logs detail that is hidden by default."""
    _logging.log(_logging.Severity.DEBUG, printable(message))


def info(message: object) -> None:
    """Logs an ordinary line."""
    _logging.log(_logging.Severity.INFO, printable(message))


def warn(message: object) -> None:
    """Logs a warning."""
    _logging.log(_logging.Severity.WARN, printable(message))


def error(message: object) -> None:
    """Logs an error. The run goes on; raise an exception to discard it."""
    _logging.log(_logging.Severity.ERROR, printable(message))
