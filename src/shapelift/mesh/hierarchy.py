"""The result of remeshing: its levels, and the maps between it and its input."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath
from shapelift.core.mesh import Mesh, read_only
from shapelift.core.mesh_files import MeshFile, write_mesh
from shapelift.core.pictures import contact_sheet, draw_mesh, heat_colors, palette
from shapelift.core.surface import SurfacePoints
from shapelift.mesh.remeshing.accuracy import SurfaceError, surface_error
from shapelift.mesh.remeshing.correspondence import Correspondence

Element = Literal["faces", "vertices"]


@dataclass(frozen=True, eq=False, repr=False)
class Hierarchy:
    """A mesh with subdivision connectivity. With F faces in one level, child c of face i is i + c F.

    Below, F and V count the finest level. The maps and the error are computed when first asked for.
    """

    levels: tuple[Mesh, ...]
    """Coarse to fine, in the input's frame. Each level's vertices are the first of the next."""
    split: int
    """Each face has `split`^2 children."""
    source: MeshFile
    """The input as it was given."""
    repairs: tuple[str, ...]
    """What the input needed, in words."""
    notes: list[str]
    """What the user should be told: the repairs in one line, and a base size other than the one asked for."""
    recognized: bool
    """Whether the input already had this hierarchy, and was kept."""
    _maps: Correspondence = field(repr=False)

    def __repr__(self) -> str:
        return f"Hierarchy(base {len(self.base.faces):,}, depth {self.depth}, {len(self.mesh.faces):,} faces)"

    @property
    def mesh(self) -> Mesh:
        """The finest level."""
        return self.levels[-1]

    @property
    def base(self) -> Mesh:
        return self.levels[0]

    @property
    def depth(self) -> int:
        return len(self.levels) - 1

    @property
    def base_faces(self) -> np.ndarray:
        """(F,) the base face that each face descends from."""
        return np.arange(len(self.mesh.faces)) % len(self.base.faces)

    @cached_property
    def vertex_points(self) -> SurfacePoints:
        """Where each of the V vertices lies on `source.mesh`."""
        return self._maps.vertices_on_source()

    @cached_property
    def face_sources(self) -> np.ndarray:
        """(F,) the triangle of `source.mesh` under each face's centre."""
        return read_only(self._maps.faces_on_source())

    @cached_property
    def source_vertex_points(self) -> SurfacePoints:
        """Where each vertex of the input lies on `mesh`."""
        return self._maps.source_vertices_on_result()

    @cached_property
    def source_faces(self) -> np.ndarray:
        """The face of `mesh` over the centre of each triangle of `source.mesh`."""
        return read_only(self._maps.source_faces_on_result())

    def from_source(self, values: ArrayLike, on: Element = "faces") -> np.ndarray:
        """Carry values on the input's own polygons or vertices to the faces or vertices of `mesh`.

        Floats on vertices are interpolated. Anything else takes the value of the nearest element.
        """
        values = _checked(values, on, self.source.polygon_count, len(self.source.mesh.vertices))
        if on == "faces":
            return values[self.source.face_polygons[self.face_sources]]
        return _at_points(values, self.vertex_points, self.source.mesh)

    def to_source(self, values: ArrayLike, on: Element = "faces") -> np.ndarray:
        """The reverse of `from_source`. A polygon takes the value over its largest triangle."""
        values = _checked(values, on, len(self.mesh.faces), len(self.mesh.vertices))
        if on == "vertices":
            return _at_points(values, self.source_vertex_points, self.mesh)
        if self.source.polygon_sizes is None:
            return values[self.source_faces]
        polygons = self.source.face_polygons
        order = np.lexsort((-self.source.mesh.face_areas, polygons))
        firsts = np.searchsorted(polygons, np.arange(self.source.polygon_count))
        return values[self.source_faces[order.take(firsts, mode="clip")]]

    @cached_property
    def error(self) -> SurfaceError:
        """`error.mean` and `error.max`, in % of the input's diagonal."""
        return surface_error(self.source.mesh, self.mesh)

    @property
    def vertex_errors(self) -> np.ndarray:
        """(V,) the largest error at or beside each vertex, in % of the input's diagonal."""
        return self.error.at_vertices

    def save(self, path: StrPath) -> None:
        """Write the finest level, with the input's colours where the format holds them."""
        if self.split != 2:
            raise ShapeliftError("files hold only 1-to-4 splits. Remesh with split=2.", path)
        on_vertices, on_faces = self.source.vertex_colors, self.source.face_colors
        content = MeshFile(
            self.mesh,
            vertex_colors=None if on_vertices is None else self.from_source(on_vertices, "vertices"),
            face_colors=None if on_faces is None else on_faces[self.face_sources],
        )
        write_mesh(path, content)

    def preview(self, size: int = 480) -> np.ndarray:
        """(H, W, 3) uint8: the input, the base, the result by base face, and the error."""
        colors, source = palette(len(self.base.faces)), self.source.mesh
        heat = heat_colors(self.vertex_errors[self.mesh.faces].mean(axis=1) / max(self.error.max, 0.01))
        views = {
            f"input, {len(source.faces):,} faces": (source, None, False),
            f"base, {len(self.base.faces):,} faces": (self.base, colors, True),
            f"result, {len(self.mesh.faces):,} faces": (self.mesh, colors[self.base_faces], True),
            f"error: mean {self.error.mean:.3f}%, max {self.error.max:.2f}%": (self.mesh, heat, False),
        }
        pictures = [
            draw_mesh(mesh, tint, size=size, edges=edges, frame=source)
            for mesh, tint, edges in views.values()
        ]
        return contact_sheet(pictures, list(views))


def _checked(values: ArrayLike, on: Element, faces: int, vertices: int) -> np.ndarray:
    counts, array = {"faces": faces, "vertices": vertices}, np.asarray(values)
    if on not in counts:
        raise ShapeliftError(f"on={on!r} is not a kind of element. Use 'faces' or 'vertices'.")
    if array.shape[:1] != (counts[on],):
        raise ShapeliftError(
            f"values of shape {array.shape} do not fit {counts[on]:,} {on}. Give one for each."
        )
    return array


def _at_points(values: np.ndarray, points: SurfacePoints, mesh: Mesh) -> np.ndarray:
    if np.issubdtype(values.dtype, np.floating):
        return points.interpolate(mesh.faces, values).astype(values.dtype, copy=False)
    return values[mesh.faces[points.faces, points.weights.argmax(axis=1)]]
