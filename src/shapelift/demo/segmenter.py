"""Generated shapes with labelled parts, and a small segmenter that learns them in seconds."""

from pathlib import Path
from typing import Any

import numpy as np
from skimage.measure import marching_cubes

from shapelift import Mesh, mesh

PARTS = ("body", "head", "legs", "tail", "ears")
"""What the labels 0 to 4 stand for."""
_CELL, _BLEND = 0.07, 0.03


def labelled_shape(seed: int) -> tuple[Mesh, np.ndarray]:
    """A four-legged animal of random build and stance, and the (F,) index in `PARTS` of each face."""
    parts, starts, ends, radii = (np.array(column) for column in zip(*_limbs(seed), strict=True))

    def distances(points: np.ndarray) -> np.ndarray:
        """(limbs, N) signed distances to the capsules."""
        axes = ends - starts
        lengths = (axes**2).sum(axis=1)[:, None]
        along = axes @ points.T - (axes * starts).sum(axis=1)[:, None]
        squares = (points**2).sum(axis=1) - 2 * starts @ points.T + (starts**2).sum(axis=1)[:, None]
        nearest = np.clip(along / lengths, 0, 1)
        return np.sqrt(np.abs(squares - 2 * nearest * along + nearest**2 * lengths)) - radii[:, None]

    low = (np.minimum(starts, ends) - radii[:, None]).min(axis=0) - 2 * _CELL
    high = (np.maximum(starts, ends) + radii[:, None]).max(axis=0) + 2 * _CELL
    grid = np.stack(np.meshgrid(*map(np.arange, low, high, [_CELL] * 3), indexing="ij"), axis=-1)
    field = -_BLEND * np.log(np.exp(-distances(grid.reshape(-1, 3)) / _BLEND).sum(axis=0))
    vertices, faces, _, _ = marching_cubes(field.reshape(grid.shape[:3]), 0, allow_degenerate=False)
    shape = Mesh(low + _CELL * vertices, faces)
    return shape, parts[distances(shape.face_centers).argmin(axis=0)]


def _limbs(seed: int) -> list[tuple[int, np.ndarray, np.ndarray, float]]:
    """Capsules: part, two ends and radius."""
    rng = np.random.default_rng(seed)
    girth, stature = rng.uniform(0.24, 0.36), rng.uniform(0.55, 0.9)
    chest = np.array([rng.uniform(0.35, 0.55), 0, 0])
    head = chest + rng.uniform([0.2, 0.35, -0.15], [0.45, 0.65, 0.15])
    limbs = [
        (0, -chest, chest, girth),
        (0, chest, head, 0.13),
        (1, head, head + rng.uniform([0.15, -0.15, -0.1], [0.3, 0.05, 0.1]), rng.uniform(0.17, 0.23)),
        (3, -chest, -chest + rng.uniform([-0.85, 0, -0.3], [-0.6, 0.6, 0.3]), 0.07),
    ]
    for side in (-1, 1):
        limbs.append((4, head, head + rng.uniform([-0.2, 0.3, 0.15], [0, 0.45, 0.25]) * (1, 1, side), 0.06))
        for end in (chest, -chest):
            hip = end + np.array([0, -0.1, 0.65 * girth * side])
            limbs.append((2, hip, hip + np.array([rng.uniform(-0.2, 0.2), -stature, 0.06 * side]), 0.085))
    return limbs


def write_shapes(folder: Path, count: int = 20) -> Path:
    """Fill `folder` with meshes and their label files."""
    for seed in range(count):
        shape, labels = labelled_shape(seed)
        shape.save(folder / f"animal{seed}.ply")
        mesh.save_labels(folder / f"animal{seed}.labels", shape, labels)
    return folder


def train_segmenter(folder: Path) -> "mesh.Training":
    """Write labelled shapes to `folder`/shapes, and train on them into `folder`/run."""
    small: dict[str, Any] = {
        "base": 128,
        "depth": 2,
        "variants": 1,
        "votes": 3,
        "batch_size": 4,
        "epochs": 25,
    }
    return mesh.train(write_shapes(folder / "shapes"), folder / "run", overwrite=True, jobs=1, **small)
