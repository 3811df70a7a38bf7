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

SCHEDULE = Schedule(10_000, 5e-3, 0.03, warmup=0.015, reports=100, bfloat16=True)
_PAGE = 512
_EARLY, _LATE = (5, 288), (3, 384)  # the crops in a batch, and their side
_SETTLED = 0.75  # of the steps: then batch normalisation is frozen, so that a few large crops will do
_STEPS_A_PAGE = 3  # simulating a page costs half as much as a step
_RECENT_PAGES = 200  # from which crops are drawn

Example = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Input planes, centre lines, and the five other maps of `PageLabels` at half the resolution."""


def new_labeller() -> Trainable:
    network = Trainable(ink.label_network, torch.zeros(1, ink.STRIDE, ink.STRIDE, 4))
    with torch.no_grad():  # nearly every pixel is paper
        network.table("line.bias", 4).fill_(-3)
        network.table("maps.bias", ink.MAPS)[ink.TEXT : ink.TIP + 1] = -4
    return network


def simulated_page(pick: PartSource, scripts: Scripts, rng: np.random.Generator) -> Example:
    page = laid_out_page(_PAGE, pick, scripts, rng)
    cover, labels = Inker(page, _PAGE, rng).inked()
    planes = ink.input_planes(*ink.darkness_of(pictured(cover, page, rng))).astype(np.float16)
    return (
        planes,
        labels.line,
        np.stack([labels.role, labels.text, labels.hatching, labels.tips, labels.pictorial], -1),
    )


def labeller_loss(
    pick: PartSource, scripts: Scripts, seed: int, steps: int
) -> Callable[[nn.Module, Step], Tensor]:
    @lru_cache(3 * _RECENT_PAGES)
    def page(number: int) -> Example:
        return simulated_page(pick, scripts, np.random.default_rng([seed, number, 1]))

    def loss_of(network: nn.Module, step: Step) -> Tensor:
        settled = step.index >= _SETTLED * steps
        count, side = _LATE if settled else _EARLY
        network.train(not settled)
        newest = step.index // _STEPS_A_PAGE + count
        numbers = newest - step.rng.choice(min(newest, _RECENT_PAGES), count, replace=False)
        crops = step.share([_crop(page(int(number)), side, step.rng) for number in numbers])
        planes, line, maps = (
            torch.from_numpy(np.stack(each)).to(step.device) for each in zip(*crops, strict=True)
        )
        line_logits, outputs = network(planes.float())
        return _loss(line_logits.float(), outputs.float(), line / 255, maps)

    return loss_of


def _crop(example: Example, side: int, rng: np.random.Generator) -> Example:
    """The busier of two windows, perhaps turned, mirrored or in other colours."""
    planes, line, maps = example
    half = side // 2
    corners = rng.integers((_PAGE - side) // 2 + 1, size=(2, 2))
    y, x = max(corners, key=lambda at: np.count_nonzero(maps[at[0] : at[0] + half, at[1] : at[1] + half]))
    window = np.s_[2 * y : 2 * y + side, 2 * x : 2 * x + side]
    planes, line, maps = planes[window], line[window], maps[y : y + half, x : x + half].astype(np.int16)
    angles = maps[..., 1] - 1
    if rng.random() < 0.25:
        planes, line, maps, angles = (each[:, ::-1] for each in (planes, line, maps, -angles))
    turns = rng.choice(4, p=[0.55, 0.25, 0.1, 0.1])
    planes, line, maps, angles = (np.rot90(each, turns) for each in (planes, line, maps, angles + 90 * turns))
    maps[..., 1] = np.where(maps[..., 1], angles % 180 + 1, 0)
    return planes[..., [*rng.permutation(3), 3]] if rng.random() < 0.2 else planes, line, maps


def _loss(line_logits: Tensor, outputs: Tensor, line: Tensor, maps: Tensor) -> Tensor:
    """Each term is scaled to about its share of the ink, since nearly every pixel is paper."""
    on_line, in_text = maps[..., 0] > 0, maps[..., 1] > 0
    said, meant = outputs[on_line], maps[on_line].long()
    roles = cross_entropy(said[:, : len(ink.ROLES)], meant[:, 0] - 1, reduction="sum")
    solids = binary_cross_entropy_with_logits(
        said[:, ink.PICTORIAL], meant[:, 4].float(), (meant[:, 0] == 1 + ink.EDGE).float(), reduction="sum"
    )
    doubled = torch.deg2rad(2.0 * (maps[in_text][:, 1] - 1))
    angles = outputs[in_text][:, ink.TEXT_COSINE : ink.TEXT_SINE + 1] - torch.stack(
        [doubled.cos(), doubled.sin()], 1
    )
    weights = outputs.new_tensor([0.6, 0.12, 2.5])
    regions = binary_cross_entropy_with_logits(
        outputs[..., ink.TEXT : ink.TIP + 1], (maps[..., 1:4] > 0).float(), weights, reduction="sum"
    )
    at_half = (1.2 * roles + 0.15 * solids + 0.1 * angles.square().sum() + regions) / on_line.numel()
    return 10 * (binary_cross_entropy_with_logits(line_logits, line) + at_half)
