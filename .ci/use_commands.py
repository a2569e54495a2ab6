"""Runs each command of the installed package in the current folder, which must hold photo.png."""

import csv
import io
import subprocess
import sys
import urllib.request
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw

PROGRAM = Path(sys.executable).with_name("haarwolf")
RANDOM = np.random.default_rng(0)


def haarwolf(command: str) -> list[dict[str, str]]:
    """The rows that it prints."""
    done = subprocess.run([PROGRAM, *command.split()], capture_output=True, text=True)
    assert done.returncode == 0 and "Traceback" not in done.stderr, f"{command}\n{done.stderr}"
    return list(csv.DictReader(io.StringIO(done.stdout)))


def write_clip(name: str) -> None:
    """With a sound that MP4 cannot hold, so that it is encoded again."""
    with av.open(name, "w", "mov") as clip:
        picture = clip.add_stream("libx264", 25, width=512, height=512)
        sound = clip.add_stream("pcm_mulaw", 8000)
        for _ in range(5):
            clip.mux(picture.encode(av.VideoFrame.from_image(Image.open("photo.png"))))
        noise = av.AudioFrame.from_ndarray(RANDOM.integers(-999, 999, (1, 3200), np.int16), "s16", "stereo")
        noise.sample_rate, noise.pts = 8000, 0
        clip.mux([*picture.encode(), *sound.encode(noise), *sound.encode()])


def write_shapes() -> None:
    """Rings and blocks in folders of their own, and the rings' boxes."""
    rows = ["image,x,y,width,height"]
    for number in range(48):
        kind, (x, y) = ("ring", "block")[number % 2], RANDOM.integers(8, 56, 2).tolist()
        picture = Image.fromarray(RANDOM.integers(0, 120, (96, 96), np.uint8))
        pen = ImageDraw.Draw(picture)
        if kind == "ring":
            pen.ellipse((x, y, x + 31, y + 31), outline=255, width=5)
            rows.append(f"shapes/ring/{number}.png,{x},{y},32,32")
        else:
            pen.rectangle((x, y, x + 31, y + 31), 255)
        Path("shapes", kind).mkdir(parents=True, exist_ok=True)
        picture.save(f"shapes/{kind}/{number}.png")
    Path("rings.csv").write_text("\n".join(rows))


write_clip("clip.mp4")
assert {row["frame"] for row in haarwolf("detect clip.mp4 --min-size 48 --draw drawn")} == set("01234")
assert all(int(row["objects"]) for row in haarwolf("blur clip.mp4 photo.png --min-size 48 -o blurred"))
assert not haarwolf("detect blurred --model face"), "a face still shows"
with av.open("blurred/clip.mp4") as copy:
    assert sum(frame.samples for frame in copy.decode(audio=0)) >= 1600

write_shapes()
haarwolf("train-detector rings.csv shapes/block --effort 0.05 -o rings.npz")
assert haarwolf("detect shapes/ring/0.png --model rings.npz")
assert haarwolf("count shapes/ring/0.png --model rings.npz")[0]["object"] == "1"
assert float(haarwolf("measure shapes/ring/0.png --model rings.npz --report rings.html")[0]["area_px"]) > 0
haarwolf("convert rings.npz rings.onnx")
haarwolf("detect shapes/ring --model rings.npz --save-labels found")
with subprocess.Popen([PROGRAM, "label", "found", "--no-browser"], stderr=subprocess.PIPE, text=True) as page:
    address = next(word for line in page.stderr or () for word in line.split() if word.startswith("http:"))
    try:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert all(opener.open(address + path).read() for path in ("", "label.js", "api/photos/0/labels"))
    finally:
        page.kill()
haarwolf("evaluate rings.npz rings.csv --plot curve.png")
haarwolf("train-detector rings.csv shapes/block --stages 2 -o rings.xml")
haarwolf("convert rings.xml cascade.npz")
haarwolf("train-classifier shapes --effort 0.2 -o shapes.npz")
assert haarwolf("classify shapes.npz shapes/ring/0.png")[0]["label"] == "ring"
haarwolf("train-classifier shapes --kind lbp -o shapes.npz")
haarwolf("train-inspector shapes/ring -o inspector.npz")
assert haarwolf("inspect inspector.npz shapes/ring/0.png")[0]["verdict"] == "good"
