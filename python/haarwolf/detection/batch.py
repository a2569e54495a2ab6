"""Running a task over many images, in order, holding only a few at a time."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import chain, islice
from typing import TypeVar

from haarwolf import _core
from haarwolf._threads import thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")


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
        with Parallel(n_jobs=n_jobs or -1) as parallel:
            while batch := list(islice(items, 256)):
                yield from parallel(delayed(task)(item, 1) for item in batch)
    else:
        yield from map_on_threads(task, items, thread_count(n_jobs))


def map_on_threads(
    task: Callable[[Item, int], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """Each thread takes an item of its own, unless there are too few to go round."""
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
            if len(pending) > 4 * threads:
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
