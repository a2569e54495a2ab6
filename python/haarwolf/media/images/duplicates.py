"""Finding near-duplicates by their thumbnails. Every trainer keeps them on one side of its validation."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from haarwolf._types import Indices
from haarwolf.media.images.pixels import Grey

Thumbnails = NDArray[np.float32]

SIDE = 16
# Thumbnails of unit length lie this close if they correlate by 0.995.
COPY_DISTANCE = 0.1
_NEIGHBOURS = 8


class Orientation(NamedTuple):
    """A mirror or none, and then quarter turns counter-clockwise."""

    is_mirrored: bool
    quarters: int

    def of_thumbnails(self, thumbnails: Thumbnails) -> Thumbnails:
        return np.rot90(thumbnails[:, :, ::-1] if self.is_mirrored else thumbnails, self.quarters, (1, 2))

    def of_boxes(self, boxes: NDArray[np.float64]) -> NDArray[np.float64]:
        """They are x, y, width and height, as shares of the picture's sides."""
        x, y, width, height = boxes.T
        x = 1 - x - width if self.is_mirrored else x
        for _ in range(self.quarters):
            x, y, width, height = y, 1 - x - width, height, width
        return np.column_stack([x, y, width, height])


ORIENTATIONS = [Orientation(is_mirrored, quarters) for is_mirrored in (False, True) for quarters in range(4)]


def thumbnail(image: Grey) -> Thumbnails:
    """With a mean of 0 and a length of 1, or all zeros for a flat picture."""
    picture = Image.fromarray(image).reduce(max(min(image.shape) // (8 * SIDE), 1))
    small = np.asarray(picture.convert("F").resize((SIDE, SIDE), Image.Resampling.BILINEAR))
    centred: Thumbnails = small - small.mean()
    length = np.linalg.norm(centred)
    return centred / length if length > 0.01 else np.zeros_like(centred)


def similar_pairs(thumbnails: Thumbnails, distance: float) -> Iterator[tuple[Orientation, Indices]]:
    """For each orientation, (2, n) pairs whose first, so oriented, lies within ``distance`` of the second."""
    from scipy.spatial import KDTree

    # A flat picture has no pattern to compare.
    patterned = np.flatnonzero(thumbnails.any(axis=(1, 2)))
    thumbnails = thumbnails[patterned]
    tree, own = KDTree(_sketches(thumbnails)), np.arange(len(thumbnails))
    for orientation in ORIENTATIONS:
        turned, pairs = orientation.of_thumbnails(thumbnails), []
        nearest = tree.query(_sketches(turned), _NEIGHBOURS, eps=1, distance_upper_bound=0.4 * distance)[1]
        # A video's next frame may not be among the nearest.
        for others in *nearest.T, own + 1:
            rows = np.flatnonzero((others < len(thumbnails)) & (others != own))
            rows = rows[np.linalg.norm(turned[rows] - thumbnails[others[rows]], axis=(1, 2)) < distance]
            pairs.append(patterned[np.array([rows, others[rows]])])
        yield orientation, np.hstack(pairs)


def near_copies(thumbnails: Thumbnails) -> Indices:
    """A number for each, which it shares if it was saved again, resized, brightened, flipped or turned."""
    pairs = [each for _, each in similar_pairs(thumbnails, COPY_DISTANCE)]
    return components(np.hstack(pairs), len(thumbnails))


def joined(groups: Indices, copies: Indices) -> Indices:
    """The groups, with those that share a copy made one."""
    firsts = np.unique(copies, return_index=True)[1]
    return components(np.array([groups, groups[firsts[copies]]]), groups.max() + 1)[groups]


def components(pairs: Indices, count: int) -> Indices:
    """A number for each of ``count`` items, shared by all that the pairs connect."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), (count, count))
    return np.asarray(connected_components(graph, directed=False)[1], np.intp)


def _sketches(thumbnails: Thumbnails) -> NDArray[np.float32]:
    """Few enough numbers for a tree to search. Those of near-duplicates lie much closer than they do."""
    block = SIDE // 4
    sketches: NDArray[np.float32] = thumbnails.reshape(-1, 4, block, 4, block).sum(axis=(2, 4)) / block
    return sketches.reshape(-1, 16)
