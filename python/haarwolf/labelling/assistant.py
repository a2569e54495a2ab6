"""The model that helps with labelling: its training, its suggestions, and its least sure photos."""

import json
import math
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Event, Lock, Thread
from typing import Any

import numpy as np

from haarwolf.detection import UNNAMED, BaseDetector, Detections, Detector, Outliner
from haarwolf.detection.outliner import bundled_outliner
from haarwolf.formats import load_detector, save
from haarwolf.labelling.server import as_text
from haarwolf.labelling.store import Store
from haarwolf.labelling.suggestions import suggest
from haarwolf.media.images import as_pixels

MODEL_NAME = "haarwolf-model.npz"
# Each model ranks at most so many photos, spread over the folder.
_RANKED = 1000
# The least that the page's slider goes to, and the most suggestions that it can add.
_WEAKEST, _MOST_WEAK = 0.05, 300


@dataclass
class Training:
    is_running: bool = False
    stage: str = "training"
    progress: float = 0.0
    lines: list[str] = field(default_factory=list)
    figures: list[dict[str, Any]] = field(default_factory=list)
    likely_error: str = ""
    advice: str = ""
    error: str = ""


class Assistant:
    def __init__(self, store: Store, given: str | None, effort: float) -> None:
        """``given`` names a model to begin with, in place of the folder's own."""
        self._store, self._effort, self._lock = store, effort, Lock()
        self._output = store.folder / MODEL_NAME
        self._process: subprocess.Popen[str] | None = None
        self._threads: list[Thread] = []
        self._is_closed = Event()
        self.training, self.generation = Training(), 0
        self.source: str | None = None
        self._model: BaseDetector | None = None
        self._uncertainties: dict[int, float] = {}
        # What has become of the model's classes that were merged or deleted since it was trained.
        self._merged: dict[str, str | None] = {}
        if source := given or (str(self._output) if self._output.exists() else None):
            self._use(source)

    @property
    def model(self) -> BaseDetector | None:
        return self._model

    @property
    def outliner(self) -> Outliner:
        return self._model.outliner if self._model else bundled_outliner()

    @property
    def threshold(self) -> float | None:
        """Where the page's slider starts. There is none for scores that have no upper end."""
        return self._model.min_score if self._model and self._model.scores_are_probabilities else None

    def suggestions(self, index: int) -> list[dict[str, Any]]:
        """Each with its class's name and threshold, its score, and its box and outline in pixels."""
        if (model := self._model) is None:
            return []
        pixels, classes = as_pixels(self._store.photos[index]), self._store.classes()
        found = suggest(model, pixels, _WEAKEST if model.scores_are_probabilities else math.inf)
        found = model.outlined(pixels, found[model._firm_and_best(found, _MOST_WEAK)], n_jobs=1)
        own = classes if found.classes == (UNNAMED,) and len(classes) == 1 else found.classes
        names = [self._merged.get(own[class_id], own[class_id]) for class_id in found.class_ids]
        columns = {
            "name": names,
            "score": found.scores.tolist(),
            "threshold": model.thresholds(found).tolist(),
            "box": found.xywh.tolist(),
            "outline": [each.round(2).tolist() for each in found.outlines_or_empty],
        }
        rows = zip(*columns.values(), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in rows if row[0] is not None]

    def next_photo(self, after: int) -> int | None:
        """The least sure of those that are not done, or else the next of them."""
        count, uncertainties = len(self._store.photos), self._uncertainties
        following = ((after + step) % count for step in range(1, count))
        waiting = (index for index in following if self._store.state(index) != "done")
        return max(waiting, key=lambda index: uncertainties.get(index, -1), default=None)

    def rename(self, old: str, new: str | None) -> None:
        """So that it does not suggest the old name again. With no new name, the class was deleted."""
        with self._lock:
            self._merged = {name: new if into == old else into for name, into in self._merged.items()}
            if (model := self._model) is None or old not in model.classes:
                return
            if isinstance(model, Detector) and new is not None and new not in model.classes:
                self._model = model._renamed([new if name == old else name for name in model.classes])
                if self.source == str(self._output):
                    save(self._model, self._output)
            else:
                self._merged[old] = new
            self.generation += 1

    def forget_error(self) -> None:
        """The last training's, which was about other labels."""
        if not self.training.is_running:
            self.training.error = ""

    def train(self) -> None:
        with self._lock:
            if self.training.is_running:
                return
            start = self.source if self._model is not None and self._model._has_network else ""
            arguments = [self._store.folder, self._output, start, self._effort]
            command = [sys.executable, "-P", "-m", "haarwolf.labelling.learn", *map(str, arguments)]
            self._process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
            self.training = Training(is_running=True)
            self._start(self._follow, self._process, self.training)

    def close(self) -> None:
        self._is_closed.set()
        if self._process:
            self._process.kill()
        for thread in self._threads:
            thread.join()

    def _start(self, work: Any, *arguments: Any) -> None:
        self._threads.append(Thread(target=work, args=arguments))
        self._threads[-1].start()

    def _follow(self, process: "subprocess.Popen[str]", training: Training) -> None:
        with process:
            for news in map(json.loads, process.stdout or ()):
                for name in news.keys() - {"error", "line"}:
                    setattr(training, name, news[name])
                training.error = as_text(news.get("error", training.error))
                training.lines += [as_text(news["line"])] if "line" in news else []
        if process.returncode:
            training.error = training.error or "the training was stopped"
        else:
            self._use(str(self._output))
        training.is_running = False

    def _use(self, source: str) -> None:
        model = load_detector(source)
        self._model, self.source, self._uncertainties, self._merged = model, source, {}, {}
        self.generation += 1
        self._start(self._rank, model, self._uncertainties)

    def _rank(self, model: BaseDetector, uncertainties: dict[int, float]) -> None:
        waiting = [index for index in range(len(self._store.photos)) if self._store.state(index) != "done"]
        for index in np.random.default_rng(self.generation).permutation(waiting)[:_RANKED].tolist():
            if uncertainties is not self._uncertainties or self._is_closed.is_set():
                return
            with suppress(OSError, ValueError):  # The page says so when it gets to that photo.
                found = model.detect(
                    self._store.photos[index], min_score=min(model.min_scores.values()) / 2, n_jobs=1
                )
                uncertainties[index] = uncertainty(model, found)


def uncertainty(model: BaseDetector, found: Detections) -> float:
    """From 0 to 1: how near to their thresholds the boxes are. A photo with none lies in between."""
    thresholds = np.maximum(model.thresholds(found), 1e-3)
    return float(np.exp(-4 * np.square(found.scores / thresholds - 1)).mean()) if len(found) else 0.2
