"""Pascal VOC, with a file for each photo, and dlib's imglab, with one for all."""

from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, parse

from haarwolf.datasets.annotations import Annotations, Entry, flagged_kind
from haarwolf.datasets.request import Request
from haarwolf.datasets.shapes import around, rotated
from haarwolf.datasets.text import number


def voc_photo(file: Path) -> str:
    return text_in(parse_xml(file, "annotation", "Pascal VOC"), "filename")


def read_voc(file: Path, photo: Entry, _annotations: Annotations) -> None:
    root = parse_xml(file, "annotation", "Pascal VOC")
    width, height = (text_in(root, f"size/{side}") or "0" for side in ("width", "height"))
    photo.state_size(number(width, "<width>"), number(height, "<height>"))
    for index, item in enumerate(root.iter("object"), 1):
        notes = {each.tag: text_in(each, ".").replace("Unspecified", "") for each in item}
        # CVAT adds these, and writes a rotated box as it was before rotating.
        notes |= {
            text_in(each, "name"): text_in(each, "value") for each in item.iterfind("attributes/attribute")
        }
        box = rotated(_voc_box(item), number(notes.get("rotation") or 0, "rotation"))
        photo.add(box, text_in(item, "name"), f"{photo.origin} object {index}", flagged_kind(notes))


def _voc_box(item: Element) -> list[float]:
    """VOC counts pixels from 1 and includes both ends. Tools that count from 0 write a 0 at the edge."""
    if (box := item.find("bndbox")) is None:
        raise ValueError("an <object> lacks a <bndbox>")
    left, top, right, bottom = (
        number(text_in(box, tag), f"<{tag}>") for tag in ("xmin", "ymin", "xmax", "ymax")
    )
    x, y, width, height = around([(left, top), (right, bottom)])
    across, down = min(max(x, 0), 1), min(max(y, 0), 1)
    return [x - across, y - down, width + across, height + down]


def read_imglab(path: Path, request: Request, annotations: Annotations) -> None:
    finder = request.set_finder(path)
    for index, image in enumerate(parse_xml(path, "dataset", "imglab's XML").iterfind("images/image"), 1):
        with annotations.entry(f"{path} image {index}") as where:
            photo = annotations.photo(finder.find(image.get("file", "")), where)
            photo.state_size(*numbers(image, "width", "height", default="0"))
            for place, box in enumerate(image.iterfind("box"), 1):
                points = {part.get("name", ""): numbers(part, "x", "y") for part in box.iterfind("part")}
                sides = [*numbers(box, "left", "top"), *numbers(box, "width", "height")]
                kind = flagged_kind(box.attrib)
                photo.add(sides, text_in(box, "label"), f"{where} box {place}", kind, points)
    annotations.doubt_empty_photos()


def parse_xml(path: Path, tag: str, format: str) -> Element:
    try:
        root = parse(path).getroot()
    except (ParseError, LookupError) as error:
        raise ValueError(f"{path}: not well-formed XML: {error}") from error
    if root.tag != tag:
        raise ValueError(f"{path}: it starts with <{root.tag}>, whereas {format} starts with <{tag}>")
    return root


def text_in(element: Element, tag: str) -> str:
    return (element.findtext(tag) or "").strip()


def numbers(element: Element, first: str, second: str, default: str = "") -> tuple[float, float]:
    return number(element.get(first, default), first), number(element.get(second, default), second)
