"""Decimating a surface in rounds of independent sets, keeping the map back from every stage."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shapelift.core.mesh import Mesh
from shapelift.core.progress import report
from shapelift.mesh.connectivity import number_edges, pair_halfedges
from shapelift.mesh.remeshing.charts import Charts, charts_with_room, map_back
from shapelift.mesh.remeshing.priorities import by_area_and_curvature, by_error
from shapelift.mesh.remeshing.removal import ROOM, remove_vertices
from shapelift.mesh.remeshing.surface import Surface, measure_faces
from shapelift.mesh.remeshing.workspace import REMOVED, empty_fan, start_work
from shapelift.mesh.subdivision import subdivide

_LUCK = 0.25  # spread of the logarithm of the random factor on each vertex's cost
_MIN_SURPLUS = 1.5  # input faces for each base face, so that there is a choice


class Stage(NamedTuple):
    """The end of a round: how many faces were left, and `Charts.used`."""

    faces: int
    points: int
    new_faces: int


@dataclass(frozen=True, eq=False)
class Decimation:
    fine: Mesh
    """What was decimated: the surface, subdivided if it had too few faces."""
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
        """The positions that points on numbered faces stand for, and the faces of `fine` that hold them."""
        faces, weights = numbers.copy(), weights.copy()
        map_back(self.charts, len(self.fine.faces), faces, weights)
        corners = self.fine.vertices.take(self.fine.faces.take(faces, axis=0), axis=0)  # (N, 3, 3)
        return np.einsum("nk,nkx->nx", weights, corners), faces


def decimate(surface: Surface, base: int, rng: np.random.Generator, adaptive: bool) -> Decimation:
    """Remove vertices until `base` faces are left or no vertex can go. `adaptive` off is plain MAPS.

    `base` must be even if the surface is closed.
    """
    fine, twins = Mesh(surface.shape.points, surface.shape.faces), surface.repaired.twins
    normals, areas = surface.normals, surface.areas
    spare_edges = np.count_nonzero(twins < 0) - 3 * surface.holes
    while len(fine.faces) < _MIN_SURPLUS * base or (surface.holes and not spare_edges):
        fine = subdivide(fine)
        twins = pair_halfedges(*number_edges(fine.faces))
        normals, areas = measure_faces(np.array(fine.vertices), np.array(fine.faces))
        spare_edges = np.count_nonzero(twins < 0) - 3 * surface.holes
    work, fan = start_work(fine, twins, normals, areas), empty_fan(len(fine.vertices))
    luck = np.exp(_LUCK * rng.standard_normal(len(fine.vertices)))
    order = by_error(work, fan, normals, base, luck) if adaptive else by_area_and_curvature(work, fan, luck)
    charts, stages = charts_with_room(4 * len(areas) + 2 * ROOM), [Stage(len(areas), 0, 0)]
    excess, vertices, rounds = len(areas) - base, np.arange(len(luck)), np.zeros(len(luck), np.int32)
    spare = np.array([excess, spare_edges])
    while spare[0] and len(candidates := order(vertices)):
        report("Decimating", excess - int(spare[0]), excess)
        vertices = vertices[work.refusals[vertices] != REMOVED]
        rounds[vertices] += 1
        if charts.used[0] + ROOM > len(charts.points):
            charts = charts_with_room(3 * len(charts.points) // 2, charts)
        remove_vertices(work, fan, charts, candidates, spare, adaptive)
        stages.append(Stage(base + int(spare[0]), *charts.used.tolist()))
    report("Decimating", excess, excess)
    return Decimation(fine, charts, stages, rounds)
