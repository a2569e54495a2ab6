"""Finding faults, with a model that has seen only good parts."""

from haarwolf.inspection.inspector import Inspector
from haarwolf.inspection.result import Inspection

__all__ = ["Inspection", "Inspector"]
