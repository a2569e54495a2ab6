"""Named arrays in a versioned .npz, for models and checkpoints. It never holds a pickle."""

import math
import zipfile
from typing import BinaryIO

import numpy as np

from haarwolf import _core
from haarwolf._state import State, field

VERSION: int = _core.FORMAT_VERSION
MAX_UNPACKED_BYTES = 2**31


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
    return state


def _check_claimed_size(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> None:
    """NumPy allocates whatever a header claims, before it reads."""
    with archive.open(entry) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
    if math.prod(max(length, 1) for length in shape) * max(dtype.itemsize, 1) > max(entry.file_size, 2**24):
        raise ValueError(f"the archive is damaged: {entry.filename} is shorter than its header says")
