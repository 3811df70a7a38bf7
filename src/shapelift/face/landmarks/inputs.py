"""What a fit starts from: a photo, and the landmarks of one face in it."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from shapelift.core import images
from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath, format_of, write_text
from shapelift.core.images import Photo
from shapelift.face.landmarks.files import as_landmarks, read_landmarks
from shapelift.face.landmarks.masks import Mask, Masks, find_masks
from shapelift.face.model.landmarks import Landmarks
from shapelift.face.model.morphable import FaceModel
from shapelift.face.model.schemes import SCHEMES, as_68, for_model, named_landmarks
from shapelift.face.pixels import Cutout, Window, is_monochrome, smoothstep

PhotoLike = images.PhotoLike
LandmarksLike = StrPath | Landmarks | np.ndarray | Mapping[str, Sequence[float]]

_MAX_SIDE = 6000
_FEW_PHOTOS, _SIDE_OF_MANY = 12, 2000  # a phone's JPEG decodes at half its size in a quarter of the time
_LEAST_SIDE = 24
_KEPT_BYTES = 200_000_000  # of all photos together; past it, only the heads are kept, and smaller if need be
_HEAD_REACH = 1.35  # from the middle of a face to beyond its hair, in the size of its landmarks
_MOST_OUTSIDE = 0.4  # share of the landmarks


@dataclass(frozen=True, eq=False)
class Observation:
    """One photo of a face, with what is known of it before a fit."""

    photo: Photo
    landmarks: Landmarks
    masks: Masks | None = None
    is_monochrome: bool = False

    def uncovered(self, pixels: np.ndarray) -> np.ndarray:
        """(N,) from 0 where hair or something else hides the face at (N, 2) pixels of the file to 1."""
        return smoothstep(self.classes(pixels)[:, [Mask.HAIR, Mask.OCCLUDER]].sum(axis=1), 0.6, 0.2)

    def chance(self, trait: str) -> float:
        """That of one of `Masks.traits`; even, where nothing is known."""
        return self.masks.traits.get(trait, 0.5) if self.masks else 0.5

    def classes(self, pixels: np.ndarray) -> np.ndarray:
        """(N, 4) the probabilities of each `Mask` there. Without masks, all is skin."""
        if self.masks is None:
            return np.eye(len(Mask), dtype=np.float32)[np.full(len(pixels), Mask.SKIN)]
        return self.masks.at(pixels)


def observe(
    source: PhotoLike,
    model: FaceModel,
    given: LandmarksLike | None = None,
    face: int | None = None,
    photo_count: int = 1,
    *,
    masks: bool = True,
) -> tuple[Observation, list[str]]:
    """One of `photo_count` photos made ready for a fit, and what to say of it."""
    photo = as_photo(source if photo_count <= _FEW_PHOTOS else images.as_photo(source, _SIDE_OF_MANY))
    landmarks, notes = found_landmarks(photo, face) if given is None else given_landmarks(photo, given)
    found = (
        find_masks(photo, landmarks)
        if masks and landmarks.known.sum() > 3 and np.ptp(landmarks.box) > 2
        else None
    )
    center, width = landmarks.box.mean(axis=0), max(np.ptp(landmarks.box, axis=0).max(), 8)
    if photo.pixels.size * photo_count > _KEPT_BYTES:
        window = Window.around(center[None], _HEAD_REACH * width, 1 / photo.scale, photo.full_size)
        excess = 3 * math.prod(window.shape) * photo_count / _KEPT_BYTES
        photo = Cutout.of(photo, window.enlarged(min(1, excess**-0.5)))
    sample = Window.around(center[None], 0.7 * width, 48 / width, photo.full_size).cut(photo)
    if monochrome := is_monochrome(sample):
        grey = np.array(Image.fromarray(photo.pixels).convert("L").convert("RGB"))
        photo = replace(photo, pixels=grey)
    return Observation(photo, for_model(landmarks, model), found, monochrome), notes


def as_photo(photo: PhotoLike) -> Photo:
    """A file, a Pillow image, or (H, W), (H, W, 3) or (H, W, 4) pixels, as an upright photo."""
    photo = images.as_photo(photo, _MAX_SIDE)
    if min(photo.pixels.shape[:2]) < _LEAST_SIDE:
        raise ShapeliftError("is only {} by {} pixels, too small to show a face.".format(*photo.full_size))
    return photo


def found_landmarks(photo: Photo, face: int | None) -> tuple[Landmarks, list[str]]:
    """The landmarks of the largest face, or of the one with that rank by size (from 1), and what to say."""
    from shapelift.face.landmarks import find_faces

    faces = find_faces(photo.pixels, face or 1)
    return choose_face([found.scaled(photo.scale) for found in faces], face)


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


def write_landmarks(path: StrPath, landmarks: Landmarks) -> None:
    """Write the usual 68 of a face's points as `.json` or `.pts`, which `read_landmarks` opens."""
    points = (landmarks.points[:68] if landmarks.scheme == "dense" else as_68(landmarks).points).round(2)
    if format_of(path, ("json", "pts")) == "json":
        listed = [None if np.isnan(point).any() else point.tolist() for point in points]
        write_text(path, json.dumps({"points": listed}) + "\n")
    else:  # in this format the top left pixel's centre is at (1, 1)
        rows = "".join(f"{x + 0.5:.2f} {y + 0.5:.2f}\n" for x, y in points)
        write_text(path, f"version: 1\nn_points: {len(points)}\n{{\n{rows}}}\n")


def choose_face(faces: Sequence[Landmarks], face: int | None = None) -> tuple[Landmarks, list[str]]:
    """The largest of `find_landmarks`' faces, or that of rank `face` (from 1), and what to say."""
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
