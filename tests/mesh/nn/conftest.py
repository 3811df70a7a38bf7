import numpy as np
import pytest
import torch
import trimesh

from shapelift.core.mesh import Mesh
from shapelift.mesh import nn
from shapelift.mesh.subdivision import subdivide


@pytest.fixture
def hull():
    """Makes a random closed base mesh; without its first `holes` faces, an open one."""

    def make(points=8, seed=0, holes=0):
        directions = np.random.default_rng(seed).normal(size=(points, 3))
        solid = trimesh.convex.convex_hull(directions / np.linalg.norm(directions, axis=1)[:, None])
        return Mesh(solid.vertices, solid.faces[holes:])

    return make


@pytest.fixture
def on_faces():
    """Subdivides a base mesh; gives channels that depend only on where each face is, and the levels."""

    def make(base, depth=2, channels=5, split=2, dtype=torch.float32):
        levels = [base]
        for _ in range(depth):
            levels.append(subdivide(levels[-1], split))
        waves = np.random.default_rng(1).normal(0, 4, (3, channels))
        values = torch.tensor(np.sin(levels[-1].face_centers @ waves), dtype=dtype)
        return nn.MeshTensor.from_levels(values, levels, split), levels

    return make
