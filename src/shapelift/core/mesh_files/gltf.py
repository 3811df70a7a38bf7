"""Binary glTF. trimesh reads it; writing is ours, because trimesh has no morph targets."""

import io
import json
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from shapelift.core.files import StrPath, write_bytes
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files.content import MeshFile
from shapelift.core.mesh_files.polygons import check_face_count

_FLOAT, _UNSIGNED_INT = 5126, 5125
_VERTEX_BUFFER, _INDEX_BUFFER = 34962, 34963
_GAMMA = 2.2  # glTF's vertex colours are linear; ours are as displayed


def read(path: Path, texture: bool) -> MeshFile:
    """All meshes of the scene, moved by their nodes' transforms. A lone mesh keeps its colours."""
    import trimesh

    # Given a stream and no resolver, trimesh cannot follow a reference to another file.
    scene = trimesh.load_scene(
        io.BytesIO(path.read_bytes()), "glb", process=False, skip_materials=not texture
    )
    placed = [
        (scene.graph[node][0], scene.geometry[scene.graph[node][1]]) for node in scene.graph.nodes_geometry
    ]
    placed = [(transform, part) for transform, part in placed if isinstance(part, trimesh.Trimesh)]
    check_face_count(sum(len(part.faces) for _, part in placed))
    vertices, faces, offset = [], [], 0
    for transform, part in placed:
        vertices.append(part.vertices @ transform[:3, :3].T + transform[:3, 3])
        faces.append(offset + (part.faces[:, ::-1] if np.linalg.det(transform) < 0 else part.faces))
        offset += len(part.vertices)
    content = MeshFile(Mesh(np.vstack(vertices), np.vstack(faces)))
    visual = placed[0][1].visual
    if len(placed) == 1 and visual.kind == "vertex":
        return replace(content, vertex_colors=(visual.vertex_colors[:, :3] / 255) ** (1 / _GAMMA))
    if len(placed) == 1 and texture and visual.kind == "texture" and visual.uv is not None:
        from shapelift.core.images import decode_image

        picture = getattr(visual.material, "baseColorTexture", None)
        pixels = None if picture is None else decode_image(picture).pixels
        return replace(content, uv=np.array(visual.uv), uv_faces=content.mesh.faces, texture=pixels)
    return content


@dataclass(frozen=True, eq=False)
class MorphTarget:
    name: str
    offsets: np.ndarray
    """(V, 3) movement of each vertex at weight 1."""
    weight: float = 0.0


def write(path: StrPath, content: MeshFile, targets: Sequence[MorphTarget] = ()) -> None:
    write_bytes(path, encode(content, targets))


def encode(content: MeshFile, targets: Sequence[MorphTarget] = ()) -> bytes:
    """The GLB file. Faces keep their order; vertices are split only along the seams of a UV map."""
    mesh, buffer = content.mesh, _Buffer()
    source, faces, attributes = np.arange(len(mesh.vertices)), mesh.faces, {}
    surface: dict[str, Any] = {"metallicFactor": 0, "roughnessFactor": 0.6}
    document: dict[str, Any] = {}
    if content.uv is not None and content.uv_faces is not None:
        keys, faces = np.unique(
            faces.astype(np.int64) * len(content.uv) + content.uv_faces, return_inverse=True
        )
        source, uv_rows = np.divmod(keys, len(content.uv))
        normals = np.where(mesh.vertex_normals.any(axis=1, keepdims=True), mesh.vertex_normals, (0, 0, 1))
        attributes["NORMAL"] = buffer.vectors(normals[source])
        attributes["TEXCOORD_0"] = buffer.vectors(content.uv[uv_rows] * (1, -1) + (0, 1))
        if content.texture is not None:
            from shapelift.core.images import encode_image

            picture = {
                "bufferView": buffer.view(encode_image(content.texture, "jpg")),
                "mimeType": "image/jpeg",
            }
            document = {"images": [picture], "textures": [{"source": 0}]}
            surface["baseColorTexture"] = {"index": 0}
    if content.vertex_colors is not None and not document:
        attributes["COLOR_0"] = buffer.vectors(np.clip(content.vertex_colors[source], 0, 1) ** _GAMMA)

    # Single precision would blur a mesh that lies far from the origin, so its node carries the offset.
    center = mesh.bounds.mean(axis=0)
    node: dict[str, Any] = {"mesh": 0}
    if np.abs(center).max() > 10 * mesh.diagonal:
        node["translation"] = center.tolist()
    attributes["POSITION"] = buffer.vectors(mesh.vertices[source] - node.get("translation", 0))
    primitive = {"attributes": attributes, "indices": buffer.indices(faces), "material": 0}
    shape: dict[str, Any] = {"primitives": [primitive]}
    if targets:
        primitive["targets"] = [{"POSITION": buffer.offsets(target.offsets[source])} for target in targets]
        shape["weights"] = [float(target.weight) for target in targets]
        shape["extras"] = {"targetNames": [target.name for target in targets]}
    document |= {
        "asset": {"version": "2.0", "generator": "shapelift"},
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [node],
        "meshes": [shape],
        "materials": [{"pbrMetallicRoughness": surface, "doubleSided": True}],
    }
    return buffer.pack(document)


def _describe(vectors: np.ndarray) -> dict[str, Any]:
    bounds = {"min": vectors.min(axis=0).tolist(), "max": vectors.max(axis=0).tolist()}
    return {"count": len(vectors), "componentType": _FLOAT, "type": f"VEC{vectors.shape[1]}", **bounds}


class _Buffer:
    """The binary chunk, with the views and accessors that describe it."""

    def __init__(self) -> None:
        self.data = bytearray()
        self.views: list[dict[str, int]] = []
        self.accessors: list[dict[str, Any]] = []

    def view(self, data: bytes, **use: int) -> int:
        self.views.append({"buffer": 0, "byteOffset": len(self.data), "byteLength": len(data), **use})
        self.data += data + bytes(-len(data) % 4)
        return len(self.views) - 1

    def _accessor(self, **description: object) -> int:
        self.accessors.append(description)
        return len(self.accessors) - 1

    def vectors(self, values: np.ndarray) -> int:
        values = values.astype("<f4")
        return self._accessor(
            bufferView=self.view(values.tobytes(), target=_VERTEX_BUFFER), **_describe(values)
        )

    def offsets(self, values: np.ndarray) -> int:
        """Vectors that are mostly zero, as an expression's are, stored sparsely."""
        values = values.astype("<f4")
        moved = np.flatnonzero(values.any(axis=1)).astype("<u4")
        if not 0 < len(moved) < 0.75 * len(values):  # each costs an index too
            return self.vectors(values)
        sparse = {
            "count": len(moved),
            "indices": {"bufferView": self.view(moved.tobytes()), "componentType": _UNSIGNED_INT},
            "values": {"bufferView": self.view(values[moved].tobytes())},
        }
        return self._accessor(sparse=sparse, **_describe(values))

    def indices(self, faces: np.ndarray) -> int:
        view = self.view(faces.astype("<u4").tobytes(), target=_INDEX_BUFFER)
        return self._accessor(bufferView=view, count=faces.size, componentType=_UNSIGNED_INT, type="SCALAR")

    def pack(self, document: Mapping[str, Any]) -> bytes:
        layout = {
            "buffers": [{"byteLength": len(self.data)}],
            "bufferViews": self.views,
            "accessors": self.accessors,
        }
        text = json.dumps({**document, **layout}).encode()
        text += b" " * (-len(text) % 4)
        chunks = (
            struct.pack("<I4s", len(text), b"JSON")
            + text
            + struct.pack("<I4s", len(self.data), b"BIN")
            + self.data
        )
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks
