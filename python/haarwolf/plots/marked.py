"""A figure whose files say who made them, so that a command may replace its own plot and no other."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from haarwolf._files import PLOT_MARK


class MarkedFigure(Figure):
    def savefig(self, fname: Any, **settings: Any) -> None:
        form = settings.get("format") or Path(str(fname)).suffix[1:]
        if form.lower() in ("png", "svg", "pdf"):
            settings["metadata"] = {"Creator": PLOT_MARK, **(settings.get("metadata") or {})}
        super().savefig(fname, **settings)
