"""Inference: the one forward pass that NumPy runs and PyTorch trains, and the one loader of its weights.

A network is a function of `Layers` and its inputs, which names each layer as it uses it. `load_network`
gives the layers that run it without PyTorch; `core.trainable.Trainable` gives those that train it.
Feature maps are (B, H, W, C).
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.lib.stride_tricks import as_strided

from shapelift.core.checkpoints import load_checkpoint
from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath, existing_file

Array = Any
"""A NumPy array or a tensor; networks use only what the two spell alike, and `Layers` for the rest."""

NORM_EPSILON = 1e-6
_BAND_FLOATS = 1 << 17  # of unrolled patches at a time, so that they are multiplied while still in the cache
_LEAST_EXPONENT = -40  # below it a share is nothing, and exp would give slow subnormal numbers


class Layers(Protocol):
    def conv(
        self, name: str, x: Array, width: int, size: int = 3, stride: int = 1, dilation: int = 1
    ) -> Array:
        """A zero-padded convolution of odd `size`, with batch normalisation."""

    def linear(self, name: str, x: Array, width: int) -> Array:
        """An affine map of the last axis."""

    def table(self, name: str, *shape: int) -> Array:
        """A learned constant."""

    def constant(self, array: np.ndarray) -> Array:
        """The array, where the layers compute."""

    def empty(self, like: Array, *shape: int) -> Array:
        """Unfilled room of the same type as `like`, in the same place."""

    def numpy(self, x: Array) -> np.ndarray:
        """The inverse of `constant`."""

    def relu(self, x: Array) -> Array:
        """The rectifier, in place."""

    def layer_norm(self, x: Array, epsilon: float = NORM_EPSILON) -> Array:
        """The last axis brought to mean 0 and variance 1."""

    def softmax(self, x: Array) -> Array:
        """Along the last axis."""

    def attention(self, query: Array, key: Array, value: Array, present: Array | None, causal: bool) -> Array:
        """`plain_attention`, by a fused kernel where there is one."""

    def dropout(self, x: Array, rate: float) -> Array:
        """Dropout in training, and `x` itself otherwise."""

    def concatenate(self, parts: Sequence[Array]) -> Array:
        """The parts joined along the last axis."""

    def upsample(self, x: Array, factor: int = 2) -> Array:
        """Nearest-neighbour enlargement of a feature map."""

    def gather(self, rows: Array, indices: Array) -> Array:
        """`rows[indices]`, for (N,) indices."""

    def scatter_sum(self, rows: Array, indices: Array, count: int) -> Array:
        """(count, C): for each index, the sum of those of the (N, C) rows that have it."""

    def soft_argmax(self, logits: Array) -> Array:
        """(B, L, 2) expected positions, from -1 to 1, under the softmax of each of (B, H, W, L) maps."""

    def sample(self, features: Array, points: Array) -> Array:
        """(B, L, C) bilinear samples at (B, L, 2) positions from -1 to 1, which pass no gradient."""


def perceptron(layers: Layers, name: str, x: Array, widths: Sequence[int]) -> Array:
    """A multilayer perceptron, with a rectifier after each layer but the last."""
    for index, width in enumerate(widths):
        x = layers.linear(f"{name}.{index}", layers.relu(x) if index else x, width)
    return x


def residual_block(layers: Layers, name: str, x: Array, dilation: int = 1) -> Array:
    """ResNet's basic block."""
    inner = layers.relu(layers.conv(f"{name}.first", x, x.shape[-1], dilation=dilation))
    return layers.relu(x + layers.conv(f"{name}.second", inner, x.shape[-1], dilation=dilation))


def softmax(x: np.ndarray) -> np.ndarray:
    """Along the last axis. SciPy's would add its special functions to a command's start."""
    shares = x - x.max(axis=-1, keepdims=True)
    np.exp(np.maximum(shares, _LEAST_EXPONENT, out=shares), out=shares)
    shares /= np.einsum("...c->...", shares)[..., None]
    return shares


def plain_attention(
    layers: Layers, query: Array, key: Array, value: Array, present: Array | None, causal: bool
) -> Array:
    """Scaled dot-product attention of (B, heads, T, D) arrays. `present` (B, S) is False at padding keys."""
    scores = (query * query.shape[-1] ** -0.5) @ key.mT
    if causal:
        scores += layers.constant(np.triu(np.full(scores.shape[2:], -np.inf, np.float32), 1))
    if present is not None:
        scores.swapaxes(1, 3)[~present] = -np.inf
    return layers.softmax(scores) @ value


def space_to_depth(x: Array, side: int = 2) -> Array:
    """Move blocks of side x side pixels into the channels."""
    batch, height, width, channels = x.shape
    blocks = x.reshape(batch, height // side, side, width // side, side * channels).swapaxes(2, 3)
    return blocks.reshape(batch, height // side, width // side, -1)


def depth_to_space(x: Array, side: int = 2) -> Array:
    """The inverse of `space_to_depth`, also called a pixel shuffle."""
    batch, height, width, channels = x.shape
    blocks = x.reshape(batch, height, width, side, channels // side).swapaxes(2, 3)
    return blocks.reshape(batch, side * height, side * width, channels // side**2)


class NumpyLayers:
    """`Layers` over trained arrays, whose batch normalisations are folded into the filters."""

    def __init__(
        self,
        arrays: Mapping[str, np.ndarray],
        info: Mapping[str, Any] | None = None,
        path: Path | None = None,
    ) -> None:
        self.arrays = {
            name: array.astype(np.float32) if array.dtype.kind == "f" else array
            for name, array in arrays.items()
        }
        self.info, self._path = info or {}, path

    def conv(
        self, name: str, x: np.ndarray, width: int, size: int = 3, stride: int = 1, dilation: int = 1
    ) -> np.ndarray:
        if size == 1:
            return self.linear(name, x[:, ::stride, ::stride], width)
        patches = _patches(x, size, stride, dilation)
        batch, rows, columns = patches.shape[:3]
        weight = self.table(f"{name}.weight", size * size * x.shape[-1], width)
        bias = np.tile(self.table(f"{name}.bias", width), columns)  # NumPy adds long rows much faster
        y = np.empty((batch, rows, columns, width), np.float32)
        band = max(1, _BAND_FLOATS // (columns * len(weight)))
        pictures = max(1, band // rows)
        for first in range(0, batch, pictures):
            for top in range(0, rows, band):
                part = np.s_[first : first + pictures, top : top + band]
                np.matmul(patches[part].reshape(-1, len(weight)), weight, out=y[part].reshape(-1, width))
                y[part].reshape(-1, len(bias))[...] += bias
        return y

    def linear(self, name: str, x: np.ndarray, width: int) -> np.ndarray:
        y = x.reshape(-1, x.shape[-1]) @ self.table(f"{name}.weight", x.shape[-1], width)
        y += self.table(f"{name}.bias", width)
        return y.reshape(*x.shape[:-1], width)

    def table(self, name: str, *shape: int) -> np.ndarray:
        array = self.arrays.get(name)
        if array is None or array.shape != shape:
            raise ShapeliftError(
                f"the weights do not fit this network at '{name}'. Train it again.", self._path
            )
        return array

    def constant(self, array: np.ndarray) -> np.ndarray:
        return array

    def empty(self, like: np.ndarray, *shape: int) -> np.ndarray:
        return np.empty(shape, like.dtype)

    def numpy(self, x: np.ndarray) -> np.ndarray:
        return x

    def relu(self, x: np.ndarray) -> np.ndarray:
        return np.maximum(x, 0, out=x)

    def layer_norm(self, x: np.ndarray, epsilon: float = NORM_EPSILON) -> np.ndarray:
        centred = x - x.mean(axis=-1, keepdims=True)
        variance = np.einsum("...c,...c->...", centred, centred)[..., None] / x.shape[-1]
        return centred * (variance + epsilon) ** -0.5

    softmax = staticmethod(softmax)
    attention = plain_attention

    def dropout(self, x: np.ndarray, rate: float) -> np.ndarray:
        return x

    def concatenate(self, parts: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate(parts, axis=-1)

    def upsample(self, x: np.ndarray, factor: int = 2) -> np.ndarray:
        return x.repeat(factor, axis=2).repeat(factor, axis=1)

    def gather(self, rows: np.ndarray, indices: np.ndarray) -> np.ndarray:
        return rows.take(indices, axis=0)

    def scatter_sum(self, rows: np.ndarray, indices: np.ndarray, count: int) -> np.ndarray:
        if rows.shape[1] == 1:  # for few rows, making the sparse matrix would take most of the time
            return np.bincount(indices, rows[:, 0], count).astype(rows.dtype)[:, None]
        from scipy.sparse import csc_array  # slow to load, and only graph networks need it

        ones = np.ones(len(rows), rows.dtype)
        return csc_array((ones, indices, np.arange(len(rows) + 1)), shape=(count, len(rows))) @ rows

    def soft_argmax(self, logits: np.ndarray) -> np.ndarray:
        batch, rows, columns, count = logits.shape
        flat = logits.reshape(batch, -1, count)
        shares = flat - flat.max(axis=1, keepdims=True)
        np.exp(np.maximum(shares, _LEAST_EXPONENT, out=shares), out=shares)
        moments = shares.swapaxes(1, 2) @ cell_centers(rows, columns)  # (B, L, 3)
        return moments[..., :2] / moments[..., 2:]

    def sample(self, features: np.ndarray, points: np.ndarray) -> np.ndarray:
        sides = np.array(features.shape[2:0:-1], np.float32)
        places = np.clip((points + 1) * sides / 2 - 0.5, 0, sides - 1.001)
        x, y = np.moveaxis(places.astype(int), -1, 0)
        across, down = np.moveaxis(places % 1, -1, 0)[..., None]
        batch = np.arange(len(features))[:, None]
        top, bottom = (
            features[batch, row, x] * (1 - across) + features[batch, row, x + 1] * across
            for row in (y, y + 1)
        )
        return top * (1 - down) + bottom * down


def _patches(x: np.ndarray, size: int, stride: int, dilation: int) -> np.ndarray:
    """A (B, H', W', size, size, C) view of the zero-padded map: im2col, before any copy is made."""
    batch, rows, columns, channels = x.shape
    rim = size // 2 * dilation
    padded = np.zeros((batch, rows + 2 * rim, columns + 2 * rim, channels), np.float32)
    padded[:, rim : rim + rows, rim : rim + columns] = x
    picture, row, column, channel = padded.strides
    shape = (batch, -(-rows // stride), -(-columns // stride), size, size, channels)
    steps = (picture, row * stride, column * stride, row * dilation, column * dilation, channel)
    return as_strided(padded, shape, steps, writeable=False)


@lru_cache(16)
def cell_centers(rows: int, columns: int) -> np.ndarray:
    """(rows * columns, 3) homogeneous x, y and 1 of a map's cells, from -1 to 1."""
    y, x = (np.indices((rows, columns)).reshape(2, -1) + 0.5) * [[2 / rows], [2 / columns]] - 1
    return np.column_stack([x, y, np.ones_like(x)]).astype(np.float32)


def load_network(path: StrPath, kind: str, newest_version: int) -> NumpyLayers:
    """The layers in a checkpoint, with its `arrays` and `info`. A file is read once, unless it changes."""
    file = existing_file(path)
    return _load(file, kind, newest_version, file.stat().st_mtime_ns)


@lru_cache(16)
def _load(path: Path, kind: str, newest_version: int, _modified: int) -> NumpyLayers:
    saved = load_checkpoint(path, kind, newest_version)
    return NumpyLayers(saved.arrays, saved.info, path)
