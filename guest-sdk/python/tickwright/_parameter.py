"""How a system's parameters become accesses when it is built, and arguments when it runs."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from ._data import Data, Layout, Resource, Settings, layout_of
from ._hints import Access, Hint
from ._host import data, declarations

Mode = declarations.Mode


class Call:
    """One batch of one system."""

    __slots__ = ("dt", "finishers", "random_streams", "rows")

    def __init__(self, rows: int, dt: float) -> None:
        self.rows = rows
        self.dt = dt
        # These hand buffered writes to the host once the system has returned.
        self.finishers: list[Callable[[], None]] = []
        # Keeps two `Random` parameters from giving the same numbers.
        self.random_streams = 0


type Fetch = Callable[[Call], object]


class Ports:
    """A system's accesses. They are counted here, since instances that run do not declare."""

    def __init__(self) -> None:
        self.accesses: list[Callable[[declarations.System], int]] = []

    def add(self, declare: Callable[[declarations.System], int]) -> int:
        self.accesses.append(declare)
        return len(self.accesses) - 1


class Parameter(ABC):
    """A class that a system can take an instance of."""

    __slots__ = ()

    @classmethod
    @abstractmethod
    def _bind(cls, hint: Hint, ports: Ports) -> Fetch:
        """Adds the accesses that the annotation stands for."""


def constant(argument: object) -> Fetch:
    return lambda _: argument


def take_mode(hint: Hint) -> declarations.Mode:
    for name, mode in (("Mut", Mode.WRITE), ("Snapshot", Mode.SNAPSHOT)):
        if Access(name) in hint.marks:
            hint.marks.remove(Access(name))
            return mode
    return Mode.READ


def bind(hint: Hint, ports: Ports) -> Fetch:
    if hint.is_a(Resource):
        return _bind_resource(hint, ports)
    if hint.is_a(Settings):
        layout = layout_of(hint, Settings)
        return _value(ports.add(lambda it: it.settings(layout.view())), layout, Mode.READ)
    if hint.is_a(Parameter):
        fetch: Fetch = hint.origin._bind(hint, ports)
        hint.finish()
        return fetch
    if hint.is_a(Data):
        raise TypeError(f"put `{hint.name}` inside a `Query`, `Lookup`, `Events` or the like")
    raise TypeError(
        f"a system cannot take `{hint.name}`; take a resource, settings, "
        "or a `Query`, `Lookup`, `Events`, `Spawner` or the like"
    )


def _bind_resource(hint: Hint, ports: Ports) -> Fetch:
    if Access("State") in hint.marks:
        hint.marks.remove(Access("State"))
        layout = layout_of(hint, Resource)
        return _value(ports.add(lambda it: it.private_resource(layout.view())), layout, Mode.WRITE)
    mode = take_mode(hint)
    layout = layout_of(hint, Resource)
    return _value(ports.add(lambda it: it.shared_resource(layout.view(), mode)), layout, mode)


def _value(port: int, layout: Layout, mode: declarations.Mode) -> Fetch:
    if mode is not Mode.WRITE:
        return lambda _: layout.decode_read_only(data.read_value(port), 1)[0]

    def fetch(call: Call) -> object:
        before = data.read_value(port)
        values = layout.decode(before, 1)

        def write_back() -> None:
            after = layout.encode_decoded(values)
            if after != before:
                data.write_value(port, list(after))

        call.finishers.append(write_back)
        return values[0]

    return fetch
