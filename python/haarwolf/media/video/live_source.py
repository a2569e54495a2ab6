"""A camera or an address that the user gave, and a name for it that holds no secret."""

import os
import re
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

_SCHEMES = ("rtsp", "rtsps", "http", "https")
# A Path keeps only one of the two slashes.
_ADDRESS = re.compile(rf"\s*(?:[a-z][a-z0-9+]+://|(?:{'|'.join(_SCHEMES)}):/)", re.IGNORECASE)
_PARTS = re.compile(r"(?i)([a-z0-9+]+)://(?:([^/]*)@)?((?:[\w.-]+|\[[\w:.%]+\])(?::\d+)?)([/?][^@]*)?")
_CAMERA = re.compile(r"(?:camera:|/dev/video)([0-9]{1,4})")
# Cameras take passwords under many names, in the query or the path. So only these settings are ever shown.
_SETTINGS_START = re.compile(r"[?#;]|(?<=/)[^/?]*=")
_HARMLESS_SETTING = re.compile(r"(?i)(?<![^?&])(?:camera|channel|src|stream|subtype)=[\w.-]*(?![^&])")


class Gap(NamedTuple):
    """A time without frames, in seconds since the first one. While it lasts, it is given again and again."""

    start: float
    end: float
    reason: str


class LiveSource:
    """Only :func:`live_source` makes one, from the user's own text. No path is ever taken for one."""

    def __init__(self, name: str, address: str = "", camera: int | None = None) -> None:
        self.name, self.address, self.camera = name, address, camera
        # When its first frame came. It stays None for a recording that a web server holds.
        self.started: datetime | None = None
        self.is_stopped = False

    def stop(self) -> None:
        """Ends its frames as if it were a file. It takes no lock, so a signal handler may call it."""
        self.is_stopped = True

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<LiveSource {self.name}>"


def is_address(text: str) -> bool:
    return bool(_ADDRESS.match(text))


def without_addresses(message: str, arguments: Iterable[str]) -> str:
    """Of each address among the arguments that may hold a password, only the scheme stays."""
    for argument in arguments:
        if (start := _ADDRESS.search(argument)) and re.search("[@=]", secret := argument[start.end() :]):
            for quoted in secret, repr(secret)[1:-1], str(Path(secret)):
                message = message.replace(quoted, "...")
    return message


def live_source(given: object) -> LiveSource | None:
    """None for a file, a folder or images. No error repeats the address."""
    if isinstance(given, os.PathLike) and is_address(os.fsdecode(given)):
        raise ValueError("an address must be given as a str, not as a path")
    if not isinstance(given, str):
        return None
    if camera := _CAMERA.fullmatch(given):
        return LiveSource(given, camera=int(camera[1]))
    if not is_address(given):
        return None
    if not (parts := _PARTS.fullmatch(given.strip())):
        raise ValueError(
            "an address looks like rtsp://USER:PASSWORD@HOST:PORT/PATH; "
            "write a / in the password as %2F, and an @ after the host as %40"
        )
    scheme, login, host, rest = parts[1].lower(), parts[2], parts[3], parts[4] or ""
    if scheme not in _SCHEMES:
        raise ValueError(f"an address must begin with one of {', '.join(_SCHEMES)}, not with {scheme}")
    # FFmpeg would take a ? or a # in the password for the end of the host's name.
    login = f"{quote(login, safe='%:', errors='surrogateescape')}@" if login else ""
    return LiveSource(f"{scheme}://{host}{_without_secrets(rest)}", f"{scheme}://{login}{host}{rest}")


def _without_secrets(path_and_query: str) -> str:
    if not (settings := _SETTINGS_START.search(path_and_query)):
        return path_and_query
    shown = "&".join(_HARMLESS_SETTING.findall(path_and_query[settings.start() :]))
    return path_and_query[: settings.start()] + (f"?{shown}" if shown else "")
