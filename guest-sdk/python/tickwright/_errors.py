"""Puts an exception on one line, with the place in the author's code."""

import linecache
from types import CodeType
from typing import NamedTuple, Self

from ._checks import printable

# Where componentize-py mounts the first folder of its Python path.
_PROJECT = "/0/"


class Place(NamedTuple):
    file: str
    line: int

    @classmethod
    def of_definition(cls, code: CodeType) -> Self:
        """Finds the `def`, below the decorators at which a code object starts."""
        first = code.co_firstlineno
        lines = enumerate(linecache.getlines(code.co_filename)[first - 1 :], first)
        line = next((number for number, text in lines if text.lstrip().startswith("def ")), first)
        return cls(code.co_filename.removeprefix(_PROJECT), line)


def describe(error: BaseException, otherwise: Place | None) -> str:
    """Names the innermost line of the project that the error passed through, if there is one."""
    message, place = printable(error), otherwise
    frames = error.__traceback__
    while frames is not None:
        file = frames.tb_frame.f_code.co_filename
        if file.startswith(_PROJECT):
            place = Place(file.removeprefix(_PROJECT), frames.tb_lineno)
        frames = frames.tb_next
    if isinstance(error, SyntaxError) and error.filename and error.filename.startswith(_PROJECT):
        message, place = error.msg, Place(error.filename.removeprefix(_PROJECT), error.lineno or 1)
    summary = type(error).__name__
    if message:
        summary += ": " + " ".join(message.splitlines())
    return f"{summary} at {place.file}:{place.line}" if place else summary
