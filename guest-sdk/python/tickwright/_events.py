"""Events in and out."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import overload

from ._checks import unsigned
from ._data import Event, Layout, layout_of
from ._hints import Hint
from ._host import events
from ._parameter import Call, Fetch, Parameter, Ports

# Enough to make the call to the host cheap, and few enough for a flood to meet its limit.
_MOST_UNSENT = 256


@dataclass(frozen=True)
class Limit:
    """The most events or removals that a run takes, as in `Annotated[Events[Hit], Limit(64)]`."""

    events: int


def take_limit(hint: Hint) -> int:
    return unsigned((hint.take(Limit) or Limit(0)).events, 32, "a limit")


class Taken[T](Parameter, Sequence[T]):
    """What a run takes from one of the host's queues. It is fetched on first use."""

    __slots__ = ("_layout", "_port", "_taken")

    def __init__(self, port: int, layout: Layout) -> None:
        self._port = port
        self._layout = layout
        self._taken: list[T] | None = None

    def __len__(self) -> int:
        return len(self._items())

    def __iter__(self) -> Iterator[T]:
        return iter(self._items())

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[T]: ...
    def __getitem__(self, index: int | slice) -> T | Sequence[T]:
        return self._items()[index]

    @abstractmethod
    def _items(self) -> list[T]:
        """Gives `_taken`, which it fills if that is `None`."""


class Events[E: Event](Taken[E]):
    """The events that this run takes, oldest first.

    A system sees each event once, even if it was skipped for some ticks. A run takes at most its
    `Limit`, or else `events.per_run`, and the rest wait. In a system with a query they all come
    with the first batch; see `of_run` for the others.
    """

    __slots__ = ("_peeked",)

    def __init__(self, port: int, layout: Layout) -> None:
        super().__init__(port, layout)
        self._peeked: list[E] | None = None

    @property
    def of_run(self) -> Sequence[E]:
        """All of the run's events, the same in every batch."""
        if self._peeked is None:
            count, packed = events.peek(self._port)
            self._peeked = self._layout.decode_read_only(packed, count)
        return self._peeked

    @property
    def dropped(self) -> int:
        """How many events this system lost just before these, because their queue overflowed."""
        return events.dropped(self._port)

    def _items(self) -> list[E]:
        if self._taken is None:
            count, packed = events.take(self._port)
            self._taken = self._layout.decode_read_only(packed, count)
        return self._taken

    @classmethod
    def _bind(cls, hint: Hint, ports: Ports) -> Fetch:
        layout = layout_of(hint.only_argument(), Event)
        limit = take_limit(hint)
        port = ports.add(lambda it: it.consumes(layout.view(), limit))
        return lambda _: cls(port, layout)


class Emitter[E: Event](Parameter):
    """Sends events. Later systems get them in this tick, and earlier ones in the next."""

    __slots__ = ("_layout", "_port", "_unsent")

    def __init__(self, port: int, layout: Layout, call: Call) -> None:
        self._port = port
        self._layout = layout
        self._unsent: list[bytes] = []
        call.finishers.append(self._flush)

    def emit(self, event: E) -> None:
        """Sends one, as it is now."""
        self._unsent.append(self._layout.encode((event,)))
        if len(self._unsent) == _MOST_UNSENT:
            self._flush()

    def _flush(self) -> None:
        if self._unsent:
            events.emit(self._port, len(self._unsent), list(b"".join(self._unsent)))
            self._unsent.clear()

    @classmethod
    def _bind(cls, hint: Hint, ports: Ports) -> Fetch:
        layout = layout_of(hint.only_argument(), Event)
        port = ports.add(lambda it: it.emits(layout.view()))
        return lambda call: cls(port, layout, call)
