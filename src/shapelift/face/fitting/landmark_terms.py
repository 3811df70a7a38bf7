"""The landmark terms: a first pose, reprojection errors, and the gaps between lids and lips."""

from dataclasses import replace

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.mesh import unit
from shapelift.face.fitting.silhouette import Contour
from shapelift.face.fitting.terms import DifferenceTerm, PointTerm, Term
from shapelift.face.fitting.unknowns import Bases, State
from shapelift.face.model.dense_points import PUPILS, SKIN_POINTS
from shapelift.face.model.eyelids import with_lids_meeting
from shapelift.face.model.landmarks import Landmarks
from shapelift.face.model.morphable import Region
from shapelift.face.model.schemes import SCHEMES, Scheme, anchors, facing_pairs
from shapelift.face.pixels import smoothstep
from shapelift.face.rendering.camera import rotation_matrix
from shapelift.face.rendering.renderer import GBuffer

# In millimetres on the face.
_SHARP_NOISE, _VAGUE_NOISE, _PLACEMENT_NOISE, _PIN_NOISE = 1.0, 2.2, 0.6, 0.08
_SHARED_ERROR_REACH = 5.0  # points this close together err together, so they share one vote
_GAP_NOISE = 0.45  # of the distance between two lids or lips, whose shared error cancels
_SLIDE_REACH = _DRAG_REACH = 14.0

_HIDDEN_NOISE_FACTOR, _ALONG_CURVE_FACTOR = 2.5, 3.0
# Times the landmarker's own uncertainty, as its errors lean the same way all over a face: on features, and on
# plain skin, where it can only guess. Chosen on renders of the scans and on London's training people.
_DOUBT, _SKIN_DOUBT = 2.0, 6.0
_USUAL_SIGMA, _USUAL_SKIN_SIGMA = 1.0, 2.2  # millimetres; what a hard photo adds to these is not multiplied
_LEAST_POINTS, _HELD_POINTS = 4, 400
_GAP_VOTES = 3.0  # times those of the points, which each share theirs with the other side


class LandmarkData:
    """One photo's landmarks, matched to points of the model. `exact` ones were placed by the user."""

    def __init__(self, view: int, landmarks: Landmarks, bases: Bases, *, exact: bool = False) -> None:
        if landmarks.scheme == "dense" and landmarks.known.all():
            landmarks = replace(landmarks, points=with_lids_meeting(landmarks.points))
        places, scheme = anchors(bases.model, landmarks.scheme), SCHEMES.get(landmarks.scheme, Scheme(0))
        rows = np.flatnonzero(landmarks.known & np.isfinite(places.weights).all(axis=1))
        rows = rows[~np.isin(rows, scheme.unusable)]
        self.view, self.bases, self.exact = view, bases, exact
        self.targets, self.triangles, self.blends = (
            landmarks.points[rows],
            places.vertices[rows],
            places.weights[rows],
        )
        self.sigma = None if landmarks.sigma is None else landmarks.sigma[rows]
        self.usual_noise = np.where(np.isin(rows, scheme.vague), _VAGUE_NOISE, _SHARP_NOISE)
        on_skin = (landmarks.scheme == "dense") & ((rows < 17) | ((rows > PUPILS[1]) & (rows < SKIN_POINTS)))
        self.on_skin = on_skin
        self.slides = np.isin(rows, scheme.outline)
        pairs = np.array(facing_pairs(landmarks.scheme), int).reshape(-1, 2)
        self.pairs = np.searchsorted(rows, pairs[np.isin(pairs, rows).all(axis=1)])
        """(K, 2) rows of the points that face each other across the eyes and the mouth."""
        self.tangents = _tangents(landmarks.points, scheme)[rows]
        self.on_mean = places.positions(bases.mean)[rows] - bases.pivot
        squared = (self.on_mean**2).sum(axis=1)
        squared = squared[:, None] + squared - 2 * self.on_mean @ self.on_mean.T
        self.votes = 1 / np.exp(-squared / (2 * _SHARED_ERROR_REACH**2)).sum(axis=1)

    def first_camera(self, size: tuple[int, int], log_focal_length: float) -> np.ndarray:
        """A camera's unknowns, from the best of a grid of poses of the mean under parallel projection."""
        if len(self.targets) < _LEAST_POINTS:
            raise ShapeliftError(
                f"{len(self.targets)} landmarks cannot place a head. Give at least {_LEAST_POINTS}."
            )
        noise = self.usual_noise if self.sigma is None else self.sigma + np.median(self.sigma) + 1e-6
        weights = noise**-2 / (noise**-2).sum()
        poses = np.radians([(yaw, pitch) for yaw in range(-100, 101, 10) for pitch in range(-40, 41, 10)])
        turned = np.array([rotation_matrix(yaw, pitch, 0)[:2] for yaw, pitch in poses]) @ self.on_mean.T
        model, seen = turned[:, 0] + 1j * turned[:, 1], (self.targets - np.divide(size, 2)) @ (1, -1j)
        model_centers, seen_center = model @ weights, seen @ weights
        model, seen = model - model_centers[:, None], seen - seen_center
        similarities = (model.conj() * seen) @ weights / (np.abs(model) ** 2 @ weights)
        misses = np.abs(similarities[:, None] * model - seen) ** 2 @ weights
        # A few points that lie nearly in one plane fit two poses; the more usual one wins.
        best = np.argmin((misses + 1e-3 * np.abs(seen) ** 2 @ weights) * (1 + 0.5 * (poses**2) @ (0.3, 1)))
        scale = abs(similarities[best])
        if not 1e-2 < scale < 1e3:
            raise ShapeliftError("the landmarks span no face of a usable size. Give them in pixels.")
        offset = (seen_center - similarities[best] * model_centers[best]) / scale
        log_distance = log_focal_length - np.log(scale)
        roll = np.angle(similarities[best])
        return np.array([*poses[best], roll, offset.real, offset.imag, np.log(scale), log_distance])

    def pixels(self, state: State) -> np.ndarray:
        """(N, 2) where the head has these points now."""
        points = np.einsum("nk,nki->ni", self.blends, state.corners(self.triangles))
        return state.camera.to_pixels(points)[:, :2]

    def follow(self, places: np.ndarray, moves: np.ndarray) -> None:
        """Drag the targets along with (K, 3) places on the mean that moved by (K, 2) pixels."""

        def nearness(points: np.ndarray) -> np.ndarray:
            return np.exp(-(((points[:, None] - places) / _DRAG_REACH) ** 2).sum(axis=2) / 2)

        pulls = np.linalg.solve(nearness(places) + 0.02 * np.eye(len(places)), moves)
        self.targets = self.targets + nearness(self.on_mean) @ pulls

    def terms(
        self, scale: float, gbuffer: GBuffer | None = None, contour: Contour | None = None
    ) -> list[Term]:
        points = self._reprojection(scale, gbuffer, contour)
        if not len(self.pairs):
            return [points]
        own = _SHARP_NOISE / 2 if self.sigma is None else self.sigma[self.pairs].mean(axis=1) / scale
        whitening = np.eye(2) / (scale * np.hypot(own, np.full(len(self.pairs), _GAP_NOISE)))[:, None, None]
        upper, lower = (replace(points[rows], whitening=whitening) for rows in self.pairs.T)
        weights = np.minimum(_GAP_VOTES * upper.weights, 1)
        return [points, DifferenceTerm(upper, lower, weights, np.zeros((len(weights), 2)), 4.0)]

    def _with_shared_error(self, sigma: np.ndarray) -> np.ndarray:
        on_skin = (_SKIN_DOUBT - 1) * np.minimum(sigma, _USUAL_SKIN_SIGMA)
        return sigma + np.where(self.on_skin, on_skin, (_DOUBT - 1) * np.minimum(sigma, _USUAL_SIGMA))

    def _reprojection(
        self, scale: float, gbuffer: GBuffer | None = None, contour: Contour | None = None
    ) -> PointTerm:
        """At `scale` pixels a millimetre. With the head in view, outline points slide to its contour."""
        noise = (
            self.usual_noise
            if self.sigma is None
            else np.hypot(self._with_shared_error(self.sigma / scale), _PLACEMENT_NOISE)
        )
        triangles, blends, tolerance = self.triangles.copy(), self.blends.copy(), 2.5
        if self.exact:
            noise, tolerance = np.full(len(noise), _PIN_NOISE), 100
        along = (1 - 1 / _ALONG_CURVE_FACTOR) * np.einsum("ni,nj->nij", self.tangents, self.tangents)
        whitening = (np.eye(2) - along) / (scale * noise)[:, None, None]
        if gbuffer is None or contour is None:
            whitening[self.slides] /= 2
            return PointTerm(self.view, triangles, self.votes, blends, self.targets, whitening, 4 * tolerance)

        facing = (gbuffer.facing[triangles] * blends).sum(axis=1)
        if self.sigma is None and not self.exact:
            whitening[facing < -0.1] /= _HIDDEN_NOISE_FACTOR
        sliding = np.flatnonzero(self.slides & (facing < 0.5))
        if len(sliding) and len(contour.pixels):
            gaps = np.linalg.norm(self.targets[sliding, None] - contour.pixels, axis=2)
            near = gaps.min(axis=1) < _SLIDE_REACH * scale
            sliding, nearest = sliding[near], gaps.argmin(axis=1)[near]
            triangles[sliding], blends[sliding] = contour.triangles[nearest], contour.blends[nearest]
            whitening[sliding] = 0
            whitening[sliding, 0] = contour.outward[nearest] / (scale * np.minimum(noise[sliding, None], 1.5))
        return PointTerm(self.view, triangles, self.votes, blends, self.targets, whitening, tolerance)


def hold_term(state: State, pins: np.ndarray) -> PointTerm:
    """Keeps the face where it now is in this view, but for the parts near (K, 3) places on the mean."""
    rows = np.flatnonzero(state.bases.model.in_region(Region.FACE))
    rows = rows[:: max(1, len(rows) // _HELD_POINTS)]
    triangles, places = (
        rows.astype(np.int32)[:, None].repeat(3, 1),
        state.bases.mean[rows] - state.bases.pivot,
    )
    gaps = np.linalg.norm(places[:, None] - pins, axis=2).min(axis=1, initial=np.inf)
    return PointTerm(
        state.view,
        triangles,
        smoothstep(gaps, _DRAG_REACH, 3 * _DRAG_REACH),
        np.full(triangles.shape, 1 / 3),
        state.camera.to_pixels(state.corners(triangles)[:, 0])[:, :2],
        np.tile(np.eye(2) / (state.camera.scale * _SHARP_NOISE), (len(rows), 1, 1)),
    )


def _tangents(points: np.ndarray, scheme: Scheme) -> np.ndarray:
    """(L, 2) the direction of the curve that each point lies within; zero for the others."""
    tangents = np.zeros_like(points)
    for curve in map(np.array, scheme.curves):
        known = curve[np.isfinite(points[curve]).all(axis=1)]
        tangents[known[1:-1]] = unit(points[known[2:]] - points[known[:-2]])
    return tangents
