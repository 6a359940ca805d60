"""Where the build mounts folders. A running system sees only `ASSETS`, also within `PROJECT`."""

import re

STANDARD_LIBRARY = "/python/"
BINDINGS = "/world/"
PROJECT = "/0/"
SDK = "/1/"
TOOL_SUPPORT = "/bundled/"
ASSETS = "/assets/"

# Folders of installed packages are numbered from 2.
_SOURCE = re.compile(r"/(python|\d+)/")


def is_sdk(file: str) -> bool:
    return file.startswith((SDK, BINDINGS, TOOL_SUPPORT))


def is_package(file: str) -> bool:
    """Tells whether a path is in a folder of installed packages."""
    return bool(_SOURCE.match(file)) and not file.startswith((STANDARD_LIBRARY, PROJECT, SDK))


def relative(file: str) -> str:
    """Gives a file's path within the project, its packages' folder or the standard library."""
    mount = _SOURCE.match(file)
    return file[mount.end() :] if mount else file
