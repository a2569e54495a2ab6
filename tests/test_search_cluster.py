"""The search on a real Dask cluster, with worker processes on loopback."""

import os

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from scipy.stats import loguniform
from sklearn.datasets import load_digits
from sklearn.svm import SVC

import haarwolf as hw
from haarwolf.search import Stage

X, Y = (part[:300] for part in load_digits(return_X_y=True))


@pytest.fixture(scope="module")
def client():
    settings = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.parametrize("max_kernel_bytes", [2**30, 0], ids=["fast", "plain"])
def test_results_equal_local_ones_though_a_worker_dies(client, tmp_path, max_kernel_bytes):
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
        return search.fit(X, Y).cv_results_

    client.wait_for_workers(2)
    client.register_plugin(DieOnce(), name="die-once")
    with joblib.parallel_config(backend="dask"):
        remote = run()
    local = run()
    assert (tmp_path / "died").exists()
    assert remote["params"] == local["params"]
    assert np.array_equal(remote["mean_test_score"], local["mean_test_score"])
