"""Batches of entities."""

from typing import Any

from ._columns import Column, Table, bind_columns
from ._hints import Hint
from ._host import data
from ._parameter import Call, Fetch, Ports


class Query[Row, *Filters](Table[Row]):
    """One batch of the entities that match. Iterate over it for their rows.

    `Row` is `Entity`, a component `T`, `Mut[T]`, `Snapshot[T]`, one of the last three `| None`,
    or a `tuple` of those. It is `None` in a query that only counts. Any number of `With`,
    `Without` and `Changed` may follow.

    A system has at most one query, and is called once for each batch; with no entities and no
    events, it is not called. Changes to `Mut` rows go to the host when it returns. To count or sort
    all of the entities, take an `All`.
    """

    __slots__ = ("_dt",)

    def __init__(self, columns: list[Column], in_tuples: bool, call: Call) -> None:
        self._columns = columns
        self._in_tuples = in_tuples
        self._count = call.rows
        self._dt = call.dt
        self._loaded = {}
        call.finishers.append(self._write_back)

    @property
    def dt(self) -> float:
        """Seconds of simulated time since these entities last had their turn in this system.

        Integrate by this, and the system keeps its speed however seldom it runs.
        """
        return self._dt

    def _read(self, column: Column) -> list[Any] | None:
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
        columns, in_tuples = bind_columns(hint, ports)
        return lambda call: cls(columns, in_tuples, call)
