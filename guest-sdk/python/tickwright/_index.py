"""Entities by the value of a field."""

from dataclasses import dataclass
from typing import Any

from ._builtin import ChildOf
from ._cache import send_all_writes
from ._checks import entity_id, shown, unsigned
from ._command_buffer import BUFFER
from ._data import Component, Layout, layout_of
from ._fields import Bytes, Text
from ._hints import Entity, Hint
from ._host import indexes
from ._parameter import Fetch, Parameter, Ports, constant

_NO_LIMIT = 0xFFFFFFFF


@dataclass(frozen=True)
class By:
    """Chooses among indexed fields, as in `Annotated[Index[Hero], By("score")]`."""

    attribute: str


class Index[T: Component](Parameter):
    """Finds entities by a field of `T` that has `index` or `unique`, with no scan.

    If `T` has several such fields, `By` says which. Searches give entities with their components
    as the run began, in order of key and then of id.
    """

    def __init__(self, port: int, layout: Layout, attribute: str) -> None:
        self._port = port
        self._layout = layout
        self._attribute = attribute
        self._key_type = layout.types[attribute]

    def get(self, key: object) -> Entity | None:
        """Gives the first entity with this key.

        For a unique field it also finds the entity that will have the key once this tick's commands
        so far have applied. So in a serial system, a key that it does not find is free to take.
        """
        if self._is_too_long(key):
            return None
        packed = self._pack(key)
        send_all_writes()
        BUFFER.hand_over()
        return Entity(indexes.get(self._port, packed)) or None

    def find(self, key: object) -> list[tuple[Entity, T]]:
        """Gives every entity with this key."""
        if self._is_too_long(key):
            return []
        packed = self._pack(key)
        return self._search(packed, packed, False, _NO_LIMIT)

    def between(
        self, low: object, high: object, limit: int, *, descending: bool = False
    ) -> list[tuple[Entity, T]]:
        """Gives at most `limit` entities whose keys are from `low` to `high`, both included."""
        return self._search(self._pack(low), self._pack(high), bool(descending), limit)

    def lowest(self, limit: int) -> list[tuple[Entity, T]]:
        """Gives the entities with the lowest keys, lowest first."""
        return self._search([], [], False, limit)

    def highest(self, limit: int) -> list[tuple[Entity, T]]:
        """Gives the entities with the highest keys, highest first."""
        return self._search([], [], True, limit)

    def _is_too_long(self, key: object) -> bool:
        """Such a key may come from a player, so it finds nothing and is no error."""
        kind = self._key_type
        if isinstance(kind, Text):
            return isinstance(key, str) and len(key.encode()) > kind.capacity
        if isinstance(kind, Bytes):
            return isinstance(key, (bytes, bytearray)) and len(key) > kind.capacity
        return False

    def _pack(self, key: object) -> list[int]:
        return list(self._layout.encode_field(self._attribute, key))

    def _search(
        self, low: list[int], high: list[int], descending: bool, limit: int
    ) -> list[tuple[Any, T]]:
        most = unsigned(limit, 32, "`limit`")
        ids, packed = indexes.find(self._port, low, high, descending, most)
        return list(zip(ids, self._layout.decode_read_only(packed, len(ids)), strict=True))

    @classmethod
    def _bind(cls, hint: Hint, ports: Ports) -> Fetch:
        component = hint.only_argument()
        layout = layout_of(component, Component)
        attribute = _key_attribute(component.name, list(layout.indexed), hint.take(By))
        port = ports.add(lambda it: it.index(layout.view(), layout.indexed[attribute]))
        return constant(cls(port, layout, attribute))


def _key_attribute(component: str, indexed: list[str], by: By | None) -> str:
    remedy = "give the field to search by `field(index=True)` or `field(unique=True)`"
    if not indexed:
        raise TypeError(f"`{component}` has no indexed field; {remedy}")
    known = ", ".join(indexed)
    if by is None:
        if len(indexed) > 1:
            raise TypeError(
                f"`{component}` has several indexed fields ({known}); "
                f'choose one, as in `Annotated[Index[{component}], By("{indexed[0]}")]`'
            )
        return indexed[0]
    if by.attribute not in indexed:
        raise TypeError(
            f"{shown(by.attribute)} is not among the indexed fields of `{component}` ({known}); "
            + remedy
        )
    return by.attribute


class Children(Parameter):
    """Lists the entities that are a `ChildOf` another."""

    def __init__(self, port: int) -> None:
        self._port = port

    def of(self, parent: Entity) -> list[Entity]:
        """Gives the parent's own children, in id order, as the tick began."""
        key = list(entity_id(parent).to_bytes(8, "little"))
        ids: list[Any] = indexes.find(self._port, key, key, False, _NO_LIMIT)[0]
        return ids

    @classmethod
    def _bind(cls, hint: Hint, ports: Ports) -> Fetch:
        return constant(cls(ports.add(lambda it: it.index(ChildOf._layout.view(), "parent"))))
