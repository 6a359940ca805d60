"""The vocabulary of annotations, and how one is taken apart."""

from dataclasses import dataclass
from types import NoneType
from typing import Annotated, Any, NewType, TypeAliasType, Union, get_args, get_origin

Entity = NewType("Entity", int)
"""Names one entity for ever: an id is never reused, so a stale one finds nothing."""

NOBODY = Entity(0)
"""The id of no entity, and the default of an `Entity` field."""

type u8 = Annotated[int, "u8"]
type u16 = Annotated[int, "u16"]
type u32 = Annotated[int, "u32"]
type u64 = Annotated[int, "u64"]
type i8 = Annotated[int, "i8"]
type i16 = Annotated[int, "i16"]
type i32 = Annotated[int, "i32"]
type i64 = Annotated[int, "i64"]
type f32 = Annotated[float, "f32"]
type f64 = Annotated[float, "f64"]


@dataclass(frozen=True)
class Capacity:
    """Bounds a field, as in `Annotated[str, Capacity(32)]`. A string counts bytes of UTF-8."""

    items: int


@dataclass(frozen=True)
class Length:
    """Makes a field a fixed array, as in `Annotated[list[f32], Length(3)]`."""

    items: int


@dataclass(frozen=True)
class Access:
    """What `Mut`, `Snapshot` and `State` add to a type."""

    name: str


type Mut[T] = Annotated[T, Access("Mut")]
"""Write access to a component or resource."""

type Snapshot[T] = Annotated[T, Access("Snapshot")]
"""Reads a component or resource as it was at the start of the tick, and waits for no writer."""

type State[T] = Annotated[T, Access("State")]
"""A resource that only this system sees, and that outlasts reloads and faults."""


class Hint:
    """An annotation with its aliases expanded. Marks are taken from it as they are understood."""

    def __init__(self, annotation: Any) -> None:
        self.marks: list[object] = []
        self.optional = False
        while (inner := self._peel(annotation)) is not annotation:
            annotation = inner
        self.origin: Any = get_origin(annotation) or annotation
        self.arguments: tuple[Any, ...] = get_args(annotation)

    def _peel(self, annotation: Any) -> Any:
        origin: Any = get_origin(annotation)
        arguments = get_args(annotation)
        if annotation is None:
            return NoneType
        if isinstance(annotation, TypeAliasType):
            return annotation.__value__
        if isinstance(origin, TypeAliasType):
            given = dict(zip(origin.__type_params__, arguments, strict=True))
            body = origin.__value__
            return body[tuple(given[parameter] for parameter in body.__parameters__)]
        if origin is Annotated:
            self.marks += arguments[1:]
            return arguments[0]
        if origin is Union and len(arguments) == 2 and NoneType in arguments:
            self.optional = True
            return arguments[1 - arguments.index(NoneType)]
        return annotation

    @property
    def name(self) -> str:
        return str(getattr(self.origin, "__name__", self.origin))

    def is_a(self, base: type) -> bool:
        return isinstance(self.origin, type) and issubclass(self.origin, base)

    def only_argument(self) -> Hint:
        if len(self.arguments) != 1:
            raise TypeError(f"`{self.name}` takes one type, as in `{self.name}[T]`")
        return Hint(self.arguments[0])

    def take[M](self, kind: type[M]) -> M | None:
        for mark in self.marks:
            if isinstance(mark, kind):
                self.marks.remove(mark)
                return mark
        return None

    def take_optional(self) -> bool:
        optional, self.optional = self.optional, False
        return optional

    def finish(self) -> None:
        """Refuses what would otherwise be ignored. Other libraries' marks are left alone."""
        if self.optional:
            raise TypeError(f"`{self.name}` cannot be optional here")
        for mark in self.marks:
            if type(mark).__module__.startswith("tickwright."):
                spelt = mark.name if isinstance(mark, Access) else type(mark).__name__
                raise TypeError(f"`{spelt}` does not apply to `{self.name}` here")
