"""`fit`: from photos of one person to a textured head."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from threadpoolctl import threadpool_limits

from shapelift.core.errors import ShapeliftError, about
from shapelift.core.files import StrPath
from shapelift.core.limits import check_limit
from shapelift.core.mesh import Mesh
from shapelift.core.progress import report
from shapelift.face.fitting.checks import check_fit, landmark_error
from shapelift.face.fitting.schedule import COLOR_STAGES, Matcher
from shapelift.face.head.head import Head, View
from shapelift.face.landmarks.inputs import (
    LandmarksLike,
    Observation,
    PhotoLike,
    as_photo,
    found_landmarks,
    given_landmarks,
)
from shapelift.face.model.anatomy import anatomy_of
from shapelift.face.model.files import load_model, with_all_parts
from shapelift.face.model.morphable import FaceModel
from shapelift.face.model.schemes import for_model, named_landmarks
from shapelift.face.texture.extraction import with_texture

MAX_PHOTOS = 40
TEXTURE_SIZES = (16, 4096)

Pins = Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class FitOptions:
    """The rarer choices of `fit`."""

    photometric: bool = True
    """Match colours and edges too. Without, only landmarks count, and the head has the model's colours."""
    segments: bool = True
    """At last fit eyes, nose, mouth and the rest apart."""
    hair: bool = True
    """Paint the photo's hair on the scalp; without, the head is bald."""
    optimizer: Literal["gauss-newton", "stochastic"] = "gauss-newton"
    stochastic_steps: int = 1000
    """For each stage of the stochastic optimiser."""
    seed: int = 0
    """Only the stochastic optimiser draws at random."""
    focal_length_35mm: float | None = None
    """Used instead of the photos' EXIF."""


# The products are small, and the idle threads of NumPy and SciPy would fight each other for the cores.
@threadpool_limits.wrap(1, user_api="blas")
def fit(
    photos: PhotoLike | Sequence[PhotoLike],
    *,
    model: FaceModel | StrPath | None = None,
    landmarks: LandmarksLike | Sequence[LandmarksLike | None] | None = None,
    face: int | None = None,
    pins: Pins | Sequence[Pins | None] | None = None,
    texture_size: int | None = 1024,
    options: FitOptions | None = None,
    on_step: Callable[[Head], object] | None = None,
    names: Sequence[str] | None = None,
) -> Head:
    """Fit one head to a photo, or to a list of photos of the same person.

    `landmarks` (a file, an array, named points or `Landmarks`) are found if they are not given; `face`
    then chooses among several by size, from 1. `pins` move some of `Head.named_points` to where they
    belong. For a list of photos, both are lists. `texture_size` None gives vertex colours alone.
    `on_step` is called with the head so far, in the model's colours, after each stage. `names` say
    which photo a message is about, where the photos are not files.
    """
    options = options or FitOptions()
    several = isinstance(photos, list | tuple)
    sources: list[Any] = list(photos) if several else [photos]  # type: ignore[arg-type]
    given, pinned = (_for_each(values, len(sources), several) for values in (landmarks, pins))
    _check(len(sources), texture_size, options)
    model = model if isinstance(model, FaceModel) else load_model(model)
    if "ibug68" not in model.landmarks or (
        any(each is None for each in given) and "dense" not in model.landmarks
    ):
        model = with_all_parts(model)
    labels = names or [os.fspath(each) if isinstance(each, str | os.PathLike) else "" for each in sources]

    pictures, points, notes = [], [], []
    for source, supplied, label in zip(sources, given, labels, strict=True):
        with _naming(label):
            picture = as_photo(source)
            found, remarks = (
                found_landmarks(picture, face) if supplied is None else given_landmarks(picture, supplied)
            )
            pictures.append(
                replace(picture, focal_length_35mm=options.focal_length_35mm or picture.focal_length_35mm)
            )
            points.append(for_model(found, model))
            notes += _labelled(remarks, label, len(sources))

    steps = options.stochastic_steps if options.optimizer == "stochastic" else 0
    with _naming(labels[0] if len(sources) == 1 else ""):
        matcher = Matcher(model, list(map(Observation, pictures, points)), steps, options.seed)
        matcher.match_landmarks()
        if any(pinned):
            matcher.pin([named_landmarks(each or {}) for each in pinned])
    total = len(COLOR_STAGES) + 2
    for done, _ in enumerate(matcher.match_colors() if options.photometric else ()):
        report("Fitting", done + 1, total)
        if on_step:
            on_step(_head(matcher, None))
    for view, label in enumerate(labels):
        with _naming(label):
            notes += _labelled(check_fit(matcher, view, photometric=options.photometric), label, len(sources))
    apart = options.photometric and options.segments and model.albedo_mean is not None
    head = replace(_head(matcher, matcher.match_segments() if apart else None), notes=tuple(notes))
    report("Fitting", total, total)
    return with_texture(head, pictures, texture_size, hair=options.hair) if options.photometric else head


def _for_each(values: Any, count: int, several: bool) -> list:
    if values is None or not several:
        return [values] * count
    if count == 1 and not isinstance(values, list | tuple):
        return [values]
    if not isinstance(values, list | tuple | np.ndarray) or len(values) != count:
        raise ShapeliftError(f"there are {count} photos, so landmarks and pins must be lists of {count}.")
    return list(values)


def _check(photo_count: int, texture_size: int | None, options: FitOptions) -> None:
    if photo_count == 0:
        raise ShapeliftError("there is no photo to fit. Give at least one.")
    check_limit(
        photo_count, MAX_PHOTOS, "photos of one person", "Choose a few sharp ones from different sides."
    )
    if texture_size is not None and not TEXTURE_SIZES[0] <= texture_size <= TEXTURE_SIZES[1]:
        raise ShapeliftError(
            "a texture of {} pixels is not from {} to {}.".format(texture_size, *TEXTURE_SIZES)
        )
    if options.optimizer not in ("gauss-newton", "stochastic"):
        raise ShapeliftError(f"there is no optimiser '{options.optimizer}'. Use gauss-newton or stochastic.")
    if options.focal_length_35mm is not None and not 5 <= options.focal_length_35mm <= 5000:
        raise ShapeliftError("the focal length must be from 5 to 5000 mm, as for 35 mm film.")


def _naming(label: str) -> AbstractContextManager:
    return about(label) if label else nullcontext()


def _labelled(notes: list[str], label: str, photo_count: int) -> list[str]:
    return [f"In {label}: {note}" if label and photo_count > 1 else note for note in notes]


def _head(matcher: Matcher, segment_vectors: np.ndarray | None) -> Head:
    """The head of the matcher's unknowns, blended from those of the segments if they were fitted apart."""
    model, layout, vector, anatomy = matcher.model, matcher.layout, matcher.vector, anatomy_of(matcher.model)
    vectors = vector[None] if segment_vectors is None else segment_vectors
    shares = np.ones((len(model.mean.vertices), 1)) if segment_vectors is None else anatomy.segments

    def blended(mean: np.ndarray, basis: np.ndarray, unknowns: np.ndarray) -> np.ndarray:
        parts = np.tensordot(vectors[:, unknowns].astype(basis.dtype), basis[: len(unknowns)], 1)
        return mean + np.einsum("vs,svi->vi", shares, parts)

    def padded(unknowns: np.ndarray, count: int) -> np.ndarray:
        return np.append(vector[unknowns], np.zeros(count))[:count]

    views = [
        View(
            state.camera,
            state.light,
            vector[unknowns] @ layout.bases.expressions,
            dict(zip(model.controls, vector[unknowns].tolist(), strict=False)),
            landmark_error(matcher, state),
        )
        for state, unknowns in zip(matcher.states, layout.expression, strict=True)
    ]
    return Head(
        model,
        Mesh(blended(model.mean.vertices, model.shape_basis, layout.shape), model.mean.faces),
        padded(layout.shape, len(model.shape_basis)),
        padded(layout.albedo, len(model.albedo_basis)),
        blended(*anatomy.albedo, layout.albedo).clip(0, 1),
        np.zeros(len(model.mean.vertices)),
        views=tuple(views),
        cost=matcher.posterior.cost(vector),
    )
