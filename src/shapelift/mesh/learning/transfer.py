"""The passage of labels and numbers between an input mesh and its remeshed surface."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from shapelift.core.mesh_files import MeshFile
from shapelift.core.surface import SurfacePoints
from shapelift.mesh.hierarchy import Hierarchy
from shapelift.mesh.learning.labels import UNLABELLED
from shapelift.mesh.learning.surfaces import Surface
from shapelift.mesh.nn.patterns import pattern_columns

_RING_KERNEL = 5  # the face over a vertex, and the nine round it
_BLEND_WIDTH = 0.5  # squared, in areas of a face


@dataclass(frozen=True, eq=False)
class Maps:
    """The correspondence of F remeshed faces with an input, in a form that the cache can hold."""

    under: SurfacePoints
    """The point of the input under each face's centre."""
    over_faces: np.ndarray
    """The face over the centre of each of the input's triangles."""
    over_vertices: np.ndarray
    """And over each of its vertices."""
    set_aside: np.ndarray
    """Which of its triangles are specks or hidden. They take their neighbours' answers, and teach nothing."""

    @classmethod
    def of(cls, hierarchy: Hierarchy) -> "Maps":
        source, faces = hierarchy.source, hierarchy.face_sources
        offsets = source.vertices[source.faces[faces]] - hierarchy.mesh.face_centers[:, None]  # (F, 3, 3)
        opposite = np.cross(offsets[:, [1, 2, 0]], offsets[:, [2, 0, 1]])
        weights = np.einsum("fkx,fx->fk", opposite, source.face_normals[faces]).clip(1e-300)
        under = SurfacePoints(faces, (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32))
        return cls(under, hierarchy.source_faces, hierarchy.source_vertex_points.faces, hierarchy.set_aside)

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Maps":
        under = SurfacePoints(arrays["under"], arrays["weights"])
        return cls(under, arrays["over_faces"], arrays["over_vertices"], arrays["set_aside"])

    def arrays(self) -> dict[str, np.ndarray]:
        own = {name: getattr(self, name) for name in ("over_faces", "over_vertices", "set_aside")}
        return own | {"under": self.under.faces, "weights": self.under.weights.astype(np.float32)}

    def links(self, content: MeshFile, on: str, teaching: bool = False) -> sparse.csr_array:
        """(N, F) shares that blend values on faces into the input's polygons or vertices; rows sum to 1.

        An element hears from the faces whose centres are nearest to it and from the face over it, so that
        neither side is skipped, whichever is finer. For `teaching`, what was set aside has empty rows.
        """
        faces, count = np.arange(len(self.under)), content.polygon_count
        if on == "vertices":
            count, over = len(content.vertices), self.over_vertices
            under, own = content.faces[self.under.faces, self.under.weights.argmax(axis=1)], np.arange(count)
            kept = np.bincount(content.faces[~self.set_aside].ravel(), minlength=count) > 0
        else:
            own, over, kept = content.face_polygons, self.over_faces, ~self.set_aside
            under = own[self.under.faces]
        chosen = kept if teaching else slice(None)
        rows, columns = np.concatenate([under, own[chosen]]), np.concatenate([faces, over[chosen]])
        shares = (1 / np.bincount(rows)[rows]).astype(np.float32)
        return sparse.csr_array((shares, (rows, columns)), (count, len(faces)))

    def interpolation(self, content: MeshFile, surface: Surface) -> sparse.csr_array:
        """(V, F) Gaussian weights that take values on faces to the input's vertices; rows sum to 1.

        Unlike `links`, they tell where in a face a vertex lies, and so place boundaries more finely.
        """
        ring = np.column_stack(pattern_columns(surface.twins[-1], self.over_vertices, _RING_KERNEL, 1))
        mesh = surface.mesh
        squares = np.square(mesh.face_centers[ring] - content.vertices[:, None]).sum(axis=2)
        widths = _BLEND_WIDTH * mesh.face_areas[ring].mean(axis=1, keepdims=True) + 1e-300
        # A vertex that no face uses may be anywhere, or not a number.
        weights = np.exp(np.nan_to_num((squares.min(axis=1, keepdims=True) - squares) / widths))
        weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
        starts = np.arange(0, ring.size + 1, ring.shape[1])
        return sparse.csr_array((weights.ravel(), ring.ravel(), starts), (len(ring), len(mesh.faces)))

    def carry_numbers(self, content: MeshFile, on: str, values: np.ndarray) -> np.ndarray:
        """(F, C) float32 from (N, C) values, NaN where none is known: interpolated, or averaged if finer."""
        gather, known = self.links(content, on, teaching=True).T, np.isfinite(values)
        with np.errstate(invalid="ignore"):
            carried = (gather @ np.where(known, values, 0)) / (gather @ known.astype(np.float32))
            if on == "vertices" and len(values) < len(self.under):
                smooth = self.under.interpolate(content.faces, values)
                carried = np.where(np.isfinite(smooth), smooth, carried)
        return carried.astype(np.float32)


def carry_labels(links: sparse.sparray, labels: np.ndarray) -> np.ndarray:
    """(rows,) the label with the largest share in each row of `links`; -1 if none of its columns has one."""
    names, indices = np.unique(labels, return_inverse=True)
    marks = sparse.csr_array(((labels >= 0).astype(np.float32), indices, np.arange(len(labels) + 1)))
    shares = (links @ marks).toarray()
    return np.where(shares.any(axis=1), names[shares.argmax(axis=1)], UNLABELLED)
