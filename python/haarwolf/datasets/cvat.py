"""CVAT's XML: shapes for each image, or tracks through the frames of a video."""

import re
from functools import cache, partial
from pathlib import Path
from xml.etree.ElementTree import Element

from haarwolf.datasets.annotations import Annotations, Entry, Status, flagged_kind
from haarwolf.datasets.paths import identity
from haarwolf.datasets.request import Request
from haarwolf.datasets.shapes import Figure, around, ellipse, from_runs, polygon, rotated, traced
from haarwolf.datasets.splits import split_of
from haarwolf.datasets.text import flag, number
from haarwolf.datasets.xml_formats import numbers, parse_xml, text_in
from haarwolf.media.images import find_images


def read_cvat(path: Path, request: Request, annotations: Annotations) -> None:
    root = parse_xml(path, "annotations", "CVAT's XML")
    annotations.classes += [name.text or "" for name in root.iterfind("meta//label/name")]
    # A project keeps each subset's photos in a folder of that name.
    finder = cache(partial(request.finder, path))
    for index, image in enumerate(root.iterfind("image"), 1):
        with annotations.entry(f"{path} image {index}") as where:
            subset = image.get("subset", "")
            photo = annotations.described(finder(subset).find(image.get("name", "")), where)
            photo.state_size(*numbers(image, "width", "height", default="0"))
            photo.splits += (subset,) if split_of(subset) else ()
            photo.status = Status.LABELLED if len(image) else Status.NO_BOXES
            for place, shape in enumerate(image, 1):
                _add_shape(photo, shape, shape, f"{where} shape {place}", annotations)
    tracks = root.findall("track")
    if len({track.get("task_id") for track in tracks}) > 1:
        raise ValueError(f"{path}: the frames of several videos share their numbers; export each task alone")
    size = [number(text_in(root, f"meta//original_size/{side}") or 0, side) for side in ("width", "height")]
    frame = cache(lambda subset, count: finder(subset).find(f"frame_{count:06d}"))
    for index, track in enumerate(tracks, 1):
        for place, shape in enumerate(track, 1):
            with annotations.entry(f"{path} track {index} shape {place}") as where:
                count = int(number(shape.get("frame"), "frame"))
                image_path = frame(track.get("subset", ""), count)
                # A track ends with a shape that is outside, which may lie past the last frame.
                if not flag(shape.get("outside", ""), "outside"):
                    photo = annotations.photo(image_path, where)
                    _add_shape(photo, shape, track, where, annotations)
                if image_path.is_file():
                    annotations.photo(image_path, where).state_size(*size)
    if tracks:
        for other in find_images(finder(tracks[0].get("subset", "")).folders[0], deep=False):
            if re.fullmatch(r"frame_\d+", other.stem) and identity(other) not in annotations.photos:
                annotations.photo(other, str(other)).status = Status.NO_LABELS
        annotations.photos = dict(sorted(annotations.photos.items()))


def _add_shape(photo: Entry, shape: Element, owner: Element, where: str, annotations: Annotations) -> None:
    """The ``owner``, which has the label and the group, is the shape itself or its track."""
    degrees = number(shape.get("rotation", "0"), "rotation")
    if shape.tag == "box":
        figure = rotated(around([numbers(shape, "xtl", "ytl"), numbers(shape, "xbr", "ybr")]), degrees)
    elif shape.tag == "ellipse":
        figure = ellipse(*numbers(shape, "cx", "cy"), *numbers(shape, "rx", "ry"), degrees)
    elif shape.tag == "mask":
        figure = _mask(shape)
    elif shape.tag == "polygon":
        points = [point.partition(",") for point in shape.get("points", "").split(";")]
        figure = polygon([(number(x, "a point"), number(y, "a point")) for x, _, y in points])
    else:
        if shape.tag != "tag":
            annotations.remark("points, lines, skeletons and cuboids give no box, and are passed over", where)
        return
    notes = {each.get("name", ""): each.text for each in shape.iterfind("attribute")}
    # The group 0 is no group.
    group = owner.get("group_id", "").strip().lstrip("0")
    photo.add(figure, owner.get("label", ""), where, flagged_kind(notes), group=group)


def _mask(shape: Element) -> Figure:
    """Its runs go row by row through its box."""
    box = left, top, width, height = *numbers(shape, "left", "top"), *numbers(shape, "width", "height")
    runs = [int(number(run, "rle")) for run in shape.get("rle", "").split(",")]
    rows, first = from_runs(runs, int(height), int(width))
    return Figure(box, traced(rows, left, top + first))
