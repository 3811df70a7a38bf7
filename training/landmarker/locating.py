"""Training the networks that place points: the locator on whole faces, and the refiners on close-ups.

They see each face twice, with two expressions or two warps, in neighbouring rows of a batch.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from shapelift.core.trainable import Trainable
from shapelift.face.landmarks.crops import Crop, standardized
from shapelift.face.landmarks.networks import CROP_SIDE, EYE_PART, Part, locator, refiner
from shapelift.face.model import dense_points as dense
from training.landmarker.augmenting import Augmenter
from training.landmarker.examples import Dataset, Example
from training.landmarker.tasks import Batch, Task, jittered, stacked
from training.landmarker.warping import random_warp

_NEGATIVES = 0.07
# Points that face each other across the lids and the lips, whose gaps make the expression.
_UPPER = np.r_[dense.LIDS[:, 2:7].ravel(), dense.INNER_LIPS[3:8], 37, 38, 43, 44, 61, 62, 63]
_LOWER = np.r_[dense.LIDS[:, 14:9:-1].ravel(), dense.INNER_LIPS[17:12:-1], 41, 40, 47, 46, 67, 66, 65]


def locator_task(dataset: Dataset, augmenter: Augmenter, mirror: np.ndarray) -> Task:
    def shot(example: Example, mirrored: bool, rng: np.random.Generator) -> Batch:
        picture, crop = np.empty((1, CROP_SIDE, CROP_SIDE, 3), np.float32), example.crop
        warp = random_warp(example, rng, bumps=2.5, blink=0.1)
        if not example.is_validation and rng.random() < _NEGATIVES:
            away = np.exp(2j * np.pi * rng.random())
            view = Crop(crop.center + crop.axis * away * rng.uniform(1.1, 1.7), crop.axis * away * 0.6)
            shown = example if rng.random() < 0.5 else None
            augmenter.paint(picture[0], shown, warp.trace(view, CROP_SIDE, mirrored), rng)
            return standardized(picture)[0], 0 * warp.points, 0 * example.weights, np.eye(2)
        # Most crops are as close as a second pass gets them, some as far off as the detector leaves them.
        view = jittered(crop, rng, *np.multiply((0.12, 0.14, 0.3), 1.0 if rng.random() < 0.2 else 0.35))
        augmenter.paint(picture[0], example, warp.trace(view, CROP_SIDE, mirrored), rng, covers=0.3)
        order = mirror if mirrored else slice(None)
        targets = view.from_picture(warp.points)[order] * (-1 if mirrored else 1, 1)
        weights = example.weights[order] * (np.abs(targets).max(axis=1) < 1.3)
        return standardized(picture)[0], targets, weights, _turn(view.axis / crop.axis, mirrored)

    def loss(module: nn.Module, pictures: Tensor, targets: Tensor, weights: Tensor, turns: Tensor) -> Tensor:
        rough, points, log_sigma, logits = module(pictures)
        each = 0.25 * _surprise(points, log_sigma, targets) + 12 * _distance(
            rough, targets.clamp(-0.94, 0.94)
        )
        presence = functional.binary_cross_entropy_with_logits(logits.float(), weights.any(dim=1).float())
        gaps = _gap_error(points - targets, weights, _UPPER, _LOWER)
        return _mean(each, weights) + presence + 6 * gaps + 14 * _move_error(points - targets, weights, turns)

    def error(module: nn.Module, pictures: Tensor, targets: Tensor, weights: Tensor, _: Tensor) -> Tensor:
        return 105 * _mean(_distance(module(pictures)[1], targets)[:, 17:68], weights[:, 17:68])

    network = partial(Trainable, partial(locator, count=len(mirror)), torch.zeros(1, CROP_SIDE, CROP_SIDE, 3))
    return Task(network, 16, partial(_pair, dataset, shot), loss, error)


def refiner_task(dataset: Dataset, augmenter: Augmenter, mirror: np.ndarray, part: Part) -> Task:
    rows = part.points[0].tolist()
    upper, lower = ([rows.index(each) for each in ends if each in rows] for ends in (_UPPER, _LOWER))

    def shot(example: Example, mirrored: bool, rng: np.random.Generator) -> Batch:
        picture = np.empty((1, part.side, part.side, 3), np.float32)
        members = mirror[rows] if mirrored else rows
        warp = random_warp(example, rng, bumps=3.5, blink=0.25 * (part is EYE_PART))
        crop = example.crop.close_up(warp.points[members], part.radius_mm)
        view = jittered(crop, rng, 0.05, 0.08, 0.08)
        augmenter.paint(picture[0], example, warp.trace(view, part.side, mirrored), rng, covers=0.15)
        targets = view.from_picture(warp.points[members]) * (-1 if mirrored else 1, 1)
        turn = _turn(view.axis / crop.axis, mirrored)
        return standardized(picture)[0], targets, example.weights[members], turn

    def loss(module: nn.Module, pictures: Tensor, targets: Tensor, weights: Tensor, turns: Tensor) -> Tensor:
        points, log_sigma = module(pictures)
        each = 0.25 * _surprise(points, log_sigma, targets) + 6 * _distance(points, targets)
        gaps = _gap_error(points - targets, weights, upper, lower)
        return _mean(each, weights) + 6 * gaps + 8 * _move_error(points - targets, weights, turns)

    def error(module: nn.Module, pictures: Tensor, targets: Tensor, weights: Tensor, _: Tensor) -> Tensor:
        return part.radius_mm * _mean(_distance(module(pictures)[0], targets), weights)

    network = partial(Trainable, partial(refiner, part=part), torch.zeros(1, part.side, part.side, 3))
    return Task(network, 32, partial(_pair, dataset, shot), loss, error)


def _pair(
    dataset: Dataset, shot: Callable[..., Batch], given: Example | None, rng: np.random.Generator
) -> Batch:
    example, mirrored = given or dataset.draw(rng), rng.random() < 0.5
    return stacked(shot(example, mirrored, rng), shot(example.partner or example, mirrored, rng))


def _turn(factor: complex, mirrored: bool) -> np.ndarray:
    """(2, 2) the matrix that multiplies rows of x and y by a complex factor."""
    across, down = factor.real, factor.imag * (-1 if mirrored else 1)
    return np.array([(across, down), (-down, across)])


def _move_error(misses: Tensor, weights: Tensor, turns: Tensor) -> Tensor:
    """The error of the move between the pictures of a pair.

    A photo's labels err alike in both, so this is exact, and keeps the network from underrating moves.
    """
    upright = (misses[..., None] * turns[:, None]).sum(dim=2)
    return _mean(_distance(upright[::2], upright[1::2]), weights[::2].minimum(weights[1::2]))


def _distance(points: Tensor, targets: Tensor) -> Tensor:
    return ((points - targets).square().sum(-1) + 1e-6).sqrt()


def _surprise(points: Tensor, log_sigma: Tensor, targets: Tensor) -> Tensor:
    """The negative log likelihood of a 2D Laplace distribution, whose tails forgive a wrong label."""
    return _distance(points, targets) * torch.exp(-log_sigma) + 2 * (log_sigma + 4)


def _gap_error(misses: Tensor, weights: Tensor, upper: Sequence[int], lower: Sequence[int]) -> Tensor:
    return _mean(_distance(misses[:, upper], misses[:, lower]), weights[:, upper] ** 2)


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)
