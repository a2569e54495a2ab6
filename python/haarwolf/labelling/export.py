"""The page's results: the tables of ``count`` and ``measure``, and the report, in one zip file."""

import io
import zipfile
from pathlib import Path

from haarwolf._files import FILE_ERRORS, describe
from haarwolf._parallel import map_on_threads, thread_count
from haarwolf._spreadsheets import class_columns, csv_line
from haarwolf.detection import BaseDetector
from haarwolf.labelling.store import Store
from haarwolf.measuring.checked import Answers
from haarwolf.measuring.photos import Measured, Measuring
from haarwolf.measuring.report import Report
from haarwolf.measuring.scale import Scale
from haarwolf.media.images import as_pixels


def exported(store: Store, model: BaseDetector | None, scale: Scale, min_score: float | None) -> bytes:
    """The finished photos' labels, and the model's objects for the rest."""
    store.refresh()
    has_labels = any(store.state(index) != "new" for index in range(len(store.photos)))
    answers = Answers([store.folder] * has_labels, model, {"min_score": min_score}, "yolo")
    photos = [photo for photo in store.photos if model or answers.has_labels(photo)]
    if not photos:
        raise ValueError("there are no results yet: finish a photo, or train a model")
    measuring, report = Measuring(answers, scale, True), Report(answers.classes, scale)

    def measured(photo: Path, threads: int) -> Measured | Exception:
        try:
            return measuring.photo(photo, as_pixels(photo), threads)
        except FILE_ERRORS as error:
            return error

    classes = class_columns(answers.classes, ("image", "source"))
    counts, objects, problems = (
        [csv_line(["image", *classes, "source"])],
        [csv_line(["image", *measuring.names])],
        [],
    )
    for photo, own in zip(photos, map_on_threads(measured, photos, thread_count(None)), strict=True):
        name = photo.relative_to(store.folder)
        if isinstance(own, Exception):
            problems.append(f"{describe(own)}\n")
            counts.append(csv_line([name, *[None] * len(classes), "unreadable"]))
            continue
        counts.append(csv_line([name, *own.answer.found.counts().values(), own.answer.source]))
        objects += [csv_line([name, *row]) for row in own.rows()]
        report.add(str(name), own)
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for member, lines in (
            ("counts.csv", counts),
            ("measurements.csv", objects),
            ("problems.txt", problems),
        ):
            if lines:
                archive.writestr(member, "".join(lines).encode(errors="surrogateescape"))
        with archive.open("report.html", "w", force_zip64=True) as page:
            report.write(page)
    return file.getvalue()
