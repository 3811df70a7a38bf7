"""Applying the layers to the photo, at its own resolution."""

import math
from dataclasses import replace

import numpy as np

from shapelift.core.images import to_uint8
from shapelift.core.jit import fast_kernel
from shapelift.face.compositing.extension import resized
from shapelift.face.compositing.layers import Layers
from shapelift.face.sampling import sample

_UNTOUCHED = 1e-3
_SHOULDER, _CLIPPED_SHARE = 0.6, 0.55  # above this brightness, less light counts for up to so much less
_NOISE_SIDE = 509  # a tile of grain; a prime, so that it falls in with no pattern of the photo


def compose(
    out: np.ndarray, pixels: np.ndarray, corner: tuple[int, int], layers: Layers, grain: float
) -> None:
    """Change `out`, which is the part of the photo's `pixels` that the layers cover, from `corner`."""
    table = np.dstack([layers.flow, layers.gain - 1, layers.patch, layers.front])
    if out.shape[0] < table.shape[0]:
        table = resized(table, out.shape)
    table = np.ascontiguousarray(np.nan_to_num(table), np.float32)  # the kernel checks no bounds
    noise = grain * np.random.default_rng(0).standard_normal((_NOISE_SIDE, _NOISE_SIDE))
    photo = np.require(pixels, requirements=["C", "W"])
    _compose(out, photo, int(corner[0]), int(corner[1]), table, noise)


def with_alpha(on_white: np.ndarray, alpha: np.ndarray, box: np.ndarray, layers: Layers) -> np.ndarray:
    """(H, W, 4) from the changed photo over white and the old `alpha`, which moves with it inside the box."""
    (left, top), (right, bottom), old = *box, np.dstack([alpha] * 3)
    new, moves = old.copy(), replace(layers, gain=np.ones_like(layers.gain), patch=layers.patch[..., [3] * 4])
    compose(new[top:bottom, left:right], old, (left, top), moves, 0)
    shares = np.maximum(new, 1) / np.float32(255)
    return np.dstack([to_uint8(1 - (255 - on_white) / (255 * shares)), new[..., 0]])


@fast_kernel
def _compose(
    out: np.ndarray, pixels: np.ndarray, left: int, top: int, table: np.ndarray, noise: np.ndarray
) -> None:
    across, down = table.shape[1] / out.shape[1], table.shape[0] / out.shape[0]
    here, color, front = np.empty(12, np.float32), np.empty(3, np.float32), np.empty(3, np.float32)
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            sample(table, (x + 0.5) * across - 0.5, (y + 0.5) * down - 0.5, here)
            change = 0.0
            for layer in range(11):
                change += abs(here[layer])
            if change < _UNTOUCHED:
                continue
            opacity, covered = here[8], here[11]
            sample(pixels, left + x + here[0], top + y + here[1], color)
            sample(pixels, left + x + here[9], top + y + here[10], front)
            # Interpolation smooths the grain away, and a render has none, so both get it back.
            u, v = here[0] % 1, here[1] % 1
            kept = (u**2 + (1 - u) ** 2) * (v**2 + (1 - v) ** 2) * (1 - opacity) ** 2
            grain = math.sqrt(max(1 - kept, 0.0)) * noise[y % _NOISE_SIDE, x % _NOISE_SIDE]
            # Near white a gain counts for less, as in a camera: skin would be blown out in more light, and
            # a highlight that was clipped would turn grey in less.
            most, mean = max(color[0], color[1], color[2]) / 255, (color[0] + color[1] + color[2]) / 765
            clipped = _CLIPPED_SHARE * max(mean - _SHOULDER, 0.0) / (1 - _SHOULDER)
            for channel in range(3):
                more = here[2 + channel]
                gain = (1 + more) / (1 + more * most**2) if more > 0 else 1 + more * (1 - clipped)
                value = color[channel] * gain * (1 - opacity) + 255 * (here[5 + channel] + grain)
                out[y, x, channel] = min(max(value + covered * (front[channel] - value) + 0.5, 0.0), 255.0)
