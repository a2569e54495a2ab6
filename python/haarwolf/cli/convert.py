"""``haarwolf convert``"""

from pathlib import Path

import click

from haarwolf.cli.options import PATH
from haarwolf.formats import check_replaceable_by, load, save


@click.command()
@click.argument("model")
@click.argument("output", type=PATH)
def convert(model: str, output: Path) -> None:
    """Save MODEL as OUTPUT: a haarwolf .npz or, for a cascade, an .xml that cv2 loads."""
    loaded = load(model)
    check_replaceable_by(loaded, output)
    save(loaded, output)
