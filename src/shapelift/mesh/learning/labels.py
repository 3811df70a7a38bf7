"""Label files: one whole number for each face, vertex or edge, in the mesh file's own order."""

import csv
import json
import re
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path

import numpy as np

from shapelift.core.errors import ShapeliftError, about, parsing
from shapelift.core.files import StrPath, existing_file, format_of, read_text
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MeshFile

TEXT_FORMATS = ("labels", "label", "seg", "eseg", "txt", "csv")
LABEL_FORMATS = (*TEXT_FORMATS, "json", "npy")
ELEMENTS = ("faces", "vertices", "edges")
MAX_CLASSES = 1000
_FIELD = re.compile(
    r"(scalar_|face_|vertex_|sub_)?(labels?|class(es|ification)?|seg(ments?|mentation)?|parts?|category)(_id)?"
)
_HEADER_LINES = 10
_SEPARATORS = str.maketrans(",;\t\"'", "     ")


@dataclass(frozen=True, eq=False)
class Labels:
    """A label file's content, brought onto the faces of its mesh."""

    faces: np.ndarray
    """(P,) int64, one for each polygon of the mesh file, in the label file's own numbers."""
    on: str
    """What the file labels: "faces", "vertices" or "edges"."""


def is_label_field(name: str, wanted: str | None) -> bool:
    """Whether a PLY property or a JSON key holds labels."""
    return name.lower() == wanted.lower() if wanted else bool(_FIELD.fullmatch(name.lower()))


def read_labels(path: StrPath, content: MeshFile, on: str | None = None, field: str | None = None) -> Labels:
    """Labels for `content` from a text, JSON or NumPy file, or from its own properties if `path` is a PLY.

    Their number tells what they label, unless `on` does. A face takes the majority of its corners or edges,
    and the first on a tie. `field` names a PLY property, JSON key or CSV column that has an unusual name.
    """
    with parsing(path, "a label file"):
        extension = format_of(path, (*LABEL_FORMATS, "ply"))
        likely = "vertices" if "vert" in Path(path).name.lower().partition(".")[2] else None
        if extension == "ply":
            values, on = _from_properties(content, on, field)
        elif extension == "json":
            values, likely = _from_json(json.loads(read_text(path)), field)
        elif extension == "npy":
            values = np.load(existing_file(path), mmap_mode="r", allow_pickle=False).squeeze()
        else:
            values = _from_text(read_text(path), field)
        numbers = _whole_numbers(np.atleast_1d(values))
        on = _labelled_element(
            len(numbers), content, on or ("edges" if extension == "eseg" else None), likely
        )
    if on == "faces":
        return Labels(numbers, on)
    three = numbers[content.mesh.faces if on == "vertices" else face_edges(content.mesh)]
    triangles = np.where(three[:, 1] == three[:, 2], three[:, 1], three[:, 0])
    # Where three corners of a quad agree, so do two of its first triangle's.
    firsts = np.searchsorted(content.face_polygons, np.arange(content.polygon_count))
    return Labels(triangles[np.minimum(firsts, len(triangles) - 1)], on)


def read_raw_labels(path: StrPath, face_count: int) -> tuple[np.ndarray, np.ndarray]:
    """From the SubdivNet authors' JSON: the raw mesh's labels, and the remeshed face over each."""
    with parsing(path, "a SubdivNet label file"):
        document = json.loads(read_text(path))
        labels, faces = (_whole_numbers(np.array(document[key])) for key in ("raw_labels", "raw_to_sub"))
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
            raise ShapeliftError("has only one class or label. Training needs at least two.")
        if count > MAX_CLASSES:
            raise ShapeliftError(f"has {count:,} classes, over the limit of {MAX_CLASSES:,}. Merge some.")


def _only_field(names: list[str], field: str | None, kind: str) -> str:
    found = [name for name in names if is_label_field(name, field)]
    usual = [name for name in found if name.lower().rstrip("s") == "label"] or found
    if len(usual) != 1:
        raise ShapeliftError(
            f"has {'several' if usual else 'no'} {kind} for labels among: {', '.join(names[:12]) or 'none'}. "
            "Name one with --label-field."
        )
    return usual[0]


def _from_properties(content: MeshFile, on: str | None, field: str | None) -> tuple[np.ndarray, str]:
    on_faces = any(is_label_field(name, field) for name in content.face_properties)
    on = on or ("faces" if on_faces else "vertices")
    properties = content.face_properties if on == "faces" else content.vertex_properties
    return properties[_only_field(list(properties), field, "properties")], on


def _from_json(document: list | dict, field: str | None) -> tuple[np.ndarray, str | None]:
    if not isinstance(document, dict):
        return np.array(document), None
    key = _only_field(list(document), field, "keys")
    per_vertex = "jaw" in document or key.startswith("vertex")  # only Teeth3DS names a jaw
    return np.array(document[key]), "vertices" if per_vertex else None


def _from_text(text: str, field: str | None) -> np.ndarray:
    """A column or a row of numbers, or a table with a running index or a named column."""
    lines = enumerate(text.split("\n"), 1)
    rows = [(n, line) for n, line in lines if line.partition("#")[0].translate(_SEPARATORS).strip()]
    cells = _named_column(rows, field)
    if cells is None:
        cells = [(n, line.partition("#")[0].translate(_SEPARATORS).split()) for n, line in rows]
        cells = list(dropwhile(lambda row: not all(map(_is_number, row[1])), cells))  # titles and headers
    if not cells:
        raise ShapeliftError("holds no numbers. Give one whole number a line.")
    try:
        table = np.array([words for _, words in cells], float)
    except ValueError as error:
        number, words = next(
            (n, words)
            for n, words in cells
            if len(words) != len(cells[0][1]) or not all(map(_is_number, words))
        )
        raise ShapeliftError(
            f"line {number} ('{' '.join(words)[:40]}') is no label. Give one whole number a line."
        ) from error
    if 1 in table.shape:
        return table.ravel()
    if table.shape[1] == 2 and _is_index(table[:, 0]):
        return table[table[:, 0].argsort(), 1]
    raise ShapeliftError(f"has {table.shape[1]} columns, and none is named for labels. Use --label-field.")


def _named_column(rows: list[tuple[int, str]], field: str | None) -> list[tuple[int, list[str]]] | None:
    """The numbered cells under a header that names the labels, ordered by the first column if it counts."""
    for start, (_, header) in enumerate(rows[:_HEADER_LINES], 1):
        delimiter = next((each for each in "\t;," if each in header), " ")
        names = [name.strip(" \"'") for name in header.split(delimiter)]
        if len(names) < 2 or not any(is_label_field(name, field) for name in names):
            continue
        column = names.index(_only_field(names, field, "columns"))
        table = list(
            csv.reader((line for _, line in rows[start:]), delimiter=delimiter, skipinitialspace=True)
        )
        if not table or len(table[0]) != len(names) or not any(_is_number(cell.strip()) for cell in table[0]):
            continue  # it was a title
        cells = [
            (n, ["".join(row[column : column + 1]).strip()])
            for (n, _), row in zip(rows[start:], table, strict=True)
        ]
        if column and all(row[0].strip().isdecimal() for row in table):
            index = np.array([int(row[0]) for row in table])
            return [cells[i] for i in index.argsort()] if _is_index(index) else cells
        return cells
    return None


def _is_index(column: np.ndarray) -> bool:
    return np.array_equal(np.sort(column) - column.min(), np.arange(len(column)))


def _is_number(word: str) -> bool:
    return re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", word, re.IGNORECASE | re.ASCII) is not None


def _whole_numbers(values: np.ndarray) -> np.ndarray:
    if values.ndim != 1 or values.dtype.kind not in "biuf":
        raise ShapeliftError("does not hold a flat list of numbers. Give one whole number for each element.")
    numbers = values.astype(np.float64)
    wrong = np.flatnonzero((numbers != np.round(numbers)) | (np.abs(numbers) >= 2**31))
    if len(wrong):
        raise ShapeliftError(
            f"label {wrong[0] + 1} is {numbers[wrong[0]]:g}. Labels are whole numbers of at most 9 digits."
        )
    return numbers.astype(np.int64)


def _labelled_element(count: int, content: MeshFile, on: str | None, likely: str | None) -> str:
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
            f"has {count:,} labels, which fits both faces and vertices. Say which with --labels-on."
        )
    return likely if likely in fitting else fitting[0]
