"""Installs the wheel in the folder given into new environments, and runs it outside the checkout.

The oldest Python gets the lowest version of each dependency, and the newest Python the latest.
"""

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pythons import OLDEST, Version, find_pythons

HERE = Path(__file__).resolve().parent
# Nothing is built from source, which takes minutes where a dependency has no wheel for a new Python yet.
INSTALL = (
    "-m",
    "pip",
    "install",
    "--quiet",
    "--disable-pip-version-check",
    "--no-compile",
    "--only-binary=:all:",
)
EXTRAS = "[label,onnx,plot,video]"


def output(*command: str | Path, folder: Path | None = None) -> str:
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout


class Environment:
    def __init__(self, python: Path, folder: Path, *limits: str | Path) -> None:
        self.folder, self._limits = folder, limits
        self._scripts = folder / ("Scripts" if sys.platform == "win32" else "bin")
        output(python, "-m", "venv", folder)

    def run(self, program: str, *arguments: str | Path) -> str:
        return output(self._scripts / program, *arguments, folder=self.folder)

    def install(self, *arguments: str | Path) -> None:
        self.run("python", *INSTALL, *self._limits, *arguments)

    def can_install(self, requirement: str) -> bool:
        try:
            self.install("--dry-run", requirement)
        except subprocess.CalledProcessError:
            return False
        return True


def check_contents(wheel: Path) -> None:
    assert "-abi3-" in wheel.name, wheel.name
    assert sys.platform != "linux" or "manylinux" in wheel.name, wheel.name
    assert wheel.stat().st_size < 25_000_000, wheel.stat().st_size
    assert {"haarwolf/py.typed", "haarwolf/_core.pyi", "haarwolf/__init__.pyi"} <= set(
        zipfile.ZipFile(wheel).namelist()
    )


def check_commands(environment: Environment, wheel: Path, photo: Path) -> None:
    shutil.copy(photo, environment.folder / "photo.png")
    # First without the extras, which could hide a missing dependency.
    environment.install(wheel)
    rows = environment.run("haarwolf", "detect", "photo.png", "--classify", "gender")
    x, y, width, height = map(int, rows.splitlines()[1].split(",")[1:5])
    assert x < 225 < x + width and y < 116 < y + height, "the best box is not on the face"
    environment.install(f"{wheel}{EXTRAS}")
    versions = environment.run(
        "python", "-m", "pip", "list", "--format=freeze", "--disable-pip-version-check"
    )
    print(
        environment.run("python", "-V"),
        " ".join(versions.split()),
        environment.run("haarwolf", "info"),
        sep="\n",
        flush=True,
    )
    environment.run("python", HERE / "use_commands.py")


def check_opencv_recipe(environment: Environment) -> None:
    """The manual's recipe for OpenCV 5's plain wheel, which has no cascades of its own."""
    environment.install("opencv-python-headless>=5")
    shutil.copy(environment.folder / "photo.png", environment.folder / "photo.jpg")
    page = (HERE.parent / "docs/opencv.md").read_text(encoding="utf-8")
    fetch, recipe = re.findall(r"```(?:sh|python)\n(.*?)```", page, re.DOTALL)[:2]
    environment.run("python", "-m", *shlex.split(fetch), "--quiet")
    has_cascades = environment.run("python", "-c", "import cv2; print(hasattr(cv2, 'CascadeClassifier'))")
    assert has_cascades.strip() == "False"
    for model in ("face", "cascades/cv2/data/haarcascade_frontalface_alt2.xml"):
        assert environment.run("python", "-c", recipe.replace('"face"', f'"{model}"')).startswith("[["), model


def check_oldest(pythons: dict[Version, Path], wheel: Path, photo: Path, scratch: Path) -> None:
    if OLDEST not in pythons:
        print("Python {}.{} was not found, so the lowest versions are not checked.".format(*OLDEST))
        return
    (lowest := scratch / "lowest.txt").write_text(output(sys.executable, HERE / "oldest_versions.py"))
    check_commands(Environment(pythons[OLDEST], scratch / "lowest", "--constraint", lowest), wheel, photo)


def check_newest(pythons: dict[Version, Path], wheel: Path, photo: Path, scratch: Path) -> None:
    for version, python in reversed(pythons.items()):
        environment = Environment(python, scratch / "latest-{}.{}".format(*version))
        if environment.can_install(f"{wheel}{EXTRAS}"):
            check_commands(environment, wheel, photo)
            check_opencv_recipe(environment)
            return
        print("Python {}.{} is passed over: its dependencies cannot be installed yet.".format(*version))
    raise RuntimeError("the wheel cannot be installed on any Python")


def main(wheel: Path, scratch: Path) -> None:
    check_contents(wheel)
    # The photo's package stays out of the environments, so that it cannot hide a missing dependency.
    output(sys.executable, *INSTALL, "--no-deps", "--target", scratch / "photos", "scikit-image")
    arguments = find_pythons(scratch), wheel, scratch / "photos/skimage/data/astronaut.png", scratch
    with ThreadPoolExecutor() as pool:
        for check in [pool.submit(own, *arguments) for own in (check_oldest, check_newest)]:
            check.result()


if __name__ == "__main__":
    (built,) = Path(sys.argv[1]).resolve().glob("*.whl")
    with tempfile.TemporaryDirectory() as temporary:
        main(built, Path(temporary))
