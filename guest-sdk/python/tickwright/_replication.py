"""What a class or a field says of players' clients."""

from typing import Literal

from ._checks import choice, real, text
from ._host import declarations

type Audience = Literal["nobody", "owner", "nearby", "everybody"]


class Replication:
    def __init__(
        self,
        replicate: Audience | None = None,
        precision: float | None = None,
        importance: float | None = None,
        about: str | None = None,
        from_clients: bool = False,
    ) -> None:
        audiences = declarations.Audience
        self._audience = None if replicate is None else choice(audiences, replicate, "`replicate`")
        self._precision = None if precision is None else real(precision, "`precision`")
        self._importance = None if importance is None else real(importance, "`importance`")
        self._about = None if about is None else text(about, "`about`")
        self._from_clients = from_clients

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Replication) and vars(self) == vars(other)

    def declare(self, view: declarations.View, field: str) -> None:
        """An empty name stands for the whole class."""
        if self._audience is not None:
            view.replicate(field, self._audience)
        if self._precision is not None:
            view.precision(field, self._precision)
        if self._importance is not None:
            view.importance(self._importance)
        if self._about is not None:
            view.about(self._about)
        if self._from_clients:
            view.from_clients()
