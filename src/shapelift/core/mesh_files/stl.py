"""STL, binary or text. Each triangle has three vertices of its own, as in the file."""

import re
from pathlib import Path

import numpy as np

from shapelift.core.files import StrPath, read_text, write_bytes
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files.content import MeshFile
from shapelift.core.mesh_files.polygons import check_face_count
from shapelift.core.mesh_files.text import parse_rows

HOLDS: frozenset[str] = frozenset()

_HEADER_BYTES = 84
_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


def read(path: Path, texture: bool) -> MeshFile:
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    # Streaming writers leave the count at 0.
    count = (
        int.from_bytes(header[-4:], "little") or (path.stat().st_size - _HEADER_BYTES) // _TRIANGLE.itemsize
    )
    # Binary files may start with "solid" too, but text read as a count is far beyond the file's size.
    if count >= 0 and path.stat().st_size >= _HEADER_BYTES + count * _TRIANGLE.itemsize:
        check_face_count(count)
        vertices = np.fromfile(path, _TRIANGLE, count, offset=_HEADER_BYTES)["corners"].reshape(-1, 3)
    else:
        text = read_text(path).lower()
        if "endsolid" not in text:
            raise ValueError("it ends early")
        vertices = parse_rows(re.findall(r"\n\s*vertex[ \t]+(.*)", text), 3)
        check_face_count(len(vertices) // 3)
    return MeshFile(Mesh(vertices, np.arange(len(vertices)).reshape(-1, 3)))


def write(path: StrPath, content: MeshFile) -> None:
    mesh = content.mesh
    triangles = np.zeros(len(mesh.faces), _TRIANGLE)
    triangles["normal"], triangles["corners"] = mesh.face_normals, mesh.vertices[mesh.faces]
    write_bytes(path, b"shapelift".ljust(80) + len(triangles).to_bytes(4, "little") + triangles.tobytes())
