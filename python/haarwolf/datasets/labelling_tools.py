"""The formats that labelling tools write: Pascal VOC, COCO JSON and YOLO text."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any
from xml.etree.ElementTree import Element, ParseError, parse

from haarwolf.datasets.annotations import Annotations
from haarwolf.datasets.text import locate, read_text
from haarwolf.images import find_images, upright_size

_IMAGE_FOLDERS = ("JPEGImages", "images")


def read_voc(files: Iterable[Path], label: str | None) -> Annotations:
    annotations = Annotations()
    by_stem: dict[Path, dict[str, Path]] = {}
    for file in files:
        with annotations.entry(str(file)) as where:
            try:
                root = parse(file).getroot()
            except (ParseError, LookupError) as error:
                raise ValueError(f"not well-formed XML: {error}") from error
            if root.tag != "annotation":
                raise ValueError("not a Pascal VOC file: it has no <annotation>")
            folders = _folders_near(file)
            if file.parent not in by_stem:
                by_stem[file.parent] = {
                    image.stem: image
                    for folder in folders
                    if folder.is_dir()
                    for image in find_images(folder, deep=False)
                }
            # Files are often renamed after labelling, so the XML's own name counts for more.
            named = PureWindowsPath((root.findtext("filename") or file.stem).strip()).name
            image = by_stem[file.parent].get(file.stem) or locate(named, *folders)
            objects = [
                item
                for item in root.findall("object")
                if annotations.wants((item.findtext("name") or "").strip(), label)
            ]
            annotations.add(image, [_voc_box(item) for item in objects], where)
    return annotations


def _voc_box(item: Element) -> list[float]:
    """VOC counts pixels from 1 and includes both ends."""
    texts = [item.findtext(f"bndbox/{tag}") for tag in ("xmin", "ymin", "xmax", "ymax")]
    if None in texts:
        raise ValueError("an <object> lacks a whole <bndbox>")
    left, top, right, bottom = (float(str(text).replace(",", ".")) for text in texts)
    return [left - 1, top - 1, right - left + 1, bottom - top + 1]


def read_coco(path: Path, label: str | None) -> Annotations:
    annotations = Annotations()
    try:
        content = json.loads(read_text(path))
        names = {category["id"]: str(category["name"]) for category in content.get("categories", ())}
        # COCO's own layout keeps annotations/instances_NAME.json beside a folder NAME.
        split = path.stem.rpartition("_")[2]
        folders = [
            path.parent / ".." / split,
            path.parent / split,
            path.parent / "data",
            *_folders_near(path),
        ]
        images = {image["id"]: locate(image["file_name"], *folders) for image in content["images"]}
        marks: list[Mapping[str, Any]] = list(content["annotations"])
    except (AttributeError, KeyError, TypeError, RecursionError, json.JSONDecodeError) as error:
        raise ValueError(
            f"{path}: not COCO JSON with images and annotations ({type(error).__name__}: {error})"
        ) from error
    for index, image in enumerate(images.values()):
        annotations.add(image, [], f"{path} images[{index}]")
    for index, mark in enumerate(marks):
        with annotations.entry(f"{path} annotations[{index}]") as where:
            try:
                category = mark.get("category_id")
                # A crowd's box holds many objects.
                if annotations.wants(names.get(category, str(category)), label) and not mark.get("iscrowd"):
                    annotations.add(
                        images[mark["image_id"]], [[float(value) for value in mark["bbox"]]], where
                    )
            except (AttributeError, KeyError, TypeError, OverflowError) as error:
                raise ValueError("it needs a bbox and the image_id of a listed image") from error
    return annotations


def yolo_file(image: Path) -> Path | None:
    """The label file beside the image, or at its place under ``labels`` instead of ``images``."""
    beside = image.with_suffix(".txt")
    return next(filter(Path.is_file, (beside, swap_part(beside, "images", "labels"))), None)


def swap_part(path: Path, old: str, new: str) -> Path:
    """The path with its last folder called ``old``, if it has one, called ``new``."""
    parts = list(path.absolute().parts)
    if old in parts:
        parts[-1 - parts[::-1].index(old)] = new
    return Path(*parts)


def read_yolo(images: Iterable[Path], label: str | None) -> Annotations:
    """Each line is a class, then the box's centre and size as shares of the image."""
    annotations = Annotations()
    for image in images:
        annotations.add(image, [], str(image))
        file = yolo_file(image)
        lines = enumerate(read_text(file).split("\n") if file else (), 1)
        for number, words in ((number, line.split()) for number, line in lines if line.strip()):
            with annotations.entry(f"{file} line {number}") as where:
                shares = [float(word.replace(",", ".")) for word in words[1:]]
                if len(shares) != 4 or not all(-0.5 <= share <= 1.5 for share in shares):
                    raise ValueError(
                        "expected a class, then centre x, centre y, width and height from 0 to 1"
                    )
                if annotations.wants(words[0], label):
                    x, y, width, height = (
                        share * side for share, side in zip(shares, 2 * upright_size(image), strict=True)
                    )
                    annotations.add(image, [[x - width / 2, y - height / 2, width, height]], where)
    return annotations


def _folders_near(file: Path) -> list[Path]:
    """Where the images of an annotation file may be. The last is the one that a message names."""
    bases = (file.absolute().parent.parent, file.parent)
    return [*(base / name for base in bases for name in _IMAGE_FOLDERS), file.parent]
