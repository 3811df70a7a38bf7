"""Training the network that proposes crops, on mosaics of small faces and clutter."""

from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from shapelift.core.training import Schedule, Step, train
from shapelift.face.landmarks.crops import Crop
from shapelift.face.landmarks.networks import DETECTOR_RADII, DETECTOR_STRIDE, DETECTOR_UNIT, detector
from training.faces.layers import Trainable, muon_and_adam
from training.faces.locating import Lessons

_TILE, _MOSAICS = 64, 16
_CELLS = _TILE // DETECTOR_STRIDE
_GRID = ((np.arange(_CELLS) + 0.5) + 1j * (np.arange(_CELLS)[:, None] + 0.5)) * DETECTOR_STRIDE - _TILE * (
    0.5 + 0.5j
)


def new_detector() -> Trainable:
    torch.manual_seed(0)
    return Trainable(detector, _TILE)


def train_detector(network: Trainable, lessons: Lessons, steps: int, folder: Path, device: str) -> None:
    def loss_of(module: nn.Module, step: Step) -> torch.Tensor:
        mosaics = [_mosaic(lessons, seed) for seed in step.share(step.rng.integers(2**62, size=_MOSAICS))]
        pictures, truth = (
            torch.from_numpy(np.stack(each)).to(step.device) for each in zip(*mosaics, strict=True)
        )
        cells, is_face, counts = module(2 * pictures - 1).float(), truth[..., 0], truth[..., 5]
        surprise = functional.binary_cross_entropy_with_logits(cells[..., 0], is_face, reduction="none")
        focal = (cells[..., 0].sigmoid() - is_face).abs() * surprise
        miss = (cells[..., 1:] - truth[..., 1:5]).abs().sum(-1)
        return (focal * counts + 0.7 * miss * is_face).sum() / is_face.sum().clamp(min=1)

    schedule = Schedule(steps, 4e-3, weight_decay=0.02, warmup=0.02, max_gradient_norm=5, bfloat16=True)
    options = {"folder": folder, "resume": True, "device": device, "make_optimizers": muon_and_adam}
    train(network, loss_of, schedule, task="Detector", **options)


def _mosaic(lessons: Lessons, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Four tiles, and for each cell: whether a face is there, its crop, and whether the cell counts."""
    rng = np.random.default_rng(seed)
    tiles, truth = np.empty((4, _TILE, _TILE, 3), np.float32), np.zeros((4, _CELLS, _CELLS, 6), np.float32)
    for tile, cells in zip(tiles, truth, strict=True):
        example, mirror, kind = lessons.draw(rng), rng.random() < 0.5, rng.random()
        # Parts of faces too large for this level of the pyramid must not fire.
        low, high = DETECTOR_RADII if kind < 0.9 else (2 * DETECTOR_RADII[1], 140)
        roll = rng.uniform(-np.pi, np.pi) if rng.random() < 0.25 else rng.normal(0, 0.45)
        axis = np.exp(rng.uniform(np.log(low), np.log(high)) + 1j * roll)
        center = complex(*rng.uniform(-1, 1, 2)) * (15 if kind < 0.9 else abs(axis))
        to_example = example.crop.axis / axis
        view = Crop(example.crop.center - center * to_example, _TILE / 2 * to_example)
        lessons.augmenter.paint(tile, None if kind < 0.25 else example, view, mirror, rng)
        tile *= np.float32(np.exp(-rng.exponential(0.2)))
        cells[..., 5] = 1
        if 0.25 <= kind < 0.9:
            center, axis = (-np.conj(center), np.conj(axis)) if mirror else (center, axis)
            offsets, reach = center - _GRID, max(6.0, 0.28 * abs(axis))
            cells[..., 0], cells[..., 5] = (
                abs(offsets) < reach,
                (abs(offsets) < reach) | (abs(offsets) > 1.7 * reach),
            )
            cells[..., 1:3] = np.stack([offsets.real, offsets.imag], axis=-1) / DETECTOR_UNIT
            cells[..., 3:5] = axis.real / DETECTOR_UNIT, axis.imag / DETECTOR_UNIT
    return tuple(np.vstack([np.hstack(each[:2]), np.hstack(each[2:])]) for each in (tiles, truth))
