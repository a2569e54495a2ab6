"""The blank figure that every plot starts from."""

from pathlib import Path
from typing import TYPE_CHECKING

from haarwolf._files import atomic_write

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def new_figure(width: float, height: float) -> "Figure":
    """A figure that needs no display and that pyplot does not keep alive. Sizes are in inches."""
    try:
        from haarwolf.plots.marked import MarkedFigure
    except ImportError as error:
        raise ImportError("plots need matplotlib: pip install matplotlib") from error
    return MarkedFigure(figsize=(width, height), layout="constrained")


def save_figure(figure: "Figure", path: Path) -> None:
    with atomic_write(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=120)


def literal(text: object) -> str:
    """A user's text, kept from being read as a formula."""
    return str(text).replace("$", r"\$")
