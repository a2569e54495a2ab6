"""Any model as an .npz file."""

import io
from importlib import import_module
from typing import BinaryIO, NamedTuple

import numpy as np

from haarwolf import _core
from haarwolf._archive import read_arrays, write_arrays
from haarwolf._state import Model, field
from haarwolf.formats.migrations import migrate


class _Kind(NamedTuple):
    module: str
    task: str


# The archive names a kind, never a module, so a file cannot choose what is imported.
_KINDS = {
    "Cascade": _Kind("haarwolf.detection", "detect"),
    "Classifier": _Kind("haarwolf.classifier", "classify"),
    "Detector": _Kind("haarwolf.detection", "detect"),
    "Inspector": _Kind("haarwolf.inspection", "inspect"),
    "LBPClassifier": _Kind("haarwolf.classifier", "classify"),
    "Outliner": _Kind("haarwolf.detection", "outline"),
    "ReducedSVC": _Kind("haarwolf.svm", "classify"),
}


def kind_of(model: Model) -> str:
    kind = next((cls.__name__ for cls in type(model).__mro__ if cls.__name__ in _KINDS), None)
    if kind is None:
        raise ValueError(f"model must be one of {', '.join(_KINDS)}, not {type(model).__name__}")
    return kind


def read_kind(file: BinaryIO) -> str:
    return str(field(read_arrays(file), "haarwolf_kind", "U"))


def write_model(model: Model, file: BinaryIO) -> None:
    kind = kind_of(model)
    header = {"haarwolf_kind": np.array(kind), "haarwolf_task": np.array(_KINDS[kind].task)}
    write_arrays(header | model._to_state(), file)


def read_model(content: bytes) -> Model:
    state = _core.read_core_model(content) or migrate(read_arrays(io.BytesIO(content)))
    kind = str(field(state, "haarwolf_kind", "U"))
    if kind not in _KINDS:
        raise ValueError(f"holds a {kind[:40]!r}, which is not a model that this haarwolf knows")
    model_class: type[Model] = getattr(import_module(_KINDS[kind].module), kind)
    return model_class._from_state(state)
