"""Puts an exception on one line, with the place in the author's code, and lists its frames."""

import linecache
import os
import sys
from types import CodeType
from typing import NamedTuple, Self

from . import _stage
from ._checks import printable
from ._mounts import ASSETS, PROJECT, is_sdk, relative

_MAX_FRAMES = 20


class Place(NamedTuple):
    file: str
    line: int

    @classmethod
    def of_definition(cls, code: CodeType) -> Self:
        """Finds the `def`, below the decorators at which a code object starts."""
        first = code.co_firstlineno
        lines = enumerate(linecache.getlines(code.co_filename)[first - 1 :], first)
        line = next((number for number, text in lines if text.lstrip().startswith("def ")), first)
        return cls(code.co_filename.removeprefix(PROJECT), line)

    def frame(self, function: str) -> str:
        return printable(f"{function} ({self.file}:{self.line})")


def stack(error: BaseException) -> list[str]:
    """Gives the frames that the error passed through, innermost first, without the SDK's."""
    calls = []
    frames = error.__traceback__
    while frames is not None:
        code = frames.tb_frame.f_code
        if not is_sdk(code.co_filename) and not code.co_filename.startswith("<frozen importlib"):
            calls.append((code, frames.tb_lineno))
        frames = frames.tb_next
    return [
        Place(relative(code.co_filename), line).frame(code.co_qualname)
        for code, line in reversed(calls[-_MAX_FRAMES:])
    ]


def describe(error: BaseException, otherwise: Place | None) -> str:
    """Names the innermost line of the project that the error passed through, if there is one."""
    message, place = printable(error), otherwise
    frames = error.__traceback__
    while frames is not None:
        file = frames.tb_frame.f_code.co_filename
        if file.startswith(PROJECT):
            place = Place(file.removeprefix(PROJECT), frames.tb_lineno)
        frames = frames.tb_next
    if isinstance(error, SyntaxError) and error.filename and error.filename.startswith(PROJECT):
        message, place = error.msg, Place(error.filename.removeprefix(PROJECT), error.lineno or 1)
    summary = type(error).__name__
    if message:
        summary += ": " + " ".join(message.splitlines())
    if place:
        summary += f" at {place.file}:{place.line}"
    remedy = _remedy(error)
    return printable(f"{summary}; {remedy}" if remedy else summary)


def _remedy(error: BaseException) -> str | None:
    """Explains the errors that come of running in a plugin, and would not come in a script."""
    match error:
        case ModuleNotFoundError(name=str(name)) if name in sys.stdlib_module_names:
            return "plugins do not have this part of the standard library"
        case ModuleNotFoundError() if not _stage.building:
            return "import it at the top of a file, since the build did not find it"
        case FileNotFoundError(filename=str(file)):
            return _remedy_for_file(os.path.abspath(file))
        case ValueError(args=(str(text),)) if "closed file" in text and not _stage.building:
            return "a file that the top level leaves open is closed, so open it in the system"
    return None


def _remedy_for_file(file: str) -> str | None:
    name = relative(file)
    if _stage.building:
        if name == file and os.path.exists(PROJECT + file[1:]):
            path = f'Path(__file__).parent / "{file[1:]}"'
            return f"the working directory holds only `assets/`, so use `{path}`"
        return None
    if file.startswith((ASSETS, PROJECT + ASSETS[1:])):
        return None
    return "a system sees only `assets/`, so move the file there, or read it at the top level"
