"""Training the network that places points in a crop."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from shapelift.core.training import Schedule, Step, train
from shapelift.face.landmarks.crops import Crop, standardized
from shapelift.face.landmarks.networks import CROP_SIDE, locator, points_and_log_sigma
from training.faces.augmenting import Augmenter
from training.faces.examples import Example
from training.faces.layers import Trainable, muon_and_adam
from training.faces.photos import is_validation

_BATCH = 32
_NEGATIVES = 0.07


@dataclass(frozen=True, eq=False)
class Lessons:
    """Groups of examples, each drawn with its own share, and what it takes to vary them."""

    groups: Sequence[tuple[float, Sequence[Example]]]
    mirror: np.ndarray
    """(L,) each point's counterpart on the other side of the face."""
    augmenter: Augmenter

    def draw(self, rng: np.random.Generator) -> Example:
        ends = np.cumsum([share for share, _ in self.groups])
        group = self.groups[np.searchsorted(ends, rng.random() * ends[-1])][1]
        while is_validation((example := group[rng.integers(len(group))]).person):
            pass
        return example


def new_locator(count: int) -> Trainable:
    torch.manual_seed(0)
    return Trainable(partial(locator, count=count), CROP_SIDE)


def train_locator(
    network: Trainable, lessons: Lessons, steps: int, rate: float, folder: Path, device: str
) -> None:
    def loss_of(module: nn.Module, step: Step) -> torch.Tensor:
        seeds = step.share(step.rng.integers(2**62, size=_BATCH))
        batch = make_batch(lessons, [None] * len(seeds), seeds)
        pictures, targets, weights, is_face = (torch.from_numpy(each).to(step.device) for each in batch)
        rough, fine, logits = module(pictures)
        points, log_sigma = points_and_log_sigma(rough, fine.float())
        # The likelihood of a 2D Laplace distribution, whose tails forgive a wrong label.
        surprise = _distance(points, targets) * torch.exp(-log_sigma) + 2 * (log_sigma + 4)
        each = 0.25 * surprise + 12 * _distance(rough, targets.clamp(-0.94, 0.94))
        presence = functional.binary_cross_entropy_with_logits(logits.float(), is_face)
        return (each * weights).sum() / weights.sum().clamp(min=1) + presence

    held_out = [each for _, group in lessons.groups for each in group if is_validation(each.person)] * 4
    pictures, targets, weights, _ = map(
        torch.from_numpy, make_batch(lessons, held_out, np.arange(len(held_out)))
    )

    def validate(module: nn.Module) -> float:
        rough, fine, _ = module(pictures.to(next(module.parameters()).device))
        errors = _distance(points_and_log_sigma(rough, fine)[0].cpu(), targets) * CROP_SIDE / 2
        return -float((errors * weights).sum() / weights.sum())

    schedule = Schedule(
        steps, rate, weight_decay=0.05, warmup=0.02, max_gradient_norm=5, choose_after=0.9, bfloat16=True
    )
    train(
        network,
        loss_of,
        schedule,
        validate=validate,
        folder=folder,
        resume=True,
        device=device,
        make_optimizers=muon_and_adam,
        task="Locator",
    )


def _distance(points: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    return ((points - targets).square().sum(-1) + 1e-6).sqrt()


def make_batch(
    lessons: Lessons, chosen: Sequence[Example | None], seeds: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Pictures, (B, L, 2) targets, (B, L) weights and (B,) face labels. None draws an example."""
    count = len(lessons.mirror)
    pictures = np.empty((len(seeds), CROP_SIDE, CROP_SIDE, 3), np.float32)
    targets, weights = np.zeros((len(seeds), count, 2), np.float32), np.zeros((len(seeds), count), np.float32)
    for slot, (given, seed) in enumerate(zip(chosen, seeds, strict=True)):
        rng = np.random.default_rng(seed)
        example, mirror = given or lessons.draw(rng), rng.random() < 0.5
        crop = example.crop
        if given is None and rng.random() < _NEGATIVES:
            away = np.exp(2j * np.pi * rng.random())
            view = Crop(crop.center + crop.axis * away * rng.uniform(1.1, 1.7), crop.axis * away * 0.6)
            lessons.augmenter.paint(
                pictures[slot], example if rng.random() < 0.4 else None, view, mirror, rng
            )
            continue
        # Most crops are as close as a second pass gets them, some as far off as the detector leaves them.
        spread = 1.0 if rng.random() < 0.3 else 0.4
        shift, change = complex(*rng.normal(0, 0.12, 2)), complex(rng.normal(0, 0.14), rng.normal(0, 0.3))
        view = Crop(crop.center + crop.axis * spread * shift, crop.axis * np.exp(spread * change))
        lessons.augmenter.paint(pictures[slot], example, view, mirror, rng)
        order = lessons.mirror if mirror else np.arange(count)
        targets[slot] = view.from_picture(example.points)[order] * (-1 if mirror else 1, 1)
        weights[slot] = example.weights[order] * (np.abs(targets[slot]).max(axis=1) < 1.3)
    return standardized(pictures), targets, weights, weights.any(axis=1).astype(np.float32)
