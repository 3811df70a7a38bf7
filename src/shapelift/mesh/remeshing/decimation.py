"""Decimating a surface to a base mesh, in rounds of independent sets, keeping the map back."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from shapelift.core.mesh import Mesh
from shapelift.core.progress import report
from shapelift.mesh.connectivity import halfedge_ends, number_edges, pair_halfedges
from shapelift.mesh.remeshing.charts import Charts, map_back
from shapelift.mesh.remeshing.priorities import error_costs, ring_measures, sum_quadrics
from shapelift.mesh.remeshing.removal import (
    MAX_DEGREE,
    REMOVED,
    STUCK,
    Fan,
    Work,
    empty_fan,
    remove_vertices,
)
from shapelift.mesh.remeshing.surface import Surface, measure_faces
from shapelift.mesh.subdivision import subdivide

P = dict(
    volume=100.0,
    sweeps=4,
    shape=2.0,
    edge=0.01,
    mass=0.01,
    corner=4.0,
    refusal=3.0,
    crease=50,
    share=0.25,
    noise=0.3,
    width=0.2,
    dens=0.0,
)


@dataclass(frozen=True, eq=False)
class Decimation:
    base: Mesh
    numbers: np.ndarray
    """(F,) each base face's number in `charts`."""
    charts: Charts
    fine: Mesh
    """What was decimated: the surface, subdivided if it had too few faces."""

    def lift(self, faces: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The positions that points of the base stand for, and the faces of `fine` that hold them."""
        faces, weights = self.numbers[faces], weights.copy()
        map_back(self.charts, len(self.fine.faces), faces, weights)
        corners = self.fine.vertices.take(self.fine.faces.take(faces, axis=0), axis=0)  # (N, 3, 3)
        return np.einsum("nk,nkx->nx", weights, corners), faces


def count_holes(faces: np.ndarray, twins: np.ndarray) -> int:
    """The number of boundary loops."""
    rim = np.flatnonzero(twins < 0)
    if not len(rim):
        return 0
    tails, tips = faces[rim // 3, (rim + 1) % 3], faces[rim // 3, (rim + 2) % 3]
    leaving = np.empty(tails.max() + 1, np.int64)
    leaving[tails] = np.arange(len(rim))
    ahead, lowest = leaving[tips], np.arange(len(rim))
    for _ in range(len(rim).bit_length()):
        ahead, lowest = ahead[ahead], np.minimum(lowest, lowest[ahead])
    return int(np.count_nonzero(lowest == np.arange(len(rim))))


def decimate(surface: Surface, base: int, rng: np.random.Generator, adaptive: bool) -> Decimation:
    """Remove vertices until `base` faces are left or no vertex can go. `adaptive` off is plain MAPS."""
    fine, twins = Mesh(surface.shape.points, surface.shape.faces), surface.repaired.twins
    holes = count_holes(fine.faces, twins)
    base += 0 if holes else base % 2
    while len(fine.faces) < 1.5 * base or (
        np.count_nonzero(twins < 0) == 3 * holes and (len(fine.faces) - base) % 2
    ):
        fine = subdivide(fine)
        twins = pair_halfedges(*number_edges(fine.faces))
    work, normals = _start(fine, twins)
    fan, tuning = (
        empty_fan(len(fine.vertices)),
        np.array(
            [P["volume"] * adaptive, P["sweeps"], P["shape"], P["edge"], P["mass"], P["corner"], P["refusal"]]
        ),
    )
    luck = np.exp(P["noise"] * rng.standard_normal(len(fine.vertices)))
    order = (
        _by_error(work, fan, normals, base, luck, tuning)
        if adaptive
        else _by_area_and_curvature(work, fan, luck)
    )
    charts = _charts_with_room(None, 4 * len(fine.faces) + 2 * MAX_DEGREE)
    excess = len(fine.faces) - base
    spare = np.array([excess, np.count_nonzero(twins < 0) - 3 * holes])
    vertices = np.arange(len(fine.vertices))
    while spare[0] and len(candidates := order(vertices)):
        report("Decimating", excess - int(spare[0]), excess)
        vertices = vertices[work.refusals[vertices] != REMOVED]
        if charts.used[0] + MAX_DEGREE + 2 > len(charts.points):
            charts = _charts_with_room(charts, 3 * len(charts.points) // 2)
        remove_vertices(work, fan, charts, candidates, spare, tuning)
    report("Decimating", excess, excess)
    alive = work.numbers >= 0
    kept, faces = np.unique(work.corners.reshape(-1, 3)[alive], return_inverse=True)
    return Decimation(Mesh(work.points[kept], faces.reshape(-1, 3)), work.numbers[alive], charts, fine)


def _start(mesh: Mesh, twins: np.ndarray) -> tuple[Work, np.ndarray]:
    """The mesh ready for work, and its face normals."""
    points, faces = np.array(mesh.vertices), np.array(mesh.faces)
    normals, areas, _ = measure_faces(points, faces)
    tails, tips = halfedge_ends(faces)
    sides = points.take(tips, axis=0) - points.take(tails, axis=0)
    squares = np.einsum("hx,hx->h", sides, sides)
    floors = 1e-5 * np.einsum("fk->f", squares.reshape(-1, 3)) + 1e-20
    cosines = np.einsum("fx,fkx->fk", normals, normals.take(twins.reshape(-1, 3) // 3, axis=0)).ravel()
    sound = (areas > floors).repeat(3)  # a sliver's normal means nothing
    creases = (cosines < np.cos(np.radians(P["crease"]))) & sound & sound[twins]
    vertex_corners = np.empty(len(points), np.int32)
    vertex_corners[faces.ravel()] = np.arange(faces.size, dtype=np.int32)
    masses = np.maximum(areas, floors)
    if P["dens"]:
        bend = np.arccos(cosines.clip(-1, 1)) * np.sqrt(squares) * (twins >= 0)
        k = (np.bincount(tails, bend, len(points)) / np.bincount(faces.ravel(), masses.repeat(3)))[
            faces
        ].mean(axis=1)
        masses = (
            masses * (1 + P["dens"] * np.minimum(k / (k @ masses / masses.sum() + 1e-9), 4)) / (1 + P["dens"])
        )
    work = Work(
        points=points,
        corners=faces.ravel(),
        twins=twins.copy(),
        features=np.where(creases | (twins < 0), np.sqrt(squares) + 1e-12, 0),
        masses=masses,
        numbers=np.arange(len(faces), dtype=np.int32),
        vertex_corners=vertex_corners,
        degrees=np.bincount(faces.ravel()).astype(np.int32),
        refusals=np.zeros(len(points), np.int8),
        stale=np.ones(len(points), np.bool_),
    )
    return work, normals


def _charts_with_room(charts: Charts | None, size: int) -> Charts:
    roomy = Charts(
        np.empty((size, 2)), np.empty(size, np.int32), np.empty((size, 5), np.int32), np.zeros(2, np.int64)
    )
    for new, old in zip(roomy, charts or (), strict=False):
        new[: len(old)] = old
    return roomy


Order = Callable[[np.ndarray], np.ndarray]
"""Takes the vertices that the last round began with, and gives the next round's candidates, best first."""


def _by_error(
    work: Work, fan: Fan, normals: np.ndarray, base: int, luck: np.ndarray, tuning: np.ndarray
) -> Order:
    quadrics, heirs, costs = np.zeros((len(luck), 10)), np.zeros(len(luck), np.int32), np.empty(len(luck))
    sum_quadrics(work, normals, P["width"] * np.sqrt(work.masses.sum() / base), quadrics)

    def order(vertices: np.ndarray) -> np.ndarray:
        error_costs(work, fan, vertices, quadrics, heirs, costs, tuning)
        vertices = vertices[(work.refusals[vertices] < STUCK) & (work.degrees[vertices] <= MAX_DEGREE)]
        return vertices[np.argsort(costs[vertices] * luck[vertices])[: 1 + int(P["share"] * len(vertices))]]

    return order


def _by_area_and_curvature(work: Work, fan: Fan, luck: np.ndarray) -> Order:
    """The weights of Lee et al. 1998, section 3.2. Vertices that were refused before come last."""

    def order(vertices: np.ndarray) -> np.ndarray:
        vertices = vertices[(work.refusals[vertices] < STUCK) & (work.degrees[vertices] <= MAX_DEGREE)]
        work.stale[vertices] = False
        areas, bends = np.empty((2, len(vertices)))
        ring_measures(work, fan, vertices, areas, bends)
        weights = (areas / areas.max(initial=1e-30) + bends / bends.max(initial=1e-3)) / 2
        return vertices[np.argsort(weights * luck[vertices] + work.refusals[vertices])]

    return order
