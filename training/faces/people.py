"""The real people of the population, and their fits by the product's own fitter."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path

import numpy as np

from corpora.face_photos import casual_photos
from corpora.faces import london_people, photo_set
from shapelift.core.images import read_image
from shapelift.core.mesh import Mesh
from shapelift.face.fitting.checks import landmark_error
from shapelift.face.fitting.laplace import Likelihood
from shapelift.face.fitting.schedule import Matcher
from shapelift.face.fitting.unknowns import Bases
from shapelift.face.landmarks.inputs import Observation, observe
from shapelift.face.landmarks.photos import find_landmarks
from shapelift.face.model.landmarks import Landmarks
from shapelift.face.model.morphable import FaceModel, Region
from shapelift.face.pixels import Window
from shapelift.face.rendering.camera import Camera
from shapelift.face.rendering.renderer import GBuffer

MEDIAPIPE, WEBMORPH = "mediapipe478", "webmorph189"
_FACE_MM = 90.0  # between the outer eye corners
_PIXEL_MM = 0.7
_OWN_SHARE = 0.6  # of a point's measured spread; the rest is the fitted model's error


@dataclass(frozen=True, eq=False)
class Picture:
    path: Path
    points: dict[str, np.ndarray]
    """(L, 2) pixels for each scheme that it is labelled in."""
    view: str = "neutral_front"
    """Which of London's views it is like."""
    found: Landmarks | None = None
    """By the embedded landmarker."""

    def with_found_points(self) -> "Picture":
        faces = find_landmarks(self.path)
        if MEDIAPIPE in self.points:
            nose = self.points[MEDIAPIPE][4]
            faces = sorted(faces, key=lambda each: float(np.linalg.norm(each.points[30] - nose)))
        return (
            replace(self, points=self.points | {"dense": faces[0].points}, found=faces[0]) if faces else self
        )

    def observation(self, spreads: Mapping[str, np.ndarray] | None = None) -> Observation:
        """With MediaPipe's points, whose (L,) errors in each view are `spreads`, in millimetres."""
        if self.found:
            return Observation(read_image(self.path), self.found)
        points = self.points[MEDIAPIPE]
        scale = (
            max(np.linalg.norm(points[33] - points[263]), np.linalg.norm(points[168] - points[17])) / _FACE_MM
        )
        sigma = None if spreads is None else _OWN_SHARE * spreads[self.view] * scale
        return Observation(read_image(self.path), Landmarks(MEDIAPIPE, points, sigma))


@dataclass(frozen=True, eq=False)
class Person:
    pictures: list[Picture]
    source: str
    age: float = np.nan
    masculinity: float = np.nan

    def labelled_in(self, scheme: str) -> "Person":
        """With only the pictures that have this scheme's points. The landmarker finds the "dense" ones."""
        pictures = [each.with_found_points() if scheme == "dense" else each for each in self.pictures]
        return replace(self, pictures=[each for each in pictures if scheme in each.points])


@dataclass(frozen=True, eq=False)
class Fit:
    person: Person
    shape: np.ndarray
    likelihood: Likelihood
    """What the photos alone say of the shape."""
    cameras: list[Camera]
    controls: np.ndarray
    """(views, C)."""
    landmark_error: float

    def gbuffers(self, model: FaceModel) -> list[GBuffer]:
        neutral, found = model.vertices(self.shape), []
        posed = neutral + np.tensordot(np.float32(self.controls), model.control_offsets(neutral), 1)
        for vertices, camera in zip(posed, self.cameras, strict=True):
            extent = camera.project(vertices[model.in_region(Region.FACE)])
            window = Window.around(extent, 4 * camera.scale, 1 / (_PIXEL_MM * camera.scale), camera.size)
            found.append(GBuffer(Mesh(vertices, model.mean.faces), camera, window))
        return found


def sitters() -> list[Person]:
    """London's training people, at rest from the front, both three-quarter views and in profile."""
    shots = [each for each in photo_set(test=False) if each.view.startswith("neutral")]
    rows, people = london_people(), []
    for name, own in groupby(sorted(shots, key=lambda shot: shot.person), lambda shot: shot.person):
        pictures = [
            Picture(
                shot.path,
                {
                    scheme: points
                    for scheme, points in ((MEDIAPIPE, shot.mediapipe), (WEBMORPH, shot.placed))
                    if points is not None
                },
                shot.view,
            )
            for shot in own
        ]
        age = rows[name]["face_age"]
        people.append(
            Person(
                pictures,
                "London",
                float(age) if age.isdigit() else np.nan,
                rows[name]["face_gender"] == "male",
            )
        )
    return people


def others(portraits: int, of_each_age: int) -> list[Person]:
    """The training portraits and real casual photos that are nearest to facing the camera at rest."""
    shots = [each for each in photo_set(test=False) if each.view == "portrait" and each.mediapipe is not None]
    groups = [[Person([Picture(each.path, {MEDIAPIPE: each.mediapipe})], "portraits") for each in shots]]
    by_age = dict[float, list[Person]]()
    for photo in casual_photos(test=False):
        if np.isfinite(photo.age) and photo.mediapipe is not None:
            picture = Picture(photo.path, {MEDIAPIPE: photo.mediapipe})
            by_age.setdefault(photo.age, []).append(Person([picture], "FairFace", photo.age))
    chosen = sorted(groups[0], key=_unrest)[:portraits]
    for group in by_age.values():
        chosen += sorted(group, key=_unrest)[: min(of_each_age, len(group) // 2)]
    return chosen


def _unrest(person: Person) -> float:
    """Grows with parted lips, raised corners of the mouth, shut eyes and a turned head."""
    points = person.pictures[0].points[MEDIAPIPE] @ (1, 1j)
    p = (points - (points[33] + points[263]) / 2) / (points[263] - points[33])
    smile = (p[13] - (p[61] + p[291]) / 2).imag
    return (
        8 * abs(p[13] - p[14])
        + 6 * max(smile, 0)
        + 1.5 * abs(p[4].real)
        + 12 * max(0.06 - abs(p[159] - p[145]), 0)
    )


def fit(
    model: FaceModel,
    person: Person,
    spreads: Mapping[str, np.ndarray] | None = None,
    *,
    photometric: bool = False,
    mean_shape: bool = False,
) -> Fit:
    """To MediaPipe's points with these `spreads`, or to the landmarker's where it has found them."""
    seen = [
        observe(each.path, model, each.found, masks=False)[0] if each.found else each.observation(spreads)
        for each in person.pictures
    ]
    matcher = Matcher(model, seen, bases=_whole_bases(model))
    if person.source == "London":  # they were asked for a neutral face
        rows = matcher.prior.controls[:, [not name.startswith("eyeLook") for name in model.controls]].ravel()
        matcher.prior.upper[rows] = 0
    if mean_shape:
        matcher.hold_identity(np.zeros(0), np.zeros(0))
    matcher.match_landmarks()
    if photometric:
        list(matcher.match_colors())
    layout, vector, states = matcher.layout, matcher.vector, matcher.states
    return Fit(
        person,
        vector[layout.shape],
        Likelihood.of(matcher.posterior, vector, layout.shape),
        [state.camera for state in states],
        vector[matcher.prior.controls],
        max(landmark_error(matcher, state) for state in states),
    )


@lru_cache(maxsize=1)
def _whole_bases(model: FaceModel) -> Bases:
    return Bases(model, len(model.shape_basis))
