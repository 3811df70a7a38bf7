"""Wavefront OBJ."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePosixPath

import numpy as np

from shapelift.core.files import StrPath, companion, read_text, write_text
from shapelift.core.mesh_files.colors import from_numbers
from shapelift.core.mesh_files.content import MeshFile
from shapelift.core.mesh_files.conversion import reduce_to, shows_face_colors
from shapelift.core.mesh_files.gltf.writing import shaded_vertices
from shapelift.core.mesh_files.materials import missing, read_picture, side_stem, with_materials
from shapelift.core.mesh_files.mtl import finish_statements, is_colored_by_face, read_material, write_library
from shapelift.core.mesh_files.polygons import triangulate
from shapelift.core.mesh_files.text import format_rows, parse_rows, statements

HOLDS = frozenset({"texture", "vertex_colors", "materials", "opacity", "emission", "normal"})


def read(path: Path, texture: bool) -> MeshFile:
    text = "\n" + read_text(path).replace("\\\n", " ")
    vertex_lines, face_lines = statements("v", text), statements("f", text)
    colored = bool(vertex_lines) and all(len(line.split()) >= 6 for line in vertex_lines)
    table = parse_rows(vertex_lines, 6 if colored else 3)
    sizes = np.array([len(line.split()) for line in face_lines], np.int64)
    references = " ".join(face_lines)
    corners = _from_zero(re.sub(r"/\S*", "", references), "v", text, sizes)
    content, slots = triangulate(table[:, :3], corners, sizes)
    if colored:
        content = replace(content, vertex_colors=from_numbers(table[:, 3:]))
    if not texture:
        return content
    if uv_lines := statements("vt", text):
        # A corner with no coordinates, or with ones that the file lacks, takes an added last row.
        uv = np.nan_to_num(parse_rows([f"{line} 0" for line in uv_lines], 2), posinf=0, neginf=0)
        numbers = [number or "0" for number in re.findall(r"[^\s/]+/?([^\s/]*)\S*", references)]
        rows = _from_zero(" ".join(numbers), "vt", text, sizes)
        known = (rows >= 0) & (rows < len(uv))
        if known.any():
            uv = uv if known.all() else np.vstack([uv, (0, 0)])
            content = replace(content, uv=uv, uv_faces=np.where(known, rows, len(uv) - 1)[slots])
    return _with_materials(content, path, text)


def _from_zero(references: str, keyword: str, text: str, sizes: np.ndarray) -> np.ndarray:
    """Indices from 0. The file counts from 1, or backwards from the last `keyword` before the face."""
    indices = np.fromstring(references, np.int64, sep=" ")
    if (indices >= 0).all():
        return indices - 1
    defines = np.array(re.findall(rf"\n[ \t]*({keyword}|f)[ \t]", text)) == keyword
    return np.where(indices < 0, indices + np.cumsum(defines)[~defines].repeat(sizes), indices - 1)


def _with_materials(content: MeshFile, path: Path, text: str) -> MeshFile:
    notes: list[str] = []
    library = _read_libraries(path, text, notes)
    if not library:
        return replace(content, notes=tuple(notes))
    first, *runs = re.split(r"\n[ \t]*usemtl\b[ \t]*([^\n]*)", text)
    # With no `usemtl` at all, scanners mean the library's one material.
    names = [next(iter(library)) if not runs else "", *(name.strip().casefold() for name in runs[::2])]
    counts = [len(statements("f", run)) for run in (first, *runs[1::2])]
    used, numbers = np.unique(np.repeat(names, counts), return_inverse=True)
    picture = cache(lambda name, alpha=False: read_picture(path, name, notes, alpha))
    face_materials, materials, others = numbers[content.face_polygons], [], set[str]()
    corners = None if content.uv is None else content.uv[content.uv_faces]
    for number, name in enumerate(used):
        folder, block = library.get(name, (PurePosixPath(), ""))
        material, options, unread = read_material(block, None if corners is None else folder, picture)
        others |= unread
        if corners is not None and ("s" in options or "o" in options):
            scale, offset = (
                np.array([*options.get(k, ()), n, n][:2], float) for k, n in (("s", 1), ("o", 0))
            )
            corners[face_materials == number] = corners[face_materials == number] * scale + offset
            rows = np.arange(corners.size // 2).reshape(-1, 3)
            content = replace(content, uv=corners.reshape(-1, 2), uv_faces=rows)
        materials.append(material)
    if others:
        notes.append(
            f"Left out: its materials' {', '.join(sorted(others))}. Export it as glTF to keep those."
        )
    return with_materials(replace(content, notes=tuple(notes)), materials, face_materials)


def _read_libraries(path: Path, text: str, notes: list[str]) -> dict[str, tuple[PurePosixPath, str]]:
    """Each material's statements by its name, with its library's folder."""
    library = {}
    for statement in dict.fromkeys(line.strip().strip('"') for line in statements("mtllib", text)):
        # One name with spaces, or several names; a file that was renamed keeps its stem.
        for names in ([statement], statement.split(), [f"{path.stem}.mtl"]):
            if files := [file for name in names if name and (file := companion(path, name))]:
                break
        else:
            notes.append(missing(statement))
        for file in (file for file in files if file.stat().st_size):
            _, *parts = re.split(r"\n[ \t]*newmtl\b[ \t]*([^\n]*)", "\n" + read_text(file))
            folder = PurePosixPath(file.resolve().parent.relative_to(path.parent.resolve()))
            for name, block in zip(parts[::2], parts[1::2], strict=True):
                library[name.strip().casefold()] = folder, block
    return library


def write(path: StrPath, content: MeshFile) -> None:
    header, faces = "", format_rows("f %d %d %d", content.faces + 1)
    if content.uv is not None and content.uv_faces is not None:
        faces, rows = format_rows("vt %.7f %.7f", content.uv), [content.faces, content.uv_faces]
        if "normal" in content.material_maps:  # the map is relative to these
            shaded = shaded_vertices(content)
            faces, rows = faces + format_rows("vn %.5f %.5f %.5f", shaded.normals), [*rows, shaded.faces]
        faces += format_rows("f" + 3 * f" {'/'.join(['%d'] * len(rows))}", np.stack(rows, axis=2) + 1)
    # A white material would hide the vertices' colours.
    if is_colored_by_face(content) and not any(finish_statements(content)):
        on_vertices = reduce_to(content, HOLDS - {"materials"}, "obj")[0]
        content = on_vertices if shows_face_colors(on_vertices) else content
    if (numbers := write_library(Path(path), content)) is not None:
        header, lines = f"mtllib {side_stem(Path(path))}.mtl\n", faces.splitlines(keepends=True)
        for face in np.flatnonzero(np.diff(numbers, prepend=-1)):
            lines[face - len(numbers)] = f"usemtl c{numbers[face]}\n{lines[face - len(numbers)]}"
        faces = "".join(lines)
    if content.vertex_colors is None:
        vertices = format_rows("v %r %r %r", content.vertices)
    else:
        table = np.hstack([content.vertices, content.vertex_colors])
        vertices = format_rows("v %r %r %r %.4f %.4f %.4f", table)
    write_text(path, header + vertices + faces)
