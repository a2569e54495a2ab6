"""Label Studio's JSON export: a list of tasks, each a photo with its annotations."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from haarwolf.datasets.annotations import Annotations, Marks, Status
from haarwolf.datasets.json_formats import class_name, expecting
from haarwolf.datasets.request import Request
from haarwolf.datasets.shapes import around, around_ellipse, around_rotated
from haarwolf.datasets.text import number, read_json
from haarwolf.images import IMAGE_SUFFIXES, upright_size

_NO_BOX = ("brush", "bitmask", "magicwand", "videorectangle")


def read_label_studio(path: Path, request: Request, annotations: Annotations) -> None:
    tasks, finder = read_json(path), request.set_finder(path)
    if not isinstance(tasks, list):
        raise ValueError(f"{path}: not Label Studio's JSON, which is a list of tasks")
    for index, task in enumerate(tasks):
        with annotations.entry(f"{path} task {index + 1}") as where, expecting("not a Label Studio task"):
            photo = annotations.described(finder.find(_photo_name(task["data"])), where)
            # Predictions and drafts lie under other keys. A task that was skipped is cancelled.
            done = task.get("annotations") or task.get("completions") or ()
            done = [each for each in done if not each.get("was_cancelled")]
            if not done:
                photo.status = Status.PENDING
                continue
            done = [each for each in done if each.get("ground_truth")] or done
            if len(done) > 1:
                annotations.remark("where a task has several annotations, the latest is taken", where)
            latest = max(reversed(done), key=lambda each: each.get("updated_at") or "")
            _add_regions(photo, latest["result"], annotations)


def _photo_name(data: Mapping[str, Any]) -> str:
    """The project's settings choose the key. The value is the address of an upload or of a stored file."""
    addresses = {key: urlsplit(value) for key, value in data.items() if isinstance(value, str)}
    names = {
        key: "/" + parse_qs(address.query)["d"][0]
        if "d" in parse_qs(address.query)
        else unquote(address.path)
        for key, address in addresses.items()
    }
    photos = [name for name in names.values() if Path(name).suffix.lower() in IMAGE_SUFFIXES]
    if "image" not in names and len(photos) != 1:
        raise ValueError(f"its data must name one photo, not {len(photos)}")
    return names["image"] if "image" in names else photos[0]


def _add_regions(photo: Marks, results: list[Any], annotations: Annotations) -> None:
    # A shape that is drawn first and labelled afterwards is two results with one id.
    labels = {each.get("id"): each["value"]["labels"] for each in results if each["type"] == "labels"}
    for index, result in enumerate(results, 1):
        where, shape = f"{photo.origin} result {index}", result["type"].removesuffix("labels")
        if shape in _NO_BOX:
            raise ValueError(f"{where}: a {shape} region gives no box; draw a rectangle, polygon or ellipse")
        if shape == "keypoint":
            annotations.remark("points give no box, and are passed over", where)
        if shape in ("rectangle", "polygon", "ellipse"):
            photo.state_size(*(number(result.get(f"original_{at}") or 0, at) for at in ("width", "height")))
            box = _box(shape, result["value"], *(photo.size or upright_size(photo.image)))
            for name in result["value"].get(f"{shape}labels") or labels.get(result.get("id")) or [""]:
                photo.add(box, class_name(name), where)


def _box(shape: str, value: Mapping[str, Any], width: float, height: float) -> list[float]:
    def pixels(x: object, y: object) -> tuple[float, float]:
        return number(x, "a percentage") * width / 100, number(y, "a percentage") * height / 100

    if shape == "polygon":
        return around(pixels(x, y) for x, y in value["points"])
    place, degrees = pixels(value["x"], value["y"]), number(value.get("rotation") or 0, "rotation")
    if shape == "ellipse":
        return around_ellipse(*place, *pixels(value["radiusX"], value["radiusY"]), degrees)
    return around_rotated([*place, *pixels(value["width"], value["height"])], degrees, pivot=0)
