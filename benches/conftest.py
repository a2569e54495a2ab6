"""Fixtures that time haarwolf beside a peer, and a closing table of figures beside their targets."""

import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest
from measure import PROGRAM, run_process
from threadpoolctl import threadpool_limits
from varied_sets import folder_of

import haarwolf as hw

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
    parser.addoption("--models", type=Path, help="a folder in which trained models are kept for later runs")


@pytest.fixture(scope="session")
def kept(request, tmp_path_factory):
    """The folder for what takes long to make."""
    folder = request.config.getoption("--models") or tmp_path_factory.mktemp("models")
    folder.mkdir(exist_ok=True)
    return folder


@pytest.fixture(scope="session")
def model(kept):
    """model(name, train) gives the model of that name, and trains it unless it was kept."""

    def get(name, train):
        if not (path := kept / f"{name}.npz").exists():
            hw.save(train(), path)
        return hw.load(path)

    return get


@pytest.fixture(scope="session")
def trained(data, kept):
    """trained(name, *options) gives a model's file, and what its training used, if it ran."""

    @cache
    def train(name, *options):
        if (path := kept / f"{name}{''.join(options)}.npz").exists():
            return path, None
        split = ["--split", "trainval"] if name == "bccd" else []
        return path, run_process(
            [*PROGRAM, "train-detector", folder_of(name, data, kept), *split, *options, "-o", path]
        )

    return train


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
