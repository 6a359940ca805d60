"""The columns and filters that a `Query` and an `All` have in common."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from types import NoneType
from typing import Any

from ._data import Component, Layout, layout_of
from ._hints import Entity, Hint
from ._parameter import Mode, Parameter, Ports, take_mode


class With[T: Component]:
    """Only entities that have `T`."""


class Without[T: Component]:
    """Only entities that lack `T`."""


class Changed[T: Component]:
    """Only entities on which `T` was added, or altered by another system, since this one last ran.

    Of several such filters, any one is enough. With no such entity the system is skipped.
    """


@dataclass(frozen=True, slots=True)
class Column:
    holds: object
    port: int
    layout: Layout | None = None
    """Entity ids have none."""
    writable: bool = False
    optional: bool = False


class Table[Row](Parameter):
    """Rows of entities. Each column is fetched and decoded on first use."""

    __slots__ = ("_columns", "_count", "_in_tuples", "_loaded")
    _columns: list[Column]
    _count: int
    _in_tuples: bool
    _loaded: dict[int, list[Any] | None]

    @property
    def entities(self) -> Sequence[Entity]:
        """The ids. `Row` must include `Entity`."""
        return self._whole(Entity)

    def column[T: Component](self, component: type[T]) -> Sequence[T]:
        """Gives one component of `Row` for all of the rows, and decodes no other.

        An optional one is left out for the entities that lack it.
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
                return self._present(column)
        raise TypeError(f"add `{holds.__name__}` to the query's row to use it")

    def _present(self, column: Column) -> tuple[Any, ...]:
        return tuple(self._load(column) or ())

    def _load(self, column: Column) -> list[Any] | None:
        if column.holds is NoneType:
            return None
        if column.port not in self._loaded:
            self._loaded[column.port] = self._read(column)
        return self._loaded[column.port]

    @abstractmethod
    def _read(self, column: Column) -> list[Any] | None:
        """Gives an item for each row, or `None` if no row has one."""


def split_row(hint: Hint) -> tuple[list[Hint], bool, list[Hint]]:
    """Gives the parts of the row, whether they are in a tuple, and the filters."""
    if not hint.arguments:
        raise TypeError(f"say what the query holds, as in `{hint.name}[Mut[Health]]`")
    row, *filters = map(Hint, hint.arguments)
    if row.origin is not tuple:
        return [row], False, filters
    row.finish()
    if not row.arguments:
        raise TypeError("the row is an empty tuple; a query that only counts has `None`")
    return list(map(Hint, row.arguments)), True, filters


def bind_columns(hint: Hint, ports: Ports) -> tuple[list[Column], bool]:
    """Adds an access for each part of the row and each filter."""
    parts, in_tuples, filters = split_row(hint)
    columns = [_bind_column(part, ports, hint.name) for part in parts]
    for each in filters:
        _bind_filter(each, ports, hint.name)
    return columns, in_tuples


def _bind_column(hint: Hint, ports: Ports, owner: str) -> Column:
    if hint.origin is NoneType:
        hint.finish()
        return Column(NoneType, ports.add(lambda it: it.counts()))
    if hint.origin is Entity:
        hint.finish()
        return Column(Entity, ports.add(lambda it: it.entities()))
    if hint.origin in (With, Without, Changed):
        example = f"{owner}[Entity, {hint.name}[T]]"
        raise TypeError(f"`{hint.name}` goes after the row, as in `{example}`")
    mode, optional = take_mode(hint), hint.take_optional()
    layout = layout_of(hint, Component)
    port = ports.add(lambda it: it.column(layout.view(), mode, optional))
    return Column(hint.origin, port, layout, mode is Mode.WRITE, optional)


def _bind_filter(hint: Hint, ports: Ports, owner: str) -> None:
    if hint.origin not in (With, Without, Changed):
        raise TypeError(
            f"`{hint.name}` is not `With`, `Without` or `Changed`; "
            f"a row of several parts is a tuple, as in `{owner}[tuple[A, B]]`"
        )
    hint.finish()
    layout = layout_of(hint.only_argument(), Component)
    if hint.origin is With:
        ports.add(lambda it: it.with_(layout.view()))
    elif hint.origin is Without:
        ports.add(lambda it: it.without(layout.view()))
    else:
        ports.add(lambda it: it.changed(layout.view()))
