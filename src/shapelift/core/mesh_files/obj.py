"""Wavefront OBJ."""

import os
import re
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from shapelift.core.files import StrPath, companion, read_text, write_text
from shapelift.core.mesh_files.content import MeshFile
from shapelift.core.mesh_files.polygons import triangulate
from shapelift.core.mesh_files.text import format_rows, parse_rows


def _statements(keyword: str, text: str) -> list[str]:
    return re.findall(rf"\n[ \t]*{keyword}[ \t]+([^\n#]*)", text)


def read(path: Path, texture: bool) -> MeshFile:
    text = "\n" + read_text(path).replace("\\\n", " ")
    vertex_lines, face_lines = _statements("v", text), _statements("f", text)
    colored = bool(vertex_lines) and all(len(line.split()) >= 6 for line in vertex_lines)
    table = parse_rows(vertex_lines, 6 if colored else 3)
    sizes = np.array([len(line.split()) for line in face_lines], np.int64)
    references = " ".join(face_lines)
    corners = _from_zero(re.sub(r"/\S*", "", references), "v", text, sizes)
    content, slots = triangulate(table[:, :3], corners, sizes)
    if colored:
        content = replace(content, vertex_colors=table[:, 3:] / (255 if table[:, 3:].max() > 1.5 else 1))
    if texture:
        uv_references = re.findall(r"(?<!\S)-?\d+/(-?\d+)", references)
        if len(uv_references) == len(corners):
            uv = parse_rows(_statements("vt", text), 2)
            uv_faces = np.arange(len(uv))[_from_zero(" ".join(uv_references), "vt", text, sizes)[slots]]
            content = replace(content, uv=uv, uv_faces=uv_faces, texture=_read_texture(path, text))
    return content


def _from_zero(references: str, keyword: str, text: str, sizes: np.ndarray) -> np.ndarray:
    """Indices from 0. The file counts from 1, or backwards from the last `keyword` before the face."""
    indices = np.fromstring(references, np.int64, sep=" ")
    if (indices >= 0).all():
        return indices - 1
    defines = np.array(re.findall(rf"\n[ \t]*({keyword}|f)[ \t]", text)) == keyword
    return np.where(indices < 0, indices + np.cumsum(defines)[~defines].repeat(sizes), indices - 1)


def _read_texture(path: Path, text: str) -> np.ndarray | None:
    from shapelift.core.images import read_image

    for name in _statements("mtllib", text):
        if library := companion(path, name.strip()):
            for statement in _statements("map_Kd", "\n" + read_text(library)):
                name = statement.split()[-1] if statement.startswith("-") else statement.strip()
                if picture := companion(path, name):
                    return read_image(picture).pixels
    return None


def write(path: StrPath, content: MeshFile) -> None:
    mesh, header = content.mesh, ""
    if content.vertex_colors is None:
        vertices = format_rows("v %r %r %r", mesh.vertices)
    else:
        vertices = format_rows("v %r %r %r %.4f %.4f %.4f", np.hstack([mesh.vertices, content.vertex_colors]))
    if content.uv is None or content.uv_faces is None:
        faces = format_rows("f %d %d %d", mesh.faces + 1)
    else:
        pairs = np.stack([mesh.faces, content.uv_faces], axis=2) + 1
        faces = format_rows("vt %.7f %.7f", content.uv) + format_rows("f %d/%d %d/%d %d/%d", pairs)
        if content.texture is not None:
            header = _write_material(Path(path), content.texture)
    write_text(path, header + vertices + faces)


def _write_material(path: Path, texture: np.ndarray) -> str:
    """Write the MTL file and the picture, and return the statements that use them."""
    from shapelift.core.images import write_image

    # Many readers cut these names at a space. The picture's suffix keeps it off a photo of the same stem.
    stem = re.sub(r"[\s#]", "_", path.stem)
    if stem != path.stem:  # "a b.obj" must not take the material of "a_b.obj"
        stem += f"_{zlib.crc32(os.fsencode(path.stem)):08x}"
    write_image(path.with_name(f"{stem}_texture.png"), texture)
    write_text(
        path.with_name(f"{stem}.mtl"), f"newmtl surface\nKd 1 1 1\nKs 0 0 0\nmap_Kd {stem}_texture.png\n"
    )
    return f"mtllib {stem}.mtl\nusemtl surface\n"
