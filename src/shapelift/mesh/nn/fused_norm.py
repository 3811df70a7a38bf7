"""Batch normalisation and ReLU on a CPU while training, in two passes each way."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from shapelift.core.jit import bare_kernel
from shapelift.mesh.nn.definitions import differentiable_gradients, normalize_and_rectify
from shapelift.mesh.nn.fusion import WIDTH
from shapelift.mesh.nn.simd import as_array, load, store, where_positive, zeros

_BLOCK_ROWS = 128  # partial sums keep float32 accurate, and a block in cache while its columns are read


def fused_normalize(
    values: Tensor, weight: Tensor, bias: Tensor, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    """Equals `normalize_and_rectify`, where WIDTH divides the number of channels."""
    return _Normalization.apply(values.contiguous(), weight, bias, eps)


class _Normalization(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, values: Tensor, weight: Tensor, bias: Tensor, eps: float
    ) -> tuple[Tensor, Tensor, Tensor]:
        # Moments about a rough mean lose no digits to cancellation.
        origin = values[:: 1 + len(values) // 16].float().mean(dim=0, keepdim=True).numpy()
        sums = np.zeros((2, values.shape[1]), np.float32)
        _moments(as_array(values), origin, sums)
        offset, square = sums / len(values)
        mean, variance = origin[0] + offset, np.maximum(square - offset**2, 0)
        context.inverse_deviation = (variance + eps) ** -0.5
        context.map = np.stack([mean, as_array(weight) * context.inverse_deviation, as_array(bias)])
        result = torch.empty_like(values)
        _apply(as_array(values), context.map, as_array(result))
        context.save_for_backward(values, weight, bias)
        context.eps = eps
        statistics = torch.from_numpy(mean), torch.from_numpy(variance)
        context.mark_non_differentiable(*statistics)
        return result, *statistics

    @staticmethod
    def backward(context: Any, gradient: Tensor, *_: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        if torch.is_grad_enabled():
            values, weight, bias = (each.view_as(each) for each in context.saved_tensors)
            result = normalize_and_rectify(values, weight, bias, context.eps)[0]
            of_values, of_weight, of_bias = differentiable_gradients(result, (values, weight, bias), gradient)
            return of_values, of_weight, of_bias, None
        values, gradient = context.saved_tensors[0], gradient.contiguous()
        sums = np.zeros((2, values.shape[1]), np.float32)
        _gradient_sums(as_array(values), context.map, as_array(gradient), sums)
        of_bias, of_weight = sums[0], sums[1] * context.inverse_deviation
        drift = np.stack([of_bias, of_weight * context.inverse_deviation]) / len(values)
        of_values = torch.empty_like(values)
        _gradient(as_array(values), context.map, as_array(gradient), drift, as_array(of_values))
        return of_values, torch.from_numpy(of_weight), torch.from_numpy(of_bias), None


@bare_kernel
def _moments(values: np.ndarray, origin: np.ndarray, sums: np.ndarray) -> None:
    for start in range(0, len(values), _BLOCK_ROWS):
        for c in range(0, values.shape[1], WIDTH):
            center, first, second = load(origin, 0, c), zeros(), zeros()
            for row in range(start, min(start + _BLOCK_ROWS, len(values))):
                offset = load(values, row, c) - center
                first, second = first + offset, second + offset * offset
            store(sums, 0, c, load(sums, 0, c) + first)
            store(sums, 1, c, load(sums, 1, c) + second)


@bare_kernel
def _apply(values: np.ndarray, affine: np.ndarray, result: np.ndarray) -> None:
    """The rows of `affine` are the mean, the scale and the bias."""
    for row in range(len(values)):
        for c in range(0, values.shape[1], WIDTH):
            normal = (load(values, row, c) - load(affine, 0, c)) * load(affine, 1, c) + load(affine, 2, c)
            store(result, row, c, where_positive(normal, normal))


@bare_kernel
def _gradient_sums(values: np.ndarray, affine: np.ndarray, gradient: np.ndarray, sums: np.ndarray) -> None:
    for start in range(0, len(values), _BLOCK_ROWS):
        for c in range(0, values.shape[1], WIDTH):
            mean, scale, bias = load(affine, 0, c), load(affine, 1, c), load(affine, 2, c)
            first = second = zeros()
            for row in range(start, min(start + _BLOCK_ROWS, len(values))):
                offset = load(values, row, c) - mean
                passed = where_positive(offset * scale + bias, load(gradient, row, c))
                first, second = first + passed, second + passed * offset
            store(sums, 0, c, load(sums, 0, c) + first)
            store(sums, 1, c, load(sums, 1, c) + second)


@bare_kernel
def _gradient(
    values: np.ndarray, affine: np.ndarray, gradient: np.ndarray, drift: np.ndarray, result: np.ndarray
) -> None:
    """The rows of `drift` are what reaches each value through the batch's mean and through its variance."""
    for row in range(len(values)):
        for c in range(0, values.shape[1], WIDTH):
            offset, scale = load(values, row, c) - load(affine, 0, c), load(affine, 1, c)
            passed = where_positive(offset * scale + load(affine, 2, c), load(gradient, row, c))
            store(result, row, c, scale * (passed - load(drift, 0, c) - offset * load(drift, 1, c)))
