"""The guard round the fused kernels, which rest on private interfaces of Numba, llvmlite and PyTorch.

Each is compared with its definition once a process. One that fails to load, to compile or to agree is left
unused, and the layer computes the definition instead.
"""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module
from typing import Any

import torch
from torch import Tensor

from shapelift.mesh.nn import definitions

WIDTH = 16
"""Channels that a kernel handles at once."""

Layer = Callable[..., Any]
_in_torch_func = getattr(torch._C, "_are_functorch_transforms_active", lambda: False)


def supports(values: Tensor) -> bool:
    """Whether kernels may run on `values`. torch.compile and torch.func need the plain formulas."""
    return (
        not torch.compiler.is_compiling()
        and not _in_torch_func()
        and values.is_cpu
        and values.dtype in (torch.float32, torch.bfloat16)
    )


@cache
def convolution() -> Layer | None:
    """The fused `definitions.convolve`, if it works here."""

    def run(layer: Layer, values: Tensor) -> Tensor:
        pattern = (7 * torch.arange(32, dtype=torch.int32) % 12).view(8, 4)
        return layer(values, pattern, values.detach().view(3, -1))

    return _checked("fused_convolution", "fused_convolve", definitions.convolve, run)


@cache
def normalization() -> Layer | None:
    """The fused `definitions.normalize_and_rectify`, if it works here."""

    def run(layer: Layer, values: Tensor) -> Tensor:
        return layer(values, values.detach()[0], values.detach()[1], 1e-5)[0]

    return _checked("fused_norm", "fused_normalize", definitions.normalize_and_rectify, run)


def _checked(
    module: str, name: str, definition: Layer, run: Callable[[Layer, Tensor], Tensor]
) -> Layer | None:
    def outcome(layer: Layer) -> tuple[Tensor, Tensor]:
        values = torch.arange(12 * WIDTH, dtype=torch.float32).square().sin().view(12, -1).requires_grad_()
        result = run(layer, values)
        return result, torch.autograd.grad(result, values, result.detach().cos())[0]

    def check() -> Layer:
        fused = getattr(import_module(f"shapelift.mesh.nn.{module}"), name)
        if not all(
            torch.allclose(a, b, atol=1e-3) for a, b in zip(outcome(fused), outcome(definition), strict=True)
        ):
            raise ArithmeticError("its result is wrong")
        return fused

    # A new thread is free of the caller's modes: no_grad, autocast, checkpointing.
    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(check).result()
        except Exception as error:  # a changed interface may raise anything
            cause = str(error).partition("\n")[0][:120]
            logging.getLogger("shapelift").warning(
                f"A fused mesh layer does not work with this Numba and PyTorch ({cause}). "
                "Results are the same without it, at about half the speed."
            )
            return None
