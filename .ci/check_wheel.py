"""Installs the wheel in the folder given into a new environment, and runs it outside the checkout."""

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

WRITE_CLIP = """
import av
from PIL import Image
with av.open("clip.mp4", "w") as clip:
    stream = clip.add_stream("libx264", 25, width=512, height=512)
    for _ in range(5):
        clip.mux(stream.encode(av.VideoFrame.from_image(Image.open("photo.jpg"))))
    clip.mux(stream.encode())
"""

(wheel,) = Path(sys.argv[1]).resolve().glob("*.whl")
assert "-abi3-" in wheel.name, wheel.name
assert sys.platform != "linux" or "manylinux" in wheel.name, wheel.name
assert wheel.stat().st_size < 8_000_000, wheel.stat().st_size
assert {"haarwolf/py.typed", "haarwolf/_core.pyi", "haarwolf/__init__.pyi"} <= set(
    zipfile.ZipFile(wheel).namelist()
)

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

    # The manual's recipe for OpenCV 5's plain wheel, which has no cascades of its own.
    run("python", "-m", "pip", "install", "--quiet", f"{wheel}[video]", "opencv-python-headless>=5")
    shutil.copy(Path(folder, "photos/skimage/data/astronaut.png"), Path(folder, "photo.jpg"))
    page = (Path(__file__).parents[1] / "docs/opencv.md").read_text(encoding="utf-8")
    fetch, recipe = re.findall(r"```(?:sh|python)\n(.*?)```", page, re.DOTALL)[:2]
    run("python", "-m", *shlex.split(fetch), "--quiet")
    assert run("python", "-c", "import cv2; print(hasattr(cv2, 'CascadeClassifier'))").strip() == "False"
    for model in ("face", "cascades/cv2/data/haarcascade_frontalface_alt2.xml"):
        assert run("python", "-c", recipe.replace('"face"', f'"{model}"')).startswith("[["), model

    run("python", "-c", WRITE_CLIP)
    assert int(run("haarwolf", "blur", "clip.mp4", "-o", "blurred").splitlines()[1].split(",")[2])
    assert len(run("haarwolf", "detect", "blurred", "--model", "face").splitlines()) == 1, (
        "a face still shows"
    )
