from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

def lbp_codes(
    image: NDArray[np.uint8] | NDArray[np.int16], points: int, radius: float, method: str, threads: int
) -> NDArray[np.unsignedinteger[Any]]: ...

@final
class LbpDescriptor:
    def __new__(
        cls,
        views: list[tuple[list[float], list[int], int, float, str, list[int], bool]],
        roots: bool,
        mirror: bool,
    ) -> Self: ...
    @property
    def features(self) -> int: ...
    def describe(self, images: list[NDArray[np.uint8]], out: NDArray[np.float32], threads: int) -> None: ...
