"""Events for later."""

from ._checks import entity_id, real
from ._command_buffer import BUFFER
from ._data import Event, Layout, layout_of
from ._hints import Entity, Hint
from ._host import timers
from ._parameter import Fetch, Parameter, Ports, constant


class Timers[E: Event](Parameter):
    """Sends events later. A timer costs no time as it waits, and outlasts reloads and restarts."""

    def __init__(self, port: int, layout: Layout) -> None:
        self._port = port
        self._layout = layout

    def start(self, seconds: float, event: E) -> Entity:
        """Sends the event after this much simulated time, and gives an id that a field can keep.

        It comes in the nearest tick, and at the soonest in the next.
        """
        delay, row = real(seconds, "`seconds`"), self._layout.encode((event,))
        BUFFER.hand_over()
        return Entity(timers.start(self._port, delay, list(row)))

    def cancel(self, timer: Entity) -> None:
        """Stops a timer at the end of the tick. It does nothing if the timer has fired."""
        BUFFER.hand_over()
        timers.cancel(self._port, entity_id(timer))

    @classmethod
    def _bind(cls, hint: Hint, ports: Ports) -> Fetch:
        layout = layout_of(hint.only_argument(), Event)
        return constant(cls(ports.add(lambda it: it.timers(layout.view())), layout))
