"""``haarwolf convert``"""

from pathlib import Path

import click

from haarwolf.cli.options import PATH
from haarwolf.formats import check_replaceable_by, load, save


@click.command(epilog="Example: haarwolf convert mine.npz mine.onnx")
@click.argument("model")
@click.argument("output", type=PATH)
@click.option("--outlines", is_flag=True, help="Make a detector's ONNX file give masks too.")
def convert(model: str, output: Path, outlines: bool) -> None:
    """Save a model in another format.

    OUTPUT is an .npz for any model, an .xml that cv2 loads for a cascade, or an .onnx for a dense detector,
    a network classifier, an inspector or an outliner.
    """
    loaded = load(model)
    check_replaceable_by(loaded, output)
    save(loaded, output, outlines=outlines)
