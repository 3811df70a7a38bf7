"""The landmarker's layers in PyTorch, for training."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from shapelift.core.muon import muon
from shapelift.core.training import Optimizers, Schedule


class Trainable(nn.Module):
    """One of `landmarker.networks`, whose parameters come into being as a first call asks for them."""

    def __init__(self, network: Callable[..., Any], side: int) -> None:
        super().__init__()
        self.network = network
        self.filters, self.tables, self.norms = nn.ParameterDict(), nn.ParameterDict(), nn.ModuleDict()
        self.eval()(torch.zeros(1, side, side, 3))

    def forward(self, pictures: torch.Tensor) -> Any:
        return self.network(self, pictures)

    def conv(self, name: str, x: torch.Tensor, width: int, size: int = 3, stride: int = 1) -> torch.Tensor:
        key, inputs = _key(name), size * size * x.shape[-1]
        if key not in self.filters:
            self.filters[key] = torch.randn(width, inputs) / inputs**0.5
            self.norms[key] = nn.BatchNorm2d(width).train(self.training)
        weight = self.filters[key].view(width, size, size, -1).permute(0, 3, 1, 2)
        y = functional.conv2d(x.permute(0, 3, 1, 2), weight, None, stride, size // 2)
        return self.norms[key](y).permute(0, 2, 3, 1)

    def linear(self, name: str, x: torch.Tensor, width: int) -> torch.Tensor:
        weight = self.table(f"{name}.weight", x.shape[-1], width)
        return functional.linear(x, weight.T, self.table(f"{name}.bias", width))

    def table(self, name: str, *shape: int) -> torch.Tensor:
        if _key(name) not in self.tables:
            self.tables[_key(name)] = 0.05 * torch.randn(shape)
        table = self.tables[_key(name)]
        device = table.device.type
        return table.to(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) else table

    def relu(self, x: torch.Tensor) -> torch.Tensor:
        return x.relu_()

    def locate(self, logits: torch.Tensor) -> torch.Tensor:
        side = logits.shape[1]
        steps = (torch.arange(side, device=logits.device) + 0.5) * 2 / side - 1
        with torch.autocast(logits.device.type, enabled=False):
            shares = logits.flatten(1, 2).float().softmax(1)  # (B, H W, L)
            return (torch.cartesian_prod(steps, steps).flip(1).T @ shares).mT

    def sample(self, features: torch.Tensor, points: torch.Tensor) -> torch.Tensor:
        grid = points.detach()[:, None]  # (B, 1, L, 2)
        planes = features.permute(0, 3, 1, 2).contiguous().float()
        return functional.grid_sample(planes, grid, padding_mode="border", align_corners=False)[:, :, 0].mT

    def inherit(self, other: "Trainable") -> None:
        """Take every weight of `other` that has the same shape here."""
        own = self.state_dict()
        self.load_state_dict(
            {key: x for key, x in other.state_dict().items() if x.shape == own[key].shape}, False
        )

    def folded(self) -> dict[str, np.ndarray]:
        """Half-precision arrays for `NumpyLayers`, with each normalisation folded into its filter."""
        arrays = {key: table.detach() for key, table in self.tables.items()}
        for key, weight in self.filters.items():
            norm = self.norms[key]
            gain = (norm.weight / (norm.running_var + norm.eps).sqrt()).detach()
            arrays[f"{key}/weight"] = weight.detach().T * gain
            arrays[f"{key}/bias"] = norm.bias.detach() - gain * norm.running_mean
        return {key.replace("/", "."): array.half().cpu().numpy() for key, array in arrays.items()}


def muon_and_adam(network: nn.Module, schedule: Schedule) -> Optimizers:
    """Orthogonalised steps for the filters, which reach a given loss in fewer samples than Adam's."""
    return muon(network, schedule, list(network.filters.parameters()))


def _key(name: str) -> str:
    return name.replace(".", "/")  # a dot would name a submodule
