"""Training the network that tells skin, hair and occluders apart, and their colours from the light's."""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from shapelift.core.trainable import Trainable
from shapelift.face.landmarks import Mask
from shapelift.face.landmarks.crops import standardized
from shapelift.face.landmarks.networks import MASK_RADIUS_MM, MASK_SIDE, TRAITS, segmenter
from training.landmarker.augmenting import Augmenter
from training.landmarker.examples import UNKNOWN, Dataset, Example
from training.landmarker.tasks import Batch, Task, jittered
from training.landmarker.warping import random_warp

_CLASS_WEIGHTS = (0.7, 1.0, 1.1, 1.5)  # most pixels are background, and few are occluders
_DOUBT_WEIGHT = 0.03
_COLOR_WEIGHTS, _TRAIT_WEIGHT = (0.4, 0.1), 0.15  # the skin's colour varies far less than the hair's


def segmenter_task(dataset: Dataset, augmenter: Augmenter) -> Task:
    def sample(given: Example | None, rng: np.random.Generator) -> Batch:
        example, picture = given or dataset.draw(rng), np.empty((1, MASK_SIDE, MASK_SIDE, 3), np.float32)
        assert example.classes is not None
        view = jittered(example.crop.resized(MASK_RADIUS_MM), rng, 0.03, 0.08, 0.08)
        places = random_warp(example, rng, bumps=0, blink=0).trace(view, MASK_SIDE, rng.random() < 0.5)
        covered = augmenter.paint(picture[0], example, places, rng, covers=0.2)
        x, y = np.clip(places[..., :2], 0, len(example.classes) - 1).astype(int).T
        classes = example.classes[y.T, x.T]
        # Off the head, a drawn thing is too like the clutter to be called anything.
        behind = classes[covered > 0.5]
        classes[covered > 0.5] = np.where(np.isin(behind, (Mask.BACKGROUND, UNKNOWN)), UNKNOWN, Mask.OCCLUDER)
        colors = np.full((2, 3), np.nan) if example.colors is None else example.colors
        traits = np.full(len(TRAITS), np.nan) if example.traits is None else example.traits
        return standardized(picture), classes[None], colors[None], traits[None]

    def loss(module: nn.Module, pictures: Tensor, classes: Tensor, colors: Tensor, traits: Tensor) -> Tensor:
        (logits, guesses, odds, doubt), weights = module(pictures), pictures.new_tensor(_CLASS_WEIGHTS)
        planes = logits.movedim(-1, 1).contiguous().float()
        surprise = functional.cross_entropy(planes, classes.long(), weights, ignore_index=UNKNOWN)
        misses = (guesses.float() - colors.nan_to_num()) * colors.isfinite()
        level = misses.mean(dim=2, keepdim=True)
        off = (level.abs() + 2 * (misses - level).abs()).mean(dim=(0, 2)) * colors.new_tensor(_COLOR_WEIGHTS)
        wrong = functional.binary_cross_entropy_with_logits(
            odds.float(), traits.nan_to_num(), traits.isfinite().float()
        )
        error, known = level[:, 0, 0].abs().detach(), colors[:, 0, 0].isfinite()
        laplace = known * (doubt.float() + error / doubt.float().exp())
        return surprise + off.sum() + _TRAIT_WEIGHT * wrong + _DOUBT_WEIGHT * laplace.mean()

    return Task(
        partial(Trainable, segmenter, torch.zeros(1, MASK_SIDE, MASK_SIDE, 3)), 24, sample, loss, loss
    )
