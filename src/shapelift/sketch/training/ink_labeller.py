"""Training the U-Net that labels the pixels of a page, on pages that are simulated as it goes."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from shapelift.core.trainable import Trainable
from shapelift.core.training import Schedule, Step
from shapelift.sketch.synthetic.pages.inking import Inker
from shapelift.sketch.synthetic.pages.layout import PartSource, laid_out_page
from shapelift.sketch.synthetic.pages.photography import pictured
from shapelift.sketch.synthetic.pages.writing import Scripts
from shapelift.sketch.tracing.ink import network as ink

SCHEDULE = Schedule(4500, 6e-3, 0.03, warmup=0.02, reports=100)
_PAGE, _CROP, _BATCH = 512, 256, 6
_RECENT_PAGES = 96  # each step simulates one page, and takes its other crops from those before

Example = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Input planes, centre lines, and the four other maps of `PageLabels` at half the resolution."""


def new_labeller() -> Trainable:
    network = Trainable(ink.label_network, torch.zeros(1, ink.STRIDE, ink.STRIDE, 4))
    with torch.no_grad():  # nearly every pixel is paper
        network.table("line.bias", 4).fill_(-3)
        network.table("maps.bias", 8)[ink.TEXT : ink.TIP + 1] = -4
    return network


def simulated_page(pick: PartSource, scripts: Scripts, rng: np.random.Generator) -> Example:
    page = laid_out_page(_PAGE, pick, scripts, rng)
    cover, labels = Inker(page, _PAGE, rng).inked()
    planes = ink.input_planes(*ink.darkness_of(pictured(cover, page, rng))).astype(np.float16)
    return planes, labels.line, np.stack([labels.role, labels.text, labels.hatching, labels.tips], -1)


def labeller_loss(pick: PartSource, scripts: Scripts, seed: int) -> Callable[[nn.Module, Step], Tensor]:
    @lru_cache(2 * _RECENT_PAGES)
    def page(number: int) -> Example:
        return simulated_page(pick, scripts, np.random.default_rng([seed, number, 1]))

    def loss_of(network: nn.Module, step: Step) -> Tensor:
        numbers = step.index - np.append(
            0, step.rng.integers(min(step.index + 1, _RECENT_PAGES), size=_BATCH - 1)
        )
        crops = step.share([_crop(page(int(number)), step.rng) for number in numbers])
        planes, line, maps = (
            torch.from_numpy(np.stack(each)).to(step.device) for each in zip(*crops, strict=True)
        )
        line_logits, outputs = network(planes.float())
        return _loss(line_logits, outputs, line / 255, maps)

    return loss_of


def _crop(example: Example, rng: np.random.Generator) -> Example:
    """The busier of two windows, perhaps turned a quarter."""
    planes, line, maps = example
    half = _CROP // 2
    corners = rng.integers((_PAGE - _CROP) // 2 + 1, size=(2, 2))
    y, x = max(corners, key=lambda at: np.count_nonzero(maps[at[0] : at[0] + half, at[1] : at[1] + half]))
    window = np.s_[2 * y : 2 * y + _CROP, 2 * x : 2 * x + _CROP]
    planes, line, maps = planes[window], line[window], maps[y : y + half, x : x + half].astype(np.int64)
    if rng.random() < 0.25:
        planes, line, maps = np.rot90(planes), np.rot90(line), np.rot90(maps)
        maps[..., 1] = np.where(maps[..., 1], (maps[..., 1] + 89) % 180 + 1, 0)
    return planes, line, maps


def _loss(line_logits: Tensor, outputs: Tensor, line: Tensor, maps: Tensor) -> Tensor:
    """Each term is scaled to about its share of the ink, since nearly every pixel is paper."""
    on_line, in_text = maps[..., 0] > 0, maps[..., 1] > 0
    roles = cross_entropy(outputs[on_line][:, : len(ink.ROLES)], maps[on_line][:, 0] - 1, reduction="sum")
    doubled = torch.deg2rad(2.0 * (maps[in_text][:, 1] - 1))
    angles = outputs[in_text][:, ink.TEXT_COSINE :] - torch.stack([doubled.cos(), doubled.sin()], 1)
    weights = outputs.new_tensor([0.6, 0.12, 2.5])
    regions = binary_cross_entropy_with_logits(
        outputs[..., ink.TEXT : ink.TIP + 1], (maps[..., 1:] > 0).float(), weights, reduction="sum"
    )
    at_half = (0.8 * roles + 0.1 * angles.square().sum() + regions) / on_line.numel()
    return 10 * (binary_cross_entropy_with_logits(line_logits, line) + at_half)
