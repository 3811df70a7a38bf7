"""The result of remeshing: its levels, and the maps between it and its input."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath, format_of
from shapelift.core.mesh import Mesh, read_only
from shapelift.core.mesh_files import MESH_FORMATS, MeshFile, as_content, format_holds, write_mesh
from shapelift.core.mesh_files.material_maps import Finish, is_constant
from shapelift.core.surface import SurfacePoints
from shapelift.mesh.remeshing.accuracy import SurfaceError, surface_error
from shapelift.mesh.remeshing.correspondence import Correspondence
from shapelift.mesh.remeshing.quality import TriangleQuality, triangle_quality
from shapelift.mesh.subdivision import plan_subdivision

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Element = Literal["faces", "vertices"]

_MOST_FLOAT_LABELS = 1000  # whole numbers of more kinds than this are measurements
_MOST_TURNED = 0.2  # of a one-sided material's area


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
    notes: tuple[str, ...]
    """What the user should be told: the repairs in one line, and a base size other than the one asked for."""
    recognized: bool
    """Whether the input already had this hierarchy, and was kept."""
    maps: Correspondence = field(repr=False)
    normal_mapped: bool = False
    """Whether a glTF file gets a normal map of the detail that this level lacks."""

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

    @property
    def vertex_points(self) -> SurfacePoints:
        """Where each of the V vertices lies on `source`."""
        return self.maps.vertices_on_source

    @property
    def face_sources(self) -> np.ndarray:
        """(F,) the triangle of `source` under each face's centre."""
        return self.maps.faces_on_source

    @property
    def source_vertex_points(self) -> SurfacePoints:
        """Where each vertex of the input lies on `mesh`."""
        return self.maps.source_vertices_on_result

    @property
    def source_faces(self) -> np.ndarray:
        """The face of `mesh` over the centre of each triangle of `source`."""
        return self.maps.source_faces_on_result

    @property
    def set_aside(self) -> np.ndarray:
        """Whether each triangle of `source` is in a speck or hidden piece that `drop_specks` left out."""
        return read_only(self.maps.target.set_aside)

    def from_source(self, values: ArrayLike, on: Element = "faces") -> np.ndarray:
        """Carry values on the input's own polygons or vertices to the faces or vertices of `mesh`.

        Floats on vertices are interpolated. Anything else takes the value of the nearest element.
        """
        values = _checked(values, on, self.source.polygon_count, len(self.source.vertices))
        if on == "faces":
            return values[self.source.face_polygons[self.face_sources]]
        return _at_points(values, self.vertex_points, self.source)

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

    def prolongation(self, level: int, on: Element = "vertices") -> "csr_array":
        """The sparse matrix that takes values on `level` to the next finer one.

        It is linear interpolation on vertices, and a copy to the children on faces.
        """
        from scipy.sparse import csr_array

        self._check_level(level, self.depth - 1)
        _check_element(on)
        coarse, fine = self.levels[level : level + 2]
        if on == "faces":
            rows = np.arange(len(fine.faces))
            return csr_array((np.ones(len(rows)), (rows, rows % len(coarse.faces))))
        plan, rows = plan_subdivision(coarse, self.split, 1), np.empty(len(fine.vertices), np.int64)
        rows[fine.faces] = plan.faces[1]  # a recognised input keeps its own numbering
        used = np.unique(fine.faces)
        weights, columns = plan.weights[rows[used]], coarse.faces[plan.base_faces[rows[used]]]
        places = used.repeat(3)[weights.ravel() > 0], columns[weights > 0]
        return csr_array((weights[weights > 0], places), (len(fine.vertices), len(coarse.vertices)))

    def level(self, level: int) -> "Hierarchy":
        """The hierarchy down to `level`, which is fitted to the input as a mesh in its own right."""
        self._check_level(level, self.depth)
        if level == self.depth:
            return replace(self, normal_mapped=True)
        maps = self.maps.refitted(self.levels[level])
        own = replace(self, levels=self.levels[: level + 1], maps=maps, normal_mapped=True, recognized=False)
        own = own._with_vertices(maps.target.surface.from_unit(maps.result.points))
        return own if maps.target.source is self.source.mesh else own.shared_with(self.source)

    def shared_with(self, other: Mesh) -> "Hierarchy":
        """The same levels and maps on a mesh with the input's faces, such as another pose of it."""
        first, content = self.maps.target.source, as_content(other)
        if len(other.vertices) != len(first.vertices) or not np.array_equal(other.faces, first.faces):
            raise ShapeliftError(
                "does not have the same faces as the mesh that was remeshed. Remesh it alone."
            )
        # Each vertex keeps its height over the surface, so that faces still straddle it.
        own = Mesh(self.maps.target.surface.from_unit(self.maps.result.points), self.mesh.faces)
        heights = np.einsum(
            "vx,vx->v", own.vertices - self.vertex_points.positions(first), own.vertex_normals
        )
        heights *= np.sqrt(other.face_areas.sum() / first.face_areas.sum())
        moved = Mesh(self.vertex_points.positions(other), own.faces)
        return replace(self, source=content)._with_vertices(
            moved.vertices + heights[:, None] * moved.vertex_normals
        )

    @cached_property
    def error(self) -> SurfaceError:
        """`error.mean` and `error.max`, in % of the diagonal, less what was set aside or wrapped in."""
        target, source = self.maps.target, self.source.mesh
        hull = None
        if target.wrapped:
            own = target.source is source
            hull = (
                Mesh(target.surface.from_unit(target.surface.shape.points), target.surface.shape.faces)
                if own
                else self.mesh
            )
        body = Mesh(source.vertices, source.faces[~target.set_aside]) if target.set_aside.any() else source
        return surface_error(body, self.mesh, hull)

    @property
    def vertex_errors(self) -> np.ndarray:
        """(V,) the largest error at or beside each vertex, in % of the input's diagonal."""
        return self.error.at_vertices

    @cached_property
    def quality(self) -> TriangleQuality:
        return triangle_quality(self.mesh)

    @cached_property
    def content(self) -> MeshFile:
        """The finest level with the input's colours and named arrays, and its texture and maps baked."""
        return self._baked(normals=False) if self.source.is_textured else self._carried()

    def save(self, path: StrPath) -> tuple[str, ...]:
        """Write `content`, or as .safetensors the whole hierarchy. Returns notes on what the file lacks."""
        if format_of(path, (*MESH_FORMATS, "safetensors")) == "safetensors":
            from shapelift.mesh.storage import save_hierarchy

            return save_hierarchy(path, self)
        if self.split != 2:
            raise ShapeliftError("mesh files hold only 1-to-4 splits. Use `split=2`, or .safetensors.", path)
        normals = self.normal_mapped and "material_maps" in format_holds(path)
        notes = write_mesh(path, self._baked(normals=True) if normals else self.content)
        if self.source.uv is not None and not self.source.is_textured:
            notes += (
                "Its UV map is not kept: remeshing cuts across the seams, and there is no texture to bake.",
            )
        return notes

    def preview(self, size: int = 480) -> np.ndarray:
        """(H, W, 3) uint8: the input, the base, the result by base face, its error and any colours."""
        from shapelift.core.pictures import contact_sheet, draw_mesh, heat_colors, palette

        colors, source = palette(len(self.base.faces)), self.source
        heat = heat_colors(self.vertex_errors[self.mesh.faces].mean(axis=1) / max(self.error.max, 0.01))
        views: dict[str, tuple[Mesh, np.ndarray | None, bool]] = {
            f"input, {len(source.faces):,} faces": (source, None, False),
            f"base, {len(self.base.faces):,} faces": (self.base, colors, True),
            f"result, {len(self.mesh.faces):,} faces": (self.mesh, colors[self.base_faces], True),
            f"error: mean {self.error.mean:.3f}%, max {self.error.max:.2f}%": (self.mesh, heat, False),
        }
        if source.is_colored:
            views["result's colours"] = (self.content, None, False)
        pictures = [
            draw_mesh(mesh, tint, size=size, edges=edges, frame=source)
            for mesh, tint, edges in views.values()
        ]
        return contact_sheet(pictures, list(views))

    def _carried(self) -> MeshFile:
        source = self.source
        on_vertices, on_faces = source.vertex_colors, source.face_colors
        return MeshFile(
            self.mesh,
            vertex_colors=None if on_vertices is None else self.from_source(on_vertices, "vertices"),
            face_colors=None if on_faces is None else on_faces[self.face_sources],
            vertex_properties={name: self._carried_array(a) for name, a in source.vertex_properties.items()},
            face_properties={name: self.from_source(a) for name, a in source.face_properties.items()},
            material_maps={kind: each for kind, each in source.material_maps.items() if is_constant(each)},
            finishes=self._finishes(),
            face_finishes=None if source.face_finishes is None else source.face_finishes[self.face_sources],
        )

    def _finishes(self) -> tuple[Finish, ...]:
        """A pane that was two one-sided faces back to back is one face now, and must show from both sides."""
        source = self.source
        if all(each.double_sided for each in source.finishes):
            return source.finishes
        against = np.einsum("fx,fx->f", source.face_normals, self.mesh.face_normals[self.source_faces]) < 0
        excess = np.bincount(
            source.finish_numbers, source.face_areas * (against - _MOST_TURNED), len(source.finishes)
        )
        return tuple(
            replace(each, double_sided=True) if over > 0 else each
            for each, over in zip(source.finishes, excess, strict=True)
        )

    def _carried_array(self, values: np.ndarray) -> np.ndarray:
        """Files often hold labels as floats, and those must not be blended."""
        values = np.asarray(values)
        if (
            values.dtype.kind == "f"
            and (values == np.rint(values)).all()
            and len(np.unique(values)) < _MOST_FLOAT_LABELS
        ):
            return values[self.from_source(np.arange(len(values)), "vertices")]
        return self.from_source(values, "vertices")

    def _baked(self, normals: bool) -> MeshFile:
        from shapelift.mesh.baking import bake

        return bake(self._carried(), self.source, self.maps, self.split, self.depth, normals)

    def _with_vertices(self, vertices: np.ndarray) -> "Hierarchy":
        return replace(
            self, levels=tuple(Mesh(vertices[: len(each.vertices)], each.faces) for each in self.levels)
        )

    def _check_level(self, level: int, last: int) -> None:
        if not (isinstance(level, int | np.integer) and 0 <= level <= last):
            raise ShapeliftError(
                f"`level` is {level!r}, and the depth is {self.depth}. Give 0 to {last}.", option="level"
            )


def _check_element(on: str) -> None:
    if on not in ("faces", "vertices"):
        raise ShapeliftError(f"on={on!r} is not a kind of element. Use 'faces' or 'vertices'.")


def _checked(values: ArrayLike, on: Element, faces: int, vertices: int) -> np.ndarray:
    _check_element(on)
    count, array = faces if on == "faces" else vertices, np.asarray(values)
    if array.shape[:1] != (count,):
        raise ShapeliftError(f"values of shape {array.shape} do not fit {count:,} {on}. Give one for each.")
    return array


def _at_points(values: np.ndarray, points: SurfacePoints, mesh: Mesh) -> np.ndarray:
    if np.issubdtype(values.dtype, np.floating):
        return points.interpolate(mesh.faces, values).astype(values.dtype, copy=False)
    return values[mesh.faces[points.faces, points.weights.argmax(axis=1)]]
