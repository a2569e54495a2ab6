"""The formats with one label file for each photo: pairing the files with the photos, and reading them."""

from collections.abc import Iterable, Sequence
from functools import cache, partial
from pathlib import Path, PureWindowsPath

from haarwolf.datasets import paths
from haarwolf.datasets.annotations import Annotations, Entry, Status
from haarwolf.datasets.class_names import NameFinder
from haarwolf.datasets.finished import Progress
from haarwolf.datasets.json_formats import labelme_photo, read_labelme
from haarwolf.datasets.paths import IMAGE_FOLDERS, LABEL_FOLDERS
from haarwolf.datasets.recognising import format_of
from haarwolf.datasets.request import Format, Request
from haarwolf.datasets.xml_formats import read_voc, voc_photo
from haarwolf.datasets.yolo import read_yolo
from haarwolf.media.images import find_files

SUFFIXES = {Format.VOC: ".xml", Format.LABELME: ".json", Format.YOLO: ".txt"}


def pair_files(format: Format, files: Iterable[Path], request: Request) -> Annotations:
    """Each file's photo. A file is parsed only once its photo is wanted, or if its name is not enough."""
    annotations, finders = Annotations(), dict[Path, paths.PhotoFinder]()
    for file in files:
        if (home := file.parent) not in finders:
            finders[home] = request.finder(file, names_photos=format is not Format.YOLO)
        # Files are often renamed after labelling, so a file's own name counts for more than one inside it.
        photos = finders[home].named_as(file)
        if len(photos) != 1 and format is not Format.YOLO:
            with annotations.entry(str(file)):
                name = (voc_photo if format is Format.VOC else labelme_photo)(file) or file.stem
                alike = [at for at in photos if at.suffix.lower() == PureWindowsPath(name).suffix.lower()]
                photos = [paths.only(alike or photos) if photos else finders[home].find(name)]
        elif len(photos) > 1:
            annotations.remark("several photos share one label file", str(file))
        elif not photos and format_of(file) is Format.YOLO:
            annotations.remark("label files with no photo of their name are passed over", str(file))
        for photo in photos:
            entry = annotations.photo(photo, str(photo if format is Format.YOLO else file))
            if entry.file and entry.file.read_bytes() != file.read_bytes():
                annotations.faults.append(f"{file}: {entry.file} describes {photo} too")
            entry.file = file
    annotations.read_files = partial(_read_each, format)
    return annotations


def find_statuses(format: Format, annotations: Annotations, names: NameFinder) -> Annotations:
    """For label files that are paired with their photos: which of those are finished."""
    if format is Format.YOLO:
        annotations.read_files = partial(read_yolo, names)
        Progress(names).apply(annotations)
    elif format is Format.VOC:
        is_from_cvat = cache(_is_from_cvat)
        for entry in annotations.photos.values():
            if entry.file and is_from_cvat(entry.file.parent) and b"<object" not in entry.file.read_bytes():
                entry.status = Status.NO_BOXES
    return annotations


def _is_from_cvat(home: Path) -> bool:
    """Its VOC export has a file for every photo, whether or not anyone has opened it."""
    tops = (folder for folder in (home, *home.parents) if paths.is_called(folder, ["Annotations"]))
    return any((paths.above(top) / "labelmap.txt").is_file() for top in tops)


def _read_each(format: Format, photos: Sequence[tuple[Path, Entry]], annotations: Annotations) -> None:
    for file, photo in photos:
        with annotations.entry(str(file)):
            (read_voc if format is Format.VOC else read_labelme)(file, photo, annotations)


def labels_of(format: Format, photos: Sequence[Path], request: Request) -> Annotations:
    """Of just these photos, from the folders where the format keeps their label files."""
    folders = []
    for home in filter(Path.is_dir, dict.fromkeys(photo.parent for photo in photos)):
        twins = paths.counterparts(home, IMAGE_FOLDERS, LABEL_FOLDERS)
        folders += [home, *twins, *paths.subfolders(home, LABEL_FOLDERS)]
    files = [file for folder in folders for file in find_files(folder, {SUFFIXES[format]}, deep=False)]
    if format is not Format.YOLO:
        stems = {photo.stem for photo in photos}
        files = [file for file in files if file.stem in stems]
    annotations = pair_files(format, files, Request(request.path))
    every = ((paths.identity(photo), Entry(photo, str(photo), status=Status.NO_LABELS)) for photo in photos)
    annotations.photos = {key: annotations.photos.get(key, blank) for key, blank in every}
    return annotations


def add_unlabelled(annotations: Annotations, photos: Iterable[Path]) -> None:
    """The other photos of a folder. Those of a subfolder with no label files at all are not yet labelled."""
    homes = {entry.image.parent for entry in annotations.photos.values()}
    # Beside "images" lie masks and plots, and beside a photo may lie its mask.
    in_trees = all(paths.is_called(home, IMAGE_FOLDERS) for home in homes)
    taken = {key.rpartition(".")[0] for key in annotations.photos}
    for photo in photos:
        is_mask = paths.identity(photo).rpartition(".")[0] in taken
        if not is_mask and (not in_trees or paths.is_called(photo.parent, IMAGE_FOLDERS)):
            status = Status.NO_LABELS if photo.parent in homes else Status.PENDING
            annotations.photo(photo, str(photo)).status = status
    annotations.photos = dict(sorted(annotations.photos.items(), key=lambda item: item[1].image.parts))
