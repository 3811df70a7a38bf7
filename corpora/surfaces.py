"""Generated surfaces of known topology, and the measures that remeshing tests share."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from shapelift.core.mesh import Mesh


def compact(vertices, faces):
    used, faces = np.unique(faces, return_inverse=True)
    return Mesh(np.asarray(vertices)[used], faces.reshape(-1, 3))


def joined(*meshes):
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    faces = [mesh.faces + start for mesh, start in zip(meshes, starts, strict=False)]
    return Mesh(np.vstack([mesh.vertices for mesh in meshes]), np.vstack(faces))


def moved(mesh, scale=1.0, shift=0.0):
    return Mesh(mesh.vertices * scale + shift, mesh.faces)


def soup(mesh):
    return Mesh(mesh.vertices[mesh.faces.ravel()], np.arange(mesh.faces.size).reshape(-1, 3))


def grid(function, rows, columns, wrap_rows=False, wrap_columns=False):
    """The surface function(u, v) -> (x, y, z) over the unit square."""
    u, v = np.meshgrid(np.linspace(0, 1, rows + 1), np.linspace(0, 1, columns + 1), indexing="ij")
    index = np.arange(u.size).reshape(u.shape)
    if wrap_rows:
        index[-1] = index[0]
    if wrap_columns:
        index[:, -1] = index[:, 0]
    quads = np.stack([index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]], axis=-1).reshape(-1, 4)
    return compact(np.stack(function(u.ravel(), v.ravel()), axis=1), quads[:, [0, 1, 2, 0, 2, 3]])


def torus(rows=24, columns=12, thickness=0.35):
    def point(u, v):
        radius = 1 + thickness * np.cos(2 * np.pi * v)
        return (
            radius * np.cos(2 * np.pi * u),
            radius * np.sin(2 * np.pi * u),
            thickness * np.sin(2 * np.pi * v),
        )

    return grid(point, rows, columns, True, True)


def blocks(filled):
    """The outward surface of the true cells of a 3D array."""
    filled, quads = np.pad(filled, 1), []
    index = np.arange(filled.size).reshape(filled.shape)
    for axis in range(3):
        step, u, v = (np.eye(3, dtype=int)[(axis + k) % 3] for k in range(3))
        for cell in np.argwhere(filled != np.roll(filled, 1, axis)):
            quad = [index[tuple(cell + corner)] for corner in (0 * step, u, u + v, v)]
            quads.append(quad[::-1] if filled[tuple(cell)] else quad)
    return compact(np.argwhere(index >= 0) - 1.0, np.array(quads)[:, [0, 1, 2, 0, 2, 3]])


def cube():
    return blocks(np.ones((1, 1, 1), bool))


def slab(handles, holes, seed):
    """A warped slab with tunnels through it and holes in its skin."""
    rng, filled = np.random.default_rng(seed), np.ones((2 * max(handles, holes) + 3, 4, 2), bool)
    filled[1 : 2 * handles : 2, 1] = False
    mesh = blocks(filled)
    x, y, z = mesh.face_centers.T
    cut = (y == 4) & (z < 1) & (x // 1 % 2 == 1) & (x < 2 * holes)
    warp = 0.4 * np.sin(mesh.vertices @ rng.normal(0, 0.5, (3, 3))) + rng.normal(0, 0.02, mesh.vertices.shape)
    return compact(mesh.vertices + warp, mesh.faces[~cut])


def topology(mesh):
    """Pieces, boundary loops and Euler characteristic; fails unless the mesh is an oriented manifold."""
    halfedges, count = mesh.halfedges, len(mesh.vertices)
    assert len(np.unique(halfedges, axis=0)) == len(halfedges)
    rim = halfedges[mesh.boundary_halfedges]
    assert len(np.unique(rim[:, 0])) == len(rim)

    def groups(pairs):
        graph = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(count, count))
        return len(np.unique(connected_components(graph)[1][pairs]))

    return groups(halfedges), groups(rim), mesh.euler_characteristic


def volume(mesh):
    return np.einsum("fx,fx->", mesh.face_centers, mesh.area_vectors) / 3
