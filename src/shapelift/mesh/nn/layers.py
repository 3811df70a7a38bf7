"""Pooling, upsampling, normalisation and attention. Each takes a `MeshTensor`, so they chain."""

from typing import Any, Literal

import torch
from torch import Tensor, nn

from shapelift.core.errors import ShapeliftError
from shapelift.mesh.nn import fusion
from shapelift.mesh.nn.compact import NORM_EPSILON
from shapelift.mesh.nn.tensor import MeshTensor, join_faces

_NORM_STATE = ("weight", "bias", "running_mean", "running_var", "num_batches_tracked")


def levels_down(faces: MeshTensor, stride: int | None) -> int:
    """How many levels a stride spans; None is one level of any split."""
    split = faces.topology.split
    for steps in range(faces.level + 1):
        if split**steps == (stride or split):
            return steps
    raise ShapeliftError(
        f"a stride of {stride or split} does not fit level {faces.level} of a 1-to-{split**2} hierarchy. "
        f"Use a power of {split}, or remesh with a greater depth."
    )


class PerFace(nn.Sequential):
    """Applies ordinary modules to the (F, C) values: `PerFace(nn.LayerNorm(32), nn.GELU())`."""

    def forward(self, faces: MeshTensor) -> MeshTensor:
        return faces.with_values(super().forward(faces.values))


class _Pool(nn.Module):
    def __init__(self, stride: int | None = None) -> None:
        """`stride` is the hierarchy's split, which is the default, or a power of it."""
        super().__init__()
        self.stride = stride

    def forward(self, faces: MeshTensor) -> MeshTensor:
        steps = levels_down(faces, self.stride)
        children = faces.values.unflatten(0, (faces.topology.split ** (2 * steps), -1))  # (S, F, C)
        return faces.with_values(self.reduce(children), faces.level - steps)

    def reduce(self, children: Tensor) -> Tensor:
        raise NotImplementedError


class MaxPool(_Pool):
    """Each coarse face takes the largest of its children's values."""

    def reduce(self, children: Tensor) -> Tensor:
        # Seen as a channels-last image, the children get PyTorch's vectorised kernel; max() has none.
        image = children[None].permute(0, 3, 1, 2)  # (1, C, S, F)
        return nn.functional.max_pool2d(image, (len(children), 1)).permute(0, 2, 3, 1).flatten(0, 2)


class MeanPool(_Pool):
    """Each coarse face takes the mean of its children's values."""

    def reduce(self, children: Tensor) -> Tensor:
        return children.sum(dim=0, dtype=children.dtype) / len(children)


class GlobalPool(nn.Module):
    """(B, C): the mean or the maximum over each mesh's faces."""

    def __init__(self, mode: Literal["mean", "max"] = "mean") -> None:
        super().__init__()
        if mode not in ("mean", "max"):
            raise ShapeliftError(f"there is no pooling mode '{mode}'. Use mean or max.")
        self.mode = mode

    def forward(self, faces: MeshTensor) -> Tensor:
        reduce = torch.mean if self.mode == "mean" else torch.amax
        sizes = list(faces.topology.base_sizes)
        return torch.stack([reduce(own, dim=(0, 1)) for own in faces.by_base_face.split(sizes, dim=1)])


class Upsample(nn.Module):
    """One level finer. "nearest" copies each face to its children.

    "bilinear" blends in the neighbours that a child lies towards. For 1-to-4 splits this is the paper's
    rule: a corner child takes half of its parent and a quarter of the two faces beside it.
    """

    def __init__(self, mode: Literal["nearest", "bilinear"] = "nearest") -> None:
        super().__init__()
        if mode not in ("nearest", "bilinear"):
            raise ShapeliftError(f"there is no upsampling mode '{mode}'. Use nearest or bilinear.")
        self.mode = mode

    def forward(self, faces: MeshTensor) -> MeshTensor:
        values, topology = faces.values, faces.topology
        if faces.level + 1 == len(topology.twins):
            raise ShapeliftError(f"level {faces.level} is the finest there is, and cannot be upsampled.")
        if self.mode == "nearest":
            return faces.with_values(values.repeat(topology.split**2, 1), faces.level + 1)
        outside = (0.5 - 1.5 * values.new_tensor(topology.child_centers)).clamp(min=0)  # (S, 3)
        weights = torch.cat([1 - outside.sum(dim=1, keepdim=True), outside], dim=1)
        sources = values.index_select(0, topology.pattern(faces.level, 3, 1).T.ravel().long())  # (4 F, C)
        return faces.with_values((weights @ sources.view(4, -1)).view(-1, values.shape[1]), faces.level + 1)


class BatchNorm(nn.Module):
    """Normalises each channel over all faces of the batch. With `relu`, a ReLU follows in the same pass.

    It wraps a `BatchNorm1d`, which `convert_sync_batchnorm` can replace. Attributes and the keys of the state
    are that layer's own: `weight`, `running_mean` and so on.
    """

    fused = True
    """As for `MeshConv`."""

    def __init__(
        self, channels: int, *, relu: bool = False, eps: float = NORM_EPSILON, momentum: float = 0.1
    ) -> None:
        super().__init__()
        self.norm, self.relu = nn.BatchNorm1d(channels, eps, momentum), relu
        self.register_state_dict_post_hook(_lift_keys)
        self.register_load_state_dict_pre_hook(_lower_keys)

    def __getattr__(self, name: str) -> Any:
        inner = name in (*_NORM_STATE, "eps", "momentum", "num_features")
        return getattr(super().__getattr__("norm"), name) if inner else super().__getattr__(name)

    def forward(self, faces: MeshTensor) -> MeshTensor:
        values, norm = faces.values, self.norm
        fits = type(norm) is nn.BatchNorm1d and norm.training and norm.weight.dtype == torch.float32
        fits = fits and values.shape[1] == norm.num_features and norm.num_features % fusion.WIDTH == 0
        fused = self.fused and self.relu and fits and fusion.supports(values) and fusion.normalization()
        if not (fused and norm.momentum):
            values = norm(values)
            return faces.with_values(values.relu_() if self.relu else values)
        values, mean, variance = fused(values, norm.weight, norm.bias, norm.eps)
        self.running_mean.lerp_(mean, norm.momentum)
        self.running_var.lerp_(variance * (len(values) / max(1, len(values) - 1)), norm.momentum)
        self.num_batches_tracked.add_(1)
        return faces.with_values(values)


def _lift_keys(_: nn.Module, state: dict[str, Tensor], prefix: str, __: Any) -> None:
    for name in _NORM_STATE:
        state[prefix + name] = state.pop(f"{prefix}norm.{name}")


def _lower_keys(_: nn.Module, state: dict[str, Tensor], prefix: str, *__: Any) -> None:
    for name in (each for each in _NORM_STATE if prefix + each in state):
        state[f"{prefix}norm.{name}"] = state.pop(prefix + name)


class InstanceNorm(nn.Module):
    """Normalises each channel over each mesh's own faces, so that meshes do not affect each other."""

    def __init__(self, channels: int, eps: float = 1e-5) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.ones(channels)), nn.Parameter(torch.zeros(channels))
        self.eps, self.mean = eps, GlobalPool("mean")

    def forward(self, faces: MeshTensor) -> MeshTensor:
        centered = faces.values - faces.spread(self.mean(faces)).values
        scale = self.weight * (self.mean(faces.with_values(centered.square())) + self.eps).rsqrt()
        return faces.with_values(centered * faces.spread(scale).values + self.bias)


class SelfAttention(nn.Module):
    """Multi-head self-attention among the faces of each mesh. Its cost is quadratic: use it on the base."""

    def __init__(self, channels: int, heads: int = 4) -> None:
        super().__init__()
        self.norm, self.heads = nn.LayerNorm(channels), heads
        self.inputs, self.output = nn.Linear(channels, 3 * channels), nn.Linear(channels, channels)

    def forward(self, faces: MeshTensor) -> MeshTensor:
        mixed = []
        for own in faces.with_values(self.inputs(self.norm(faces.values))).unbatch():
            queries, keys, values = own.unflatten(1, (3, 1, self.heads, -1)).movedim(0, 3)  # (1, H, F, C / H)
            mixed.append(nn.functional.scaled_dot_product_attention(queries, keys, values)[0].movedim(1, 0))
        return faces.with_values(self.output(join_faces(mixed, faces.topology).flatten(1)))


class ToVertices(nn.Module):
    """(V, C): the mean over the faces round each vertex of the finest level, one mesh after another."""

    def forward(self, faces: MeshTensor) -> Tensor:
        values, corners = faces.values, faces.topology.corners
        if corners is None or len(corners) != len(values):
            raise ShapeliftError("only the finest level knows its vertices. Upsample to it first.")
        count, corners = sum(faces.topology.vertex_counts), corners.long()
        total = values.new_zeros(count, values.shape[1])
        for column in corners.T:
            total = total.index_add(0, column, values)
        return total / torch.bincount(corners.ravel(), minlength=count).clamp(min=1)[:, None]
