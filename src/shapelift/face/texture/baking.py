"""Texture baking: projecting pictures onto points of the mesh: the texels of a UV map, or the vertices."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shapelift.core.jit import fast_kernel, inner, kernel
from shapelift.core.progress import track
from shapelift.core.raster import rasterize

_BAND_TEXELS = 1 << 19
_FLOOR = 0.04  # added to colours before their ratio is taken
_HIDDEN_DEPTH = 3.5  # millimetres behind the nearest surface


@dataclass(frozen=True, eq=False)
class Projection:
    """A picture to paint with. The first three fields are as in `Source`."""

    pixels: np.ndarray
    guide: np.ndarray
    offset: np.ndarray
    table: np.ndarray
    """(V, 11) for each vertex: `Source.places`, gain, coverage, its say among the projections of a layer, and
    its latitude: the shares by which it may be darker, lighter and of another hue than the base."""


def bake(
    faces: np.ndarray,
    seen: np.ndarray,
    weights: np.ndarray,
    base: np.ndarray,
    layers: Sequence[Sequence[Projection]],
) -> np.ndarray:
    """(N, 4) uint8: colours of N points, and how much of each the last layer supplied.

    The points are (N,) int32 indices of `faces`, or -1, with (N, 3) float32 weights. `base` is (V, 3).
    Each layer's projections are averaged, and cover the layers before as far as the best of them does.
    """
    faces, colors = np.array(faces), np.zeros((len(seen), 4), np.float32)
    _lay_base(faces, seen, weights, np.ascontiguousarray(base, np.float64), colors)
    ground = colors.copy()
    for layer in layers:
        sums = np.zeros((len(seen), 5), np.float32)
        for each in layer:
            _add_projection(
                faces, seen, weights, each.table, each.pixels, each.guide, each.offset, ground, sums
            )
        _cover(sums, colors)
    return (np.minimum(colors, 1) * 255 + 0.5).astype(np.uint8)


def bake_texture(
    faces: np.ndarray,
    uv: np.ndarray,
    uv_faces: np.ndarray,
    size: int,
    base: np.ndarray,
    layers: Sequence[Sequence[Projection]],
) -> np.ndarray:
    """(size, size, 4) uint8: `bake` over a UV map. Texels outside it copy the nearest inside."""
    texture, gaps = np.empty((size, size, 4), np.uint8), np.empty((size, size), np.int16)
    step = max(1, _BAND_TEXELS // size)
    for top in track(range(0, size, step), "Extracting the texture"):
        points = np.column_stack([uv[:, 0] * size, (1 - uv[:, 1]) * size - top, np.zeros(len(uv))])
        band = rasterize(points, uv_faces, min(step, size - top), size)
        colors = bake(faces, band.faces.ravel(), band.weights.reshape(-1, 3), base, layers)
        texture[top : top + step] = colors.reshape(-1, size, 4)
        gaps[top : top + step] = ~band.mask * np.int16(2 * size)
    _bleed(texture.view(np.uint32)[..., 0], gaps)
    return texture


@fast_kernel
def _lay_base(
    faces: np.ndarray, seen: np.ndarray, weights: np.ndarray, base: np.ndarray, colors: np.ndarray
) -> None:
    for n in range(len(seen)):
        if seen[n] >= 0:
            for corner in range(3):
                for channel in range(3):
                    colors[n, channel] += weights[n, corner] * base[faces[seen[n], corner], channel]


@fast_kernel
def _add_projection(
    faces: np.ndarray,
    seen: np.ndarray,
    weights: np.ndarray,
    table: np.ndarray,
    pixels: np.ndarray,
    guide: np.ndarray,
    offset: np.ndarray,
    ground: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Rows of `sums` are the weighted colour, the weight, and the greatest coverage."""
    height, width, excess = guide.shape[0], guide.shape[1], np.empty(3)
    for n in range(len(seen)):
        if seen[n] < 0:
            continue
        a, b, c = faces[seen[n], 0], faces[seen[n], 1], faces[seen[n], 2]
        u, v, w = weights[n, 0], weights[n, 1], weights[n, 2]
        coverage = u * table[a, 6] + v * table[b, 6] + w * table[c, 6]
        if coverage <= 0:
            continue
        depth = u * table[a, 2] + v * table[b, 2] + w * table[c, 2]
        x = (u * table[a, 0] + v * table[b, 0] + w * table[c, 0]) / depth - 0.5
        y = (u * table[a, 1] + v * table[b, 1] + w * table[c, 1]) / depth - 0.5
        if not (0 <= x < width - 1 and 0 <= y < height - 1):
            continue
        trust = 0.0
        for tap in range(4):
            row, column = int(y) + tap // 2, int(x) + tap % 2
            share = (1 - abs(y - row)) * (1 - abs(x - column))
            behind = (depth - guide[row, column, 1]) / _HIDDEN_DEPTH
            trust += share * guide[row, column, 0] * min(max(2 - 2 * behind, 0.0), 1.0)
        coverage *= trust
        x = min(max((x + 0.5) * pixels.shape[1] / width - 0.5, 0.0), pixels.shape[1] - 1.001)
        y = min(max((y + 0.5) * pixels.shape[0] / height - 0.5, 0.0), pixels.shape[0] - 1.001)
        if coverage <= 0 or x < 0 or y < 0:
            continue
        row, column = int(y), int(x)
        x, y = x - column, y - row
        say = coverage * (u * table[a, 7] + v * table[b, 7] + w * table[c, 7])
        for channel in range(3):
            upper = pixels[row, column, channel] * (1 - x) + pixels[row, column + 1, channel] * x
            lower = pixels[row + 1, column, channel] * (1 - x) + pixels[row + 1, column + 1, channel] * x
            gain = u * table[a, 3 + channel] + v * table[b, 3 + channel] + w * table[c, 3 + channel]
            color = gain * max((upper + (lower - upper) * y) / 255 - offset[channel], 0.0)
            excess[channel] = (color + _FLOOR) / (ground[n, channel] + _FLOOR) - 1
        brightness = (excess[0] + excess[1] + excess[2]) / 3
        column = 8 if brightness < 0 else 9
        level = _soft_limit(brightness**2, u * table[a, column] + v * table[b, column] + w * table[c, column])
        hue = (excess[0] - brightness) ** 2 + (excess[1] - brightness) ** 2 + (excess[2] - brightness) ** 2
        hue = level * _soft_limit(hue, u * table[a, 10] + v * table[b, 10] + w * table[c, 10])
        for channel in range(3):
            ratio = 1 + level * brightness + hue * (excess[channel] - brightness)
            sums[n, channel] += say * max(ratio * (ground[n, channel] + _FLOOR) - _FLOOR, 0.0)
        sums[n, 3] += say
        sums[n, 4] = max(sums[n, 4], coverage)


@inner
def _soft_limit(square: float, most: float) -> float:
    """The factor that leaves a small value as it is, and brings a large one to just under `most`."""
    return most / np.sqrt(most * most + square)


@fast_kernel
def _cover(sums: np.ndarray, colors: np.ndarray) -> None:
    for n in range(len(sums)):
        colors[n, 3] = sums[n, 4]
        if sums[n, 3] > 0:
            for channel in range(3):
                colors[n, channel] += sums[n, 4] * (sums[n, channel] / sums[n, 3] - colors[n, channel])


@kernel
def _bleed(texels: np.ndarray, gaps: np.ndarray) -> None:
    """Two sweeps of a city-block distance transform that carries the colours along."""
    last = len(gaps) - 1
    for sweep in range(2):
        step = 1 - 2 * sweep
        for i in range(last + 1):
            for j in range(last + 1):
                row, column = sweep * last + step * i, sweep * last + step * j
                if i > 0 and gaps[row - step, column] + 1 < gaps[row, column]:
                    gaps[row, column] = gaps[row - step, column] + 1
                    texels[row, column] = texels[row - step, column]
                if j > 0 and gaps[row, column - step] + 1 < gaps[row, column]:
                    gaps[row, column] = gaps[row, column - step] + 1
                    texels[row, column] = texels[row, column - step]
