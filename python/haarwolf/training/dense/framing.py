"""Teaching a trained dense detector to tell how much a picture is zoomed.

The network stays as it is. Ridge regression finds the zoom from its features, on training photos that are
shown nearer and farther. ``rust/core/src/dense/framing.rs`` uses the result.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from haarwolf import _core
from haarwolf._parallel import map_on_threads
from haarwolf._state import State
from haarwolf._types import Floats
from haarwolf.detection.dense import DenseModel
from haarwolf.learning.seeds import seed_for
from haarwolf.training.scenes import Photos, pixels_of

# With an effort of 1 or more, the samples have so many pixels, but their number stays within these limits.
_PIXELS, _SAMPLES = 45e6, (90, 300)
_LEAST_SAMPLES = 45
_SAMPLES_PER_PHOTO = 3
_MOST_OCTAVES = 2.3
# A sample is a window of at most this side, at the working size.
_MOST_SIDE = 1280
# A photo keeps this many times the detail of the working size, for the samples that enlarge it.
_KEPT_DETAIL = 1.5
_MOST_KEPT_PIXELS = 2e6
_PENALTY = 0.1
# An estimate is usual up to this many deviations from zero, but within these limits for far and for near.
# Looking closer costs much more than looking from farther.
_DEVIATIONS = 3.0
_USUAL_OCTAVES = ((0.5, 0.9), (0.35, 0.6))
# This share of the training photos has a lower best score, or smaller boxes, than counts as usual.
_UNUSUAL_SHARE = 0.04


@dataclass(frozen=True)
class _Source:
    picture: Image.Image
    # Pixels at the working size for each of the picture's, and the objects' centres in the picture.
    scale: float
    centres: Floats


def fit_framing(model: State, photos: Photos, effort: float, seed: int, threads: int) -> State:
    """The arrays that the model needs to choose its own scale."""
    rng, scales = (
        np.random.default_rng(seed_for(seed, "framing")),
        DenseModel(model).sizing.scales(photos.sizes),
    )
    count = np.clip(_PIXELS / np.mean(photos.areas * scales**2), *_SAMPLES)
    count = max(round(count * min(effort, 1) ** 0.5), _LEAST_SAMPLES)
    # Pictures with no object may be backgrounds of any framing.
    filled = np.flatnonzero([len(photo.boxes) for photo in photos.data])
    chosen = rng.permutation(filled)[: count // _SAMPLES_PER_PHOTO].tolist()
    sources = list(map_on_threads(lambda at, _: _source(photos, at, scales[at]), chosen, threads))
    plain = slice(count // _SAMPLES_PER_PHOTO)
    octaves = np.zeros(count)
    octaves[plain.stop :] = rng.permutation(np.linspace(-_MOST_OCTAVES, _MOST_OCTAVES, count - plain.stop))
    network = _core.FramingFeatures(model)

    def measure(index: int, own_threads: int) -> tuple[list[float], float, float]:
        own_rng = np.random.default_rng(seed_for(seed, "zoomed", index))
        picture, scale = _zoomed(own_rng, sources[index % len(sources)], sources, 2 ** octaves[index])
        return network.of(np.asarray(picture), scale, own_threads)

    features, scores, sides = map(np.array, zip(*map_on_threads(measure, range(count), threads), strict=True))
    weights, bias, left_out = _ridge(features, octaves)
    reach = _DEVIATIONS * np.sqrt(np.square(left_out[plain]).mean())
    return {
        "framing_weights": weights,
        "framing_bias": np.array(bias),
        "framing_usual": np.array([-np.clip(reach, *_USUAL_OCTAVES[0]), np.clip(reach, *_USUAL_OCTAVES[1])]),
        "framing_least_score": np.array(np.quantile(scores[plain], _UNUSUAL_SHARE)),
        "framing_least_side": np.array(np.quantile(sides[plain], _UNUSUAL_SHARE)),
        "framing_training_scale": np.array(np.median(scales)),
    }


def _source(photos: Photos, index: int, scale: float) -> _Source:
    photo = photos.data[index]
    picture = Image.fromarray(pixels_of(photo)).convert("RGB")
    centres = photo.boxes[:, :2] + photo.boxes[:, 2:] / 2
    # Of a large scene, only a part round its first object is kept.
    box = _window(picture, centres[0], _MOST_SIDE / scale)
    # The core halves a large photo too before it resamples it.
    shrinking = 2 ** max(math.floor(-math.log2(_KEPT_DETAIL * scale)), 0)
    while (box[2] - box[0]) * (box[3] - box[1]) > _MOST_KEPT_PIXELS * shrinking**2:
        shrinking *= 2
    picture, centres = picture.reduce(shrinking, box), (centres - box[:2]) / shrinking
    return _Source(picture, scale * shrinking, centres.clip(0, picture.size))


def _zoomed(
    rng: np.random.Generator, source: _Source, others: Sequence[_Source], zoom: float
) -> tuple[Image.Image, float]:
    """A picture and its scale, at which it has the working size and ``zoom`` times the usual objects."""
    sides = np.array(source.picture.size)
    if zoom >= 1:
        centre = rng.choice(source.centres) + rng.uniform(-0.3, 0.3, 2) * sides / zoom
        picture, scale = (
            source.picture.crop(_window(source.picture, centre, sides / zoom)),
            zoom * source.scale,
        )
    else:
        scale = float(rng.choice([1, rng.uniform(0.6, 1)]))
        tiles = [source, *(others[at] for at in rng.integers(len(others), size=3))]
        picture = _from_afar(rng, tiles, sides * source.scale / scale, zoom, scale)
    # Sharpness says nothing about distance, since cameras differ.
    if rng.random() < 0.3 and (detail := scale * 2 ** rng.uniform(-1.5, 0)) < 1:
        picture, scale = _resized(picture, detail * np.array(picture.size)), scale / detail
    return picture, scale


def _from_afar(
    rng: np.random.Generator, sources: list[_Source], sides: Floats, zoom: float, scale: float
) -> Image.Image:
    """Many small photos side by side, or one on a plain ground."""
    whole, tile = sources[-1].picture, zoom * sides
    part = _window(whole, rng.random(2) * whole.size, 2 ** rng.uniform(-7, -3) * np.array(whole.size))
    picture = _resized(whole.crop(part), sides)
    tiles = [
        _resized(each.picture, zoom * each.scale / scale * np.array(each.picture.size)) for each in sources
    ]
    if rng.random() < 0.3:
        picture.paste(tiles[0], (rng.random(2) * (sides - tile)).astype(int).tolist())
        return picture
    step = np.maximum(tile * (1 + rng.choice([0, rng.uniform(0, 0.2)])), 1)
    first = -rng.random(2) * tile * rng.integers(2)
    for y in np.arange(first[1], sides[1], step[1]):
        for x in np.arange(first[0], sides[0], step[0]):
            picture.paste(tiles[rng.integers(len(tiles))], (int(x), int(y)))
    return picture


def _window(picture: Image.Image, centre: Floats, sides: Floats | float) -> tuple[int, int, int, int]:
    """Left, top, right and bottom, as near to the centre as fits in the picture."""
    width, height = sides = np.clip(np.round(sides), 1, picture.size).astype(int)
    left, top = np.clip(centre - sides / 2, 0, picture.size - sides).astype(int).tolist()
    return left, top, left + int(width), top + int(height)


def _resized(picture: Image.Image, sides: Floats) -> Image.Image:
    width, height = np.maximum(sides.round(), 1).astype(int).tolist()
    return picture.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=1.5)


def _ridge(features: Floats, targets: Floats) -> tuple[Floats, float, Floats]:
    """The weights, the bias, and each sample's estimate by a fit without it."""
    means, deviations = features.mean(axis=0), features.std(axis=0)
    # A channel that hardly varies here must not count for much.
    deviations += 0.1 * np.median(deviations) + 1e-3
    scaled = (features - means) / deviations
    inverse = np.linalg.inv(scaled @ scaled.T + _PENALTY * scaled.shape[1] * np.eye(len(scaled)))
    duals = inverse @ (targets - targets.mean())
    weights = scaled.T @ duals / deviations
    return weights, float(targets.mean() - means @ weights), targets - duals / inverse.diagonal()
