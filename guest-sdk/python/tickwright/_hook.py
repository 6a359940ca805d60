"""Events on their way to their consumers."""

from ._checks import shown
from ._data import Event, Layout, layout_of
from ._events import Taken
from ._hints import Hint
from ._host import events
from ._parameter import Call, Fetch, Ports


class Hook[E: Event](Taken[E]):
    """Events that their consumers have yet to see, oldest first. Assign to them, or cancel them.

    The event's definer must allow that, with `hooks=`. Hooks take their turns in the order of the
    plan, and each sees what the earlier ones left.
    """

    __slots__ = ("_before", "_cancelled", "_places")

    def __init__(self, port: int, layout: Layout, call: Call) -> None:
        super().__init__(port, layout)
        self._before = b""
        self._cancelled: list[int] = []
        # By `id`, because two events may be equal.
        self._places: dict[int, int] = {}
        call.finishers.append(self._revise)

    def cancel(self, event: E) -> None:
        """Keeps one of these events from later hooks and consumers. It stays in this sequence."""
        if not self._places:
            self._places = {id(each): place for place, each in enumerate(self._items())}
        place = self._places.get(id(event))
        if place is None:
            raise ValueError(f"cancel an event that this hook gave, not a copy: {shown(event)}")
        self._cancelled[place] = 1

    def _items(self) -> list[E]:
        if self._taken is None:
            count, self._before = events.take(self._port)
            self._taken = self._layout.decode(self._before, count)
            self._cancelled = [0] * count
        return self._taken

    def _revise(self) -> None:
        if self._taken:
            after = self._layout.encode_decoded(self._taken)
            if after != self._before or any(self._cancelled):
                events.revise(self._port, list(after), self._cancelled)

    @classmethod
    def _bind(cls, hint: Hint, ports: Ports) -> Fetch:
        layout = layout_of(hint.only_argument(), Event)
        port = ports.add(lambda it: it.hooks(layout.view()))
        return lambda call: cls(port, layout, call)
