"""What a fit needs and a model lacks (landmarks, regions, albedo, UVs), found by wrapping ours round it."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from shapelift.core.mesh import Mesh
from shapelift.core.nearest import SurfaceIndex
from shapelift.core.surface import SurfacePoints
from shapelift.face.model.files.unwrapping import globe_uv
from shapelift.face.model.icp import Placement, Planes, PointToPlaneIcp, Similarity, best_similarity
from shapelift.face.model.morphable import FaceModel, Region
from shapelift.face.model.schemes import Anchors
from shapelift.face.model.smoothing import graph_laplacian

# In millimetres.
_NOISE_STEPS = (8, 6, 5, 4, 3, 2, 1.5, 1, 1, 0.7, 0.7)
_HEAD_SIZES = (100, 1200)  # its diagonal, from a mask to a bust
_MOST_MISFIT, _MOST_GAP = 2.0, 5.0
_UNDER_SKIN = 0.6  # closed lips and lids touch, but just under the skin it is clear whose a point is

_WRAPPING_POINTS = 1500


def completed(model: FaceModel, guide: FaceModel) -> FaceModel:
    """`model` with what it lacks taken from `guide`. One that is not shaped like a head stays as it is."""
    schemes = [scheme for scheme in guide.landmarks if scheme not in model.landmarks]
    if not schemes and all(part is not None for part in (model.regions, model.albedo_mean, model.uv)):
        return model
    wrapped = _wrapped(guide, model)
    if wrapped is None:
        return model
    mean, theirs = model.mean, _kinds(guide)
    if model.regions is None:
        model = replace(model, regions=_regions(mean, guide, wrapped))
    ours, changes = _kinds(model), dict[str, Any](landmarks=dict(model.landmarks))
    for scheme in schemes:
        points = guide.landmarks[scheme]
        kinds = theirs[guide.mean.faces[points.faces]].min(axis=1)
        places = points.interpolate(wrapped.faces, _under_skin(wrapped))
        found, gaps = _nearest_of_kind(np.nan_to_num(places), kinds, mean, ours)
        absent = np.isnan(places[:, 0]) | (gaps > _MOST_GAP)
        changes["landmarks"][scheme] = SurfacePoints(
            found.faces, np.where(absent[:, None], np.nan, found.weights)
        )
    if model.albedo_mean is None and guide.albedo_mean is not None:
        found = _nearest_of_kind(_under_skin(mean), ours, wrapped, theirs)[0]
        changes["albedo_mean"] = found.interpolate(wrapped.faces, guide.albedo_mean)
        changes["albedo_basis"] = _carried(guide.albedo_basis, wrapped, found)
        changes["attributes"] = {
            name: np.append(direction, np.zeros(len(guide.albedo_basis)))
            for name, direction in model.attributes.items()
        }
    if model.uv is None:
        changes["uv"], changes["uv_faces"] = globe_uv(
            mean, _pieces(mean), wrapped.vertices[guide.in_region(Region.FACE)]
        )
    return replace(model, **changes)


@lru_cache(maxsize=1)
def with_components(model: FaceModel, guide: FaceModel) -> FaceModel:
    """`model`, a head that has no shape or albedo components, with those of `guide` and its attributes."""
    wrapped = _wrapped(guide, model)
    if wrapped is None:
        return model
    found = _nearest_of_kind(_under_skin(model.mean), _kinds(model), wrapped, _kinds(guide))[0]
    shape, albedo = (_carried(basis, wrapped, found) for basis in (guide.shape_basis, guide.albedo_basis))
    return replace(model, shape_basis=shape, albedo_basis=albedo, attributes=guide.attributes)


def _carried(basis: np.ndarray, mesh: Mesh, points: SurfacePoints) -> np.ndarray:
    """(K, N, 3) the (K, V, 3) components at N points of their mesh."""
    corners, weights = mesh.faces[points.faces], points.weights.astype(np.float32)
    return np.add.reduce([basis[:, corners[:, k]] * weights[:, k, None] for k in range(3)])


def _wrapped(guide: FaceModel, model: FaceModel) -> Mesh | None:
    """The guide's mesh in the shape of the model's mean, if that is a face."""
    mean = model.mean
    if not _HEAD_SIZES[0] < mean.diagonal < _HEAD_SIZES[1]:
        return None
    skin = Mesh(mean.vertices, mean.faces[(_kinds(model) == Region.FACE)[mean.faces].all(axis=1)])
    pose = Similarity(1.0, np.eye(3), _nose_tip(skin) - _nose_tip(guide.mean))
    pins = []
    if "ibug68" in model.landmarks:
        inner = np.flatnonzero(np.isfinite(model.landmarks["ibug68"].weights[:, 0]) & (np.arange(68) >= 27))
        ours, theirs = model.landmarks["ibug68"][inner].positions(mean), guide.landmarks["ibug68"][inner]
        pose = best_similarity(theirs.positions(guide.mean), ours)
        pins = [Planes.pinning(Anchors(guide.mean.faces[theirs.faces], theirs.weights), ours, 0.5 + 0 * ours)]

    candidates = np.flatnonzero(guide.in_region(Region.FACE, Region.HEAD))
    chosen = candidates[:: max(1, len(candidates) // _WRAPPING_POINTS)]
    index, icp = SurfaceIndex(skin), PointToPlaneIcp(guide)
    at_edge = np.isin(skin.faces, skin.halfedges[skin.boundary_halfedges]).sum(axis=1) > 0
    shape, placement = (
        np.zeros(len(guide.shape_basis)),
        Placement(pose, np.zeros(len(guide.expression_basis)), 0.3),
    )
    for noise in _NOISE_STEPS:
        wrapped = Mesh(placement.pose(guide.vertices(shape, placement.expression)), guide.mean.faces)
        found, gaps = index.closest(wrapped.vertices[chosen])
        normals = skin.face_normals[found.faces]
        kept = ~at_edge[found.faces] & (np.einsum("ni,ni->n", normals, wrapped.vertex_normals[chosen]) > 0.5)
        points = Anchors(chosen[kept, None].repeat(3, axis=1), np.full((kept.sum(), 3), 1 / 3))
        planes = Planes(points, found.positions(skin)[kept], normals[kept] / noise)
        shape, (placement,) = icp.step(shape, [placement], [Planes.joined([*pins, planes])])
        if not 0.5 < placement.pose.scale < 2:
            return None
    in_face = guide.in_region(Region.FACE)[chosen]
    return wrapped if np.median(np.where(kept, gaps, np.inf)[in_face]) < _MOST_MISFIT else None


def _nose_tip(mesh: Mesh) -> np.ndarray:
    used = mesh.vertices[mesh.faces.ravel()]
    return used[used[:, 2].argmax()]


def _kinds(model: FaceModel) -> np.ndarray:
    """(V,) the regions, with all skin counted as face."""
    regions = np.zeros(len(model.mean.vertices), np.uint8) if model.regions is None else model.regions
    return np.where(regions == Region.HEAD, Region.FACE, regions)


def _under_skin(mesh: Mesh) -> np.ndarray:
    return mesh.vertices - _UNDER_SKIN * mesh.vertex_normals


def _pieces(mesh: Mesh) -> np.ndarray:
    """(V,) the connected piece of each vertex, numbered from the largest."""
    labels = connected_components(graph_laplacian(mesh), directed=False)[1]
    areas = np.bincount(labels[mesh.faces[:, 0]], mesh.face_areas, labels.max() + 1)
    return np.argsort(np.argsort(-areas))[labels]


def _regions(mean: Mesh, guide: FaceModel, wrapped: Mesh) -> np.ndarray:
    """The largest piece is skin; a piece apart, such as an eyeball, is whatever the guide has there."""
    assert guide.regions is not None
    pieces, kinds = _pieces(mean), _kinds(guide)
    found, gaps = _nearest_of_kind(mean.vertices, np.zeros(len(pieces)), wrapped, kinds)
    regions = np.where(gaps < _MOST_GAP, guide.regions[wrapped.faces[found.faces]].min(axis=1), Region.HEAD)
    if (pieces > 0).any():
        inside = np.isin(kinds, (Region.EYES, Region.TEETH))
        found, gaps = _nearest_of_kind(
            mean.vertices[pieces > 0], np.ones((pieces > 0).sum()), wrapped, inside
        )
        near = gaps < 3 * _MOST_GAP
        regions[np.flatnonzero(pieces > 0)[near]] = kinds[wrapped.faces[found.faces[near], 0]]
    return regions


def _nearest_of_kind(
    points: np.ndarray, kinds: np.ndarray, mesh: Mesh, vertex_kinds: np.ndarray
) -> tuple[SurfacePoints, np.ndarray]:
    """The nearest points on the mesh's parts of the same kind (without one, on any), and the gaps."""
    faces, weights, gaps = np.zeros(len(points), int), np.zeros((len(points), 3)), np.zeros(len(points))
    for kind in np.unique(kinds):
        alike = (vertex_kinds == kind)[mesh.faces].all(axis=1)
        part, rows = np.flatnonzero(alike | ~alike.any()), kinds == kind
        found, gaps[rows] = SurfaceIndex(Mesh(mesh.vertices, mesh.faces[part])).closest(points[rows])
        faces[rows], weights[rows] = part[found.faces], found.weights
    return SurfacePoints(faces, weights), gaps
