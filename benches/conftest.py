"""Fixtures that time haarwolf beside a peer, and a closing table of figures beside their targets."""

import time
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

FIGURES = []


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, help="the data folder, laid out as docs/benchmarks.md says")


@pytest.fixture(scope="session")
def data(request):
    folder = request.config.getoption("--data")
    if folder is None or not folder.is_dir():
        pytest.exit(f"--data must name a folder, not {folder}", returncode=2)
    return folder.resolve()


@pytest.fixture
def one_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    with threadpool_limits(1):
        yield


@pytest.fixture
def report(request):
    """report(what, figure, target) adds a row to the closing table."""
    return lambda what, figure, target="": FIGURES.append((request.node.name, what, figure, target))


@pytest.fixture
def race(benchmark):
    """race(ours, *peers) gives the best seconds of each. Turns alternate, so drift hits all alike."""

    def run(ours, *peers, rounds=5):
        seconds = [[] for _ in peers]

        def time_peers():
            for peer, times in zip(peers, seconds, strict=True):
                start = time.perf_counter()
                peer()
                times.append(time.perf_counter() - start)

        benchmark.pedantic(ours, setup=time_peers, rounds=rounds)
        benchmark.extra_info["peer_seconds"] = [min(times) for times in seconds]
        return benchmark.stats.stats.min, *benchmark.extra_info["peer_seconds"]

    return run


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("figures")
    for name, what, figure, target in FIGURES:
        terminalreporter.line(f"{name}: {what}: {figure}" + (f" (target: {target})" if target else ""))
