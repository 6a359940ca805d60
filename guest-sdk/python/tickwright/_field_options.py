"""What an author can say about a field, beyond its type."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any, overload

from ._checks import names, text
from ._replication import Audience, Replication


@dataclasses.dataclass(frozen=True)
class FieldOptions:
    name: str | None = None
    require: bool = False
    was: tuple[str, ...] = ()
    replication: Replication = dataclasses.field(default_factory=Replication)
    index: bool = False
    unique: bool = False


def options_of(of: dataclasses.Field[Any]) -> FieldOptions:
    options: FieldOptions = of.metadata.get(FieldOptions, FieldOptions())
    return options


def shared_name(of: dataclasses.Field[Any]) -> str:
    name = options_of(of).name
    return of.name if name is None else name


@overload
def field[T](
    *,
    default: T,
    name: str = ...,
    was: str | Iterable[str] = ...,
    replicate: Audience = ...,
    precision: float = ...,
    index: bool = ...,
    unique: bool = ...,
) -> T: ...
@overload
def field[T](
    *,
    default_factory: Callable[[], T],
    name: str = ...,
    was: str | Iterable[str] = ...,
    replicate: Audience = ...,
    precision: float = ...,
    index: bool = ...,
    unique: bool = ...,
) -> T: ...
@overload
def field(
    *,
    require: bool = ...,
    name: str = ...,
    was: str | Iterable[str] = ...,
    replicate: Audience = ...,
    precision: float = ...,
    index: bool = ...,
    unique: bool = ...,
) -> Any: ...
def field(
    *,
    default: Any = dataclasses.MISSING,
    default_factory: Any = dataclasses.MISSING,
    require: bool = False,
    name: str | None = None,
    was: str | Iterable[str] = (),
    replicate: Audience | None = None,
    precision: float | None = None,
    index: bool = False,
    unique: bool = False,
) -> Any:
    """Gives a field options.

    Args:
        default: Its value in the constructor, and in rows that were made without it.
        default_factory: Makes that value, for a list or a struct.
        require: Uses a field that some other view defines.
        name: What the host calls it, if not by the attribute's name.
        was: Names that it had before.
        replicate: Which players are sent it.
        precision: Clients get its floats as multiples of this, in fewer bytes.
        index: Lets an `Index` search by this field of a component.
        unique: The same, and no two entities may have one value there, other than the default.
    """
    if require and not (default is default_factory is dataclasses.MISSING):
        raise TypeError("a required field takes its default from whoever defines it")
    if name is not None:
        text(name, "`name`")
    formers, replication = tuple(names(was, "`was`")), Replication(replicate, precision)
    options = FieldOptions(name, require, formers, replication, bool(index or unique), bool(unique))
    return dataclasses.field(
        default=default, default_factory=default_factory, metadata={FieldOptions: options}
    )
