"""Collects the licences of the crates in the binary, which must travel with it."""

import json
import subprocess
from collections import defaultdict
from pathlib import Path

NOTICE_NAMES = ("licen", "copying", "copyright", "notice")
HEADER = """The tickwright binary holds the packages below, under these licences.

It also holds Lua 5.4 (MIT), from the crate lua-src, compiled with wasi-libc (MIT, Apache-2.0 or
Apache-2.0 WITH LLVM-exception, and parts under BSD-2-Clause and CC0).
"""


def third_party_notices(root: Path, target: str) -> bytes:
    """Gives each distinct text once, under the packages that have it."""

    def cargo(*arguments: str) -> bytes:
        return subprocess.check_output(["cargo", *arguments, "--locked"], cwd=root)

    tree = cargo("tree", "--package=tickwright", "--edges=no-dev", "--prefix=none")
    used = {tuple(line.split()[:2]) for line in tree.decode().splitlines()}
    packages = json.loads(cargo("metadata", "--format-version=1", "--filter-platform", target))
    holders: dict[str, list[str]] = defaultdict(list)
    for package in packages["packages"]:
        if package["source"] is None or (package["name"], f"v{package['version']}") not in used:
            continue
        folder = Path(package["manifest_path"]).parent
        files = sorted(
            it
            for it in folder.rglob("*")
            if it.name.lower().startswith(NOTICE_NAMES) and it.is_file()
        )
        texts = [it.read_text("utf-8", errors="replace").strip() for it in files]
        for text in dict.fromkeys(texts or ["These packages carry no file with their licence."]):
            holders[text].append(f"{package['name']} {package['version']} ({package['license']})")
    sections = ["\n".join([*names, "", text, ""]) for text, names in holders.items()]
    return f"\n{'=' * 100}\n".join([HEADER, *sections]).encode()
