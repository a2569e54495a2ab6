"""Users' text files, and the paths that they name."""

from pathlib import Path


def locate(name: str, *folders: Path) -> Path:
    """The file that a list names, in the first of the folders that has it."""
    places = [folder / name.replace("\\", "/") for folder in folders]
    return next((place for place in places[:-1] if place.is_file()), places[-1])


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path}: not UTF-8 text (byte {error.start}); save it as UTF-8") from error


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The numbered lines that are neither blank nor comments."""
    stripped = enumerate((line.strip() for line in read_text(path).split("\n")), 1)
    return [(number, line) for number, line in stripped if line and not line.startswith("#")]
