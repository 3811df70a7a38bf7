"""The order-invariant convolution of SubdivNet."""

import math

import torch
from torch import Tensor, nn

from shapelift.core.errors import ShapeliftError
from shapelift.mesh.nn import fusion
from shapelift.mesh.nn.definitions import convolve
from shapelift.mesh.nn.layers import levels_down
from shapelift.mesh.nn.patterns import check_pattern
from shapelift.mesh.nn.tensor import MeshTensor


class MeshConv(nn.Module):
    """Convolution over faces. Kernel size 1 is a linear map of each face.

    Beyond a boundary, the face at the boundary stands in. A `stride` evaluates at the central children
    only, and so moves to a coarser level: it is the hierarchy's split, or a power of it. Where the split
    is a multiple of 3, six children meet at the centre, and their mean is taken.
    """

    fused = True
    """Use the compiled kernels on a CPU."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int = 3,
        *,
        dilation: int = 1,
        stride: int = 1,
        bias: bool = True,
    ) -> None:
        super().__init__()
        check_pattern(kernel_size, dilation)
        self.in_channels, self.out_channels = in_channels, out_channels
        self.kernel_size, self.dilation, self.stride = kernel_size, dilation, stride
        inputs = in_channels * (1 if kernel_size == 1 else 4)
        bound = 1 / math.sqrt(inputs)
        self.weight = nn.Parameter(torch.empty(out_channels, inputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(out_channels)) if bias else None

    def forward(self, faces: MeshTensor) -> MeshTensor:
        values, topology = faces.values, faces.topology
        if values.shape[1] != self.in_channels:
            raise ShapeliftError(
                f"this convolution takes {self.in_channels} channels, not {values.shape[1]}."
            )
        device = "cuda" if values.is_cuda else "cpu"
        if torch.is_autocast_enabled(device) and values.dtype == torch.float32:
            values = values.to(torch.get_autocast_dtype(device))  # before the gathers, which then move less
        steps = levels_down(faces, self.stride)
        if self.kernel_size == 1:
            result = nn.functional.linear(_central(values, topology.child_centers, steps), self.weight)
        else:
            pattern = topology.pattern(faces.level, self.kernel_size, self.dilation)
            method = (self.fused and fusion.supports(values) and fusion.convolution()) or convolve
            result = method(values, _central(pattern, topology.child_centers, steps), self.weight)
        coarse_count = len(topology.twins[faces.level - steps]) // 3
        if len(result) > coarse_count:
            result = result.unflatten(0, (-1, coarse_count)).mean(dim=0)
        if self.bias is not None:
            result = result + self.bias.to(result.dtype)
        return faces.with_values(result, faces.level - steps)

    def extra_repr(self) -> str:
        return (
            f"{self.in_channels}, {self.out_channels}, kernel_size={self.kernel_size}, "
            f"dilation={self.dilation}, stride={self.stride}, bias={self.bias is not None}"
        )


def _central(rows: Tensor, centers: list[list[float]], steps: int) -> Tensor:
    """The rows of the children at their parents' centres, `steps` times over."""
    if steps == 0:
        return rows
    spread = [round(sum(weight**2 for weight in center), 9) for center in centers]
    children = rows.unflatten(0, (len(centers), -1))
    central = [children[c] for c in range(len(centers)) if spread[c] == min(spread)]
    return torch.cat([_central(child, centers, steps - 1) for child in central])
