"""Opening a video file with PyAV, in the same way under each of its versions."""

from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

# A playlist is a format too, and would have FFmpeg open whatever files and addresses it names.
_OPTIONS = {
    "protocol_whitelist": "file",
    "format_whitelist": "asf,avi,dv,flv,h264,hevc,matroska,mov,mpeg,mpegts,mpegvideo,mxf,ogg",
}
# Cameras write tags that are not UTF-8. PyAV 18 must be told to bear with them, and 19 has no such setting.
_LENIENT: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}


def open_video(path: Path) -> InputContainer:
    container: InputContainer = av.open(f"file:{path}", "r", options=_OPTIONS, **_LENIENT)
    return container


def as_fraction(ratio: Any) -> Fraction | None:
    """PyAV 18 gives a Fraction or None, and 19 a type of its own that is false where nothing is stated."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else None
