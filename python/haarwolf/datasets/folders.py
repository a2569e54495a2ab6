"""The sources in a folder: its annotation files, or its images as crops."""

from collections import defaultdict
from functools import partial
from pathlib import Path

from haarwolf._messages import warn
from haarwolf.datasets import paths
from haarwolf.datasets.annotations import Annotations
from haarwolf.datasets.class_names import NameFinder, description_of
from haarwolf.datasets.label_files import SUFFIXES, add_unlabelled, find_statuses, pair_files
from haarwolf.datasets.lists import listed_splits
from haarwolf.datasets.paths import IMAGE_FOLDERS, LABEL_FOLDERS, above, contents, counterparts, is_called
from haarwolf.datasets.recognising import DATA_SUFFIXES, Other, format_of, refuse_other_format
from haarwolf.datasets.request import FORMATS, Format, Request
from haarwolf.datasets.sources import READERS, Source, read_file, yaml_sources
from haarwolf.datasets.splits import TRAIN, class_folders, folder_splits, split_of

FilesByFormat = dict[Format | Other | None, list[Path]]
_HOW_TO_LABEL = (
    "Draw boxes with `haarwolf label`, or put an export of Label Studio, CVAT or labelme in the folder; "
    "or name labels that lie elsewhere"
)
_IF_CROPS = ". If each image is a crop of one object, give --crops (crops=True in Python)"


def folder_sources(request: Request) -> list[Source]:
    folder = request.root
    photos, files = contents(folder)
    if request.crops:
        return [crop_source(request, photos, files, need_classes=False)]
    if request.allows(Format.YOLO) and (description := description_of(folder, files)):
        return yaml_sources(description, request)
    photo_root = Path(request.images or folder)
    if request.images or not photos:
        others = [photo_root] if request.images else counterparts(folder, LABEL_FOLDERS, IMAGE_FOLDERS)
        photos = [photo for other in others for photo in contents(other)[0]]
    files += _files_by_convention(folder)

    yolo = pair_files(Format.YOLO, [file for file in files if file.suffix.lower() == ".txt"], request)
    claimed, stems = {entry.file for entry in yolo.photos.values()}, {photo.stem for photo in photos}
    found: FilesByFormat = defaultdict(list)
    for file in files:
        if file not in claimed:
            found[format_of(file)].append(file)
    lists, sources = listed_splits(found[None], request), []
    for format in filter(request.allows, Format):
        if format in READERS:
            splits = folder_splits(folder, found[format])
            for file in found[format]:
                split = split_of(file.stem, (other.stem for other in found[format])) or splits[file.parent]
                read = partial(read_file, format, file, request)
                sources.append(Source(format, read, file.stem, split, photo_root, lists))
        elif yolo.photos if format is Format.YOLO else found[format]:
            # A file that is too damaged to recognise must not pass for a photo's having none.
            damaged = [at for at in found[None] if at.suffix.lower() == SUFFIXES[format] and at.stem in stems]
            labels = yolo if format is Format.YOLO else pair_files(format, found[format] + damaged, request)
            read = partial(_completed, format, labels, photos, folder)
            sources.append(Source(format, read, root=photo_root, lists=lists))
    if not sources:
        _refuse_unless_crops(request, found, stems)
        return [crop_source(request, photos, files, need_classes=False)]
    used = {file.suffix.lower() for format in READERS for file in found[format]}.intersection(DATA_SUFFIXES)
    unread = [str(file) for file in found[None] if file.suffix.lower() in used]
    warn(unread, None, "files that hold no boxes in a known format are passed over")
    warn(list(map(str, found[Other.RESULTS])), None, "tables that hold a detector's scores are passed over")
    return sources


def _files_by_convention(folder: Path) -> list[Path]:
    """What a format keeps outside the folder of its photos, or outside that of its label files."""
    outer, others = above(folder), counterparts(folder, IMAGE_FOLDERS, LABEL_FOLDERS)
    if is_called(folder, (*IMAGE_FOLDERS, *LABEL_FOLDERS)):
        others += paths.subfolders(outer, ["ImageSets"])
    files = [file for other in others for file in contents(other)[1]]
    base = above(outer) if is_called(outer, ["images"]) else outer
    coco = base / "annotations" / f"instances_{paths.name_of(folder)}.json"
    cvat = [outer / "annotations.xml"] if is_called(folder, ["images"]) else []
    return files + [file for file in (coco, *cvat) if file.is_file() and file not in files]


def _completed(format: Format, labels: Annotations, photos: list[Path], folder: Path) -> Annotations:
    """The folder of a label file gives a split too, since the photos of all splits may share one."""
    splits = folder_splits(folder, (entry.file for entry in labels.photos.values() if entry.file))
    for entry in labels.photos.values():
        entry.splits = (split,) if entry.file and (split := splits[entry.file.parent]) else ()
    add_unlabelled(labels, photos)
    return find_statuses(format, labels, NameFinder(folder))


def _refuse_unless_crops(request: Request, found: FilesByFormat, stems: set[str]) -> None:
    """For a folder that gave no labels."""
    start = f"{request.root}: no {f'{FORMATS[request.format]} ' if request.format else ''}labels were found"
    if found[Format.YOLO] and request.allows(Format.YOLO):
        raise paths.NoPhotosError(f"no photo has the name of a label file, such as {found[Format.YOLO][0]}")
    if others := [format for format in Format if found[format]]:
        raise ValueError(f"{start}, only {' and '.join(others)}")
    for file in found[None]:
        refuse_other_format(file)
    if results := found[Other.RESULTS]:
        raise ValueError(f"{start}, only a detector's results in {results[0]}; name that file to use them")
    unknown = [file for file in found[None] if file.suffix.lower() in DATA_SUFFIXES or file.stem in stems]
    if unknown or request.format or (stems and not request.has_backgrounds):
        cause = f", and {unknown[0]} is in no known format" if unknown else ""
        raise ValueError(f"{start}{cause}. {_HOW_TO_LABEL}{'' if request.crops is None else _IF_CROPS}")


def crop_source(request: Request, images: list[Path], files: list[Path], need_classes: bool) -> Source:
    """Subfolders are splits, classes, or both."""
    if not images:
        raise ValueError(f"{request.root}: there are no images in it")
    places, crops = class_folders(request.root, images, test_is_split=not need_classes), Annotations()
    has_train = any(split == TRAIN for split, _ in places.values())
    labels = {label for split, label in places.values() if split or not has_train}
    has_classes = need_classes or (all(labels) and len(labels) > 1)
    for image in images:
        split, label = places[image.parent]
        if (has_train and not split) or (need_classes and not label):
            crops.remark("images that lie in no folder of a split or a class are passed over", str(image))
        else:
            crop = crops.photo(image, str(image))
            crop.splits = (split,) if split else ()
            crop.add(None, label if has_classes else "", crop.origin)
    format = "class folders" if need_classes else "crops"
    return Source(format, lambda: crops, lists=listed_splits(files, request))
