"""The validation sets that the trainer's and the detector's settings are chosen on.

    python benches/held_out.py DATA faces|cars [MODEL]

This trains on most of the objects and backgrounds, or takes MODEL, and scores it on the other objects
pasted into the other backgrounds. No test image is read.
"""

import io
import sys
import zlib
from pathlib import Path

import numpy as np
from lists import read_backgrounds
from PIL import Image, ImageFilter

import haarwolf as hw


def split_faces(data):
    """(images, boxes, backgrounds) to train on, and to validate on. A person or photo is on one side."""
    images, boxes = hw.read_boxes(data / "faces/boxes.csv")
    held = [zlib.crc32(image.stem.rpartition("_")[0].encode()) % 8 == 0 for image in images]
    scenes = read_backgrounds(data / "backgrounds")
    return split(images, boxes, held, scenes, [index % 6 == 0 for index in range(len(scenes))])


def split_cars(data):
    images, boxes = hw.read_boxes(data / "cars/cars.info")
    scenes = read_backgrounds(data / "cars/bg.txt")
    (images, boxes, scenes), (other_images, other_boxes, _) = split(
        images, boxes, np.arange(len(images)) % 100 < 20, scenes, np.zeros(len(scenes), bool)
    )
    # The car backgrounds are too small to paste into.
    streets = [path for path in read_backgrounds(data / "backgrounds") if path.name.startswith("scene15")]
    return (images, boxes, scenes), (other_images, other_boxes, streets[::3])


def split(images, boxes, held, scenes, held_scenes):
    def part(items, flags, side):
        return [item for item, flag in zip(items, flags, strict=True) if flag == side]

    return [
        (part(images, held, side), part(boxes, held, side), part(scenes, held_scenes, side))
        for side in (False, True)
    ]


def paste(images, boxes, scenes, heights, rotation, wear):
    """Scenes with the objects blended in at random heights and rotations, and the true boxes."""
    rng = np.random.default_rng(0)
    pictures = [Image.open(scene).convert("L") for scene in scenes]
    truth, taken = [[] for _ in scenes], [[] for _ in scenes]
    for image, ((x, y, width, height),) in zip(images, boxes, strict=True):
        scale = np.exp(rng.uniform(*np.log(heights))) / height
        with Image.open(image) as source:
            patch = source.resize(
                (round(source.width * scale), round(source.height * scale)), Image.Resampling.BICUBIC
            )
        patch = worn(patch, rng) if rng.random() < wear else patch
        mask = Image.new("L", patch.size)
        mask.paste(255, (1, 1, patch.width - 1, patch.height - 1))
        angle = rng.triangular(-rotation, 0, rotation)
        patch = patch.rotate(angle, Image.Resampling.BICUBIC, fillcolor=128)
        mask = mask.rotate(angle).filter(ImageFilter.GaussianBlur(patch.height / 50))
        for index in rng.integers(len(scenes), size=200):
            corner = (rng.random(2) * np.subtract(pictures[index].size, patch.size)).astype(int)
            place = np.array([*corner, *(corner + patch.size)])
            if corner.min() > 0 and not any(
                (place[:2] < other[2:]).all() and (other[:2] < place[2:]).all() for other in taken[index]
            ):
                pictures[index].paste(patch, tuple(corner), mask)
                taken[index].append(place)
                truth[index].append(
                    [corner[0] + x * scale, corner[1] + y * scale, width * scale, height * scale]
                )
                break
    return [np.asarray(picture) for picture in pictures], truth


def worn(patch, rng):
    """As an old print or a video frame: blurred, faded, grainy and compressed."""
    pixels = np.asarray(patch.filter(ImageFilter.GaussianBlur(rng.uniform(0, 0.9)))) / 255
    pixels = 0.5 + (pixels ** np.exp(rng.uniform(-0.7, 0.7)) - 0.5) * rng.uniform(0.4, 1.5)
    pixels = pixels + rng.normal(0, rng.uniform(0, 0.04), pixels.shape)
    file = io.BytesIO()
    Image.fromarray((pixels.clip(0, 1) * 255).astype(np.uint8)).save(
        file, "JPEG", quality=int(rng.integers(30, 90))
    )
    return Image.open(file)


def sets(data, name):
    """The training arguments, and the validation pictures with their boxes."""
    if name == "faces":
        training, held_out = split_faces(data)
        return training, paste(*held_out, heights=(17, 70), rotation=15, wear=0.5)
    training, held_out = split_cars(data)
    return training, paste(*held_out, heights=(30, 50), rotation=1, wear=0)


def describe(cascade, pictures, truth):
    report = hw.evaluate(cascade, pictures, truth)
    megapixels = sum(picture.size for picture in pictures) / 1e6
    recalls = ", ".join(
        f"{report.recall_at(rate * megapixels):.2%} at {rate}" for rate in (0.1, 0.35, 1.65, 5)
    )
    recall, false = report.at_cut_off
    return (
        f"{recalls} false per megapixel; {report.recalls[-1]:.2%} at all; "
        f"{recall:.2%} at {false / megapixels:.2f} with the threshold of {cascade.min_score:.2f}"
    )


if __name__ == "__main__":
    training, validation = sets(Path(sys.argv[1]), sys.argv[2])
    print(
        describe(
            hw.load(sys.argv[3]) if sys.argv[3:] else hw.train_cascade(*training, verbose=True), *validation
        )
    )
