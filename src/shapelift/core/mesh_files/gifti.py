"""GIfTI, through nibabel: a surface, with arrays on its vertices."""

from pathlib import Path

import numpy as np
from nibabel.gifti import GiftiDataArray, GiftiImage

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath, write_bytes
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files.content import MeshFile
from shapelift.core.mesh_files.polygons import check_face_count

HOLDS = frozenset({"vertex_colors", "vertex_properties"})

_LABEL, _POINTS, _TRIANGLES, _RGB, _RGBA, _SHAPE = 1002, 1008, 1009, 2003, 2004, 2005  # NIfTI's intents


def read(path: Path, texture: bool) -> MeshFile:
    image = GiftiImage.from_bytes(path.read_bytes())  # from bytes, it cannot follow a reference to a file
    found = {each.intent: each.data for each in reversed(image.darrays)}
    if _POINTS not in found or _TRIANGLES not in found:
        raise ShapeliftError(
            "holds values but no surface. Give the surface's own file, such as NAME.surf.gii."
        )
    check_face_count(len(found[_TRIANGLES]))
    colors = found.get(_RGB, found.get(_RGBA))
    return MeshFile(
        Mesh(found[_POINTS], found[_TRIANGLES]),
        vertex_colors=None if colors is None else colors[:, :3] / (255 if colors.dtype == np.uint8 else 1),
        vertex_properties={name: a for name, a in _arrays(image).items() if len(a) == len(found[_POINTS])},
    )


def _arrays(image: GiftiImage) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    for each in image.darrays:
        if each.intent not in (_POINTS, _TRIANGLES, _RGB, _RGBA):
            name = each.meta.get("Name") or ("label" if each.intent == _LABEL else "values")
            values = np.array(each.data[:, 0] if each.data.shape[1:] == (1,) else each.data)
            arrays[f"{name}_{len(arrays)}" if name in arrays else name] = values
    return arrays


def write(path: StrPath, content: MeshFile) -> None:
    """Arrays of whole numbers are labels."""
    data = [
        GiftiDataArray(content.vertices.astype(np.float32), _POINTS),
        GiftiDataArray(content.faces, _TRIANGLES),
    ]
    if content.vertex_colors is not None:
        data.append(GiftiDataArray(content.vertex_colors.astype(np.float32), _RGB))
    for name, values in content.vertex_properties.items():
        intent, dtype = (_SHAPE, np.float32) if values.dtype.kind == "f" else (_LABEL, np.int32)
        data.append(GiftiDataArray(values.astype(dtype), intent, meta={"Name": name}))
    write_bytes(path, GiftiImage(darrays=data).to_bytes())
