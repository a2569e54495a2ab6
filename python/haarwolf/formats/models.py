"""``load`` and ``save``, and whether a command may write a model somewhere."""

import errno
import io
import os
import re
import zipfile
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, overload

from haarwolf._files import StrPath, atomic_write, check_writable, open_input
from haarwolf._state import Model
from haarwolf.detection import BaseDetector, Cascade, Detector, Outliner
from haarwolf.formats import npz, opencv_export, opencv_xml

if TYPE_CHECKING:
    from haarwolf.classifier import Classifier, LBPClassifier

_BUNDLED = Path(__file__).parents[1] / "models"
DETECTORS, CLASSIFIERS, INSPECTORS = ("Cascade", "Detector"), ("Classifier", "LBPClassifier"), ("Inspector",)


def bundled_names() -> list[str]:
    return sorted(path.stem for path in _BUNDLED.glob("*.npz"))


def bundled_card(name: str) -> Path:
    return _BUNDLED / f"{name}.md"


@overload
def load(source: Literal["face-accurate", "face-wild", "street"]) -> Detector: ...
@overload
def load(source: Literal["face"]) -> Cascade: ...
@overload
def load(source: Literal["gender"]) -> "Classifier": ...
@overload
def load(source: Literal["gender-lbp"]) -> "LBPClassifier": ...
@overload
def load(source: Literal["outliner"]) -> Outliner: ...
@overload
def load(source: StrPath | bytes) -> Any: ...
def load(source: StrPath | bytes) -> Any:
    """Open a model. This never runs code from the file.

    Parameters
    ----------
    source : str, path or bytes
        A bundled model's name, such as ``"face-wild"``; a haarwolf .npz or OpenCV XML file; or its bytes.

    Returns
    -------
    Detector, Cascade, Classifier, LBPClassifier, Inspector, Outliner or ReducedSVC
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
                return npz.read_model(start + file.read())
            return opencv_xml.read_cascade(start + file.read(opencv_xml.MAX_BYTES))
        except ValueError as error:
            raise ValueError(f"{source if is_path else 'source'!s}: {error}") from error


def load_detector(source: str) -> BaseDetector:
    model = load(source)
    if not isinstance(model, BaseDetector):
        raise ValueError(f"{source}: holds a {type(model).__name__}, not a detector")
    return model


def save(model: Model, path: StrPath, *, outlines: bool = False) -> None:
    """Write any model as .npz, a network as .onnx, or a cascade as OpenCV's .xml.

    The networks are dense detectors, network classifiers, inspectors and outliners. With ``outlines``, a
    detector's ONNX file gives masks too. A failure leaves an older file whole.
    """
    suffix = _checked_suffix(model, path)
    if outlines and not (suffix == ".onnx" and isinstance(model, Detector)):
        raise ValueError(f"{path}: outlines are an option only for a detector that is written as ONNX")
    with atomic_write(path) as file:
        if isinstance(model, Cascade) and suffix == ".xml":
            file.write(opencv_export.write_cascade(model))
        elif suffix == ".onnx":
            name = npz.kind_of(model).lower()
            write = getattr(import_module(f"haarwolf.formats.onnx_{name}"), f"write_{name}")
            file.write(write(model, outlines) if outlines else write(model))
        else:
            npz.write_model(model, file)


def check_destination(path: StrPath, kinds: tuple[str, ...]) -> None:
    """Raise now, before any training, unless a command may save its model there.

    It may replace an earlier model of these kinds, and nothing else.
    """
    _check_suffix(path, cascade="Cascade" in kinds)
    _check_holds_only(path, kinds)


def check_replaceable_by(model: Model, path: StrPath) -> None:
    """:func:`check_destination` for a model that is at hand."""
    _checked_suffix(model, path)
    _check_holds_only(path, (npz.kind_of(model),))


def _checked_suffix(model: Model, path: StrPath) -> str:
    if (suffix := Path(path).suffix.lower()) != ".onnx":
        _check_suffix(path, cascade=isinstance(model, Cascade))
    elif not getattr(model, "_has_network", False):
        advice = "; the C library runs any detector's .npz" if isinstance(model, Cascade | Detector) else ""
        kinds = "a dense detector, a network classifier, an inspector or an outliner"
        raise ValueError(f"{path}: only {kinds} can be written as ONNX{advice}")
    return suffix


def _check_suffix(path: StrPath, cascade: bool) -> None:
    suffixes = (".npz", ".xml") if cascade else (".npz",)
    if Path(path).suffix.lower() not in suffixes:
        raise ValueError(f"{path}: this model's file name must end in {' or '.join(suffixes)}")


def _check_holds_only(path: StrPath, kinds: tuple[str, ...]) -> None:
    check_writable(path)
    if not zipfile.is_zipfile(path):
        return
    with open_input(path) as file:
        try:
            kind = npz.read_kind(file)
        except ValueError as error:
            raise FileExistsError(f"{path}: {error}; remove it or choose another name") from error
    if kind not in kinds:
        raise FileExistsError(
            f"{path}: holds a model of another kind, {kind}; remove it or choose another name"
        )


def _open(source: StrPath) -> BinaryIO:
    if isinstance(source, str) and source in bundled_names():
        return (_BUNDLED / f"{source}.npz").open("rb")
    try:
        return open_input(source)
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG):
            raise
        raise FileNotFoundError(
            errno.ENOENT, f"No such file; {_hint(error.filename)}", error.filename
        ) from None


def _hint(name: str) -> str:
    if name.lstrip().startswith("<"):
        return "give a model's content as bytes, not as a string"
    if stock := re.search(r"(haar|lbp)cascade_\w+\.xml$", name):
        return (
            f"OpenCV's own cascades are at https://github.com/opencv/opencv/tree/4.x/data/{stock[1]}cascades"
        )
    return f"the bundled models are {', '.join(bundled_names())}"
