"""Reading labelled images for a classifier."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from haarwolf._files import StrPath
from haarwolf.datasets.annotations import Annotations
from haarwolf.datasets.dataset import Dataset
from haarwolf.datasets.folders import crop_sources, split_lists
from haarwolf.datasets.lookalikes import opening
from haarwolf.datasets.paths import identity
from haarwolf.datasets.selection import Splits
from haarwolf.datasets.sources import TABLE_SUFFIXES, Source, table_sources
from haarwolf.datasets.splits import TEST, split_of
from haarwolf.datasets.table_columns import Columns, has_labels
from haarwolf.datasets.tables import Row, Table, find_header, read_table
from haarwolf.datasets.text import clean_name, folded
from haarwolf.images import find_files, find_images


@dataclass(frozen=True)
class Labelled:
    """Crops, and their groups if there are any."""

    crops: Dataset
    groups: list[str] | None

    @property
    def images(self) -> list[Path]:
        return [Path(str(photo.image)) for photo in self.crops]

    @property
    def labels(self) -> list[str]:
        return [str(photo.labels[0]) for photo in self.crops]


def read_labelled(source: StrPath, split: str | None = None, for_training: bool = True) -> Labelled:
    """The split to train on, which is never the test split, or the one to evaluate on.

    ``source`` is a folder with one subfolder per class, or a table with the columns image, label and
    optionally group. Images of one group, such as one person, stay together when validating.
    """
    path = Path(source)
    splits = Splits(path, _folder_sources(path) if path.is_dir() else _table_sources(path))
    crops = splits.for_training(split) if for_training else splits.for_evaluation(split)
    known = {key: marks.group for own in splits.sources for key, marks in own.annotations.photos.items()}
    groups = [known[identity(photo.image)] for photo in crops]
    if not any(groups):
        return Labelled(crops, None)
    return Labelled(crops, [group or photo.origin for group, photo in zip(groups, crops, strict=True)])


def read_labels(source: StrPath) -> tuple[list[Path], list[str], list[str] | None]:
    """The images, labels and groups of a folder or table: its training split, if it has several."""
    labelled = read_labelled(source, for_training=split_of(Path(source).stem) != TEST)
    return labelled.images, labelled.labels, labelled.groups


def _folder_sources(folder: Path) -> list[Source]:
    sources = crop_sources(folder, list(find_images(folder)), split_lists(folder), need_classes=True)
    classes = {marks.marks[0].label for source in sources for marks in source.annotations.photos.values()}
    files = find_files(folder, TABLE_SUFFIXES, deep=False)
    if len(classes) < 2 and (tables := [file for file in files if find_header(opening(file), has_labels)]):
        return [source for table in tables for source in _table_sources(table)]
    if not classes:
        raise ValueError(f"{folder}: it must hold one subfolder of images per class")
    return [replace(source, format="class folders") for source in sources]


def _table_sources(path: Path) -> list[Source]:
    table = read_table(path, has_labels)
    if table is None:
        raise ValueError(f"{path}: no header with the columns image, label")
    sources = table_sources(table, split_of(path.stem), _read_rows)
    return [part for source in sources for part in replace(source, is_crops=True).divided()]


def _read_rows(table: Table, rows: Iterable[Row], annotations: Annotations) -> None:
    columns, folders = Columns(table.header), annotations.finder.near(table.path)
    spellings: dict[str, str] = {}
    for row in rows:
        with annotations.entry(row.where) as where:
            label = clean_name(row.text(columns.label))
            if not (row.text(columns.image) and label):
                raise ValueError("it lacks an image or a label")
            if (other := spellings.setdefault(folded(label), label)) != label and len(label) > 1:
                raise ValueError(f"the labels {other!r} and {label!r} differ only in case")
            photo = annotations.photo(annotations.finder.find(row.text(columns.image), folders), where)
            photo.group = row.text(columns.group)
            photo.add(None, label, where)
