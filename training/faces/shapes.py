"""Shape and expression statistics on our template, learned from heads sampled from ICT-FaceKit."""

from dataclasses import replace

import numpy as np

from shapelift.face.building.statistics import principal_components
from shapelift.face.model.anatomy import Anatomy
from shapelift.face.model.morphable import FaceModel, Region
from shapelift.face.pixels import smoothstep
from training.faces.symmetry import mirror_of
from training.faces.template import Template

SHAPE_COMPONENTS = 120
_SAMPLED_HEADS, _SAMPLED_EXPRESSIONS = 300, 500
_BUMP_REACH_MM, _BUMP_MM = 16.0, 0.35
# How often a control is in use, where it differs from the rest.
_FREQUENT = {
    "mouthSmile": 0.45,
    "jawOpen": 0.35,
    "mouthUpperUp": 0.2,
    "mouthLowerDown": 0.2,
    "eyeBlink": 0.15,
}


def importance(model: FaceModel) -> np.ndarray:
    """(V,) weights that spend components on the face. Vertices are already densest at its features."""
    return np.select([model.in_region(Region.FACE), model.in_region(Region.HEAD)], [1.0, 0.08], 0.03)


def mirror_map(model: FaceModel) -> np.ndarray:
    """(V,) each vertex's counterpart, found region by region, since parts touch."""
    return mirror_of(model.mean.vertices + np.outer(model.regions, (0, 1000, 0)))


def learn_shapes(template: Template, ict: FaceModel, fitted: np.ndarray | None = None) -> FaceModel:
    """The template with shape components, from sampled heads, (N, V, 3) `fitted` ones and their mirrors."""
    model, rng = template.model, np.random.default_rng(0)
    modes = np.concatenate([template.carry(ict.shape_basis), _bumps(model, rng)])
    # Whitened draws: the sample's covariance is then the source's, without the noise of a small sample.
    draws = rng.normal(size=(_SAMPLED_HEADS, len(modes)))
    draws = np.linalg.qr(draws - draws.mean(axis=0))[0] * np.sqrt(_SAMPLED_HEADS)
    heads = np.float32(model.mean.vertices) + np.tensordot(np.float32(draws), modes, 1)
    heads = heads if fitted is None else np.concatenate([heads, np.float32(fitted)])
    heads = np.concatenate([heads, heads[:, mirror_map(model)] * np.float32([-1, 1, 1])])
    found = principal_components(heads, SHAPE_COMPONENTS, importance(model))
    return replace(model, mean=replace(model.mean, vertices=found.mean), shape_basis=found.basis)


def learn_expressions(
    model: FaceModel, template: Template, ict: FaceModel, fitted: np.ndarray | None = None
) -> FaceModel:
    """`model` with expression components, from sampled and (N, V, 3) `fitted` moves, and named controls."""
    rng, names = np.random.default_rng(1), list(ict.controls)
    targets = template.carry(np.tensordot(np.float32(ict.control_matrix), ict.expression_basis, 1))
    weights = np.array([random_controls(names, rng) for _ in range(_SAMPLED_EXPRESSIONS)], np.float32)
    targets[[name.startswith("eyeBlink") for name in names]] *= 1.06  # so that the lids meet
    baring = [name.startswith(("mouthUpperUp", "mouthLowerDown")) for name in names]
    targets[names.index("jawOpen")] += 0.3 * targets[baring].sum(axis=0)  # so that an open mouth shows teeth
    moves = np.concatenate([np.tensordot(weights, targets, 1), targets])
    moves = moves if fitted is None else np.concatenate([moves, np.float32(fitted)])
    basis = principal_components(moves, len(names), importance(model), centered=False).basis
    directions = np.linalg.lstsq(basis.reshape(len(basis), -1).T, targets.reshape(len(names), -1).T)[0]
    return replace(model, expression_basis=basis, controls=dict(zip(names, directions.T, strict=True)))


def random_controls(names: list[str], rng: np.random.Generator) -> np.ndarray:
    """(C,) strengths of a few controls: mostly alike on both sides, and with both eyes looking one way."""
    sides = {"eyeLookIn_L": "right", "eyeLookOut_R": "right", "eyeLookOut_L": "left", "eyeLookIn_R": "left"}
    groups = [sides.get(name, name.partition("_")[0]) for name in names]
    shared = {
        group: rng.random() * (rng.random() < _FREQUENT.get(group, 0.07)) for group in dict.fromkeys(groups)
    }
    shared["mouthClose"] *= shared["jawOpen"]
    lopsided = (rng.random(len(names)) < 0.1) & [not name.startswith("eyeLook") for name in names]
    return np.array([shared[group] for group in groups]) * np.where(lopsided, rng.random(len(names)), 1)


def _bumps(model: FaceModel, rng: np.random.Generator, count: int = 150) -> np.ndarray:
    """(count, V, 3) small smooth swellings, which let fits leave the span of ICT-FaceKit's components."""
    anatomy, vertices = Anatomy(model), model.mean.vertices
    free = model.in_region(Region.FACE, Region.HEAD) * smoothstep(anatomy.to_lids, 2, 12)
    free *= smoothstep(anatomy.to_lips, 2, 10)
    area = model.mean.sum_at_vertices(model.mean.face_areas[:, None])[:, 0] * model.in_region(Region.FACE)
    centers = rng.choice(len(vertices), count, p=area / area.sum())
    reach = np.exp(-((vertices - vertices[centers, None]) ** 2).sum(axis=2) / (2 * _BUMP_REACH_MM**2))
    return np.float32(_BUMP_MM * (reach * free)[..., None] * model.mean.vertex_normals[centers, None])
