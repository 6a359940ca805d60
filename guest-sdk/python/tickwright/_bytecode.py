"""Keeps compiled modules in memory, and imports them when their files are no longer mounted."""

import marshal
import os
import random
import sys
import zlib
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from types import CodeType, ModuleType

_FILES: dict[str, bytes] = {}
_FOLDERS: set[str] = set()
# The stored folders that are imported from. The others are still mounted, and hold more.
_SERVED: set[str] = set()


def store(file: str, *, level: int) -> CodeType | None:
    """Compiles a file, and keeps it at this level of compression.

    A file that does not compile gives `None`. Its source is kept, for an import to raise the error.
    """
    with open(file, "rb") as stream:
        source = stream.read()
    try:
        code = compile(source, file, "exec", dont_inherit=True)
    except SyntaxError, RecursionError, MemoryError:
        code = None
    file = os.path.abspath(file)
    _FILES[file] = zlib.compress(marshal.dumps(code or source), level)
    while (file := os.path.dirname(file)) != "/":
        _FOLDERS.add(file)
    return code


def serve() -> None:
    """Imports from memory in place of every folder that something has been stored from."""
    _SERVED.update(_FOLDERS)
    if _Finder not in sys.path_hooks:
        sys.path_hooks.insert(0, _Finder)
    # The finders in the cache hold listings of what was mounted before.
    sys.path_importer_cache.clear()


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        stored: CodeType | bytes = marshal.loads(zlib.decompress(_FILES[self.path]))
        if isinstance(stored, bytes):
            return compile(stored, self.path, "exec", dont_inherit=True)
        return stored

    def exec_module(self, module: ModuleType) -> None:
        # Only an instance's first import runs the module, so it must not use the call's numbers.
        state = random.getstate()
        random.seed(0)
        try:
            super().exec_module(module)
        finally:
            random.setstate(state)


class _Finder:
    """Stands for one folder of `sys.path` or of a package, so that their order still decides."""

    def __init__(self, folder: str) -> None:
        self._folder = os.path.abspath(folder)
        if self._folder not in _SERVED:
            raise ImportError(f"no module is stored from {folder}")

    def find_spec(self, name: str, target: ModuleType | None = None, /) -> ModuleSpec | None:
        stem = f"{self._folder}/{name.rpartition('.')[2]}"
        for file in (f"{stem}/__init__.py", f"{stem}.py"):
            if file in _FILES:
                return spec_from_file_location(name, file, loader=_Loader(name, file))
        if stem not in _SERVED:
            return None
        namespace = ModuleSpec(name, None)
        namespace.submodule_search_locations = [stem]
        return namespace

    def iter_modules(self, prefix: str = "") -> Iterator[tuple[str, bool]]:
        """Serves `pkgutil`, with each module's name and whether it is a package."""
        for file in sorted(_FILES):
            stem = file.removesuffix(".py").removesuffix("/__init__")
            folder, _, name = stem.rpartition("/")
            if folder == self._folder:
                yield prefix + name, file.endswith("/__init__.py")
