"""Which photos of a YOLO set are finished. The labelling page and the readers both ask here.

A photo is finished if it has a label file, unless NAME.unfinished lies beside that file. Where a label file
alone proves nothing, as in a set that was made elsewhere, NAME.checked says that a person has checked it.
Of an unfinished photo, the regions that NAME.regions calls done are read.
"""

import json
import os
import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from haarwolf._files import write_text
from haarwolf.datasets.annotations import Annotations, Status
from haarwolf.datasets.class_names import PRIVATE, NameFinder
from haarwolf.datasets.recognising import is_label_file, opening
from haarwolf.datasets.regions import DONE, read_regions
from haarwolf.datasets.text import read_json

UNFINISHED, CHECKED = ".unfinished", ".checked"
_EXPLANATIONS = {
    UNFINISHED: "This photo's boxes are unfinished, so haarwolf does not train on it.\n",
    CHECKED: "This photo's boxes were checked on haarwolf's labelling page.\n",
}
# Earlier pages kept the marks of a whole folder in this file, as true or false by the photo's name.
_OLD_RECORD = Path(PRIVATE, "done.json")
# CVAT's export has a label file for every photo, whether or not anyone has opened it.
_CVAT_FOLDER = re.compile(r"\bobj_\w+_data\b")


class Progress:
    """The photos' statuses. It reads each folder once, so make a new one to see later changes."""

    def __init__(self, names: NameFinder) -> None:
        self._names = names
        self._marks, self._old_marks = cache(_marks_in), cache(self._find_old_marks)
        self._old_record = cache(_read_old_record)

    def status(self, photo: Path, file: Path) -> Status:
        """``file`` is the text file of the photo's name."""
        names = self._names.of(photo.parent, file.parent)
        is_on_page = self._names.is_on_page(photo.parent, file.parent)
        if is_on_page and not is_label_file(file):
            return Status.PENDING
        if mark := self._mark(photo, file):
            return Status.LABELLED if mark == CHECKED else Status.UNFINISHED
        if names and names.model_labelled:
            return Status.UNCHECKED
        if _CVAT_FOLDER.search(str(file)) and not opening(file).strip():
            return Status.PENDING if is_on_page else Status.NO_BOXES
        return Status.LABELLED

    def _mark(self, photo: Path, file: Path) -> str | None:
        return self._marks(file.parent).get(file.stem) or self._old_marks(photo.parent).get(photo.name)

    def apply(self, annotations: Annotations) -> None:
        entries = annotations.photos.values()
        label_folders = {entry.image.parent: entry.file.parent for entry in entries if entry.file}
        for entry in entries:
            if entry.file:
                entry.status = self.status(entry.image, entry.file)
                entry.is_checked = self._mark(entry.image, entry.file) == CHECKED
                if entry.status in (Status.UNFINISHED, Status.UNCHECKED) and read_regions(entry.file, DONE):
                    entry.status, entry.is_checked, entry.is_partial = Status.LABELLED, True, True
                if entry.status is Status.PENDING:
                    if not is_label_file(entry.file):
                        annotations.remark("text files that hold no labels are passed over", str(entry.file))
                    entry.file = None
                continue
            home = entry.image.parent
            if self._names.is_on_page(home, label_folders.get(home, home)):
                entry.status = Status.PENDING

    def migrate(self, files: Mapping[Path, Path]) -> None:
        """Moves these photos' entries out of the old records, to lie beside their label files."""
        for photo, file in files.items():
            if photo.name in self._old_marks(photo.parent) and file.exists():
                set_mark(file, self._mark(photo, file))
        for folder in {
            folder for home in {photo.parent for photo in files} for folder in (home, *home.parents)
        }:
            if (path := folder / _OLD_RECORD).exists():
                record = self._old_record(folder)
                if rest := {name: is_done for name, is_done in record.items() if folder / name not in files}:
                    write_text(path, json.dumps(rest))
                else:
                    path.unlink()

    def _find_old_marks(self, home: Path) -> dict[str, str]:
        home = home.resolve()
        return {
            name.rpartition("/")[2]: CHECKED if is_done else UNFINISHED
            for folder in reversed((home, *home.parents))
            for name, is_done in self._old_record(folder).items()
            if name.split("/")[:-1] == list(home.parts[len(folder.parts) :])
        }


def adopt(names_files: Iterable[Path]) -> None:
    """Notes that the page labels these sets."""
    for file in names_files:
        if not (note := file.with_name(PRIVATE) / "README.txt").exists():
            note.parent.mkdir(exist_ok=True)
            write_text(note, "haarwolf's page labels this set. A photo with no label file is not begun.\n")


def set_mark(file: Path, mark: str | None) -> None:
    """In this order, a stop at any point leaves the photo unfinished at worst."""
    if mark and not file.with_suffix(mark).exists():
        write_text(file.with_suffix(mark), _EXPLANATIONS[mark])
    for other in CHECKED, UNFINISHED:
        if other != mark:
            file.with_suffix(other).unlink(missing_ok=True)


def _marks_in(home: Path) -> dict[str, str]:
    names = os.listdir(home) if home.is_dir() else []  # noqa: PTH208 (a Path for each file is slow)
    return {
        name.removesuffix(mark): mark
        for mark in (CHECKED, UNFINISHED)
        for name in names
        if name.endswith(mark)
    }


def _read_old_record(folder: Path) -> dict[str, bool]:
    record = read_json(folder / _OLD_RECORD) if os.access(folder / _OLD_RECORD, os.F_OK) else {}
    if not isinstance(record, dict):
        raise ValueError(f"{folder / _OLD_RECORD}: it does not say which photos are finished")
    return record
