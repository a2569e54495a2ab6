"""Show a webcam with each face boxed and numbered, until a key is pressed. It needs opencv-python."""

from collections.abc import Iterator

import cv2
import numpy as np

import haarwolf as hw

GREEN = (0, 230, 0)


def camera_frames() -> Iterator[np.ndarray]:
    camera = cv2.VideoCapture(0)
    while (image := camera.read()[1]) is not None:
        yield image


for frame in hw.detect_video(hw.load("face-wild"), camera_frames(), min_size=40, keep_images=True, bgr=True):
    shown = frame.image
    for box, track in zip(frame.found.boxes.tolist(), frame.tracks, strict=True):
        cv2.rectangle(shown, box, GREEN, 2)
        cv2.putText(shown, str(track), (box[0], box[1] - 6), cv2.FONT_HERSHEY_SIMPLEX, 0.7, GREEN, 2)
    cv2.imshow("haarwolf", shown)
    if cv2.waitKey(1) >= 0:
        break
