"""Bringing the arrays of an older format version up to date."""

import numpy as np

from haarwolf._state import State
from haarwolf.detection.first_tuning import first_tuning


def migrate(state: State, version: int) -> State:
    for step in (_from_version_1, _from_version_2)[version - 1 :]:
        state = step(state)
    return state


def _from_version_1(state: State) -> State:
    """Only classifiers have changed. Their views were all grey, and all counted the same."""
    if "view_points" not in state:
        return state
    count = state["view_points"].size
    return {
        **state,
        "view_channels": np.full(count, "grey"),
        "view_weights": np.ones(count),
        "unknown": np.array(True),
    }


def _from_version_2(state: State) -> State:
    """Detectors named no family, and their tuning was in the code."""
    family = {"Cascade": "cascade", "Detector": "two-step"}.get(str(state.get("haarwolf_kind")))
    return state if family is None else {**state, "family": np.array(family), **first_tuning(family)}
