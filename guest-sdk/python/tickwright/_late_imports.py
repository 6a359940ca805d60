"""Prepares the modules that a plugin's functions may import when they run.

Those of the project and of installed packages are stored as bytecode and not run, since running
one may do anything. Those of the standard library that the project needs are imported now, since
some take longer to load than a call may last.
"""

import importlib
import os
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from types import CodeType, FunctionType

from . import _bytecode, log
from ._import_scan import imports
from ._mounts import PROJECT, STANDARD_LIBRARY, is_project_or_package, relative

# Bounds the time of a build, which compiles these files on each save.
_MAX_SOURCE_BYTES = 2 << 20
# Importing this module of the standard library prints.
_NOT_IMPORTED_EARLY = "this"


def prepare(functions: Iterable[FunctionType]) -> None:
    """Follows the imports in these functions, and in the modules that they lead to."""
    search = _Search()
    packages = {it.__code__: it.__globals__.get("__package__") or "" for it in functions}
    for code, package in packages.items():
        if is_project_or_package(code.co_filename):
            search.scan(code, package, search.direct)
    search.finish()


class _Search:
    def __init__(self) -> None:
        # What the project imports goes first, with all that those modules need in order to load.
        self.direct: deque[str] = deque()
        # What packages import in their own functions, and so may never need.
        self._indirect: deque[str] = deque()
        # For each module that was found, the folders of its submodules.
        self._found: dict[str, list[str] | None] = {"": sys.path}
        self._listed: set[str] = set()
        self._source_bytes = 0
        self._left_out: list[str] = []

    def scan(self, code: CodeType, package: str, queue: deque[str]) -> None:
        is_own = code.co_filename.startswith(PROJECT)
        for name, in_function in imports(code, package):
            if is_own:
                queue.append(name or ".**")
            elif name is None:
                if package:
                    self._indirect.append(f"{package}.**")
            elif not in_function:
                queue.append(name)
            # A package's function that imports some other package is an optional feature.
            elif (top := name.partition(".")[0]) in sys.modules or self._found.get(top) is not None:
                self._indirect.append(name)

    def finish(self) -> None:
        while queue := self.direct or self._indirect:
            name = queue.popleft()
            package, _, member = name.rpartition(".")
            if member in ("*", "**"):
                queue.extend(self._list(name, package, member == "**", queue))
            else:
                self._find(name, queue)
        if self._left_out:
            log.warn(
                f"functions may import over {_MAX_SOURCE_BYTES >> 20} MiB of source, so "
                f"`{self._left_out[0]}` and {len(self._left_out) - 1} more modules are left out; "
                "import those that the plugin needs at the top of a file"
            )

    def _list(self, pattern: str, package: str, deep: bool, queue: deque[str]) -> Iterator[str]:
        """Gives a package's modules, and if `deep` a pattern for each folder in it."""
        if pattern in self._listed:
            return
        self._listed.add(pattern)
        folders = self._find(package, queue) if package else [PROJECT]
        prefix = f"{package}." if package else ""
        for folder in folders or ():
            if not is_project_or_package(f"{folder}/") or not os.path.isdir(folder):
                continue
            for entry in sorted(os.scandir(folder), key=lambda it: it.name):
                stem, ending = os.path.splitext(entry.name)
                if not stem.isidentifier() or stem.startswith("__"):
                    continue
                if ending == ".py":
                    yield prefix + stem
                elif not ending and entry.is_dir(follow_symlinks=False):
                    yield f"{prefix}{stem}.**" if deep else prefix + stem

    def _find(self, name: str, queue: deque[str]) -> list[str] | None:
        """Prepares a module and its parents. Gives its submodules' folders, if it exists."""
        if name not in self._found:
            parent = self._find(name.rpartition(".")[0], queue)
            self._found[name] = self._prepare(name, parent, queue) if parent else None
        return self._found[name]

    def _prepare(self, name: str, folders: list[str], queue: deque[str]) -> list[str] | None:
        if name in sys.modules:
            # `getattr` would run a module's `__getattr__`.
            return list(getattr(sys.modules[name], "__dict__", {}).get("__path__") or ())
        parent, _, last = name.rpartition(".")
        # With the whole name, a namespace package would look for its parent in `sys.modules`.
        spec = None if name in sys.builtin_module_names else PathFinder.find_spec(last, folders)
        if spec is None:
            return None
        file, inner = spec.origin or "", list(spec.submodule_search_locations or ())
        if file.startswith(STANDARD_LIBRARY):
            if queue is self.direct and name != _NOT_IMPORTED_EARLY:
                # A module that cannot load here fails in the same way when a function imports it.
                with suppress(Exception):
                    importlib.import_module(name)
        elif is_project_or_package(file) and file.endswith(".py") and os.path.isfile(file):
            self._store(name, file, name if inner else parent, queue)
        return inner

    def _store(self, name: str, file: str, package: str, queue: deque[str]) -> None:
        self._source_bytes += os.path.getsize(file)
        if self._source_bytes > _MAX_SOURCE_BYTES:
            self._left_out.append(name)
        elif code := _bytecode.store(file, level=1):
            self.scan(code, package, queue)
        elif file.startswith(PROJECT):
            log.warn(f"{relative(file)} does not compile, so importing it will raise an error")
