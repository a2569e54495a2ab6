"""Writing a Dataset as a new folder in YOLO's or COCO's format."""

import json
import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeGuard

import numpy as np
from PIL import Image

from haarwolf._files import StrPath, atomic_folder, atomic_write, open_input, write_text
from haarwolf._messages import refuse
from haarwolf._names import OutputNames
from haarwolf._parallel import thread_count
from haarwolf.datasets.coco_outlines import segmentation_of
from haarwolf.datasets.dataset import Dataset
from haarwolf.datasets.photo import Photo
from haarwolf.datasets.shapes import Figure
from haarwolf.datasets.splits import TEST, TRAIN, VAL
from haarwolf.datasets.text import ALL_LABELLED, MODEL_LABELLED
from haarwolf.datasets.yolo import polygon_text
from haarwolf.detection import Detections
from haarwolf.detection.polygons import areas, as_text
from haarwolf.media.images import ImageLike, as_pixels, upright_size

# Other programs read these too. Any other image is written as PNG.
_COPIED_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
# Each file waits for the disk, which takes many at once nearly as fast as one.
_WRITERS = 16


class _Written(NamedTuple):
    photo: Photo
    path: Path
    size: tuple[int, int]


def write_dataset(
    dataset: Dataset, folder: StrPath, format: str = "yolo", *, model_labelled: bool = False
) -> None:
    """Write copies of the photos with their labels. The folder appears only once it is whole.

    Parameters
    ----------
    dataset : Dataset
        Its ``split`` is kept if that is "val" or "test". Otherwise it is written as "train".
    folder : path
        It must be new or empty.
    format : "yolo" or "coco"
        Both hold outlines and landmarks, but YOLO not both at once. COCO holds ignore regions as crowds.
    model_labelled : bool
        State in the files that a model made the labels. That is also stated if they were read as such.
    """
    if not isinstance(dataset, Dataset) or dataset.is_crops or not len(dataset):
        raise ValueError("dataset must be a Dataset of photos with boxes")
    if format not in ("yolo", "coco"):
        raise ValueError(f"format must be 'yolo' or 'coco', not {format!r}")
    split = dataset.split if dataset.split in (VAL, TEST) else TRAIN
    model_labelled = model_labelled or dataset.model_labelled
    if format == "yolo":
        regions = [photo.origin for photo in dataset if len(photo.ignore)]
        refuse(regions, len(dataset), "photos have ignore regions, which YOLO cannot hold, so write COCO")
        if dataset.landmark_names and dataset.count_outlines():
            raise ValueError("YOLO cannot hold both landmarks and outlines, so write COCO")
    with atomic_folder(Path(folder)) as root:
        if format == "yolo":
            write_yolo(root, {split: dataset}, dataset, (), model_labelled)
        else:
            written = _copy_photos(dataset, root / "images" / split)
            (root / "annotations").mkdir()
            content = _coco(written, dataset, model_labelled)
            write_text(root / "annotations" / f"instances_{split}.json", json.dumps(content))


def from_detections(found: Mapping[Path, Detections], classes: Sequence[str]) -> Dataset:
    photos = [
        Photo(path, own.xywh, np.take(own.classes, own.class_ids), outlines=own.outlines)
        for path, own in found.items()
    ]
    return Dataset(photos, classes, format="model-labelled")


def write_yolo(
    root: Path,
    splits: Mapping[str, Iterable[Photo]],
    like: Dataset,
    unlabelled: Iterable[Path],
    model_labelled: bool,
) -> list[Path]:
    """Gives the label files. ``like`` has the classes and landmarks. Unlabelled photos are for training."""
    waiting, files = [Photo(path, ()) for path in unlabelled], list[Path]()
    splits = {**splits, TRAIN: splits.get(TRAIN, [])} if waiting else splits
    for split, photos in splits.items():
        labelled = list(photos)
        written = _copy_photos(labelled + waiting * (split == TRAIN), root / "images" / split)
        files += _write_labels(written[: len(labelled)], like.classes, root / "labels" / split)
    # Ultralytics insists on the first two.
    keys: dict[str, Any] = dict.fromkeys((TRAIN, VAL), f"images/{TRAIN}" if TRAIN in splits else None)
    keys |= {**{split: f"images/{split}" for split in splits}, "names": list(like.classes)}
    if like.landmark_names:
        keys["kpt_shape"] = [len(like.landmark_names), 3]
    if model_labelled:
        keys[MODEL_LABELLED] = True
    write_text(root / "data.yaml", "".join(f"{key}: {yaml_value(value)}\n" for key, value in keys.items()))
    return files


def yaml_value(value: object) -> str:
    """On one line, and quoted wherever a name would be read as something other than text."""
    import yaml

    return yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=2**30).strip()[1:-1]


def _copy_photos(photos: Iterable[Photo], folder: Path) -> list[_Written]:
    folder.mkdir(parents=True)
    names, jobs = OutputNames(lambda _: None), list[tuple[Photo, str]]()
    for photo in photos:
        is_file = isinstance(photo.image, str | os.PathLike)
        stem = Path(str(photo.image)).stem.lstrip(".") if is_file else ""
        # Photos that differ only in their suffix would share a label file.
        jobs.append((photo, names.take(folder / f"{stem or f'{len(jobs):06}'}.txt").stem))

    def write(job: tuple[Photo, str]) -> _Written:
        path = _copy(job[0].image, folder, job[1])
        return _Written(job[0], path, upright_size(path))

    # A photo that is converted takes a core, and much memory.
    are_copied = all(_is_copied(photo.image) for photo, _ in jobs)
    with ThreadPoolExecutor(_WRITERS if are_copied else thread_count(None)) as pool:
        return list(pool.map(write, jobs))


def _write_labels(written: list[_Written], classes: Sequence[str], folder: Path) -> list[Path]:
    folder.mkdir(parents=True)
    paths = [folder / f"{each.path.stem}.txt" for each in written]
    with ThreadPoolExecutor(_WRITERS) as pool:
        list(pool.map(write_text, paths, [_yolo_rows(each, classes) for each in written]))
    return paths


def _is_copied(image: ImageLike) -> TypeGuard[StrPath]:
    return isinstance(image, str | os.PathLike) and Path(image).suffix.lower() in _COPIED_SUFFIXES


def _copy(image: ImageLike, folder: Path, name: str) -> Path:
    if _is_copied(image):
        with (
            open_input(image) as source,
            atomic_write(path := folder / f"{name}{Path(image).suffix}") as file,
        ):
            shutil.copyfileobj(source, file)
    else:
        with atomic_write(path := folder / f"{name}.png") as file:
            Image.fromarray(as_pixels(image)).save(file, "PNG", compress_level=3)
    return path


def _yolo_rows(written: _Written, classes: Sequence[str]) -> str:
    photo, _, size = written
    # Ultralytics drops a photo whose boxes lie outside it.
    starts, ends = (
        corner.clip(0, size) for corner in (photo.boxes[:, :2], photo.boxes[:, :2] + photo.boxes[:, 2:])
    )
    if photo.outlines is not None and any(map(len, photo.outlines)):
        figures = map(Figure, np.hstack([starts / size, (ends - starts) / size]), photo.outlines)
        texts = [polygon_text(own._replace(outline=(own.outline / size).clip(0, 1))) for own in figures]
    else:
        rows = np.hstack([(starts + ends) / 2 / size, (ends - starts) / size])
        if photo.landmarks is not None and len(rows):
            rows = np.hstack([rows, _keypoints(photo.landmarks / size)])
        texts = [as_text(row, 10) for row in rows]
    return "".join(
        f"{classes.index(label)} {text}\n" for label, text in zip(photo.labels.tolist(), texts, strict=True)
    )


def _keypoints(landmarks: Any) -> Any:
    """Each point's x, y and visibility, in one row for each object."""
    is_known = np.isfinite(landmarks).all(axis=2, keepdims=True)
    return np.dstack([np.where(is_known, landmarks, 0), 2 * is_known]).reshape(len(landmarks), -1)


def _beyond_the_box(photo: Photo, index: int) -> dict[str, Any]:
    more: dict[str, Any] = {}
    if photo.landmarks is not None:
        points = _keypoints(photo.landmarks[[index]])[0]
        more |= {"keypoints": points.tolist(), "num_keypoints": int((points[2::3] > 0).sum())}
    if photo.outlines is not None and len(outline := photo.outlines[index]):
        more |= {"segmentation": segmentation_of(outline), "area": float(areas([outline])[0])}
    return more


def _coco(written: list[_Written], dataset: Dataset, model_labelled: bool) -> dict[str, Any]:
    numbers = {name: number for number, name in enumerate(dataset.classes, 1)}
    annotations: list[dict[str, Any]] = []
    used = dataset.used_classes

    def add(image: int, label: str, box: list[float], is_crowd: bool, **more: Any) -> None:
        place = {"id": len(annotations) + 1, "image_id": image, "category_id": numbers[label], "bbox": box}
        annotations.append({**place, "area": box[2] * box[3], "iscrowd": int(is_crowd), **more})

    for image, (photo, _, _) in enumerate(written, 1):
        for index, (label, box) in enumerate(zip(photo.labels.tolist(), photo.boxes.tolist(), strict=True)):
            add(image, label, box, False, **_beyond_the_box(photo, index))
        for own, box in zip(photo.ignore_labels.tolist(), photo.ignore.tolist(), strict=True):
            for label in [own] if own in numbers else used or numbers:
                add(image, label, box, True)
    by_model = {"description": "Model-labelled by haarwolf", MODEL_LABELLED: True}
    points_named = {"keypoints": list(dataset.landmark_names)} if dataset.landmark_names else {}
    return {
        "info": {ALL_LABELLED: True, **(by_model if model_labelled else {})},
        "licenses": [],
        "images": [
            {"id": image, "file_name": path.name, "width": size[0], "height": size[1]}
            for image, (_, path, size) in enumerate(written, 1)
        ],
        "categories": [{"id": number, "name": name, **points_named} for name, number in numbers.items()],
        "annotations": annotations,
    }
