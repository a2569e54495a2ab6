"""``haarwolf label``"""

from pathlib import Path

import click

from haarwolf._progress import say
from haarwolf.cli.options import PATH, browser_option, port_option
from haarwolf.learning.schedule import MAX_EFFORT


@click.command(epilog="Example: haarwolf label photos")
@click.argument("source", metavar="FOLDER_OR_VIDEO", type=PATH)
@click.option("--model", metavar="MODEL", help="A detector to suggest boxes from the start.")
@click.option(
    "--effort", type=click.FloatRange(0, MAX_EFFORT, min_open=True), default=1.0, show_default=True,
    help="Scales the work of each training.",
)  # fmt: skip
@port_option
@browser_option
def label(source: Path, model: str | None, effort: float, port: int, no_browser: bool) -> None:
    """Mark objects on a local web page, which learns to suggest them.

    The labels are saved in the folder as a YOLO data set. For a video, some of its frames are first saved
    in a folder beside it.
    """
    # Here, so that `haarwolf --help` works without the extra.
    from haarwolf.labelling.label import label_photos
    from haarwolf.labelling.preparing import folder_to_label
    from haarwolf.labelling.store import Store

    store = Store(folder_to_label(source))
    say(f"Labels are saved as you go, in files such as {store.label_file(0)}")
    label_photos(store, model, effort, port, not no_browser)
