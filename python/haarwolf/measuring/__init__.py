"""Each object's size, shape and colour, from a model or from labels, as a table and as a report."""

from haarwolf.measuring.columns import measure

__all__ = ["measure"]
