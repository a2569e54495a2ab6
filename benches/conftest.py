"""Fixtures that time haarwolf beside a peer, and a closing table of figures beside their targets."""

import time
from pathlib import Path
from typing import NamedTuple

import pytest
from threadpoolctl import threadpool_limits

FIGURES = []


class Figure(NamedTuple):
    benchmark: str
    what: str
    value: str
    target: str
    is_missed: bool

    def __str__(self):
        verdict = f" ({'MISSED ' if self.is_missed else ''}target: {self.target})" if self.target else ""
        return f"{self.benchmark}: {self.what}: {self.value}{verdict}"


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
    """report(what, figure, target, is_met) adds a row to the closing table. A miss fails the benchmark."""

    def add(what, figure, target="", is_met=None):
        assert bool(target) == (is_met is not None), "a target needs its verdict"
        FIGURES.append(Figure(request.node.name, what, str(figure), target, bool(target) and not is_met))

    return add


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """A benchmark runs to its end, so that one miss hides none of its other figures."""
    first = len(FIGURES)
    result = yield
    if missed := [str(figure) for figure in FIGURES[first:] if figure.is_missed]:
        pytest.fail("\n".join(missed), pytrace=False)
    return result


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
    for figure in FIGURES:
        terminalreporter.line(str(figure))
