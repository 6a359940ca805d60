"""Batches of entities."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from types import NoneType
from typing import Any

from ._data import Component, Layout, layout_of
from ._hints import Entity, Hint
from ._host import data
from ._parameter import Call, Fetch, Mode, Parameter, Ports, take_mode


class With[T: Component]:
    """Only entities that have `T`."""


class Without[T: Component]:
    """Only entities that lack `T`."""


class Changed[T: Component]:
    """Only entities on which `T` was added, or altered by another system, since this one last ran.

    Of several such filters, any one is enough. With no such entity the system is skipped.
    """


@dataclass(frozen=True, slots=True)
class _Column:
    holds: object
    port: int
    layout: Layout | None = None
    """Entity ids have none."""
    writable: bool = False


class Query[Row, *Filters](Parameter):
    """One batch of the entities that match. Iterate over it for their rows.

    `Row` is `Entity`, a component `T`, `Mut[T]`, `Snapshot[T]`, one of the last three `| None`,
    or a `tuple` of those. It is `None` in a query that only counts. Any number of `With`,
    `Without` and `Changed` may follow.

    A system has at most one query, and is called once for each batch; with no entities and no
    events, it is not called. Changes to `Mut` rows go to the host when it returns.
    """

    __slots__ = ("_columns", "_count", "_dt", "_in_tuples", "_loaded")

    def __init__(self, columns: list[_Column], in_tuples: bool, call: Call) -> None:
        self._columns = columns
        self._in_tuples = in_tuples
        self._count = call.rows
        self._dt = call.dt
        self._loaded: dict[int, list[Any] | None] = {}
        call.finishers.append(self._write_back)

    @property
    def dt(self) -> float:
        """Seconds of simulated time since these entities last had their turn in this system.

        Integrate by this, and the system keeps its speed however seldom it runs.
        """
        return self._dt

    @property
    def entities(self) -> Sequence[Entity]:
        """The ids of the batch. `Row` must include `Entity`."""
        return self._whole(Entity)

    def column[T: Component](self, component: type[T]) -> Sequence[T]:
        """Gives one component of `Row` for the whole batch, and decodes no other.

        It is empty if the component is optional and the batch lacks it.
        """
        return self._whole(component)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Row]:
        columns = [self._load(column) or repeat(None, self._count) for column in self._columns]
        rows: Iterator[Any] = zip(*columns, strict=False) if self._in_tuples else iter(columns[0])
        return rows

    def _whole(self, holds: Any) -> tuple[Any, ...]:
        for column in self._columns:
            if column.holds is holds:
                return tuple(self._load(column) or ())
        raise TypeError(f"add `{holds.__name__}` to the query's row to use it")

    def _load(self, column: _Column) -> list[Any] | None:
        if column.holds is NoneType:
            return None
        if column.port not in self._loaded:
            self._loaded[column.port] = self._read(column)
        return self._loaded[column.port]

    def _read(self, column: _Column) -> list[Any] | None:
        if column.layout is None:
            return data.entities(column.port)
        packed = data.read_column(column.port)
        decode = column.layout.decode if column.writable else column.layout.decode_read_only
        return None if packed is None else decode(packed, self._count)

    def _write_back(self) -> None:
        for column in self._columns:
            if column.writable and column.layout and (rows := self._loaded.get(column.port)):
                data.write_column(column.port, list(column.layout.encode_decoded(rows)))

    @classmethod
    def _bind(cls, hint: Hint, ports: Ports) -> Fetch:
        if not hint.arguments:
            raise TypeError("say what the query holds, as in `Query[Mut[Health]]`")
        row, *filters = map(Hint, hint.arguments)
        in_tuples = row.origin is tuple
        if in_tuples:
            row.finish()
            if not row.arguments:
                raise TypeError("the row is an empty tuple; a query that only counts has `None`")
        parts = map(Hint, row.arguments) if in_tuples else [row]
        columns = [_bind_column(part, ports) for part in parts]
        for each in filters:
            _bind_filter(each, ports)
        return lambda call: cls(columns, in_tuples, call)


def _bind_column(hint: Hint, ports: Ports) -> _Column:
    # `None` never asks for the ids, but declaring them makes it a query even with no filter.
    if hint.origin in (Entity, NoneType):
        hint.finish()
        return _Column(hint.origin, ports.add(lambda it: it.entities()))
    if hint.origin in (With, Without, Changed):
        raise TypeError(f"`{hint.name}` goes after the row, as in `Query[Entity, {hint.name}[T]]`")
    mode, optional = take_mode(hint), hint.take_optional()
    layout = layout_of(hint, Component)
    port = ports.add(lambda it: it.column(layout.view(), mode, optional))
    return _Column(hint.origin, port, layout, mode is Mode.WRITE)


def _bind_filter(hint: Hint, ports: Ports) -> None:
    if hint.origin not in (With, Without, Changed):
        raise TypeError(
            f"`{hint.name}` is not `With`, `Without` or `Changed`; "
            "a row of several parts is a tuple, as in `Query[tuple[A, B]]`"
        )
    hint.finish()
    layout = layout_of(hint.only_argument(), Component)
    if hint.origin is With:
        ports.add(lambda it: it.with_(layout.view()))
    elif hint.origin is Without:
        ports.add(lambda it: it.without(layout.view()))
    else:
        ports.add(lambda it: it.changed(layout.view()))
