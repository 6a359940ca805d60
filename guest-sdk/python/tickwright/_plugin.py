"""How the host's calls reach a plugin's functions."""

import gc
import importlib
import random
from collections.abc import Callable
from typing import NoReturn

from ._errors import Place, describe
from ._host import context, logging
from ._parameter import Call
from ._system import SYSTEMS, System


class BuildError(Exception):
    """The plugin could not be loaded."""


def load(module: str) -> None:
    """Imports the plugin. It happens once, at build time, and every instance starts from there."""
    random.seed(0)
    place = None
    try:
        importlib.import_module(module)
        if not SYSTEMS:
            raise ValueError(
                "the plugin declares no system; put `@system` on a function "
                f"in {module}.py, or in a file that it imports"
            )
        for system in SYSTEMS:
            place = system.place
            system.bind()
    except Exception as error:
        raise BuildError(describe(error, place)) from None
    # The collector then leaves all this alone, so its pauses stay short and the pages shared.
    gc.collect()
    gc.freeze()
    # At the default, the rows of one batch would start several collections that free nothing.
    gc.set_threshold(20_000)


def _fail(error: BaseException, place: Place) -> NoReturn:
    message = describe(error, place)
    if isinstance(error, ModuleNotFoundError):
        message += "; import it at the top of a file, since modules are loaded at build time"
    logging.fail(message)
    raise error


def _enter[R](method: Callable[[System, Call], R], index: int, call: Call) -> R:
    system = SYSTEMS[index]
    # Otherwise the module's numbers would depend on which batches this instance had before.
    random.seed(context.random_seed())
    try:
        return method(system, call)
    except BaseException as error:
        _fail(error, system.place)


class Systems:
    """What the plugin exports."""

    def declare(self) -> None:
        for system in SYSTEMS:
            system.declare()

    def run(self, system: int, rows: int, dt: float) -> None:
        _enter(System.run, system, Call(rows, dt))

    def should_run(self, system: int, dt: float) -> bool:
        return _enter(System.should_run, system, Call(0, dt))

    def count_chunks(self, system: int, dt: float) -> int:
        return _enter(System.count_chunks, system, Call(0, dt))
