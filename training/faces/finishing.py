"""The shipped head model: statistics over sampled heads and the fits of the training people."""

import csv
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from corpora.faces import FACE
from shapelift.face.building.statistics import attribute_direction
from shapelift.face.model.anatomy import Anatomy
from shapelift.face.model.morphable import FaceModel, combine
from training.faces import shapes
from training.faces.albedo import learn_albedo
from training.faces.credits import notices
from training.faces.delighting import Complexion
from training.faces.multi_view import Sitting
from training.faces.template import Template


def finish_model(
    start: FaceModel,
    template: Template,
    ict: FaceModel,
    sittings: Sequence[Sitting],
    complexions: Sequence[Complexion],
) -> FaceModel:
    """`start` is the model that the sittings were fitted with; its landmarks are kept."""
    london = [index for index, each in enumerate(complexions) if each.in_studio]
    heads = np.array([start.vertices(sittings[index].shape) for index in london])
    smiles = [view for each in sittings for view in each.views if not view.shot.view.startswith("neutral")]
    moves = np.array([combine(view.placement.expression, start.expression_basis) for view in smiles[::3]])
    model = shapes.learn_expressions(shapes.learn_shapes(template, ict, heads), template, ict, moves)
    model = replace(model, landmarks=start.landmarks)
    model, colors = learn_albedo(model, complexions)

    scores = np.hstack(
        [
            _coefficients(heads - model.mean.vertices, model.shape_basis),
            _coefficients(colors - model.albedo_mean, model.albedo_basis),
        ]
    )
    scores[:, len(model.shape_basis)] = 0  # the first albedo component is skin tone
    with (FACE / "london" / "london_info.csv").open(encoding="utf-8-sig") as file:
        rows = {row["face_id"]: row for row in csv.DictReader(file)}
    people = [rows[sittings[index].views[0].shot.person] for index in london]
    masculinity = np.array([float(person["face_gender"] == "male") for person in people])
    return replace(
        model,
        attributes={"masculinity": attribute_direction(scores, masculinity)},
        segments=Anatomy(model).segments,
        name="shapelift-head",
        info=notices(),
    )


def _coefficients(offsets: np.ndarray, basis: np.ndarray) -> np.ndarray:
    return np.linalg.lstsq(basis.reshape(len(basis), -1).T, np.float32(offsets).reshape(len(offsets), -1).T)[
        0
    ].T
