"""The folder that gets labelled: the user's own, a video's frames, or a YOLO copy of another format."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image

from haarwolf._files import atomic_folder, atomic_write
from haarwolf._messages import counted
from haarwolf._progress import progress, say
from haarwolf.datasets import Request
from haarwolf.datasets.class_names import PRIVATE
from haarwolf.datasets.finished import adopt
from haarwolf.datasets.paths import IMAGE_FOLDERS, LABEL_FOLDERS, contents, counterparts, identity
from haarwolf.datasets.reading import find_splits
from haarwolf.datasets.recognising import DATA_SUFFIXES, format_of
from haarwolf.datasets.regions import IGNORE, write_regions
from haarwolf.datasets.request import SKIP, Format
from haarwolf.datasets.splits import ALL, TEST, TRAIN, VAL
from haarwolf.datasets.writing import write_yolo
from haarwolf.detection.geometry import as_corners
from haarwolf.detection.polygons import as_text
from haarwolf.media.images import Pixels, find_files, upright_size
from haarwolf.media.video.kinds import MediaKind, kind_of
from haarwolf.media.video.sources import corrected_frames, count_frames, measure
from haarwolf.tracking.camera import Thumbnail, thumbnail

_FRAMES = 60
# In each stretch of the video, so many frames are compared.
_TRIES = 8
# In grey levels, over the hundredth of a thumbnail that has changed most.
_LEAST_DIFFERENCE = 15


def folder_to_label(given: Path) -> Path:
    if given.is_dir():
        other = None if (given / PRIVATE).is_dir() else _other_labels(given)
        return _yolo_copy(given, other) if other else given
    given.stat()
    if kind_of(given) is MediaKind.PHOTO:
        raise ValueError(f"{given}: name a folder of photos, or a video")
    folder = given.with_name(f"{given.stem}-frames")
    if not folder.exists():
        with atomic_folder(folder) as partial:
            count = _write_frames(given, partial)
        say(f"Saved {counted(count, 'frame')} that differ from each other in {folder}.")
    return folder


def _other_labels(folder: Path) -> Path | None:
    places = [folder, *counterparts(folder, IMAGE_FOLDERS, LABEL_FOLDERS)]
    files = (file for place in places for file in find_files(place, {*DATA_SUFFIXES, ".dat", ".info"}))
    return next((file for file in files if isinstance(format_of(file), Format)), None)


def _yolo_copy(folder: Path, other: Path) -> Path:
    """Two formats in one folder would come to disagree."""
    copy = folder.resolve().with_name(f"{folder.resolve().name}-yolo")
    say(
        f"{folder} has {format_of(other)} labels, which stay as they are. You are labelling its copy, {copy}."
    )
    if copy.exists():
        return copy
    splits = find_splits(Request(folder, unlabelled=SKIP))
    dataset, parts = splits.read(ALL), dict[str, list[int]]()
    members = {name: splits.photos(name) for name in (TEST, VAL)}
    for index, photo in enumerate(dataset):
        split = next((name for name, keys in members.items() if identity(photo.image) in keys), TRAIN)
        parts.setdefault(split, []).append(index)
    if dataset.landmark_names:
        warnings.warn("the copy does not hold the landmarks", stacklevel=2)
    dataset.landmark_names, labelled = (), {identity(photo.image) for photo in dataset}
    boxes = {name: [photo.replace(landmarks=None) for photo in dataset[own]] for name, own in parts.items()}
    waiting = [photo for photo in contents(folder)[0] if identity(photo) not in labelled]
    with atomic_folder(copy) as partial:
        files = write_yolo(partial, boxes, dataset, waiting, dataset.model_labelled)
        adopt([partial / "data.yaml"])
        for photo, file in zip((photo for own in boxes.values() for photo in own), files, strict=True):
            if len(photo.ignore):
                shares = (as_corners(photo.ignore) / np.tile(upright_size(str(photo.image)), 2)).clip(0, 1)
                centred = np.hstack([(shares[:, :2] + shares[:, 2:]) / 2, shares[:, 2:] - shares[:, :2]])
                write_regions(file, [f"{IGNORE} {as_text(row, 6)}" for row in centred])
    return copy


def _write_frames(video: Path, folder: Path) -> int:
    """From each stretch, the frame that is least like any taken so far, unless it is much like one."""
    total = count_frames(video, kind_of(video)) or measure(video)[0]
    stretch, taken = max(total // _FRAMES, 1), list[Thumbnail]()
    best: tuple[float, int, Pixels, Thumbnail] | None = None

    def take() -> None:
        if best and best[0] >= _LEAST_DIFFERENCE:
            taken.append(best[3])
            with atomic_write(folder / f"{video.stem}-{best[1]:06}.jpg") as file:
                Image.fromarray(best[2]).save(file, "JPEG", quality=95)

    with progress(total, "frame", "choosing frames") as bar:
        for index, frame in enumerate(corrected_frames(video)):
            if index % stretch % max(stretch // _TRIES, 1) == 0:
                small = thumbnail(pixels := frame())
                novelty = min(
                    (float(np.quantile(np.abs(small - other), 0.99)) for other in taken), default=np.inf
                )
                best = (novelty, index, pixels, small) if best is None or novelty > best[0] else best
            if (index + 1) % stretch == 0:
                take()
                best = None
            bar.update()
    take()
    return len(taken)
