"""Uses the release in target/dist as a new modder would, with no Rust and an empty cache.

It prints how long each step took. It fails if a step does, and never for being slow.
"""

import argparse
import json
import os
import queue
import shutil
import subprocess
import sys
import threading
import time
import venv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

DIST = Path(__file__).resolve().parent.parent.parent / "target/dist"
IS_WINDOWS = sys.platform == "win32"
# Only there to end a check that has already failed.
PATIENCE_SECONDS = 600


@contextmanager
def timed(step: str) -> Iterator[None]:
    start = time.monotonic()
    yield
    print(f"{time.monotonic() - start:6.1f} s  {step}", flush=True)


class Host:
    """A running `tickwright`, whose log and events are read by the line."""

    def __init__(self, command: list[str], folder: Path, environment: dict[str, str]) -> None:
        self.lines: queue.Queue[str | None] = queue.Queue()
        self.seen: list[str] = []
        self.process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        for line in self.process.stdout or []:
            self.lines.put(line)
        self.lines.put(None)

    def wait_for(self, words: str) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            try:
                line = self.lines.get(timeout=1)
            except queue.Empty:
                continue
            if line is None:
                break
            self.seen.append(line)
            if words in line:
                return
        sys.exit(f"error: the host never said `{words}`, but only:\n{''.join(self.seen)}")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


def fresh_environment(scratch: Path, language: str) -> dict[str, str]:
    """Lua must need no other program. TypeScript needs Node, and gets all of PATH but Rust."""
    folders = [] if language == "lua" else os.get_exec_path()
    kept = [it for it in folders if not shutil.which("cargo", path=it)]
    return {
        **os.environ,
        "PATH": os.pathsep.join(kept or [str(scratch)]),
        "TICKWRIGHT_CACHE": str(scratch / "cache"),
        "npm_config_cache": str(scratch / "npm"),
        # A killed `dev` leaves its temporary folder behind.
        **dict.fromkeys(("TMPDIR", "TMP"), str(scratch)),
    }


def check_first_plugin(binary: str, language: str, scratch: Path) -> None:
    scratch.mkdir()
    environment = fresh_environment(scratch, language)
    flags = ["--json", "--state=saved", "--admin=127.0.0.1:0", "--listen=127.0.0.1:0"]
    host = None
    try:
        with timed(f"{language}: from `new` to a live plugin"):
            new = [binary, "new", "drift", "--lang", language]
            subprocess.run(new, cwd=scratch, env=environment, check=True, capture_output=True)
            host = Host([binary, "dev", "drift", *flags], scratch, environment)
            host.wait_for("100 entities are moving")
        with timed(f"{language}: from a save until the new build logs, which it does each second"):
            source = scratch / "drift" / f"plugin.{language}"
            source.write_bytes(source.read_bytes().replace(b"are moving", b"have moved"))
            host.wait_for("100 entities have moved")
        # One is saved a second after each deploy.
        host.wait_for('"event":"snapshot"')
    finally:
        if host:
            host.kill()
    show = [binary, "--log", "error", "snapshot", "saved"]
    saved = subprocess.check_output(show, cwd=scratch, env=environment)
    if json.loads(saved)["entities"] != 100:
        sys.exit(f"error: the killed host's world is not whole: {saved.decode()}")


def install_wheel(folder: Path) -> str:
    (wheel,) = DIST.glob("*.whl")
    programs = folder / ("Scripts" if IS_WINDOWS else "bin")
    venv.create(folder, with_pip=True)
    pip = [str(programs / "python"), "-m", "pip", "install", "--disable-pip-version-check"]
    with timed("pip install"):
        subprocess.run([*pip, "--quiet", "--no-index", str(wheel)], check=True)
    return str(programs / "tickwright")


def check_archive(folder: Path, wheels_binary: str) -> None:
    (archive,) = DIST.glob("*.zip" if IS_WINDOWS else "*.tar.gz")
    shutil.unpack_archive(archive, folder)
    (unpacked,) = folder.iterdir()
    binaries = (str(unpacked / "tickwright"), wheels_binary)
    versions = {subprocess.check_output([it, "--version"]) for it in binaries}
    if len(versions) != 1:
        sys.exit(f"error: the archive and the wheel differ: {versions}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lang", nargs="+", choices=["lua", "ts"], default=["lua", "ts"])
    languages = parser.parse_args().lang
    if not any(DIST.glob("*.whl")):
        sys.exit(f"error: `{DIST}` holds no release; run ops/release/build.py first")
    with TemporaryDirectory(prefix="tickwright check ", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder)
        binary = install_wheel(scratch / "venv")
        check_archive(scratch / "archive", binary)
        for language in languages:
            check_first_plugin(binary, language, scratch / language)


if __name__ == "__main__":
    main()
