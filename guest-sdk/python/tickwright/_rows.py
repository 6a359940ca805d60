"""Turns packed rows into objects and back.

As `dataclasses` does for `__init__`, it writes the source of each class's loops: a loop over
the fields inside the loop over the rows would take several times as long.
"""

from collections.abc import Callable, Sequence
from struct import Struct
from typing import Any, NoReturn

from ._checks import shown
from ._fields import PACKING_ERRORS, FieldType, Number, round_up
from ._mounts import SDK

# The file of the written source, which marks its frames as the SDK's.
_GENERATED = f"{SDK}<rows>"

type Decoder = Callable[[bytes, int], list[Any]]
"""Takes packed rows and their number."""


class Codec:
    """The rows of one class, with its fields laid out in order as in a C struct."""

    def __init__(self, cls: type, types: dict[str, FieldType]) -> None:
        self._class = cls
        self.types = types
        self.offsets: dict[str, int] = {}
        end = 0
        for name, kind in types.items():
            self.offsets[name] = round_up(end, kind.align)
            end = self.offsets[name] + kind.size
        self.align = max((kind.align for kind in types.values()), default=1)
        self.row_bytes = round_up(end, self.align)
        self.decode = self._decoder(None)
        self.decode_read_only = self._decoder(_read_only_twin(cls, list(types)))
        self._encode = self._encoder()

    def encode(self, values: Sequence[Any]) -> bytes:
        """Packs values that come from the author."""
        for value in values:
            if not isinstance(value, self._class):
                raise TypeError(f"expected a `{self._class.__name__}`, not {shown(value)}")
        return self.encode_decoded(values)

    def encode_decoded(self, values: Sequence[Any]) -> bytes:
        """Packs values that are known to be of the class."""
        try:
            return self._encode(values)
        except PACKING_ERRORS:
            # Field by field, to name the culprit.
            for value in values:
                for name in self.types:
                    self.encode_field(name, getattr(value, name))
            raise

    def encode_field(self, name: str, value: object) -> bytes:
        try:
            return self.types[name].write_whole(value)
        except ValueError as error:
            raise ValueError(f"`{self._class.__name__}.{name}`: {error}") from None

    def _struct(self, code_of_others: str) -> Struct:
        codes, end = "<", 0
        for name, kind in self.types.items():
            code = kind.code if isinstance(kind, Number) else f"{kind.size}{code_of_others}"
            codes += f"{self.offsets[name] - end}x{code}"
            end = self.offsets[name] + kind.size
        return Struct(f"{codes}{self.row_bytes - end}x")

    def _decoder(self, twin: type | None) -> Decoder:
        scope: dict[str, Any] = {"new": object.__new__, "cls": self._class, "twin": twin}
        scope["unpack"] = self._struct("x").iter_unpack
        numbers, steps = "", ["row = new(cls)"]
        for index, (name, kind) in enumerate(self.types.items()):
            if isinstance(kind, Number):
                numbers += f"number{index}, "
                steps.append(f"row.{name} = number{index}")
            else:
                scope[f"read{index}"] = (kind.read_only() if twin else kind).read
                at = f"len(rows) * {self.row_bytes} + {self.offsets[name]}"
                steps.append(f"row.{name} = read{index}(packed, {at})")
        if twin:
            steps.append("row.__class__ = twin")
        loop = f"({numbers}) in unpack(packed)" if numbers else "_ in range(count)"
        source = (
            "def decode(packed, count):\n"
            "    rows = []\n"
            f"    for {loop}:\n"
            f"        {'; '.join(steps)}; rows.append(row)\n"
            "    return rows"
        )
        exec(compile(source, _GENERATED, "exec"), scope)
        decode: Decoder = scope["decode"]
        return decode

    def _encoder(self) -> Callable[[Sequence[Any]], bytes]:
        scope: dict[str, Any] = {"pack": self._struct("s").pack}
        parts = []
        for index, (name, kind) in enumerate(self.types.items()):
            scope[f"write{index}"] = kind.write
            parts.append(f"row.{name}" if isinstance(kind, Number) else f"write{index}(row.{name})")
        source = f"lambda rows: b''.join([pack({', '.join(parts)}) for row in rows])"
        code = compile(source, _GENERATED, "eval")
        encode: Callable[[Sequence[Any]], bytes] = eval(code, scope)
        return encode


class Members(FieldType):
    """A struct, which lies in its field as a row of its own class would."""

    def __init__(self, spelling: str, codec: Codec, decode: Decoder) -> None:
        super().__init__(spelling, codec.row_bytes, codec.align)
        self._codec = codec
        self._decode = decode

    def read(self, rows: bytes, at: int) -> Any:
        return self._decode(rows[at : at + self.size], 1)[0]

    def write(self, value: Any) -> bytes:
        return self.write_items((value,))

    def read_items(self, rows: bytes, at: int, count: int) -> list[Any]:
        return self._decode(rows[at : at + count * self.size], count)

    def write_items(self, values: Any) -> bytes:
        try:
            return self._codec.encode(values)
        except TypeError as error:
            raise ValueError(error) from None

    def read_only(self) -> FieldType:
        return Members(self.spelling, self._codec, self._codec.decode_read_only)


def _read_only_twin(cls: type, fields: list[str]) -> type:
    """Makes the class of rows that are not written back, so that a write is not silently lost."""

    def refuse(_row: object, name: str, _value: object) -> NoReturn:
        raise AttributeError(
            f"`{cls.__name__}.{name}` is read-only here; "
            "declare write access with `Mut`, or change a copy"
        )

    def writable_copy(row: object) -> tuple[object, ...]:
        return object.__new__, (cls,), (None, {name: getattr(row, name) for name in fields})

    namespace = {
        "__slots__": (),
        "__module__": cls.__module__,
        "__setattr__": refuse,
        "__reduce__": writable_copy,
        # Passing for the original keeps `==` and `dataclasses.replace` working.
        "__class__": cls,
    }
    return type.__new__(type(cls), cls.__name__, (cls,), namespace)
