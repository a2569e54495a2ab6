"""Batch detection on a real Dask cluster, with worker processes on loopback."""

import os
import subprocess
import sys

import numpy as np
import pytest
from distributed import Client, LocalCluster
from joblib import parallel_config
from pictures import astronaut, resized
from PIL import Image

import haarwolf as hw


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options) as cluster, Client(cluster) as connected:
        yield connected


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
