"""Blocks of rows by id, kept in the plugin's memory so that most look-ups need no call to the host.

The interface's `cache` gives the rules.
"""

from ._host import cache, data

_ID_BITS = 10
_ID_MASK = (1 << _ID_BITS) - 1
# A block begins with a two-byte number for each of its ids.
_HEADER_BYTES = 2 << _ID_BITS
_ID_BYTES = 8
# Writes go to the host once they take this much, so that a flood meets its limit.
_MAX_UNSENT_BYTES = 16 << 10

type Block = tuple[memoryview, memoryview]
"""For each id, 0 or the number of its row from 1; and the rows."""


class Cache:
    """The rows that one port has been given."""

    __slots__ = ("_blocks", "_ids", "_lone_entity", "_port", "_reads", "_row_bytes", "_rows")

    def __init__(self, port: int, row_bytes: int) -> None:
        self._port = port
        self._row_bytes = row_bytes
        self._blocks: dict[int, Block] = {}
        # The last entity whose row came without a block.
        self._lone_entity = 0
        self._reads = 0
        # The writes that have yet to go to the host.
        self._ids: list[int] = []
        self._rows = bytearray()

    def begin_call(self) -> None:
        """Drops the blocks if they have gone stale since the last call."""
        if self._blocks and not cache.is_valid(self._port):
            self._blocks.clear()
        _IN_USE.append(self)

    def end_call(self) -> None:
        self.send_writes()
        if self._reads:
            cache.count_reads(self._port, self._reads)
            self._reads = 0
        _IN_USE.remove(self)

    def get(self, entity: int) -> bytes | None:
        """Gives a copy of the entity's row, if it has one."""
        self._reads += 1
        block = self._blocks.get(entity >> _ID_BITS) or self._fetch(entity)
        if not isinstance(block, tuple):
            return block
        end = block[0][entity & _ID_MASK]
        size = self._row_bytes
        return block[1][(end - 1) * size : end * size].tobytes() if end else None

    def set(self, entity: int, row: bytes) -> bool:
        """Writes a row, and says whether the entity has the component."""
        block = self._blocks.get(entity >> _ID_BITS) or (
            row if entity == self._lone_entity else self._fetch(entity)
        )
        if isinstance(block, bytes):
            return data.set(self._port, [entity], list(row)) == 1
        # A write that finds nothing counts too.
        self._ids.append(entity)
        self._rows += row
        if len(self._ids) * _ID_BYTES + len(self._rows) >= _MAX_UNSENT_BYTES:
            self.send_writes()
        return block is not None and self._patch(block, entity, row)

    def set_many(self, entities: list[int], rows: bytes) -> int:
        self.send_writes()
        if self._blocks:
            size = self._row_bytes
            for index, entity in enumerate(entities):
                if block := self._blocks.get(entity >> _ID_BITS):
                    self._patch(block, entity, rows[index * size : (index + 1) * size])
        return data.set(self._port, entities, list(rows))

    def send_writes(self) -> None:
        if self._ids:
            data.set(self._port, self._ids, list(self._rows))
            self._ids.clear()
            self._rows.clear()

    def _patch(self, block: Block, entity: int, row: bytes) -> bool:
        end = block[0][entity & _ID_MASK]
        if end:
            block[1][(end - 1) * self._row_bytes : end * self._row_bytes] = row
        return end != 0

    def _fetch(self, entity: int) -> Block | bytes | None:
        """Gives the entity's block, its row alone, or nothing."""
        kind, packed = cache.fetch(self._port, entity)
        if kind is cache.Fetched.MISSING:
            return None
        if kind is cache.Fetched.ROW:
            self._lone_entity = entity
            return packed
        whole = memoryview(bytearray(packed))
        block = whole[:_HEADER_BYTES].cast("H"), whole[_HEADER_BYTES:]
        self._blocks[entity >> _ID_BITS] = block
        return block


_IN_USE: list[Cache] = []


def send_all_writes() -> None:
    """Hands over the writes of all of this call's look-ups, so that a search sees them."""
    for each in _IN_USE:
        each.send_writes()
