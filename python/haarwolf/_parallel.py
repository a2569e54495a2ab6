"""The meaning of ``n_jobs``, and running a task over many items, in order, holding only a few at a time."""

import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from functools import lru_cache
from itertools import chain, islice
from numbers import Integral
from typing import TypeVar

from haarwolf import _core

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(n_jobs: int | None) -> int:
    """The number of threads for ``n_jobs``.

    ``None`` means the ``n_jobs`` of an enclosing ``joblib.parallel_config``, or else every usable core,
    capped by ``OMP_NUM_THREADS``, which joblib sets in its workers. Negative values count back from
    that number as in joblib: -1 is all of them, -2 all but one.
    """
    if n_jobs is None:
        n_jobs = configured_jobs()
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or a non-zero integer, not {n_jobs!r}")
    if n_jobs is not None and n_jobs > 0:
        return min(int(n_jobs), 1024)
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
    cores = _usable_cores(allowed, int(time.monotonic()))
    # OpenMP allows a list, with one number per level of nesting.
    cap = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if cap.isdecimal() and int(cap) > 0:
        cores = min(cores, int(cap))
    return cores if n_jobs is None else max(1, cores + 1 + int(n_jobs))


@lru_cache(1)
def _usable_cores(allowed: int | None, second: int) -> int:
    """The arguments only say when to ask again. Reading a container's quota takes several files."""
    return _core.usable_cores()


def map_images(
    task: Callable[[Item, int], Result], items: Iterable[Item], n_jobs: int | None
) -> Iterator[Result]:
    """``task(item, threads)`` for each item, on joblib's backend if the caller chose one.

    The task must be hashable, or joblib's Dask backend waits for ever.
    """
    if backend_is_chosen():
        from joblib import Parallel, delayed

        # Workers of a cluster run a task per core, so each task keeps to one thread.
        items = iter(items)
        with Parallel(n_jobs=n_jobs or configured_jobs() or -1) as parallel:
            while batch := list(islice(items, 256)):
                yield from parallel(delayed(task)(item, 1) for item in batch)
    else:
        yield from map_on_threads(task, items, thread_count(n_jobs))


def map_on_threads(
    task: Callable[[Item, int], Result], items: Iterable[Item], threads: int, ahead: int = 4
) -> Iterator[Result]:
    """Each thread takes an item of its own, unless there are too few to go round.

    Up to ``ahead`` items for each thread are held at a time.
    """
    items = iter(items)
    first = list(islice(items, threads))
    if threads == 1 or len(first) < threads:
        yield from (task(item, threads) for item in chain(first, items))
        return
    interrupt = _core.Interrupt()
    pool = ThreadPoolExecutor(threads, initializer=interrupt.watch)
    pending: deque[Future[Result]] = deque()
    try:
        for item in chain(first, items):
            pending.append(pool.submit(task, item, 1))
            if len(pending) > ahead * threads:
                yield _result(pending.popleft())
        while pending:
            yield _result(pending.popleft())
    finally:
        interrupt.set()
        pool.shutdown(wait=False, cancel_futures=True)


def _result(future: Future[Result]) -> Result:
    # One long wait would sleep through a Ctrl-C that the system hands to another thread.
    while not wait([future], timeout=0.1).done:
        pass
    return future.result()


def backend_is_chosen() -> bool:
    # Whoever chose one has imported joblib; nobody else should pay for that import.
    if "joblib" not in sys.modules:
        return False
    from joblib.parallel import ThreadingBackend, get_active_backend

    return not isinstance(get_active_backend(prefer="threads")[0], ThreadingBackend)


def here(threads: int) -> AbstractContextManager[object]:
    """For a task that calls an estimator. On a cluster, joblib would send that work round again."""
    from joblib import parallel_config

    scope: AbstractContextManager[object] = parallel_config(backend="threading", n_jobs=threads)
    return scope


def configured_jobs() -> int | None:
    """The ``n_jobs`` of an enclosing ``joblib.parallel_config``."""
    if "joblib" not in sys.modules:
        return None
    from joblib.parallel import get_active_backend

    # With a preference for threads, joblib would answer 1 whatever was configured.
    n_jobs: int | None = get_active_backend(prefer=None, require=None)[1]
    return n_jobs


def fork_safe_lock() -> "threading.RLock":
    """A lock that a fork waits for, so that the child never inherits it held. Never hold two."""
    lock = threading.RLock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
    return lock
