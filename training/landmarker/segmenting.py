"""Training the network that tells skin, hair and occluders apart."""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from shapelift.core.trainable import Trainable
from shapelift.face.landmarks import Mask
from shapelift.face.landmarks.crops import standardized
from shapelift.face.landmarks.networks import MASK_RADIUS_MM, MASK_SIDE, segmenter
from training.landmarker.augmenting import Augmenter
from training.landmarker.examples import Dataset, Example
from training.landmarker.parsing import UNKNOWN
from training.landmarker.tasks import Batch, Task, jittered
from training.landmarker.warping import random_warp

_CLASS_WEIGHTS = (0.6, 1.1, 1.0, 1.8)  # most pixels are background, and few are occluders


def segmenter_task(dataset: Dataset, augmenter: Augmenter) -> Task:
    def sample(given: Example | None, rng: np.random.Generator) -> Batch:
        example, picture = given or dataset.draw(rng), np.empty((1, MASK_SIDE, MASK_SIDE, 3), np.float32)
        assert example.classes is not None
        view = jittered(example.crop.resized(MASK_RADIUS_MM), rng, 0.03, 0.07, 0.08)
        places = random_warp(example, rng, bumps=0, blink=0).trace(view, MASK_SIDE, rng.random() < 0.5)
        covered = augmenter.paint(picture[0], example, places, rng, covers=0.45)
        x, y = np.clip(places[..., :2], 0, len(example.classes) - 1).astype(int).T
        classes = example.classes[y.T, x.T]
        # Off the head, a drawn arm is too like a bare shoulder to be called anything.
        behind = classes[covered > 0.5]
        classes[covered > 0.5] = np.where(np.isin(behind, (Mask.BACKGROUND, UNKNOWN)), UNKNOWN, Mask.OCCLUDER)
        return standardized(picture)[0], classes

    def loss(module: nn.Module, pictures: Tensor, classes: Tensor) -> Tensor:
        logits, weights = module(pictures).float().movedim(-1, 1), pictures.new_tensor(_CLASS_WEIGHTS)
        return functional.cross_entropy(logits.contiguous(), classes.long(), weights, ignore_index=UNKNOWN)

    return Task(
        partial(Trainable, segmenter, torch.zeros(1, MASK_SIDE, MASK_SIDE, 3)), 24, sample, loss, loss
    )
