"""One mesh as a glTF file."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from shapelift.core.files import StrPath, write_bytes
from shapelift.core.mesh import Mesh, unit
from shapelift.core.mesh_files.colors import to_bytes, to_linear
from shapelift.core.mesh_files.content import MeshFile, indexed_uv
from shapelift.core.mesh_files.gltf.builder import Builder
from shapelift.core.mesh_files.gltf.shading import material_writer
from shapelift.core.mesh_files.material_maps import Finish

_SMOOTH_COSINE = 0.82  # a face that turns over 35 degrees from its vertex's normal is at a crease


class ShadedVertices(NamedTuple):
    source: np.ndarray
    """(N,) the mesh's vertex for each."""
    uv: np.ndarray
    faces: np.ndarray
    normals: np.ndarray
    tangents: np.ndarray
    """(N, 4), the last being the handedness."""


def write(path: StrPath, content: MeshFile) -> None:
    write_bytes(path, encode(content, binary=Path(path).suffix.lower() != ".gltf"))


def encode(content: MeshFile, binary: bool = True) -> bytes:
    """The file, with a primitive for each finish, within which faces keep their order."""
    builder, (attributes, faces) = Builder(), _attributes(content)
    # Single precision would blur a mesh that lies far from the origin, so its node carries the offset.
    center = content.mesh.bounds.mean(axis=0)
    node: dict[str, Any] = {"mesh": 0}
    if np.abs(center).max() > 10 * content.mesh.diagonal:
        node["translation"], attributes["POSITION"] = center.tolist(), attributes["POSITION"] - center
    primitives, numbers, material = [], content.finish_numbers, material_writer(builder, content)
    for number in numbers[np.sort(np.unique(numbers, return_index=True)[1])]:
        own, used = faces[numbers == number], np.arange(len(attributes["POSITION"]))
        if len(own) < len(faces):
            used, own = np.unique(own, return_inverse=True)
        stored = {name: builder.vectors(values[used]) for name, values in attributes.items()}
        finish = material(content.finishes[number])
        primitives.append({"attributes": stored, "indices": builder.indices(own), "material": finish})
    document = {
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [node],
        "meshes": [{"primitives": primitives}],
    }
    if names := {name for each in builder.tables["materials"] for name in each.get("extensions", ())}:
        document["extensionsUsed"] = sorted(names)
    return builder.pack(document, binary)


def _attributes(content: MeshFile) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Those of the vertices, which are split only along seams of UVs, normals or colours; and the faces."""
    attributes: dict[str, np.ndarray] = {}
    source, faces, colors = np.arange(len(content.vertices)), content.faces, content.vertex_colors

    def split(corner_rows: np.ndarray) -> np.ndarray:
        nonlocal source, faces, attributes
        before, rows, faces = split_at_seams(faces, corner_rows)
        source, attributes = source[before], {name: each[before] for name, each in attributes.items()}
        return rows

    if content.uv is not None and content.uv_faces is not None:
        source, uv, faces, normals, tangents = shaded_vertices(content)
        attributes = {"NORMAL": normals, "TEXCOORD_0": uv * (1, -1) + (0, 1)}
        if "normal" in content.material_maps.keys() - content.map_uv.keys():
            attributes["TANGENT"] = tangents
        colors = colors if content.tinted or content.texture is None else None
    elif content.material_maps or content.finishes != (Finish(),):  # facets would show in every highlight
        source, faces, attributes["NORMAL"] = _split_at_creases(content, faces)
    for index, corners in enumerate(content.map_uv.values(), 1):
        uv, uv_faces = indexed_uv(corners)
        rows = split(uv_faces)
        attributes[f"TEXCOORD_{index}"] = uv[rows] * (1, -1) + (0, 1)
    if colors is not None:
        attributes["COLOR_0"] = to_linear(colors[source])
    elif content.face_colors is not None and not content.is_textured:
        shades, numbers = np.unique(to_bytes(content.face_colors), axis=0, return_inverse=True)
        rows = split(numbers.reshape(-1, 1).repeat(3, axis=1))
        attributes["COLOR_0"] = to_linear(shades[rows] / 255)
    for name, values in content.vertex_properties.items():  # the user's own attributes start with "_"
        columns = np.nan_to_num(values[source].reshape(len(source), -1))
        parts = (
            {name: columns} if columns.shape[1] <= 4 else {f"{name}_{k}": c for k, c in enumerate(columns.T)}
        )
        attributes |= {f"_{key}": part for key, part in parts.items()}
    return attributes | {"POSITION": content.vertices[source]}, faces


def split_at_seams(faces: np.ndarray, corner_rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A vertex for each pair of a vertex and a row in the (F, 3) tables: its vertex, its row, the faces."""
    count = int(corner_rows.max()) + 1
    keys, split = np.unique(faces.astype(np.int64) * count + corner_rows, return_inverse=True)
    return keys // count, keys % count, split.reshape(-1, 3)


def shaded_vertices(content: MeshFile) -> ShadedVertices:
    """Split the vertices along UV seams and creases, and give each a normal and a tangent."""
    mesh, uv, uv_faces = content.mesh, content.uv, content.uv_faces
    assert uv is not None and uv_faces is not None
    source, uv_rows, faces = split_at_seams(mesh.faces, uv_faces)
    seamed, faces, normals = _split_at_creases(content, faces)
    uv = uv[uv_rows[seamed]]
    return ShadedVertices(source[seamed], uv, faces, normals, _tangents(mesh, faces, uv, normals))


def _split_at_creases(content: MeshFile, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Split the vertices of `faces` further: each new vertex's old one, the new faces, and the normals."""
    mesh, given = content.mesh, content.shading_normals
    smooth = (mesh.vertex_normals if given is None else given)[mesh.faces]  # (F, 3, 3)
    flat = (np.einsum("fkx,fx->fk", smooth, mesh.face_normals) < _SMOOTH_COSINE) & (given is None)
    before, _, faces = split_at_seams(faces, np.where(flat, 1 + np.arange(len(flat))[:, None], 0))
    normals = np.empty((len(before), 3))
    normals[faces] = np.where(flat[..., None], mesh.face_normals[:, None], smooth)
    normals[~normals.any(axis=1)] = 0, 0, 1
    return before, faces, normals


def _tangents(mesh: Mesh, faces: np.ndarray, uv: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """They follow MikkTSpace, since Blender works out its own in that way and ignores a file's."""
    corners, flat = mesh.vertices[mesh.faces], uv[faces]  # (F, 3, 3), (F, 3, 2)
    (du, dv), edges = (flat[:, 1:] - flat[:, :1]).transpose(2, 1, 0), corners[:, 1:] - corners[:, :1]
    handedness = np.where(du[0] * dv[1] < du[1] * dv[0], -1.0, 1.0)[:, None]
    along_u = (edges[:, 0] * dv[1, :, None] - edges[:, 1] * dv[0, :, None]) * handedness
    sums = np.zeros((len(normals), 4))
    for k in range(3):
        normal = normals[faces[:, k]]
        tangent, a, b = (
            unit(each - normal * np.einsum("fx,fx->f", each, normal)[:, None])
            for each in (along_u, corners[:, k - 1] - corners[:, k], corners[:, k - 2] - corners[:, k])
        )
        angles = np.arccos(np.einsum("fx,fx->f", a, b).clip(-1, 1))[:, None]
        np.add.at(sums, faces[:, k], angles * np.hstack([tangent, handedness]))
    spare = np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)])
    tangents = unit(np.where(sums[:, :3].any(axis=1, keepdims=True), sums[:, :3], spare))
    return np.column_stack([tangents, np.where(sums[:, 3] < 0, -1, 1)])
