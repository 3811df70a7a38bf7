"""Where networks run, and how their weights become checkpoint arrays."""

from collections.abc import Mapping

import numpy as np
import torch

from shapelift.core.errors import ShapeliftError


def choose_device(name: str | torch.device = "auto") -> torch.device:
    """The named device, checked to work. "auto" is CUDA where there is one, else the CPU."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=str(name).lower()).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ShapeliftError(
            f"the device '{name}' is not available here. Use `device=cpu`.", option="device"
        ) from error


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16; emulating it is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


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
