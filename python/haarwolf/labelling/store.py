"""A folder's photos and their YOLO label files. Every change is on the disk before it is confirmed.

A box is its line in the label file. A change names the lines that go and those that come, and is applied to
the file as it is then, so two tabs never undo each other's work and a repeated change does no harm.
"""

import json
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from threading import RLock

from haarwolf._files import write_text
from haarwolf.datasets import Photo
from haarwolf.datasets.paths import IMAGE_FOLDERS, LABEL_FOLDERS, counterparts, is_called
from haarwolf.datasets.splits import folder_splits, split_of
from haarwolf.datasets.text import clean_name, folded, number, read_json, read_lines, shown
from haarwolf.datasets.writing import MODEL_LABELLED
from haarwolf.datasets.yolo import NAME_LISTS, find_names, read_names
from haarwolf.images import find_images, upright_size
from haarwolf.labelling.class_names import write_names, yaml_entry

# A new set's data.yaml points to this list, so that no reader takes an unfinished photo for a finished one.
_LIST = "labelled.txt"
_MAX_CLASSES = 1000


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder, self._lock = folder.resolve(), RLock()
        self.photos = _photos_in(self.folder)
        if not self.photos:
            raise ValueError(f"{folder}: there are no images in it")
        homes = {home: self._label_folder(home) for home in {photo.parent for photo in self.photos}}
        self._files = [homes[photo.parent] / f"{photo.stem}.txt" for photo in self.photos]
        self.names = [photo.relative_to(self.folder).as_posix() for photo in self.photos]
        self._sharing = Counter(str(file).casefold() for file in self._files)
        present = {home / name for home in set(homes.values()) if home.is_dir() for name in os.listdir(home)}  # noqa: PTH208
        self._has_file = [file in present for file in self._files]
        self._names_file = self._find_names_file(sorted(set(homes.values())))
        self._is_model_labelled = yaml_entry(self._names_file, MODEL_LABELLED) == "true"
        # The photos that are not as their files suggest: unfinished, or model-labelled and checked.
        self._states_file = self.private("done.json")
        self._states = self._read_states()

    def private(self, name: str) -> Path:
        return self.folder / ".haarwolf" / name

    def write_private(self, path: Path, content: object) -> None:
        path.parent.mkdir(exist_ok=True)
        write_text(path, json.dumps(content))

    def label_file(self, index: int) -> Path:
        return self._files[index]

    def classes(self) -> list[str]:
        """A number that has no name stands for itself."""
        known = read_names(self._names_file).classes if self._names_file.exists() else {}
        return [known.get(at) or str(at) for at in range(min(max(known, default=-1) + 1, _MAX_CLASSES))]

    def name_class(self, name: str, index: int | None) -> int:
        """Renames a class, or with no index finds or adds one."""
        with self._lock:
            name, classes = clean_name(name), self.classes() or self._numbers_in_use()
            same = [at for at, other in enumerate(classes) if folded(other) == folded(name) and at != index]
            if same and index is None and classes[same[0]] == name:
                return same[0]
            if not name or (same and len(name) > 1) or (same and classes[same[0]] == name):
                raise ValueError(
                    f"there is a class called {classes[same[0]]} already" if same else "the name is empty"
                )
            if index is None and len(classes) >= _MAX_CLASSES:
                raise ValueError(f"there may be at most {_MAX_CLASSES:,} classes")
            if index is None:
                index, classes = len(classes), [*classes, name]
            classes[index] = name
            if not self._names_file.exists() and self._names_file.suffix == ".yaml":
                self._write_list()
                write_text(self._names_file, f"train: {_LIST}\nval: {_LIST}\nnames: []\n")
            write_names(self._names_file, classes)
            return index

    def state(self, index: int) -> str:
        if not self._has_file[index]:
            return "new"
        return "done" if self._states.get(self.names[index], not self._is_model_labelled) else "unfinished"

    def lines(self, index: int) -> list[str]:
        """It raises if the page could not change the file without losing something."""
        file = self._files[index]
        if self._sharing[str(file).casefold()] > 1 or file.name.lower() in (_LIST, *NAME_LISTS):
            raise ValueError(f"another file would share {file.name} with it; rename the photo")
        lines = [line for _, line in read_lines(file)] if file.exists() else []
        try:
            return [line for line in lines if parse(line)]
        except ValueError as error:
            raise ValueError(
                f"{file.name} holds more than plain boxes, so it is left as it is: {error}"
            ) from error

    def change(self, index: int, removed: list[str], added: list[str], is_done: bool | None) -> None:
        """Without ``is_done``, a finished photo stays finished."""
        with self._lock:
            kept = [line for line in self.lines(index) if line not in removed]
            count = len(self.classes() or self._numbers_in_use())
            if any(parse(line)[0] >= count or "\n" in line for line in added):
                raise ValueError("a box has a class that does not exist")
            file, self._states = self._files[index], self._read_states()
            self._has_file[index] = file.exists()
            was_done = self.state(index) == "done"
            # In this order, a stop at any point leaves the photo unfinished at worst.
            if not (was_done and is_done is not False):
                self._set_state(index, False)
            lines = dict.fromkeys(kept + added)
            if lines or is_done or (was_done and is_done is None):
                file.parent.mkdir(parents=True, exist_ok=True)
                write_text(file, "".join(f"{line}\n" for line in lines))
            else:
                file.unlink(missing_ok=True)  # An empty file would say that the photo shows nothing.
            self._has_file[index] = file.exists()
            if is_done:
                self._set_state(index, True)
            if is_done is not None and yaml_entry(self._names_file, "train") == _LIST:
                self._write_list()

    def photo(self, index: int, classes: list[str]) -> Photo:
        boxes, size = [parse(line) for line in self.lines(index)], upright_size(self.photos[index])
        return Photo(
            self.photos[index],
            [
                [(x - w / 2) * size[0], (y - h / 2) * size[1], w * size[0], h * size[1]]
                for _, (x, y, w, h) in boxes
            ],
            [classes[at] if at < len(classes) else str(at) for at, _ in boxes],
        )

    def _numbers_in_use(self) -> list[str]:
        """The classes of label files that come with no names."""
        rows = (
            line
            for file, has in zip(self._files, self._has_file, strict=True)
            if has
            for _, line in read_lines(file)
        )
        numbers = [int(word) for row in rows if (word := row.split()[0]).isdecimal()]
        return list(map(str, range(min(max(numbers, default=-1) + 1, _MAX_CLASSES))))

    def _read_states(self) -> dict[str, bool]:
        return dict(read_json(self._states_file)) if self._states_file.exists() else {}

    def _set_state(self, index: int, is_done: bool) -> None:
        states = {name: state for name, state in self._states.items() if name != self.names[index]}
        if is_done == self._is_model_labelled:
            states[self.names[index]] = is_done
        if states != self._states:
            self.write_private(self._states_file, states)
            self._states = states

    def _write_list(self) -> None:
        done = (name for index, name in enumerate(self.names) if self.state(index) == "done")
        write_text(self.folder / _LIST, "".join(f"./{name}\n" for name in done))

    def _label_folder(self, home: Path) -> Path:
        """Beside the photos or, as Ultralytics expects, under ``labels`` for those under ``images``."""
        if twins := [
            twin for twin in counterparts(home, IMAGE_FOLDERS, LABEL_FOLDERS) if any(twin.glob("*.txt"))
        ]:
            return twins[0]
        top = len(self.folder.parts) - 1 - bool(split_of(self.folder.name))
        places = [at for at, part in enumerate(home.parts) if part == "images" and at >= top]
        if not places or any(file.name not in (_LIST, *NAME_LISTS) for file in home.glob("*.txt")):
            return home
        return Path(*home.parts[: places[-1]], "labels", *home.parts[places[-1] + 1 :])

    def _find_names_file(self, homes: Iterable[Path]) -> Path:
        found = (find_names(home, self.folder) for home in [self.folder, *homes] if home.is_dir())
        if names := next(filter(None, found), None):
            return names.path
        # A list of every photo would make training photos of the test photos.
        has_splits = any(folder_splits(self.folder, self.photos).values())
        return self.folder / (NAME_LISTS[0] if has_splits or (self.folder / _LIST).exists() else "data.yaml")


def parse(line: str) -> tuple[int, list[float]]:
    """The class, and the centre and sides as shares of the photo."""
    label, *box = (number(word, "a value") for word in line.split())
    if len(box) != 4 or not (
        0 <= label < _MAX_CLASSES and label.is_integer() and all(-0.5 <= at <= 1.5 for at in box)
    ):
        raise ValueError(f"{shown(line)} is not a class and a box")
    return int(label), box


def _photos_in(folder: Path) -> list[Path]:
    """A link to a file elsewhere is left out, so that the page shows nothing outside the folder."""
    inside = f"{folder}{os.sep}"
    photos = [photo for photo in find_images(folder) if os.path.realpath(photo).startswith(inside)]
    homes = {photo.parent for photo in photos}
    # Beside a set's "images" lie its masks and plots.
    trees = {
        home
        for home in homes
        if any(is_called(folder / part, IMAGE_FOLDERS) for part in home.relative_to(folder).parts)
    }
    is_set = (
        any(counterparts(home, IMAGE_FOLDERS, LABEL_FOLDERS) for home in trees)
        and not (folder / _LIST).exists()
    )
    return [photo for photo in photos if photo.parent in trees or not is_set]
