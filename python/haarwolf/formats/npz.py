"""The versioned .npz archive that holds any model. It never holds a pickle."""

import io
import math
import zipfile
from importlib import import_module
from typing import BinaryIO, NamedTuple

import numpy as np

from haarwolf import _core
from haarwolf._state import Model, State, field
from haarwolf.formats.migrations import migrate

VERSION: int = _core.FORMAT_VERSION
MAX_UNPACKED_BYTES = 2**31


class _Kind(NamedTuple):
    module: str
    task: str


# The archive names a kind, never a module, so a file cannot choose what is imported.
_KINDS = {
    "Cascade": _Kind("haarwolf.detection", "detect"),
    "Detector": _Kind("haarwolf.detection", "detect"),
    "LBPClassifier": _Kind("haarwolf.classifier", "classify"),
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
    state = _core.read_core_model(content) or read_arrays(io.BytesIO(content))
    kind = str(field(state, "haarwolf_kind", "U"))
    if kind not in _KINDS:
        raise ValueError(f"holds a {kind[:40]!r}, which is not a model that this haarwolf knows")
    model_class: type[Model] = getattr(import_module(_KINDS[kind].module), kind)
    return model_class._from_state(state)


def write_arrays(state: State, file: BinaryIO, compress: bool = True) -> None:
    """Equal arrays give equal bytes: members carry a fixed date."""
    if sum(array.nbytes for array in state.values()) > MAX_UNPACKED_BYTES - 2**20:
        raise ValueError(f"the model is larger than the limit of {MAX_UNPACKED_BYTES >> 30} GiB")
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in {"haarwolf_version": np.array(VERSION), **state}.items():
            entry = zipfile.ZipInfo(f"{name}.npy")
            entry.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
            with archive.open(entry, "w") as member:
                np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)


def read_arrays(file: BinaryIO) -> State:
    try:
        with zipfile.ZipFile(file) as archive:
            if "haarwolf_version.npy" not in archive.namelist():
                raise ValueError("an archive, but not one that haarwolf saved")
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(f"unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB")
            state = {}
            for entry in archive.infolist():
                _check_claimed_size(archive, entry)
                with archive.open(entry) as member:
                    array = np.lib.format.read_array(member, allow_pickle=False)
                state[entry.filename.removesuffix(".npy")] = array
    except ValueError:
        raise
    except Exception as error:  # zipfile, zlib and NumPy's header parser each have types of their own.
        raise ValueError(f"the archive is damaged: {error}") from error
    version = int(field(state, "haarwolf_version", "i"))
    if not 1 <= version <= VERSION:
        raise ValueError(
            f"has format version {version}, and this haarwolf reads up to version {VERSION}; upgrade it"
        )
    return migrate(state, version)


def _check_claimed_size(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> None:
    """NumPy allocates whatever a header claims, before it reads."""
    with archive.open(entry) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
    if math.prod(max(length, 1) for length in shape) * max(dtype.itemsize, 1) > max(entry.file_size, 2**24):
        raise ValueError(f"the archive is damaged: {entry.filename} is shorter than its header says")
