"""Aligning a fitted head with a photo: which of its views this is, or else a new one."""

import math
from dataclasses import replace

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.face.head.head import Head
from shapelift.face.landmarks.detection import face_at, find_faces
from shapelift.face.landmarks.inputs import PhotoLike, as_photo
from shapelift.face.landmarks.pyramid import Pyramid
from shapelift.face.model.landmarks import Landmarks
from shapelift.face.model.schemes import anchors
from shapelift.face.rendering.camera import Camera
from shapelift.face.tracking.solving import LandmarkRig

_FEATURES = np.r_[17:68]
_SAME_PLACE_MM, _SAME_EXPRESSION_MM = 6.0, 3.5  # the median miss, and the ninth decile of a view that fits
_SAME_ASPECT = 0.01


def align(head: Head, photo: PhotoLike) -> Head:
    """The head with one view, which matches this photo.

    That is the view that was fitted to it, or to a copy of another size. For any other photo of the person,
    and for a head whose expression was changed, pose and expression are found anew.
    """
    picture = as_photo(photo)
    size, pyramid = picture.full_size, Pyramid(picture.pixels)
    views = [
        replace(view, camera=replace(view.camera.resized(max(size) / max(view.camera.size)), size=size))
        for view in head.views
        if abs(math.log(size[0] / size[1] * view.camera.size[1] / view.camera.size[0])) < _SAME_ASPECT
    ]
    candidates = [replace(head, views=(view,), notes=()) for view in views]
    expected = [dense_points(each, each.views[0].camera) / picture.scale for each in candidates]
    found = [*find_faces(picture.pixels), *(face_at(pyramid, points) for points in expected)]
    faces = [face.scaled(picture.scale) for face in found if face]
    if not faces:  # it may have been fitted with the user's own landmarks
        if len(candidates) != 1:
            raise ShapeliftError("no face was found. Give the photo that the head was fitted to.")
        return candidates[0]
    pairs = [(_misses(each, face), each, face) for each in candidates for face in faces]
    misses, best, face = min(pairs, key=lambda pair: np.median(pair[0]), default=(np.inf, head, faces[0]))
    in_place = np.median(misses) < _SAME_PLACE_MM
    if in_place and (
        np.quantile(misses, 0.9) < _SAME_EXPRESSION_MM or _has_expression(best) or not head.model.controls
    ):
        return best
    if not in_place:
        best, face = head.with_expression({}), faces[0]
    camera, notes = (
        best.views[0].camera,
        () if in_place else ("The head was not fitted to this photo, so it was posed on its largest face.",),
    )
    rig = LandmarkRig.of(best, replace(camera.resized(max(size) / max(camera.size)), size=size))
    assert face.sigma is not None
    return replace(head, views=(rig.view_for(rig.solve(face.points, face.sigma), best),), notes=notes)


def dense_points(head: Head, camera: Camera) -> np.ndarray:
    """(L, 2) pixels of the landmarker's points on the head; those that its model lacks are in the middle."""
    places = anchors(head.model, "dense").positions(head.posed().vertices)
    return camera.project(np.where(np.isnan(places), np.nanmean(places, axis=0), places))


def _has_expression(head: Head) -> bool:
    """Whether the view still has the expression that was fitted, and not a neutral one put in its place."""
    return bool(head.views[0].expression.any())


def _misses(head: Head, face: Landmarks) -> np.ndarray:
    """Millimetres between the features of the head in its view and those found in the photo."""
    camera = head.views[0].camera
    points = camera.project(anchors(head.model, "ibug68").positions(head.posed().vertices)[_FEATURES])
    return np.linalg.norm(points - face.points[_FEATURES], axis=1) / camera.scale
