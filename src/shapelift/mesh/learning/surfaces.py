"""A remeshed mesh, reduced to what a network needs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MeshFile
from shapelift.mesh.hierarchy import Hierarchy
from shapelift.mesh.learning.features import Triangles
from shapelift.mesh.learning.heat import heat_features
from shapelift.mesh.learning.settings import Settings
from shapelift.mesh.nn.patterns import closed_twins
from shapelift.mesh.remeshing.pipeline import remesh, remesh_variants

_MOST_GROWTH = 2  # of the base, for a shape that needs more faces: the cost of a step grows with it


@dataclass(frozen=True, eq=False)
class Surface:
    vertices: np.ndarray
    """(V, 3) float32 of the finest level, centred and scaled to area 1."""
    faces: np.ndarray
    """(F, 3)."""
    heat: np.ndarray
    """(F, 9) float16."""
    twins: list[np.ndarray]
    """`closed_twins` of each level."""
    frame: np.ndarray
    """(4,) the centre in the input's frame, and the square root of the area."""

    @classmethod
    def of(cls, hierarchy: Hierarchy) -> "Surface":
        mesh, area = hierarchy.mesh, hierarchy.mesh.face_areas.sum()
        frame = np.append(mesh.face_areas @ mesh.face_centers / area, np.sqrt(area))
        vertices = (mesh.vertices - frame[:3]) / frame[3]
        twins = [closed_twins(level) for level in hierarchy.levels]
        heat = heat_features(hierarchy, Triangles(vertices, mesh.faces, twins[-1].reshape(-1, 3) // 3))
        return cls(vertices.astype(np.float32), mesh.faces, heat.astype(np.float16), twins, frame)

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Surface":
        twins = [arrays[name] for name in sorted(arrays) if name.startswith("twins")]
        return cls(arrays["vertices"], arrays["faces"], arrays["heat"], twins, arrays["frame"])

    @property
    def size(self) -> float:
        """The logarithm of the square root of the area, in the input's units."""
        return float(np.log(self.frame[3]))

    @property
    def mesh(self) -> Mesh:
        """In the input's frame."""
        return Mesh(self.vertices * self.frame[3] + self.frame[:3], self.faces)

    @property
    def normals(self) -> np.ndarray:
        """(V, 3) unit vertex normals."""
        return self.triangles(self.vertices).vertex_normals.T

    def arrays(self) -> dict[str, np.ndarray]:
        twins = {f"twins{level}": each for level, each in enumerate(self.twins)}
        return {
            "vertices": self.vertices,
            "faces": self.faces,
            "heat": self.heat,
            "frame": self.frame,
        } | twins

    def triangles(self, vertices: np.ndarray, mirror: bool = False) -> Triangles:
        """The normalised triangles with these vertices. A `mirror` image still faces outwards."""
        faces, neighbors = self.faces, self.twins[-1].reshape(-1, 3) // 3
        if mirror:
            vertices, faces, neighbors = (
                vertices * np.array([-1, 1, 1], np.float32),
                faces[:, ::-1],
                neighbors[:, ::-1],
            )
        return Triangles(vertices, faces, neighbors, self.heat).normalized()


def hierarchies(
    content: MeshFile, settings: Settings, count: int, seed: int = 0, template: Mesh | None = None
) -> Iterator[Hierarchy]:
    """`count` remeshings of `content`; or those of a `template` with the same faces, moved onto it."""
    base, wrap = settings.base or 1, bool(settings.wrap)
    if template is None:
        drop, most = not settings.keep_pieces, _MOST_GROWTH * base
        yield from remesh_variants(
            content, count, base, settings.depth, seed=seed, wrap=wrap, drop_specks=drop, max_base=most
        )
    elif not np.array_equal(content.faces, template.faces):
        raise ShapeliftError(
            "does not have the faces that the training meshes share. Register it to them, or train without "
            "`shared`.",
            option="shared",
        )
    else:
        own = _template_hierarchies(template.vertices.tobytes(), template.faces.tobytes(), settings)
        yield from (own[(seed + k) % len(own)].shared_with(content) for k in range(count))


def affordable_votes(first: Hierarchy, settings: Settings) -> int:
    """Handles and pieces can force a base far past its limit. Votes then share the usual faces."""
    return math.ceil(settings.votes * _MOST_GROWTH * (settings.base or 1) / len(first.levels[0].faces))


@lru_cache(maxsize=1)
def _template_hierarchies(vertices: bytes, faces: bytes, settings: Settings) -> list[Hierarchy]:
    """Keyed by bytes, since a worker gets a new copy of the template with each mesh."""
    template = Mesh(np.frombuffer(vertices).reshape(-1, 3), np.frombuffer(faces, np.int32).reshape(-1, 3))
    return list(hierarchies(MeshFile(template), settings, settings.variants))


def own_hierarchy(content: MeshFile, depth: int) -> Hierarchy:
    """The levels that a file of an already remeshed set holds."""
    faces = len(content.faces)
    hierarchy = remesh(content, faces // 4**depth, depth) if faces % 4**depth == 0 else None
    if hierarchy is None or not hierarchy.recognized:
        raise ShapeliftError(f"is no hierarchy of depth {depth}, as the set's other files are. Remesh it.")
    return hierarchy
