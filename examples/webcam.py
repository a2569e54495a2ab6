"""Show a webcam with its faces numbered, and print how long each one stays, until a key is pressed.

It needs the extra `video` and opencv-python. Name a video or an address to use that in place of the webcam.
"""

import sys

import cv2

import haarwolf as hw

GREEN = (0, 230, 0)


def show(frame: hw.VideoFrame) -> None:
    shown = frame.image
    for box, track in zip(frame.found.boxes.tolist(), frame.tracks, strict=True):
        cv2.rectangle(shown, box, GREEN, 2)
        cv2.putText(shown, str(track), (box[0], box[1] - 6), cv2.FONT_HERSHEY_SIMPLEX, 0.7, GREEN, 2)
    cv2.imshow("haarwolf", shown)
    if cv2.waitKey(1) >= 0:
        sys.exit()


source = sys.argv[1] if len(sys.argv) > 1 else "camera:0"
for event in hw.count_video(hw.load("face-wild"), source, min_size=40, on_frame=show, bgr=True):
    if event.kind == "enter":
        print(f"Face {event.track} came after {event.time:.1f} seconds.")
    elif event.kind == "exit" and event.seconds is not None:
        print(f"Face {event.track} stayed for {event.seconds:.1f} seconds.")
