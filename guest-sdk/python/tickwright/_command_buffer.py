"""Single commands, which collect here and go to the host together."""

from struct import Struct

from ._host import commands

# Enough to make the call to the host cheap, and few enough for a flood to meet its limit.
_MAX_BYTES = 16 << 10
_pack_port_and_id = Struct("<BQ").pack


class CommandBuffer:
    """The commands of the present call that have not been submitted."""

    __slots__ = ("_bytes", "_id_step", "_next_id")

    def __init__(self) -> None:
        self._bytes = bytearray()
        # The next spawn's id, which is 0 until the host has been asked.
        self._next_id = 0
        self._id_step = 0

    def spawn(self, port: int, rows: bytes) -> int:
        """Queues a spawn, and gives its id."""
        if not self._next_id:
            self._next_id, self._id_step = commands.next_ids()
        entity = self._next_id
        self._next_id += self._id_step
        self._bytes.append(port)
        self._bytes += rows
        if len(self._bytes) >= _MAX_BYTES:
            self.hand_over()
        return entity

    def push(self, port: int, entity: int, row: bytes = b"") -> None:
        """Queues an insert or, with no `row`, a removal or a despawn."""
        self._bytes += _pack_port_and_id(port, entity) + row
        if len(self._bytes) >= _MAX_BYTES:
            self.hand_over()

    def hand_over(self) -> None:
        """Submits what is queued, and leaves the next ids to the host.

        It must come before any other call that makes commands or takes ids, to keep their order.
        """
        if self._bytes:
            commands.submit(list(self._bytes))
            self._bytes.clear()
        self._next_id = 0


BUFFER = CommandBuffer()
