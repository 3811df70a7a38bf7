"""The convolution on a CPU: the four terms in one pass, a block of faces at a time.

Only the input is kept for the backward pass, which forms the terms again.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from shapelift.core.jit import bare_kernel
from shapelift.mesh.nn.definitions import convolve, differentiable_gradients
from shapelift.mesh.nn.fusion import WIDTH
from shapelift.mesh.nn.simd import as_array, load, magnitude, store, where_positive, zeros

_BLOCK_BYTES = 1 << 21  # of terms, for each thread: they should still be in cache when they are multiplied


def fused_convolve(values: Tensor, pattern: Tensor, weight: Tensor) -> Tensor:
    """Equals `convolve`, in the dtype of `values`."""
    if missing := -values.shape[1] % WIDTH:
        values = torch.nn.functional.pad(values, (0, missing))
        weight = torch.nn.functional.pad(weight.unflatten(1, (4, -1)), (0, missing)).flatten(1)
    with torch.autocast("cpu", enabled=False):
        return _Convolution.apply(values.contiguous(), pattern.contiguous(), weight)


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, pattern: Tensor, weight: Tensor) -> Tensor:
        context.save_for_backward(values, pattern, weight)
        weight = weight.to(values.dtype)
        result = values.new_empty(len(pattern), len(weight))
        for rows, terms in _blocks_of_terms(values, pattern):
            result[rows] = _product(terms, weight.T)
        return result

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, Tensor]:
        values, pattern, weight = context.saved_tensors
        if torch.is_grad_enabled():
            values, weight = values.view_as(values), weight.view_as(weight)  # one may derive from the other
            result = convolve(values, pattern, weight.to(values.dtype))
            of_values, of_weight = differentiable_gradients(result, (values, weight), gradient)
            return of_values, None, of_weight
        gradient, weight = gradient.contiguous(), weight.to(values.dtype)
        of_values, of_weight = (torch.zeros_like(each, dtype=torch.float32) for each in (values, weight))
        for rows, terms in _blocks_of_terms(values, pattern):
            of_weight += _product(gradient[rows].T, terms)
            of_terms = _product(gradient[rows], weight)
            _scatter(as_array(values), pattern.numpy()[rows], as_array(of_terms), of_values.numpy())
        return of_values.to(values.dtype), None, of_weight


def _product(left: Tensor, right: Tensor) -> Tensor:
    """PyTorch gives float32 products to MKL, which runs at half of oneDNN's rate on AMD's AVX-512."""
    return _onednn(left, right) if left.dtype == torch.float32 and _prefers_onednn() else left @ right


def _onednn(left: Tensor, right: Tensor) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(left, right.T, None, "none", [], "")


@cache
def _prefers_onednn() -> bool:
    """The operator is private, so it is tried first."""
    left = torch.arange(6, dtype=torch.float32).view(2, 3)
    try:
        fast = torch.backends.cpu.get_cpu_capability() == "AVX512"
        return fast and torch.equal(_onednn(left, left.T), left @ left.T)
    except (AttributeError, RuntimeError, TypeError):
        return False


def _blocks_of_terms(values: Tensor, pattern: Tensor) -> Iterator[tuple[slice, Tensor]]:
    width = 4 * values.shape[1]
    size = max(256, _BLOCK_BYTES * torch.get_num_threads() // (width * values.element_size()))
    buffer = values.new_empty(min(size, len(pattern)), width)
    for start in range(0, len(pattern), size):
        rows, terms = slice(start, start + size), buffer[: len(pattern) - start]
        _gather(as_array(values), pattern.numpy()[rows], as_array(terms))
        yield rows, terms


@bare_kernel
def _gather(values: np.ndarray, pattern: np.ndarray, terms: np.ndarray) -> None:
    channels, last = values.shape[1], pattern.shape[1] - 1
    for row in range(len(pattern)):
        for c in range(0, channels, WIDTH):
            center, before = load(values, pattern[row, 0], c), load(values, pattern[row, last], c)
            total = around = across = zeros()
            for k in range(1, last + 1):
                here = load(values, pattern[row, k], c)
                total = total + here
                around = around + magnitude(here - before)
                across = across + magnitude(here - center)
                before = here
            store(terms, row, c, center)
            store(terms, row, c + channels, total)
            store(terms, row, c + 2 * channels, around)
            store(terms, row, c + 3 * channels, across)


@bare_kernel
def _scatter(values: np.ndarray, pattern: np.ndarray, of_terms: np.ndarray, of_values: np.ndarray) -> None:
    """Add the gradient of `_gather` to `of_values`."""
    channels, last = values.shape[1], pattern.shape[1] - 1
    for row in range(len(pattern)):
        for c in range(0, channels, WIDTH):
            of_center, of_total = load(of_terms, row, c), load(of_terms, row, c + channels)
            of_around, of_across = (
                load(of_terms, row, c + 2 * channels),
                load(of_terms, row, c + 3 * channels),
            )
            center, before = load(values, pattern[row, 0], c), load(values, pattern[row, last], c)
            here = load(values, pattern[row, 1], c)
            arriving = where_positive(here - before, of_around) - where_positive(before - here, of_around)
            for k in range(1, last + 1):
                face, after = pattern[row, k], load(values, pattern[row, k + 1 if k < last else 1], c)
                leaving = where_positive(after - here, of_around) - where_positive(here - after, of_around)
                outward = where_positive(here - center, of_across) - where_positive(center - here, of_across)
                store(
                    of_values, face, c, load(of_values, face, c) + (of_total + outward + arriving - leaving)
                )
                of_center, here, arriving = of_center - outward, after, leaving
            store(of_values, pattern[row, 0], c, load(of_values, pattern[row, 0], c) + of_center)
