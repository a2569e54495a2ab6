"""YuNet, the peer of the two-step detector, on one thread. The data folder holds its files."""

import cv2
import numpy as np


class YuNet:
    def __init__(self, data, min_score=0.9):
        cv2.setNumThreads(1)
        path = data / "peers/face_detection_yunet_2023mar.onnx"
        self._detector = cv2.FaceDetectorYN.create(str(path), "", (320, 320), min_score)

    def detect(self, bgr):
        """Rows of a box, five landmarks and a score."""
        self._detector.setInputSize(bgr.shape[1::-1])
        rows = self._detector.detect(bgr)[1]
        return np.empty((0, 15)) if rows is None else rows


def as_bgr(pixels):
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR if pixels.ndim == 2 else cv2.COLOR_RGB2BGR)


def bare_yunet(data):
    """The forward pass alone in ONNX Runtime, and what makes its input, which is not timed."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(data / "peers/yunet_s_dynamic.onnx", options)

    def prepare(bgr):
        padded = np.pad(bgr, [(0, -bgr.shape[0] % 32), (0, -bgr.shape[1] % 32), (0, 0)])
        return {"input": np.ascontiguousarray(padded.transpose(2, 0, 1)[None], np.float32)}

    return lambda inputs: session.run(None, inputs), prepare
