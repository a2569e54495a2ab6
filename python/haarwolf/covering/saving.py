"""Saving a table of covers with its sheets, without losing what an earlier run saved there."""

import hashlib
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from itertools import count, takewhile
from pathlib import Path

from PIL import PngImagePlugin

from haarwolf._files import atomic_write, check_place, mark_in
from haarwolf.covering.covers import Covers, highest_track
from haarwolf.covering.sheet import sheets_for
from haarwolf.covering.signature import fingerprint_of
from haarwolf.covering.table import read_as_saved, table_bytes

# Each sheet holds a digest of its table, by which a later run tells whether that has been edited.
_MARK = "Tracks drawn by haarwolf for"
# The table's own highest number may be lower, if that track was not found again.
_LAST_TRACK = "Tracks numbered up to"


class TableToSave:
    """A place that is free, or holds a table as blur left it."""

    def __init__(self, path: Path) -> None:
        _check_replaceable(path)
        self.path, self.earlier = path, read_as_saved(path) if _has_content(path) else {}
        noted = mark_in(_sheet_path(path, 1), f"{_LAST_TRACK} [0-9]+;") if self.earlier else None
        self.last_track = max(int(noted[len(_LAST_TRACK) : -1]) if noted else 0, highest_track(self.earlier))

    @property
    def first_sheet(self) -> Path:
        return _sheet_path(self.path, 1)

    def with_other_files(self, covers: Mapping[Path, Covers]) -> dict[Path, Covers]:
        """A file that is not among these keeps its earlier covers, unless it is here under another name."""
        files = {file.resolve(): (file, own) for file, own in (*self.earlier.items(), *covers.items())}
        present = {own.fingerprint for file, own in files.values() if file.exists()}
        return {file: own for file, own in files.values() if file.exists() or own.fingerprint not in present}

    def save(self, covers: Mapping[Path, Covers]) -> None:
        """Nothing is replaced until the table and all its sheets are written."""
        everything = self.with_other_files(covers)
        content, stale = table_bytes(self.path, everything), set(sheets_of(self.path))
        notes = PngImagePlugin.PngInfo()
        notes.add_text("comment", _mark_for(content))
        notes.add_text("description", f"{_LAST_TRACK} {max(self.last_track, highest_track(covers))};")
        shown = {file: own for file, own in everything.items() if file in covers or _is_unchanged(file, own)}
        with ExitStack() as files:
            files.enter_context(atomic_write(self.path)).write(content)
            for number, sheet in enumerate(sheets_for(shown), 1):
                _check_sheet(path := _sheet_path(self.path, number))
                sheet.save(files.enter_context(atomic_write(path)), "PNG", compress_level=3, pnginfo=notes)
                stale.discard(path)
            # The user may have edited it meanwhile.
            _check_replaceable(self.path)
        for path in stale:
            path.unlink()


def sheets_of(table: Path) -> list[Path]:
    """Those that an earlier run drew."""
    return list(takewhile(_mark_in, (_sheet_path(table, number) for number in count(1))))


def _check_replaceable(table: Path) -> None:
    first = _sheet_path(table, 1)
    for path in table, first:
        check_place(path)
    if _has_content(table) and _mark_in(first) != _mark_for(table.read_bytes()):
        raise FileExistsError(
            f"{table}: is not a table as blur left it; give it to --covers, or choose another name"
        )
    _check_sheet(first)


def _check_sheet(path: Path) -> None:
    if path.exists() and not _mark_in(path):
        raise FileExistsError(
            f"{path}: exists, and is not a sheet of tracks; choose another name for the table"
        )


def _has_content(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def _is_unchanged(file: Path, covers: Covers) -> bool:
    with suppress(OSError):
        return fingerprint_of(file) == covers.fingerprint
    return False


def _sheet_path(table: Path, number: int) -> Path:
    return table.with_name(f"{table.stem}{f'-{number}' * (number > 1)}.png")


def _mark_for(table: bytes) -> str:
    return f"{_MARK} {hashlib.sha256(table).hexdigest()}"


def _mark_in(sheet: Path) -> str | None:
    return mark_in(sheet, f"{_MARK} [0-9a-f]{{64}}")
