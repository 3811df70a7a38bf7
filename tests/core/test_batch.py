import os
import time
from pathlib import Path

import pytest

from shapelift import ShapeliftError
from shapelift.core import batch
from shapelift.core.batch import run_batch


@pytest.mark.parametrize("jobs", [None, 1, 2])
def test_results_keep_their_order_and_failures_their_place(jobs):
    def job(number):
        if number == 3:
            raise ShapeliftError("is bad.", "three.obj")
        return 12 // number

    results = list(run_batch(job, [1, 0, 3, 4], jobs=jobs))
    assert results[::3] == [12, 3]
    assert "ZeroDivisionError" in str(results[1]) and str(results[2]) == "three.obj: is bad."


def test_a_long_batch_moves_to_other_processes(monkeypatch):
    monkeypatch.setattr(batch, "_WORKER_START_SECONDS", 0)
    processes = list(run_batch(lambda _: os.getpid(), range(6)))
    assert processes[0] == os.getpid() != processes[-1]


def test_a_cluster_delivers_each_result_once_when_a_worker_dies(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")

    def job(number):
        time.sleep(0.05)
        Path(f"{number}.txt").touch()
        return number, os.getpid()

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster:
        monkeypatch.chdir(tmp_path)
        results = []
        for result in run_batch(job, range(30), scheduler=cluster.scheduler_address):
            results.append(result)
            if len(results) == 8:
                os.kill(result[1], 9)
    assert [number for number, _ in results] == list(range(30))
    assert len({process for _, process in results}) >= 2
    assert len(list(tmp_path.glob("*.txt"))) == 30
