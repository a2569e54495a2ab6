"""Draws the README's three pictures from photos that scikit-image ships. Run it in the repository's root."""

from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
from PIL import Image
from skimage import data, feature, filters, measure, morphology

import haarwolf as hw

HEIGHT = 256


def save(picture: Image.Image, name: str) -> None:
    size = (picture.width * HEIGHT // picture.height, HEIGHT)
    picture.resize(size, Image.Resampling.LANCZOS).save(Path("docs", name), quality=88)


def coin_boxes(photo: np.ndarray) -> np.ndarray:
    """From the closed outlines in the photo."""
    outlines = morphology.dilation(feature.canny(filters.gaussian(photo, 1)))
    boxes = np.array([region.bbox for region in measure.regionprops(measure.label(outlines))])[
        :, [1, 0, 3, 2]
    ]
    boxes[:, 2:] -= boxes[:, :2]
    return boxes[(boxes[:, 2:].min(axis=1) > 30) & (boxes[:, 2:].max(axis=1) < 75)]


def coins() -> None:
    """It learns from the three upper rows of coins. The lowest row is new to it."""
    photo = data.coins()
    boxes, photos = coin_boxes(photo), []
    for top, bottom in (0, 88), (88, 155), (155, 230):
        own = boxes[(top <= boxes[:, 1] + 20) & (boxes[:, 1] + 20 < bottom)] - [0, top, 0, 0]
        photos.append(hw.Photo(photo[top:bottom], own, "coin"))
    detector = hw.train_detector(
        hw.Dataset(photos), [data.brick(), data.gravel(), data.text()], effort=0.2, kind="two-step"
    )
    large = Image.fromarray(photo)
    save(detector.detect(large).plot(large), "coins.jpg")


def face() -> None:
    photo = Image.fromarray(data.astronaut()[:300, 60:400])
    save(hw.load("face-wild").detect(photo).plot(photo), "astronaut.jpg")


def blurred_video() -> None:
    """Three frames of a pan. The default threshold would cover parts of the collar too."""
    with TemporaryDirectory() as folder:
        with av.open(f"{folder}/clip.mp4", "w") as clip:
            stream = clip.add_stream("libx264", 25, width=200, height=300)
            for left in range(80, 170, 3):
                pixels = np.ascontiguousarray(data.astronaut()[:300, left : left + 200])
                clip.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
            clip.mux(stream.encode())
        hw.blur(hw.load("face-wild"), f"{folder}/clip.mp4", f"{folder}/blurred.mp4", min_score=0.5)
        with av.open(f"{folder}/blurred.mp4") as clip:
            frames = [frame.to_ndarray(format="rgb24") for frame in clip.decode(video=0)]
    spaced = [np.pad(frame, [(0, 0), (0, 6), (0, 0)], constant_values=255) for frame in frames[::14]]
    save(Image.fromarray(np.hstack(spaced)), "blurred.jpg")


if __name__ == "__main__":
    coins()
    face()
    blurred_video()
