"""The public sets on which detectors are trained and scored, and one that is made from them."""

from pathlib import Path

import numpy as np
from PIL import Image

import haarwolf as hw
from haarwolf.media.images import as_pixels

# Of the kind that users really bring.
HARD = ("aquarium", "potholes", "kangaroo", "steel", "asl")
OTHERS = ("bccd", "raccoon", "masks", "chess", "thermal", "ppe", "football", "tiny")
_TINY_SCENE = (3000, 2000)
_TINY_SIDE = 20


def folder_of(name, data, scratch=None):
    if name == "tiny":
        return _write_tiny_objects(data, scratch / name)
    return next(filter(Path.is_dir, (data / name, data / "outlines" / name)), data / "sets" / name)


def _write_tiny_objects(data, folder):
    """Faces of 20 pixels, blended into scenes of 6 megapixels. The splits share neither."""
    if folder.exists():
        return folder
    rng = np.random.default_rng(0)
    scenery = hw.read_dataset(data / "sets/coco")
    faces = sorted((data / "faces/images").iterdir())
    fade = np.minimum(np.arange(29), np.arange(29)[::-1]).clip(0, 4) / 4
    mask = Image.fromarray(np.uint8(255 * np.outer(fade, fade)))
    empty = [photo.image for photo in scenery if "0" not in photo.labels]  # COCO's class 0 is people.
    for half, (split, count) in enumerate((("train", 40), ("test", 12))):
        own_faces, own_scenery = np.array_split(faces, 2)[half], empty[half::2]
        (folder / split).mkdir(parents=True)
        rows = ["image,x,y,width,height"]
        for number in range(count):
            scene = Image.new("L", _TINY_SCENE)
            for y, x in np.ndindex(4, 6):
                part = Image.fromarray(as_pixels(own_scenery[rng.integers(len(own_scenery))]))
                scene.paste(part.resize((500, 500)), (500 * x, 500 * y))
            for cell in rng.choice(30 * 20, 15, replace=False):
                x, y = 100 * np.array(divmod(cell, 20)) + rng.integers(70, size=2)
                with Image.open(rng.choice(own_faces)) as face:
                    scene.paste(face.resize(mask.size), (x, y), mask)
                rows.append(f"{number}.jpg,{x + 4.5},{y + 4.5},{_TINY_SIDE},{_TINY_SIDE}")
            scene.save(folder / split / f"{number}.jpg", quality=90)
        (folder / split / "boxes.csv").write_text("\n".join(rows))
    return folder
