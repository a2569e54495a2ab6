"""Pascal VOC, with a file for each photo, and dlib's imglab, with one for all."""

import re
from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, parse

from haarwolf.datasets.annotations import Annotations, MarkKind, around
from haarwolf.datasets.text import flag, number

_FIRST_TAG = re.compile(rb"<!--.*?-->|<([A-Za-z_][\w.-]*)", re.DOTALL)


def root_tag(path: Path) -> str | None:
    """From the file's first bytes, which is far quicker than parsing. None if they show none."""
    with path.open("rb") as file:
        return next((tag.decode() for tag in _FIRST_TAG.findall(file.read(1024)) if tag), None)


def read_voc(files: Iterable[Path], annotations: Annotations) -> None:
    for file in files:
        with annotations.entry(str(file)) as where:
            root = _parse(file)
            if root.tag != "annotation":
                raise ValueError(f"neither Pascal VOC nor imglab: it starts with <{root.tag}>")
            photo = annotations.photo(annotations.finder.for_file(file, _text(root, "filename")), where)
            if photo.origin != where:
                raise ValueError(f"{photo.origin} describes {photo.image} too")
            width, height = (_text(root, f"size/{side}") or "0" for side in ("width", "height"))
            photo.state_size(number(width, "<width>"), number(height, "<height>"))
            for index, item in enumerate(root.iter("object"), 1):
                difficult = flag(_text(item, "difficult").replace("Unspecified", ""), "<difficult>")
                kind = MarkKind.DIFFICULT if difficult else MarkKind.OBJECT
                photo.add(_voc_box(item), _text(item, "name"), f"{where} object {index}", kind)


def _voc_box(item: Element) -> list[float]:
    """VOC counts pixels from 1 and includes both ends."""
    if (box := item.find("bndbox")) is None:
        raise ValueError("an <object> lacks a <bndbox>")
    left, top, right, bottom = (
        number(_text(box, tag), f"<{tag}>") for tag in ("xmin", "ymin", "xmax", "ymax")
    )
    x, y, width, height = around([(left, top), (right, bottom)])
    return [x - 1, y - 1, width + 1, height + 1]


def read_imglab(path: Path, annotations: Annotations) -> None:
    folders = annotations.finder.near(path)
    for index, image in enumerate(_parse(path).iterfind("images/image"), 1):
        with annotations.entry(f"{path} image {index}") as where:
            photo = annotations.photo(annotations.finder.find(image.get("file", ""), folders), where)
            photo.state_size(*_numbers(image, "width", "height", default="0"))
            for place, box in enumerate(image.iterfind("box"), 1):
                kind = MarkKind.OBJECT
                if flag(box.get("ignore", ""), "ignore"):
                    kind = MarkKind.REGION
                elif flag(box.get("difficult", ""), "difficult"):
                    kind = MarkKind.DIFFICULT
                points = {part.get("name", ""): _numbers(part, "x", "y") for part in box.iterfind("part")}
                photo.add(
                    [*_numbers(box, "left", "top"), *_numbers(box, "width", "height")],
                    _text(box, "label"),
                    f"{where} box {place}",
                    kind,
                    points,
                )


def _parse(path: Path) -> Element:
    try:
        return parse(path).getroot()
    except (ParseError, LookupError) as error:
        raise ValueError(f"{path}: not well-formed XML: {error}") from error


def _text(element: Element, tag: str) -> str:
    return (element.findtext(tag) or "").strip()


def _numbers(element: Element, first: str, second: str, default: str = "") -> tuple[float, float]:
    return number(element.get(first, default), first), number(element.get(second, default), second)
