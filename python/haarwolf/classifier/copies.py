"""Finding the copies among training images, which must not be used to validate each other."""

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from haarwolf._types import Indices
from haarwolf.features.histograms import Prepared
from haarwolf.images import Grey

_SIDE = 16
# Thumbnails of unit length lie this close if they correlate by 0.995, and their 4x4 sketches closer still.
_NEAR = 0.1
_NEAR_SKETCH = 0.04
_NEIGHBOURS = 8


def exact_copies(images: Sequence[Prepared]) -> Indices:
    """A number for each image, shared by those with equal pixels. Blank images are equal without copying."""
    numbers: dict[bytes | int, int] = {}
    keys = (_digest(image) if np.ptp(image.grey) else row for row, image in enumerate(images))
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)


def near_copies(images: Sequence[Prepared], exact: Indices) -> Indices:
    """Also shared by an image that was saved again, resized, brightened, flipped or turned by quarters."""
    firsts = np.unique(exact, return_index=True)[1]
    thumbnails = np.array([_thumbnail(images[row].grey) for row in firsts])
    # A flat picture has no pattern to compare.
    patterned = np.flatnonzero(thumbnails.any(axis=(1, 2)))
    thumbnails = thumbnails[patterned]
    tree = KDTree(_sketches(thumbnails))
    links = []
    for flipped in thumbnails, thumbnails[:, :, ::-1]:
        for turned in (np.rot90(flipped, quarters, (1, 2)) for quarters in range(4)):
            nearest = tree.query(_sketches(turned), _NEIGHBOURS, eps=1, distance_upper_bound=_NEAR_SKETCH)[1]
            for others in nearest.T:
                rows = np.flatnonzero(others < len(thumbnails))
                rows = rows[np.linalg.norm(turned[rows] - thumbnails[others[rows]], axis=(1, 2)) < _NEAR]
                links.append(patterned[np.array([rows, others[rows]])])
    return _components(np.hstack(links), len(firsts))[exact]


def joined(groups: Indices, copies: Indices) -> Indices:
    """The groups, with those that share a copy made one."""
    firsts = np.unique(copies, return_index=True)[1]
    return _components(np.array([groups, groups[firsts[copies]]]), groups.max() + 1)[groups]


def _digest(image: Prepared) -> bytes:
    return hashlib.sha256(b"".join(part.tobytes() for part in image if part is not None)).digest()


def _thumbnail(image: Grey) -> NDArray[np.float32]:
    """With a mean of 0 and a length of 1."""
    small = np.asarray(Image.fromarray(image).convert("F").resize((_SIDE, _SIDE), Image.Resampling.BILINEAR))
    centred: NDArray[np.float32] = small - small.mean()
    length = np.linalg.norm(centred)
    return centred / length if length > 0.01 else np.zeros_like(centred)


def _sketches(thumbnails: NDArray[np.float32]) -> NDArray[np.float32]:
    """Few enough numbers for a tree to search, and never further apart than the thumbnails."""
    block = _SIDE // 4
    sketches: NDArray[np.float32] = thumbnails.reshape(-1, 4, block, 4, block).sum(axis=(2, 4)) / block
    return sketches.reshape(-1, 16)


def _components(links: Indices, count: int) -> Indices:
    graph = coo_array((np.ones(links.shape[1]), tuple(links)), (count, count))
    return np.asarray(connected_components(graph, directed=False)[1], np.intp)
