"""A folder's photos and their YOLO label files. Every change is on the disk before it is confirmed.

An object or a region is its line in a file. A change names the lines that go and come, and is applied to
the file as it is then, so two tabs never undo each other's work and a repeated change does no harm.
"""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from threading import RLock

from haarwolf._files import write_text
from haarwolf.datasets.annotations import Status
from haarwolf.datasets.class_names import FINISHED_LIST, YAML_SUFFIXES, read_names, read_yaml
from haarwolf.datasets.finished import CHECKED, UNFINISHED, Progress, adopt, set_mark
from haarwolf.datasets.recognising import format_of, is_label_file
from haarwolf.datasets.regions import DONE, read_regions, region_lines, write_regions
from haarwolf.datasets.request import Format
from haarwolf.datasets.text import read_lines, read_text
from haarwolf.labelling import layout
from haarwolf.labelling.classes import MAX_CLASSES, Classes, class_of, with_class
from haarwolf.labelling.rows import alike, as_box, hold_landmarks, is_region, meaning, parse
from haarwolf.media.images import find_files

_SAMPLED = 20
_STATES = {Status.LABELLED: "done", Status.UNCHECKED: "unfinished", Status.UNFINISHED: "unfinished"}


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder, self._lock = folder.resolve(), RLock()
        self.photos = layout.photos_in(self.folder)
        if not self.photos:
            raise ValueError(f"{folder}: there are no images in it")
        self.names = [photo.relative_to(self.folder).as_posix() for photo in self.photos]
        self._files = layout.label_files(self.folder, self.photos)
        self._sharing = Counter(str(file).casefold() for file in self._files)
        self._finder = layout.name_finder(self.folder)
        found = [self._finder.of(photo.parent, file.parent) for photo, file in self._pairs().items()]
        new = layout.new_names_file(self.folder, self.photos)
        self._names_files = [names.path if names else new for names in found]
        outermost_first = sorted(dict.fromkeys(self._names_files), key=lambda file: len(file.parts))
        self._classes = Classes(outermost_first, self._numbers_in_use)
        self._is_adopted = False
        self.refresh()

    def label_file(self, index: int) -> Path:
        return self._files[index]

    def classes(self) -> list[str]:
        with self._lock:
            return self._classes.names()

    def name_class(self, name: str, index: int | None) -> int:
        """Renames a class, or with no index finds or adds one."""
        with self._lock:
            self._adopt()
            if index is None:
                return self._classes.add(name)
            self._classes.rename(self.classes()[index], name)
            return index

    def count_boxes(self, name: str) -> int:
        """Of a class that is to be removed."""
        with self._lock:
            return sum(
                class_of(line) == number
                for names, files in self._all_label_files().items()
                for number, own in enumerate(self._classes.own(names))
                if own == name
                for file in files
                for _, line in read_lines(file)
            )

    def remove_class(self, name: str, into: str | None) -> None:
        """Its boxes join the class ``into``, or else are deleted."""
        with self._lock:
            if name == into or not {name, into or name}.issubset(self.classes()):
                raise ValueError("there is no such class to delete, or to merge it into")
            self.count_boxes(name)  # A file that cannot be read stops it before anything is changed.
            self._adopt()
            self._classes.remove(name, into, self._all_label_files())

    def state(self, index: int) -> str:
        """As it was last seen: new, unfinished or done."""
        return self._states[index]

    def has_finished_part(self, index: int) -> bool:
        return self.state(index) == "done" or (
            self.state(index) != "new" and bool(read_regions(self._files[index], DONE))
        )

    def has_outlines(self) -> bool:
        """Going by a few of the photos that are begun."""
        begun = [index for index, state in enumerate(self._states) if state != "new"]
        for index in begun[:: len(begun) // _SAMPLED + 1]:
            with suppress(OSError, ValueError), self._lock:
                if any(len(parse(line)[1].outline) for line, _ in self._rows(index)):
                    return True
        return False

    def refresh(self, index: int | None = None) -> None:
        """Sees what another page, or the user, has done to one photo or to all."""
        with self._lock:
            progress = Progress(self._finder)
            if index is None:
                self._states = [self._read_state(at, progress) for at in range(len(self.photos))]
            else:
                self._states[index] = self._read_state(index, progress)

    def lines(self, index: int) -> list[str]:
        """With the classes' places on the page. It raises if the file could not be changed without loss."""
        with self._lock:
            return [*(shown for shown, _ in self._rows(index)), *region_lines(self._files[index])]

    def change(self, index: int, removed: list[str], added: list[str], is_done: bool | None) -> None:
        """Without ``is_done``, a finished photo stays finished."""
        with self._lock:
            file, names_file, classes = self._files[index], self._names_files[index], self.classes()
            gone, objects = set(map(meaning, removed)), [line for line in added if not is_region(line)]
            rows = {meaning(shown): line for shown, line in self._rows(index) if meaning(shown) not in gone}
            regions = {meaning(line): line for line in region_lines(file) if meaning(line) not in gone}
            regions |= {meaning(line): " ".join(line.split()) for line in added if is_region(line)}
            if any(parse(line)[0] >= len(classes) for line in objects):
                raise ValueError("a box has a class that does not exist")
            if self._has_landmarks(index) and hold_landmarks(objects, True):
                raise ValueError("this set has landmarks, so it cannot hold outlines too; drag a box instead")
            self._adopt()
            for line in objects:
                number = self._classes.number(names_file, classes[parse(line)[0]])
                rows.setdefault(meaning(line), with_class(line, number))
            self.refresh(index)
            was_done = self.state(index) == "done"
            is_done, names = was_done if is_done is None else is_done, read_names(names_file)
            file.parent.mkdir(parents=True, exist_ok=True)
            # In this order, a stop at any point leaves the photo unfinished at worst.
            if not (was_done and is_done):
                set_mark(file, UNFINISHED)
            write_regions(file, list(regions.values()))
            if rows or regions or is_done:
                write_text(file, "".join(f"{line}\n" for line in alike(rows.values())))
            else:
                file.unlink(missing_ok=True)  # An empty file would say that the photo shows nothing.
            if is_done or not (rows or regions):
                is_doubted = names.model_labelled or not names.is_pages_own
                set_mark(file, CHECKED if is_done and is_doubted else None)
            self.refresh(index)
            if is_done != was_done:
                self.update_lists(index)

    def update_lists(self, index: int | None = None) -> None:
        """Lists the finished photos for other trainers, going by one photo's state or by all."""
        for names_file in filter(Path.exists, self._classes.files):
            if not read_names(names_file).is_pages_own:
                continue
            folder = names_file.parent
            path = folder / FINISHED_LIST
            before = path.read_text("utf-8", "surrogateescape").splitlines() if path.exists() else []
            lines = {line for line in before if index is not None or (folder / line).is_file()}
            for at in range(len(self.photos)) if index is None else [index]:
                if self.photos[at].is_relative_to(folder):
                    line = f"./{self.photos[at].relative_to(folder).as_posix()}"
                    is_listed = self.state(at) == "done" and self._names_files[at] == names_file
                    (lines.add if is_listed else lines.discard)(line)
            if lines != set(before):
                write_text(path, "".join(f"{line}\n" for line in sorted(lines)))

    def _pairs(self) -> dict[Path, Path]:
        return dict(zip(self.photos, self._files, strict=True))

    def _adopt(self) -> None:
        """Before the first change. Opening a folder only to look at it leaves its labels as they are."""
        if not self._is_adopted:
            self._classes.save()
            adopt(self._classes.files)
            self._finder = layout.name_finder(self.folder)
            Progress(self._finder).migrate(self._pairs())
            self.refresh()
            self.update_lists()
            self._is_adopted = True

    def _read_state(self, index: int, progress: Progress) -> str:
        file = self._files[index]
        has_labels = file.is_file() and is_label_file(file)
        return _STATES.get(progress.status(self.photos[index], file), "new") if has_labels else "new"

    def _rows(self, index: int) -> list[tuple[str, str]]:
        """Each box's line on the page, and in the file."""
        file, classes = self._files[index], self.classes()
        if self._sharing[str(file).casefold()] > 1 or file.name.lower() in layout.RESERVED:
            raise ValueError(f"another file would share {file.name} with it; rename the photo")
        if not file.exists():
            return []
        if not is_label_file(file):
            raise ValueError(f"{file.name} is not a label file, and is left as it is; move it or rename it")
        lines = list(filter(None, map(str.strip, read_text(file).split("\n"))))
        try:
            numbers = [parse(line)[0] for line in lines]
            if hold_landmarks(lines, self._has_landmarks(index)):
                raise ValueError("it has landmarks")
        except ValueError as error:
            raise ValueError(
                f"{file.name} holds more than boxes and polygons, so it is left as it is: {error}"
            ) from error
        own = self._classes.own(self._names_files[index])
        if unnamed := [at for at in numbers if len(own) <= at < len(classes)]:
            raise ValueError(f"{self._names_files[index]} names no class {unnamed[0]}, which {file.name} has")
        return [
            (as_box(with_class(line, classes.index(own[at])) if at < len(own) else line), line)
            for line, at in zip(lines, numbers, strict=True)
        ]

    def _has_landmarks(self, index: int) -> bool:
        return self._names_files[index].exists() and bool(read_names(self._names_files[index]).keypoints)

    def _numbers_in_use(self, names_file: Path) -> int:
        """In the label files that come with no names."""
        pairs = zip(self._files, self._names_files, strict=True)
        files = (file for file, names in pairs if names == names_file and file.is_file())
        numbers = (class_of(line) for file in filter(is_label_file, files) for _, line in read_lines(file))
        return max((at + 1 for at in numbers if at is not None and at < MAX_CLASSES), default=0)

    def _all_label_files(self) -> dict[Path, list[Path]]:
        """By their file of names. They include those whose photos the page does not show."""
        found: dict[Path, list[Path]] = {names: [] for names in self._classes.files}
        for names in found:
            splits = read_yaml(names)[1] if names.suffix.lower() in YAML_SUFFIXES and names.exists() else {}
            places = (place.resolve() for own in splits.values() for place in own if place.exists())
            if not all(place.is_relative_to(self.folder) for place in (names, *places)):
                raise ValueError(f"{names} is also for labels outside this folder; open the whole data set")
        owners = dict(zip(self._files, self._names_files, strict=True))
        for file in find_files(self.folder, {".txt"}):
            if file not in owners and format_of(file) is Format.YOLO:
                own = self._finder.of(file.parent, file.parent)
                owners[file] = own.path if own else self._classes.files[0]
        for file, names in owners.items():
            if (
                names in found
                and file.name.lower() not in layout.RESERVED
                and file.is_file()
                and is_label_file(file)
            ):
                found[names].append(file)
        return found
