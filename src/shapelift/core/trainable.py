"""`core.inference.Layers` in PyTorch, for training."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from shapelift.core.inference import NORM_EPSILON, cell_centers, plain_attention
from shapelift.core.muon import muon
from shapelift.core.training import Optimizers, Schedule

_TABLE_SPREAD = 0.05


class Trainable(nn.Module):
    """A network written over `Layers`. A first call, on the `example` inputs, creates its parameters."""

    def __init__(self, network: Callable[..., Any], *example: Any, **options: Any) -> None:
        super().__init__()
        self.network = network
        self.filters, self.tables, self.norms = nn.ParameterDict(), nn.ParameterDict(), nn.ModuleDict()
        with torch.no_grad():
            self.eval()(*example, **options)

    def forward(self, *inputs: Any, **options: Any) -> Any:
        return self.network(self, *inputs, **options)

    def conv(
        self, name: str, x: Tensor, width: int, size: int = 3, stride: int = 1, dilation: int = 1
    ) -> Tensor:
        key, inputs = _key(name), size * size * x.shape[-1]
        if key not in self.filters:
            self.filters[key] = torch.randn(width, inputs) / inputs**0.5
            self.norms[key] = nn.BatchNorm2d(width).train(self.training)
        weight = self.filters[key].view(width, size, size, -1).permute(0, 3, 1, 2)
        y = functional.conv2d(x.permute(0, 3, 1, 2), weight, None, stride, size // 2 * dilation, dilation)
        return self.norms[key](y).permute(0, 2, 3, 1)

    def linear(self, name: str, x: Tensor, width: int) -> Tensor:
        weight = self.table(f"{name}.weight", x.shape[-1], width)
        return functional.linear(x, weight.T, self.table(f"{name}.bias", width))

    def table(self, name: str, *shape: int) -> Tensor:
        if _key(name) not in self.tables:
            self.tables[_key(name)] = _TABLE_SPREAD * torch.randn(shape)
        table = self.tables[_key(name)]
        device = table.device.type
        return table.to(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) else table

    def constant(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(next(self.parameters(), torch.empty(0)).device)

    def empty(self, like: Tensor, *shape: int) -> Tensor:
        return like.new_empty(shape)

    def numpy(self, x: Tensor) -> np.ndarray:
        return x.detach().cpu().numpy()

    def relu(self, x: Tensor) -> Tensor:
        return x.relu_()

    def layer_norm(self, x: Tensor, epsilon: float = NORM_EPSILON) -> Tensor:
        return functional.layer_norm(x, x.shape[-1:], eps=epsilon)

    def softmax(self, x: Tensor) -> Tensor:
        return x.softmax(-1)

    def attention(
        self, query: Tensor, key: Tensor, value: Tensor, present: Tensor | None, causal: bool
    ) -> Tensor:
        if query.is_cpu and query.requires_grad and query.dtype == torch.bfloat16:
            # The fused kernel's backward pass is several times slower in this one case.
            return plain_attention(self, query, key, value, present, causal)
        mask = None if present is None else present[:, None, None, :]
        return functional.scaled_dot_product_attention(query, key, value, mask, is_causal=causal)

    def dropout(self, x: Tensor, rate: float) -> Tensor:
        return functional.dropout(x, rate, self.training)

    def concatenate(self, parts: Sequence[Tensor]) -> Tensor:
        return torch.cat(list(parts), dim=-1)

    def upsample(self, x: Tensor, factor: int = 2) -> Tensor:
        return functional.interpolate(x.permute(0, 3, 1, 2), scale_factor=factor).permute(0, 2, 3, 1)

    def gather(self, rows: Tensor, indices: Tensor) -> Tensor:
        return rows.index_select(0, indices)

    def scatter_sum(self, rows: Tensor, indices: Tensor, count: int) -> Tensor:
        return rows.new_zeros(count, rows.shape[1]).index_add_(0, indices, rows)

    def soft_argmax(self, logits: Tensor) -> Tensor:
        centers = torch.tensor(cell_centers(*logits.shape[1:3]), device=logits.device)
        with torch.autocast(logits.device.type, enabled=False):
            cells = logits.flatten(1, 2).float()
            sums = centers.T @ (cells - cells.detach().amax(1, keepdim=True)).exp_()
            return (sums[:, :2] / sums[:, 2:]).mT

    def sample(self, features: Tensor, points: Tensor) -> Tensor:
        grid = points.detach()[:, None]  # (B, 1, L, 2)
        planes = features.permute(0, 3, 1, 2).contiguous().float()
        return functional.grid_sample(planes, grid, padding_mode="border", align_corners=False)[:, :, 0].mT

    def folded(self, dtype: torch.dtype = torch.float16) -> dict[str, np.ndarray]:
        """The arrays for `NumpyLayers`, with each batch normalisation folded into its filter."""
        arrays = dict(self.tables.items())
        for key, weight in self.filters.items():
            norm: Any = self.norms[key]
            gain = norm.weight / (norm.running_var + norm.eps).sqrt()
            arrays[f"{key}/weight"] = weight.T * gain
            arrays[f"{key}/bias"] = norm.bias - gain * norm.running_mean
        return {
            key.replace("/", "."): array.detach().to("cpu", dtype, copy=True).numpy()
            for key, array in arrays.items()
        }


def muon_and_adam(network: Any, schedule: Schedule) -> Optimizers:
    """Muon for a `Trainable`'s filters, which reaches a given loss in fewer samples than Adam does."""
    return muon(network, schedule, list(network.filters.parameters()))


def _key(name: str) -> str:
    return name.replace(".", "/")  # a dot would name a submodule
