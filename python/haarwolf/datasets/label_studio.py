"""Label Studio's JSON export: a list of tasks, each a photo with its annotations."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from haarwolf._messages import listed
from haarwolf.datasets.annotations import Annotations, Entry, ShapeKind, Status, flagged_kind
from haarwolf.datasets.json_formats import class_name, expecting
from haarwolf.datasets.request import Request
from haarwolf.datasets.shapes import Figure, ellipse, polygon, rotated
from haarwolf.datasets.text import number, read_json
from haarwolf.media.images import IMAGE_SUFFIXES, upright_size


def read_label_studio(path: Path, request: Request, annotations: Annotations) -> None:
    tasks, finder = read_json(path), request.set_finder(path)
    if not isinstance(tasks, list):
        raise ValueError(f"{path}: not Label Studio's JSON, which is a list of tasks")
    for index, task in enumerate(tasks):
        with annotations.entry(f"{path} task {index + 1}") as where, expecting("not a Label Studio task"):
            names = _photo_names(task["data"])
            photo = annotations.described(finder.find(names[0]), where)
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
            if names[1:] and any(result.get("to_name", "image") != "image" for result in latest["result"]):
                raise ValueError(
                    "it has several photos, and only regions on the one called image can be read"
                )
            _add_regions(photo, latest["result"], annotations)


def _photo_names(data: Mapping[str, Any]) -> list[str]:
    """The labelled one first. The project's settings choose the keys, and the values are addresses."""
    names = {key: _path_in(value) for key, value in data.items() if isinstance(value, str)}
    main = [names.pop("image")] if "image" in names else []
    photos = [name for name in names.values() if Path(name).suffix.lower() in IMAGE_SUFFIXES]
    if not main and len(photos) != 1:
        raise ValueError(f"its data must name one photo, not {len(photos)}")
    return main + [name for name in photos if name not in main]


def _path_in(address: str) -> str:
    _, _, path, query, _ = urlsplit(address)
    return "/" + parse_qs(query)["d"][0] if "local-files" in path else unquote(path)


def _add_regions(photo: Entry, results: list[Any], annotations: Annotations) -> None:
    # Each thing that is said of a region, such as its label, is a result with the region's id and shape.
    regions: dict[object, tuple[str, Figure, list[object], list[object]]] = {}
    for index, result in enumerate(results, 1):
        where, value = f"{photo.origin} result {index}", result.get("value") or {}
        if value.keys() & {"rle", "imageDataURL", "sequence"}:
            raise ValueError(f"{where}: a brush or video region gives no box; draw rectangles or polygons")
        if value.keys() & {"height", "points", "radiusX"}:
            photo.state_size(*(number(result.get(f"original_{at}") or 0, at) for at in ("width", "height")))
            figure = _figure(value, *(photo.size or upright_size(photo.image)))
            key = (result.get("id", index), *figure.box)
            _, _, labels, choices = regions.setdefault(key, (where, figure, [], []))
            labels += [name for key, names in value.items() if key.endswith("labels") for name in names]
            choices += [*value.get("choices", ()), *(path[-1] for path in value.get("taxonomy", ()) if path)]
        elif value.keys() & {"x", "vertices"}:
            annotations.remark("points and lines give no box, and are passed over", where)
    for where, figure, labels, choices in regions.values():
        said = list(map(class_name, choices))
        # Some templates give a region its class by a choice, and not by a label.
        others = [name for name in said if flagged_kind({name: True}) is ShapeKind.OBJECT]
        if not labels and others[1:]:
            raise ValueError(f"{where}: it has no label, and its class could be any of {listed(others)}")
        for name in dict.fromkeys(map(class_name, labels or others or [""])):
            photo.add(figure, name, where, flagged_kind(dict.fromkeys(said, True)))


def _figure(value: Mapping[str, Any], width: float, height: float) -> Figure:
    def pixels(x: object, y: object) -> tuple[float, float]:
        return number(x, "a percentage") * width / 100, number(y, "a percentage") * height / 100

    if "points" in value:
        return polygon([pixels(x, y) for x, y in value["points"]])
    place, degrees = pixels(value["x"], value["y"]), number(value.get("rotation") or 0, "rotation")
    if "radiusX" in value:
        return ellipse(*place, *pixels(value["radiusX"], value["radiusY"]), degrees)
    return rotated([*place, *pixels(value["width"], value["height"])], degrees, pivot=0)
