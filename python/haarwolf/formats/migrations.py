"""Bringing the arrays of an older format version up to date.

The numbers here are what those versions' code applied. They must never change.
"""

from collections.abc import Mapping

import numpy as np

from haarwolf._state import State

_CASCADE_TUNING = {
    "scale_factor": 1.1,
    "contrast_floor": 2.0,
    "overhang": 0.2,
    "refine_share": 0.4,
    "refine_stages": 9.0,
    "base_vote": 0.1,
    "merge_iou": 0.4,
    "hidden_share": 0.5,
    "nested_area_ratio": 4.0,
    "nested_score": 15.0,
    "nested_threshold_ratio": 3.0,
}
_TWO_STEP_TUNING = {
    "level_bias": 1.5,
    "level_bias_max_ratio": 6.0,
    "level_bias_start_ratio": 2.25,
    "tile_proposals": 64.0,
    "windows_per_proposal": 50.0,
    "proposal_iou": 0.55,
    "neutral_margin": 2.0,
    "max_margin": 12.0,
    "screened_iou": 0.6,
    "score_floor": -5.5,
    "second_look_from": -1.5,
    "second_look_until": 2.0,
    "second_look_box_weight": 0.7,
    "second_look_score_weight": 0.4,
    "second_class_weight": 0.5,
    "second_class_min_score": 0.004,
    "size_penalty": 6.0,
    "max_size_penalty": 4.0,
    "small_side": 48.0,
    "support_iou": 0.55,
    "support_weight": 0.7,
    "part_share": 0.7,
    "part_iou": 0.07,
    "overhang": 0.5,
    "thorough_trees": 1.0,
    "thorough_screen": 0.5,
}


def migrate(state: State, version: int) -> State:
    for step in (_from_version_1, _from_version_2)[version - 1 :]:
        state = step(state)
    return state


def first_cascade_tuning() -> State:
    """For every cascade whose file holds none, which includes OpenCV's own."""
    return _tuning_arrays(_CASCADE_TUNING)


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
    match str(state.get("haarwolf_kind")):
        case "Cascade":
            return {**state, "family": np.array("cascade"), **first_cascade_tuning()}
        case "Detector":
            return {**state, "family": np.array("two-step"), **_tuning_arrays(_TWO_STEP_TUNING)}
    return state


def _tuning_arrays(values: Mapping[str, float]) -> State:
    return {f"tuning_{name}": np.array(value) for name, value in values.items()}
