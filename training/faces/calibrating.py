"""Learning where on our template each scheme's points lie, and how far each can be trusted in each view."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.spatial.distance import cdist

from corpora.faces import FACE
from shapelift.core.mesh_files import read_mesh
from shapelift.core.surface import SurfacePoints
from shapelift.face.landmarks.locating import embedded_layers
from shapelift.face.model.dense_points import SKIN_POINTS
from shapelift.face.model.icp import best_similarity
from shapelift.face.model.morphable import FaceModel, Region
from shapelift.face.model.schemes import SCHEMES, with_dense_details
from shapelift.face.rendering.camera import Camera
from training.faces import parts
from training.faces.anchoring import attach, on_margins, opened
from training.faces.people import MEDIAPIPE, WEBMORPH, Fit, Person, fit
from training.faces.rigging import Rigger
from training.faces.template import Template

_SURE_OF_68 = [8, 27, 30, 33, *range(36, 49), 51, 54, 57, *range(60, 68)]
_IRIS_RIM = 5.8 * np.array([(0, 0, 0), (1, 0, -0.3), (0, 1, -0.3), (-1, 0, -0.3), (0, -1, -0.3)])
_INNER_LIPS = {
    range(94, 99): [191, 80, 81, 82, 13, 312, 311, 310, 415],
    range(99, 104): [95, 88, 178, 87, 14, 317, 402, 318, 324],
}
_EARS, _EAR_DEPTH_MM = range(115, 125), [14, 0, 0, 10, 24] * 2
_IRISES = range(468, 478)
_LEAST_SPREAD_MM = 0.3

Spreads = dict[str, np.ndarray]
"""For each of London's views, the (L,) errors of a scheme's points in millimetres."""


def calibrate(model: FaceModel, template: Template, people: Sequence[Person]) -> FaceModel:
    """The model with all schemes, by turns of fitting the sitters and moving each point to its mean place.

    The first turn holds the shape at the mean, so that a labeller's habits do not pass for anatomy.
    """
    rigger, spreads = Rigger(model, template), None
    people = [person.labelled_in(MEDIAPIPE) for person in people]
    model = _with(model, MEDIAPIPE, _canonical_mediapipe(model, template))
    for mean_shape in (True, False):
        fits = [fit(model, person, spreads, mean_shape=mean_shape) for person in people]
        points, spreads = corrected(model, MEDIAPIPE, fits)
        irises = model.landmarks[MEDIAPIPE][_IRISES.start :]
        points = SurfacePoints(
            np.r_[points.faces[: _IRISES.start], irises.faces],
            np.vstack([points.weights[: _IRISES.start], irises.weights]),
        )
        model = _with(model, MEDIAPIPE, on_margins(points, rigger))
    model = _with(model, WEBMORPH, _first_webmorph(model, fits))
    points = corrected(model, WEBMORPH, fits)[0]
    weights = points.weights.copy()
    weights[list(SCHEMES[WEBMORPH].unusable)] = np.nan
    model = _with(model, WEBMORPH, SurfacePoints(points.faces, weights))
    model = with_dense_details(_with(model, "dense", _dense_skin_points(model)))
    return with_own_points(model, [replace(each, person=each.person.labelled_in("dense")) for each in fits])


def corrected(model: FaceModel, scheme: str, fits: Sequence[Fit]) -> tuple[SurfacePoints, Spreads]:
    """The scheme's points, each moved by least squares to where the photos have it, and the spread left."""
    points, views, axes, misses = model.landmarks[scheme], [], [], []
    for each in fits:
        for picture, gbuffer in zip(each.person.pictures, each.gbuffers(model), strict=True):
            if scheme in picture.points:
                near, camera = points.positions(gbuffer.mesh), gbuffer.camera
                views.append(picture.view)
                axes.append(camera.rotation[:2])
                misses.append((_lifted(camera, picture.points[scheme], near) - near) @ camera.rotation[:2].T)
    axes, misses, views = np.array(axes), np.array(misses), np.array(views)  # (N, 2, 3), (N, L, 2)
    normal = np.einsum("nri,nrj->ij", axes, axes) + 0.03 * len(axes) * np.diag([0, 0, 1])
    moves = np.linalg.solve(normal, np.einsum("nri,nlr->il", axes, misses)).T
    places = points.interpolate(model.mean.faces, opened(model))
    on_eyes = np.flatnonzero(model.in_region(Region.EYES)[model.mean.faces[points.faces, 0]])
    moved = attach(model, places + moves, on_eyes)
    left = misses - np.einsum(
        "nri,li->nlr", axes, moved.interpolate(model.mean.faces, opened(model)) - places
    )
    spreads = {view: np.sqrt((left[views == view] ** 2).mean(axis=(0, 2))) for view in set(views.tolist())}
    return moved, {view: np.hypot(spread, _LEAST_SPREAD_MM) for view, spread in spreads.items()}


def with_own_points(model: FaceModel, fits: Sequence[Fit]) -> FaceModel:
    """The model with its dense points over the skin moved to where the embedded landmarker finds them."""
    old, new = model.landmarks["dense"], corrected(model, "dense", fits)[0]
    moved = np.isin(np.arange(len(old)), np.r_[:17, 70:SKIN_POINTS])
    dense = SurfacePoints(
        np.where(moved, new.faces, old.faces), np.where(moved[:, None], new.weights, old.weights)
    )
    return _with(_with(model, "dense", dense), "ibug68", dense[:68])


def _with(model: FaceModel, scheme: str, points: SurfacePoints) -> FaceModel:
    return replace(model, landmarks={**model.landmarks, scheme: points})


def _lifted(camera: Camera, pixels: np.ndarray, near: np.ndarray) -> np.ndarray:
    """(N, 3) the points in the head's frame that show at (N, 2) pixels, as deep as the points `near`."""
    seen = camera.to_pixels(camera.to_camera(near))
    shifts = (pixels - seen[:, :2]) * (1, -1) * seen[:, 2:] / camera.focal_length
    return near + shifts @ camera.rotation[:2]


def _canonical_mediapipe(model: FaceModel, template: Template) -> SurfacePoints:
    canonical, vertices = read_mesh(FACE / "landmarks" / "canonical_face_model.obj").vertices, opened(model)
    usual = model.landmarks["ibug68"].interpolate(model.mean.faces, vertices)[_SURE_OF_68]
    rows = np.array(SCHEMES[MEDIAPIPE].to_68)[_SURE_OF_68]
    places = best_similarity(canonical[rows], usual)(canonical)
    places += RBFInterpolator(places[rows], usual - places[rows], kernel="linear")(places)
    pupils = vertices[[template.parts[eye].start + parts.PUPIL for eye in ("eyeRight", "eyeLeft")]]
    return attach(model, np.vstack([places, (pupils[:, None] + _IRIS_RIM).reshape(-1, 3)]), _IRISES)


def _first_webmorph(model: FaceModel, fits: Sequence[Fit]) -> SurfacePoints:
    """A start from the front views: each point lies beside its nearest MediaPipe point."""
    fronts = [
        (picture.points, camera)
        for each in fits
        for picture, camera in zip(each.person.pictures, each.cameras, strict=True)
        if WEBMORPH in picture.points
    ]
    gaps = np.mean([cdist(points[WEBMORPH], points[MEDIAPIPE]) for points, _ in fronts], axis=0)
    gaps[:18, :468] = gaps[18:, 468:] = np.inf
    for rows, allowed in _INNER_LIPS.items():
        gaps[np.ix_(rows, allowed)] -= 1000
    nearest = model.landmarks[MEDIAPIPE][gaps.argmin(axis=1)]
    near = nearest.positions(model.mean)
    near[_EARS, 2] = _EAR_DEPTH_MM
    places = np.mean([_lifted(camera, points[WEBMORPH], near) for points, camera in fronts], axis=0)
    return attach(
        model, places + nearest.interpolate(model.mean.faces, opened(model) - model.mean.vertices), range(18)
    )


def _dense_skin_points(model: FaceModel) -> SurfacePoints:
    """The landmarker's file says where its points lie on a mean head. That head is moved onto ours."""
    places, vertices = embedded_layers().arrays["head"][:SKIN_POINTS].astype(float), model.mean.vertices
    places += (model.landmarks["ibug68"].positions(model.mean) - places[:68])[36:].mean(axis=0)
    closed = replace(model, expression_basis=0 * model.expression_basis)
    for _ in range(8):
        found = attach(closed, places)
        places += 2 * (found.interpolate(model.mean.faces, vertices) - places).mean(axis=0)
    return found
