"""Label files: a class, or numbers, for each face, vertex or edge, in the mesh file's own order."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from shapelift.core.errors import ShapeliftError, about, parsing
from shapelift.core.files import StrPath, format_of, read_text
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MeshFile
from shapelift.core.text import folded
from shapelift.mesh.learning.label_columns import COLUMN_FORMATS, Columns, read_columns

ARRAY_FORMATS = ("ply", "vtp", "vtk", "gii")
"""Mesh formats that hold named arrays, and so may hold their own labels."""
ELEMENTS = ("faces", "vertices", "edges")
UNLABELLED = -1
MAX_CLASSES = 1000
_FIELD = re.compile(
    r"(scalar_|face_|vertex_|sub_)?"
    r"(labels?|class(es|ification)?|seg(ments?|mentation)?|parts?|category|targets?)(_id)?"
)


@dataclass(frozen=True, eq=False)
class Labels:
    """A label file's content: int64 classes with -1 for unlabelled, or rows of T floats with NaN."""

    faces: np.ndarray
    """(P,) or (P, T), brought onto the polygons of the mesh file."""
    on: str
    """What the file labels: "faces", "vertices" or "edges"."""
    values: np.ndarray
    """What is learnt and scored: the file's own values if it labels vertices, and otherwise `faces`."""
    targets: tuple[str, ...] = ()
    """The names of the T numbers; empty for classes."""
    names: dict[int, str] = field(default_factory=dict)
    """What the classes are called, where the file says."""

    @property
    def elements(self) -> str:
        """What `values` lie on."""
        return "vertices" if self.on == "vertices" else "faces"


def is_known(values: np.ndarray) -> np.ndarray:
    """(N,) which rows of labels or of numbers are labelled."""
    return np.isfinite(values).any(axis=1) if values.dtype.kind == "f" else values >= 0


def is_label_field(name: str, wanted: str | None) -> bool:
    """Whether an array, a key or a column holds labels."""
    if wanted:
        return folded(name) in map(folded, [wanted, *wanted.split(",")])
    return bool(_FIELD.fullmatch(name.lower()))


def label_fields(names: Collection[str], wanted: str | None, kind: str) -> list[str]:
    """The names that `wanted` lists, or else the one that is usual for labels, if there is one."""
    by_key = {folded(name): name for name in names}
    parts = [wanted] if wanted and folded(wanted) in by_key else wanted.split(",") if wanted else []
    found = [name for name in names if is_label_field(name, None)]
    usual = [name for name in found if name.lower().rstrip("s") == "label"] or found
    if any(folded(part) not in by_key for part in parts) or (not parts and len(usual) > 1):
        raise unclear_field(names, kind)
    return [by_key[folded(part)] for part in parts] or usual


def unclear_field(names: Collection[str], kind: str) -> ShapeliftError:
    listed = ", ".join(list(names)[:12]) or "it has none"
    return ShapeliftError(
        f"it is not clear which of its {kind} holds the labels: {listed}. Name one with `label_field`.",
        option="label_field",
    )


def read_labels(
    path: StrPath,
    content: MeshFile,
    on: str | None = None,
    field: str | None = None,
    numbers: bool | None = None,
) -> Labels:
    """Labels for `content` from a text, JSON, NumPy or GIfTI file, or from its arrays if `path` is its own.

    Their number tells what they label, unless `on` does. A face takes the majority of its labelled corners
    or edges, and the first on a tie. `field` names the arrays, keys or columns, apart by commas. Values that
    are not all whole are numbers to regress, unless `numbers` says otherwise.
    """
    with parsing(path, "a label file"):
        file, extension = Path(path), format_of(path, dict.fromkeys((*COLUMN_FORMATS, *ARRAY_FORMATS)))
        if extension in ARRAY_FORMATS and not is_gifti_values(file):
            columns, on = _own_arrays(content, on, field)
        else:
            columns = read_columns(file)
        table, names = _chosen(columns, field, numbers)
        whole = table.shape[1] == 1 and np.array_equal(table, table.round(), equal_nan=True)
        numbers = not whole if numbers is None else numbers
        values = np.where(np.isfinite(table), table, np.nan) if numbers else _classes(table)
        likely = columns.likely_on or ("vertices" if "vert" in file.name.lower().partition(".")[2] else None)
        on = element_of(len(values), content, on or ("edges" if extension == "eseg" else None), likely)
    faces = values if on == "faces" else _onto_polygons(values, content, on)
    targets = tuple(names) if numbers else ()
    return Labels(faces, on, values if on == "vertices" else faces, targets, columns.label_names)


def is_gifti_values(file: Path) -> bool:
    """Whether GIfTI's naming convention says that the file holds no surface."""
    return file.name.lower().endswith((".label.gii", ".shape.gii", ".func.gii"))


def read_raw_labels(path: StrPath, face_count: int) -> tuple[np.ndarray, np.ndarray]:
    """From the SubdivNet authors' JSON: the raw mesh's labels, and the remeshed face over each."""
    with parsing(path, "a SubdivNet label file"):
        document = json.loads(read_text(path))
        labels, faces = (
            _classes(np.array(document[k], float)[:, None]) for k in ("raw_labels", "raw_to_sub")
        )
        if len(labels) != len(faces) or faces.min() < 0 or faces.max() >= face_count:
            raise ShapeliftError("its raw_to_sub does not fit its raw_labels or its mesh. Export it again.")
    return labels, faces


def face_edges(mesh: Mesh) -> np.ndarray:
    """(F, 3) MeshCNN's numbers of the edges 01, 12 and 20, which count edges as they are first met."""
    edges = mesh.halfedge_edges.reshape(-1, 3)[:, [2, 0, 1]]
    return np.unique(edges, return_index=True)[1].argsort().argsort()[edges]


def check_class_count(count: int, path: StrPath) -> None:
    with about(path):
        if count < 2:
            raise ShapeliftError("has fewer than two classes or labels. Training needs at least two.")
        if count > MAX_CLASSES:
            raise ShapeliftError(
                f"has {count:,} classes, over the limit of {MAX_CLASSES:,}. Merge some; "
                "or if they are measurements, give `task=regression`.",
                option="task",
            )


def element_of(count: int, content: MeshFile, on: str | None = None, likely: str | None = None) -> str:
    """What `count` values lie on: "faces", "vertices" or "edges"."""
    counts = {"faces": content.polygon_count, "vertices": len(content.mesh.vertices)}
    if content.polygon_sizes is None and (on == "edges" or count not in counts.values()):
        counts["edges"] = len(content.mesh.edges)
    fitting = [name for name, size in counts.items() if size == count and on in (None, name)]
    if not fitting:
        sizes = ", ".join(f"{size:,} {name}" for name, size in counts.items())
        raise ShapeliftError(
            f"has {count:,} labels{f' for {on}' if on else ''}, but its mesh has {sizes}. "
            "Check that it belongs to this mesh, and is whole."
        )
    if len(fitting) > 1 and likely is None:
        raise ShapeliftError(
            f"has {count:,} labels, which fits both faces and vertices. Say which with `labels_on`.",
            option="labels_on",
        )
    return likely if likely in fitting else fitting[0]


def _own_arrays(content: MeshFile, on: str | None, wanted: str | None) -> tuple[Columns, str]:
    on = on or ("faces" if any(is_label_field(n, wanted) for n in content.face_properties) else "vertices")
    arrays = content.face_properties if on == "faces" else content.vertex_properties
    return Columns({name: partial(np.asarray, array) for name, array in arrays.items()}), on


def _chosen(columns: Columns, wanted: str | None, numbers: bool | None) -> tuple[np.ndarray, list[str]]:
    """(N, T) floats and their names. With nothing named for labels, all columns must be measurements."""
    names = list(columns.named)
    chosen = label_fields(names, wanted, "arrays or columns") if columns.plain is None else []
    if chosen or names:
        parts = {name: np.asarray(columns.named[name]())[columns.order] for name in chosen or names}
    elif columns.plain is not None:
        parts = {"value": columns.all()}
    else:
        raise unclear_field(names, "arrays or columns")
    if any(part.dtype.kind not in "biuf" or part.ndim > 2 for part in parts.values()):
        raise ShapeliftError("does not hold a list of numbers. Give a number for each element.")
    tables = {name: part.reshape(len(part), -1).astype(np.float64) for name, part in parts.items()}
    table = np.hstack(list(tables.values()))
    has_whole_column = ((table == table.round()) | np.isnan(table)).all(axis=0).any()
    if table.shape[1] > 1 and (numbers is False or (has_whole_column and not (numbers or wanted))):
        raise unclear_field(names or [f"{table.shape[1]} without names"], "arrays or columns")
    return table, [
        name if each.shape[1] == 1 else f"{name}_{k}"
        for name, each in tables.items()
        for k in range(each.shape[1])
    ]


def _classes(table: np.ndarray) -> np.ndarray:
    numbers = np.where(np.isnan(table[:, 0]), UNLABELLED, table[:, 0])
    wrong = np.flatnonzero((numbers != np.round(numbers)) | (np.abs(numbers) >= 2**31))
    if len(wrong):
        raise ShapeliftError(
            f"label {wrong[0] + 1} is {numbers[wrong[0]]:g}. Classes are whole numbers of at most 9 digits; "
            "to learn measurements, give `task=regression`.",
            option="task",
        )
    return np.maximum(numbers, UNLABELLED).astype(np.int64)


def _onto_polygons(values: np.ndarray, content: MeshFile, on: str) -> np.ndarray:
    three = values[content.mesh.faces if on == "vertices" else face_edges(content.mesh)]
    if values.dtype.kind == "f":
        triangles = three.mean(axis=1)
    else:
        three = np.take_along_axis(three, np.argsort(three < 0, axis=1, kind="stable"), axis=1)
        triangles = np.where((three[:, 1] == three[:, 2]) & (three[:, 1] >= 0), three[:, 1], three[:, 0])
    # Where three corners of a quad agree, so do two of its first triangle's.
    firsts = np.searchsorted(content.face_polygons, np.arange(content.polygon_count))
    return triangles[np.minimum(firsts, len(triangles) - 1)]


def class_indices(classes: Sequence[str] | Sequence[int], labels: np.ndarray) -> np.ndarray:
    """The position of each label in the sorted `classes`, or -1."""
    names = np.asarray(classes)
    indices = np.minimum(np.searchsorted(names, labels), len(names) - 1)
    return np.where(names[indices] == labels, indices, -1)
