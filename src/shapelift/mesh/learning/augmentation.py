"""Random turns and deformations, and the choice of turns that suits a data set."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from shapelift.mesh.learning.settings import Settings
from shapelift.mesh.learning.surfaces import Surface

QUARTER_TURNS = Rotation.create_group("O").as_matrix()
_WAVES, _WAVE_NUMBER = 6, 4.0  # on a surface of area 1, a wave is about as long as the shape
_AGREEING_COSINE, _AGREEING_SHARE = 0.5, 0.9
LEAST_EVIDENCE = 6
"""Fewer meshes than this say nothing of what a set has in common."""
_AXES_WOBBLE = 0.05  # radians about each axis; like shapes' principal axes differ by about this much


def random_turn(rotation: str, rng: np.random.Generator) -> np.ndarray:
    """(3, 3), for one of `settings.ROTATIONS` other than "auto"."""
    if rotation == "principal":
        return Rotation.from_rotvec(rng.normal(0, _AXES_WOBBLE, 3)).as_matrix()
    if rotation == "any":
        return Rotation.from_quat(rng.normal(size=4)).as_matrix()
    if rotation == "quarter":
        return rng.choice(QUARTER_TURNS)
    return (
        np.eye(3)
        if rotation == "none"
        else Rotation.from_euler(rotation, rng.uniform(0, 2 * np.pi)).as_matrix()
    )


def deform(surface: Surface, settings: Settings, rng: np.random.Generator) -> Surface:
    """Stretch along the axes; bend, thicken and thin by sums of plane waves.

    The heat features, which are not computed again, drift by waves too: else the network would lean on the
    one input that never varies.
    """

    def normal(deviation: float, *shape: int) -> np.ndarray:
        return rng.normal(0, deviation, shape).astype(np.float32)

    vertices, strain = surface.vertices, settings.warp / np.sqrt(_WAVES / 2)
    waves = np.sin(vertices @ normal(_WAVE_NUMBER, 3, _WAVES) + normal(10, _WAVES))  # (V, waves)
    if settings.swelling:
        vertices = vertices + surface.normals * (
            waves @ normal(settings.swelling / np.sqrt(_WAVES / 2), _WAVES, 1)
        )
    vertices = (vertices + waves @ normal(strain / _WAVE_NUMBER, _WAVES, 3)) * np.exp(
        normal(settings.scaling, 3)
    )
    drift = (waves @ normal(strain, _WAVES, surface.heat.shape[1])).take(surface.faces[:, 0], axis=0)
    return replace(surface, vertices=vertices, heat=surface.heat + drift)


def suitable_rotation(centers: np.ndarray, principal: np.ndarray | None = None) -> str:
    """The turns that lose nothing: none if the meshes are aligned, about the one axis they share, or any.

    `centers` is (meshes, K, 3): where each part lies, NaN if the mesh lacks it. `principal` is the same along
    each mesh's own principal axes; if all three of those agree, they align a set that came unaligned.
    """
    if len(shared := _shared_axes(centers)):
        return "xyz"[shared[0]] if len(shared) == 1 else "none"
    return "principal" if principal is not None and len(_shared_axes(principal)) == 3 else "any"


def _shared_axes(centers: np.ndarray) -> np.ndarray:
    """The axes along which nearly every mesh agrees with the mean of the others."""
    present, centers = ~np.isnan(centers), np.nan_to_num(centers)
    others = present * (centers.sum(axis=0) - centers) / np.maximum(present.sum(axis=0) - present, 1)
    sizes = np.linalg.norm(centers, axis=1) * np.linalg.norm(others, axis=1)
    agree = (centers * others).sum(axis=1) > _AGREEING_COSINE * sizes
    return np.flatnonzero((agree.mean(axis=0) >= _AGREEING_SHARE) & (len(centers) >= LEAST_EVIDENCE))
