"""What a model says of one mesh, and the files and pictures that show it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath
from shapelift.core.mesh_files import MeshFile, write_mesh
from shapelift.core.pictures import contact_sheet, draw_mesh, heat_colors, palette
from shapelift.mesh.learning.charts import draw_legend
from shapelift.mesh.learning.label_writing import holds_mesh, painted, with_arrays, write_values
from shapelift.mesh.learning.labels import ELEMENTS, face_edges
from shapelift.mesh.learning.propagation import margins
from shapelift.mesh.learning.suggestions import Suggestion, doubtful_places

_KEY_STEPS = 5


@dataclass(frozen=True, eq=False)
class Prediction:
    """For the mesh, a `label` or a `value`; or for its elements, `labels` or `values`.

    P counts the polygons of the input file, K the classes and T the numbers.
    """

    source: MeshFile
    classes: list[str] | list[int]
    """In regression, the names of the numbers."""
    outputs: np.ndarray
    """The mean over the votes: (K,) or (P, K) probabilities, or (T,) or (P, T) numbers."""
    notes: tuple[str, ...] = ()
    vertex_outputs: np.ndarray | None = None
    """The same on vertices, if the model learnt there."""
    deviations: np.ndarray | None = None
    """In regression, like `outputs`: how far the votes differ."""
    embeddings: np.ndarray | None = None
    """(C,) or (P, C), if asked for: what the network's last layer saw."""
    label_names: Mapping[int, str] = field(default_factory=dict)
    painted: np.ndarray | None = None
    """(P,) where the labels were known."""

    @property
    def per_face(self) -> bool:
        return self.outputs.ndim == 2

    @property
    def is_regression(self) -> bool:
        return self.deviations is not None

    @property
    def is_segmentation(self) -> bool:
        return self.per_face and not self.is_regression

    @property
    def probabilities(self) -> np.ndarray:
        """(K,) over `classes`, or (P, K)."""
        if self.is_regression:
            raise ShapeliftError("a regression has numbers, not classes. Use .value or .values.")
        return self.outputs

    @property
    def label(self) -> str:
        if self.is_segmentation:
            raise ShapeliftError("a segmentation has a label for each face. Use .labels.")
        return str(self.classes[self.probabilities.argmax()])

    @cached_property
    def labels(self) -> np.ndarray:
        """(P,) in the training data's numbers."""
        return self.labels_on("faces")

    @property
    def value(self) -> float | list[float]:
        """The mesh's number; or several, in the order of `classes`."""
        if self.per_face or not self.is_regression:
            raise ShapeliftError("only a regression on whole meshes has a value. Use .values or .label.")
        return self.outputs.squeeze().tolist()

    @property
    def values(self) -> np.ndarray:
        """(N,) or (N, T) on the faces or the vertices, as in training; or the (T,) numbers of the mesh."""
        if self.is_regression and not self.per_face:
            return self.outputs
        return self.values_on("faces" if self.vertex_outputs is None else "vertices")

    @cached_property
    def confidences(self) -> np.ndarray:
        """(P,) the probability of each face's label."""
        return self.probabilities.max(axis=-1)

    @property
    def confidence(self) -> float:
        """The probability of the class, or the mean of `confidences`."""
        return float(self.confidences.mean())

    @cached_property
    def doubts(self) -> np.ndarray:
        """(P,) or (), from 0 to 1: how close the two likeliest classes are, or how far the votes differ."""
        if self.deviations is None:
            return 1 - margins(self.outputs)
        usual = self.outputs.std(axis=0) if self.per_face else np.abs(self.outputs)
        return np.minimum(1, self.deviations / (usual + 1e-30)).mean(axis=-1)

    @property
    def face_colors(self) -> np.ndarray:
        """(F, 3) on the triangles of `source`: a colour for each label, or a heat map of the first number."""
        if not self.is_regression:
            return palette(len(self.classes))[self.outputs.argmax(axis=1)[self.source.face_polygons]]
        first = self.outputs[self.source.face_polygons, 0]
        return heat_colors((first - first.min()) / (np.ptp(first) or 1))

    @property
    def summary(self) -> str:
        if self.is_segmentation:
            parts = len(np.unique(self.labels))
            return f"{parts} labels on {len(self.labels):,} faces, mean confidence {self.confidence:.0%}"
        if not self.is_regression:
            return f"{self.label} ({self.confidence:.0%})"
        columns = self.values.reshape(-1, len(self.classes)).T
        shown = [f"from {c.min():.4g} to {c.max():.4g}" if self.per_face else f"{c[0]:.6g}" for c in columns]
        return ", ".join(f"{name} {text}" for name, text in zip(self.classes, shown, strict=True))

    def figures(self) -> dict[str, Any]:
        """The result in short, as JSON values."""
        if self.is_regression:
            columns = self.values.reshape(-1, len(self.classes)).T
            if self.per_face:
                ranges = {
                    name: [c.min().item(), c.max().item()]
                    for name, c in zip(self.classes, columns, strict=True)
                }
                return {"elements": columns.shape[1], "ranges": ranges}
            return {
                "value": self.value,
                "values": dict(zip(self.classes, self.outputs.tolist(), strict=True)),
            }
        if not self.per_face:
            shares = dict(zip(self.classes, self.outputs.tolist(), strict=True))
            return {"confidence": self.confidence, "label": self.label, "probabilities": shares}
        counts = {name: int((self.labels == name).sum()) for name in self.classes}
        return {"confidence": self.confidence, "faces": len(self.labels), "counts": counts}

    def suggest(self, count: int = 5) -> tuple[Suggestion, ...]:
        """The places where a label would help most, the most doubtful first."""
        if not self.per_face:
            return (Suggestion(float(self.doubts)),)
        known = np.zeros(len(self.outputs), bool) if self.painted is None else self.painted
        return doubtful_places(self.source, self.doubts, known, count)

    def outputs_on(self, elements: str) -> np.ndarray:
        """`outputs` for the input file's "faces", "vertices", or "edges" in MeshCNN's order."""
        if not self.per_face or elements not in ELEMENTS:
            raise ShapeliftError(f"only a model of faces has labels, and on one of: {', '.join(ELEMENTS)}.")
        if elements == "faces":
            return self.outputs
        if elements == "vertices" and self.vertex_outputs is not None:
            return self.vertex_outputs
        mesh = self.source.mesh
        rows = (mesh.faces if elements == "vertices" else face_edges(mesh)).ravel()
        shape = len(mesh.vertices if elements == "vertices" else mesh.edges), len(self.outputs)
        shares = (1 / np.bincount(rows)[rows]).astype(np.float32)
        return sparse.csr_array((shares, (rows, self.source.face_polygons.repeat(3))), shape) @ self.outputs

    def labels_on(self, elements: str) -> np.ndarray:
        """(N,) labels on "faces", "vertices" or "edges"."""
        if self.is_regression:
            raise ShapeliftError("a regression has numbers, not labels. Use .values.")
        return np.asarray(self.classes)[self.outputs_on(elements).argmax(axis=1)]

    def values_on(self, elements: str) -> np.ndarray:
        """(N,) or (N, T) numbers on "faces", "vertices" or "edges"."""
        if not self.is_regression:
            raise ShapeliftError("only a regression has values. Use .labels or .label.")
        outputs = self.outputs_on(elements)
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def save(self, path: StrPath, on: str | None = None) -> tuple[str, ...]:
        """Write the labels or numbers `on` faces, vertices or edges, and return notes on what was left out.

        PLY, VTP and VTK hold the mesh too. By default labels are on faces, and numbers as in training.
        """
        usual = "vertices" if self.is_regression and self.vertex_outputs is not None else "faces"
        on = on or {".eseg": "edges", ".gii": "vertices"}.get(Path(path).suffix.lower(), usual)
        if not holds_mesh(path):
            values = self.values_on(on) if self.is_regression else self.labels_on(on)
            write_values(path, values, on, list(map(str, self.classes)), self.label_names)
            return ()
        places = (
            {on} if self.is_regression or Path(path).suffix.lower() == ".gii" else {on, "faces"} - {"edges"}
        )
        content = with_arrays(path, self.source, {place: self._arrays(place) for place in places})
        return write_mesh(path, painted(path, content, self.face_colors))

    def save_embeddings(self, path: StrPath) -> None:
        """Write `embeddings` as NumPy's .npy, or as text."""
        if self.embeddings is None:
            raise ShapeliftError("this prediction has none. Predict with `embeddings`.", option="embeddings")
        write_values(path, self.embeddings.astype(np.float32), "faces")

    def _arrays(self, on: str) -> dict[str, np.ndarray]:
        if self.is_regression:
            return dict(zip(map(str, self.classes), self.outputs_on(on).T, strict=True))
        return {"label": self.labels_on(on)} | ({"confidence": self.confidences} if on == "faces" else {})

    def preview(self, size: int = 400) -> np.ndarray:
        """The answers from two sides, where they are in doubt, and their key; or the mesh with its answer."""
        mesh = self.source.mesh
        if not self.per_face:
            return contact_sheet([draw_mesh(mesh, size=size)], [self.summary])
        pictures = [
            draw_mesh(mesh, self.face_colors, size=size),
            draw_mesh(mesh, self.face_colors, size=size, yaw=215),
            draw_mesh(mesh, heat_colors(self.doubts)[self.source.face_polygons], size=size),
        ]
        sheet = contact_sheet(pictures, ["front", "back", "doubt"])
        if self.is_regression:
            shares, first = np.linspace(1, 0, _KEY_STEPS), self.outputs[:, 0]
            names, colors = [f"{v:.3g}" for v in first.min() + shares * np.ptp(first)], heat_colors(shares)
        else:
            present = np.unique(self.outputs.argmax(axis=1))
            names, colors = [str(self.classes[k]) for k in present], palette(len(self.classes))[present]
        return np.hstack([sheet, draw_legend(names, colors, len(sheet))])
