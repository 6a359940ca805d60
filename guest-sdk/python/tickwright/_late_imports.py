"""Prepares the modules that a plugin's functions may import when they run.

A library can take longer to load than a call may last, so the standard library's modules, and the
installed ones that the project names, are imported now. The project's own modules, and those that
are only a guess, are stored as bytecode and not run, since running one may change the plugin.
"""

import gc
import importlib
import os
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from inspect import getattr_static
from types import CodeType, FunctionType

from . import _bytecode, log
from ._import_scan import imports
from ._mounts import PROJECT, STANDARD_LIBRARY, is_package, relative

# Bounds the time of a build, which compiles the stored files on each save.
_MAX_SOURCE_BYTES = 2 << 20


def prepare() -> None:
    """Follows the imports in all the plugin's functions, and in the modules that they lead to."""
    search = _Search()
    for code, package in _functions():
        if code.co_filename.startswith(PROJECT):
            search.scan(code, package, named=True)
    search.drain(named=True)
    # Listed again, since the packages that were just imported have functions too.
    for code, package in _functions():
        if is_package(code.co_filename):
            search.scan(code, package, named=False)
    search.drain(named=False)
    if search.left_out:
        log.warn(
            f"functions may import over {_MAX_SOURCE_BYTES >> 20} MiB of source, so "
            f"`{search.left_out[0]}` and {len(search.left_out) - 1} more modules are left out; "
            "import those that the plugin needs at the top of a file"
        )


def _functions() -> Iterator[tuple[CodeType, str]]:
    """Gives the code of each function that has been defined since the image, with its package."""
    functions = (it for it in gc.get_objects() if type(it) is FunctionType)
    yield from {it.__code__: it.__globals__.get("__package__") or "" for it in functions}.items()


class _Search:
    """Finds modules by name. One is `named` if the project's import statements lead to it.

    The queues hold modules' names, `a.*` for those in the package `a`, and `a.**` for all below it.
    The package with an empty name is the project.
    """

    def __init__(self) -> None:
        self.left_out: list[str] = []
        self._named: deque[str] = deque()
        self._guessed: deque[str] = deque()
        # For each module that was looked for, the folders of its submodules.
        self._found: dict[str, list[str] | None] = {"": sys.path}
        self._listed: set[str] = set()
        self._source_bytes = 0

    def scan(self, code: CodeType, package: str, *, named: bool) -> None:
        is_own = code.co_filename.startswith(PROJECT)
        for name, in_function in imports(code, package):
            if name is None:
                if is_own or package:
                    self._guessed.append(".**" if is_own else f"{package}.**")
            elif is_own and named and not name.endswith("*"):
                self._named.append(name)
            # A package's function that imports one that is not in use is an optional feature.
            elif is_own or not in_function or self._is_in_use(name.partition(".")[0]):
                self._guessed.append(name)

    def drain(self, *, named: bool) -> None:
        queue = self._named if named else self._guessed
        while queue:
            name = queue.popleft()
            if name.endswith("*"):
                queue.extend(self._list(name))
            else:
                self._find(name, named)

    def _is_in_use(self, name: str) -> bool:
        return name in sys.modules or name in self._found

    def _list(self, pattern: str) -> Iterator[str]:
        """Gives a package's modules, and for `**` a pattern for each folder in it."""
        if pattern in self._listed:
            return
        self._listed.add(pattern)
        package, _, stars = pattern.rpartition(".")
        folders = self._find(package, named=False) if package else [PROJECT]
        prefix = f"{package}." if package else ""
        for folder in folders or ():
            if folder.startswith(PROJECT) or is_package(folder):
                for name, is_folder in _modules_in(folder):
                    yield f"{prefix}{name}.**" if is_folder and stars == "**" else prefix + name

    def _find(self, name: str, named: bool) -> list[str] | None:
        """Prepares a module and its parents. Gives its submodules' folders, if it exists."""
        if name not in self._found:
            # Set first, so that the scan of a package finds it in use.
            self._found[name] = None
            if parent := self._find(name.rpartition(".")[0], named):
                self._found[name] = self._prepare(name, parent, named)
        return self._found[name]

    def _prepare(self, name: str, folders: list[str], named: bool) -> list[str] | None:
        parent, _, last = name.rpartition(".")
        if name in sys.modules or name in sys.builtin_module_names:
            return _folders_of(name)
        # With the whole name, a namespace package would look for its parent in `sys.modules`.
        if (spec := PathFinder.find_spec(last, folders)) is None:
            return None
        inner = list(spec.submodule_search_locations or ())
        file = spec.origin or next(iter(inner), "")
        is_wanted = file.startswith(STANDARD_LIBRARY) or (named and is_package(file))
        if is_wanted and _try_import(name):
            return _folders_of(name)
        is_source = file.endswith(".py") and os.path.isfile(file)
        if is_source and (file.startswith(PROJECT) or is_package(file)):
            self._store(name, file, name if inner else parent, named)
        return inner

    def _store(self, name: str, file: str, package: str, named: bool) -> None:
        self._source_bytes += os.path.getsize(file)
        if self._source_bytes > _MAX_SOURCE_BYTES:
            self.left_out.append(name)
        elif code := _bytecode.store(file, level=1):
            self.scan(code, package, named=named)
        elif file.startswith(PROJECT):
            log.warn(f"{relative(file)} does not compile, so importing it will raise an error")


def _try_import(name: str) -> bool:
    parent, _, last = name.rpartition(".")
    # Importing a submodule would run a parent that has failed, or replace the parent's attribute.
    if parent and (parent not in sys.modules or _has(sys.modules[parent], last)):
        return False
    # A module that fails here raises its error again if a function ever imports it.
    with suppress(Exception, SystemExit):
        importlib.import_module(name)
    return name in sys.modules


def _has(module: object, attribute: str) -> bool:
    missing = object()
    return getattr_static(module, attribute, missing) is not missing


def _folders_of(name: str) -> list[str]:
    # `getattr` would load a lazy module.
    return list(getattr_static(sys.modules.get(name), "__path__", None) or ())


def _modules_in(folder: str) -> Iterator[tuple[str, bool]]:
    """Gives the names that could be imported from a folder, each with whether it is a folder."""
    # `pkgutil` would miss namespace packages, and an unreadable folder has nothing to import.
    with suppress(OSError):
        for entry in sorted(os.scandir(folder), key=lambda it: it.name):
            is_folder = entry.is_dir(follow_symlinks=False)
            name, ending = os.path.splitext(entry.name)
            if name.isidentifier() and name[:2] != "__" and ending == ("" if is_folder else ".py"):
                yield name, is_folder
