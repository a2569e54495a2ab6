"""Reading marked objects from whatever format the user has."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from haarwolf._files import StrPath
from haarwolf.datasets.annotations import Annotations
from haarwolf.datasets.labelling_tools import read_coco, read_voc, read_yolo, swap_part, yolo_file
from haarwolf.datasets.listing import Listing, origin
from haarwolf.datasets.opencv_lists import read_info, read_vec
from haarwolf.datasets.tables import read_table
from haarwolf.images import ImageLike, find_files, find_images

_BOX_COLUMNS = ("x", "y", "width", "height")


def read_boxes(
    path: StrPath, window: tuple[int, int] | None = None, label: str | None = None
) -> tuple[Sequence[ImageLike], list[NDArray[np.float64]] | None]:
    """The images, and for each a (k, 4) array of x, y, width and height; for crops, the images and None.

    Parameters
    ----------
    path : file or folder
        A .csv or .tsv table, COCO .json, Pascal VOC .xml, OpenCV's .vec, or (any other suffix) its
        info.dat; or a folder of VOC files, of images with YOLO text, or of crops.
    window : (width, height)
        The size of a .vec file's samples, which it does not store.
    label : str
        The class to keep, where the annotations have several.
    """
    source = Path(path)
    suffix = source.suffix.lower()
    if source.is_dir():
        annotations = _read_folder(source, label)
        if annotations is None:
            return list(find_images(source)), None
    elif suffix == ".vec":
        return list(read_vec(source, window)), None
    elif suffix in (".csv", ".tsv"):
        annotations = _read_csv(source, label)
    elif suffix == ".json":
        annotations = read_coco(source, label)
    else:
        annotations = read_voc([source], label) if suffix == ".xml" else read_info(source)
    images, boxes = annotations.lists()
    classes = ", ".join(sorted(annotations.labels)[:20])
    if label is None and len(annotations.labels) > 1:
        raise ValueError(f"{path}: a cascade finds one class, so choose a label among {classes}")
    if label is not None and label not in annotations.labels:
        raise ValueError(
            f"{path}: nothing has the label {label!r}" + (f"; there are {classes}" if classes else "")
        )
    if not images:
        raise ValueError(f"{path}: it lists no images")
    return images, boxes


def checked_boxes(boxes: Iterable[ArrayLike], image_count: int) -> list[NDArray[np.float64]]:
    """A caller's boxes as float arrays of shape (k, 4), keeping what they know of their origins."""
    given = boxes if isinstance(boxes, list) else list(boxes)
    if len(given) != image_count:
        raise ValueError(
            f"boxes must hold one array per image: there are {image_count} images and {len(given)} arrays"
        )
    arrays, origins = [], []
    for index, rows in enumerate(given):
        try:
            array = np.array(rows, float, ndmin=2)
        except (TypeError, ValueError):
            array = np.array([np.nan])
        if array.size and (array.shape[1:] != (4,) or not np.isfinite(array).all()):
            raise ValueError(f"boxes[{index}] must be finite numbers of shape (k, 4): x, y, width and height")
        arrays.append(array.reshape(-1, 4))
        origins.append([origin(given, index, "boxes", part) for part in range(len(arrays[-1]))])
    return Listing(arrays, origins)


def _read_folder(folder: Path, label: str | None) -> Annotations | None:
    """None for a folder of crops."""
    if voc_files := list(find_files(folder, {".xml"})):
        return read_voc(voc_files, label)
    images = list(find_images(folder))
    if not images and (beside := swap_part(folder, "labels", "images")).is_dir():
        images = list(find_images(beside))
    if not images:
        raise ValueError(f"{folder}: there are no images in it")
    if any(map(yolo_file, images)):
        return read_yolo(images, label)
    # Whole photos taken for crops would train a useless model without a word.
    if table := next((file for file in find_files(folder, {".csv", ".json"}) if _holds_boxes(file)), None):
        raise ValueError(
            f"{folder}: it holds the boxes in {table}; name that file, or move it away to train on crops"
        )
    return None


def _holds_boxes(file: Path) -> bool:
    try:
        return any(
            map(len, (_read_csv if file.suffix.lower() == ".csv" else read_coco)(file, None).lists()[1])
        )
    except ValueError:
        return False


def _read_csv(path: Path, label: str | None) -> Annotations:
    annotations = Annotations()
    for row in read_table(path, ("image", *_BOX_COLUMNS), ("label",)):
        with annotations.entry(row.where) as where:
            has_box = any(map(row.text, _BOX_COLUMNS)) and annotations.wants(row.text("label"), label)
            annotations.add(
                row.path("image"), [list(map(row.number, _BOX_COLUMNS))] if has_box else [], where
            )
    return annotations
