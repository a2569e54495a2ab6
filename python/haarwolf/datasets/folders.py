"""Finding the annotations in a folder or beside it, and taking it for crops only if there are none."""

import os
import re
from collections import defaultdict
from collections.abc import Container, Sequence
from contextlib import suppress
from pathlib import Path

from haarwolf.datasets.annotations import Annotations
from haarwolf.datasets.json_formats import json_format, read_labelme
from haarwolf.datasets.lookalikes import MASK_FOLDERS, TEXT_SUFFIXES, lookalikes, opening
from haarwolf.datasets.messages import summary, warn
from haarwolf.datasets.opencv_lists import is_info
from haarwolf.datasets.paths import (
    ANNOTATION_FOLDERS,
    IMAGE_FOLDERS,
    above,
    counterparts,
    identity,
    is_called,
    name_of,
    only_photo_folder,
    subfolders,
)
from haarwolf.datasets.sources import (
    COCO,
    CROPS,
    IMGLAB,
    INFO,
    LABELME,
    TABLE,
    TABLE_SUFFIXES,
    VOC,
    YOLO,
    Source,
    file_sources,
    share_sources,
    yaml_sources,
)
from haarwolf.datasets.splits import (
    TRAIN,
    Share,
    class_folders,
    divide,
    folders_below,
    is_split_folder,
    split_of,
    split_of_folders,
)
from haarwolf.datasets.table_columns import Columns, has_boxes, has_only_crops
from haarwolf.datasets.tables import Header, find_header
from haarwolf.datasets.xml_formats import read_voc, root_tag
from haarwolf.datasets.yolo import NAME_LISTS, LabelFinder, choose_yaml, read_yaml, read_yolo
from haarwolf.images import find_files, find_images

# The formats with one file for many photos.
_WHOLE_SETS = (COCO, IMGLAB, TABLE, INFO)
_NUMBERS = re.compile(r"[\s,][-+]?[\d.]+(?=[\s,]|$)")


class _EverySuffix:
    def __contains__(self, suffix: object) -> bool:
        return True


def folder_sources(folder: Path) -> list[Source]:
    everything = list(find_files(folder, _EverySuffix()))
    images = list(find_images(folder, on_error=lambda _: None))  # The first walk has named those.
    pictures = set(images)
    files = [file for file in everything if file not in pictures and file.is_file()]
    description = choose_yaml(files)
    if description and any(read_yaml(description)[1].values()):
        return yaml_sources(description)
    if not images:
        twins = counterparts(folder, ANNOTATION_FOLDERS, IMAGE_FOLDERS)
        if not twins and is_called(folder, ANNOTATION_FOLDERS):
            twins = only_photo_folder(above(folder))
        images = [image for twin in twins for image in find_images(twin)]
    lists = list(filter(_is_split_list, files))
    if is_called(folder, (*ANNOTATION_FOLDERS, *IMAGE_FOLDERS, "obj")):
        lists += _lists_beside(above(folder))
    sources, unread = _sources_among(files, lists, images, folder)
    if not sources and images:
        sources, unread_beside = _sources_beside(folder, images)
        suspects = lookalikes(unread, images, folder) + lookalikes(unread_beside, images)
    else:
        suspects = lookalikes(unread, images, folder)
    # One more table among tables is part of the data. Other files may be what the data was converted from.
    suffixes = {source.path.suffix.lower() for source in sources if source.format in (TABLE, COCO, IMGLAB)}
    if refused := [file for file in suspects if not sources or file.suffix.lower() in suffixes]:
        faults = [_why_unreadable(file) for file in refused[:3]] + list(map(str, refused[3:]))
        advice = "" if sources else ". If these images are crops, give a text file that lists them"
        raise ValueError(
            summary(faults, len(refused), "files look like annotations, but cannot be read") + advice
        )
    warn(list(map(str, suspects)), len(files), "files look like annotations, but are passed over")
    if not sources and not images:
        raise ValueError(f"{folder}: there are no images in it")
    return sources or crop_sources(folder, images, lists, need_classes=False)


def crop_sources(folder: Path, images: list[Path], lists: list[Path], need_classes: bool) -> list[Source]:
    """Subfolders are splits, classes, or both."""
    places = class_folders(folders_below(folder, images), test_is_split=not need_classes)
    if any(split == TRAIN for split, _ in places.values()):
        strays = [image for image in images if places[image.parent][0] is None]
        warn(list(map(str, strays)), len(images), "images lie in no split, and are passed over")
        images = [image for image in images if places[image.parent][0] is not None]

    def read(crops: Sequence[Path], annotations: Annotations) -> None:
        labels = [places[crop.parent][1] for crop in crops]
        has_classes = need_classes or (all(labels) and len(set(labels)) > 1)
        for crop, label in zip(crops, labels, strict=True):
            if label or not need_classes:
                annotations.photo(crop, str(crop)).add(None, label if has_classes else "", str(crop))
        if strays := [
            str(crop) for crop, label in zip(crops, labels, strict=True) if need_classes and not label
        ]:
            annotations.warnings.append(summary(strays, len(crops), "images lie in no class's subfolder"))

    shares = divide(images, lists, {place: split for place, (split, _) in places.items()})
    return share_sources(CROPS, folder, shares, read)


def split_lists(folder: Path) -> list[Path]:
    return list(filter(_is_split_list, find_files(folder, {".txt"})))


def _is_split_list(file: Path) -> bool:
    if file.suffix.lower() != ".txt" or not (split_of(file.stem) or is_split_folder(file.parent)):
        return False
    # Longer lines hold boxes. YOLO's files are often called test_001.txt and the like, and may be empty.
    lines = opening(file, 4096).split("\n")[:20]
    return any(lines) and all(len(_NUMBERS.findall(line)) < 3 for line in lines)


def _sources_among(
    files: list[Path], lists: list[Path], images: list[Path], root: Path
) -> tuple[list[Source], list[Path]]:
    """The sources, with the most exact formats first, and the files that are in no known format."""
    finder = LabelFinder()
    labels = {image: file for image in images if (file := finder.label_file(image))}
    claimed = set(map(identity, labels.values()))
    by_format: dict[str | None, list[Path]] = defaultdict(list)
    for file in files:
        if identity(file) not in claimed:
            by_format[_format_of(file)].append(file)

    def divided(own: list[Path]) -> list[Share]:
        splits = {place: split_of_folders(parts) for place, parts in folders_below(root, own).items()}
        return divide(own, lists, splits) if own else []

    sources = share_sources(VOC, root, divided(by_format[VOC]), read_voc)
    sources += share_sources(LABELME, root, divided(by_format[LABELME]), read_labelme)
    whole_sets = [file for format in _WHOLE_SETS for file in by_format[format]]
    places = folders_below(root, whole_sets)
    for file in whole_sets:
        # COCO describes the same people again for its pose task.
        twin = file.with_name(file.name.replace("person_keypoints", "instances"))
        if twin == file or not twin.exists():
            wholes = file_sources(file, split_of_folders(places[file.parent]))
            sources += [part for whole in wholes for part in whole.divided(lists)]
    described = {file.stem for format in (VOC, LABELME) for file in by_format[format]}
    homes = {image.parent for image in labels if image.stem not in described}
    photos = [image for image in images if image.parent in homes and image.stem not in described]
    if photos and not sources:
        strays = [str(image) for image in images if image.parent not in homes]
        warn(strays, len(images), "images lie in folders with no label files, and are passed over")
    sources += share_sources(YOLO, root, divided(photos), lambda own, into: read_yolo(own, None, into))
    return sources, by_format[None]


def _sources_beside(folder: Path, images: list[Path]) -> tuple[list[Source], list[Path]]:
    """Annotations near the folder, as far as they describe its photos."""
    homes = [above(folder)]
    if is_called(homes[0], IMAGE_FOLDERS) or split_of(name_of(homes[0]), whole=True):
        homes.append(above(homes[0]))
    keys, own_split = set(map(identity, images)), split_of(name_of(folder), whole=True)
    unread: list[Path] = []
    for home in homes:
        files = _readable(home, TEXT_SUFFIXES, deep=False)
        for neighbour in subfolders(
            home, MASK_FOLDERS if is_called(folder, IMAGE_FOLDERS) else ANNOTATION_FOLDERS
        ):
            if identity(neighbour) != identity(folder):
                files += _readable(neighbour, _EverySuffix())
        lists = [] if own_split else _lists_beside(home)
        related = lookalikes(files, images, thorough=True)
        sources, others = _sources_among(related, lists, [], home)
        parts = [
            part
            for part in _parts_within(sources, keys, own_split)
            if part.annotations.photos or part.annotations.faults
        ]
        # Files that seem to have nothing to do with this folder are tried too, but cannot refuse it.
        for file in sorted(set(files).difference(related)) if not parts else ():
            with suppress(OSError, ValueError):
                if _format_of(file) in _WHOLE_SETS:
                    sources = _sources_among([file], lists, [], home)[0]
                    parts += [
                        part for part in _parts_within(sources, keys, own_split) if part.annotations.photos
                    ]
        if parts:
            return parts, []
        unread += others
    return [], unread


def _parts_within(sources: list[Source], keys: set[str], split: str | None) -> list[Source]:
    return [
        source.part(filter(keys.__contains__, source.annotations.photos), source.split)
        for source in sources
        if split is None or source.split in (None, split)
    ]


def _lists_beside(home: Path) -> list[Path]:
    files = [file for sets in subfolders(home, ["ImageSets"]) for file in _readable(sets, {".txt"})]
    return list(filter(_is_split_list, [*files, *_readable(home, {".txt"}, deep=False)]))


def _readable(folder: Path, suffixes: Container[str], deep: bool = True) -> list[Path]:
    """The user did not name this folder, so it may hold anything, or be closed."""
    files = find_files(folder, suffixes, deep) if os.access(folder, os.R_OK) else ()
    return [file for file in files if file.is_file() and os.access(file, os.R_OK)]


def _format_of(file: Path) -> str | None:
    """None for a file that is not understood, and "" for one that is known to mark nothing."""
    suffix = file.suffix.lower()
    if suffix == ".xml":
        return {"annotation": VOC, None: VOC, "dataset": IMGLAB, "opencv_storage": ""}.get(root_tag(file))
    if suffix == ".json":
        format = json_format(file)
        return format if format in (COCO, LABELME, None) else ""
    if suffix not in TEXT_SUFFIXES:
        return None
    if file.name.lower() in NAME_LISTS and not is_info(opening(file)):
        return None if find_header(opening(file), has_boxes) else ""
    text = opening(file)
    if find_header(text, has_boxes) or (suffix in TABLE_SUFFIXES and find_header(text, _has_only_landmarks)):
        return TABLE
    if suffix not in TABLE_SUFFIXES and is_info(text):
        return INFO
    return "" if _is_split_list(file) else None


def _has_only_landmarks(header: Header) -> bool:
    return has_only_crops(header) and bool(Columns(header).landmarks)


def _why_unreadable(file: Path) -> str:
    if file.suffix.lower() in (*TABLE_SUFFIXES, ".json", ".xml"):
        try:
            return next(fault for source in file_sources(file) for fault in source.annotations.faults)
        except (OSError, ValueError) as error:
            return str(error)
        except StopIteration:
            pass
    return str(file)
