"""Bringing a classifier's arrays of an older format version up to date. The core does so for detectors."""

import numpy as np

from haarwolf._state import State


def migrate(state: State) -> State:
    if state["haarwolf_version"] > 1 or "view_points" not in state:
        return state
    # The views of version 1 were all grey, and all counted the same.
    count = state["view_points"].size
    return {
        **state,
        "view_channels": np.full(count, "grey"),
        "view_weights": np.ones(count),
        "unknown": np.array(True),
    }
