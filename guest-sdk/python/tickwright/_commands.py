"""Changes of structure. They apply at the end of the tick, and do nothing to a dead entity."""

from collections.abc import Iterable
from typing import Any, NamedTuple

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
        return constant(cls(_add_inserts(layout, ports), layout))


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
        return constant(cls(_add_removes(layout, ports)))


class Despawner(Parameter):
    """Despawns entities, with their children."""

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


class _ComponentPorts(NamedTuple):
    layout: Layout
    inserts: int
    removes: int


class Commands[*Components](Parameter):
    """All four commands, for any of the listed components, as in `Commands[Hero, Item]`."""

    def __init__(self, spawns: int, despawns: int, components: dict[type, _ComponentPorts]) -> None:
        self._spawns = spawns
        self._despawns = despawns
        self._components = components

    def spawn(self, *components: Component) -> Entity:
        """Spawns an entity. Its id can be used at once, and it exists from the end of the tick."""
        # Encoding comes first, so that an error that the system catches leaves nothing queued.
        rows = self._encode(components)
        entity = BUFFER.spawn(self._spawns, b"")
        for port, row in rows:
            BUFFER.push(port, entity, row)
        return Entity(entity)

    def insert(self, entity: Entity, component: Component, *others: Component) -> None:
        """Adds components. Where one is there already, its fields are overwritten."""
        target = entity_id(entity)
        for port, row in self._encode((component, *others)):
            BUFFER.push(port, target, row)

    def remove(self, entity: Entity, component: type[Component], *others: type[Component]) -> None:
        """Takes components away, as in `remove(entity, Stunned)`."""
        target = entity_id(entity)
        for port in [self._ports_of(each).removes for each in (component, *others)]:
            BUFFER.push(port, target)

    def despawn(self, entity: Entity) -> None:
        """Despawns an entity, with its children."""
        BUFFER.push(self._despawns, entity_id(entity))

    def _encode(self, components: tuple[Component, ...]) -> list[tuple[int, bytes]]:
        rows = []
        for value in components:
            if not isinstance(value, Component):
                raise TypeError(f"give each component as a value of its own, not {shown(value)}")
            # Unlike `type`, `__class__` gives the author's class for a read-only row too.
            ports = self._ports_of(value.__class__)
            rows.append((ports.inserts, ports.layout.encode_decoded((value,))))
        return rows

    def _ports_of(self, component: type) -> _ComponentPorts:
        if not isinstance(component, type):
            raise TypeError(f"give the class of the component to remove, not {shown(component)}")
        if component not in self._components:
            name = component.__name__
            raise TypeError(f"`{name}` is not among the components of this `Commands`; add it")
        return self._components[component]

    @classmethod
    def _bind(cls, hint: Hint, ports: Ports) -> Fetch:
        if not hint.arguments:
            raise TypeError("list its components, as in `Commands[Position, Velocity]`")
        layouts = {it.origin: layout_of(it, Component) for it in map(Hint, hint.arguments)}
        spawns = ports.add(lambda it: it.spawns([]))
        despawns = ports.add(lambda it: it.despawns())
        inserts = [_add_inserts(layout, ports) for layout in layouts.values()]
        removes = [_add_removes(layout, ports) for layout in layouts.values()]
        each = map(_ComponentPorts, layouts.values(), inserts, removes, strict=True)
        return constant(cls(spawns, despawns, dict(zip(layouts, each, strict=True))))


def _add_inserts(layout: Layout, ports: Ports) -> int:
    return ports.add(lambda it: it.inserts(layout.view()))


def _add_removes(layout: Layout, ports: Ports) -> int:
    return ports.add(lambda it: it.removes(layout.view()))
