"""Checks on arguments for the host. The bindings trap on a wrong one without saying which."""

import operator
import reprlib
from array import array
from collections.abc import Iterable
from enum import Enum


def shown(value: object) -> str:
    """Gives a value as an error message shows it."""
    return reprlib.repr(value)


def printable(value: object) -> str:
    """Gives any value as a string that the bindings accept."""
    return str(value).encode(errors="backslashreplace").decode()


def unsigned(value: int, bits: int, what: str) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{what} must be an int, not {shown(value)}") from None
    if not 0 <= number < 1 << bits:
        raise ValueError(f"{what} must be from 0 to {(1 << bits) - 1}, not {shown(value)}")
    return number


def real(value: float, what: str) -> float:
    if not isinstance(value, (int, float)):
        raise TypeError(f"{what} must be a number, not {shown(value)}")
    return float(value)


def text(value: str, what: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{what} must be a str, not {shown(value)}")
    # Raises on a lone surrogate.
    value.encode()
    return value


def payload(value: str | bytes, what: str) -> list[int]:
    if isinstance(value, str):
        return list(value.encode())
    if not isinstance(value, (bytes, bytearray, memoryview)):
        raise TypeError(f"{what} must be a str or bytes, not {shown(value)}")
    return list(bytes(value))


def entity_id(entity: int) -> int:
    return unsigned(entity, 64, "an entity id")


def entity_ids(entities: Iterable[int]) -> list[int]:
    given = list(entities)
    try:
        return array("Q", given).tolist()
    except TypeError, OverflowError:
        return [entity_id(entity) for entity in given]


def names(value: str | Iterable[str], what: str) -> list[str]:
    """Takes one name or several."""
    return [text(name, what) for name in ([value] if isinstance(value, str) else value)]


def choice[E: Enum](cases: type[E], value: str, what: str) -> E:
    """Gives the case of an enum in the bindings that a string names."""
    known = {case.name.lower().replace("_", "-"): case for case in cases}
    if value not in known:
        raise ValueError(f"{what} must be one of {', '.join(known)}, not {shown(value)}")
    return known[value]
