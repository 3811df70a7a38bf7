"""Geomview OFF, as text."""

import re
from pathlib import Path

import numpy as np

from shapelift.core.files import StrPath, read_text, write_text
from shapelift.core.mesh_files.content import MeshFile
from shapelift.core.mesh_files.polygons import check_face_count, triangulate
from shapelift.core.mesh_files.text import format_rows, parse_rows


def read(path: Path, texture: bool) -> MeshFile:
    # ModelNet's files have the counts straight after the keyword, with no line end.
    text = re.sub(r"\A\s*[A-Z]*OFF", "", re.sub(r"#.*", "", read_text(path)), flags=re.IGNORECASE)
    counts, *lines = (line for line in text.split("\n") if line.strip())
    vertex_count, face_count = map(int, counts.split()[:2])
    check_face_count(face_count)
    if len(lines) < vertex_count + face_count:
        raise ValueError("it ends early")
    sizes, corners = [], []
    for line in lines[vertex_count : vertex_count + face_count]:
        size, *rest = line.split()
        sizes.append(int(size))
        corners += rest[: sizes[-1]]
    if len(corners) != sum(sizes):
        raise ValueError("a face lacks some of its corners")
    return triangulate(parse_rows(lines[:vertex_count], 3), np.array(corners, np.int64), np.array(sizes))[0]


def write(path: StrPath, content: MeshFile) -> None:
    mesh = content.mesh
    header = f"OFF\n{len(mesh.vertices)} {len(mesh.faces)} 0\n"
    write_text(path, header + format_rows("%r %r %r", mesh.vertices) + format_rows("3 %d %d %d", mesh.faces))
