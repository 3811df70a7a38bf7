"""Generated open scans with 17 parts: a gum and 16 small teeth, labelled on vertices as in Teeth3DS."""

import json
from pathlib import Path

import numpy as np

from shapelift.core.files import write_text
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import write_mesh

TEETH = [*range(48, 40, -1), *range(31, 39)]


def jaw(seed: int, along: int = 1000, across: int = 100) -> tuple[Mesh, np.ndarray]:
    """A ridge bent into an arch, of 2 `along` `across` faces, and its (V,) labels. Some teeth are missing."""
    rng = np.random.default_rng(seed)
    u, v = np.meshgrid(np.linspace(-1, 1, along + 1), np.linspace(-1, 1, across + 1), indexing="ij")
    height, labels = 9 * np.cos(v * np.pi / 2) + rng.normal(0, 0.004, u.shape), np.zeros(u.shape, int)
    widths = (1 + np.abs(np.linspace(-1, 1, 16))) * rng.uniform(0.85, 1.15, 16)
    ends = np.cumsum([0, *widths]) / widths.sum() * 1.86 - 0.93
    for label, start, end in zip(TEETH, ends, ends[1:], strict=False):
        if rng.random() > 0.05:
            sideways = (v - rng.normal(0, 0.06)) / (2.2 * (end - start))
            reach = ((2 * u - start - end) / (0.92 * (end - start))) ** 2 + sideways**2
            height += rng.uniform(3, 5) * np.maximum(1 - reach, 0) ** 0.7
            labels[reach < 1] = label
    angle, radius = u * rng.uniform(1.45, 1.7), rng.uniform(26, 32) + 11 * v
    points = np.stack(
        [radius * np.sin(angle), height, rng.uniform(1.1, 1.4) * radius * np.cos(angle)], axis=-1
    )
    grid = np.arange(u.size).reshape(u.shape)
    a, b, c, d = (part.ravel() for part in (grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]))
    faces = np.concatenate([np.column_stack([a, b, c]), np.column_stack([a, c, d])])
    return Mesh(points.reshape(-1, 3), faces), labels.ravel()


def write_scans(folder: Path, train: int = 20, test: int = 4) -> Path:
    for seed in range(train + test):
        path = folder / ("train" if seed < train else "test") / f"jaw{seed}.ply"
        if not path.exists():
            mesh, labels = jaw(seed)
            write_text(path.with_suffix(".json"), json.dumps({"jaw": "lower", "labels": labels.tolist()}))
            write_mesh(path, mesh)
    return folder
