"""YOLO text files, their class names, and Ultralytics' data.yaml."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any

from haarwolf._messages import summary
from haarwolf.datasets.annotations import Annotations, Entry
from haarwolf.datasets.paths import IMAGE_FOLDERS, LABEL_FOLDERS, above, counterparts, identity, is_called
from haarwolf.datasets.recognising import opening, refuse_other_format
from haarwolf.datasets.shapes import around
from haarwolf.datasets.splits import split_of
from haarwolf.datasets.text import number, read_lines, read_text
from haarwolf.images import find_files

NAME_LISTS = ("classes.txt", "class_names.txt", "labels.txt", "names.txt")
NAME_SUFFIXES = (".names", ".labels")
YAML_SUFFIXES = (".yaml", ".yml")
# A model's configuration has nc too, but no train.
_DESCRIBES = re.compile(r"""(?ms)^["']?names["']? *:|\A(?=.*^nc *:)(?=.*^train *:)""")
_NULLS = ("", "~", "null", "None")


@dataclass(frozen=True)
class Names:
    """What the numbers in label files stand for."""

    path: Path
    classes: Mapping[int, str]
    # The points in each row of a pose data set, and the numbers that each has.
    keypoints: tuple[int, int] | None = None


def read_yolo(
    root: Path, given: Names | None, photos: Sequence[tuple[Path, Entry]], annotations: Annotations
) -> None:
    """If no names are ``given``, each folder's are looked for."""
    names_of, polygons, poses = cache(lambda home: given or find_names(home, root)), 0, []
    for file, photo in photos:
        names, photo.in_shares = names_of(file.parent), True
        if names and not (annotations.classes or annotations.landmark_names):
            annotations.classes += [names.classes[index] for index in sorted(names.classes)]
            annotations.landmark_names += map(str, range(names.keypoints[0] if names.keypoints else 0))
        faults = len(annotations.faults)
        for line_number, line in read_lines(file):
            with annotations.entry(f"{file} line {line_number}") as where:
                words = line.split()
                _add_row(photo, words, names, where)
                if len(words) > 5 and not (names and names.keypoints):
                    polygons += 1
                    poses += [where] * _looks_like_pose([number(word, "a coordinate") for word in words[1:]])
        if len(annotations.faults) > faults:
            refuse_other_format(file)
        # As in Ultralytics, a row that is repeated is one object.
        photo.shapes = list({(*(shape.box or ()), shape.label): shape for shape in photo.shapes}.values())
    if 2 * len(poses) > polygons:
        what = "rows look like a box and its points, not a polygon; give kpt_shape in a data.yaml"
        raise ValueError(summary(poses, polygons, what))


def _add_row(photo: Entry, words: list[str], names: Names | None, where: str) -> None:
    """A class, then a box's centre and size, or the corners of a polygon or a turned box."""
    values = [number(word, "a coordinate") for word in words[1:]]
    points = None
    if names and names.keypoints and len(values) > 4:
        count, each = names.keypoints
        values, rest = values[:4], values[4:]
        if len(rest) != count * each:
            raise ValueError(f"expected a class, a box and {count} points, as kpt_shape in {names.path} says")
        rows = [rest[start : start + each] for start in range(0, len(rest), each)]
        points = {
            str(at): (row[0], row[1]) for at, row in enumerate(rows) if min(row) >= 0 and any(row[2:] or row)
        }
    if len(values) < 4 or len(values) % 2 or not all(-0.5 <= value <= 1.5 for value in values):
        raise ValueError(
            "expected a class, then centre x, centre y, width and height or a polygon's points, from 0 to 1"
        )
    if len(values) == 4:
        x, y, width, height = values
        box = [x - width / 2, y - height / 2, width, height]
    else:
        box = around(zip(values[::2], values[1::2], strict=True))
    photo.add(box, _class_name(words[0], names), where, points=points)


def _looks_like_pose(values: list[float]) -> bool:
    """Whether the first four numbers make a box that holds the later points, but not its own size as one."""
    x, y, width, height = values[:4]
    points = [point for point in zip(values[2::2], values[3::2], strict=True) if max(point) > 0]
    inside = [abs(across - x) <= 0.55 * width and abs(down - y) <= 0.55 * height for across, down in points]
    return len(inside) > 1 and not inside[0] and all(inside[1:])


def _class_name(word: str, names: Names | None) -> str:
    try:
        index = float(word)
    except ValueError:
        return word
    if not index.is_integer() or index < 0:
        raise ValueError(f"the class is {word}, which is not a whole number from 0")
    if names and names.classes and index not in names.classes:
        raise ValueError(f"{names.path} names no class {word}; classes count from 0")
    return (names.classes.get(int(index)) if names else None) or str(int(index))


def find_names(home: Path, root: Path) -> Names | None:
    """From the label files' folder up to the one that was named, or to the one that holds ``labels``."""
    folders = [home]
    while Path(identity(root)) in Path(identity(folders[-1])).parents:
        folders.append(above(folders[-1]))
    if counterparts(home, LABEL_FOLDERS, IMAGE_FOLDERS):
        while not any(is_called(folder, LABEL_FOLDERS) for folder in folders[:-1]):
            folders.append(above(folders[-1]))
    if names := next(filter(None, map(_names_in, folders)), None):
        return names
    # Roboflow's data.yaml lies beside the splits' folders.
    top, description = Path(identity(folders[-1])), above(folders[-1]) / "data.yaml"
    return read_yaml(description)[0] if split_of(top.name) and description.is_file() else None


def _names_in(folder: Path) -> Names | None:
    files = list(find_files(folder, {".txt", *NAME_SUFFIXES, *YAML_SUFFIXES}, deep=False))
    if description := choose_yaml(files):
        return read_yaml(description)[0]
    lists = [at for at in files if at.name.lower() in NAME_LISTS or at.suffix.lower() in NAME_SUFFIXES]
    found = list(map(read_names, lists))
    if others := [names.path for names in found if names.classes != found[0].classes]:
        raise ValueError(f"{found[0].path} and {others[0]} name the classes differently; keep one")
    return found[0] if found else None


def read_names(path: Path) -> Names:
    is_yaml = path.suffix.lower() in YAML_SUFFIXES
    return read_yaml(path)[0] if is_yaml else Names(path, dict(enumerate(_name_lines(path))))


def _name_lines(path: Path) -> list[str]:
    lines = [line.strip() for line in read_text(path).strip().split("\n")]
    if "" in lines[1:]:
        raise ValueError(f"{path}: an empty line among the names leaves their numbers in doubt")
    return lines if lines[0] else []


def choose_yaml(files: Iterable[Path]) -> Path | None:
    """The file that describes a data set, among those nearest the top."""
    found = [at for at in files if at.suffix.lower() in YAML_SUFFIXES]
    found = [file for file in found if file.name == "data.yaml" or _DESCRIBES.search(opening(file))]
    found = [file for file in found if len(file.parts) == min(len(other.parts) for other in found)]
    found = [file for file in found if file.stem.lower() == "data"] or found
    if len(found) > 1:
        raise ValueError(f"both {found[0]} and {found[1]} describe a data set; name the one to read")
    return found[0] if found else None


def read_yaml(path: Path, images: Path | None = None) -> tuple[Names, dict[str, list[Path]]]:
    """The names, and each split's folders or lists of photos. A place that is nowhere stays as written."""
    import yaml

    try:
        # This loader leaves every value as text, so that a class called "no" or "007" keeps its name.
        content = yaml.load(read_text(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"{path}: not well-formed YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise ValueError(f"{path}: not an Ultralytics data.yaml, with train, val and names")
    given = content.get("names", [])
    keys = list(given) if isinstance(given, dict) else None
    if isinstance(given, str) or not all(key.isdecimal() for key in keys or ()):
        raise ValueError(f"{path}: names must be a list, or map each class's number to its name")
    texts = _texts(list(given.values()) if isinstance(given, dict) else given, path, "names")
    classes = dict(zip(map(int, keys or range(len(texts))), texts, strict=True))
    shape = _texts(content.get("kpt_shape", []), path, "kpt_shape")
    if shape and not (len(shape) == 2 and shape[0].isdecimal() and shape[1] in ("2", "3")):
        raise ValueError(f"{path}: kpt_shape must be the number of points, then 2 or 3")
    root = next(iter(_texts(content.get("path", ""), path, "path")), "")
    bases = [images, above(images)] if images else [*(path.parent / end for end in _tails(root)), path.parent]
    bases.append(path.parent / "datasets" / _tails(root)[0])
    splits = {
        key: [_place(entry, bases) for entry in _texts(value, path, key) if entry not in _NULLS]
        for key, value in content.items()
        if split_of(key) and key.isalpha()
    }
    return Names(path, classes, (int(shape[0]), int(shape[1])) if shape else None), splits


def _texts(value: Any, path: Path, key: str) -> list[str]:
    texts = value if isinstance(value, list) else [value]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError(f"{path}: {key} must be text, or a list of texts")
    return [text.strip() for text in texts]


def _tails(path: str) -> list[Path]:
    """The path, and if it leads out of its folder, as one from another machine does, its shorter ends."""
    written = PureWindowsPath(path)
    starts = range(1, len(written.parts)) if written.anchor or path.startswith("..") else ()
    return [Path(path.replace("\\", "/")), *(Path(*written.parts[start:]) for start in starts)]


def _place(entry: str, bases: list[Path]) -> Path:
    """Roboflow puts a ``../`` too many before each entry."""
    first, *ends = _tails(entry)
    # A last "images" alone would be the folder of every split.
    ends = [end for end in ends if len(end.parts) > 1 or not any(map(split_of, first.parts[-2:-1]))]
    places = [base / name for name in (first, *ends) for base in bases]
    return next(filter(Path.exists, places), places[0])
