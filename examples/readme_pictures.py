"""Draws the manual's pictures from photos that scikit-image ships.

PYTHONPATH=tests python examples/readme_pictures.py
"""

from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
from chromium import new_page
from pages import serving
from PIL import Image, ImageDraw
from skimage import data, filters, measure, segmentation

import haarwolf as hw

HEIGHT = 256


def save(picture: Image.Image, name: str) -> None:
    size = (picture.width * HEIGHT // picture.height, HEIGHT)
    picture.resize(size, Image.Resampling.LANCZOS).save(Path("docs", name), quality=88)


def coin_boxes(photo: np.ndarray) -> np.ndarray:
    """From a watershed between what is surely dark and what is surely bright."""
    parts = segmentation.watershed(filters.sobel(photo), (photo < 30) + 2 * (photo > 150)) == 2
    corners = np.array([region.bbox for region in measure.regionprops(measure.label(parts))])[:, [1, 0, 3, 2]]
    boxes = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
    return boxes[boxes[:, 2:].min(axis=1) > 30]


def labelling() -> None:
    """Parts of one photo of coins stand in for a folder. The page trains on twelve, and suggests the rest."""
    photo, rng, boxes = data.coins(), np.random.default_rng(0), coin_boxes(data.coins())
    with TemporaryDirectory() as home, chdir(home), new_page() as page:
        Path("coins").mkdir()
        corners = rng.integers((384 - 280, 303 - 200), size=(30, 2))
        for index, (x, y) in enumerate(corners):
            part = Image.fromarray(photo[y : y + 200, x : x + 280]).resize(
                (840, 600), Image.Resampling.BICUBIC
            )
            part.save(f"coins/{index + 1:03}.jpg", quality=92)
        with serving("label", "coins", "--effort", 0.3) as server:
            server.api("classes", name="coin")
            for index, corner in enumerate(corners[:12]):
                starts, ends = (
                    ((at - corner) / (280, 200)).clip(0, 1)
                    for at in (boxes[:, :2], boxes[:, :2] + boxes[:, 2:])
                )
                shown = np.hstack([starts, ends - starts])[(ends - starts > 0.06).all(axis=1)] * (
                    840,
                    600,
                    840,
                    600,
                )
                outlines = hw.outline(f"coins/{index + 1:03}.jpg", shown)
                server.api(
                    f"photos/{index}/labels",
                    removed=[],
                    added=[f"0 {' '.join(map(str, (each / (840, 600)).ravel()))}" for each in outlines],
                    done=True,
                )
            page.goto(server.address)
            page.locator("#train").click()
            page.get_by_text("Unfilled shapes").wait_for(timeout=600_000)
            page.keyboard.type("ey", delay=300)
            page.wait_for_timeout(1000)
            picture = page.screenshot(type="jpeg", quality=85)
    Path("docs/labelling.jpg").write_bytes(picture)


def measured() -> None:
    photo = Image.fromarray(data.coins()).resize((768, 606), Image.Resampling.BICUBIC)
    boxes = 2 * coin_boxes(data.coins())
    found = hw.Detections(boxes, outlines=hw.outline(photo, boxes))
    found.plot(photo, captions=[""] * len(found)).save("docs/measured.jpg", quality=85, subsampling=0)


def face() -> None:
    photo = Image.fromarray(data.astronaut()[:300, 60:400])
    save(hw.load("face-wild").detect(photo).plot(photo), "astronaut.jpg")


def blurred_video() -> None:
    """Three frames of a pan."""
    with TemporaryDirectory() as folder:
        with av.open(f"{folder}/clip.mp4", "w") as clip:
            stream = clip.add_stream("libx264", 25, width=260, height=300)
            for left in range(65, 125, 2):
                pixels = np.ascontiguousarray(data.astronaut()[:300, left : left + 260])
                clip.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
            clip.mux(stream.encode())
        hw.blur(hw.load("face-accurate"), f"{folder}/clip.mp4", f"{folder}/blurred.mp4")
        with av.open(f"{folder}/blurred.mp4") as clip:
            frames = [frame.to_ndarray(format="rgb24") for frame in clip.decode(video=0)]
    spaced = [np.pad(frame, [(0, 0), (0, 6), (0, 0)], constant_values=255) for frame in frames[::14]]
    save(Image.fromarray(np.hstack(spaced)), "blurred.jpg")


def inspected() -> None:
    """Parts of a brick wall are the good photos, and another part gets a drawn crack."""
    wall = data.brick()
    good = [
        wall[top : top + 200, left : left + 260] for top in range(0, 100, 20) for left in range(0, 250, 40)
    ]
    cracked = Image.fromarray(wall[300:500, 120:380]).convert("RGB")
    ImageDraw.Draw(cracked).line([(150, 95), (161, 104), (166, 101), (180, 116), (191, 119)], (45, 45, 45), 2)
    drawn = hw.train_inspector(good).inspect(cracked).plot(cracked)
    save(Image.fromarray(np.hstack([cracked, np.full((200, 6, 3), 255, np.uint8), drawn])), "inspected.jpg")


if __name__ == "__main__":
    labelling()
    measured()
    face()
    blurred_video()
    inspected()
