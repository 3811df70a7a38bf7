"""Flattening a disc without a fold: Tutte's map, then descent on symmetric Dirichlet energy."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from shapelift.core.mesh import Mesh
from shapelift.face.model.smoothing import graph_laplacian, spread


def boundary_loops(mesh: Mesh) -> list[np.ndarray]:
    """The vertices of each boundary in order, with the surface on the left."""
    following, loops = dict(mesh.halfedges[mesh.boundary_halfedges].tolist()), []
    while following:
        loop = [next(iter(following))]
        while (vertex := following.pop(loop[-1])) != loop[0]:
            loop.append(vertex)
        loops.append(np.array(loop))
    return loops


def unwrap(mesh: Mesh, steps: int = 120) -> np.ndarray:
    """(V,) complex positions. The longest boundary becomes the outline, and the others stay holes."""
    outline, *holes = sorted(boundary_loops(mesh), key=len, reverse=True)
    vertices, faces = mesh.vertices, mesh.faces
    for hole in holes:  # a lid keeps the hole from folding over
        lid = np.column_stack([np.roll(hole, -1), hole, np.full(len(hole), len(vertices))])
        vertices, faces = np.vstack([vertices, vertices[hole].mean(axis=0)]), np.vstack([faces, lid])
    disc = Mesh(vertices, faces)
    circle, trust = np.zeros((len(vertices), 2)), np.zeros(len(vertices))
    angles = 2 * np.pi * np.arange(len(outline)) / len(outline)
    circle[outline], trust[outline] = np.column_stack([np.cos(angles), np.sin(angles)]), 1e6
    flat = spread(graph_laplacian(disc), circle, trust) @ [1, 1j] * np.sqrt(disc.face_areas.sum() / np.pi)
    return _relax(disc, flat, steps)[: len(mesh.vertices)]


def _relax(disc: Mesh, flat: np.ndarray, steps: int) -> np.ndarray:
    a, b, c = (disc.vertices[disc.faces[:, k]] for k in range(3))
    areas, base = disc.face_areas, np.linalg.norm(b - a, axis=1)
    corners = np.column_stack([0 * base, base, (((c - a) * (b - a)).sum(axis=1) + 2j * areas) / base])
    opposite = np.roll(corners, -2, axis=1) - np.roll(corners, -1, axis=1)
    entries = (1j * opposite / (4 * areas[:, None])).ravel()
    # The Wirtinger derivatives of the map on each face: `shear` is zero where it keeps angles.
    shear = sparse.csr_array((entries, disc.faces.ravel(), 3 * np.arange(len(areas) + 1)))
    turn = shear.conj()

    def energy(flat: np.ndarray) -> float:
        p, q = np.abs(turn @ flat) ** 2, np.abs(shear @ flat) ** 2
        return areas @ ((p + q) * (1 + (p - q) ** -2)) if (p > q).all() else np.inf

    for _ in range(steps):
        u, v = turn @ flat, shear @ flat
        p, q = np.abs(u) ** 2, np.abs(v) ** 2
        even, odd = 1 + (p - q) ** -2, 2 * (p + q) * (p - q) ** -3
        gradient = shear.T @ (areas * (even - odd) * u) + turn.T @ (areas * (even + odd) * v)
        stiffness = sparse.diags_array(areas * (1 + (np.abs(u) - np.abs(v)) ** -4))
        system = 2 * (turn.T @ stiffness @ shear).real + 1e-8 * sparse.eye_array(len(flat))
        factors = splu(system.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        move, before = 2 * (factors.solve(gradient.real) + 1j * factors.solve(gradient.imag)), energy(flat)
        while energy(flat - move) > before:
            move /= 2
        flat = flat - move
    return flat
