"""Finds the type of a field from its annotation."""

import dataclasses
import enum
import re
from typing import Any

from ._checks import shown, unsigned
from ._fields import Array, Bytes, FieldType, Flag, List, Number, Option, Text, Variants
from ._hints import Capacity, Entity, Hint, Length

_INTEGERS = {
    "u8": "B",
    "u16": "H",
    "u32": "I",
    "u64": "Q",
    "i8": "b",
    "i16": "h",
    "i32": "i",
    "i64": "q",
}
_NUMBERS = {int: _INTEGERS, float: {"f32": "f", "f64": "d"}}
_MAX_VARIANTS = 256
# Beyond ASCII, the host decides what is a letter.
_NAME = re.compile(r"([\w.-]|[^\x00-\x7f])+")


def field_types(cls: Any, annotations: dict[str, Any]) -> dict[str, FieldType]:
    """Gives the type of each field of a dataclass, by its attribute."""
    types = {}
    for each in dataclasses.fields(cls):
        try:
            types[each.name] = _field_type(Hint(annotations[each.name]))
        except (TypeError, ValueError) as error:
            raise TypeError(f"`{cls.__name__}.{each.name}`: {error}") from None
    return types


def check_shared_names(cls: type, names: list[str]) -> None:
    """Checks the names of members or variants, since a stray comma would spell another type."""
    for name in names:
        if not _NAME.fullmatch(name):
            raise TypeError(
                f"`{cls.__name__}` cannot share the name {shown(name)}; "
                "use letters, digits, `_`, `-` or `.`"
            )
        if names.count(name) > 1:
            raise TypeError(f"`{cls.__name__}` shares the name `{name}` twice; rename one")


def _field_type(hint: Hint) -> FieldType:
    optional = hint.take_optional()
    found = _recognise(hint)
    hint.finish()
    return Option(found) if optional else found


def _recognise(hint: Hint) -> FieldType:
    if hint.origin is bool:
        return Flag()
    if hint.origin is Entity:
        return Number("entity", "Q")
    for spelling, code in _NUMBERS.get(hint.origin, {}).items():
        if spelling in hint.marks:
            return Number(spelling, code)
    if hint.origin is list and (length := hint.take(Length)):
        return Array(_field_type(hint.only_argument()), unsigned(length.items, 32, "a length"))
    if hint.origin in (list, str, bytes) and (capacity := hint.take(Capacity)):
        items = unsigned(capacity.items, 32, "a capacity")
        if hint.origin is list:
            return List(_field_type(hint.only_argument()), items)
        return Text(items) if hint.origin is str else Bytes(items)
    if hint.is_a(enum.Enum):
        return _variants(hint.origin)
    # A subclass of `Struct` has worked out its own type.
    if isinstance(members := getattr(hint.origin, "_field_type", None), FieldType):
        return members
    raise TypeError(
        f"`{hint.name}` has no fixed size; use bool, u8 to u64, i8 to i64, f32, f64, Entity, "
        "Annotated[str, Capacity(N)], Annotated[bytes, Capacity(N)], "
        "Annotated[list[T], Capacity(N)], Annotated[list[T], Length(N)], T | None, "
        "or a subclass of Struct or Enum"
    )


def _variants(cls: type[enum.Enum]) -> Variants:
    if issubclass(cls, enum.Flag):
        raise TypeError(f"`{cls.__name__}` is a `Flag`; use an `Enum`, or a `Struct` of bools")
    if not 1 <= len(cls) <= _MAX_VARIANTS:
        raise TypeError(f"give `{cls.__name__}` from 1 to {_MAX_VARIANTS} members, not {len(cls)}")
    names = [it.value if isinstance(it.value, str) else it.name.lower() for it in cls]
    check_shared_names(cls, names)
    return Variants(cls, names)
