"""The layers that have fused kernels, in plain PyTorch: the reference, and the fallback."""

import torch
from torch import Tensor, nn

from shapelift.mesh.nn.patterns import convolution_terms


def convolve(values: Tensor, pattern: Tensor, weight: Tensor) -> Tensor:
    """The definition: W0 e + W1 Σ e_j + W2 Σ |e_(j+1) - e_j| + W3 Σ |e - e_j|.

    `values` is (F, C); `pattern` is (N, 1 + K), each face e and its K faces e_j in cyclic order;
    `weight` is (D, 4 C), the four matrices side by side. The result is (N, D).
    """
    center, *ring = (values.index_select(0, column) for column in pattern.long().T.contiguous())
    return nn.functional.linear(torch.cat(convolution_terms(center, ring), dim=1), weight)


def normalize_and_rectify(
    values: Tensor, weight: Tensor, bias: Tensor, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    """Batch normalisation and ReLU of (F, C) values, with the batch's mean and variance."""
    variance, mean = torch.var_mean(values.to(weight.dtype), dim=0, correction=0)
    result = ((values - mean) * (variance + eps).rsqrt() * weight + bias).relu()
    return result.to(values.dtype), mean.detach(), variance.detach()


def differentiable_gradients(result: Tensor, inputs: tuple[Tensor, ...], gradient: Tensor) -> list:
    """The backward pass of a definition, as a graph: what a fused layer gives under `create_graph`."""
    wanted = [each for each in inputs if each.requires_grad]
    found = iter(torch.autograd.grad(result, wanted, gradient, create_graph=True))
    return [next(found) if each.requires_grad else None for each in inputs]
