"""Equalised 20x20 patches for the benchmarks of the SVM tools."""

import numpy as np
from PIL import Image

import haarwolf as hw
from haarwolf.media.images import as_grey, find_images
from haarwolf.training.cascade.enhance import equalise

SHAPE = (20, 20)


def cbcl(data, split):
    with np.load(data / "cbcl.npz") as archive:
        images, labels = archive[f"{split}_images"], archive[f"{split}_labels"]
    return equalise(np.stack([_shrunk(image) for image in images])).astype(np.float64), labels


def faces_and_backgrounds(data, n_faces, n_backgrounds):
    rng = np.random.default_rng(0)
    images, boxes = hw.read_boxes(data / "faces" / "boxes.csv")
    windows = []
    for index in rng.permutation(len(images))[:n_faces]:
        x, y, width, height = np.rint(boxes[index][0]).astype(int)
        windows.append(_shrunk(as_grey(images[index])[y : y + height, x : x + width]))
    scenes = list(find_images(data / "backgrounds"))
    for index in rng.permutation(len(scenes))[: n_backgrounds // 25]:
        scene = as_grey(scenes[index])
        for side in rng.integers(20, min(*scene.shape, 100) + 1, 25):
            y, x = (rng.integers(length - side + 1) for length in scene.shape)
            windows.append(_shrunk(scene[y : y + side, x : x + side]))
    return equalise(np.stack(windows)), (np.arange(len(windows)) < n_faces).astype(int)


def _shrunk(image):
    return np.asarray(Image.fromarray(image).resize(SHAPE, Image.Resampling.BILINEAR))
