"""Sheets with numbered pictures of each track."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from haarwolf.covering.covers import Covers, Rows
from haarwolf.media.images import Pixels
from haarwolf.media.video.sources import lazy_frames

_SIDE, _CAPTION, _GAP = 96, 24, 10
_WIDTH = 1250
_TRACKS_PER_SHEET = 240
# Where in a track its pictures are taken. Several show if it has jumped to someone else.
_MOMENTS = (0.2, 0.5, 0.8)


def sheets_for(covers: Mapping[Path, Covers]) -> Iterator[Image.Image]:
    """At least one."""
    tiles = (tile for source, own in covers.items() for tile in _tiles(source, own))
    yield _sheet(list(islice(tiles, _TRACKS_PER_SHEET)))
    while own := list(islice(tiles, _TRACKS_PER_SHEET)):
        yield _sheet(own)


def _tiles(source: Path, covers: Covers) -> Iterator[Image.Image]:
    tracks, wanted, crops = covers.by_track(), defaultdict(list), defaultdict(list)
    for track in _without_shared_rows(covers):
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


def _without_shared_rows(covers: Covers) -> Iterator[Rows]:
    """A cover that two tracks share may be on either's object, or on none."""
    places = np.column_stack([covers.rows["frame"], covers.rows["box"]])
    _, groups, sizes = np.unique(places, axis=0, return_inverse=True, return_counts=True)
    is_own, start = sizes[groups.ravel()] == 1, 0
    for track in covers.by_track():
        own, start = track[is_own[start : start + len(track)]], start + len(track)
        yield own if len(own) else track


def _crop(pixels: Pixels, box: list[int]) -> Image.Image:
    x, y, width, height = box
    part = pixels[max(y, 0) : max(y + height, 1), max(x, 0) : max(x + width, 1)]
    picture = Image.fromarray(part).convert("RGB") if part.size else Image.new("RGB", (1, 1))
    return ImageOps.pad(
        picture.resize([max(side, max(picture.size) // 8) for side in picture.size]), (_SIDE, _SIDE)
    )


def _tile(track: Rows, crops: list[Image.Image], caption: str) -> Image.Image:
    is_kept = track["is_kept"].all()
    width = _SIDE * max(len(crops), 2 * bool(caption))
    tile = Image.new("RGB", (width, _SIDE + _CAPTION), "#1b7f4b" if is_kept else "#23272e")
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
