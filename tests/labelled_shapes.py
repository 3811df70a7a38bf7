"""Tiny generated data sets for the tests of mesh learning."""

import numpy as np
import trimesh

from shapelift.core.files import write_text
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import write_mesh

QUICK = {"base": 32, "depth": 2, "variants": 1, "votes": 2, "batch_size": 2, "epochs": 10, "jobs": 1}
BELOW, ABOVE = 7, 31


def pebble(seed, stretch=(1, 1.5, 1), points=80):
    """A random convex surface of 2 `points` - 4 faces."""
    directions = np.random.default_rng(seed).normal(size=(points, 3))
    hull = trimesh.convex.convex_hull(directions / np.linalg.norm(directions, axis=1)[:, None])
    return Mesh(hull.vertices * stretch, hull.faces)


def halves(points):
    return np.where(points[:, 1] > 0, ABOVE, BELOW)


def write_lines(path, values):
    write_text(path, "".join(f"{value}\n" for value in values))


def write_segmentation_set(folder, count=10):
    """Pebbles labelled by their halves; the last two are the test split."""
    for seed in range(count):
        shape, stem = pebble(seed), folder / ("train" if seed < count - 2 else "test") / f"p{seed}"
        write_mesh(stem.with_suffix(".obj"), shape)
        write_lines(stem.with_suffix(".labels"), halves(shape.face_centers))


def write_classification_set(folder, count=5):
    for seed in range(count):
        write_mesh(folder / "rod" / f"{seed}.obj", pebble(seed, (1, 4, 1)))
        write_mesh(folder / "flat disc" / f"{seed}.OFF", pebble(seed, (3, 1, 3)))
