"""What the landmarker's networks share in training."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from shapelift.core.trainable import Trainable, muon_and_adam
from shapelift.core.training import Schedule, Step, train
from shapelift.face.landmarks.crops import Crop
from training.landmarker.examples import Example

Batch = tuple[np.ndarray, ...]


@dataclass(frozen=True, eq=False)
class Task:
    """What one network learns."""

    network: Callable[[], Trainable]
    batch_size: int
    sample: Callable[[Example | None, np.random.Generator], Batch]
    """Pictures and their labels, each array with a row a picture, from the given example or a random one."""
    loss: Callable[..., Tensor]
    """Of the module and a batch."""
    error: Callable[..., Tensor]
    """The same, as a figure to watch on validation examples."""

    def batch(
        self, examples: Sequence[Example | None], seeds: Sequence[int], device: torch.device
    ) -> list[Tensor]:
        samples = [
            self.sample(each, np.random.default_rng(seed)) for each, seed in zip(examples, seeds, strict=True)
        ]
        return [
            torch.from_numpy(np.concatenate(each, dtype=np.float32)).to(device)
            for each in zip(*samples, strict=True)
        ]


def stacked(*pictures: Batch) -> Batch:
    return tuple(np.stack(each) for each in zip(*pictures, strict=True))


def jittered(crop: Crop, rng: np.random.Generator, shift: float, zoom: float, roll: float) -> Crop:
    change = complex(rng.normal(0, zoom), rng.normal(0, roll))
    return Crop(crop.center + crop.axis * complex(*rng.normal(0, shift, 2)), crop.axis * np.exp(change))


def run_task(
    task: Task,
    validation: Sequence[Example],
    steps: int,
    rate: float,
    folder: Path,
    device: str,
) -> dict[str, np.ndarray]:
    """Train from random weights, and return them folded."""
    torch.manual_seed(0)
    network, cpu = task.network(), torch.device("cpu")
    held_out = task.batch(validation, range(len(validation)), cpu)

    def loss_of(module: nn.Module, step: Step) -> Tensor:
        seeds = step.share(step.rng.integers(2**62, size=task.batch_size))
        return task.loss(module, *task.batch([None] * len(seeds), seeds, step.device))

    def validate(module: nn.Module) -> float:
        return -float(task.error(module, *(each.to(next(module.parameters()).device) for each in held_out)))

    schedule = Schedule(
        steps,
        rate,
        0.05,
        warmup=0.02,
        max_gradient_norm=5,
        reports=10,
        choose_after=1,
        bfloat16=True,
    )
    options = {"folder": folder, "resume": True, "device": device, "make_optimizers": muon_and_adam}
    train(network, loss_of, schedule, validate=validate, task=folder.name, **options)
    return network.folded()
