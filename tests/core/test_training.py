import socket
import subprocess
import sys

import numpy as np
import pytest

from shapelift import ShapeliftError, reporting
from shapelift.core import training
from shapelift.core.networks import choose_device
from tests.core import toy_training


def test_a_stopped_run_resumes_to_the_same_result(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_SECONDS_BETWEEN_SAVES", 0)
    weights, history = toy_training.run(dropout=0.1)
    assert max(history.scores) > -0.03

    def stop(task, done, total):
        if done == 25:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), reporting(stop):
        toy_training.run(dropout=0.1, folder=tmp_path)
    steps = []
    with reporting(lambda task, done, total: steps.append(done)):
        resumed_weights, resumed_history = toy_training.run(dropout=0.1, folder=tmp_path, resume=True)
    assert steps[0] == 25
    assert resumed_weights.equal(weights) and resumed_history == history
    with pytest.raises(ShapeliftError, match="other settings"):
        toy_training.run(steps=70, folder=tmp_path, resume=True)


def test_two_processes_learn_what_one_does(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    place = ["--master-addr=127.0.0.1", f"--master-port={port}"]
    subprocess.run([*torchrun, *place, toy_training.__file__, tmp_path / "weights"], check=True, timeout=200)
    assert np.allclose(np.fromfile(tmp_path / "weights", np.float32), toy_training.run()[0], atol=1e-4)


def test_an_unknown_device_is_named():
    with pytest.raises(ShapeliftError, match="'abacus' is not available"):
        choose_device("abacus")
