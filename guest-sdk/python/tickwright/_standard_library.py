"""Puts the standard library in the interpreter image, since its folder is mounted only then."""

import os
import sys
from collections.abc import Iterator

from . import _bytecode
from ._mounts import STANDARD_LIBRARY

_LEFT_OUT = {
    # Fallbacks for modules that are built in.
    "_pydatetime",
    "_pydecimal",
    "_pyio",
    # These need a screen, a terminal, another system, a C library or an installation of Python.
    "_aix_support",
    "_android_support",
    "_apple_support",
    "_ios_support",
    "_osx_support",
    "antigravity",
    "ctypes",
    "curses",
    "ensurepip",
    "idlelib",
    "pydoc_data",
    "ssl",
    "test",
    "tkinter",
    "turtle",
    "turtledemo",
    "venv",
}


def store() -> None:
    """Stores the bytecode of each module that is not imported already."""
    imported = {getattr(module, "__file__", None) for module in sys.modules.values()}
    # Largest first, so that the rest is stored in the memory that compiling those has freed.
    for file in sorted(_files(), key=lambda it: (-os.path.getsize(it), it)):
        if file not in imported:
            _bytecode.store(file, level=9)


def _files() -> Iterator[str]:
    for folder, folders, names in os.walk(STANDARD_LIBRARY):
        folders[:] = [it for it in folders if it not in _LEFT_OUT]
        for name in names:
            if name.endswith(".py") and name.removesuffix(".py") not in _LEFT_OUT:
                yield os.path.join(folder, name)
