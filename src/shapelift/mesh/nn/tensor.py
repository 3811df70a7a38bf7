"""Features on the faces of a batch of subdivision hierarchies.

A batch is one mesh in B pieces. Its base faces are those of each mesh in turn, and on every level child c
of face i is face i + c F, as in a single hierarchy. Nothing is padded, and pooling is a reshape.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from shapelift.core.errors import ShapeliftError
from shapelift.core.mesh import Mesh
from shapelift.mesh.nn.patterns import closed_twins, pattern_columns
from shapelift.mesh.subdivision import child_corners


@dataclass(frozen=True, eq=False)
class Topology:
    """The connectivity of every level of a batch."""

    twins: tuple[Tensor, ...]
    """(3 F,) int32 for each level, coarse to fine; a halfedge on a boundary is its own twin."""
    base_sizes: tuple[int, ...]
    """The number of base faces of each mesh."""
    owners: Tensor
    """(F,) the mesh that each base face belongs to."""
    split: int = 2
    """Each face has split² children."""
    corners: Tensor | None = None
    """(F, 3) the vertices of the finest level's faces. Each mesh's vertices follow those of the last."""
    vertex_counts: tuple[int, ...] = ()
    """The number of vertices of each mesh's finest level."""
    _patterns: dict[tuple[int, int, int], Tensor] = field(default_factory=dict, repr=False)
    child_centers: list[list[float]] = field(init=False, repr=False)
    """(split², 3) barycentric coordinates of each child's centre: plain numbers, for torch.compile."""

    def __post_init__(self) -> None:
        centers = child_corners(self.split).mean(axis=1) / self.split
        object.__setattr__(self, "child_centers", centers.tolist())

    @classmethod
    def of_twins(
        cls, twins: Sequence[np.ndarray], split: int = 2, faces: np.ndarray | None = None
    ) -> "Topology":
        """One mesh, from the `closed_twins` of its levels and the (F, 3) `faces` of the finest."""
        base = len(twins[0]) // 3
        if any(len(each) != 3 * base * split ** (2 * level) for level, each in enumerate(twins)):
            raise ShapeliftError(f"each level needs {split**2} times the faces of the last. Use remesh().")
        corners, counts = (None, ()) if faces is None else (torch.tensor(faces), (int(faces.max()) + 1,))
        owners = torch.zeros(base, dtype=torch.long)
        return cls(tuple(map(torch.from_numpy, twins)), (base,), owners, split, corners, counts)

    @classmethod
    def join(cls, parts: Sequence["Topology"]) -> "Topology":
        if len({(len(part.twins), part.split) for part in parts}) != 1:
            raise ShapeliftError("the meshes of a batch differ in depth or split. Remesh them alike.")
        counts = [len(part.owners) for part in parts]
        total, starts = sum(counts), np.cumsum([0, *counts]).tolist()
        twins = []
        for level in zip(*(part.twins for part in parts), strict=True):
            moved = [
                (own + own // (3 * count) * (3 * (total - count)) + 3 * start).view(-1, 3 * count)
                for own, count, start in zip(level, counts, starts, strict=False)
            ]
            twins.append(torch.cat(moved, dim=1).ravel())
        sizes = tuple(size for part in parts for size in part.base_sizes)
        owners = torch.repeat_interleave(torch.tensor(sizes, device=twins[0].device))
        joined = cls(tuple(twins), sizes, owners, parts[0].split)
        firsts = np.cumsum([0, *(sum(part.vertex_counts) for part in parts)]).tolist()
        corners = [
            p.corners + first for p, first in zip(parts, firsts, strict=False) if p.corners is not None
        ]
        if len(corners) < len(parts):
            return joined
        vertex_counts = tuple(count for part in parts for count in part.vertex_counts)
        return cls(joined.twins, sizes, owners, joined.split, join_faces(corners, joined), vertex_counts)

    def to(self, device: torch.device | str, non_blocking: bool = False) -> "Topology":
        if torch.device(device) == self.owners.device:
            return self  # with the patterns that it has worked out
        return self._with(lambda indices: indices.to(device, non_blocking=non_blocking))

    def pin_memory(self) -> "Topology":
        return self._with(Tensor.pin_memory)

    def _with(self, move: Callable[[Tensor], Tensor]) -> "Topology":
        twins, corners = tuple(map(move, self.twins)), None if self.corners is None else move(self.corners)
        return Topology(twins, self.base_sizes, move(self.owners), self.split, corners, self.vertex_counts)

    def pattern(self, level: int, kernel_size: int, dilation: int) -> Tensor:
        """(F, 1 + K) int32: each face of a level, and the K faces round it that a kernel reads."""
        key, twins = (level, kernel_size, dilation), self.twins[level]
        if not torch.compiler.is_compiling() and key in self._patterns:
            return self._patterns[key]
        centers = torch.arange(len(twins) // 3, dtype=twins.dtype, device=twins.device)
        pattern = torch.stack(pattern_columns(twins, centers, kernel_size, dilation), dim=1)
        if not torch.compiler.is_compiling():
            self._patterns[key] = pattern
        return pattern


def _on_values(function: Callable[..., Any], swapped: bool = False) -> Callable[..., "MeshTensor"]:
    """A method of `MeshTensor` that applies `function` to its values."""

    def method(self: "MeshTensor", *others: Any, **options: Any) -> "MeshTensor":
        arguments = [self.values, *self._unwrapped(others)]
        return self.with_values(function(*(arguments[::-1] if swapped else arguments), **options))

    return method


@dataclass(frozen=True, eq=False)
class MeshTensor:
    """C channels on each face of one level of a batch.

    Arithmetic, and PyTorch's functions and modules, act on the values. A result that still has a row for
    each face is a `MeshTensor` again.
    """

    values: Tensor
    """(F, C)."""
    topology: Topology
    level: int
    """0 is the base."""

    def __post_init__(self) -> None:
        faces = len(self.topology.twins[self.level]) // 3
        if self.values.ndim != 2 or len(self.values) != faces:
            raise ShapeliftError(
                f"level {self.level} needs values of shape ({faces}, C), not {tuple(self.values.shape)}."
            )

    @classmethod
    def from_levels(cls, values: Tensor | np.ndarray, levels: Sequence[Mesh], split: int = 2) -> "MeshTensor":
        """(F, C) values on the last of a hierarchy's `levels`."""
        topology = Topology.of_twins([closed_twins(level) for level in levels], split, levels[-1].faces)
        return cls(torch.as_tensor(values), topology, len(levels) - 1)

    @classmethod
    def batch(cls, parts: Sequence["MeshTensor"]) -> "MeshTensor":
        """Join meshes of any base sizes, which share their depth, split and level."""
        topology = Topology.join([part.topology for part in parts])
        return cls(join_faces([part.values for part in parts], topology), topology, parts[0].level)

    def unbatch(self) -> list[Tensor]:
        """The (F, C) values of each mesh, in its own face order."""
        return [each.flatten(0, 1) for each in self.by_base_face.split(list(self.topology.base_sizes), dim=1)]

    @property
    def by_base_face(self) -> Tensor:
        """(faces in a base face, base faces, C)."""
        return self.values.unflatten(0, (-1, len(self.topology.owners)))

    def with_values(self, values: Tensor, level: int | None = None) -> "MeshTensor":
        return MeshTensor(values, self.topology, self.level if level is None else level)

    def spread(self, per_mesh: Tensor) -> "MeshTensor":
        """Give each face its mesh's row of (B, C) values."""
        per_base_face = per_mesh.index_select(0, self.topology.owners)
        return self.with_values(per_base_face.repeat(len(self.by_base_face), 1))

    def concat(self, *others: "MeshTensor") -> "MeshTensor":
        """Join channels."""
        return self.with_values(torch.cat([self.values, *self._unwrapped(others)], dim=1))

    def to(self, *arguments: Any, **options: Any) -> "MeshTensor":
        """As `Tensor.to`. The connectivity follows to the device, and stays whole numbers."""
        values = self.values.to(*arguments, **options)
        topology = self.topology.to(values.device, options.get("non_blocking", False))
        return MeshTensor(values, topology, self.level)

    def cpu(self) -> "MeshTensor":
        return self.to("cpu")

    def cuda(self, device: int | None = None, non_blocking: bool = False) -> "MeshTensor":
        return self.to(torch.device("cuda") if device is None else device, non_blocking=non_blocking)

    def pin_memory(self) -> "MeshTensor":
        return MeshTensor(self.values.pin_memory(), self.topology.pin_memory(), self.level)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> Any:
        """`faces[:, :3]` chooses channels; any other index gives a plain tensor."""
        chosen = self.values[index]
        every_face = isinstance(index, tuple) and (index[0] is ... or repr(index[0]) == repr(slice(None)))
        return self.with_values(chosen) if every_face and chosen.ndim == 2 else chosen

    def __getattr__(self, name: str) -> Any:
        """`shape`, `dtype`, `detach()`, `mean()` and the rest of what the values have."""
        if name.startswith("_") or name in self.__dataclass_fields__:
            raise AttributeError(name)
        found = getattr(self.values, name)
        return (lambda *a, **options: self._call(found, a, options)) if callable(found) else found

    @classmethod
    def __torch_function__(
        cls, function: Callable[..., Any], _: Any, arguments: Any = (), options: Any = None
    ) -> Any:
        given = [*arguments, *(options or {}).values()]
        flat = (each for one in given for each in (one if isinstance(one, list | tuple) else [one]))
        return next(each for each in flat if isinstance(each, cls))._call(function, arguments, options or {})

    def _call(self, function: Callable[..., Any], arguments: Any, options: dict[str, Any]) -> Any:
        result = function(*self._unwrapped(arguments), **{k: self._unwrapped(v) for k, v in options.items()})
        on_faces = isinstance(result, Tensor) and result.ndim == 2 and len(result) == len(self.values)
        return self.with_values(result) if on_faces else result

    def _unwrapped(self, value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)([self._unwrapped(each) for each in value])
        if not isinstance(value, MeshTensor):
            return value
        if value.level != self.level:
            raise ShapeliftError(
                f"values on levels {self.level} and {value.level} cannot be combined. Pool or upsample one."
            )
        return value.values

    __add__ = __radd__ = _on_values(operator.add)
    __mul__ = __rmul__ = _on_values(operator.mul)
    __sub__, __rsub__ = _on_values(operator.sub), _on_values(operator.sub, swapped=True)
    __truediv__, __rtruediv__ = _on_values(operator.truediv), _on_values(operator.truediv, swapped=True)
    __pow__, __matmul__ = _on_values(operator.pow), _on_values(operator.matmul)
    __neg__, __abs__ = _on_values(operator.neg), _on_values(operator.abs)
    __lt__, __le__ = _on_values(operator.lt), _on_values(operator.le)
    __gt__, __ge__ = _on_values(operator.gt), _on_values(operator.ge)


def join_faces(parts: Sequence[Tensor], topology: Topology) -> Tensor:
    """Put (F, ...) values for each part of a batch into the batch's face order."""
    descendants = sum(len(part) for part in parts) // len(topology.owners)
    return torch.cat([part.unflatten(0, (descendants, -1)) for part in parts], dim=1).flatten(0, 1)
