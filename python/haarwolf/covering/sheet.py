"""Sheets with a numbered picture of each track, and saving them with their table."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import count, islice, takewhile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps, PngImagePlugin

from haarwolf._files import atomic_write, check_place, mark_in
from haarwolf.covering.covers import Covers, Rows
from haarwolf.covering.table import table_bytes
from haarwolf.images import Pixels
from haarwolf.video.sources import lazy_frames

# Each sheet holds a digest of its table, by which a later run tells whether that has been edited.
_MARK = "Tracks drawn by haarwolf for"
_SIDE, _CAPTION, _GAP = 96, 24, 10
_WIDTH = 1250
_TRACKS_PER_SHEET = 240
# Where in a track its pictures are taken. Several show if it has jumped to someone else.
_MOMENTS = (0.2, 0.5, 0.8)


def sheets_of(table: Path) -> list[Path]:
    """Those that an earlier run drew."""
    return list(takewhile(_mark_in, (_sheet_path(table, number) for number in count(1))))


def check_replaceable(table: Path) -> None:
    first = _sheet_path(table, 1)
    for path in table, first:
        check_place(path)
    if table.exists() and table.stat().st_size and _mark_in(first) != _mark_for(table.read_bytes()):
        raise FileExistsError(
            f"{table}: is not a table as blur left it; give it to --covers, or choose another name"
        )
    _check_sheet(first)


def save_covers(table: Path, covers: Mapping[Path, Covers]) -> list[Path]:
    """Writes the table, and gives the paths of its sheets."""
    check_replaceable(table)
    content, earlier, paths = table_bytes(table, covers), sheets_of(table), list[Path]()
    with atomic_write(table) as file:
        file.write(content)
    notes = PngImagePlugin.PngInfo()
    notes.add_text("comment", _mark_for(content))
    tiles = (tile for source, own in covers.items() for tile in _tiles(source, own))
    while (own := list(islice(tiles, _TRACKS_PER_SHEET))) or not paths:
        paths.append(_sheet_path(table, len(paths) + 1))
        _check_sheet(paths[-1])
        with atomic_write(paths[-1]) as file:
            _sheet(own).save(file, "PNG", compress_level=3, pnginfo=notes)
    for stale in earlier[len(paths) :]:
        stale.unlink()
    return paths


def _sheet_path(table: Path, number: int) -> Path:
    return table.with_name(f"{table.stem}{f'-{number}' * (number > 1)}.png")


def _mark_for(table: bytes) -> str:
    return f"{_MARK} {hashlib.sha256(table).hexdigest()}"


def _mark_in(sheet: Path) -> str | None:
    return mark_in(sheet, f"{_MARK} [0-9a-f]{{64}}")


def _check_sheet(path: Path) -> None:
    if path.exists() and not _mark_in(path):
        raise FileExistsError(
            f"{path}: exists, and is not a sheet of tracks; choose another name for the table"
        )


def _tiles(source: Path, covers: Covers) -> Iterator[Image.Image]:
    tracks, wanted, crops = covers.by_track(), defaultdict(list), defaultdict(list)
    for track in tracks:
        for row in track[np.unique((np.array(_MOMENTS) * len(track)).astype(int))]:
            wanted[int(row["frame"])].append(row)
    with closing(lazy_frames(source)) as frames:
        for index, frame in enumerate(islice(frames, max(wanted, default=-1) + 1)):
            if index in wanted:
                pixels = frame()
                for row in wanted[index]:
                    crops[row["track"]].append(_crop(pixels, row["box"].tolist()))
    for track in tracks:
        first, last = track["frame"][[0, -1]]
        caption = f"frames {first} to {last}" if covers.frame_count > 1 else ""
        yield _tile(track, crops[track["track"][0]], caption if len(track) > 1 else "")


def _crop(pixels: Pixels, box: list[int]) -> Image.Image:
    x, y, width, height = box
    part = pixels[max(y, 0) : max(y + height, 1), max(x, 0) : max(x + width, 1)]
    picture = Image.fromarray(part).convert("RGB") if part.size else Image.new("RGB", (1, 1))
    return ImageOps.pad(
        picture.resize([max(side, max(picture.size) // 8) for side in picture.size]), (_SIDE, _SIDE)
    )


def _tile(track: Rows, crops: list[Image.Image], caption: str) -> Image.Image:
    is_kept = track["is_kept"].all()
    tile = Image.new("RGB", (_SIDE * len(crops), _SIDE + _CAPTION), "#1b7f4b" if is_kept else "#23272e")
    for place, crop in enumerate(crops):
        tile.paste(crop, (place * _SIDE, _CAPTION))
    pen, title = ImageDraw.Draw(tile), f"{track['track'][0]}{' kept' if is_kept else ''}"
    pen.text((6, _CAPTION / 2), title, "white", ImageFont.load_default(19), "lm")
    pen.text((tile.width - 6, _CAPTION / 2), caption, "#d0d4da", ImageFont.load_default(13), "rm")
    return tile


def _sheet(tiles: list[Image.Image]) -> Image.Image:
    places, x, y = [], _GAP, _GAP
    for tile in tiles:
        if x + tile.width + _GAP > _WIDTH:
            x, y = _GAP, y + tile.height + _GAP
        places.append((x, y))
        x += tile.width + _GAP
    sheet = Image.new("RGB", (_WIDTH if y > _GAP else max(x, _SIDE), y + _SIDE + _CAPTION + _GAP), "white")
    for tile, place in zip(tiles, places, strict=True):
        sheet.paste(tile, place)
    return sheet
