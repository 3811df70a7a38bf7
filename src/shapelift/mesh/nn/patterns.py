"""Which faces a convolution reads, and what it makes of them.

The walks and the terms use only indexing and arithmetic, so they run on NumPy arrays and on tensors alike.
"""

from typing import Any

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.mesh import Mesh

_RIGHT, _LEFT = 1, 2  # the next and the previous edge of the face that a walk has entered


def closed_twins(mesh: Mesh) -> np.ndarray:
    """(3 F,) twin halfedges. One on a boundary is its own twin, so a walk turns back there."""
    return np.where(mesh.twins < 0, np.arange(mesh.faces.size, dtype=np.int32), mesh.twins)


def check_pattern(kernel_size: int, dilation: int) -> None:
    if kernel_size < 1 or kernel_size % 2 == 0 or dilation < 1:
        raise ShapeliftError(
            f"there is no kernel of size {kernel_size} with dilation {dilation}. "
            "Give an odd size and a dilation of at least 1."
        )


def pattern_columns(twins: Any, centers: Any, kernel_size: int, dilation: int) -> list[Any]:
    """`centers`, then the 3 (2^(kernel_size // 2) - 1) faces round each, in winding order.

    Each step of the kernel crosses `dilation` edges, turning left and right by turns. A face that two
    walks reach is listed twice, as in the paper.
    """

    def turn(entry: Any, side: int) -> Any:
        return entry + side - 3 * ((entry + side) // 3 - entry // 3)

    def beyond(halfedge: Any, rings: int) -> list[Any]:
        entry = twins[halfedge]
        for step in range(1, dilation):
            entry = twins[turn(entry, _LEFT if step % 2 else _RIGHT)]
        if rings == 1:
            return [entry // 3]
        return [*beyond(turn(entry, _RIGHT), rings - 1), entry // 3, *beyond(turn(entry, _LEFT), rings - 1)]

    edges = range(3 if kernel_size > 1 else 0)
    return [centers] + [face for k in edges for face in beyond(3 * centers + k, kernel_size // 2)]


def convolution_terms(center: Any, ring: list[Any]) -> list[Any]:
    """e, Σ e_j, Σ |e_(j+1) - e_j| and Σ |e - e_j|, from the values e and those round it in cyclic order."""
    total = sum(ring[1:], ring[0])
    around = sum((abs(ring[j] - ring[j - 1]) for j in range(1, len(ring))), abs(ring[0] - ring[-1]))
    across = sum((abs(center - face) for face in ring[1:]), abs(center - ring[0]))
    return [center, total, around, across]


def footprint(mesh: Mesh, face: int, kernel_size: int = 3, dilation: int = 1) -> np.ndarray:
    """The faces that a convolution reads at `face`: itself first, then the rest in winding order."""
    check_pattern(kernel_size, dilation)
    if not 0 <= face < len(mesh.faces):
        raise ShapeliftError(f"there is no face {face}. Give one from 0 to {len(mesh.faces) - 1}.")
    return np.array(pattern_columns(closed_twins(mesh), face, kernel_size, dilation))
