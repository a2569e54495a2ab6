"""Reading labelled images for a classifier."""

import unicodedata
from pathlib import Path

from haarwolf._files import StrPath
from haarwolf.datasets.listing import Listing, refuse
from haarwolf.datasets.tables import read_table
from haarwolf.images import find_images


def read_labels(source: StrPath) -> tuple[list[Path], list[str], list[str] | None]:
    """The images, their labels, and their groups if there are any.

    ``source`` is a folder with one subfolder per class, or a table with the columns image, label and
    optionally group. Images of one group, such as one person, stay together when validating.
    """
    folder = Path(source)
    if folder.is_dir():
        images = [image for image in find_images(folder) if image.parent != folder]
        if not images:
            raise ValueError(f"{source}: it must hold one subfolder of images per class")
        # macOS stores accents apart from their letters.
        return (
            images,
            [unicodedata.normalize("NFC", image.relative_to(folder).parts[0]) for image in images],
            None,
        )
    rows = read_table(source, ("image", "label"), ("group",))
    if not rows:
        raise ValueError(f"{source}: it lists no images")
    refuse(
        [row.where for row in rows if not (row.text("image") and row.text("label"))],
        len(rows),
        "rows lack an image or a label",
    )
    labels = [unicodedata.normalize("NFC", row.text("label")) for row in rows]
    spellings: dict[str, str] = {}
    for row, label in zip(rows, labels, strict=True):
        if spellings.setdefault(label.casefold(), label) != label and len(label) > 1:
            raise ValueError(
                f"{row.where}: the labels {spellings[label.casefold()]!r} and {label!r} differ only in case"
            )
    groups = (
        [row.text("group") or row.where for row in rows] if any(row.text("group") for row in rows) else None
    )
    return Listing([row.path("image") for row in rows], [[row.where] for row in rows]), labels, groups
