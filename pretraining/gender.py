"""Trains the bundled `gender`, on the training splits of FairFace and LFW."""

from pathlib import Path

import click

import haarwolf as hw
from haarwolf.media.images import ImageLike, as_grey
from haarwolf.training.classifier import Labelled

_SIZE = 128
# Every so manyth photo loses its colour, for grey cameras.
_GREY_EVERY = 10


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("output", type=click.Path(path_type=Path))
@click.option("--effort", default=2.0, show_default=True)
@click.option("--jobs", type=int)
def main(data: Path, output: Path, effort: float, jobs: int | None) -> None:
    """A stopped run goes on where it was."""
    images, labels, groups = list[ImageLike](), [], []
    for table in "classes/fairface/train.csv", "gender/train.csv":
        own = Labelled.read(data / table, None)
        images += [crop.image for crop in own.crops]
        labels += own.labels
        groups += [f"{table} {group}" for group in own.groups or range(len(own.crops))]
    images[::_GREY_EVERY] = map(as_grey, images[::_GREY_EVERY])
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    model = hw.Classifier(effort, size=_SIZE, n_jobs=jobs, verbose=True)
    hw.save(model.fit(images, labels, groups, checkpoint=checkpoint, resume=True), output)
    checkpoint.unlink()


if __name__ == "__main__":
    main()
