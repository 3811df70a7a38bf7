"""Where networks run, and how their weights become checkpoint arrays."""

import logging
from collections.abc import Mapping

import numpy as np
import torch

from shapelift.core.batch import is_worker
from shapelift.core.errors import ShapeliftError


def choose_device(name: str | torch.device = "auto") -> torch.device:
    """The named device, checked to work. "auto" is CUDA where it works, else the CPU.

    In a batch's workers "auto" is the CPU, since a CUDA context for each would fill the GPU's memory.
    """
    if str(name).lower() == "auto":
        return _usable_gpu() if not is_worker() and torch.cuda.is_available() else torch.device("cpu")
    try:
        return _tried(str(name).lower())
    except (RuntimeError, AssertionError, ImportError) as error:
        message = f"the device '{name}' is not available here. Use `device=cpu`."
        raise ShapeliftError(message, option="device") from error


def _usable_gpu() -> torch.device:
    try:
        return _tried("cuda")
    except RuntimeError:  # PyTorch lists GPUs that its build has no kernels for
        logging.getLogger("shapelift").warning("This PyTorch cannot run on the GPU, so the CPU is used.")
        return torch.device("cpu")


def _tried(name: str) -> torch.device:
    result = torch.ones(2, device=name) + 1
    result.sum().item()  # waits for the kernel, and so for its error
    return result.device


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16; emulating it is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()  # private


def weights_of(network: torch.nn.Module, dtype: torch.dtype = torch.float32) -> dict[str, np.ndarray]:
    """A copy of the network's state, with floating-point tensors as `dtype`."""
    return {
        name: tensor.to("cpu", dtype if tensor.is_floating_point() else None, copy=True).numpy()
        for name, tensor in network.state_dict().items()
    }


def load_weights(network: torch.nn.Module, arrays: Mapping[str, np.ndarray]) -> None:
    try:
        network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    except RuntimeError as error:
        raise ShapeliftError("the weights do not fit this network. Train it again.") from error
