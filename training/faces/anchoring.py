"""Putting landmarks on the surface, and those of lids and lips exactly on their margins."""

from collections.abc import Sequence

import numpy as np

from shapelift.core.mesh import Mesh
from shapelift.core.nearest import SurfaceIndex
from shapelift.core.raster import rasterize
from shapelift.core.surface import SurfacePoints
from shapelift.face.model.dense_points import DETAIL_POINTS, INNER_LIPS, LIDS, SKIN_POINTS
from shapelift.face.model.morphable import FaceModel, Region
from training.faces.rigging import Rigger

_SEAM_PIXEL, _SEAM_SIDE = 0.1, 700  # millimetres, and pixels


def opened(model: FaceModel) -> np.ndarray:
    """(V, 3) the mean with its lips apart, where the nearest point is never on the wrong lip."""
    return model.vertices(None, 0.25 * model.controls["jawOpen"])


def attach(model: FaceModel, places: np.ndarray, on_eyes: Sequence[int] = ()) -> SurfacePoints:
    """The points of the skin, or of the eyeballs, nearest to (L, 3) places on the `opened` head."""
    vertices, faces, weights = opened(model), np.zeros(len(places), int), np.zeros((len(places), 3))
    for rows, regions in ((slice(None), (Region.FACE, Region.HEAD)), (list(on_eyes), (Region.EYES,))):
        allowed = np.flatnonzero(model.in_region(*regions)[model.mean.faces].all(axis=1))
        found = SurfaceIndex(Mesh(vertices, model.mean.faces[allowed])).closest(places[rows])[0]
        faces[rows], weights[rows] = allowed[found.faces], found.weights
    return SurfacePoints(faces, weights)


def on_margins(mediapipe: SurfacePoints, rigger: Rigger) -> SurfacePoints:
    """MediaPipe's points, with each pair across the lids or the lips placed to meet when these shut."""
    faces, weights, numbers = mediapipe.faces.copy(), mediapipe.weights.copy(), np.array(DETAIL_POINTS)

    def pairs(ring: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = numbers[ring - SKIN_POINTS]
        both = np.array([rows[1 : len(rows) // 2], rows[: len(rows) // 2 : -1]])
        return both, mediapipe[both.ravel()].positions(rigger.skin)[:, 0].reshape(2, -1)

    index = SurfaceIndex(rigger.skin)
    for ring, margins in zip(LIDS[::-1], rigger.margins, strict=True):
        for rows, x, margin in zip(*pairs(ring), margins, strict=True):
            line = margin.positions(rigger.skin)
            found = index.closest(np.column_stack([np.interp(x, line[:, 0], axis) for axis in line.T]))[0]
            faces[rows], weights[rows] = found.faces, found.weights
    both, x = pairs(INNER_LIPS)
    for rows, found in zip(both, lip_seam(rigger, x.mean(axis=0)), strict=True):
        faces[rows], weights[rows] = found.faces, found.weights
    return SurfacePoints(faces, weights)


def lip_seam(rigger: Rigger, x: np.ndarray) -> list[SurfacePoints]:
    """The last points of the upper lip and the first of the lower that show from the front at (N,) places."""
    skin, stomion = rigger.skin, rigger.marks[62]
    front = np.flatnonzero(skin.face_centers[:, 2] > stomion[2] - 30)
    points = (skin.vertices - stomion) * (1, -1, -1) / _SEAM_PIXEL + _SEAM_SIDE / 2
    raster = rasterize(points, skin.faces[front], _SEAM_SIDE, _SEAM_SIDE)
    columns = (np.clip(x, *(rigger.marks[[60, 64], 0] + (0.8, -0.8))) / _SEAM_PIXEL + _SEAM_SIDE / 2).astype(
        int
    )
    sides = (
        rigger.lip_sides[skin.faces[front[raster.faces[:, columns]]]].sum(axis=2) * raster.mask[:, columns]
    )
    first_lower = (sides < 0).argmax(axis=0)
    above = (np.arange(_SEAM_SIDE)[:, None] < first_lower) & (sides > 0)
    last_upper = _SEAM_SIDE - 1 - above[::-1].argmax(axis=0)
    return [
        SurfacePoints(front[raster.faces[rows, columns]], raster.weights[rows, columns])
        for rows in (last_upper, first_lower)
    ]
