"""Telling a file's format, and naming the formats that cannot be read."""

import re
from enum import Enum, auto
from pathlib import Path

from haarwolf.datasets.opencv_lists import is_info
from haarwolf.datasets.request import Format
from haarwolf.datasets.table_columns import has_boxes, has_scores
from haarwolf.datasets.tables import find_header


class Other(Enum):
    """Files that are understood, but hold no labels."""

    RESULTS = auto()
    IRRELEVANT = auto()


TABLE_SUFFIXES = (".csv", ".tsv")
DATA_SUFFIXES = (*TABLE_SUFFIXES, ".json", ".jsonl", ".ndjson", ".xml")
_LIST_SUFFIXES = ("", ".dat", ".idx", ".info", ".list", ".lst", ".txt")
_OPENING_BYTES = 2**16
_FIRST_TAG = re.compile(r"<!--.*?-->|<([A-Za-z_][\w.-]*)", re.DOTALL)
_ROOT_TAGS: dict[str, Format | Other] = {
    "annotation": Format.VOC, "annotations": Format.CVAT, "dataset": Format.IMGLAB,
    "opencv_storage": Other.IRRELEVANT,
}  # fmt: skip
_YOLO_ROW = re.compile(r"\s*\d+(\.0*)?([ \t]+-?[01]?[.,]\d+|[ \t]+[01]\b){4}")
_NUMERAL = re.compile(r"-?[\d.]+(e[+-]?\d+)?")
_OTHER_SUFFIXES = {
    ".mat": "MATLAB", ".manifest": "SageMaker Ground Truth", ".odgt": "CrowdHuman", ".ods": "spreadsheet",
    ".parquet": "Parquet", ".pts": "iBUG", ".record": "TFRecord", ".tfrecord": "TFRecord", ".xls": "Excel",
    ".xlsx": "Excel",
}  # fmt: skip
_OTHER_CONTENTS = {
    "COCO panoptic": r'"segments_info"',
    "Create ML": r'"annotations?"\s*:\s*\[\s*\{[^]]{0,200}"coordinates"',
    "Datumaro": r'"label_id"',
    "Label Studio JSON-MIN or CSV": r'"((rectangle|polygon)labels|original_width|annotation_id)"',
    "Labelbox": r'"data_row"',
    "PaliGemma": r"<loc\d{4}>",
    "Supervisely": r'"classTitle"',
    "VGG Image Annotator": r"shape_attributes|_via_",
    "VoTT": r'"boundingBox"',
    "KITTI": r"\A[A-Za-z]\w*( +-?[\d.]+){14,15} *$",
    "DOTA": r"^(-?[\d.]+ +){8}[A-Za-z][\w-]*( +\d)? *$",
    "MOT": r"\A\d+, ?-?\d+(, ?-?[\d.]+){7,8} *$",
    "WIDER FACE": r"\.jpg\n\d+\n(\d+ ){9}\d",
}


def opening(file: Path, size: int = _OPENING_BYTES) -> str:
    """Enough of a file to tell what it is. Its reader says so if it is not UTF-8."""
    with file.open("rb") as stream:
        text = stream.read(size).decode("utf-8-sig", "ignore")
    return text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")


def is_label_file(file: Path) -> bool:
    """Whether a text file is empty or has rows of numbers, perhaps damaged. If not, it may be a caption."""
    text = opening(file).strip()
    rows = (re.split(r"[\s;,]+", line.strip()) for line in text.split("\n"))
    return not text or any(2 * sum(bool(_NUMERAL.fullmatch(word)) for word in row) > len(row) for row in rows)


def format_of(file: Path) -> Format | Other | None:
    """By a few marks, which is far quicker than parsing."""
    suffix = file.suffix.lower()
    if suffix == ".xml":
        return _ROOT_TAGS.get(next(filter(None, _FIRST_TAG.findall(opening(file, 4096))), ""))
    if suffix == ".json":
        return _json_format(file)
    if suffix not in (*TABLE_SUFFIXES, *_LIST_SUFFIXES):
        return None
    text = opening(file)
    try:
        if find_header(text, has_boxes):
            return Other.RESULTS if find_header(text, has_scores) else Format.TABLE
    except ValueError:
        return Format.TABLE  # Its reader says what is wrong with the header.
    if suffix == ".txt" and _YOLO_ROW.match(text):
        return Format.YOLO
    return Format.OPENCV if suffix in _LIST_SUFFIXES and is_info(text) and not _other_format(file) else None


def _json_format(file: Path) -> Format | Other | None:
    content = file.read_bytes().replace(b"\0", b"")

    def has(*keys: str) -> bool:
        return all(f'"{key}"'.encode() in content for key in keys)

    if has("data", "result") and not has("categories", "bbox"):
        return Format.LABEL_STUDIO
    if not has("images", "annotations", "file_name"):
        return Format.LABELME if has("shapes", "imagePath") else None
    # COCO describes the same photos again for its other tasks.
    twin = file.with_name("instances_" + file.name.rpartition("_")[2])
    if file.name.startswith(("captions", "panoptic", "person_keypoints", "stuff")) and twin.exists():
        return Other.IRRELEVANT
    return None if has("segments_info") else Format.COCO


def _other_format(file: Path) -> str | None:
    suffix = file.suffix.lower()
    if suffix not in (*DATA_SUFFIXES, ".txt"):
        return _OTHER_SUFFIXES.get(suffix)
    # COCO's files list all their images first.
    text = opening(file, -1 if suffix == ".json" else _OPENING_BYTES)
    return next((name for name, mark in _OTHER_CONTENTS.items() if re.search(mark, text, re.MULTILINE)), None)


def refuse_other_format(file: Path) -> None:
    """If it is in a well-known format that has no reader."""
    if name := _other_format(file):
        others = "JSON" if name.startswith(Format.LABEL_STUDIO) else "COCO, VOC or YOLO"
        raise ValueError(f"{file}: the {name} format cannot be read; export the labels as {others}")
