"""How the host's calls reach a plugin's functions."""

import random
from collections.abc import Callable

from ._errors import describe, stack
from ._host import context, logging
from ._parameter import Call
from ._system import SYSTEMS, System


def _enter[R](method: Callable[[System, Call], R], index: int, call: Call) -> R:
    system = SYSTEMS[index]
    # Otherwise the module's numbers would depend on which batches this instance had before.
    random.seed(context.random_seed())
    try:
        return method(system, call)
    except BaseException as error:
        # An error that the SDK raises after the function has returned has no frame to show.
        frames = stack(error) or [system.place.frame(system.function_name)]
        logging.fail_with_stack(describe(error, system.place), frames)
        raise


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
