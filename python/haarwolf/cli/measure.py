"""``haarwolf measure``"""

from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import click

from haarwolf._files import atomic_folder, atomic_write, check_new_folder, check_writable
from haarwolf._names import OutputNames, folded_path
from haarwolf._progress import say
from haarwolf.cli.checked_labels import labelled_inputs, labels_option
from haarwolf.cli.console import Failures, format_option, jobs_option
from haarwolf.cli.drawings import encode, inputs_without_drawings
from haarwolf.cli.each_file import OnFrame, each_file
from haarwolf.cli.options import PATH, checked_settings, given_options, scan_options
from haarwolf.cli.results import output_option, printed_rows
from haarwolf.formats import load_detector
from haarwolf.measuring.checked import Answers
from haarwolf.measuring.photos import Measured, Measuring, cut_out
from haarwolf.measuring.report import Report
from haarwolf.measuring.scale import Scale
from haarwolf.media.images import IMAGE_SUFFIXES, Pixels, as_pixels
from haarwolf.media.video.kinds import MediaKind, holds_photos, kind_of
from haarwolf.media.video.sources import lazy_frames


class _Page(NamedTuple):
    measured: Measured
    # A PNG of each object.
    crops: list[bytes]


@click.command(epilog="Example: haarwolf measure plates --model mine.npz --scale 0.05mm --report plates.html")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=PATH)
@click.option("--model", metavar="MODEL", help="A detector.  [default: none, so the labels are measured]")
@labels_option
@click.option(
    "--scale", type=Scale.of, metavar="SIZE", help="The size of a pixel, such as 0.05mm or 90mm/1800px."
)
@click.option("--crops", metavar="FOLDER", type=PATH, help="Save each object in this new folder.")
@click.option(
    "--report", metavar="FILE", type=PATH, help="Write the counts, the sizes and the photos as HTML."
)
@click.option("--min-score", type=float, help="The threshold.  [default: each class's own]")
@output_option
@format_option
@scan_options
@jobs_option
def measure(
    inputs: tuple[Path, ...],
    model: str | None,
    uses_labels: bool,
    scale: Scale | None,
    crops: Path | None,
    report: Path | None,
    output: Path | None,
    row_format: str,
    jobs: int | None,
    **settings: Any,
) -> None:
    """Outline each object in photos, and print its area, length, shape and colour.

    An INPUT is a photo or a folder. Without --model, it is a labelled folder, whose labels are measured.
    """
    if not model and (given := given_options(settings)):
        raise click.UsageError(f"{given[0]} needs --model")
    _check_outputs(output, report, crops)
    detector, failures = load_detector(model) if model else None, Failures()
    settings = checked_settings(detector, settings) if detector else {}
    if not (uses_labels or model):
        say("No --model is given, so the labels are measured.")
    if uses_labels or not model:
        paths, answers = labelled_inputs(inputs, detector, settings, failures)
    else:
        paths, answers = (
            inputs_without_drawings(inputs, failures, IMAGE_SUFFIXES),
            Answers((), detector, settings),
        )
    kinds = {path: MediaKind.PHOTO if answers.has_labels(path) else kind_of(path) for path in paths}
    has_pages = MediaKind.PAGES in kinds.values()
    measuring = Measuring(answers, scale or Scale.of(None), report is not None)
    document, crop_names = Report(answers.classes, measuring.scale), OutputNames(lambda _: None)

    def do_page(path: Path, pixels: Pixels, threads: int) -> _Page:
        own = measuring.photo(path, pixels, threads)
        return _Page(
            own, [encode(cut_out(pixels, each), path.with_suffix(".png")) for each in own.outlines if crops]
        )

    def do_photo(path: Path, threads: int) -> list[_Page]:
        return [do_page(path, as_pixels(path), threads)]

    def do_pages(path: Path, threads: int, on_frame: OnFrame) -> list[_Page]:
        if not (kinds[path] is MediaKind.PAGES and holds_photos(path)):
            raise ValueError(f"{path}: measure is for photos; `haarwolf detect --outlines` takes a video")
        pages = []
        for pixels in lazy_frames(path):
            pages.append(do_page(path, pixels(), threads))
            on_frame()
        return pages

    columns = ["image", *measuring.names, *["frame"] * has_pages, *["crop"] * bool(crops)]
    with ExitStack() as stack:
        rows = stack.enter_context(printed_rows(columns, row_format, output, failures))
        folder = crops and stack.enter_context(atomic_folder(crops))
        for path, pages in each_file(paths, kinds, do_photo, do_pages, jobs, failures):
            for frame, (measured, pictures) in enumerate(pages):
                cells = [[path, *row, *[frame] * has_pages] for row in measured.rows()]
                if crops and folder:
                    stem = crop_names.take(folder / f"{path.stem.lstrip('.')[:200]}.png").stem
                    for number, (row, picture) in enumerate(zip(cells, pictures, strict=True), 1):
                        (folder / f"{stem}_{number}.png").write_bytes(picture)
                        row.append(crops / f"{stem}_{number}.png")
                rows.write(cells)
                if report:
                    document.add(f"{path}, frame {frame}" if len(pages) > 1 else str(path), measured)
        if report and not (failures.count and report.exists()):
            with atomic_write(report) as file:
                document.write(file)
        elif report:
            failures.report(ValueError(f"the run is incomplete, so {report} is left as it was"))
    failures.exit_if_any()


def _check_outputs(output: Path | None, report: Path | None, crops: Path | None) -> None:
    places = [folded_path(path) for path in (output, report, crops) if path]
    if len(set(places)) < len(places):
        raise click.UsageError("-o, --report and --crops need a name each")
    if report:
        if report.suffix.lower() not in (".htm", ".html"):
            raise click.UsageError("--report must end in .html")
        check_writable(report)
    if crops:
        check_new_folder(crops)
        if any(path and path.resolve().is_relative_to(crops.resolve()) for path in (output, report)):
            raise click.UsageError("--crops needs a folder of its own")
