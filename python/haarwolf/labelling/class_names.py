"""The file that names a YOLO set's classes, changed with all else in it left as it is."""

from pathlib import Path

import yaml

from haarwolf._files import write_text
from haarwolf.datasets.text import read_text
from haarwolf.datasets.writing import yaml_value
from haarwolf.datasets.yolo import YAML_SUFFIXES


def write_names(path: Path, names: list[str]) -> None:
    if path.suffix.lower() not in YAML_SUFFIXES:
        return write_text(path, "".join(f"{name}\n" for name in names))
    text, entries = read_text(path), {"names": yaml_value(names), "nc": str(len(names))}
    pairs = _pairs(text)
    for key, value in reversed(pairs):
        if key.value in entries:
            text = f"{text[: key.start_mark.index]}{key.value}: {entries[key.value]}{text[_end(value) :]}"
    if all(key.value != "names" for key, _ in pairs):
        text = f"{text.rstrip()}\nnames: {entries['names']}\n"
    write_text(path, text)


def yaml_entry(path: Path, name: str) -> object:
    """None if the file is no YAML, or lacks it."""
    is_yaml = path.suffix.lower() in YAML_SUFFIXES and path.exists()
    return (
        next((value.value for key, value in _pairs(read_text(path)) if key.value == name), None)
        if is_yaml
        else None
    )


def _pairs(text: str) -> list[tuple[yaml.Node, yaml.Node]]:
    root = yaml.compose(text, yaml.BaseLoader)
    return list(root.value) if root else []


def _end(node: yaml.Node) -> int:
    """A block's own end lies past the comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        last = node.value[-1]
        return _end(last[1] if isinstance(last, tuple) else last)
    return int(node.end_mark.index)
