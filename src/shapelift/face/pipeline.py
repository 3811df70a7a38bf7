"""`fit`: from photos of one person to a textured head."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Literal

import numpy as np
from threadpoolctl import threadpool_limits

from shapelift.core.errors import ShapeliftError, about
from shapelift.core.files import StrPath
from shapelift.core.limits import check_limit
from shapelift.core.mesh import Mesh
from shapelift.core.progress import report, track
from shapelift.core.video import is_video
from shapelift.face.fitting.checks import check_fit, landmark_error
from shapelift.face.fitting.schedule import COLOR_STAGES, Matcher
from shapelift.face.fitting.view_selection import MOST_JOINT_VIEWS, best_views, strangers
from shapelift.face.head.head import Head, View
from shapelift.face.landmarks.inputs import (
    LandmarksLike,
    Observation,
    PhotoLike,
    observe,
)
from shapelift.face.model.anatomy import anatomy_of
from shapelift.face.model.files import load_model, with_all_parts
from shapelift.face.model.morphable import FaceModel
from shapelift.face.model.schemes import named_landmarks
from shapelift.face.texture.extraction import with_texture

MAX_PHOTOS = 40
TEXTURE_SIZES = (16, 4096)
_ROUGH_STAGES = 2  # of those with colours: the light, and the coarsest

Pins = Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class FitOptions:
    """The rarer choices of `fit`."""

    photometric: bool = True
    """Match colours and edges too. Without, only landmarks count, and the head has the model's colours."""
    segments: bool = True
    """At last fit eyes, nose, mouth and the rest apart."""
    hair: bool = True
    """Give the head the photo's hair; without, it is bald."""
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
    face: int | Sequence[int | None] | None = None,
    pins: Pins | Sequence[Pins | None] | None = None,
    texture_size: int | None = 1024,
    options: FitOptions | None = None,
    on_step: Callable[[Head], object] | None = None,
    names: Sequence[str] | None = None,
) -> Head:
    """Fit one head to a photo, or to a list of photos of the same person. A video gives its best frames.

    `landmarks` (a file, an array, named points or `Landmarks`) are found if they are not given; `face`
    then chooses among several by size, from 1. `pins` move some of `Head.named_points` to where they
    belong. For a list of photos, these are lists. `texture_size` None gives vertex colours alone.
    `on_step` is called with the head so far, in the model's colours, after each stage. `names` say
    which photo a message is about, where the photos are not files.
    """
    options = options or FitOptions()
    several = isinstance(photos, list | tuple)
    sources: list[Any] = list(photos) if several else [photos]  # type: ignore[arg-type]
    _check(len(sources), texture_size, options)
    given, pinned = (_for_each(values, len(sources), several) for values in (landmarks, pins))
    ranks = _for_each(face, len(sources), isinstance(face, list | tuple))
    model = model if isinstance(model, FaceModel) else load_model(model)
    if "ibug68" not in model.landmarks or (
        any(each is None for each in given) and "dense" not in model.landmarks
    ):
        model = with_all_parts(model)
    labels = names or [os.fspath(each) if isinstance(each, str | os.PathLike) else "" for each in sources]

    views: list[_Photo] = []
    for index, (source, label) in enumerate(zip(sources, labels, strict=True)):
        name, own = label or f"photo {index + 1}", (given[index], ranks[index], pinned[index])
        with _naming(label):
            views += _read(source, name, model, *own, options, len(sources))
        if len(sources) > 1:
            report("Reading the photos", index + 1, len(sources))
    with _naming(labels[0] if len(views) == 1 else ""):
        return _fit(model, views, texture_size, options, on_step)


@dataclass
class _Photo:
    observation: Observation
    pins: Pins | None
    label: str
    notes: list[str]


def _read(
    source: PhotoLike,
    label: str,
    model: FaceModel,
    given: LandmarksLike | None,
    rank: int | None,
    pins: Pins | None,
    options: FitOptions,
    count: int,
) -> list[_Photo]:
    """A photo, or the best frames of a video."""
    frames, notes = [(source, given, label)], list[str]()
    if is_video(source):
        from shapelift.face.tracking.keyframes import video_views

        if given is not None or pins:
            raise ShapeliftError("is a video, to which `landmarks` and `pins` do not apply. Leave them out.")
        found = video_views(source, face=rank)  # type: ignore[arg-type]
        names = [f"{label} at {time:.1f} s" for time in found.times]
        frames, notes = list(zip(found.photos, found.landmarks, names, strict=True)), list(found.notes)
    photos = []
    for picture, points, name in frames:
        seen, remarks = observe(picture, model, points, rank, count * len(frames), masks=options.photometric)
        photo = replace(
            seen.photo, focal_length_35mm=options.focal_length_35mm or seen.photo.focal_length_35mm
        )
        photos.append(_Photo(replace(seen, photo=photo), pins, name, remarks))
    photos[0].notes += notes
    return photos


def _fit(
    model: FaceModel,
    photos: list[_Photo],
    texture_size: int | None,
    options: FitOptions,
    on_step: Callable[[Head], object] | None,
) -> Head:
    alone, chosen, notes = _screen(model, photos, options) if len(photos) > 1 else ([], [0], [])
    joint = [photos[index] for index in chosen]
    matcher = _placed(model, joint, options)
    total = len(COLOR_STAGES) + 2
    for done, _ in enumerate(_stages(matcher, joint, (total - 1) * options.photometric)):
        report("Fitting", min(done + 1, total - 1), total)
        if on_step:
            on_step(_head(matcher, None))
    for view, photo in enumerate(joint):
        with _naming(photo.label if len(photos) > 1 else ""):
            photo.notes += check_fit(matcher, view, photometric=options.photometric)
    apart = options.photometric and options.segments and model.albedo_mean is not None
    head = _head(matcher, matcher.match_segments() if apart else None)
    report("Fitting", total, total)
    if options.photometric:
        head = with_texture(head, [photo.observation for photo in joint], texture_size, hair=options.hair)

    views = dict(zip(chosen, head.views, strict=True))
    for index in sorted(set(range(len(photos))) - set(chosen)):
        alone[index].match_to(head.shape, head.albedo)
        views[index] = _views(alone[index])[0]
    own = [f"In {each.label}: {note}" if len(photos) > 1 else note for each in photos for note in each.notes]
    return replace(head, views=tuple(views[k] for k in sorted(views)), notes=(*own, *notes, *head.notes))


def _placed(model: FaceModel, photos: Sequence[_Photo], options: FitOptions) -> Matcher:
    """A matcher that has met the landmarks."""
    steps = options.stochastic_steps if options.optimizer == "stochastic" else 0
    matcher = Matcher(model, [photo.observation for photo in photos], steps, options.seed)
    matcher.match_landmarks()
    return matcher


def _stages(matcher: Matcher, photos: Sequence[_Photo], count: int) -> Iterator[None]:
    """So many stages with colours, then the pins: the user placed them against the head without them."""
    pins = [named_landmarks(photo.pins or {}) for photo in photos]
    yield from islice(matcher.match_colors(), count)
    if any(photo.pins for photo in photos) and not matcher.pin(pins):
        yield from islice(matcher.match_colors(), count)


def _screen(
    model: FaceModel, photos: list[_Photo], options: FitOptions
) -> tuple[list[Matcher], list[int], list[str]]:
    """A rough fit of each photo alone, the photos to fit together, and what to say of the choice."""
    alone = []
    for photo in track(photos, "Comparing the photos"):
        with about(photo.label):
            alone.append(_placed(model, [photo], replace(options, optimizer="gauss-newton")))
            list(_stages(alone[-1], [photo], _ROUGH_STAGES * options.photometric))
            check_fit(alone[-1], 0, photometric=False)
    odd, notes = strangers(alone), []
    outvoted = 2 * odd.sum() < len(photos)
    if odd.any():
        listed = ", ".join(photo.label for photo, is_odd in zip(photos, odd, strict=True) if is_odd)
        notes.append(
            f"The photos seem to show different people: see {listed}. "
            + ("The head is of the person in the others." if outvoted else "The head is a blend of them.")
            + " If a photo has several faces, choose with `face`."
        )
    chosen = best_views(alone, ~odd if outvoted else np.ones(len(photos), bool))
    if len(chosen) == MOST_JOINT_VIEWS < len(photos):
        notes.append(f"Shape and colours come from the {len(chosen)} clearest and most varied photos.")
    return alone, chosen, notes


def _for_each(values: Any, count: int, several: bool) -> list:
    if values is None or not several:
        return [values] * count
    if count == 1 and not isinstance(values, list | tuple):
        return [values]
    if not isinstance(values, list | tuple | np.ndarray) or len(values) != count:
        raise ShapeliftError(
            f"there are {count} photos, so `landmarks`, `pins` and `face` must be lists of {count}."
        )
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

    return Head(
        model,
        Mesh(blended(model.mean.vertices, model.shape_basis, layout.shape), model.mean.faces),
        padded(layout.shape, len(model.shape_basis)),
        padded(layout.albedo, len(model.albedo_basis)),
        blended(*anatomy.albedo, layout.albedo).clip(0, 1),
        np.zeros(len(model.mean.vertices)),
        views=tuple(_views(matcher)),
        cost=matcher.cost(),
    )


def _views(matcher: Matcher) -> list[View]:
    layout, vector = matcher.layout, matcher.vector
    return [
        View(
            state.camera,
            state.light,
            vector[unknowns] @ layout.bases.expressions,
            dict(zip(matcher.model.controls, vector[unknowns].tolist(), strict=False)),
            landmark_error(matcher, state),
        )
        for state, unknowns in zip(matcher.states, layout.expression, strict=True)
    ]
