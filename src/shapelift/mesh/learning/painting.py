"""Filling in a mesh that has been labelled in places, with or without a model."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from shapelift.core.errors import ShapeliftError
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files.content import as_content
from shapelift.mesh.learning.labels import check_class_count, class_indices, element_of
from shapelift.mesh.learning.prediction import Prediction
from shapelift.mesh.learning.propagation import spread
from shapelift.mesh.learning.settings import Settings
from shapelift.mesh.learning.surfaces import Surface, hierarchies
from shapelift.mesh.learning.transfer import Maps, carry_labels

_BASE, _DEPTH, _FINER_ABOVE = 256, 2, 30_000
_FLOOR = 0.02  # added to the network's and the walker's chances, so that neither has a veto


def fill_labels(mesh: Mesh, labels: ArrayLike) -> Prediction:
    """Spread `labels` on some faces or vertices (-1 for the rest) over `mesh`, up to concave creases."""
    content, classes = as_content(mesh), np.unique(_whole(labels)).tolist()
    classes = [label for label in classes if label >= 0]
    if not classes:
        raise ShapeliftError("nothing is labelled. Give some faces a label of 0 or more.", option="labels")
    check_class_count(max(2, len(classes)), "labels")
    (hierarchy,) = hierarchies(
        content, Settings(base=_BASE, depth=_DEPTH + (len(content.faces) > _FINER_ABOVE)), 1
    )
    even = np.full((content.polygon_count, len(classes)), 1 / len(classes), np.float32)
    return with_paint(Prediction(content, classes, even), labels, Surface.of(hierarchy), Maps.of(hierarchy))


def with_paint(prediction: Prediction, labels: ArrayLike, surface: Surface, maps: Maps | None) -> Prediction:
    """`prediction` times the random walker's chances from the painted `labels`, which themselves are kept."""
    if maps is None or not prediction.is_segmentation:
        raise ShapeliftError("only a segmentation can keep `known` labels. Leave them out.", option="known")
    content, labels = prediction.source, _whole(labels)
    seeds, count = class_indices(prediction.classes, labels), len(prediction.classes)
    seeds[labels < 0] = -1
    if len(strange := labels[(seeds < 0) & (labels >= 0)]):
        raise ShapeliftError(
            f"the model has no label {strange[0]}. Train it again with that.", option="known"
        )
    on = element_of(len(labels), content, likely="faces" if prediction.vertex_outputs is None else "vertices")
    if on == "edges":
        raise ShapeliftError("these labels are on edges. Give them on faces or on vertices.")
    chances = spread(surface, carry_labels(maps.links(content, on, teaching=True).T, seeds), count)
    # The walker knows nothing of a class that was not painted here, and must not speak against it.
    chances[:, np.bincount(seeds[seeds >= 0], minlength=count) == 0] = chances.max(axis=1, keepdims=True)

    def blended(elements: str) -> np.ndarray:
        product = (prediction.outputs_on(elements) + _FLOOR) * (
            maps.links(content, elements) @ chances + _FLOOR
        )
        if elements == on:
            product[seeds >= 0] = seeds[seeds >= 0, None] == np.arange(count)
        return product / product.sum(axis=1, keepdims=True)

    painted = seeds >= 0
    if on == "vertices":
        painted = (
            np.bincount(content.face_polygons, painted[content.faces].any(axis=1), content.polygon_count) > 0
        )
    on_vertices = blended("vertices") if on == "vertices" or prediction.vertex_outputs is not None else None
    return replace(prediction, outputs=blended("faces"), vertex_outputs=on_vertices, painted=painted)


def _whole(labels: ArrayLike) -> np.ndarray:
    array = np.asarray(labels)
    if array.ndim != 1 or array.dtype.kind not in "iuf" or (array != np.round(array)).any():
        raise ShapeliftError("labels are a list of whole numbers. Give one for each face, or -1.")
    return array.astype(np.int64)
