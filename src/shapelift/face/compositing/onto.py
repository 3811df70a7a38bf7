"""`render_onto`: the photo, with its face changed."""

import math
from dataclasses import replace

import numpy as np
from PIL import Image
from scipy import ndimage
from threadpoolctl import threadpool_limits

from shapelift.core.errors import ShapeliftError
from shapelift.core.images import Photo, PhotoLike, as_photo
from shapelift.core.mesh import Mesh
from shapelift.face.compositing.alignment import dense_points
from shapelift.face.compositing.composing import compose, with_alpha
from shapelift.face.compositing.layers import change_layers
from shapelift.face.compositing.scene import Scene, snapped, turned
from shapelift.face.head.head import Head
from shapelift.face.landmarks import find_masks
from shapelift.face.landmarks.detection import face_at
from shapelift.face.landmarks.pyramid import Pyramid
from shapelift.face.model.landmarks import Landmarks
from shapelift.face.pixels import Window
from shapelift.face.rendering.light import Light

MOST_TURN = 30.0
"""Degrees. Beyond, too much of what comes into view is not in the photo."""
_MARGIN_MM = 95.0  # round the landmarks: the hair, and room for the warp to fade
_WORKING_SIDES, _SUPERSAMPLING = (300, 720), 1.5
_GRAIN_PIXELS, _SMOOTH_SHARE = 7, 0.15


@threadpool_limits.wrap(1, user_api="blas")
def render_onto(
    head: Head,
    photo: PhotoLike,
    changed: Head | None = None,
    *,
    light: Light | None = None,
    yaw: float = 0,
    pitch: float = 0,
    roll: float = 0,
    view: int = 0,
    size: int | None = None,
) -> np.ndarray:
    """(H, W, 3) uint8: the photo of one of the head's views, with the face of `changed` in its place.

    `changed` is that head with another expression or attribute; `light` replaces the view's, and the angles
    turn the head by so many degrees. `size` limits the longer side. See `align` for other photos.
    A photo with transparent parts gives (H, W, 4).
    """
    picture, changed = _opened(photo, size), changed or head
    _check(head, changed, picture, view, math.hypot(yaw, pitch, roll))
    head, changed = (
        replace(each, views=(each.views[min(view, len(each.views) - 1)],)) for each in (head, changed)
    )
    pixels, seen = picture.pixels, head.views[0]
    camera = replace(seen.camera.resized(max(pixels.shape) / max(seen.camera.size)), size=pixels.shape[1::-1])
    changed, faces = _with_gaze_of(head, changed), head.neutral.faces
    own = dense_points(head, camera)
    found = face_at(Pyramid(pixels), own) or Landmarks("dense", own, np.ones(len(own)))
    before, after = snapped(head, changed, camera, found)
    aimed = replace(camera, yaw=camera.yaw + yaw, pitch=camera.pitch + pitch, roll=camera.roll + roll)
    rigid, after = (turned(head, each, camera, aimed) for each in (before, after))

    (left, top), (right, bottom) = box = _box(found.points, _MARGIN_MM * camera.scale, camera.size)
    shape, side = (bottom - top, right - left), (box[1] - box[0]).max()
    window = Window((left, top), 1, shape).enlarged(np.clip(_SUPERSAMPLING * side, *_WORKING_SIDES) / side)
    old = Scene(head, Mesh(before, faces), camera, seen.light, window)
    new = Scene(changed, Mesh(after, faces), camera, light or seen.light, window)
    plain = Photo(pixels, camera.size)
    layers = change_layers(old, new, rigid, window.cut(plain) / np.float32(255), find_masks(plain, found))
    result = pixels.copy()
    compose(result[top:bottom, left:right], pixels, (left, top), layers, _grain(pixels, found))
    return result if picture.alpha is None else with_alpha(result, picture.alpha, box, layers)


def _opened(photo: PhotoLike, size: int | None) -> Photo:
    picture = as_photo(photo, size and 2 * size)
    if size is None or max(picture.pixels.shape) <= size:
        return picture
    image = Image.fromarray(picture.pixels)
    image.thumbnail((size, size))
    alpha = None if picture.alpha is None else np.array(Image.fromarray(picture.alpha).resize(image.size))
    return replace(picture, pixels=np.array(image), alpha=alpha)


def _check(head: Head, changed: Head, picture: Photo, view: int, turn: float) -> None:
    if not 0 <= view < len(head.views) or not changed.views:
        raise ShapeliftError(
            "the head has no such view of a photo. Fit it to the photo, or align it with it."
        )
    if changed.neutral.vertices.shape != head.neutral.vertices.shape:
        raise ShapeliftError("the two heads are from different models. Fit both with the same one.")
    (width, height), (fitted_width, fitted_height) = picture.full_size, head.views[view].camera.size
    if abs(width * fitted_height / fitted_width - height) > 2 + height / 100:
        raise ShapeliftError(
            f"is {width} by {height} pixels, but the head was fitted to {fitted_width} by {fitted_height}. "
            "Give that photo, or align the head with this one."
        )
    if not turn <= MOST_TURN:
        raise ShapeliftError(
            f"a head in its photo can turn by at most {MOST_TURN:.0f} degrees. Turn it less.", option="yaw"
        )


def _with_gaze_of(head: Head, changed: Head) -> Head:
    """An expression that says nothing of the gaze keeps the photo's, and so keeps looking at the camera."""
    own, controls = head.views[0].controls, changed.views[0].controls
    gaze = {name: weight for name, weight in own.items() if name.startswith("eyeLook") and weight > 0}
    if not gaze or not controls or any(controls[name] for name in controls if name.startswith("eyeLook")):
        return changed
    return changed.with_expression({**controls, **gaze})


def _box(points: np.ndarray, margin: float, size: tuple[int, int]) -> np.ndarray:
    low = np.clip(points.min(axis=0) - margin, 0, np.subtract(size, 8))
    return np.array([low, np.clip(points.max(axis=0) + margin, low + 8, size)]).astype(int)


def _grain(pixels: np.ndarray, face: Landmarks) -> float:
    """The standard deviation of the photo's noise, from 0 to 1: the fine detail of the smoothest skin."""
    (left, top), (right, bottom) = _box(face.points[:68], 0, pixels.shape[1::-1])
    green = pixels[top:bottom, left:right, 1] / np.float32(255)
    power = ndimage.uniform_filter((green - ndimage.uniform_filter(green, 3)) ** 2, _GRAIN_PIXELS)
    return math.sqrt(max(0.0, np.quantile(power[::3, ::3], _SMOOTH_SHARE)))
