"""Users' text files, and the values in them."""

import json
import unicodedata
from pathlib import Path
from typing import Any

# Keys in data.yaml and in COCO's info. The second says that a photo with no boxes shows no object.
MODEL_LABELLED, ALL_LABELLED = "model_labelled", "all_labelled"
# Open Images writes -1 where nobody has said.
_FLAGS = {"": False, "-1": False, "0": False, "0.0": False, "false": False, "no": False, "none": False} | {
    "1": True, "1.0": True, "true": True, "yes": True,
}  # fmt: skip
_SHOWN_AT_MOST = 60


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path}: not UTF-8 text (byte {error.start}); save it as UTF-8") from error
    if "\0" in text:
        raise ValueError(f"{path}: not UTF-8 text (it holds zero bytes); save it as UTF-8")
    return text


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The numbered lines that are neither blank nor comments."""
    stripped = enumerate((line.strip() for line in read_text(path).split("\n")), 1)
    return [(number, line) for number, line in stripped if line and not line.startswith("#")]


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{path}: not well-formed JSON: {error}") from error


def number(value: object, name: str) -> float:
    """Some tools write numbers as text, with the decimal comma of their user's language."""
    try:
        return float(str(value).replace(",", "."))
    except ValueError:
        raise ValueError(f"{name} is {shown(value)}, which is not a number") from None


def coordinates(line: str) -> list[float]:
    """The numbers after a row's first word."""
    try:
        return list(map(float, line.replace(",", ".").split()[1:]))
    except ValueError:
        # This is slower, and names the word.
        return [number(word, "a coordinate") for word in line.split()[1:]]


def flag(value: object, name: str) -> bool:
    text = str(value).strip().casefold()
    if text not in _FLAGS:
        raise ValueError(f"{name} is {shown(value)}; it must be 0 or 1")
    return _FLAGS[text]


def clean_name(name: str) -> str:
    # macOS stores accents apart from their letters.
    return unicodedata.normalize("NFC", " ".join(name.replace("\0", "").split()))


def folded(name: str) -> str:
    """Equal for names that differ only in case, or in the width of their letters."""
    return unicodedata.normalize("NFKC", clean_name(name)).casefold()


def spelling(label: str) -> str:
    """Equal for labels that are probably one class. Single letters may well be classes in both cases."""
    return folded(label).rstrip(".,;") or label if len(label) > 1 else label


def shown(value: object) -> str:
    text = repr(value)
    return text if len(text) <= _SHOWN_AT_MOST else f"{text[:_SHOWN_AT_MOST]}..."
