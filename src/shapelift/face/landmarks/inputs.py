"""What a fit starts from: a photo, and the landmarks of one face in it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shapelift.core import images
from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath
from shapelift.core.images import Photo
from shapelift.face.landmarks.files import as_landmarks, read_landmarks
from shapelift.face.model.landmarks import Landmarks
from shapelift.face.model.schemes import SCHEMES, as_68, named_landmarks
from shapelift.face.pixels import smoothstep

PhotoLike = images.PhotoLike
LandmarksLike = StrPath | Landmarks | np.ndarray | Mapping[str, Sequence[float]]

_MAX_SIDE = 6000
_LEAST_SIDE = 24
_MOST_OUTSIDE = 0.4  # share of the landmarks


@dataclass(frozen=True, eq=False)
class Observation:
    """One photo of a face, with what is known of it before a fit."""

    photo: Photo
    landmarks: Landmarks
    masks: Any = None

    def uncovered(self, pixels: np.ndarray) -> np.ndarray:
        """(N,) from 0 where hair or something else hides the face at (N, 2) pixels of the file to 1."""
        if self.masks is None:
            return np.ones(len(pixels))
        return smoothstep(self.masks.at(pixels)[:, 2:].sum(axis=1), 0.6, 0.2)


def as_photo(photo: PhotoLike) -> Photo:
    """A file, a Pillow image, or (H, W), (H, W, 3) or (H, W, 4) pixels, as an upright photo."""
    photo = images.as_photo(photo, _MAX_SIDE)
    if min(photo.pixels.shape[:2]) < _LEAST_SIDE:
        raise ShapeliftError("is only {} by {} pixels, too small to show a face.".format(*photo.full_size))
    return photo


def found_landmarks(photo: Photo, face: int | None) -> tuple[Landmarks, list[str]]:
    """The landmarks of the largest face, or of the one with that rank by size (from 1), and what to say."""
    from shapelift.face.landmarks import find_faces

    faces = [found.scaled(photo.scale) for found in find_faces(photo.pixels)]
    if not faces:
        raise ShapeliftError("no face was found. Crop the photo closer to the face, or give `landmarks`.")
    if face is not None and not 1 <= face <= len(faces):
        raise ShapeliftError(f"there is no face {face}: {len(faces)} found. Choose from 1 to {len(faces)}.")
    if len(faces) == 1 or face is not None:
        return faces[(face or 1) - 1], []
    places = ", ".join(
        "{} at ({:.0f}, {:.0f})".format(rank, *found.box.mean(axis=0))
        for rank, found in enumerate(faces[:8], 1)
    )
    return faces[0], [
        f"{len(faces)} faces were found, and the largest was taken. Choose with `face`: {places}."
    ]


def given_landmarks(photo: Photo, given: LandmarksLike) -> tuple[Landmarks, list[str]]:
    """The user's landmarks in the photo's pixels, and what to say."""
    if isinstance(given, str | os.PathLike):
        given = read_landmarks(given)
    if not isinstance(given, Landmarks):
        given = named_landmarks(given) if isinstance(given, Mapping) else as_landmarks(given)
    if not given.known.any():
        raise ShapeliftError("none of the landmarks has a position. Check the landmark file.")
    if np.abs(given.box).max() < 2:
        given = replace(given, points=given.points * photo.full_size, sigma=None)
    points = given.points[given.known]
    outside = ((points < 0) | (points > photo.full_size)).any(axis=1).mean()
    if outside and (factor := _factor_onto_a_face(photo, given)):
        note = f"The landmarks are from a copy {1 / factor:.2f} times this size, and were scaled to it."
        return given.scaled(factor), [note]
    if outside > _MOST_OUTSIDE:
        size = "{} by {}".format(*photo.full_size)
        raise ShapeliftError(f"the landmarks lie outside this {size} photo. Check that they belong to it.")
    return given, []


def _factor_onto_a_face(photo: Photo, given: Landmarks) -> float | None:
    """The factor, if there is one far from 1, that brings the landmarks onto a face in the photo."""
    from shapelift.face.landmarks import find_faces

    if given.scheme not in SCHEMES or not SCHEMES[given.scheme].to_68:
        return None
    usual = as_68(given)
    rows = np.flatnonzero(usual.known & (np.arange(68) >= 36))  # eyes and lips
    for found in find_faces(photo.pixels) if len(rows) else ():
        theirs, ours = usual.points[rows], found.points[rows] * photo.scale
        factor = float(np.vdot(theirs, ours) / np.vdot(theirs, theirs))
        if (
            abs(factor - 1) > 0.05
            and np.abs(factor * theirs - ours).mean() < 0.04 * np.ptp(ours, axis=0).max()
        ):
            return factor
    return None
