import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest
import torch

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
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    command = ["--nproc-per-node=2", toy_training.__file__, tmp_path / "weights"]
    done = subprocess.run([*torchrun, *command], capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    # Threads that outlive the interpreter abort it, but only now and then.
    assert "threads at exit" in done.stdout and "gloo" not in done.stdout
    assert np.allclose(np.fromfile(tmp_path / "weights", np.float32), toy_training.run()[0], atol=1e-4)


def test_an_unknown_device_is_named():
    with pytest.raises(ShapeliftError, match="'abacus' is not available"):
        choose_device("abacus")


def test_auto_falls_back_from_a_gpu_whose_kernels_do_not_run(monkeypatch, caplog):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", no_kernel)
    assert choose_device().type == "cpu" and "the CPU is used" in caplog.text


def test_the_workers_of_a_batch_leave_the_gpu_alone(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: pytest.fail("asked for the GPU"))
    monkeypatch.setenv("SHAPELIFT_WORKER", "1")
    assert choose_device().type == "cpu"


@pytest.mark.parametrize(("gpus", "index", "backend"), [(1, 0, "gloo"), (2, 1, "nccl")])
def test_processes_share_gpus_when_there_are_too_few(monkeypatch, gpus, index, backend):
    for name, value in {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "LOCAL_RANK": "1"}.items():
        monkeypatch.setenv(name, value)
    cuda, group = Mock(**{"device_count.return_value": gpus}), Mock(**{"is_initialized.return_value": False})
    monkeypatch.setattr(torch, "cuda", cuda)
    monkeypatch.setattr(training, "distributed", group)
    assert training._join_processes(torch.device("cuda"))[0].index == index
    group.init_process_group.assert_called_once_with(backend)


def test_training_leaves_the_callers_random_numbers_alone():
    network, state = torch.nn.Linear(1, 1), torch.get_rng_state()
    training.train(network, lambda module, _: module(torch.randn(1)).sum(), training.Schedule(2))
    assert torch.get_rng_state().equal(state)
