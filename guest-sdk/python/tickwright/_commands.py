"""Changes of structure. They apply at the end of the tick, and do nothing to a dead entity."""

from collections.abc import Iterable
from typing import Any

from ._checks import entity_id, entity_ids, shown
from ._command_buffer import BUFFER
from ._data import Component, Layout, layout_of
from ._hints import Entity, Hint
from ._host import commands
from ._lookup import paired
from ._parameter import Fetch, Parameter, Ports, constant


class Spawner[*Components](Parameter):
    """Spawns entities with the listed components, as in `Spawner[Position, Velocity]`.

    An id can be stored or sent at once, but its entity exists only from the end of the tick.
    """

    def __init__(self, port: int, layouts: list[Layout]) -> None:
        self._port = port
        self._layouts = layouts

    def spawn(self, *components: *Components) -> Entity:
        """Spawns one."""
        return Entity(BUFFER.spawn(self._port, self._encode([components])))

    def spawn_many(self, bundles: Iterable[tuple[*Components]]) -> list[Entity]:
        """Spawns one for each tuple with one call to the host, and gives their ids in order."""
        given: list[Any] = list(bundles)
        columns = self._encode(given)
        BUFFER.hand_over()
        first, step = commands.spawn(self._port, len(given), list(columns))
        return [Entity(first + index * step) for index in range(len(given))]

    def _encode(self, given: list[Any]) -> bytes:
        width = len(self._layouts)
        for bundle in given:
            if not isinstance(bundle, tuple) or len(bundle) != width:
                raise TypeError(f"each entity takes a tuple of length {width}, not {shown(bundle)}")
        return b"".join(
            layout.encode([bundle[index] for bundle in given])
            for index, layout in enumerate(self._layouts)
        )

    @classmethod
    def _bind(cls, hint: Hint, ports: Ports) -> Fetch:
        if not hint.arguments:
            raise TypeError("say what it spawns, as in `Spawner[Position, Velocity]`")
        layouts = [layout_of(Hint(argument), Component) for argument in hint.arguments]
        port = ports.add(lambda it: it.spawns([layout.view() for layout in layouts]))
        return constant(cls(port, layouts))


class Inserter[T: Component](Parameter):
    """Adds `T` to entities. Where it is there already, `T`'s fields are overwritten."""

    def __init__(self, port: int, layout: Layout) -> None:
        self._port = port
        self._layout = layout

    def insert(self, entity: Entity, value: T) -> None:
        """Adds it to one."""
        BUFFER.push(self._port, entity_id(entity), self._layout.encode((value,)))

    def insert_many(self, entities: Iterable[Entity], values: Iterable[T]) -> None:
        """Adds one value to each entity."""
        ids, rows = paired(entities, values, self._layout)
        BUFFER.hand_over()
        commands.insert(self._port, ids, list(rows))

    @classmethod
    def _bind(cls, hint: Hint, ports: Ports) -> Fetch:
        layout = layout_of(hint.only_argument(), Component)
        return constant(cls(ports.add(lambda it: it.inserts(layout.view())), layout))


class Remover[T: Component](Parameter):
    """Takes `T` from entities, with all of its fields, also other plugins'."""

    def __init__(self, port: int) -> None:
        self._port = port

    def remove(self, entity: Entity) -> None:
        """Takes it from one."""
        BUFFER.push(self._port, entity_id(entity))

    def remove_many(self, entities: Iterable[Entity]) -> None:
        """Takes it from many."""
        ids = entity_ids(entities)
        BUFFER.hand_over()
        commands.remove(self._port, ids)

    @classmethod
    def _bind(cls, hint: Hint, ports: Ports) -> Fetch:
        layout = layout_of(hint.only_argument(), Component)
        return constant(cls(ports.add(lambda it: it.removes(layout.view()))))


class Despawner(Parameter):
    """Despawns entities."""

    def __init__(self, port: int) -> None:
        self._port = port

    def despawn(self, entity: Entity) -> None:
        """Despawns one."""
        BUFFER.push(self._port, entity_id(entity))

    def despawn_many(self, entities: Iterable[Entity]) -> None:
        """Despawns many."""
        ids = entity_ids(entities)
        BUFFER.hand_over()
        commands.despawn(self._port, ids)

    @classmethod
    def _bind(cls, hint: Hint, ports: Ports) -> Fetch:
        return constant(cls(ports.add(lambda it: it.despawns())))
