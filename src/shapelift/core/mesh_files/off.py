"""Geomview's OFF, with colours on vertices (COFF) or faces."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from shapelift.core.files import StrPath, read_text, write_text
from shapelift.core.mesh_files.colors import from_numbers, to_bytes
from shapelift.core.mesh_files.content import MeshFile
from shapelift.core.mesh_files.polygons import check_face_count, triangulate
from shapelift.core.mesh_files.text import format_rows, parse_rows

HOLDS = frozenset({"vertex_colors", "face_colors"})


def read(path: Path, texture: bool) -> MeshFile:
    # ModelNet's files have the counts straight after the keyword, with no line end.
    text = re.sub(r"#.*", "", read_text(path))
    keyword = re.match(r"\s*([A-Z]*)OFF", text, re.IGNORECASE)
    prefix, text = (keyword[1].upper(), text[keyword.end() :]) if keyword else ("", text)
    counts, *lines = (line for line in text.split("\n") if line.strip())
    vertex_count, face_count = map(int, counts.split()[:2])
    check_face_count(face_count)
    if len(lines) < vertex_count + face_count:
        raise ValueError("it ends early")
    sizes, corners, face_colors = [], [], []
    for line in lines[vertex_count : vertex_count + face_count]:
        size, *rest = line.split()
        sizes.append(int(size))
        corners += rest[: sizes[-1]]
        face_colors += rest[sizes[-1] : sizes[-1] + 3]
    if len(corners) != sum(sizes):
        raise ValueError("a face lacks some of its corners")
    width = 9 if "N" in prefix else 6  # normals come before colours
    colored = "C" in prefix and len(lines[0].split()) >= width
    table = parse_rows(lines[:vertex_count], width if colored else 3)
    content = triangulate(table[:, :3], np.array(corners, np.int64), np.array(sizes))[0]
    if len(face_colors) == 3 * face_count:
        colors = from_numbers(np.array(face_colors, float).reshape(-1, 3))
        content = replace(content, face_colors=colors[content.face_polygons])
    return replace(content, vertex_colors=from_numbers(table[:, -3:])) if colored else content


def write(path: StrPath, content: MeshFile) -> None:
    text = f"{'C' * (content.vertex_colors is not None)}OFF\n{len(content.vertices)} {len(content.faces)} 0\n"
    for row, table, colors in (
        ("%r %r %r", content.vertices, content.vertex_colors),
        ("3 %d %d %d", content.faces, content.face_colors),
    ):
        if colors is not None:
            row, table = row + " %d %d %d 255", np.hstack([table, to_bytes(colors)])
        text += format_rows(row, table)
    write_text(path, text)
