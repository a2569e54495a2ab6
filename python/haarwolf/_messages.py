"""One message for many faults: how many there are, and the first few."""

import warnings
from collections.abc import Iterable, Sequence

_FAULTS_AT_MOST = 3
_NAMES_AT_MOST = 20


def summary(faults: Sequence[str], total: int | None, what: str) -> str:
    more = f"; and {len(faults) - _FAULTS_AT_MOST} more" if len(faults) > _FAULTS_AT_MOST else ""
    count = f"{len(faults)} of {total} " if total else ""
    return f"{count}{what}: {'; '.join(faults[:_FAULTS_AT_MOST])}{more}"


def refuse(faults: Sequence[str], total: int, what: str) -> None:
    if faults:
        raise ValueError(summary(faults, total, what))


def warn(faults: Sequence[str], total: int | None, what: str) -> None:
    if faults:
        warnings.warn(summary(faults, total, what), stacklevel=2)


def listed(names: Iterable[object]) -> str:
    """Names with commas between them, cut short if there are many."""
    texts = [str(name) for name in names]
    more = f" and {len(texts) - _NAMES_AT_MOST} more" if len(texts) > _NAMES_AT_MOST else ""
    return ", ".join(texts[:_NAMES_AT_MOST]) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
