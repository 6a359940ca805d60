"""Read-only files from `assets/` beside the plugins. Names use `/`.

Only a running system can read them. A change to the assets gives every system new instances,
so it is safe to keep what was read, parsed, with `functools.cache`.
"""

from ._checks import text, unsigned
from ._host import assets as _assets

__all__ = ["read", "size"]


def size(name: str) -> int | None:
    """Gives the size in bytes, if there is such an asset."""
    return _assets.size(text(name, "`name`"))


def read(name: str, offset: int = 0, length: int = 0xFFFFFFFF) -> bytes | None:
    """Gives at most `length` bytes from `offset` on, if there is such an asset."""
    return _assets.read(
        text(name, "`name`"), unsigned(offset, 64, "`offset`"), unsigned(length, 32, "`length`")
    )
