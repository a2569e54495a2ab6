"""One HTML file with the counts, the distributions of size and every photo. It has no script."""

import base64
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import IO

import numpy as np

from haarwolf import _core
from haarwolf._files import PLOT_MARK
from haarwolf._messages import counted
from haarwolf.detection.drawing import colour_of
from haarwolf.detection.polygons import as_text
from haarwolf.measuring.charts import histogram, number_text
from haarwolf.measuring.checked import BOTH, LABELS, MODEL
from haarwolf.measuring.columns import Columns
from haarwolf.measuring.photos import Measured
from haarwolf.measuring.scale import Scale

_HEAD = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="generator" content="{PLOT_MARK}">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<link rel="icon" href="data:,">
<title>Counts and sizes</title>
"""
_SOURCES = {LABELS: "checked labels", MODEL: "a model", BOTH: "checked regions and a model"}
# The photos wait on the disk once they take more than this.
_MEMORY_BYTES = 2**25


class Report:
    def __init__(self, classes: Sequence[str], scale: Scale) -> None:
        self._classes, self._scale = list(classes), scale
        self._unit = scale.unit.replace("um", "µm")
        self._photos = tempfile.SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115
        self._counts: list[tuple[str, dict[str, int], str]] = []
        self._columns: list[Columns] = []

    def add(self, name: str, measured: Measured) -> None:
        (found, source, _), (width, height) = measured.answer, measured.size
        self._counts.append((name, found.counts(), source))
        self._columns.append(measured.columns)
        areas, paths = measured.columns[self._scale.name("area", 2)], []
        for at, class_id in enumerate(found.class_ids.tolist()):
            rings = "".join(f"M{as_text(ring, 1)}z" for ring in _core.split_rings(measured.outlines[at]))
            title = f"{at + 1}: {escape(self._classes[class_id])}, {number_text(areas[at])} {self._unit}²"
            paths.append(f'<path stroke="{colour_of(class_id)}" d="{rings}"><title>{title}</title></path>')
        summary = f"{counted(len(found), 'object')}, from {_SOURCES[source]}"
        _write(
            self._photos,
            f'<figure id="photo-{len(self._counts)}">'
            f"<figcaption>{escape(name)} <small>{summary}</small></figcaption>"
            f'<div><img alt="" src="data:image/jpeg;base64,{base64.b64encode(measured.preview).decode()}">'
            f'<svg viewBox="0 0 {width} {height}" preserveAspectRatio="none">{"".join(paths)}</svg>'
            "</div></figure>\n",
        )

    def write(self, file: IO[bytes]) -> None:
        """Once, after the last photo."""
        style = Path(__file__).with_suffix(".css").read_text("utf-8")
        _write(file, f"{_HEAD}<style>{style}</style>\n<h1>Counts and sizes</h1>\n{self._introduction()}")
        _write(file, f"{''.join(self._sizes())}<h2>Counts</h2>\n{self._count_table()}")
        _write(
            file, "<h2>Photos</h2>\n<p>Point at an object to see its number in the table, and its area.</p>"
        )
        _write(
            file,
            '<input type="checkbox" id="outlines" checked> <label for="outlines">Show the outlines</label>\n',
        )
        with self._photos:
            self._photos.seek(0)
            shutil.copyfileobj(self._photos, file)
        _write(file, "</html>\n")

    def _introduction(self) -> str:
        objects = sum(sum(counts.values()) for _, counts, _ in self._counts)
        sources = Counter(source for *_, source in self._counts)
        origins = "; ".join(
            f"{_SOURCES[name]} in {counted(count, 'photo')}" for name, count in sources.items()
        )
        scale = (
            "Sizes are in pixels."
            if self._unit == "px"
            else f"A pixel is {self._scale.pixel:.4g} {self._unit}."
        )
        total = f"{counted(objects, 'object')} in {counted(len(self._counts), 'photo')}."
        return f"<p>{total}{f' They come from {origins}.' * bool(origins)} {scale}</p>\n"

    def _count_table(self) -> str:
        rows = [
            [
                f'<a href="#photo-{number}">{escape(name)}</a>',
                *(f"{counts[each]:,}" for each in self._classes),
                _SOURCES[source],
            ]
            for number, (name, counts, source) in enumerate(self._counts, 1)
        ]
        totals = [f"<b>{sum(counts[name] for _, counts, _ in self._counts):,}</b>" for name in self._classes]
        table = _table(
            ["Photo", *map(escape, self._classes), "From"], [["<b>All photos</b>", *totals, ""], *rows]
        )
        return f'<div class="scrolling">{table}</div>\n'

    def _sizes(self) -> Iterable[str]:
        name_of, unit = self._scale.name, self._unit
        titles = {
            name_of("area", 2): f"Area in {unit}²",
            name_of("length"): f"Length in {unit}",
            name_of("width"): f"Width in {unit}",
        }
        titles |= {name_of("perimeter"): f"Perimeter in {unit}", "circularity": "Circularity"}
        names = ("class", "is_cut", *titles) if self._columns else ()
        columns = {name: np.concatenate([own[name] for own in self._columns]) for name in names}
        for class_id, label in enumerate(self._classes if columns else ()):
            is_own = columns["class"] == label
            is_whole, colour = is_own & ~columns["is_cut"], colour_of(class_id)
            if not is_own.any():
                continue
            yield f'<h2><i style="background: {colour}"></i>{escape(label)}: {is_own.sum():,}</h2>'
            cut = int((is_own & ~is_whole).sum())
            if cut:
                yield f"<p>The sizes leave out {counted(cut, 'object')} at a photo's edge.</p>\n"
            if is_whole.any():
                values = {title: columns[name][is_whole] for name, title in titles.items()}
                figures = {
                    title: [own.mean(), own.std(ddof=int(len(own) > 1)), *np.quantile(own, [0, 0.5, 1])]
                    for title, own in values.items()
                }
                rows = [[title, *map(number_text, own)] for title, own in figures.items()]
                yield _table(["", "Mean", "Standard deviation", "Least", "Median", "Greatest"], rows)
                area, length, *_, circularity = values
                yield from (histogram(values[title], title, colour) for title in (area, length, circularity))


def _table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Its cells are HTML."""
    lines = (
        ("".join(f"<{tag}>{cell}</{tag}>" for cell in row))
        for tag, own in (("th", [head]), ("td", rows))
        for row in own
    )
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>\n"


def _write(file: IO[bytes], text: str) -> None:
    # A file's name may hold bytes that are no text.
    file.write(text.encode(errors="replace"))
