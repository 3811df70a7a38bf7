"""Training the network that proposes crops, on mosaics of small faces and clutter."""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from shapelift.core.trainable import Trainable
from shapelift.face.landmarks.crops import Crop, as_pairs
from shapelift.face.landmarks.networks import DETECTOR_RADII, DETECTOR_STRIDE, DETECTOR_UNIT, detector
from training.landmarker.augmenting import Augmenter
from training.landmarker.examples import Dataset, Example
from training.landmarker.tasks import Batch, Task
from training.landmarker.warping import random_warp

_TILE = 64
_CELLS = _TILE // DETECTOR_STRIDE
_STEPS = (np.arange(_CELLS) + 0.5) * DETECTOR_STRIDE - _TILE / 2
_GRID = _STEPS + 1j * _STEPS[:, None]


def detector_task(dataset: Dataset, augmenter: Augmenter) -> Task:
    def sample(given: Example | None, rng: np.random.Generator) -> Batch:
        tiles = [_tile(given or dataset.draw(rng), augmenter, rng) for _ in range(4)]
        return tuple(
            np.vstack([np.hstack(each[:2]), np.hstack(each[2:])])[None] for each in zip(*tiles, strict=True)
        )

    network = partial(Trainable, detector, torch.zeros(1, _TILE, _TILE, 3))
    return Task(network, 16, sample, _loss, _loss)


def _loss(module: nn.Module, pictures: Tensor, truth: Tensor) -> Tensor:
    cells, is_face, counts = module(pictures).float(), truth[..., 0], truth[..., 5]
    surprise = functional.binary_cross_entropy_with_logits(cells[..., 0], is_face, reduction="none")
    focal = (cells[..., 0].sigmoid() - is_face).abs() * surprise
    miss = (cells[..., 1:] - truth[..., 1:5]).abs().sum(-1)
    return (focal * counts + 0.7 * miss * is_face).sum() / is_face.sum().clamp(min=1)


def _tile(example: Example, augmenter: Augmenter, rng: np.random.Generator) -> Batch:
    """A picture, and for each cell: whether a face is there, its crop, and whether the cell counts."""
    tile, cells = np.empty((_TILE, _TILE, 3), np.float32), np.zeros((_CELLS, _CELLS, 6), np.float32)
    mirror, kind = rng.random() < 0.5, rng.choice(["clutter", "face", "part"], p=[0.2, 0.65, 0.15])
    # Parts of faces too large for this level of the pyramid must not fire.
    low, high = (2 * DETECTOR_RADII[1], 140) if kind == "part" else DETECTOR_RADII
    roll = rng.uniform(-np.pi, np.pi) if rng.random() < 0.25 else rng.normal(0, 0.45)
    axis = np.exp(rng.uniform(np.log(low), np.log(high)) + 1j * roll)
    center = complex(*rng.uniform(-1, 1, 2)) * (1.3 * abs(axis) if kind == "part" else 15)
    to_example = example.crop.axis / axis
    view = Crop(example.crop.center - center * to_example, _TILE / 2 * to_example)
    places = random_warp(example, rng, bumps=0, blink=0).trace(view, _TILE, mirror)
    augmenter.paint(tile, None if kind == "clutter" else example, places, rng, covers=0.25)
    cells[..., 5] = 1
    if kind == "face":
        center, axis = (-np.conj(center), np.conj(axis)) if mirror else (center, axis)
        offsets, reach = center - _GRID, max(6.0, 0.28 * abs(axis))
        cells[..., 0] = abs(offsets) < reach
        cells[..., 5] = (abs(offsets) < reach) | (abs(offsets) > 1.7 * reach)
        cells[..., 1:3], cells[..., 3:5] = as_pairs(offsets) / DETECTOR_UNIT, as_pairs(axis) / DETECTOR_UNIT
    return 2 * np.exp(-rng.exponential(0.2)) * tile - 1, cells
