"""Videos with known boxes, made by moving a shaky camera over photos."""

from typing import NamedTuple

import av
import cv2
import numpy as np

RATE = 30
# Pictures are kept above this level, so that only a solid cover is black.
DARKEST = 40


class Truth(NamedTuple):
    """The faces of which a frame shows half or more. A face's number is its own throughout the video."""

    # Cut off at the frame's edge.
    boxes: np.ndarray
    numbers: np.ndarray
    shot: int


def camera_path(rng, photo_size, faces, size, length):
    """For each frame, the scale and the corner of the view. It sweeps past one of the faces."""
    least = max(np.divide(size, photo_size))
    scales = np.geomspace(*np.maximum(rng.uniform(0.75, 1.4, 2), 1.05 * least), length)
    aim = faces[rng.integers(len(faces))]
    ends = aim[:2] + aim[2:] / 2 + rng.uniform(-0.55, 0.55, (2, 2)) * size
    eased = (1 - np.cos(np.linspace(0, np.pi, length)))[:, None] / 2
    views = np.divide(size, scales[:, None])
    corners = (ends[0] + eased * (ends[1] - ends[0]) - views / 2).clip(0, photo_size - views)
    shake = cv2.blur(rng.normal(0, rng.uniform(0, 10), (length, 2)), (1, 4))
    return scales, corners + shake


def shot(rng, photo, faces, size, length):
    """Each frame, with the faces' boxes in it. The shutter is open for half of a frame's time."""
    photo = cv2.convertScaleAbs(np.broadcast_to(np.atleast_3d(photo), (*photo.shape[:2], 3)), None, 0.8, 50)
    scales, corners = camera_path(rng, np.array(photo.shape[1::-1]), faces, np.array(size), length)
    noise = rng.normal(0, rng.uniform(1, 5), (size[1] + 64, size[0] + 64, 3)).astype(np.int16)
    for scale, corner, speed in zip(scales, corners, np.gradient(corners, axis=0), strict=True):
        matrix = np.column_stack([scale * np.eye(2), -scale * corner])
        frame = cv2.warpAffine(photo, matrix, size, borderMode=cv2.BORDER_REPLICATE)
        frame = cv2.blur(frame, tuple((2 * (np.abs(speed) * scale / 4).round().astype(int) + 1).tolist()))
        x, y = rng.integers(64, size=2)
        frame = cv2.add(frame, noise[y : y + size[1], x : x + size[0]], dtype=cv2.CV_8U)
        yield np.maximum(frame, DARKEST), (faces - [*corner, 0, 0]) * scale


def write_clip(path, photos, faces, size=(854, 480), length=60, seed=0):
    """One shot of each photo, with a cut between them. Gives a Truth for each frame."""
    rng, truths, first_number = np.random.default_rng(seed), [], 0
    with av.open(path, "w") as output:
        stream = output.add_stream("libx264", RATE, {"preset": "veryfast", "crf": "27"})
        stream.width, stream.height = size
        for index, (photo, own) in enumerate(zip(photos, faces, strict=True)):
            for frame, boxes in shot(rng, photo, own, size, length):
                output.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
                low, high = boxes[:, :2].clip(0, size), (boxes[:, :2] + boxes[:, 2:]).clip(0, size)
                shares = ((high - low) / boxes[:, 2:]).prod(axis=1)
                rows = np.flatnonzero(shares >= 0.5)
                shown = np.hstack([low, high - low])[rows]
                truths.append(Truth(shown, first_number + rows, index))
            first_number += len(own)
        output.mux(stream.encode())
    return truths


def repeat_clip(source, path, times):
    """The same packets again and again, for a long video that costs no encoding."""
    with av.open(path, "w") as output:
        stream = None
        for turn in range(times):
            with av.open(source) as clip:
                own = clip.streams.video[0]
                stream, shift = stream or output.add_stream_from_template(own), turn * own.duration
                for packet in clip.demux(own):
                    if packet.size:
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                        output.mux(packet)
