"""The types that a field can have, and how a value of each lies in a row."""

import struct
from abc import ABC, abstractmethod
from enum import Enum
from typing import Any

from ._checks import shown

_LENGTH = struct.Struct("<I")

PACKING_ERRORS = (struct.error, OverflowError, TypeError, ValueError)


def round_up(size: int, align: int) -> int:
    return -(-size // align) * align


class FieldType(ABC):
    def __init__(self, spelling: str, size: int, align: int) -> None:
        self.spelling = spelling
        self.size = size
        self.align = align

    @abstractmethod
    def read(self, rows: bytes, at: int) -> Any:
        """Decodes the value that starts at an offset."""

    @abstractmethod
    def write(self, value: Any) -> bytes:
        """Encodes a value up to the end of its used part, or raises a `ValueError`."""

    def write_whole(self, value: Any) -> bytes:
        return self.write(value).ljust(self.size, b"\0")

    def read_items(self, rows: bytes, at: int, count: int) -> list[Any]:
        return [self.read(rows, at + index * self.size) for index in range(count)]

    def write_items(self, values: Any) -> bytes:
        return b"".join(map(self.write_whole, values))

    def read_only(self) -> FieldType:
        """Gives the same type for rows that are not written back: its structs refuse changes."""
        return self

    def misfit(self, value: object, detail: str = "") -> ValueError:
        return ValueError(f"{shown(value)}{detail} does not fit {self.spelling}")


class Number(FieldType):
    """A field that `struct` packs and checks by itself."""

    def __init__(self, spelling: str, code: str) -> None:
        self.code = code
        self._struct = struct.Struct("<" + code)
        super().__init__(spelling, self._struct.size, self._struct.size)

    def read(self, rows: bytes, at: int) -> Any:
        return self._struct.unpack_from(rows, at)[0]

    def write(self, value: Any) -> bytes:
        try:
            return self._struct.pack(value)
        except PACKING_ERRORS:
            raise self.misfit(value) from None

    def read_items(self, rows: bytes, at: int, count: int) -> list[Any]:
        return list(struct.unpack_from(f"<{count}{self.code}", rows, at))

    def write_items(self, values: Any) -> bytes:
        try:
            return struct.pack(f"<{len(values)}{self.code}", *values)
        except PACKING_ERRORS:
            # One at a time, to name the culprit.
            return super().write_items(values)


class Flag(FieldType):
    """Not a `Number`, because `struct` would turn any object into a bool."""

    def __init__(self) -> None:
        super().__init__("bool", 1, 1)

    def read(self, rows: bytes, at: int) -> bool:
        return rows[at] != 0

    def write(self, value: Any) -> bytes:
        if value not in (False, True):
            raise self.misfit(value)
        return b"\1" if value else b"\0"


class Array(FieldType):
    def __init__(self, item: FieldType, length: int) -> None:
        super().__init__(f"[{item.spelling}; {length}]", item.size * length, item.align)
        self._item = item
        self._length = length

    def read(self, rows: bytes, at: int) -> list[Any]:
        return self._item.read_items(rows, at, self._length)

    def write(self, value: Any) -> bytes:
        if not isinstance(value, (list, tuple)) or len(value) != self._length:
            raise self.misfit(value)
        return self._item.write_items(value)

    def read_only(self) -> FieldType:
        return Array(self._item.read_only(), self._length)


class Bounded(FieldType):
    """A length and then the items, which start at the alignment."""

    def __init__(self, spelling: str, capacity: int, item_size: int = 1, align: int = 4) -> None:
        super().__init__(spelling, round_up(align + capacity * item_size, align), align)
        self.capacity = capacity

    def header(self, value: object, length: int) -> bytes:
        if length > self.capacity:
            raise self.misfit(value, f", of length {length},")
        return length.to_bytes(self.align, "little")


class Bytes(Bounded):
    def __init__(self, capacity: int) -> None:
        super().__init__(f"bytes<{capacity}>", capacity)

    def read(self, rows: bytes, at: int) -> bytes:
        return rows[at + 4 : at + 4 + _LENGTH.unpack_from(rows, at)[0]]

    def write(self, value: Any) -> bytes:
        if not isinstance(value, (bytes, bytearray)):
            raise self.misfit(value)
        return self.header(value, len(value)) + value


class Text(Bounded):
    def __init__(self, capacity: int) -> None:
        super().__init__(f"string<{capacity}>", capacity)

    def read(self, rows: bytes, at: int) -> str:
        return rows[at + 4 : at + 4 + _LENGTH.unpack_from(rows, at)[0]].decode()

    def write(self, value: Any) -> bytes:
        if not isinstance(value, str):
            raise self.misfit(value)
        encoded = value.encode()
        return self.header(value, len(encoded)) + encoded


class List(Bounded):
    def __init__(self, item: FieldType, capacity: int) -> None:
        spelling = f"list<{item.spelling}, {capacity}>"
        super().__init__(spelling, capacity, item.size, max(item.align, 4))
        self._item = item

    def read(self, rows: bytes, at: int) -> list[Any]:
        return self._item.read_items(rows, at + self.align, _LENGTH.unpack_from(rows, at)[0])

    def write(self, value: Any) -> bytes:
        if not isinstance(value, (list, tuple)):
            raise self.misfit(value)
        return self.header(value, len(value)) + self._item.write_items(value)

    def read_only(self) -> FieldType:
        return List(self._item.read_only(), self.capacity)


class Variants(FieldType):
    """An enum, whose members cross as their places in `names`."""

    def __init__(self, cls: type[Enum], names: list[str]) -> None:
        super().__init__(f"enum{{{', '.join(names)}}}", 1, 1)
        self._class = cls
        self._members = list(cls)
        # By name, because hashing a member runs Python code.
        self._places = {member.name: bytes([place]) for place, member in enumerate(cls)}

    def read(self, rows: bytes, at: int) -> Enum:
        return self._members[rows[at]]

    def write(self, value: Any) -> bytes:
        if type(value) is not self._class:
            raise ValueError(f"expected a member of `{self._class.__name__}`, not {shown(value)}")
        return self._places[value._name_]


class Option(FieldType):
    """A flag and then the value, which starts at the alignment."""

    def __init__(self, item: FieldType) -> None:
        super().__init__(f"option<{item.spelling}>", item.align + item.size, item.align)
        self._item = item
        self._present = b"\1".ljust(item.align, b"\0")

    def read(self, rows: bytes, at: int) -> Any:
        return self._item.read(rows, at + self.align) if rows[at] else None

    def write(self, value: Any) -> bytes:
        return b"" if value is None else self._present + self._item.write(value)

    def read_only(self) -> FieldType:
        return Option(self._item.read_only())
