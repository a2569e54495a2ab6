"""Loading and saving models."""

import errno
import io
import os
import re
from pathlib import Path
from typing import Any, BinaryIO

from haarwolf._files import StrPath, atomic_write, check_writable
from haarwolf._state import Model
from haarwolf.detection import Cascade
from haarwolf.formats import npz, opencv_export, opencv_xml

_BUNDLED = Path(__file__).parents[1] / "models"


def bundled_names() -> list[str]:
    return sorted(path.stem for path in _BUNDLED.glob("*.npz"))


def bundled_card(name: str) -> Path:
    return _BUNDLED / f"{name}.md"


def load(source: StrPath | bytes) -> Any:
    """Open a model. This never runs code from the file.

    Parameters
    ----------
    source : str, path or bytes
        A bundled model's name, such as ``"face"``, or a haarwolf .npz or OpenCV XML file, or its content.

    Returns
    -------
    Cascade, LBPClassifier or ReducedSVC
    """
    if not isinstance(source, str | os.PathLike | bytes | bytearray | memoryview):
        raise ValueError(f"source must be a model's name, a path or bytes, not {type(source).__name__}")
    is_path = isinstance(source, str | os.PathLike)
    with _open(source) if isinstance(source, str | os.PathLike) else io.BytesIO(source) as file:
        try:
            start = file.read(2)
            if not start:
                raise ValueError("the file is empty")
            if start == b"PK":
                return npz.read_model(file)
            return Cascade(opencv_xml.read_stages(start + file.read(opencv_xml.MAX_BYTES)))
        except ValueError as error:
            raise ValueError(f"{source if is_path else 'source'!s}: {error}") from error


def save(model: Model, path: StrPath) -> None:
    """Write any model as .npz, or a cascade as OpenCV's .xml. A failure leaves an older file whole."""
    check_destination(path, cascade=isinstance(model, Cascade))
    with atomic_write(path) as file:
        if isinstance(model, Cascade) and Path(path).suffix.lower() == ".xml":
            file.write(opencv_export.write_stages(model._stages))
        else:
            npz.write_model(model, file)


def check_destination(path: StrPath, cascade: bool) -> None:
    """Raise now, before any training, if the model could not be saved there."""
    suffixes = (".npz", ".xml") if cascade else (".npz",)
    if Path(path).suffix.lower() not in suffixes:
        raise ValueError(f"{path}: this model's file name must end in {' or '.join(suffixes)}")
    check_writable(path)


def _open(source: StrPath) -> BinaryIO:
    if isinstance(source, str) and source in bundled_names():
        return (_BUNDLED / f"{source}.npz").open("rb")
    path = Path(source)
    if path.exists():
        return path.open("rb")
    stock = re.search(r"(haar|lbp)cascade_\w+\.xml$", path.name)
    if stock:
        hint = (
            f"OpenCV's own cascades are at https://github.com/opencv/opencv/tree/4.x/data/{stock[1]}cascades"
        )
    else:
        hint = f"the bundled models are {', '.join(bundled_names())}"
    raise FileNotFoundError(errno.ENOENT, f"No such file; {hint}", os.fspath(source))
