"""Other entities, by id and by distance."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import batched, pairwise
from typing import Any, Self

from ._cache import Cache, send_all_writes
from ._checks import entity_id, entity_ids, real, shown, unsigned
from ._data import Component, Layout, layout_of
from ._hints import NOBODY, Entity, Hint
from ._host import data, space
from ._parameter import Call, Fetch, Mode, Parameter, Ports, constant, take_mode


class Lookup[T: Component](Parameter):
    """A component of any entity, by id: `Lookup[T]`, `Lookup[Mut[T]]` or `Lookup[Snapshot[T]]`.

    A serial system sees its own writes at once. A parallel one can only read, and sees the world
    as its run began. Where look-ups are many, they are served from a cache in the plugin's memory.
    """

    def __init__(self, port: int, layout: Layout, writable: bool) -> None:
        self._port = port
        self._layout = layout
        self._writable = writable
        self._cache = Cache(port, layout.row_bytes)
        self._decode = layout.decode if writable else layout.decode_read_only

    def get(self, entity: Entity) -> T | None:
        """Gives a copy, or `None` if the entity is gone, is not there yet, or lacks `T`."""
        packed = self._cache.get(entity_id(entity))
        return None if packed is None else self._decode(packed, 1)[0]

    def get_many(self, entities: Iterable[Entity]) -> list[T | None]:
        """Gives an answer for each id, in order."""
        ids = entity_ids(entities)
        self._cache.send_writes()
        found, packed = data.get(self._port, ids)
        rows = self._decode(packed, len(found))
        return [row if present else None for present, row in zip(found, rows, strict=True)]

    def set(self, entity: Entity, value: T) -> bool:
        """Overwrites the component, and says whether the entity has it."""
        self._check_writable()
        return self._cache.set(entity_id(entity), self._layout.encode((value,)))

    def set_many(self, entities: Iterable[Entity], values: Iterable[T]) -> int:
        """Writes one value to each entity, in order, and gives how many have the component."""
        self._check_writable()
        return self._cache.set_many(*paired(entities, values, self._layout))

    def _check_writable(self) -> None:
        if not self._writable:
            raise TypeError("this look-up is read-only; declare it as `Lookup[Mut[T]]`")

    def _open(self, call: Call) -> Self:
        self._cache.begin_call()
        call.finishers.append(self._cache.end_call)
        return self

    @classmethod
    def _bind(cls, hint: Hint, ports: Ports) -> Fetch:
        component = hint.only_argument()
        mode = take_mode(component)
        layout = layout_of(component, Component)
        port = ports.add(lambda it: it.lookup(layout.view(), mode))
        return cls(port, layout, mode is Mode.WRITE)._open


def paired(
    entities: Iterable[Entity], values: Iterable[Component], layout: Layout
) -> tuple[list[int], bytes]:
    """Gives ids and a packed row for each."""
    ids, rows = entity_ids(entities), list(values)
    if len(ids) != len(rows):
        raise ValueError(f"give one value for each entity, not {len(rows)} for {len(ids)}")
    return ids, layout.encode(rows)


@dataclass(slots=True)
class Neighbour[T]:
    """An entity that a search found."""

    entity: Entity
    offset: tuple[float, float, float]
    """Its position minus the centre's. The third part is 0 in a flat world."""
    value: T


class Nearby[T: Component](Parameter):
    """Finds entities that have a component, by distance: `Nearby[T]` or `Nearby[Snapshot[T]]`.

    Positions are those of the config's `space.position`, as the run began or, for a snapshot, as
    the tick did. Each method is one call to the host for any number of centres, and gives each
    a list of at most `limit` entities within `radius`, nearest first.
    """

    def __init__(self, port: int, layout: Layout) -> None:
        self._port = port
        self._layout = layout

    def around(
        self, entities: Iterable[Entity], radius: float, limit: int
    ) -> list[list[Neighbour[T]]]:
        """Gives the neighbours of each entity, in its own realm and leaving itself out."""
        ids = entity_ids(entities)
        send_all_writes()
        return self._group(*space.around(self._port, ids, *_reach(radius, limit)))

    def near(
        self, points: Iterable[Sequence[float]], radius: float, limit: int, realm: Entity = NOBODY
    ) -> list[list[Neighbour[T]]]:
        """Gives the entities near each point of two or three coordinates, in one realm."""
        centres = [_centre(point) for point in points]
        send_all_writes()
        found = space.near(self._port, entity_id(realm), centres, *_reach(radius, limit))
        return self._group(*found)

    def _group(
        self, ends: list[int], ids: list[Any], offsets: list[float], packed: bytes
    ) -> list[list[Neighbour[T]]]:
        triples: Iterable[Any] = batched(offsets, 3, strict=True)
        values = self._layout.decode_read_only(packed, len(ids))
        found = list(map(Neighbour, ids, triples, values, strict=True))
        return [found[start:end] for start, end in pairwise([0, *ends])]

    @classmethod
    def _bind(cls, hint: Hint, ports: Ports) -> Fetch:
        component = hint.only_argument()
        mode = take_mode(component)
        if mode is Mode.WRITE:
            raise TypeError("a search only reads; write to what it finds with a `Lookup`")
        layout = layout_of(component, Component)
        return constant(cls(ports.add(lambda it: it.nearby(layout.view(), mode)), layout))


def _reach(radius: float, limit: int) -> tuple[float, int]:
    return real(radius, "`radius`"), unsigned(limit, 32, "`limit`")


def _centre(point: Sequence[float]) -> tuple[float, float, float]:
    if len(point) not in (2, 3):
        raise ValueError(f"a point has two or three coordinates, unlike {shown(point)}")
    x, y, z = (real(coordinate, "a coordinate") for coordinate in (*point, 0.0)[:3])
    return x, y, z
