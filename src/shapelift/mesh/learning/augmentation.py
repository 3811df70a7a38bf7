"""Random turns and deformations, and the choice of turns that suits a data set."""

import numpy as np
from scipy.spatial.transform import Rotation

_QUARTER_TURNS = Rotation.create_group("O").as_matrix()
_WAVES, _WAVE_NUMBER = 6, 4.0  # on a surface of area 1, a wave is about as long as the shape
_AGREEING_COSINE, _AGREEING_SHARE = 0.5, 0.9
_LEAST_EVIDENCE = 6


def random_turn(rotation: str, rng: np.random.Generator) -> np.ndarray:
    """(3, 3), for one of `settings.ROTATIONS` other than "auto"."""
    if rotation == "any":
        return Rotation.from_quat(rng.normal(size=4)).as_matrix()
    if rotation == "quarter":
        return rng.choice(_QUARTER_TURNS)
    return (
        np.eye(3)
        if rotation == "none"
        else Rotation.from_euler(rotation, rng.uniform(0, 2 * np.pi)).as_matrix()
    )


def deform(vertices: np.ndarray, scaling: float, warp: float, rng: np.random.Generator) -> np.ndarray:
    """(V, 3) vertices of a surface of area 1, stretched along the axes and bent by a sum of plane waves."""
    waves = rng.normal(0, _WAVE_NUMBER, (3, _WAVES)).astype(vertices.dtype)
    phases = rng.uniform(0, 2 * np.pi, _WAVES).astype(vertices.dtype)
    pushes = rng.normal(0, warp / (_WAVE_NUMBER * np.sqrt(_WAVES / 2)), (_WAVES, 3)).astype(vertices.dtype)
    stretch = np.exp(rng.normal(0, scaling, 3)).astype(vertices.dtype)
    return (vertices + np.sin(vertices @ waves + phases) @ pushes) * stretch


def suitable_rotation(centers: np.ndarray) -> str:
    """The turns that lose nothing: none if the meshes are aligned, about the one axis they share, or any.

    `centers` is (meshes, K, 3): where each part lies, NaN if the mesh lacks it. An axis is shared if nearly
    every mesh agrees along it with the mean of the others.
    """
    present, centers = ~np.isnan(centers), np.nan_to_num(centers)
    others = present * (centers.sum(axis=0) - centers) / np.maximum(present.sum(axis=0) - present, 1)
    sizes = np.linalg.norm(centers, axis=1) * np.linalg.norm(others, axis=1)
    agree = (centers * others).sum(axis=1) > _AGREEING_COSINE * sizes
    shared = np.flatnonzero(agree.mean(axis=0) >= _AGREEING_SHARE)
    if len(shared) == 0 or len(centers) < _LEAST_EVIDENCE:
        return "any"
    return "xyz"[shared[0]] if len(shared) == 1 else "none"
