"""Features on the faces of a batch of subdivision hierarchies.

A batch is one mesh in B pieces. Its base faces are those of each mesh in turn, and on every level child c
of face i is face i + c F, as in a single hierarchy. Nothing is padded, and pooling is a reshape.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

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
    _patterns: dict[tuple[int, int, int], Tensor] = field(default_factory=dict, repr=False)
    child_centers: list[list[float]] = field(init=False, repr=False)
    """(split², 3) barycentric coordinates of each child's centre: plain numbers, for torch.compile."""

    def __post_init__(self) -> None:
        centers = child_corners(self.split).mean(axis=1) / self.split
        object.__setattr__(self, "child_centers", centers.tolist())

    @classmethod
    def of_twins(cls, twins: Sequence[np.ndarray], split: int = 2) -> "Topology":
        """One mesh, from the `closed_twins` of its levels."""
        base = len(twins[0]) // 3
        if any(len(each) != 3 * base * split ** (2 * level) for level, each in enumerate(twins)):
            raise ShapeliftError(f"each level needs {split**2} times the faces of the last. Use remesh().")
        return cls(tuple(map(torch.from_numpy, twins)), (base,), torch.zeros(base, dtype=torch.long), split)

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
        return cls(tuple(twins), sizes, owners, parts[0].split)

    def to(self, device: torch.device | str) -> "Topology":
        twins = tuple(each.to(device) for each in self.twins)
        return Topology(twins, self.base_sizes, self.owners.to(device), self.split)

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


@dataclass(frozen=True, eq=False)
class MeshTensor:
    """C channels on each face of one level of a batch."""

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
        topology = Topology.of_twins([closed_twins(level) for level in levels], split)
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
        return self.with_values(torch.cat([self.values, *(other.values for other in others)], dim=1))

    def __add__(self, other: "MeshTensor") -> "MeshTensor":
        return self.with_values(self.values + other.values)

    def to(self, device: torch.device | str) -> "MeshTensor":
        return MeshTensor(self.values.to(device), self.topology.to(device), self.level)


def join_faces(parts: Sequence[Tensor], topology: Topology) -> Tensor:
    """Put (F, ...) values for each part of a batch into the batch's face order."""
    descendants = sum(len(part) for part in parts) // len(topology.owners)
    return torch.cat([part.unflatten(0, (descendants, -1)) for part in parts], dim=1).flatten(0, 1)
