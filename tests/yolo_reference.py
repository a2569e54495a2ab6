"""What people write to run a YOLOv8 export: a letterbox, the network, and OpenCV's suppression."""

import ast

import cv2
import numpy as np
from onnx_reference import one_thread_session

import haarwolf as hw


class YoloOnnx:
    def __init__(self, path, runtime="onnxruntime", iou=0.45, across_classes=False):
        session = one_thread_session(path)
        metadata = session.get_modelmeta().custom_metadata_map
        self.classes, self._iou = list(ast.literal_eval(metadata["names"]).values()), iou
        self._thresholds = dict(zip(self.classes, ast.literal_eval(metadata["thresholds"]), strict=True))
        self._across_classes = across_classes
        self._side = ast.literal_eval(metadata["imgsz"])[0]
        if runtime == "onnxruntime":
            self._run = lambda blob: session.run(None, {"images": blob})[0]
        else:
            net = cv2.dnn.readNetFromONNX(str(path))
            self._run = lambda blob: (net.setInput(blob), net.forward())[1]

    def detect(self, image, min_score=0.25):
        scale = self._side / max(image.shape[:2])
        height, width = (round(side * scale) for side in image.shape[:2])
        left, top = (self._side - width) // 2, (self._side - height) // 2
        square = np.full((self._side, self._side, 3), 114, np.uint8)
        square[top : top + height, left : left + width] = cv2.resize(image, (width, height))
        rows = self._run(cv2.dnn.blobFromImage(square, 1 / 255))[0].T
        boxes = (np.hstack([rows[:, :2] - rows[:, 2:4] / 2, rows[:, 2:4]]) - [left, top, 0, 0]) / scale
        # As in Ultralytics' validation, a candidate may have several classes.
        cells, class_ids = np.nonzero(rows[:, 4:] >= max(min_score, 0.001))
        boxes, scores = boxes[cells], rows[cells, 4 + class_ids]
        groups = 0 * class_ids if self._across_classes else class_ids
        kept = np.array(cv2.dnn.NMSBoxesBatched(boxes, scores, groups, 0, self._iou), int)[:300]
        return hw.Detections(boxes[kept], scores[kept], labels=np.take(self.classes, class_ids[kept]))

    def count(self, image):
        """What reaches the file's own thresholds."""
        found = self.detect(image, min(self._thresholds.values()))
        return found[found.scores >= np.array([self._thresholds[label] for label in found.labels])]
