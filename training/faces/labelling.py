"""The dense points, and their labels in the training photos."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

from shapelift.core.surface import SurfacePoints
from shapelift.face.model.anatomy import Anatomy
from shapelift.face.model.morphable import FaceModel, Region
from shapelift.face.model.schemes import SCHEMES
from shapelift.face.pixels import Window
from shapelift.face.rendering.camera import Camera
from shapelift.face.rendering.renderer import Sight
from training.faces.calibrating import Scheme, attach, opened, pupils
from training.faces.multi_view import Sighting, Sitting, View
from training.faces.symmetry import mirror_of, spread_points

DENSE_POINTS = 216
MEASURED = [36, 39, 42, 45, 33, 48, 54, 51, 57, 8]
"""The ten of the 68 at which landmark error is measured against London's human-placed points."""
MEASURED_PLACED = [SCHEMES["webmorph189"].to_68[index] for index in MEASURED]
CROP_CENTER_MM = (0, 8, 74)
_WARP_SCALES_MM = ((7.0, 0.8), (30.0, 0.8))  # reach and size of what the model cannot follow


def with_schemes(model: FaceModel, schemes: Sequence[Scheme]) -> FaceModel:
    """`model` with the supplied schemes, and ours: the 68, the two pupils, then points all over the face."""
    vertices, faces, anatomy = opened(model), model.mean.faces, Anatomy(model)
    usual = model.landmarks["ibug68"].interpolate(faces, vertices)
    mirror = mirror_of(usual)
    usual[MEASURED] = schemes[1].points[np.array(MEASURED_PLACED)].interpolate(faces, vertices)
    usual = np.vstack([(usual + usual[mirror] * (-1, 1, 1)) / 2, vertices[pupils(model)]])

    in_sight = np.zeros(len(vertices), bool)
    for yaw, pitch in ((0, 0), (0, -25), (45, 0), (-45, 0), (80, 0), (-80, 0)):
        sight = Sight(model.mean, Camera((640, 640), yaw=yaw, pitch=pitch), Window.whole((640, 640)))
        in_sight |= sight.visible & (sight.facing > 0.6)
    within = np.linalg.norm((vertices - (0, 0, 62)) * (0.85, 1, 1), axis=1) < 103
    allowed = in_sight & within & anatomy.skin & (vertices[:, 2] > -8) & (anatomy.above_hairline < 6)
    ears = np.abs(vertices[:, 0]) > 80
    density = 0.55 + 0.5 * ears + 0.9 * np.exp(-np.hypot(vertices[:, 0], vertices[:, 1] + 5) / 28)
    pool = np.vstack([usual, vertices[allowed & allowed[mirror_of(vertices)]]])
    density = np.r_[np.zeros(len(usual)), density[allowed & allowed[mirror_of(vertices)]]]
    dense = attach(
        model, pool[spread_points(pool, density, list(range(len(usual))), DENSE_POINTS)], (68, 69)
    )[0]

    return replace(model, landmarks={"dense": dense, "ibug68": dense[:68]} | supplied_schemes(schemes))


def supplied_schemes(schemes: Sequence[Scheme]) -> dict[str, SurfacePoints]:
    """The schemes as a model holds them, without their points on hair and clothes."""
    landmarks = {}
    for scheme in schemes:
        weights = scheme.points.weights.copy()
        weights[list(SCHEMES[scheme.name].unusable)] = np.nan
        landmarks[scheme.name] = SurfacePoints(scheme.points.faces, weights)
    return landmarks


def crop_head(model: FaceModel) -> np.ndarray:
    """(L, 3) the dense points about the middle of a crop."""
    return model.landmarks["dense"].positions(model.mean) - CROP_CENTER_MM


def dense_mirror(model: FaceModel) -> np.ndarray:
    return mirror_of(model.landmarks["dense"].interpolate(model.mean.faces, opened(model)))


class Projector:
    """Projects a fit, then bends it through the sighted points by Gaussian-process regression."""

    def __init__(self, model: FaceModel) -> None:
        self.model, self._opened = model, opened(model)
        self._gains: dict[str, np.ndarray] = {}

    def __call__(self, sitting: Sitting, view: View, sightings: Sequence[Sighting]) -> np.ndarray:
        """(V, 2) pixels of the vertices."""
        vertices, camera = sitting.mesh(self.model, view).vertices, view.camera
        if view.shot.is_profile:  # these have only the landmarker's own points, which the outline corrects
            return camera.project(vertices)
        if view.shot.view not in self._gains:
            self._gains[view.shot.view] = self._gain(sightings)
        seen = np.vstack([each.anchors.positions(vertices) + each.offsets for each in sightings])
        misses = np.vstack([each.pixels for each in sightings]) - camera.project(seen)
        return camera.project(vertices) + self._gains[view.shot.view] @ np.float32(misses)

    def _gain(self, sightings: Sequence[Sighting]) -> np.ndarray:
        places = np.vstack([each.anchors.positions(self._opened) for each in sightings])
        sigma = np.concatenate([each.sigma.max(axis=1) for each in sightings]).clip(max=1e3)
        # Points that disagree between views are the labeller's guesses, and count for much less.
        noise = np.diag((sigma**2 / 5) ** 2)
        return np.float32(linalg.solve(_kernel(places, places) + noise, _kernel(places, self._opened)).T)


def dense_labels(
    model: FaceModel, view: View, projected: np.ndarray, ears_seen: bool
) -> tuple[np.ndarray, np.ndarray]:
    """(L, 2) points and their (L,) weights, given the (V, 2) projected vertices.

    Points on the ears and the neck count only if something other than the prior has placed them.
    """
    dense, placed = model.landmarks["dense"], view.shot.placed
    points = dense.interpolate(model.mean.faces, projected)
    guessed = model.in_region(Region.HEAD)[model.mean.faces[dense.faces, 0]]
    weights = np.where(guessed, 0.4 * (ears_seen or placed is not None), 1.0)
    weights[MEASURED] = 2
    if placed is not None:
        points[MEASURED], weights[MEASURED] = placed[MEASURED_PLACED], 6
    return points, weights


def _kernel(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    squared = cdist(first, second, "sqeuclidean")
    return sum(size**2 * np.exp(-squared / (2 * reach**2)) for reach, size in _WARP_SCALES_MM)
