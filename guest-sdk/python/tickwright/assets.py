"""Read-only files from `assets/`. Names use `/`.

A change to the assets gives every system new instances, so it is safe for a system to keep what it
read, parsed, with `functools.cache`. The top level reads the project's files at build time.
"""

import os

from . import _stage
from ._checks import text, unsigned
from ._host import assets as _assets
from ._mounts import ASSETS

__all__ = ["read", "size"]


def size(name: str) -> int | None:
    """Gives the size in bytes, if there is such an asset."""
    name = text(name, "`name`")
    if not _stage.building:
        return _assets.size(name)
    file = ASSETS + name
    # The host knows an asset by one spelling only.
    is_asset = os.path.normpath(file) == file and os.path.isfile(file)
    return os.path.getsize(file) if is_asset else None


def read(name: str, offset: int = 0, length: int = 0xFFFFFFFF) -> bytes | None:
    """Gives at most `length` bytes from `offset` on, if there is such an asset."""
    name = text(name, "`name`")
    offset, length = unsigned(offset, 64, "`offset`"), unsigned(length, 32, "`length`")
    if not _stage.building:
        return _assets.read(name, offset, length)
    if size(name) is None:
        return None
    with open(ASSETS + name, "rb") as stream:
        return stream.read()[offset : offset + length]
