"""Lines for the host's log, under the system's name and within its rate limit.

The top level has no host, so its lines go to the build's log.
"""

from . import _stage
from ._checks import printable
from ._host import logging as _logging

__all__ = ["debug", "error", "info", "warn"]


def debug(message: object) -> None:
    """Logs detail that is hidden by default."""
    _log(_logging.Severity.DEBUG, message)


def info(message: object) -> None:
    """Logs an ordinary line."""
    _log(_logging.Severity.INFO, message)


def warn(message: object) -> None:
    """Logs a warning."""
    _log(_logging.Severity.WARN, message)


def error(message: object) -> None:
    """Logs an error. The run goes on; raise an exception to discard it."""
    _log(_logging.Severity.ERROR, message)


def _log(severity: _logging.Severity, message: object) -> None:
    if _stage.building:
        print(f"{severity.name.lower()}: {printable(message)}")
    else:
        _logging.log(severity, printable(message))
