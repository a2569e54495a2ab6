"""The parts of a data set, each in one format, and those that a single file gives."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from haarwolf._messages import warn
from haarwolf.datasets import cvat, json_formats, label_studio, opencv_lists, table_columns, xml_formats
from haarwolf.datasets.annotations import Annotations, Status
from haarwolf.datasets.class_names import YAML_SUFFIXES, NameFinder, Names, read_yaml
from haarwolf.datasets.label_files import SUFFIXES, find_statuses, labels_of, pair_files
from haarwolf.datasets.lists import listed_images, voc_root
from haarwolf.datasets.paths import NoPhotosError, identity
from haarwolf.datasets.recognising import Other, format_of, refuse_other_format
from haarwolf.datasets.request import FORMATS, Format, Request
from haarwolf.datasets.splits import ALL, TRAIN, TRAINVAL, folder_splits, split_of
from haarwolf.media.images import IMAGE_SUFFIXES, find_images

# The formats with one file for many photos.
READERS = {
    Format.CVAT: cvat.read_cvat,
    Format.LABEL_STUDIO: label_studio.read_label_studio,
    Format.COCO: json_formats.read_coco,
    Format.IMGLAB: xml_formats.read_imglab,
    Format.TABLE: table_columns.read_box_table,
    Format.OPENCV: opencv_lists.read_info,
}
# For a file that is not recognised, the reader that can best say what it lacks.
_LIKELIEST = {".csv": Format.TABLE, ".tsv": Format.TABLE, ".json": Format.COCO, ".xml": Format.VOC}


@dataclass
class Source:
    """Annotations that are read only if they are needed. The split "" has the photos that nothing assigns."""

    format: str
    read: Callable[[], Annotations]
    # Another name to ask for all of it by, and the split that its name or its folder gives it.
    name: str = ""
    split: str | None = None
    # Without that split, its photos are divided by these lists, or else by their folders below the root.
    root: Path | None = None
    lists: Mapping[str, set[str]] = field(default_factory=dict)

    @cached_property
    def annotations(self) -> Annotations:
        return self.read()

    @cached_property
    def members(self) -> dict[str, set[str]]:
        """The photos of each split."""
        photos = self.annotations.photos
        folders = folder_splits(self.root, (entry.image for entry in photos.values())) if self.root else {}
        # One file's photos may all lie in a folder that happens to be called "test".
        if self.format in READERS and len(set(folders.values()) - {None}) < 2:
            folders = {}
        found = {
            name: keys for name, own in self.lists.items() if not self.split and (keys := own & photos.keys())
        }
        listed = {key for name, keys in found.items() if split_of(name) for key in keys}
        # A list of the training photos says that the others in their folders are not for training.
        closed = {photos[key].image.parent for name in (TRAIN, TRAINVAL) for key in found.get(name, ())}
        for key, entry in photos.items():
            home = entry.image.parent
            for name in entry.splits or [self.split or folders.get(home) or ""]:
                if key not in listed and (entry.is_checked or not (home in closed and name in ("", TRAIN))):
                    for alias in {name, split_of(name) or name}:
                        found.setdefault(alias, set()).add(key)
        return found

    @property
    def splits(self) -> Collection[str]:
        """A table or CVAT's file may state its photos' splits, whatever its name."""
        is_known = self.split and self.format not in (Format.TABLE, Format.CVAT)
        return [str(self.split)] if is_known else self.members or [self.split or ""]

    def keys(self, *names: str) -> list[str]:
        """Its photos in any of these splits."""
        if ALL in names or (self.name in names and self.name and split_of(self.name) != self.name):
            return list(self.annotations.photos)
        wanted = {key for name in names if name in self.splits for key in self.members.get(name, ())}
        return [key for key in self.annotations.photos if key in wanted] if wanted else []


def read_file(format: Format, file: Path, request: Request) -> Annotations:
    READERS[format](file, request, annotations := Annotations())
    return annotations


def file_sources(path: Path, request: Request) -> list[Source]:
    suffix = path.suffix.lower()
    if suffix in YAML_SUFFIXES:
        return yaml_sources(path, request)
    if suffix in (*IMAGE_SUFFIXES, ".zip", ".tar", ".gz", ".7z") and not request.format:
        raise ValueError(f"{path}: name an annotation file or an unpacked folder, not an image or an archive")
    if suffix == ".vec":
        return [Source("OpenCV .vec", partial(opencv_lists.read_vec, path, request.window))]
    found = FORMATS[request.format] if request.format else format_of(path)
    if found is None:
        refuse_other_format(path)
    found = Format.TABLE if found is Other.RESULTS else found
    format = found if isinstance(found, Format) else _LIKELIEST.get(suffix)
    if format in READERS:
        root = None if split_of(path.stem) else Path(request.images or request.root)
        return [Source(format, partial(read_file, format, path, request), path.stem, root=root)]
    if format and suffix == SUFFIXES[format] != ".txt":
        return [Source(format, partial(pair_files, format, [path], request))]
    return [_list_source(path, request)]


def yaml_sources(path: Path, request: Request) -> list[Source]:
    names, splits = read_yaml(path, None if request.images is None else Path(request.images))
    if not any(splits.values()):
        raise ValueError(f"{path}: it gives no train, val or test")
    readers = {key: partial(_read_places, places, names) for key, places in splits.items() if places}
    sources = [Source(Format.YOLO, read, key, split_of(key)) for key, read in readers.items()]
    if names.is_on_page and not names.is_pages_own and (added := _added_on_page(names, sources)):
        sources.append(Source(Format.YOLO, partial(_read_photos, added, names), TRAIN, TRAIN))
    return sources


def _added_on_page(names: Names, sources: list[Source]) -> list[Path]:
    """The photos that were finished on the page, though the set's own folders and lists lack them."""
    known, folder = {key for source in sources for key in source.annotations.photos}, names.path.parent
    photos = [photo for photo in find_images(folder) if identity(photo) not in known]
    splits = folder_splits(folder, photos)
    finished = {
        entry.image: entry.is_checked
        for entry in _read_photos(photos, names).photos.values()
        if entry.status is Status.LABELLED and splits[entry.image.parent] in (None, TRAIN)
    }
    others = [str(photo) for photo, is_checked in finished.items() if not is_checked]
    warn(others, None, f"labelled photos that {names.path} does not list are left out")
    return [photo for photo, is_checked in finished.items() if is_checked]


def _read_places(places: list[Path], names: Names) -> Annotations:
    request, photos = Request(names.path), list[Path]()
    for place in places:
        if not place.exists():
            # Many files name a test split that was never made, which matters only if it is wanted.
            (nothing := Annotations()).faults.append(f"{names.path}: it names {place}, which does not exist")
            return nothing
        photos += find_images(place) if place.is_dir() else [at for _, at in listed_images(place, request)]
    return _read_photos(photos, names)


def _read_photos(photos: list[Path], names: Names) -> Annotations:
    request = Request(names.path)
    return find_statuses(
        Format.YOLO, labels_of(Format.YOLO, photos, request), NameFinder(request.root, names)
    )


def _list_source(path: Path, request: Request) -> Source:
    """A list of photos that have label files, or else of crops."""
    entries = listed_images(path, request)
    photos = [photo for _, photo in entries]
    if photos and not any(map(Path.is_file, photos)):
        raise NoPhotosError(f"{path}: it is in no known format, or it lists {photos[0]}, which is missing")
    for format in () if request.crops else filter(request.allows, SUFFIXES):
        labels = labels_of(format, photos, request)
        if request.format or any(entry.file for entry in labels.photos.values()):
            return Source(format, partial(find_statuses, format, labels, NameFinder(request.root)), path.stem)
    if voc_root(path) and not request.crops:
        raise ValueError(f"{path}: no labels were found for the photos that it lists")
    crops = Annotations()
    for where, photo in entries:
        crops.photo(photo, where).add(None, "", where)
    return Source("crops", lambda: crops, path.stem)
