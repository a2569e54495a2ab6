"""Opening a video file, an address or a camera with PyAV, in the same way under each of its versions."""

import errno
import ssl
import sys
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

# Seconds that an address gets to answer, and then to send each packet.
OPEN_TIMEOUT, READ_TIMEOUT = 10, 5

# A playlist is a format too, and would have FFmpeg open whatever files and addresses it names.
_FORMATS = "asf,avi,dv,flv,h264,hevc,matroska,mov,mpeg,mpegts,mpegvideo,mxf,ogg"
_FILE_OPTIONS = {"protocol_whitelist": "file", "format_whitelist": _FORMATS}
_HTTP_OPTIONS = {
    "protocol_whitelist": "http,https,httpproxy,tcp,tls",
    "format_whitelist": f"{_FORMATS},mjpeg,mpjpeg",
}
# Over UDP, a busy network or machine loses packets, and with them whole seconds of the picture.
_RTSP_OPTIONS = {
    "protocol_whitelist": "tcp,tls",
    "format_whitelist": "rtsp",
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
}
# Cameras write tags that are not UTF-8. PyAV 18 must be told to bear with them, and 19 has no such setting.
_LENIENT: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}


def open_video(path: Path) -> InputContainer:
    return _open(f"file:{path}", _FILE_OPTIONS)


def open_address(address: str) -> InputContainer:
    # By default FFmpeg studies some formats for five seconds before it gives a frame.
    options = {"analyzeduration": "500000", "tls_verify": "1"}
    # PyAV's own TLS library does not know where this system keeps its certificates.
    if certificates := ssl.get_default_verify_paths().cafile:
        options["ca_file"] = certificates
    options |= _RTSP_OPTIONS if address.startswith("rtsp") else _HTTP_OPTIONS
    return _open(address, options, timeout=(OPEN_TIMEOUT, READ_TIMEOUT))


def open_camera(number: int) -> InputContainer:
    if sys.platform == "darwin":
        # FFmpeg's default of 29.97 frames a second is one that these cameras refuse.
        return _open(f"{number}:none", {"framerate": "30"}, format="avfoundation")
    if sys.platform == "win32":
        names = [own.name for own in av.enumerate_input_devices("dshow") if "video" in own.media_types]
        if number >= len(names):
            raise FileNotFoundError(errno.ENOENT, "no such camera")
        return _open(f"video={names[number]}", {}, format="dshow")
    return _open(f"/dev/video{number}", {}, format="v4l2")


def as_fraction(ratio: Any) -> Fraction | None:
    """PyAV 18 gives a Fraction or None, and 19 a type of its own that is false where nothing is stated."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else None


def _open(name: str, options: dict[str, str], **settings: Any) -> InputContainer:
    container: InputContainer = av.open(name, "r", options=options, **settings, **_LENIENT)
    return container
