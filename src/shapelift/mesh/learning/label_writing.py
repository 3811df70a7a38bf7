"""Writing labels or numbers for a mesh's elements, in the forms that `read_labels` reads."""

import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shapelift.core.errors import ShapeliftError, about
from shapelift.core.files import StrPath, format_of, write_bytes, write_text
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MeshFile, write_mesh
from shapelift.core.mesh_files.content import as_content
from shapelift.core.mesh_files.material_maps import Finish
from shapelift.core.pictures import palette
from shapelift.mesh.learning.label_columns import COLUMN_FORMATS
from shapelift.mesh.learning.labels import ARRAY_FORMATS, element_of, is_gifti_values

WRITTEN_FORMATS = tuple(dict.fromkeys((*COLUMN_FORMATS, *ARRAY_FORMATS)))
_UNPAINTED = (0.8, 0.8, 0.8)


def save_labels(
    path: StrPath,
    mesh: Mesh,
    labels: ArrayLike,
    on: str | None = None,
    names: Mapping[int, str] | None = None,
) -> tuple[str, ...]:
    """Write whole `labels`, or (N,) or (N, T) floats, for the faces, vertices or edges of `mesh`.

    Without `on`, their count tells which; faces win a tie. PLY, VTP and VTK hold the mesh too, with the array
    `label` or `value`. NAME.label.gii holds the classes' `names`. Returns notes on what the format lacks.
    """
    content, values = as_content(mesh), np.asarray(labels)
    with about(path):
        on = element_of(len(values), content, on, "faces")
    if not holds_mesh(path):
        write_values(path, values, on, names=names)
        return ()
    if values.dtype.kind == "f":
        return write_mesh(path, with_arrays(path, content, {on: {"value": values}}))
    content = with_arrays(path, content, {on: {"label": values}})
    classes, indices = np.unique(np.append(-1, values), return_inverse=True)
    colors = np.vstack([_UNPAINTED, palette(len(classes))])[indices[1:]]
    return write_mesh(
        path, painted(path, content, colors[content.face_polygons]) if on == "faces" else content
    )


def holds_mesh(path: StrPath) -> bool:
    return format_of(path, WRITTEN_FORMATS) in ARRAY_FORMATS and not is_gifti_values(Path(path))


def with_arrays(path: StrPath, content: MeshFile, arrays: Mapping[str, Mapping[str, np.ndarray]]) -> MeshFile:
    """`content` with more arrays on its "faces" and "vertices". One whose name is taken keeps its values."""
    if "edges" in arrays or ("faces" in arrays and Path(path).suffix.lower() == ".gii"):
        raise ShapeliftError("cannot hold labels on these elements. Choose another `on`.", path, option="on")

    def merged(old: dict[str, np.ndarray], on: str) -> dict[str, np.ndarray]:
        new = arrays.get(on, {})
        return {f"input_{name}" if name in new else name: array for name, array in old.items()} | dict(new)

    faces, vertices = merged(content.face_properties, "faces"), merged(content.vertex_properties, "vertices")
    return replace(content, face_properties=faces, vertex_properties=vertices)


def painted(path: StrPath, content: MeshFile, face_colors: np.ndarray) -> MeshFile:
    """A PLY shows its labels as colours; viewers of the other formats colour by any array."""
    if Path(path).suffix.lower() != ".ply":
        return content
    bare = replace(content, vertex_colors=None, texture=None, material_maps={}, uv=None, uv_faces=None)
    return replace(bare, face_colors=face_colors, map_uv={}, finishes=(Finish(),), face_finishes=None)


def write_values(
    path: StrPath,
    values: np.ndarray,
    on: str,
    targets: Sequence[str] = (),
    names: Mapping[int, str] | None = None,
) -> None:
    """A file of the values alone. `targets` names the columns of floats."""
    extension, table = format_of(path, COLUMN_FORMATS), values.reshape(len(values), -1)
    numbers = values.dtype.kind == "f"
    if extension == "gii":
        if on != "vertices":
            raise ShapeliftError("GIfTI holds values on vertices. Give `on=vertices`.", path, option="on")
        write_bytes(path, _gifti(table, targets, names or {}))
    elif extension == "npy":
        np.save(buffer := io.BytesIO(), values)
        write_bytes(path, buffer.getvalue())
    elif extension == "json":
        listed = [None if v != v else v for v in values.tolist()] if values.ndim == 1 else values.tolist()
        write_text(path, json.dumps({"values" if numbers else "labels": listed}))
    else:
        gap, form = {"csv": ",", "tsv": "\t"}.get(extension, " "), "{:.7g}" if numbers else "{:d}"
        write_text(path, "".join(gap.join(map(form.format, row)) + "\n" for row in table.tolist()))


def _gifti(table: np.ndarray, targets: Sequence[str], names: Mapping[int, str]) -> bytes:
    from nibabel.gifti import GiftiDataArray, GiftiImage, GiftiLabel

    image = GiftiImage()
    if table.dtype.kind == "f":
        for k, column in enumerate(table.T.astype(np.float32)):
            image.add_gifti_data_array(
                GiftiDataArray(column, meta={"Name": targets[k] if targets else "value"})
            )
        return image.to_bytes()
    image.add_gifti_data_array(GiftiDataArray(table[:, 0].astype(np.int32), "NIFTI_INTENT_LABEL"))
    keys = sorted({*np.unique(table).tolist(), *names})
    for key, color in zip(keys, palette(len(keys)).tolist(), strict=True):
        entry: Any = GiftiLabel(key)
        entry.label, entry.rgba = names.get(key, str(key)), (*color, 1.0)
        image.labeltable.labels.append(entry)
    return image.to_bytes()
