"""Putting one scan into correspondence with a model: fit the model, then correct the fit by optical flow."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from shapelift.core.errors import ShapeliftError
from shapelift.core.mesh import Mesh
from shapelift.core.nearest import SurfaceIndex
from shapelift.core.surface import SurfacePoints
from shapelift.face.building.alignment import Alignment
from shapelift.face.building.cylinder import CylinderMap, unrolled
from shapelift.face.building.flow import optical_flow
from shapelift.face.building.scans import Scan
from shapelift.face.model.anatomy import Anatomy
from shapelift.face.model.icp import Placement, Planes, PointToPlaneIcp, Similarity, best_similarity
from shapelift.face.model.morphable import FaceModel, Region
from shapelift.face.model.schemes import Anchors, anchors
from shapelift.face.model.smoothing import graph_laplacian, spread
from shapelift.face.pixels import bilinear, smoothstep
from shapelift.face.rendering.light import LUMINANCE
from shapelift.face.texture.push_pull import PushPull

# In millimetres.
_NOISE_STEPS = (5, 3, 2, 1.2, 1, 0.8, 0.8)
_MOST_GAP, _MOST_SNAP = 8.0, 3.0
_MOST_MISFIT = 1.5
_RADIUS_NOISE = 0.12

_COLOR_NOISE = np.array([0.03, 0.012])  # of log brightness, and of log redness
_FLOW_STIFFNESS = 0.02
_LANDMARK_INFLATION = 1.5
_LEAST_COVERAGE = 0.6
_FITTED_VERTICES = 2500


@dataclass(frozen=True, eq=False)
class Registration:
    """The model's mesh, laid on one scan."""

    vertices: np.ndarray
    """(V, 3) float32 in the model's frame, at about its size."""
    colors: np.ndarray | None
    """(V, 3) float32, if the scan has colours."""
    measured: np.ndarray
    """(V,) mask of the vertices that lie on the scan; the others are the model's guess."""
    pose: Similarity
    """From `vertices` to the scan's own frame."""
    misfit: float
    """Mean distance in mm from the model's fit to the scan, on the face."""


class Target:
    """A scan in the model's frame, ready for closest-point queries."""

    def __init__(self, scan: Scan, alignment: Alignment) -> None:
        self.scan, self.alignment = scan, alignment
        self.mesh = Mesh(alignment.pose.undo(scan.mesh.vertices), scan.mesh.faces)
        self._index = SurfaceIndex(self.mesh)

    def match(self, points: np.ndarray, normals: np.ndarray) -> tuple[SurfacePoints, np.ndarray, np.ndarray]:
        """The closest points, their (N, 3) normals, and (N,) gaps, infinite where they are no match."""
        found, gaps = self._index.closest(points)
        theirs = self.alignment.outward * self.mesh.face_normals[found.faces]
        alike = (np.einsum("ni,ni->n", theirs, normals) > 0.5) & ~self.scan.rim_faces[found.faces]
        return found, theirs, np.where(alike, gaps, np.inf)


def fit_surface(target: Target, model: FaceModel) -> Mesh:
    """The model's head nearest to the scan and its landmarks, in the target's frame."""
    alignment, icp = target.alignment, PointToPlaneIcp(model)
    sigma = np.tile(_LANDMARK_INFLATION * alignment.sigma[:, None], 3)
    pins = Planes.pinning(anchors(model, "dense"), alignment.pose.undo(alignment.points), sigma)
    skin = np.flatnonzero(model.in_region(Region.FACE, Region.HEAD))
    chosen = np.random.default_rng(0).choice(skin, _FITTED_VERTICES, replace=False)
    doubt = np.where(model.in_region(Region.FACE)[chosen], 1, 3)  # hair and collars lie on the rest
    rest = Placement(Similarity(1.0, np.eye(3), np.zeros(3)), np.zeros(len(model.expression_basis)), 0.3)
    shape, (placement,) = icp.step(
        np.zeros(len(model.shape_basis)), [rest], [pins], robust=False, shape_sigma=0.3
    )

    def head() -> Mesh:
        return Mesh(placement.pose(model.vertices(shape, placement.expression)), model.mean.faces)

    for noise in _NOISE_STEPS:
        mesh = head()
        found, normals, gaps = target.match(mesh.vertices[chosen], mesh.vertex_normals[chosen])
        near = gaps < _MOST_GAP + 2 * noise
        points = Anchors(np.tile(chosen[near, None], 3), np.full((near.sum(), 3), 1 / 3))
        planes = Planes(
            points, found[near].positions(target.mesh), normals[near] / (noise * doubt[near, None])
        )
        shape, (placement,) = icp.step(shape, [placement], [Planes.joined([pins, planes])])
    return head()


def register(target: Target, model: FaceModel, *, flow: bool = True) -> Registration:
    """`model` has the embedded template's mesh. Without `flow`, its fit is only pressed onto the scan."""
    fitted, anatomy = fit_surface(target, model), Anatomy(model)
    gaps = target.match(fitted.vertices, fitted.vertex_normals)[2]
    middle = (
        model.in_region(Region.FACE)
        & (anatomy.segments[:, 3] < 0.9)
        & (model.mean.vertex_normals[:, 2] > 0.4)
    )
    covered = gaps[middle] < _MOST_GAP
    if covered.mean() < _LEAST_COVERAGE:
        raise ShapeliftError(
            f"covers only {covered.mean():.0%} of the face. Fill its holes, or leave it out."
        )
    misfit = float(gaps[middle][covered].mean())
    if misfit > _MOST_MISFIT:
        raise ShapeliftError(f"the nearest head is {misfit:.1f} mm from it. Clean the scan, or leave it out.")

    laplacian, moves = graph_laplacian(model.mean), np.zeros_like(fitted.vertices)
    if flow:
        moves, trust = _flow_moves(target, fitted, model)
        moves = spread(laplacian, moves, trust * anatomy.skin)
    for _ in range(2):
        moved = Mesh(fitted.vertices + moves, fitted.faces)
        found, _, gaps = target.match(moved.vertices, moved.vertex_normals)
        trust = anatomy.skin * smoothstep(gaps, _MOST_SNAP, _MOST_SNAP / 2)
        # The weak pull everywhere lets a correction fade out beyond the scan's edge.
        snaps = (found.positions(target.mesh) - moved.vertices) * (trust > 0)[:, None]
        moves += spread(laplacian, snaps, 30 * trust + 0.03)
    vertices, measured = fitted.vertices + _with_parts(moves, model), trust > 0.5

    colors = None
    if target.scan.is_colored:
        colors = _completed_colors(target.scan.colors(found), measured, model)
    pose = best_similarity(model.mean.vertices, vertices, 1.0 * (measured & model.in_region(Region.FACE)))
    outer = target.alignment.pose
    whole = Similarity(outer.scale * pose.scale, outer.rotation @ pose.rotation, outer(pose.shift))
    return Registration(pose.undo(vertices).astype(np.float32), colors, measured, whole, misfit)


def _flow_moves(target: Target, fitted: Mesh, model: FaceModel) -> tuple[np.ndarray, np.ndarray]:
    """(V, 3) steps from the fit to where the flow leads on the scan, and their (V,) trust."""
    ours, theirs = CylinderMap.of(fitted), CylinderMap.of(target.mesh)
    skin = model.in_region(Region.FACE, Region.HEAD)
    on_skin = ours.picture(skin[fitted.faces[ours.points.faces, :1]])[..., 0]
    shared = ours.mask & theirs.mask & (np.abs(ours.radius - theirs.radius) < _MOST_GAP) & (on_skin > 0)
    source, goal = ours.radius[..., None] / _RADIUS_NOISE, theirs.radius[..., None] / _RADIUS_NOISE
    if target.scan.is_colored:
        source = np.dstack(
            [source, ours.picture(_tones(ours.points.interpolate(fitted.faces, model.albedo())))]
        )
        goal = np.dstack([goal, theirs.picture(_tones(target.scan.colors(theirs.points)))])
    field = optical_flow(source, goal, shared.astype(np.float32), _FLOW_STIFFNESS)

    places = unrolled(fitted.vertices)
    ends = places[:, :2] + bilinear(field, places[:, :2])
    start = bilinear(np.dstack([ours.picture(ours.points.positions(fitted)), shared]), places[:, :2])
    end = bilinear(np.dstack([theirs.picture(theirs.points.positions(target.mesh)), shared]), ends)
    outermost = np.linalg.norm(start[:, :3] - fitted.vertices, axis=1) < 0.5
    # A cylinder sees the underside of the nose and the chin edge on, where a small flow is a long way.
    squarely = smoothstep(np.abs(fitted.vertex_normals[:, 1]), 0.85, 0.5)
    trust = outermost * squarely * (np.minimum(start[:, 3], end[:, 3]) > 0.999)
    return end[:, :3] - start[:, :3], 0.5 * trust


def _tones(colors: np.ndarray) -> np.ndarray:
    logs = np.log(colors + 0.05)
    return np.column_stack([logs @ LUMINANCE, logs[:, 0] - logs[:, 1]]) / _COLOR_NOISE


def _with_parts(moves: np.ndarray, model: FaceModel) -> np.ndarray:
    """The skin's moves, carried on to what lies under it: smoothly to eyes and teeth, tightly to linings."""
    vertices, skin = model.mean.vertices, model.in_region(Region.FACE, Region.HEAD)
    linings = model.in_region(Region.CAVITY)
    carried = np.where(skin[:, None], moves, PushPull(vertices, np.ones(len(skin)))(moves, 1.0 * skin))
    carried[linings] = moves[skin][KDTree(vertices[skin]).query(vertices[linings])[1]]
    return carried


def _completed_colors(colors: np.ndarray, measured: np.ndarray, model: FaceModel) -> np.ndarray:
    """Where the scan has no surface, the model's own albedo, matched in tone."""
    usual, skin = model.albedo() + 0.05, model.in_region(Region.FACE, Region.HEAD)
    ratios = spread(graph_laplacian(model.mean), np.log((colors + 0.05) / usual), 5.0 * measured)
    filled = usual * np.exp(ratios * skin[:, None]) - 0.05
    return np.where(measured[:, None], colors, filled).clip(0, 1).astype(np.float32)
