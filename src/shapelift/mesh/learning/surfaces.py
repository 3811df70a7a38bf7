"""A remeshed mesh, reduced to what a network needs, and the passage of labels to it and back."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from shapelift.core.errors import ShapeliftError
from shapelift.core.mesh_files import MeshFile
from shapelift.mesh.hierarchy import Hierarchy
from shapelift.mesh.learning.features import Triangles
from shapelift.mesh.learning.heat import heat_features
from shapelift.mesh.nn.patterns import closed_twins
from shapelift.mesh.remeshing.pipeline import remesh, remesh_variants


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

    @classmethod
    def of(cls, hierarchy: Hierarchy) -> "Surface":
        mesh, area = hierarchy.mesh, hierarchy.mesh.face_areas.sum()
        vertices = (mesh.vertices - mesh.face_areas @ mesh.face_centers / area) / np.sqrt(area)
        twins = [closed_twins(level) for level in hierarchy.levels]
        heat = heat_features(hierarchy, Triangles(vertices, mesh.faces, twins[-1].reshape(-1, 3) // 3))
        return cls(vertices.astype(np.float32), mesh.faces, heat.astype(np.float16), twins)

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Surface":
        twins = [arrays[name] for name in sorted(arrays) if name.startswith("twins")]
        return cls(arrays["vertices"], arrays["faces"], arrays["heat"], twins)

    @property
    def normals(self) -> np.ndarray:
        """(V, 3) unit vertex normals."""
        return self.triangles(self.vertices).vertex_normals.T

    def arrays(self) -> dict[str, np.ndarray]:
        twins = {f"twins{level}": each for level, each in enumerate(self.twins)}
        return {"vertices": self.vertices, "faces": self.faces, "heat": self.heat} | twins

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
    content: MeshFile, base: int | None, depth: int, count: int, seed: int = 0
) -> Iterator[Hierarchy]:
    """`count` remeshings; or, without a `base`, the hierarchy that the file holds already."""
    if base is not None:
        yield from remesh_variants(content, count, base, depth, seed=seed)
        return
    faces = len(content.mesh.faces)
    hierarchy = remesh(content, faces // 4**depth, depth) if faces % 4**depth == 0 else None
    if hierarchy is None or not hierarchy.recognized:
        raise ShapeliftError(f"is no hierarchy of depth {depth}, as the set's other files are. Remesh it.")
    yield hierarchy


def face_links(hierarchy: Hierarchy) -> sparse.csr_array:
    """(P, F) shares that blend values on remeshed faces into the input's polygons; rows sum to 1.

    A polygon hears from the faces whose centres lie in it and from those over its own triangles' centres,
    so that neither side is skipped, whichever is finer.
    """
    polygons, faces = hierarchy.source.face_polygons, np.arange(len(hierarchy.mesh.faces))
    rows = np.concatenate([polygons[hierarchy.face_sources], polygons])
    columns = np.concatenate([faces, hierarchy.source_faces])
    shape = hierarchy.source.polygon_count, len(faces)
    return sparse.csr_array(((1 / np.bincount(rows)[rows]).astype(np.float32), (rows, columns)), shape)


def carry_labels(links: sparse.sparray, labels: np.ndarray) -> np.ndarray:
    """(rows,) the label with the largest share in each row of `links`, given its columns' labels."""
    names, indices = np.unique(labels, return_inverse=True)
    marks = sparse.csr_array((np.ones(len(labels), np.float32), indices, np.arange(len(labels) + 1)))
    return names[(links @ marks).toarray().argmax(axis=1)]
