"""The parts of a data set, each in one format and one split, and those that a single file gives."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from haarwolf.datasets.annotations import Annotations
from haarwolf.datasets.json_formats import json_format, read_coco, read_labelme
from haarwolf.datasets.opencv_lists import is_info, read_info
from haarwolf.datasets.paths import (
    ANNOTATION_FOLDERS,
    IMAGE_FOLDERS,
    PhotoFinder,
    above,
    counterparts,
    identity,
    is_called,
    subfolders,
)
from haarwolf.datasets.splits import Share, divide, folders_below, is_split_folder, split_of
from haarwolf.datasets.table_columns import Columns, has_boxes, open_table, read_rows
from haarwolf.datasets.tables import Row, Table, find_header
from haarwolf.datasets.text import read_lines, read_text
from haarwolf.datasets.xml_formats import read_imglab, read_voc, root_tag
from haarwolf.datasets.yolo import YAML_SUFFIXES, LabelFinder, Names, read_yaml, read_yolo
from haarwolf.images import find_files, find_images

VOC, LABELME, YOLO, COCO, IMGLAB, TABLE, INFO, CROPS = (
    "Pascal VOC", "labelme", "YOLO", "COCO", "imglab", "table", "OpenCV list", "crops",
)  # fmt: skip
TABLE_SUFFIXES = (".csv", ".tsv")

AnnotationReader = Callable[[Annotations], None]
FilesReader = Callable[[Sequence[Path], Annotations], None]


@dataclass
class Source:
    """Annotations that are read only if they are needed."""

    format: str
    path: Path
    # None if nothing says.
    split: str | None
    read: AnnotationReader
    # Another name to ask for it by.
    name: str = ""
    is_crops: bool = False

    @cached_property
    def annotations(self) -> Annotations:
        annotations = Annotations()
        try:
            self.read(annotations)
        except (OSError, ValueError) as error:
            annotations.faults.append(str(error))
        return annotations

    def part(self, keys: Iterable[str], split: str | None) -> "Source":
        """Some of its photos."""
        part = replace(self, split=split)
        part.annotations = self.annotations.part(keys)
        return part

    def divided(self, lists: Sequence[Path] = ()) -> list["Source"]:
        """One file may mark the photos of several splits, which lists or their folders tell apart."""
        if self.split is not None:
            return [self]
        images = [marks.image for marks in self.annotations.photos.values()]
        splits = {
            place: next(filter(None, (split_of(name, whole=True) for name in parts)), None)
            for place, parts in folders_below(self.path.parent, images).items()
        }
        if len(set(splits.values()) - {None}) < 2:
            splits = dict.fromkeys(splits)
        shares = divide(images, lists, splits) if images else []
        return [self.part(map(identity, share.files), share.split) for share in shares if share.files] or [
            self
        ]


def file_sources(path: Path, split: str | None = None) -> list[Source]:
    """``split`` is that of the file's folder; its own name counts for more."""
    suffix, split = path.suffix.lower(), split_of(path.stem) or split
    if suffix in YAML_SUFFIXES:
        return yaml_sources(path)
    if suffix == ".json":
        if json_format(path) == LABELME:
            return [Source(LABELME, path, None, partial(read_labelme, [path]))]
        return [Source(COCO, path, split, partial(read_coco, path), path.stem)]
    if suffix == ".xml":
        if root_tag(path) == "dataset":
            return [Source(IMGLAB, path, split, partial(read_imglab, path), path.stem)]
        return [Source(VOC, path, None, partial(read_voc, [path]))]
    if suffix in TABLE_SUFFIXES or find_header(read_text(path), has_boxes):
        return table_sources(open_table(path), split, read_rows)
    return _list_sources(path, split)


def table_sources(
    table: Table, split: str | None, read: Callable[[Table, list[Row], Annotations], None]
) -> list[Source]:
    """One for each value in the table's split column."""
    columns = Columns(table.header)
    rows: dict[str, list[Row]] = defaultdict(list)
    for row in table:
        rows[row.text(columns.split)].append(row)
    # A column called "set" may mean something else.
    if not any(map(split_of, rows)):
        rows = {"": list(table)}
    elif "" in rows:
        raise ValueError(f"{rows[''][0].where}: it names no split, though other rows do")
    return [
        Source(
            TABLE, table.path, split_of(name) or name or split, partial(read, table, own),
            name or table.path.stem, is_crops=not columns.box,
        )
        for name, own in rows.items()
    ]  # fmt: skip


def share_sources(format: str, path: Path, shares: Iterable[Share], read: FilesReader) -> list[Source]:
    """For formats with a file for each photo."""

    def read_share(share: Share, annotations: Annotations) -> None:
        for fault in share.missing:
            with annotations.entry(fault):
                raise ValueError(fault)
        read(share.files, annotations)

    return [
        Source(format, path, share.split, partial(read_share, share), share.name, format == CROPS)
        for share in shares
    ]


def yaml_sources(path: Path) -> list[Source]:
    names, splits = read_yaml(path)
    if not any(splits.values()):
        raise ValueError(f"{path}: it gives no train, val or test")
    return [
        Source(YOLO, path, split_of(key), partial(_read_places, places, names), key)
        for key, places in splits.items()
        if places
    ]


def _read_places(places: list[Path], names: Names, annotations: Annotations) -> None:
    images: list[Path] = []
    for place in places:
        if place.is_dir():
            images += find_images(place)
        elif place.is_file():
            images += [image for _, image in listed_images(place, names.path.parent)]
        else:
            raise ValueError(f"{names.path}: it names {place}, which does not exist")
    if images and not any(map(LabelFinder().label_file, images)):
        # Whatever else marks these photos must not be taken for an absence of objects.
        annotations.faults.append(f"{names.path}: no photo in {places[0]} has a YOLO label file")
    read_yolo(images, names, annotations)


def listed_images(path: Path, *other_folders: Path) -> list[tuple[str, Path]]:
    """Each line of a list of images: where it is, and the image that it names."""
    finder = PhotoFinder()
    folders = [*finder.near(path), *other_folders]
    images = []
    for number, line in read_lines(path):
        try:
            images.append((f"{path} line {number}", finder.find(line.strip('"'), folders)))
        except (OSError, ValueError) as error:
            raise ValueError(f"{path} line {number}: {error}") from error
    return images


def _list_sources(path: Path, split: str | None) -> list[Source]:
    """OpenCV's list of boxes, or a list of photos that have annotation files, or a list of crops."""
    info = [Source(INFO, path, split, partial(read_info, path), path.stem)]
    if is_info(read_text(path)):
        return info
    if is_split_folder(path.parent):
        home = above(path.parent if is_called(path.parent, ["ImageSets"]) else above(path.parent))
        return _listed_files(path, split, subfolders(home, ANNOTATION_FOLDERS), deep=True) or info
    entries = listed_images(path)
    images = [image for _, image in entries]
    homes = {image.parent for image in images if image.is_file()}
    folders = {
        *homes,
        *(at for home in homes for at in counterparts(home, IMAGE_FOLDERS, ANNOTATION_FOLDERS)),
    }
    if sources := _listed_files(path, split, sorted(folders), deep=False):
        return sources
    if any(map(LabelFinder().label_file, images)):
        return [Source(YOLO, path, split, partial(read_yolo, images, None), path.stem)]
    if not homes:
        return info

    def read_crops(annotations: Annotations) -> None:
        for where, image in entries:
            with annotations.entry(where):
                if not image.is_file():
                    raise ValueError(f"there is no {image}")
                annotations.photo(image, where).add(None, "", where)

    return [Source(CROPS, path, split, read_crops, path.stem, is_crops=True)]


def _listed_files(listing: Path, split: str | None, folders: list[Path], deep: bool) -> list[Source]:
    for format, suffix, read in ((VOC, ".xml", read_voc), (LABELME, ".json", read_labelme)):
        files = [file for folder in folders for file in find_files(folder, {suffix}, deep)]
        shares = divide(files, [listing], {file.parent: None for file in files})
        if files and shares[0].name == listing.stem:
            shares[0].split = split
            return share_sources(format, listing, shares[:1], read)
    return []
