"""Whether the photos may be mirrored and turned in training."""

from collections.abc import Sequence

import numpy as np

from haarwolf._types import Floats, Indices
from haarwolf.classifier.network.reading import LabelledScenes
from haarwolf.learning.symmetry import changed_classes

# Photos have no upright if, turned, they keep this share of their own class's lead.
_LEAST_KEPT_LEAD = 0.8


def swapped_classes(
    names: Sequence[str], scenes: LabelledScenes, groups: Indices, quarters: int
) -> tuple[str, str] | None:
    """Two classes of which so many quarter turns make one into the other. No turns stand for a mirror."""
    crops, own = scenes.sketches.mean(axis=3, dtype=np.float32), groups[scenes.is_sketched]
    changed = np.rot90(crops, quarters, (1, 2)) if quarters else crops[:, :, ::-1]
    return changed_classes(names, scenes.labels[scenes.is_sketched], crops, changed, own[:, None] == own)


def keeps_lead(upright: Floats, turned: Floats, labels: Indices) -> bool:
    """From the logits of the same held-out photos."""
    before, after = (
        np.mean(each[np.arange(len(labels)), labels] - each.mean(axis=1)) for each in (upright, turned)
    )
    return bool(after > _LEAST_KEPT_LEAD * before > 0)
