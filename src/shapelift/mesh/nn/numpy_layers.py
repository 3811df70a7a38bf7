"""The kit of the compact networks in NumPy, for trained weights and one mesh of 1-to-4 splits.

Values are (F, C) float32 on a level of F faces, or (1, C) for the whole mesh. A layer's parts and arrays
have the names that they have in PyTorch.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.mesh.nn.compact import NORM_EPSILON, Kit
from shapelift.mesh.nn.patterns import convolution_terms, pattern_columns

Weights = Mapping[str, np.ndarray]
Rings = Callable[[int, int, int], list[np.ndarray]]
"""From a level's number of faces, a kernel size and a dilation: the (F,) columns of the faces round each."""

_BAND_FLOATS = 1 << 14  # of each term at a time, so that all stay in the cache


def rings_of(twins: Sequence[np.ndarray]) -> Rings:
    """For the `closed_twins` of a mesh's levels."""
    levels = {len(each) // 3: each for each in twins}
    return cache(lambda count, *kernel: pattern_columns(levels[count], np.arange(count), *kernel)[1:])


def weight_of(weights: Weights, name: str, *shape: int) -> np.ndarray:
    if name not in weights or weights[name].shape != shape:
        raise ShapeliftError("the weights do not fit this network. Train it again.")
    return weights[name]


class Layer:
    def load(self, weights: Weights, name: str) -> None:
        """Take the arrays whose names begin with `name`."""

    def __call__(self, x: np.ndarray, rings: Rings) -> np.ndarray:
        return x


class Chain(Layer):
    def __init__(self, *parts: Layer) -> None:
        self.parts = parts

    def load(self, weights: Weights, name: str) -> None:
        for index, part in enumerate(self.parts):
            part.load(weights, f"{name}.{index}")

    def __call__(self, x: np.ndarray, rings: Rings) -> np.ndarray:
        for part in self.parts:
            x = part(x, rings)
        return x


class Residual(Layer):
    def __init__(self, branch: Layer) -> None:
        self.branch = branch

    def load(self, weights: Weights, name: str) -> None:
        self.branch.load(weights, f"{name}.branch")

    def __call__(self, x: np.ndarray, rings: Rings) -> np.ndarray:
        return self.branch(x, rings) + x


class Linear(Layer):
    def __init__(self, inputs: int, outputs: int) -> None:
        self.inputs, self.outputs = inputs, outputs

    def load(self, weights: Weights, name: str) -> None:
        self.weight = weight_of(weights, f"{name}.weight", self.outputs, self.inputs).T
        self.bias = weight_of(weights, f"{name}.bias", self.outputs)

    def __call__(self, x: np.ndarray, rings: Rings) -> np.ndarray:
        return x @ self.weight + self.bias


class Block(Layer):
    """The normalisation is folded into the convolution."""

    def __init__(self, inputs: int, outputs: int, size: int = 3, *, dilation: int = 1) -> None:
        self.inputs, self.outputs, self.size, self.dilation = inputs, outputs, size, dilation

    def load(self, weights: Weights, name: str) -> None:
        gain, bias, mean, variance = (
            weight_of(weights, f"{name}.1.{each}", self.outputs)
            for each in ("weight", "bias", "running_mean", "running_var")
        )
        gain, terms = gain / np.sqrt(variance + NORM_EPSILON), 1 if self.size == 1 else 4
        self.weight = weight_of(weights, f"{name}.0.weight", self.outputs, terms * self.inputs).T * gain
        self.bias = bias - gain * mean

    def __call__(self, x: np.ndarray, rings: Rings) -> np.ndarray:
        y = x @ self.weight if self.size == 1 else self._convolved(x, rings(len(x), self.size, self.dilation))
        y += self.bias
        return np.maximum(y, 0, out=y)

    def _convolved(self, x: np.ndarray, ring: list[np.ndarray]) -> np.ndarray:
        y, band = np.empty((len(x), self.outputs), np.float32), _BAND_FLOATS // self.inputs
        for start in range(0, len(x), band):
            rows = slice(start, start + band)
            terms = convolution_terms(x[rows], [x.take(column[rows], axis=0) for column in ring])
            np.matmul(np.concatenate(terms, axis=1), self.weight, out=y[rows])
        return y


class MaxPool(Layer):
    def __call__(self, x: np.ndarray, rings: Rings) -> np.ndarray:
        return x.reshape(4, -1, x.shape[1]).max(axis=0)


class Upsample(Layer):
    def __call__(self, x: np.ndarray, rings: Rings) -> np.ndarray:
        return np.tile(x, (4, 1))


class MeanAndMax(Layer):
    def __call__(self, x: np.ndarray, rings: Rings) -> np.ndarray:
        return np.concatenate([x.mean(axis=0), x.max(axis=0)])[None]


NUMPY = Kit(
    sequence=Chain,
    residual=Residual,
    block=Block,
    face_linear=Linear,
    max_pool=MaxPool,
    upsample=Upsample,
    mean_and_max=MeanAndMax,
    linear=Linear,
    dropout=lambda _: Layer(),
    whole_mesh=Chain,  # its one row is broadcast to the faces
)
