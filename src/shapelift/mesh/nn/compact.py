"""The default networks, sized to train in minutes on a CPU.

Each is assembled from a kit of layers: PyTorch's modules to train it, or `numpy_layers` to predict without
the seconds that PyTorch takes to load.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

Layer = Any

NORM_EPSILON = 1e-5


class Kit(NamedTuple):
    """What makes each kind of layer."""

    sequence: Callable[..., Layer]
    residual: Callable[[Layer], Layer]
    block: Callable[..., Layer]
    """From the inputs, the outputs, a kernel size and a `dilation`: convolution, normalisation and ReLU."""
    face_linear: Callable[[int, int], Layer]
    max_pool: Callable[[], Layer]
    upsample: Callable[[], Layer]
    mean_and_max: Callable[[], Layer]
    linear: Callable[[int, int], Layer]
    dropout: Callable[[float], Layer]
    whole_mesh: Callable[..., Layer]


def level_width(level: int, base: int = 128) -> int:
    """Halving the channels where the faces quadruple gives each level the same arithmetic."""
    return max(16, base >> level)


def stem(kit: Kit, features: int, width: int) -> Layer:
    return kit.sequence(kit.block(features, width, 1), kit.block(width, width))


def descent(kit: Kit, fine: int, coarse: int) -> Layer:
    return kit.sequence(kit.max_pool(), kit.block(fine, coarse), kit.residual(kit.block(coarse, coarse)))


def _base(kit: Kit, width: int) -> Layer:
    """Dilation and global context stand in for the coarser levels that a base of 256 faces lacks."""
    return kit.sequence(
        kit.residual(kit.block(width, width, dilation=2)),
        kit.residual(kit.block(width, width, dilation=4)),
        kit.residual(kit.whole_mesh(kit.mean_and_max(), kit.linear(2 * width, width))),
        kit.residual(kit.block(width, width, dilation=2)),
        kit.residual(kit.block(width, width)),
    )


def classifier(kit: Kit, features: int, classes: int, depth: int) -> Layer:
    widths = [level_width(level) for level in range(depth, -1, -1)]
    levels = [descent(kit, fine, coarse) for fine, coarse in pairwise(widths)]
    head = [kit.block(widths[-1], 256, 1), kit.mean_and_max(), kit.dropout(0.2), kit.linear(512, classes)]
    return kit.sequence(stem(kit, features, widths[0]), *levels, _base(kit, widths[-1]), *head)


def segmenter(kit: Kit, features: int, classes: int, depth: int, *, base: int = 128) -> Layer:
    """A U-Net whose skips add, with `base` channels at the bottom."""
    inner = _base(kit, base)
    for level in range(1, depth + 1):
        fine, coarse = level_width(level, base), level_width(level - 1, base)
        down_and_up = kit.sequence(
            kit.max_pool(), kit.block(fine, coarse), inner, kit.block(coarse, fine, 1), kit.upsample()
        )
        layers = [kit.residual(down_and_up), kit.block(fine, fine)]
        if level < depth:
            layers.insert(0, kit.residual(kit.block(fine, fine)))
        inner = kit.sequence(*layers)
    width = level_width(depth, base)
    return kit.sequence(stem(kit, features, width), inner, kit.face_linear(width, classes))


COMPACT: dict[str, Callable[[Kit, int, int, int], Layer]] = {
    "compact-classifier": classifier,
    "compact-segmenter": segmenter,
    "small-segmenter": partial(segmenter, base=64),
}
