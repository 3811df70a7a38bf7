"""What a model says of one mesh, and the files and pictures that show it."""

import json
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath, format_of, write_text
from shapelift.core.mesh_files import MeshFile, write_mesh
from shapelift.core.pictures import contact_sheet, draw_mesh, heat_colors, palette
from shapelift.mesh.learning.charts import draw_legend
from shapelift.mesh.learning.labels import ELEMENTS, TEXT_FORMATS, face_edges


@dataclass(frozen=True, eq=False)
class Prediction:
    """A class (`label`), or a label for each of the P polygons of the input file (`labels`)."""

    source: MeshFile
    classes: list[str] | list[int]
    probabilities: np.ndarray
    """(K,) over `classes`, or (P, K); the mean over the votes."""
    notes: list[str] = field(default_factory=list)

    @property
    def is_segmentation(self) -> bool:
        return self.probabilities.ndim == 2

    @property
    def label(self) -> str:
        if self.is_segmentation:
            raise ShapeliftError("a segmentation has a label for each face. Use .labels.")
        return str(self.classes[self.probabilities.argmax()])

    @cached_property
    def labels(self) -> np.ndarray:
        """(P,) in the training data's numbers."""
        return self.labels_on("faces")

    @cached_property
    def confidences(self) -> np.ndarray:
        """(P,) the probability of each face's label."""
        return self.probabilities.max(axis=-1)

    @property
    def confidence(self) -> float:
        """The probability of the class, or the mean of `confidences`."""
        return float(self.confidences.mean())

    @property
    def face_colors(self) -> np.ndarray:
        """(F, 3) a colour for each label, on the triangles of `source.mesh`."""
        return palette(len(self.classes))[self.probabilities.argmax(axis=1)[self.source.face_polygons]]

    @property
    def summary(self) -> str:
        if not self.is_segmentation:
            return f"{self.label} ({self.confidence:.0%})"
        parts = len(np.unique(self.labels))
        return f"{parts} labels on {len(self.labels):,} faces, mean confidence {self.confidence:.0%}"

    def labels_on(self, elements: str) -> np.ndarray:
        """Labels for the input file's "faces", "vertices", or "edges" in MeshCNN's order."""
        if not self.is_segmentation or elements not in ELEMENTS:
            raise ShapeliftError(f"only a segmentation has labels, and on one of: {', '.join(ELEMENTS)}.")
        names, mesh = np.asarray(self.classes), self.source.mesh
        if elements == "faces":
            return names[self.probabilities.argmax(axis=1)]
        rows = (mesh.faces if elements == "vertices" else face_edges(mesh)).ravel()
        shape = len(mesh.vertices if elements == "vertices" else mesh.edges), len(self.probabilities)
        links = sparse.csr_array(
            (np.ones(len(rows), np.float32), (rows, self.source.face_polygons.repeat(3))), shape
        )
        return names[(links @ self.probabilities).argmax(axis=1)]

    def save(self, path: StrPath, on: str | None = None) -> None:
        """Write text or JSON with labels `on` faces (the default), vertices or edges; or a coloured PLY."""
        extension = format_of(path, (*TEXT_FORMATS, "json", "ply"))
        labels = self.labels_on(on or ("edges" if extension == "eseg" else "faces")).tolist()
        if extension == "ply":
            colored = replace(
                MeshFile(self.source.mesh, self.source.polygon_sizes),
                face_colors=self.face_colors,
                face_properties={"label": self.labels, "confidence": self.confidences},
                vertex_properties={"label": np.array(labels)} if on == "vertices" else {},
            )
            write_mesh(path, colored)
        elif extension == "json":
            write_text(path, json.dumps({"labels": labels}))
        else:
            write_text(path, "\n".join(map(str, labels)) + "\n")

    def preview(self, size: int = 400) -> np.ndarray:
        """The labels from two sides, where they are in doubt, and their key; or the mesh with its class."""
        mesh = self.source.mesh
        if not self.is_segmentation:
            return contact_sheet([draw_mesh(mesh, size=size)], [self.summary])
        doubt = heat_colors(np.minimum(1, 2 * (1 - self.confidences)))[self.source.face_polygons]
        present = np.unique(self.probabilities.argmax(axis=1))
        pictures = [
            draw_mesh(mesh, self.face_colors, size=size),
            draw_mesh(mesh, self.face_colors, size=size, yaw=215),
            draw_mesh(mesh, doubt, size=size),
        ]
        sheet, names = (
            contact_sheet(pictures, ["front", "back", "doubt"]),
            [str(self.classes[k]) for k in present],
        )
        return np.hstack([sheet, draw_legend(names, palette(len(self.classes))[present], len(sheet))])
