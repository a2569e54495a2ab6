import numpy as np
from numpy.typing import NDArray

def standardize_f32(
    images: NDArray[np.float32],
    roots: tuple[NDArray[np.float32], NDArray[np.float32]],
    out: NDArray[np.float32],
    threads: int,
) -> None: ...
def standardize_f64(
    images: NDArray[np.float64],
    roots: tuple[NDArray[np.float64], NDArray[np.float64]],
    out: NDArray[np.float64],
    threads: int,
) -> None: ...
def kernel_matrix(points: NDArray[np.float32], out: NDArray[np.float64], threads: int) -> None: ...
def reduce_set(
    points: NDArray[np.float32], alphas: NDArray[np.float64], settings: dict[str, object], threads: int
) -> tuple[NDArray[np.float32], NDArray[np.float64], NDArray[np.float64], NDArray[np.uint32]]: ...
