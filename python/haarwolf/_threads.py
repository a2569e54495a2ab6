"""The meaning of ``n_jobs``."""

import os
from numbers import Integral

from haarwolf import _core


def thread_count(n_jobs: int | None) -> int:
    """The number of threads for ``n_jobs``.

    ``None`` means every usable core, capped by ``OMP_NUM_THREADS``, which joblib sets in its workers.
    Negative values count back from that number as in joblib: -1 is all of them, -2 all but one.
    """
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or a non-zero integer, not {n_jobs!r}")
    if n_jobs is not None and n_jobs > 0:
        return min(int(n_jobs), 1024)
    cores = _core.usable_cores()
    # OpenMP allows a list, with one number per level of nesting.
    cap = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if cap.isdecimal() and int(cap) > 0:
        cores = min(cores, int(cap))
    return cores if n_jobs is None else max(1, cores + 1 + int(n_jobs))
