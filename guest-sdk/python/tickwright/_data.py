"""The classes that are shared with the host."""

import dataclasses
from typing import Any, ClassVar, Literal, Self, dataclass_transform, get_type_hints

from ._checks import choice, text, unsigned
from ._field_hints import field_types
from ._field_options import field, options_of, shared_name
from ._hints import Hint
from ._host import declarations
from ._replication import Audience, Replication
from ._rows import Codec

type _Hooks = tuple[declarations.HookFallback, int]
"""What becomes of an event that a hook has not had, and after how many ticks."""


class Layout(Codec):
    """All that the host is told about a class."""

    def __init__(
        self,
        cls: type[Data],
        annotations: dict[str, Any],
        name: str,
        require: bool,
        replication: Replication,
        hooks: _Hooks | None,
        *,
        persist: bool,
        durable: bool,
    ) -> None:
        super().__init__(cls, field_types(cls, annotations))
        self._kind = cls._kind
        self._name = name
        self._require = require
        self._replication = replication
        self._hooks = hooks
        self._persist = persist
        self._durable = durable
        self._fields = dataclasses.fields(cls)
        self._defaults = {each.name: self._encode_default(each) for each in self._fields}
        # The shared name of each indexed field, by its attribute.
        self.indexed = {it.name: shared_name(it) for it in self._fields if options_of(it).index}
        if self.indexed and not issubclass(cls, Component):
            raise TypeError(f"`{cls.__name__}` is not a `Component`; drop `index` and `unique`")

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
        self._replication.declare(view, "")
        if self._persist:
            view.persist()
        if self._durable:
            view.durable()
        if self._hooks is not None:
            view.allow_hooks(*self._hooks)
        for each in self._fields:
            name, options = shared_name(each), options_of(each)
            spelling, offset = self.types[each.name].spelling, self.offsets[each.name]
            default = self._defaults[each.name]
            if not default and (options.require or self._require):
                view.require(name, spelling, offset)
            else:
                view.define(name, spelling, offset, list(default))
            for former in options.was:
                view.renamed_from(name, former)
            options.replication.declare(view, name)
            if options.index:
                view.index(name, options.unique)
        return view


def _hooks(cls: type, fallback: str | None, wait_ticks: int | None) -> _Hooks | None:
    if fallback is None and wait_ticks is None:
        return None
    if not issubclass(cls, Event):
        raise TypeError(f"`{cls.__name__}` is not an `Event`; drop `hooks` and `wait_ticks`")
    if fallback is None:
        raise TypeError('say what follows `wait_ticks`, with `hooks="pass"` or `hooks="drop"`')
    ticks = 0 if wait_ticks is None else unsigned(wait_ticks, 32, "`wait_ticks`")
    return choice(declarations.HookFallback, fallback, "`hooks`"), ticks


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
        precision: float | None = None,
        importance: float | None = None,
        about: str | None = None,
        from_clients: bool = False,
        persist: bool = False,
        durable: bool = False,
        hooks: Literal["pass", "drop"] | None = None,
        wait_ticks: int | None = None,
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
        allowed = _hooks(made, hooks, wait_ticks)
        replication = Replication(replicate, precision, importance, about, from_clients)
        made._layout = Layout(
            made, annotations, name, require, replication, allowed, persist=persist, durable=durable
        )
        return made


class Data(metaclass=_DataType):
    """A dataclass that the host has a description of. Subclass one of its four kinds.

    Class keywords:
        name: What plugins share it by.
        require: Some other view defines the name, and each field that has no default here.
        replicate: Which players are sent all of its fields.
        precision: Clients get its floats as multiples of this, in fewer bytes.
        importance: Entities with it are sent this many times as often, when a budget is short.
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
    """Data on an entity. With no fields it is a tag.

    Further class keywords:
        persist: It is saved with any character that it is on, or on a child of.
    """

    __slots__ = ()
    _kind = declarations.DataKind.COMPONENT


class Resource(Data):
    """One value for the world."""

    __slots__ = ()
    _kind = declarations.DataKind.RESOURCE


class Event(Data):
    """A message between systems.

    Further class keywords:
        hooks: Lets systems take a `Hook` of it. One that a hook has not had in time goes on with
            `"pass"`, and is cancelled with `"drop"`.
        wait_ticks: How long it waits for a hook. The default is 0.
        about: With `replicate`, the entity field that decides which clients get it.
        from_clients: Clients may send it. The host fills in its field `player` with the sender.
        durable: Neither consumers nor clients get it until no crash can undo its tick.
    """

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
