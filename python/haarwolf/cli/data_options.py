"""The options that say how to read a data set, for the commands that take one."""

import click

from haarwolf.cli.options import PATH
from haarwolf.datasets.request import FORMATS, UNLABELLED

data_format_option = click.option(
    "--format", "data_format", type=click.Choice(sorted(FORMATS)), metavar="NAME",
    help=f"Read only labels in this format: {', '.join(sorted(FORMATS))}.",
)  # fmt: skip
images_option = click.option(
    "--images", metavar="FOLDER", type=PATH, help="Where the photos are, if the labels do not lead to them."
)
unlabelled_option = click.option(
    "--unlabelled", type=click.Choice(UNLABELLED),
    help="Leave out photos with no labels or no boxes, or take them to show no object.  "
    "[default: skip if they are over a quarter]",
)  # fmt: skip
