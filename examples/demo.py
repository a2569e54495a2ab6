"""Find the face in scikit-image's astronaut photo, and draw it into the folder given."""

import sys
from pathlib import Path

from PIL import Image
from skimage import data

import haarwolf as hw

photo = Image.fromarray(data.astronaut())
found = hw.load("face-wild").detect(photo)
for (x, y, width, height), score in zip(found.boxes, found.scores, strict=True):
    print(f"face at x={x}, y={y}, {width}x{height}, score {score:.2f}")

output = Path(sys.argv[1], "astronaut.png")
output.parent.mkdir(parents=True, exist_ok=True)
found.plot(photo).save(output)
print(f"wrote {output}")
