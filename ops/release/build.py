"""Builds an archive, a Python wheel and their checksums for this machine, in target/dist."""

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
import tomllib
import venv
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from notices import third_party_notices

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
OUT = ROOT / "target/dist"
# pyproject.toml names a folder in here.
STAGING = ROOT / "target/release-files"
IS_WINDOWS = sys.platform == "win32"
# The manual, with the clients and the examples that it links to.
MANUAL = (
    "README.md",
    "LICENSE-*",
    "docs",
    "clients",
    "ops/Dockerfile",
    "ops/*.yaml",
    "systems/web",
    "tests/languages/*/inn/plugin.*",
)
# Each shell's script, where that shell looks for it under a prefix such as ~/.local.
COMPLETIONS = {
    "bash": "share/bash-completion/completions/tickwright",
    "zsh": "share/zsh/site-functions/_tickwright",
    "fish": "share/fish/vendor_completions.d/tickwright.fish",
    "powershell": "share/tickwright/tickwright.ps1",
}


def run(*command: str | Path, cwd: Path = ROOT, **variables: str) -> bytes:
    """Gives what the command prints. What it logs goes to the terminal."""
    return subprocess.check_output(command, cwd=cwd, env={**os.environ, **variables})


def install_maturin() -> Path:
    folder = ROOT / "target/release-tools"
    programs = folder / ("Scripts" if IS_WINDOWS else "bin")
    if not programs.exists():
        venv.create(folder, with_pip=True)
    project = tomllib.loads((HERE / "pyproject.toml").read_text("utf-8"))
    pip = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    run(programs / "python", *pip, *project["build-system"]["requires"])
    return programs / "maturin"


def make_lua_image(host: list[str], out: Path) -> None:
    """Has the host compile Lua's interpreter, so that a modder needs no C compiler for it."""
    out.mkdir(parents=True)
    with TemporaryDirectory() as scratch:
        project, cache = Path(scratch, "sample"), Path(scratch, "cache")
        run(*host, "new", project, "--lang", "lua")
        run(*host, "build", project, "--out", Path(scratch, "built"), TICKWRIGHT_CACHE=str(cache))
        (image,) = cache.glob("tools/lua-image-*/image.wasm")
        shutil.copyfile(image, out / image.parent.name)


def write_shared_files(host: list[str], target: str, prefix: Path) -> None:
    """Writes what both the wheel and the archive have beside the binary."""
    files = {path: run(*host, "completions", shell) for shell, path in COMPLETIONS.items()}
    for name in run("git", "ls-files", *MANUAL).decode().splitlines():
        files[f"share/doc/tickwright/{name}"] = (ROOT / name).read_bytes()
    files["share/doc/tickwright/THIRD-PARTY-NOTICES"] = third_party_notices(ROOT, target)
    for name, contents in files.items():
        (prefix / name).parent.mkdir(parents=True, exist_ok=True)
        (prefix / name).write_bytes(contents)


def make_archive(wheel: Path, target: str, shared: Path) -> None:
    """Takes the binary from the wheel, so that the two hold the same one."""
    name = f"tickwright-{wheel.name.split('-')[1]}-{target}"
    folder = STAGING / name
    shutil.copytree(shared, folder)
    binary = folder / ("tickwright.exe" if IS_WINDOWS else "tickwright")
    with zipfile.ZipFile(wheel) as files:
        (member,) = [it for it in files.namelist() if it.endswith(f"/scripts/{binary.name}")]
        binary.write_bytes(files.read(member))
    binary.chmod(0o755)
    shutil.make_archive(str(OUT / name), "zip" if IS_WINDOWS else "gztar", STAGING, name)


def write_checksums() -> None:
    for file in list(OUT.iterdir()):
        line = f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n"
        Path(f"{file}.sha256").write_bytes(line.encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profile", default="release", help="cargo's profile")
    parser.add_argument(
        "--host",
        help="a binary from this source to prepare files with, so that none is built first",
    )
    args = parser.parse_args()
    if IS_WINDOWS:
        # Otherwise the binary would need the Visual C++ runtime to be installed.
        os.environ["RUSTFLAGS"] = "-C target-feature=+crt-static"
    cargo_run = ["cargo", "run", "--locked", "--package=tickwright", f"--profile={args.profile}"]
    host = [os.path.abspath(args.host)] if args.host else [*cargo_run, "--"]
    target = run("rustc", "--print", "host-tuple").decode().strip()

    for folder in (OUT, STAGING):
        shutil.rmtree(folder, ignore_errors=True)
    images, shared = STAGING / "images", STAGING / "wheel/data"
    maturin = install_maturin()
    make_lua_image(host, images)
    write_shared_files(host, target, shared)
    run(
        maturin,
        "build",
        "--profile",
        args.profile,
        "--out",
        OUT,
        cwd=HERE,
        TICKWRIGHT_IMAGES=str(images),
    )
    (wheel,) = OUT.glob("*.whl")
    make_archive(wheel, target, shared)
    write_checksums()
    print(*sorted(OUT.iterdir()), sep="\n")


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"error: `{error.cmd[0]}` failed; see the errors above")
    except FileNotFoundError as error:
        sys.exit(f"error: {error}; a release needs Rust, a C compiler and git, in a checkout")
