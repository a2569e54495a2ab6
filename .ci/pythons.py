"""The supported versions of CPython that are on the path, in pyenv, or to be had through micromamba."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

Version = tuple[int, ...]

_PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))
OLDEST: Version = tuple(map(int, _PROJECT["project"]["requires-python"].removeprefix(">=").split(".")))
# A build without the GIL cannot load an abi3 wheel.
_PRINT_VERSION = """
import sys, sysconfig, ensurepip
assert sys.implementation.name == "cpython" and sys.version_info.releaselevel == "final"
assert not sysconfig.get_config_var("Py_GIL_DISABLED")
print(*sys.version_info[:2])
"""


def find_pythons(scratch: Path) -> dict[Version, Path]:
    """One program for each version, oldest first. What micromamba fetches goes into ``scratch``."""
    found = {_version(python): python for python in {Path(sys.executable), *_installed()}}
    wanted = {"newest": "python"} | ({} if OLDEST in found else {"oldest": "python={}.{}".format(*OLDEST)})
    for name, package in wanted.items() if shutil.which("micromamba") else ():
        prefix = scratch / name
        _output("micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "-c", "conda-forge", package)
        found |= {_version(python): python for python in _programs_in(prefix / "bin", prefix)}
    return {version: found[version] for version in sorted(found) if version >= OLDEST}


def _installed() -> Iterator[Path]:
    # pyenv's shims only stand for the versions below, and are slow to start.
    yield from _programs_in(*(Path(own) for own in os.get_exec_path() if Path(own).name != "shims"))
    if shutil.which("pyenv"):
        yield from _programs_in(*Path(_output("pyenv", "root").strip()).glob("versions/3.*/bin"))


def _programs_in(*folders: Path) -> set[Path]:
    programs = (program for folder in folders for program in folder.glob("python*"))
    return {own.resolve() for own in programs if re.fullmatch(r"python(3\.\d+|\.exe)", own.name)}


def _version(python: Path) -> Version:
    """Empty for one that cannot be used."""
    return tuple(map(int, _output(python, "-c", _PRINT_VERSION).split()))


def _output(*command: str | Path) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return ""
