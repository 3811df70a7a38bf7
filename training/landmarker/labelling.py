"""Pseudo-labels for the photos, from two teachers.

MediaPipe knows lids, lips and brows, but no ears, and it underrates how far a head is turned. The first
landmarker learned those from multi-view fits. Each point is their precision-weighted mean.
"""

from collections.abc import Iterator
from pathlib import Path
from zlib import crc32

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

from corpora.face_photos import casual_photos
from corpora.faces import photo_set
from shapelift.core.images import read_image
from shapelift.core.inference import NumpyLayers
from shapelift.face.landmarks.crops import CROP_CENTER_MM, CROP_RADIUS_MM, affine_camera, crop_around
from shapelift.face.landmarks.detection import detect
from shapelift.face.landmarks.locating import Detection, locate
from shapelift.face.landmarks.pyramid import Pyramid
from shapelift.face.model import dense_points as dense
from shapelift.face.model.eyelids import with_lids_meeting
from shapelift.face.model.morphable import FaceModel
from training.landmarker.examples import VALIDATION_ENDINGS, Example, example_of, opaque, with_matte

POINT_WEIGHTS = np.ones(dense.DENSE_POINTS)
POINT_WEIGHTS[17:70], POINT_WEIGHTS[dense.SKIN_POINTS :] = 2.0, 1.3

_KRIGING_SCALES_MM = ((7.0, 1.0), (30.0, 2.0))  # reach and size of the departures from an affine view
_STEEP_DEGREES, _MOST_DISAGREEMENT_MM = 45.0, 6.0


def mirror_of(head: np.ndarray) -> np.ndarray:
    """(L,) each dense point's counterpart on the other side, given their (L, 3) places on a head."""
    skin = head[: dense.SKIN_POINTS]
    mirror = np.arange(len(head))
    mirror[: len(skin)] = cdist(skin * (-1, 1, 1), skin).argmin(axis=1)
    mirror[60:68] = 64, 63, 62, 61, 60, 67, 66, 65  # too near each other to be told apart by place
    if len(head) > len(skin):
        for pair in (dense.EYES, dense.BROWS):
            mirror[pair] = pair[::-1]
        for ring in (dense.INNER_LIPS, dense.OUTER_LIPS):
            mirror[ring] = ring[(10 - np.arange(20)) % 20]
    return mirror


def kriging(known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """(W, K) weights that interpolate from (K, 3) places on a head to (W, 3), exactly for affine views."""

    def covariance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        squared = cdist(first, second, "sqeuclidean")
        local = sum(size**2 * np.exp(-squared / (2 * reach**2)) for reach, size in _KRIGING_SCALES_MM)
        return local + first @ second.T + 1e4

    return linalg.solve(covariance(known, known) + 0.1 * np.eye(len(known)), covariance(known, wanted)).T


class Labeller:
    def __init__(self, first: NumpyLayers, model: FaceModel) -> None:
        self.first, before = first, first.arrays["head"].astype(float)
        mesh = model.landmarks["mediapipe478"].positions(model.mean) - CROP_CENTER_MM
        self.head = dense.from_mediapipe(mesh)
        """(L, 3) the dense points about the middle of a crop."""
        self._spread = np.isnan(self.head[:, 0])
        self.head[self._spread] = before[self._spread[: len(before)]]
        self._from_mediapipe, self.from_first = kriging(mesh, self.head), kriging(before, self.head)
        self.from_first[self._spread] = np.eye(len(before))[self._spread[: len(before)]]
        self.nearest = cdist(self.head, before).argmin(axis=1)
        """(L,) the first landmarker's point that is nearest each."""
        self._off_mesh = np.maximum(cdist(self.head, mesh).min(axis=1) - 3, 0) * self._spread

    def __call__(
        self, pixels: np.ndarray, mediapipe: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """(L, 2) points and their (L,) weights; None where the teachers fail or disagree."""
        pyramid = Pyramid(pixels)
        if mediapipe is None:
            faces = detect(self.first, pyramid, 320**2)
            return self._alone(faces[0]) if len(faces) == 1 else None
        theirs = np.where(
            self._spread[:, None], self._from_mediapipe @ mediapipe, dense.from_mediapipe(mediapipe)
        )
        face = locate(self.first, pyramid, crop_around(theirs, self.head), both_ways=True)
        ours, mm = self.from_first @ face.points, CROP_RADIUS_MM / abs(face.crop.axis)
        camera = affine_camera(ours, self.head)
        gaze = np.cross(camera[:3, 1], camera[:3, 0])
        turn = np.degrees(np.arctan2(gaze[0], abs(gaze[2]))) / _STEEP_DEGREES
        if abs(turn) > 1 and np.linalg.norm(ours - theirs, axis=1)[17:68].mean() * mm > _MOST_DISAGREEMENT_MM:
            return self._alone(face) if face.logit > 8 else None

        beyond = np.maximum(np.abs(self.head[:, 0]) - 45, 0) / 10  # MediaPipe's oval slides along the outline
        their_sigma = 0.5 + 0.25 * self._off_mesh + abs(turn) ** 3 / 2 + beyond * (0.3 + 2 * abs(turn))
        our_sigma = 1.5 * mm * face.sigma[self.nearest]
        move = (ours - theirs) / (1 + (our_sigma / their_sigma) ** 2)[:, None]
        for part in (*dense.EYES, dense.MOUTH):
            move[part] = move[part].mean(axis=0)
        sigma = (their_sigma**-2 + our_sigma**-2) ** -0.5
        return with_lids_meeting(theirs + move), POINT_WEIGHTS * np.clip(2 / sigma, 0.2, 1)

    def _alone(self, face: Detection) -> tuple[np.ndarray, np.ndarray]:
        """The first landmarker's points. It has not learned the details, so they count for little."""
        weights = np.full(dense.DENSE_POINTS, 0.7)
        weights[dense.SKIN_POINTS :] = 0.25
        return self.from_first @ face.points, weights


def labelled_photos(labeller: Labeller, share: float = 1.0) -> dict[str, list[Example]]:
    """Examples by kind: casual, portrait, studio and profile. Only a `share` of the people train."""
    examples: dict[str, list[Example]] = {"casual": [], "portrait": [], "studio": [], "profile": []}
    for kind, name, path, mediapipe in _photos():
        if crc32(name.encode()) % 1000 >= 1000 * share and not name.endswith(VALIDATION_ENDINGS):
            continue
        pixels = read_image(path).pixels
        if (labels := labeller(pixels, mediapipe)) is not None:
            points, weights = labels
            pixels = opaque(pixels) if kind == "casual" else with_matte(pixels, points[17:70])
            examples[kind].append(
                example_of(pixels, points, weights, crop_around(points, labeller.head), name)
            )
    return examples


def _photos() -> Iterator[tuple[str, str, Path, np.ndarray | None]]:
    for photo in casual_photos(test=False):
        yield "casual", photo.path.stem, photo.path, photo.mediapipe
    for shot in photo_set(test=False):
        kind = "profile" if shot.is_profile else "portrait" if shot.view == "portrait" else "studio"
        yield kind, shot.person, shot.path, shot.mediapipe
