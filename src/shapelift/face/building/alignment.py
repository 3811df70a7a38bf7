"""Finding the face on a scan in any pose and unit, by running the landmarker on pictures of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from PIL import Image

from shapelift.core.errors import ShapeliftError
from shapelift.core.images import to_uint8
from shapelift.core.mesh import unit
from shapelift.core.raster import rasterize
from shapelift.core.surface import SurfacePoints
from shapelift.face.building.scans import Scan
from shapelift.face.landmarks import find_faces
from shapelift.face.model.icp import Similarity, best_similarity
from shapelift.face.model.morphable import FaceModel, Region

_SIDE = 512
_CLOSE_UP_MM, _CLOSE_UP_CENTER = 300.0, np.array([0, 5, 74])
_MOST_MISFIT_MM = 7.0  # the inside of a mask looks like a face too, but no rotation makes it one
_LIGHT = unit(np.array([0.0, 0.45, 0.9]))
_MILLIMETRES = {"metres": 1000.0, "inches": 25.4, "centimetres": 10.0, "millimetres": 1.0}
_MOST_SIZE_RATIO = 1.25


@dataclass(frozen=True, eq=False)
class Alignment:
    pose: Similarity
    """From the model's frame to the scan's."""
    points: np.ndarray
    """(L, 3) the dense landmarks on the scan, in its own frame."""
    sigma: np.ndarray
    """(L,) mm; infinite for a point that is not on the scan."""
    misfit: float
    """Median distance in mm from the mean head's points."""
    outward: float
    """1 if the scan's faces are wound counter-clockwise, else -1."""


def align(scan: Scan, model: FaceModel) -> Alignment:
    """Look from all round until a face shows, then twice straight at it."""
    for view in _views(scan):
        found = _look(scan, model, view)
        for _ in range(2):
            found = found and _look(scan, model, _close_up(found.pose))
        if found and found.misfit < _MOST_MISFIT_MM:
            return found
    raise ShapeliftError("no face was found on it. Check that it shows the eyes, the nose and the mouth.")


def unit_of(scale: float) -> tuple[str | None, float]:
    """The name and the millimetres of a unit of which `scale` make a millimetre of a head of usual size.

    Where no common unit gives a plausible head, it has no name, and makes the head of usual size.
    """
    for name, millimetres in _MILLIMETRES.items():
        if 1 / _MOST_SIZE_RATIO < scale * millimetres < _MOST_SIZE_RATIO:
            return name, millimetres
    return None, 1 / scale


def _views(scan: Scan) -> Iterator[Similarity]:
    """Maps from a picture's frame (pixels from its middle, y up) to the scan's, from 14 directions."""
    mesh = scan.mesh
    step = 1 + len(mesh.faces) // 20000
    centers = mesh.vertices[mesh.faces[::step, 0]]
    low, high = np.quantile(
        centers, [0.01, 0.99], 0, method="inverted_cdf", weights=mesh.face_areas[::step] + 1e-30
    )
    scale = 1.4 * float((high - low).max() or mesh.diagonal) / _SIDE
    axes = [(0, 0, 1), (0, -1, 0), (0, 0, -1), (0, 1, 0), (1, 0, 0), (-1, 0, 0)]
    for towards in unit(np.array([*axes, *product((1, -1), repeat=3)], float)):
        right = unit(np.cross((0, 1, 0) if abs(towards[1]) < 1 else (0, 0, 1), towards))
        yield Similarity(scale, np.column_stack([right, np.cross(towards, right), towards]), (low + high) / 2)


def _close_up(pose: Similarity) -> Similarity:
    return Similarity(pose.scale * _CLOSE_UP_MM / _SIDE, pose.rotation, pose(_CLOSE_UP_CENTER))


def _look(scan: Scan, model: FaceModel, view: Similarity) -> Alignment | None:
    mesh = scan.mesh
    raster = rasterize(view.undo(mesh.vertices) * (1, -1, -1) + _SIDE / 2, mesh.faces, _SIDE, _SIDE)
    mask = raster.mask
    seen = SurfacePoints(raster.faces[mask], raster.weights[mask])
    normals = mesh.face_normals[seen.faces] @ view.rotation
    facing = np.sign(normals[:, 2])
    ambient = 0.7 if scan.is_colored else 0.15
    shade = ambient + (1.05 - ambient) * np.maximum(facing * (normals @ _LIGHT), 0)
    picture = np.full((_SIDE, _SIDE, 3), 50, np.uint8)
    picture[mask] = to_uint8(scan.colors(seen) * shade[:, None] ** 0.7)
    faces = find_faces(np.asarray(Image.fromarray(picture).reduce(2)))
    if not faces:
        return None

    face, dense = faces[0].scaled(2), model.landmarks["dense"]
    column, row = np.clip(face.points, 0, _SIDE - 1).astype(int).T
    usual = dense.positions(model.mean)
    usable = mask[row, column] & model.in_region(Region.FACE)[model.mean.faces[dense.faces, 0]]
    depth = np.where(usable, raster.depth[row, column], 0)
    points = view((np.column_stack([face.points, depth]) - _SIDE / 2) * (1, -1, -1))
    if usable.sum() < len(usable) / 4:
        return None
    weights = usable.astype(float)
    for _ in range(6):
        pose = best_similarity(usual, points, weights)
        misses = np.linalg.norm(pose.undo(points) - usual, axis=1)
        weights = usable / (1 + (misses / 5) ** 2)
    slant = (
        dense.interpolate(model.mean.faces, model.mean.vertex_normals) @ pose.rotation.T @ view.rotation[:, 2]
    )
    assert face.sigma is not None
    sigma = face.sigma * view.scale / pose.scale / np.maximum(slant, 0.1)
    sigma = np.where(usable & (slant > 0.25), sigma, np.inf)
    return Alignment(
        pose, points, sigma, float(np.median(misses[usable])), float(np.sign(facing.sum() + 0.5))
    )
