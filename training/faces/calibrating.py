"""Learning where on our template the supplied points lie, and how far each can be trusted in each view."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.spatial.distance import cdist

from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import read_mesh
from shapelift.core.nearest import SurfaceIndex
from shapelift.core.surface import SurfacePoints
from shapelift.face.model.icp import Adjuster, best_similarity
from shapelift.face.model.morphable import FaceModel, Region
from shapelift.face.model.schemes import SCHEMES, Anchors
from training.faces.multi_view import Sighting, Sitting, first_view, refit
from training.faces.photos import FACE, Shot

_MEDIAPIPE, _WEBMORPH = "mediapipe478", "webmorph189"
_SURE_OF_68 = [8, 27, 30, 33, *range(36, 49), 51, 54, 57, *range(60, 68)]
_IRIS_DIRECTIONS = np.array([(0, 0, 0), (1, 0, -0.3), (0, 1, -0.3), (-1, 0, -0.3), (0, -1, -0.3)])
_INNER_LIPS = {
    range(94, 99): [191, 80, 81, 82, 13, 312, 311, 310, 415],
    range(99, 104): [95, 88, 178, 87, 14, 317, 402, 318, 324],
}
_EARS, _EAR_DEPTH_MM = range(115, 125), [14, 0, 0, 10, 24] * 2
# Neighbouring points err together, so each counts for less than its own spread would say.
_INFLATION = {_MEDIAPIPE: 3.0, _WEBMORPH: 1.5}
_LEAST_SIGMA_MM = 0.6


@dataclass(frozen=True, eq=False)
class Scheme:
    """One labeller's points on the template."""

    name: str
    points: SurfacePoints
    offsets: np.ndarray
    sigma: dict[str, np.ndarray] = field(default_factory=dict)
    """(L, 2) mm for each kind of view; the neutral front view's serve for the others."""

    def pixels(self, shot: Shot) -> np.ndarray | None:
        return shot.mediapipe if self.name == _MEDIAPIPE else shot.placed

    def sighting(self, model: FaceModel, shot: Shot) -> Sighting:
        sigma = self.sigma.get(shot.view, self.sigma.get("neutral_front", np.ones((len(self.points), 2))))
        sigma = sigma * _INFLATION[self.name]
        sigma[list(SCHEMES[self.name].unusable)] = np.inf
        anchors = Anchors(model.mean.faces[self.points.faces], self.points.weights)
        return Sighting(anchors, self.offsets, self.pixels(shot), sigma)


def sightings_of(schemes: Sequence[Scheme], model: FaceModel, shot: Shot) -> list[Sighting]:
    return [scheme.sighting(model, shot) for scheme in schemes if scheme.pixels(shot) is not None]


def first_sittings(model: FaceModel, mediapipe: Scheme, shots: Sequence[Shot]) -> list[Sitting]:
    """The mean head, roughly posed in each of the shots that has points."""
    head = mediapipe.points.positions(model.mean) + mediapipe.offsets
    shots = sorted((shot for shot in shots if shot.mediapipe is not None), key=lambda shot: shot.person)
    return [
        Sitting(
            np.zeros(len(model.shape_basis)), [first_view(shot, model, head, shot.mediapipe) for shot in own]
        )
        for _, own in groupby(shots, lambda shot: shot.person)
    ]


def calibrate(adjuster: Adjuster, shots: Sequence[Shot]) -> list[Scheme]:
    """Both schemes, by turns of fitting London's sitters and moving each point to its mean place.

    The first turn holds the shape at the mean, so that a labeller's habits do not pass for anatomy.
    """
    model = adjuster.model
    schemes = [_canonical_mediapipe(model)]
    sittings = first_sittings(model, schemes[0], [shot for shot in shots if shot.view.startswith("neutral")])
    sittings = [_posed_only(adjuster, each, schemes) for each in sittings]
    mediapipe = corrected(schemes[0], model, sittings)
    schemes = [mediapipe, corrected(_webmorph(model, mediapipe, sittings), model, sittings)]
    sittings = [
        refit(adjuster, each, partial(sightings_of, schemes, model), 4, outline_steps=3) for each in sittings
    ]
    return [corrected(scheme, model, sittings) for scheme in schemes]


def opened(model: FaceModel) -> np.ndarray:
    """(V, 3) the mean with its lips apart, where the nearest point is never on the wrong lip."""
    return model.vertices(None, 0.25 * model.controls["jawOpen"])


def attach(
    model: FaceModel, places: np.ndarray, on_eyes: Sequence[int] = ()
) -> tuple[SurfacePoints, np.ndarray]:
    """The points nearest to (L, 3) places on the `opened` head, and the (L, 3) offsets that remain."""
    vertices, faces, weights = opened(model), np.zeros(len(places), int), np.zeros((len(places), 3))
    for rows, regions in ((slice(None), (Region.FACE, Region.HEAD)), (list(on_eyes), (Region.EYES,))):
        allowed = np.flatnonzero(model.in_region(*regions)[model.mean.faces].all(axis=1))
        found = SurfaceIndex(Mesh(vertices, model.mean.faces[allowed])).closest(places[rows])[0]
        faces[rows], weights[rows] = allowed[found.faces], found.weights
    points = SurfacePoints(faces, weights)
    return points, places - points.interpolate(model.mean.faces, vertices)


def pupils(model: FaceModel) -> np.ndarray:
    """The vertices in the middle of the person's right and left pupil."""
    x, _, z = model.mean.vertices.T
    return np.array([np.argmax(z * model.in_region(Region.EYES) * (side * x > 0)) for side in (-1, 1)])


def _posed_only(adjuster: Adjuster, sitting: Sitting, schemes: Sequence[Scheme]) -> Sitting:
    stiff = [
        replace(view, placement=replace(view.placement, expression_sigma=1e-3)) for view in sitting.views
    ]
    sightings = partial(sightings_of, schemes, adjuster.model)
    posed = refit(adjuster, replace(sitting, views=stiff), sightings, 2, shape_sigma=1e-3)
    views = [
        replace(new, placement=replace(old.placement, pose=new.placement.pose))
        for old, new in zip(sitting.views, posed.views, strict=True)
    ]
    return replace(sitting, views=views)


def _canonical_mediapipe(model: FaceModel) -> Scheme:
    canonical, vertices = (
        read_mesh(FACE / "landmarks" / "canonical_face_model.obj").mesh.vertices,
        opened(model),
    )
    usual = model.landmarks["ibug68"].interpolate(model.mean.faces, vertices)[_SURE_OF_68]
    rows = np.array(SCHEMES[_MEDIAPIPE].to_68)[_SURE_OF_68]
    places = best_similarity(canonical[rows], usual)(canonical)
    places += RBFInterpolator(places[rows], usual - places[rows], kernel="linear")(places)
    irises = (vertices[pupils(model), None] + 5.8 * _IRIS_DIRECTIONS).reshape(-1, 3)
    points, offsets = attach(model, np.vstack([places, irises]), range(468, 478))
    return Scheme(_MEDIAPIPE, points, 0 * offsets)


def _webmorph(model: FaceModel, mediapipe: Scheme, sittings: Sequence[Sitting]) -> Scheme:
    """A start from the front views: each point lies beside its nearest MediaPipe point."""
    fronts = [view for sitting in sittings for view in sitting.views if view.shot.placed is not None]
    closed = mediapipe.points.positions(model.mean) + mediapipe.offsets
    gaps = np.mean([cdist(view.shot.placed, view.shot.mediapipe) for view in fronts], axis=0)
    gaps[:18, :468] = gaps[18:, 468:] = np.inf
    for rows, allowed in _INNER_LIPS.items():
        gaps[np.ix_(rows, allowed)] -= 1000
    nearest = gaps.argmin(axis=1)
    near = closed[nearest]
    near[_EARS, 2] = _EAR_DEPTH_MM
    places = np.mean([view.placement.pose.undo(view.lift(view.shot.placed, near)) for view in fronts], axis=0)
    places += mediapipe.points[nearest].interpolate(model.mean.faces, opened(model) - model.mean.vertices)
    return Scheme(_WEBMORPH, *attach(model, places, range(18)))


def corrected(scheme: Scheme, model: FaceModel, sittings: Sequence[Sitting]) -> Scheme:
    """The scheme with the least-squares move of each point, and the spread that is left."""
    kinds, axes, misses = [], [], []
    for sitting in sittings:
        for view in sitting.views:
            if (pixels := scheme.pixels(view.shot)) is not None:
                pose, near = (
                    view.placement.pose,
                    scheme.points.positions(sitting.mesh(model, view)) + scheme.offsets,
                )
                kinds.append(view.shot.view)
                axes.append(pose.rotation[:2])
                misses.append((view.lift(pixels, near) - pose(near))[:, :2] / pose.scale)
    axes, misses, kinds = np.array(axes), np.array(misses), np.array(kinds)  # (N, 2, 3), (N, L, 2)
    normal = np.einsum("nri,nrj->ij", axes, axes) + 0.03 * len(axes) * np.diag([0, 0, 1])
    moves = np.linalg.solve(normal, np.einsum("nri,nlr->il", axes, misses)).T
    left = misses - np.einsum("nri,li->nlr", axes, moves)
    sigma = {
        str(kind): np.sqrt((left[kinds == kind] ** 2).mean(axis=0) + _LEAST_SIGMA_MM**2)
        for kind in set(kinds)
    }
    places = scheme.points.interpolate(model.mean.faces, opened(model)) + scheme.offsets + moves
    on_eyes = np.flatnonzero(model.in_region(Region.EYES)[model.mean.faces[scheme.points.faces, 0]])
    return Scheme(scheme.name, *attach(model, places, on_eyes), sigma)
