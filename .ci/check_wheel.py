"""Installs the wheel in the folder given into a new environment, and runs it outside the checkout."""

import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

(wheel,) = Path(sys.argv[1]).resolve().glob("*.whl")
assert "-abi3-" in wheel.name, wheel.name
assert sys.platform != "linux" or "manylinux" in wheel.name, wheel.name
assert wheel.stat().st_size < 8_000_000, wheel.stat().st_size
assert {"haarwolf/py.typed", "haarwolf/_core.pyi"} <= set(zipfile.ZipFile(wheel).namelist())

with tempfile.TemporaryDirectory() as folder:
    venv.create(folder, with_pip=True)
    scripts = Path(folder, "Scripts" if sys.platform == "win32" else "bin")

    def run(program: str, *arguments: str) -> str:
        command = [str(scripts / program), *arguments]
        return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout

    run("python", "-m", "pip", "install", "--quiet", str(wheel))
    # The photo's package stays out of the environment, so that it cannot hide a missing dependency.
    run("python", "-m", "pip", "install", "--quiet", "--no-deps", "--target", "photos", "scikit-image")
    rows = run("haarwolf", "detect", "photos/skimage/data/astronaut.png", "--classify", "gender")
    print(wheel.name, run("haarwolf", "info"), rows, sep="\n")
    x, y, width, height = map(int, rows.splitlines()[1].split(",")[1:5])
    assert x < 225 < x + width and y < 116 < y + height, "the best box is not on the face"
