"""``haarwolf inspect``"""

import math
from dataclasses import dataclass
from pathlib import Path

import click

from haarwolf.cli.cluster import cluster, scheduler_option, working_folder
from haarwolf.cli.console import Failures, format_option, jobs_option
from haarwolf.cli.drawings import Drawings, encode, inputs_without_drawings
from haarwolf.cli.each_file import each_photo
from haarwolf.cli.options import PATH
from haarwolf.cli.results import output_option, printed_rows
from haarwolf.formats import load
from haarwolf.inspection import Inspector
from haarwolf.media.images import IMAGE_SUFFIXES, as_pixels


@dataclass(frozen=True, eq=False)
class _Task:
    inspector: Inspector
    draws: bool
    folder: Path

    def __call__(self, path: Path, threads: int) -> tuple[list[object], bytes]:
        pixels = as_pixels(self.folder / path)
        result = self.inspector.inspect(pixels, n_jobs=threads)
        drawing = encode(result.plot(pixels), self.folder / path) if self.draws else b""
        # Rounded up, so that a bad part's score is always printed as more than 1.
        return [path, math.ceil(1e4 * result.score) / 1e4, result.verdict], drawing


@click.command(epilog="Example: haarwolf inspect mine.npz photos -o verdicts.csv --draw drawn")
@click.argument("model")
@click.argument("inputs", metavar="IMAGE_OR_FOLDER...", nargs=-1, required=True, type=PATH)
@click.option("--draw", metavar="FOLDER", type=PATH, help="Write each photo here with its heat map.")
@output_option
@format_option
@jobs_option
@scheduler_option
def inspect(
    model: str,
    inputs: tuple[Path, ...],
    draw: Path | None,
    output: Path | None,
    row_format: str,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Say of each photo whether its part is good or bad.

    MODEL comes from train-inspector. A part is bad if its score is above 1.
    """
    inspector = load(model)
    if not isinstance(inspector, Inspector):
        raise ValueError(f"{model}: holds a {type(inspector).__name__}, not an inspector")
    failures = Failures()
    paths = inputs_without_drawings(inputs, failures, IMAGE_SUFFIXES)
    drawings = Drawings(draw, paths) if draw else None
    task = _Task(inspector, bool(draw), working_folder(scheduler))
    with (
        cluster(scheduler),
        printed_rows(["image", "score", "verdict"], row_format, output, failures) as rows,
    ):
        for path, (row, drawing) in each_photo(paths, task, jobs, failures):
            rows.write([row])
            if drawings:
                drawings.write(path, drawing, failures)
    failures.exit_if_any()
