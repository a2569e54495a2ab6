"""Batch detection and the search on a real Dask cluster, with worker processes on loopback."""

import os
import subprocess
import sys

import commands
import numpy as np
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from joblib import parallel_config
from pictures import astronaut, resized
from PIL import Image
from saved_answers import INSPECTOR, NETWORK_CLASSIFIER
from scipy.stats import loguniform
from sklearn.datasets import load_digits
from sklearn.svm import SVC

import haarwolf as hw
from haarwolf.search import Stage


@pytest.fixture(scope="module")
def cluster_client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options) as cluster, Client(cluster) as connected:
        yield connected


@pytest.fixture
def client(cluster_client):
    """With a new worker for any that an earlier test killed."""
    cluster_client.wait_for_workers(2)
    return cluster_client


@pytest.fixture
def names(tmp_path, monkeypatch):
    """Relative to a folder that the workers did not start in."""
    monkeypatch.chdir(tmp_path)
    for index in range(40):
        Image.fromarray(resized(astronaut(), 0.5 + index / 40)).save(f"{index}.pgm")
    return [f"{index}.pgm" for index in range(40)]


def tasks_run(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_the_command_prints_what_it_prints_locally(client, names):
    def run(*options):
        command = [sys.executable, "-m", "haarwolf", "detect", *names, "missing.png", "--classify", "gender"]
        return subprocess.run([*command, *options], capture_output=True, text=True, timeout=120)

    before = tasks_run(client)
    local, remote = run(), run("--scheduler", client.scheduler.address)
    assert tasks_run(client) > before
    assert remote.stdout == local.stdout and len(local.stdout.splitlines()) > 40
    assert remote.returncode == 1 and "missing.png" in remote.stderr


@pytest.mark.parametrize(
    "command", [["classify", NETWORK_CLASSIFIER], ["inspect", INSPECTOR]], ids=lambda own: own[0]
)
def test_classifying_and_inspecting_print_what_they_print_locally(client, names, command):
    before, local = tasks_run(client), commands.run(*command, *names[:8]).stdout
    assert commands.run(*command, *names[:8], "--scheduler", client.scheduler.address).stdout == local
    assert tasks_run(client) > before and len(local.splitlines()) == 9


def test_estimators_send_relative_paths_to_the_workers(client, names):
    def answers():
        scores = [each.score for each in hw.load(INSPECTOR).inspect_many(names[:4])]
        return (
            scores,
            hw.load(NETWORK_CLASSIFIER).predict_proba(names[:4]),
            hw.Embeddings().transform(names[:4]),
        )

    with parallel_config(backend="dask"):
        remote = answers()
    np.testing.assert_equal(remote, answers())


def test_results_equal_the_local_ones_when_a_worker_is_killed(client, names):
    def die_in_the_second_task(dask_worker):
        execute, started = dask_worker.execute, []

        async def execute_or_die(*arguments, **options):
            started.append(None)
            if len(started) == 2:
                os._exit(1)
            return await execute(*arguments, **options)

        dask_worker.execute = execute_or_die

    cascade = hw.load("face")
    victim = next(iter(client.nthreads()))
    client.run(die_in_the_second_task, workers=[victim])
    with parallel_config(backend="dask"):
        remote = cascade.detect_many(names)
    assert victim not in client.nthreads()
    for found, expected in zip(remote, cascade.detect_many(names), strict=True):
        np.testing.assert_equal(vars(found), vars(expected))


@pytest.mark.parametrize("max_kernel_bytes", [2**30, 0], ids=["fast", "plain"])
def test_a_search_equals_the_local_one_though_a_worker_dies(client, tmp_path, max_kernel_bytes):
    class DieOnce(WorkerPlugin):
        """Ends the first worker process that starts a third task."""

        started = 0

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing"
            if self.started == 3 and not (tmp_path / "died").exists():
                (tmp_path / "died").touch()
                os._exit(1)

    def run():
        ranges = {"C": loguniform(0.1, 100), "gamma": loguniform(1e-5, 0.1)}
        stages = [Stage(4, 2, share=0.5), Stage(4, 2)]
        search = hw.GreyWolfSearchCV(
            SVC(), ranges, stages=stages, random_state=0, max_kernel_bytes=max_kernel_bytes
        )
        return search.fit(*(part[:300] for part in load_digits(return_X_y=True))).cv_results_

    client.register_plugin(DieOnce(), name="die-once")
    with parallel_config(backend="dask"):
        remote = run()
    client.unregister_worker_plugin("die-once")
    local = run()
    assert (tmp_path / "died").exists()
    assert remote["params"] == local["params"]
    assert np.array_equal(remote["mean_test_score"], local["mean_test_score"])
