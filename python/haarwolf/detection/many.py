"""Running any detector over many images."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from haarwolf._parallel import backend_is_chosen, map_images
from haarwolf.detection.detections import Detections
from haarwolf.images import ImageLike, Pixels, each_image


class ManyImages(ABC):
    """The part of a detector that does not depend on its family."""

    @abstractmethod
    def detect(self, *arguments: Any, **settings: Any) -> Detections: ...

    @staticmethod
    @abstractmethod
    def _pixels(image: ImageLike, name: str = "image") -> Pixels:
        """What the detector sees of an image."""

    def detect_many(
        self, images: Iterable[ImageLike], n_jobs: int | None = None, **settings: Any
    ) -> list[Detections]:
        """:meth:`detect` for each image, several at a time. ``settings`` are its other arguments.

        Inside ``joblib.parallel_config(backend=...)`` the images go to that backend's workers.
        """
        self.detect(np.zeros((1, 1), np.uint8), **settings)  # Wrong settings fail before any work.
        named = each_image(images)
        if backend_is_chosen():
            # Workers have working folders of their own.
            named = (
                (name, Path(image).absolute() if isinstance(image, str | os.PathLike) else image)
                for name, image in named
            )
        return list(map_images(_Detect(self, settings), named, n_jobs))


@dataclass(frozen=True, eq=False)
class _Detect:
    """A task that can be sent to another process."""

    detector: ManyImages
    settings: dict[str, Any]

    def __call__(self, named: tuple[str, ImageLike], threads: int) -> Detections:
        pixels = self.detector._pixels(named[1], named[0])
        return self.detector.detect(pixels, n_jobs=threads, **self.settings)
