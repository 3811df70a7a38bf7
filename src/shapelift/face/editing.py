"""New heads from a model, and from other heads (Blanz and Vetter 1999, section 3)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath
from shapelift.core.images import to_uint8
from shapelift.core.mesh import Mesh
from shapelift.face.head.head import Head
from shapelift.face.model.files import EMBEDDED_NAME, load_model
from shapelift.face.model.files.completion import with_components
from shapelift.face.model.morphable import FaceModel, combine
from shapelift.face.texture.baking import bake_texture


def make_head(
    model: FaceModel | StrPath | None = None,
    shape: np.ndarray | None = None,
    albedo: np.ndarray | None = None,
    *,
    texture_size: int | None = 1024,
) -> Head:
    """The head with these leading coefficients, in standard deviations; with none, the model's mean."""
    model = model if isinstance(model, FaceModel) else load_model(model)
    neutral, colors = Mesh(model.vertices(shape), model.mean.faces), model.albedo(albedo)
    shape, albedo = (
        np.append([] if given is None else given, np.zeros(len(basis)))[: len(basis)]
        for given, basis in ((shape, model.shape_basis), (albedo, model.albedo_basis))
    )
    head = Head(model, neutral, shape, albedo, colors, np.zeros(len(colors)))
    return replace(head, texture=_baked(model, colors, texture_size))


def sample(
    model: FaceModel | StrPath | None = None,
    *,
    seed: int | Sequence[int] = 0,
    spread: float = 1.0,
    texture_size: int | None = 1024,
) -> Head:
    """A random neutral head. A `spread` under 1 gives more ordinary ones."""
    model, rng = model if isinstance(model, FaceModel) else load_model(model), np.random.default_rng(seed)
    shape, albedo = (
        spread * rng.standard_normal(len(basis)) for basis in (model.shape_basis, model.albedo_basis)
    )
    return make_head(model, shape, albedo, texture_size=texture_size)


def caricature(head: Head, amount: float = 2.0) -> Head:
    """The head `amount` times as far from the mean in shape: 1 leaves it as it is, and 0 gives the mean."""
    mean = head.model.mean
    vertices = mean.vertices + amount * (head.neutral.vertices - mean.vertices)
    return replace(head, neutral=Mesh(vertices, mean.faces), shape=amount * head.shape)


def morph(first: Head, second: Head, share: float = 0.5) -> Head:
    """Shape and colours `share` of the way from `first` to `second`, with the views of `first`."""
    if not np.array_equal(first.neutral.faces, second.neutral.faces):
        raise ShapeliftError("the heads are from different models. Fit both with the same one.")

    def between(start: np.ndarray, end: np.ndarray) -> np.ndarray:
        return (1 - share) * start + share * end

    texture = None
    if first.texture is not None and second.texture is not None:
        start, end = Image.fromarray(first.texture), Image.fromarray(second.texture)
        texture = np.array(Image.blend(start, end.resize(start.size), share))
    return replace(
        first,
        neutral=Mesh(between(first.neutral.vertices, second.neutral.vertices), first.neutral.faces),
        shape=between(first.shape, second.shape),
        albedo=between(first.albedo, second.albedo),
        vertex_colors=between(first.vertex_colors, second.vertex_colors).clip(0, 1),
        vertex_confidence=np.minimum(first.vertex_confidence, second.vertex_confidence),
        texture=texture,
        filled=None,
        hair=first.hair if share <= 0.5 else second.hair,
    )


def with_identity(head: Head, changes: ArrayLike) -> Head:
    """The head with `changes` added to its leading shape coefficients, in standard deviations."""
    changes, head = np.asarray(changes, float), _editable(head)
    vertices = head.neutral.vertices + combine(changes, head.model.shape_basis)
    shape = head.shape + np.pad(changes, (0, len(head.shape) - len(changes)))
    return replace(head, neutral=Mesh(vertices, head.neutral.faces), shape=shape)


def with_attribute(head: Head, name: str, amount: float) -> Head:
    """The head with `amount` more of one of the model's `attributes`, in the unit of its labels."""
    head = _editable(head)
    model = head.model
    if name not in model.attributes:
        known = ", ".join(model.attributes) or "none (open a fit by another model with its `model`)"
        raise ShapeliftError(f"the model has no attribute '{name}'. It has: {known}.")
    shape, albedo = np.split(amount * np.asarray(model.attributes[name]), [len(model.shape_basis)])
    change, texture = combine(albedo, model.albedo_basis), head.texture
    if texture is not None and (shift := _baked(model, (0.5 + change).clip(0, 1), len(texture))) is not None:
        texture = to_uint8((texture + (shift - np.float32(128))) / 255)
    return replace(
        with_identity(head, shape),
        albedo=head.albedo + albedo,
        vertex_colors=(head.vertex_colors + change).clip(0, 1),
        texture=texture,
    )


def _editable(head: Head) -> Head:
    """A fit by an earlier release's embedded model, with the components and attributes of this release's."""
    if len(head.model.shape_basis) or head.model.name != EMBEDDED_NAME:
        return head
    model = with_components(head.model, load_model())
    shape, albedo = np.zeros(len(model.shape_basis)), np.zeros(len(model.albedo_basis))
    return replace(head, model=model, shape=shape, albedo=albedo)


def _baked(model: FaceModel, colors: np.ndarray, size: int | None) -> np.ndarray | None:
    if size is None or model.uv is None or model.uv_faces is None:
        return None
    return np.ascontiguousarray(
        bake_texture(model.mean.faces, model.uv, model.uv_faces, size, colors, [])[..., :3]
    )
