"""The classes that are shared with the host."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Literal, Self, dataclass_transform, get_type_hints, overload

from ._checks import choice, names, text
from ._fields import field_type
from ._hints import Hint
from ._host import declarations
from ._rows import Codec

type Audience = Literal["nobody", "owner", "nearby", "everybody"]


@dataclasses.dataclass(frozen=True)
class _FieldOptions:
    name: str | None = None
    require: bool = False
    was: Iterable[str] = ()
    audience: declarations.Audience | None = None


def _audience(replicate: Audience | None) -> declarations.Audience | None:
    return None if replicate is None else choice(declarations.Audience, replicate, "`replicate`")


@overload
def field[T](
    *,
    default: T,
    name: str = ...,
    was: str | Iterable[str] = ...,
    replicate: Audience = ...,
) -> T: ...
@overload
def field[T](
    *,
    default_factory: Callable[[], T],
    name: str = ...,
    was: str | Iterable[str] = ...,
    replicate: Audience = ...,
) -> T: ...
@overload
def field(
    *,
    require: bool = ...,
    name: str = ...,
    was: str | Iterable[str] = ...,
    replicate: Audience = ...,
) -> Any: ...
def field(
    *,
    default: Any = dataclasses.MISSING,
    default_factory: Any = dataclasses.MISSING,
    require: bool = False,
    name: str | None = None,
    was: str | Iterable[str] = (),
    replicate: Audience | None = None,
) -> Any:
    """Gives a field options.

    Args:
        default: Its value in the constructor, and in rows that were made without it.
        default_factory: Makes that value, for a list.
        require: Uses a field that some other view defines.
        name: What the host calls it, if not by the attribute's name.
        was: Names that it had before.
        replicate: Which players are sent it.
    """
    if require and not (default is default_factory is dataclasses.MISSING):
        raise TypeError("a required field takes its default from whoever defines it")
    if name is not None:
        text(name, "`name`")
    options = _FieldOptions(name, require, names(was, "`was`"), _audience(replicate))
    return dataclasses.field(
        default=default, default_factory=default_factory, metadata={_FieldOptions: options}
    )


class Layout(Codec):
    """All that the host is told about a class."""

    def __init__(
        self,
        cls: type[Data],
        annotations: dict[str, Any],
        name: str,
        require: bool,
        replicate: Audience | None,
    ) -> None:
        self._kind = cls._kind
        self._name = name
        self._require = require
        self._audience = _audience(replicate)
        fields = dataclasses.fields(cls)
        types = {}
        for each in fields:
            try:
                types[each.name] = field_type(Hint(annotations[each.name]))
            except (TypeError, ValueError) as error:
                raise TypeError(f"`{cls.__name__}.{each.name}`: {error}") from None
        super().__init__(cls, types)
        self._options = {it.name: it.metadata.get(_FieldOptions, _FieldOptions()) for it in fields}
        self._defaults = {each.name: self._encode_default(each) for each in fields}

    def _encode_default(self, of: dataclasses.Field[Any]) -> bytes:
        if of.default_factory is not dataclasses.MISSING:
            return self.encode_field(of.name, of.default_factory())
        return b"" if of.default is dataclasses.MISSING else self.encode_field(of.name, of.default)

    def default_row(self) -> bytes:
        row = b""
        for attribute, default in self._defaults.items():
            row = row.ljust(self.offsets[attribute], b"\0") + default
        return row.ljust(self.row_bytes, b"\0")

    def view(self) -> declarations.View:
        view = declarations.View(self._kind, self._name, self.row_bytes)
        if self._require:
            view.require_name()
        if self._audience is not None:
            view.replicate("", self._audience)
        for attribute, options in self._options.items():
            name = attribute if options.name is None else options.name
            spelling, offset = self._types[attribute].spelling, self.offsets[attribute]
            default = self._defaults[attribute]
            if not default and (options.require or self._require):
                view.require(name, spelling, offset)
            else:
                view.define(name, spelling, offset, list(default))
            for former in options.was:
                view.renamed_from(name, former)
            if options.audience is not None:
                view.replicate(name, options.audience)
        return view


@dataclass_transform(field_specifiers=(field, dataclasses.field))
class _DataType(type):
    """Makes each subclass a dataclass with slots, in which a misspelt field is an error."""

    def __new__(
        cls,
        class_name: str,
        bases: tuple[type, ...],
        namespace: dict[str, Any],
        /,
        *,
        name: str | None = None,
        require: bool = False,
        replicate: Audience | None = None,
        kw_only: bool = False,
    ) -> _DataType:
        plain: Any = super().__new__(cls, class_name, bases, namespace)
        # To add slots, `dataclass` makes the class a second time.
        if plain.__module__ == __name__ or "__dataclass_fields__" in namespace:
            unchanged: _DataType = plain
            return unchanged
        if name is None and not issubclass(plain, Settings):
            raise TypeError(f'give `{class_name}` a name, as in `name="game.{class_name.lower()}"`')
        name = "settings" if name is None else text(name, "`name`")
        annotations = get_type_hints(plain, include_extras=True)
        made: type[Data] = dataclasses.dataclass(slots=True, kw_only=kw_only)(plain)
        made._layout = Layout(made, annotations, name, require, replicate)
        return made


class Data(metaclass=_DataType):
    """A dataclass that the host has a description of. Subclass one of its four kinds.

    Class keywords:
        name: What plugins share it by.
        require: Some other view defines the name, and each field that has no default here.
        replicate: Which players are sent all of its fields.
        kw_only: As for a dataclass.
    """

    __slots__ = ()
    _kind: ClassVar[declarations.DataKind]
    _layout: ClassVar[Layout]

    @classmethod
    def defaults(cls) -> Self:
        """Gives a value with each field at the default that this class gives it, or else zero."""
        value: Self = cls._layout.decode(cls._layout.default_row(), 1)[0]
        return value


class Component(Data):
    """Data on an entity. With no fields it is a tag."""

    __slots__ = ()
    _kind = declarations.DataKind.COMPONENT


class Resource(Data):
    """One value for the world."""

    __slots__ = ()
    _kind = declarations.DataKind.RESOURCE


class Event(Data):
    """A message between systems."""

    __slots__ = ()
    _kind = declarations.DataKind.EVENT


class Settings(Data):
    """Keys of `[plugins.NAME]` in the config. It needs no name."""

    __slots__ = ()
    _kind = declarations.DataKind.SETTINGS


def layout_of(hint: Hint, kind: type[Data]) -> Layout:
    """Gives the layout of the class that an annotation names, once its marks have been taken."""
    if not hint.is_a(kind) or hint.origin is kind:
        raise TypeError(f"`{hint.name}` is not a subclass of `{kind.__name__}`")
    hint.finish()
    layout: Layout = hint.origin._layout
    return layout
