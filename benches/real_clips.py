"""Real footage, its true faces as two peers see them (model-labelled), and how well covers hide them."""

from typing import NamedTuple

import cv2
import numpy as np
from wider import ious

from haarwolf.covering.paint import paint
from haarwolf.media.video.painting import Plane
from haarwolf.media.video.sources import read_frames

# Settings were chosen on the first, and the second are for the final figures.
TUNING = ("again", "bird", "book", "hungry", "night", "yes", "street", "people")
FINAL = ("crowd", "close-up", "carphone", "bottles", "cars")
FACELESS = ("bottles", "cars")
# A peer's box is followed through time from its first score, and makes a face from its second.
_YUNET_SCORES, _DEFACE_SCORES = (0.7, 0.9), (0.5, 0.8)
# deface's defaults: its threshold, and what it multiplies each side by.
_DEFACE_THRESHOLD, _DEFACE_SCALE = 0.2, 1.6


class PeerView(NamedTuple):
    """Each has rows of x, y, width and height for each frame."""

    faces: list
    deface_covers: list
    shape: tuple


def clip_path(data, name):
    return next((data / "video").glob(f"{name}.*"))


def peer_view(data, name):
    from deface.centerface import CenterFace

    centre_face, yunet, candidates, covers = CenterFace(backend="onnxrt"), None, [], []
    for _, pixels, _ in read_frames(clip_path(data, name)):
        model = str(data / "peers/face_detection_yunet_2023mar.onnx")
        yunet = yunet or cv2.FaceDetectorYN.create(model, "", pixels.shape[1::-1], _YUNET_SCORES[0])
        first = yunet.detect(np.ascontiguousarray(pixels[..., ::-1]))[1]
        first = np.zeros((0, 5)) if first is None else first[:, [0, 1, 2, 3, 14]]
        second = np.array(centre_face(pixels, _DEFACE_THRESHOLD)[0], float).reshape(-1, 5)
        second[:, 2:4] -= second[:, :2]
        growth = (_DEFACE_SCALE - 1) * second[:, 2:4]
        covers.append(np.hstack([second[:, :2] - growth / 2, second[:, 2:4] + growth]))
        second = second[second[:, 4] >= _DEFACE_SCORES[0]]
        first[:, 4], second[:, 4] = first[:, 4] >= _YUNET_SCORES[1], second[:, 4] >= _DEFACE_SCORES[1]
        same = ious(first, second) > 0.3
        first[:, 4] = np.maximum(first[:, 4], same @ second[:, 4] > 0)
        candidates.append(np.vstack([first, second[~same.any(axis=0)]]))
    return PeerView(_followed(candidates), covers, pixels.shape[:2])


def _followed(candidates):
    """The boxes that are sure, or lead from frame to frame to one that is. Their last column says which."""
    for frames in candidates, candidates[::-1]:
        for index, own in enumerate(frames):
            sure = np.vstack([own[:0], *frames[max(index - 3, 0) : index]])
            own[:, 4] = np.maximum(own[:, 4], (ious(own, sure[sure[:, 4] > 0]) > 0.3).any(axis=1))
    return [own[own[:, 4] > 0, :4] for own in candidates]


def oval(box, shape):
    """The rows and columns round a box, and which of those pixels lie in the oval within it."""
    starts, ends = (
        np.floor(box[:2]).clip(0).astype(int),
        np.ceil(box[:2] + box[2:4]).clip(0, shape[::-1]).astype(int),
    )
    rows, columns = np.ogrid[starts[1] : ends[1], starts[0] : ends[0]]
    radii = np.hypot((columns + 0.5 - box[0]) / box[2] - 0.5, (rows + 0.5 - box[1]) / box[3] - 0.5)
    return np.s_[starts[1] : max(ends[1], starts[1]), starts[0] : max(ends[0], starts[0])], radii <= 0.5


def is_hidden(opaque, box):
    """Nine tenths of its oval must be."""
    part, inside = oval(box, opaque.shape)
    return not inside.any() or opaque[part][inside].mean() >= 0.9


def our_masks(covers, shape):
    """For each frame, the pixels that are wholly hidden, and those that are changed at all."""
    for rows in covers.by_frame():
        canvas = np.full(shape, 255, np.uint8)
        paint(rows, "solid", Plane(canvas, 1, 0))
        yield canvas == 0, canvas < 255


def deface_masks(view):
    for boxes in view.deface_covers:
        mask = np.zeros(view.shape, bool)
        for box in boxes:
            # It cuts a box off at the picture's edge before it draws the ellipse within it.
            start, end = box[:2].clip(0), np.minimum(box[:2] + box[2:], view.shape[::-1])
            if (end > start).all():
                part, inside = oval(np.hstack([start, end - start]), view.shape)
                mask[part] |= inside
        yield mask, mask


def left_and_covered(masks, view):
    """The share of the faces that show, and the share of the pixels that are changed."""
    hidden, shares = [], []
    for (opaque, changed), faces in zip(masks, view.faces, strict=True):
        hidden += [is_hidden(opaque, box) for box in faces]
        shares.append(changed.mean())
    return 1 - np.mean(hidden or [1]), np.mean(shares)
