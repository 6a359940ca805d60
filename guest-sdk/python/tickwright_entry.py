"""The module that componentize-py loads to make the interpreter image, which all plugins share."""

import sys

sys.dont_write_bytecode = True
# The image must hold nothing of a project, or of the packages that are installed on this machine.
sys.path[:] = [folder for folder in sys.path if folder in ("/python", "/world", "/1", "/bundled")]

from tickwright import _standard_library  # noqa: E402
from tickwright._load import load  # noqa: E402
from tickwright._plugin import Systems  # noqa: E402

__all__ = ["Systems", "WitWorld"]


class WitWorld:
    """The image's exports for `tickwright build`."""

    def tickwright_load(self, program: str) -> str | None:
        return load(program.split(":"))

    def tickwright_memory(self) -> bytes:
        """The build replaces this export's body with one that gives the instance's memory."""
        return b""


_standard_library.store()
