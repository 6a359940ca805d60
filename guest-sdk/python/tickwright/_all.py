"""Every entity that matches, in one call."""

from typing import Any

from ._columns import Changed, Column, Table, bind_columns, split_row
from ._data import Layout
from ._hints import Hint
from ._host import data
from ._parameter import Call, Fetch, Ports


class All[Row, *Filters](Table[Row]):
    """Every entity that matches, all at once: to count, sort or compare them.

    `Row` and the filters are as in a `Query`, apart from `Changed`. A system may have several, and
    is called also when they are empty. No tier, realm or budget narrows them. Only a serial system
    with no `Query` can write through one.
    """

    __slots__ = ("_call",)

    def __init__(self, columns: list[Column], in_tuples: bool, count: int, call: Call) -> None:
        self._columns = columns
        self._in_tuples = in_tuples
        self._count = count
        self._call = call
        self._loaded = {}

    def _present(self, column: Column) -> tuple[Any, ...]:
        return tuple(row for row in self._load(column) or () if row is not None)

    def _read(self, column: Column) -> list[Any]:
        port, layout = column.port, column.layout
        if layout is None:
            return data.entities(port)
        packed = data.read_column(port) or b""
        if column.writable:
            rows = layout.decode(packed, self._count)
            self._call.finishers.append(lambda: _write_back(port, layout, rows, packed))
        else:
            rows = layout.decode_read_only(packed, self._count)
        if not column.optional:
            return rows
        return [row if has else None for has, row in zip(data.presence(port), rows, strict=True)]

    @classmethod
    def _bind(cls, hint: Hint, ports: Ports) -> Fetch:
        parts, _, filters = split_row(hint)
        if any(each.origin is Changed for each in filters):
            raise TypeError("an `All` has every entity that matches; put `Changed` in a `Query`")
        port = ports.add(lambda it: it.all(len(parts) + len(filters)))
        columns, in_tuples = bind_columns(hint, ports)
        return lambda call: cls(columns, in_tuples, data.count(port), call)


def _write_back(port: int, layout: Layout, rows: list[Any], before: bytes) -> None:
    after = layout.encode_decoded(rows)
    if after != before:
        data.write_column(port, list(after))
