"""A small regression that the training tests run, also as a script under torchrun."""

import atexit
import sys
from pathlib import Path

import torch

from shapelift.core.training import Schedule, is_main_process, train

POINTS = torch.randn(256, 3, generator=torch.Generator().manual_seed(0))


def error(network, points):
    return (network(points)[:, 0] - points[:, 0].abs()).square().mean()


def run(dropout=0.0, steps=60, **options):
    torch.manual_seed(0)
    layers = torch.nn.Linear(3, 16), torch.nn.ReLU(), torch.nn.Dropout(dropout), torch.nn.Linear(16, 1)
    network = torch.nn.Sequential(*layers)
    history = train(
        network,
        lambda module, step: error(module, POINTS[step.share(step.rng.integers(0, 256, 32))]),
        Schedule(steps, learning_rate=0.05),
        validate=lambda module: -error(module, POINTS),
        device="cpu",
        **options,
    )
    return torch.nn.utils.parameters_to_vector(network.parameters()).detach(), history


def print_threads():
    names = [each.read_text() for each in Path("/proc/self/task").glob("*/comm")]
    sys.stdout.write(f"threads at exit: {names}")


if __name__ == "__main__":
    atexit.register(print_threads)
    weights, _ = run()
    if is_main_process():
        weights.numpy().tofile(sys.argv[1])
