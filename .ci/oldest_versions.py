"""Prints constraints for pip that pin each of the users' dependencies to its declared lowest version."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = [own for name, own in project["optional-dependencies"].items() if name != "dev"]
for requirement in [*project["dependencies"], *(one for own in extras for one in own)]:
    name, version = requirement.split(">=")
    print(f"{name.partition('[')[0]}=={version}")
