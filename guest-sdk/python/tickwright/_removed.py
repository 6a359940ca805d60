"""Entities that have lost a component."""

from dataclasses import dataclass

from ._data import Component, layout_of
from ._events import Taken, take_limit
from ._hints import Entity, Hint
from ._host import events
from ._parameter import Fetch, Ports


@dataclass(slots=True)
class Removal[T]:
    """One entity's loss of a component."""

    entity: Entity
    despawned: bool
    """Whether the entity went with it."""
    value: T
    """The last that it had."""


class Removed[T: Component](Taken[Removal[T]]):
    """The entities that have lost `T` since this system last ran, by a removal or a despawn.

    They wait and overflow as `Events` do, and take a `Limit` in the same way.
    """

    __slots__ = ()

    @property
    def dropped(self) -> int:
        """How many this system lost just before these, because their queue overflowed."""
        return events.dropped(self._port)

    def _items(self) -> list[Removal[T]]:
        if self._taken is None:
            ids, despawned, packed = events.take_removed(self._port)
            values = self._layout.decode_read_only(packed, len(ids))
            self._taken = [
                Removal(Entity(entity), flag != 0, value)
                for entity, flag, value in zip(ids, despawned, values, strict=True)
            ]
        return self._taken

    @classmethod
    def _bind(cls, hint: Hint, ports: Ports) -> Fetch:
        layout = layout_of(hint.only_argument(), Component)
        limit = take_limit(hint)
        port = ports.add(lambda it: it.removed(layout.view(), limit))
        return lambda _: cls(port, layout)
