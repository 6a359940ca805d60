"""Runs a plugin's top level. It happens at build time, and every instance starts from there."""

import gc
import importlib
import io
import random
import sys

from . import _bytecode, _late_imports, _mounts, _stage
from ._errors import describe
from ._system import SYSTEMS

_MODULE = "plugin"


def load(folders: list[str]) -> str | None:
    """Imports the plugin from the project's folder and its packages'. Gives the error, if any."""
    # The collector then passes over the image's objects, and lists only the plugin's.
    gc.freeze()
    # At the default, the rows of one batch would start several collections that free nothing.
    gc.set_threshold(20_000)
    _set_up_imports(folders)
    # Libraries take the program's name from here.
    sys.argv[:] = [""]
    random.seed(0)
    place = None
    try:
        importlib.import_module(_MODULE)
        if not SYSTEMS:
            raise ValueError(
                "the plugin declares no system; put `@system` on a function "
                f"in {_MODULE}.py, or in a file that it imports"
            )
        for system in SYSTEMS:
            place = system.place
            system.bind()
        place = None
        _prepare_snapshot()
    except BaseException as error:
        return describe(error, place)
    # The collector then leaves all this alone, so its pauses stay short and the pages shared.
    gc.collect()
    gc.freeze()
    _stage.building = False
    return None


def _set_up_imports(folders: list[str]) -> None:
    # The SDK and its bindings are imported already, so their folders are not needed.
    sys.path[:] = [_mounts.STANDARD_LIBRARY.removesuffix("/"), *folders]
    _bytecode.serve()


def _prepare_snapshot() -> None:
    _stage.declaring = False
    _late_imports.prepare()
    _bytecode.serve()
    # A descriptor does not survive the snapshot, and its number would come to mean another file.
    for it in gc.get_objects():
        if issubclass(type(it), io.FileIO) and not it.closed and it.fileno() > 2:
            it.close()
