"""The shape space: principal components of a population of heads on the template."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from shapelift.core.mesh import Mesh
from shapelift.face.building.statistics import principal_components
from shapelift.face.model.anatomy import Anatomy
from shapelift.face.model.morphable import FaceModel, Region
from shapelift.face.pixels import smoothstep
from training.faces.anchoring import lip_seam
from training.faces.rigging import Rigger, with_rig
from training.faces.symmetry import mirror_map
from training.faces.template import Template

_BUMP_REACH_MM, _BUMP_MM, _BUMPS = 15.0, 0.45, 150
_LIP_OVERLAP_MM = 0.1


def importance(model: FaceModel) -> np.ndarray:
    """(V,) weights that spend components on the face. Vertices are already densest at its features."""
    return np.select([model.in_region(Region.FACE), model.in_region(Region.HEAD)], [1.0, 0.08], 0.03)


def learn_shapes(template: Template, skins: np.ndarray, count: int) -> FaceModel:
    """The rigged mean and `count` components of (N, V', 3) skins and their mirror images."""
    model = template.model
    rest = np.float32(model.mean.vertices)
    heads = rest + template.with_parts(_sealed(template, skins) - rest[template.parts["skin"]])
    mirrored = heads[:, mirror_map(model)] * np.float32([-1, 1, 1])
    found = principal_components(np.concatenate([heads, mirrored]), count, importance(model))
    return with_rig(
        replace(model, mean=Mesh(found.mean, model.mean.faces), shape_basis=found.basis), template
    )


def sampled_from(
    ict: FaceModel, transfer: sparse.csr_array, count: int, rng: np.random.Generator
) -> np.ndarray:
    """(N, V', 3) skins of random heads of ICT-FaceKit."""
    draws = rng.normal(size=(count, len(ict.shape_basis)))
    return np.array([transfer @ ict.vertices(draw) for draw in draws], np.float32)


def with_swellings(template: Template, skins: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The skins with small smooth swellings. A model of these lets fits leave the span of its sources."""
    model, rows = template.model, template.parts["skin"]
    anatomy, vertices = Anatomy(model), model.mean.vertices[rows]
    free = (smoothstep(anatomy.to_lids, 2, 12) * smoothstep(anatomy.to_lips, 2, 10))[rows]
    area = (model.mean.sum_at_vertices(model.mean.face_areas[:, None])[:, 0] * model.in_region(Region.FACE))[
        rows
    ]
    centers = rng.choice(len(vertices), _BUMPS, p=area / area.sum())
    reach = np.exp(-((vertices - vertices[centers, None]) ** 2).sum(axis=2) / (2 * _BUMP_REACH_MM**2))
    bumps = np.float32(_BUMP_MM * (reach * free)[..., None] * model.mean.vertex_normals[centers, None])
    return skins + np.tensordot(np.float32(rng.normal(size=(len(skins), _BUMPS))), bumps, 1)


def coefficients(model: FaceModel, template: Template, moves: np.ndarray) -> np.ndarray:
    """(N, S) the coefficients that best give (N, V', 3) moves of the skin, to about half a millimetre."""
    weights = importance(model)[template.parts["skin"]].repeat(3)
    basis = model.shape_basis[:, template.parts["skin"]].reshape(len(model.shape_basis), -1)
    normal = basis * weights @ basis.T + 25 * np.eye(len(basis))
    return np.linalg.solve(normal, basis * weights @ moves.reshape(len(moves), -1).T).T


def _sealed(template: Template, skins: np.ndarray) -> np.ndarray:
    """The skins with their lips brought together. That is linear, so every head of the model has it too."""
    rigger, rows = Rigger(template.model, template), template.parts["skin"]
    face, stations = rigger.face, np.linspace(-19, 19, 9)
    upper, lower = (
        each.interpolate(rigger.skin.faces, skins[..., 1].T) for each in lip_seam(rigger, stations)
    )  # (K, N)
    blend = np.exp(-(((face.x[rows, None] - stations) / 4) ** 2)) + 1e-12
    gaps = blend / blend.sum(axis=1, keepdims=True) @ (upper - lower + _LIP_OVERLAP_MM)
    closing = face.lips(7) * (face.lower - 0.5) / np.maximum(face.parting, 0.5)
    sealed = skins.copy()
    sealed[..., 1] += (closing[rows, None] * gaps).T
    return sealed
