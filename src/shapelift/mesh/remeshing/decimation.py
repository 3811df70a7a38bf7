"""Decimating a surface in rounds of independent sets, keeping the map back from every stage."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shapelift.core.adjacency import find_twins
from shapelift.core.mesh import Mesh
from shapelift.core.progress import report
from shapelift.mesh.remeshing.charts import POINTS, Charts, charts_with_room, map_back
from shapelift.mesh.remeshing.foot_points import Probes
from shapelift.mesh.remeshing.goals import Goals
from shapelift.mesh.remeshing.priorities import by_area_and_curvature, by_error
from shapelift.mesh.remeshing.refinement import split_long_edges
from shapelift.mesh.remeshing.removal import ROOM, SPARE_FACES, remove_vertices
from shapelift.mesh.remeshing.surface import Surface, measure_faces
from shapelift.mesh.remeshing.workspace import REMOVED, empty_fan, start_work
from shapelift.mesh.subdivision import subdivide

_JITTER = 0.25  # spread of the logarithm of the random factor on each vertex's cost
_MIN_SURPLUS = 1.5  # input faces for each base face, so that there is a choice


class Stage(NamedTuple):
    """The end of a round: how many faces were left, and `Charts.used`."""

    faces: int
    points: int
    new_faces: int


@dataclass(frozen=True, eq=False)
class Decimation:
    fine: Mesh
    """What was decimated: the surface, with vertices added where it had too few."""
    parents: np.ndarray
    """The surface's face that holds each face of `fine`."""
    charts: Charts
    stages: list[Stage]
    """From `fine` to the smallest base that was reached."""
    rounds: np.ndarray
    """(V,) how many rounds each vertex of `fine` lasted."""

    def base(self, stage: Stage) -> tuple[Mesh, np.ndarray]:
        """The mesh at a stage, and each face's number in the charts."""
        alive = np.ones(len(self.fine.faces) + stage.new_faces + 1, np.bool_)
        alive[-1] = alive[self.charts.old_corners[: stage.points] // 3] = False
        numbers = np.flatnonzero(alive)
        old, new = np.split(numbers, [np.searchsorted(numbers, len(self.fine.faces))])
        corners = np.vstack([self.fine.faces[old], self.charts.new_vertices[new - len(self.fine.faces)]])
        kept, faces = np.unique(corners.ravel(), return_inverse=True)
        return Mesh(self.fine.vertices[kept], faces.reshape(-1, 3)), numbers

    def lift(self, numbers: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The positions that points on numbered faces stand for, and the surface's faces that hold them."""
        faces, weights = numbers.copy(), weights.copy()
        map_back(self.charts, len(self.fine.faces), faces, weights)
        corners = self.fine.vertices.take(self.fine.faces.take(faces, axis=0), axis=0)  # (N, 3, 3)
        return np.einsum("nk,nkx->nx", weights, corners), self.parents[faces]

    def probes(self, count: int) -> Probes:
        """About `count` vertices, those that lasted longest: corners, tips and an even spread between."""
        rounds, faces = self.rounds, np.empty(len(self.rounds), np.int32)
        chosen = rounds >= (np.partition(rounds, -count)[-count] if len(rounds) > count else 0)
        faces[self.fine.faces] = self.parents[:, None]
        return Probes(self.fine.vertices[chosen], faces[chosen])


def decimate(surface: Surface, base: int, rng: np.random.Generator, goals: Goals) -> Decimation:
    """Remove vertices until `base` faces are left or no vertex can go.

    `base` must be even if the surface is closed.
    """
    fine, parents, twins = _with_enough_vertices(surface, base, goals)
    normals, areas = surface.normals, surface.areas
    if len(parents) > len(areas):
        normals, areas = (
            normals.take(parents, axis=0),
            measure_faces(np.array(fine.vertices), np.array(fine.faces))[1],
        )
    work, fan = start_work(fine, twins, normals, areas, goals.curvature_gain), empty_fan(len(fine.vertices))
    jitter = np.exp(_JITTER * rng.standard_normal(len(fine.vertices)))
    order = (
        by_error(work, fan, normals, base, jitter, goals)
        if goals.adaptive
        else by_area_and_curvature(work, fan, jitter)
    )
    charts, stages = charts_with_room(4 * len(areas) + 2 * ROOM), [Stage(len(areas), 0, 0)]
    excess, vertices, rounds = len(areas) - base, np.arange(len(jitter)), np.zeros(len(jitter), np.int32)
    spare = np.array([excess, np.count_nonzero(twins < 0) - 3 * surface.holes])
    while spare[SPARE_FACES]:
        candidates, allowances = order(vertices)
        if not len(candidates):
            break
        report("Decimating", excess - int(spare[SPARE_FACES]), excess)
        vertices = vertices[work.refusals[vertices] != REMOVED]
        rounds[vertices] += 1
        if charts.used[POINTS] + ROOM > len(charts.points):
            charts = charts_with_room(3 * len(charts.points) // 2, charts)
        remove_vertices(work, fan, charts, candidates, allowances, spare, goals)
        stages.append(Stage(base + int(spare[SPARE_FACES]), *charts.used.tolist()))
    report("Decimating", excess, excess)
    return Decimation(fine, parents, charts, stages, rounds)


def _with_enough_vertices(surface: Surface, base: int, goals: Goals) -> tuple[Mesh, np.ndarray, np.ndarray]:
    """The same surface with vertices for a base to choose from, its faces' parents, and its twins."""
    points, faces, _ = surface.shape
    parents, twins = np.arange(len(faces), dtype=np.int32), surface.repaired.twins
    if goals.adaptive:
        points, faces, parents, twins = split_long_edges(surface, base)
    fine = Mesh(points, faces)
    while len(fine.faces) < _MIN_SURPLUS * base or 0 < np.count_nonzero(twins < 0) == 3 * surface.holes:
        fine, parents = subdivide(fine), np.tile(parents, 4)
        twins = find_twins(fine.faces)
    return fine, parents, twins
