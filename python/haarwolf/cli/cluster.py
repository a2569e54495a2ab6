"""``--scheduler``."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

scheduler_option = click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Do the photos on this Dask cluster, whose workers see the same files.",
)


def working_folder(scheduler: str | None) -> Path:
    """What a task's relative paths start from. Workers have working folders of their own."""
    return Path.cwd() if scheduler else Path()


@contextmanager
def cluster(scheduler: str | None) -> Iterator[None]:
    if not scheduler:
        yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise ImportError("--scheduler needs Dask: pip install 'dask[distributed]'") from error
    from joblib import parallel_config

    with Client(scheduler, timeout=10), parallel_config(backend="dask"):  # type: ignore[no-untyped-call]
        yield
