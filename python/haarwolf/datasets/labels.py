"""Reading labelled images for a classifier."""

from functools import partial
from pathlib import Path

from haarwolf.datasets.dataset import Dataset
from haarwolf.datasets.folders import crop_source
from haarwolf.datasets.paths import contents, identity
from haarwolf.datasets.recognising import TABLE_SUFFIXES, opening
from haarwolf.datasets.request import Format, Request
from haarwolf.datasets.selection import Splits
from haarwolf.datasets.sources import Source
from haarwolf.datasets.splits import split_of
from haarwolf.datasets.table_columns import has_labels, read_label_table
from haarwolf.datasets.tables import find_header

FROM_ONE_CLASS = "To find faults from good photos alone, use train-inspector (train_inspector in Python)"


def labelled_splits(request: Request) -> Splits:
    """Of a folder with one subfolder per class, or of a table with the columns image and label."""
    path, tables = Path(request.path), [Path(request.path)]
    if path.is_dir():
        images, files = contents(path)
        folders = crop_source(request, images, files, need_classes=True)
        classes = {entry.shapes[0].label for entry in folders.annotations.photos.values()}
        tables = [file for file in files if file.parent == path and file.suffix.lower() in TABLE_SUFFIXES]
        tables = [file for file in tables if len(classes) < 2 and find_header(opening(file), has_labels)]
        if not (classes or tables):
            raise ValueError(f"{path}: it must hold one subfolder of images per class. {FROM_ONE_CLASS}")
        if not tables:
            return Splits(request, [folders])
    splits = {at: split_of(at.stem, (other.stem for other in tables)) for at in tables if at != path}
    sources = (
        Source(Format.TABLE, partial(read_label_table, at), at.stem, splits.get(at), at.parent)
        for at in tables
    )
    return Splits(request, list(sources))


def groups_of(crops: Dataset, splits: Splits) -> list[str] | None:
    """From a table's ``group`` column. Images of one group stay together when validating."""
    known = {key: entry.group for own in splits.sources for key, entry in own.annotations.photos.items()}
    groups = [known[identity(crop.image)] for crop in crops]
    return [group or crop.origin for group, crop in zip(groups, crops, strict=True)] if any(groups) else None
