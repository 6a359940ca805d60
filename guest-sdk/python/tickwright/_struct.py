"""Classes that are the types of fields."""

import dataclasses
from typing import Any, ClassVar, dataclass_transform, get_type_hints

from ._field_hints import check_shared_names, field_types
from ._field_options import FieldOptions, field, options_of, shared_name
from ._rows import Codec, Members


@dataclass_transform(field_specifiers=(field, dataclasses.field))
class _StructType(type):
    """Makes each subclass a dataclass with slots, in which a misspelt member is an error."""

    def __new__(
        cls,
        class_name: str,
        bases: tuple[type, ...],
        namespace: dict[str, Any],
        /,
        *,
        kw_only: bool = False,
        **others: object,
    ) -> _StructType:
        if others:
            raise TypeError(
                f"a `Struct` is shared by its members alone; drop `{'`, `'.join(others)}` "
                f"from `{class_name}`"
            )
        plain: Any = super().__new__(cls, class_name, bases, namespace)
        # To add slots, `dataclass` makes the class a second time.
        if plain.__module__ == __name__ or "__dataclass_fields__" in namespace:
            unchanged: _StructType = plain
            return unchanged
        annotations = get_type_hints(plain, include_extras=True)
        made: type[Struct] = dataclasses.dataclass(slots=True, kw_only=kw_only)(plain)
        made._field_type = _members(made, annotations)
        return made


class Struct(metaclass=_StructType):
    """A dataclass that can be the type of a field, or of another struct's member.

    A member's default serves the constructor. The host knows only the default of a whole field.
    """

    __slots__ = ()
    _field_type: ClassVar[Members]


def _members(cls: type[Struct], annotations: dict[str, Any]) -> Members:
    members = dataclasses.fields(cls)
    for member in members:
        options = options_of(member)
        if options != FieldOptions(options.name):
            raise TypeError(
                f"`{cls.__name__}.{member.name}` is a member of a struct, so takes only a name "
                "and a default; put other options on a field of a component, resource or event"
            )
    check_shared_names(cls, [shared_name(member) for member in members])
    codec = Codec(cls, field_types(cls, annotations))
    spellings = (f"{shared_name(it)}: {codec.types[it.name].spelling}" for it in members)
    return Members(f"struct{{{', '.join(spellings)}}}", codec, codec.decode)
