"""A head as a production GLB: skinned, with morph targets and their normals, four materials and cameras."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.transform import Rotation

from shapelift.core.mesh import Mesh, unit
from shapelift.core.mesh_files import MeshFile
from shapelift.core.mesh_files.colors import to_linear
from shapelift.core.mesh_files.gltf.builder import Builder
from shapelift.core.mesh_files.gltf.writing import split_at_seams
from shapelift.face.head.head import Head
from shapelift.face.model.morphable import Region
from shapelift.face.model.rig import HEAD, JOINTS, PARENTS
from shapelift.face.rendering.camera import Camera

METRES = 1e-3
_ROUGHNESS = {"skin": 0.6, "eyes": 0.12, "mouth": 0.35, "hair": 0.8}
_UNNAMED_TARGETS = 10
_STILL_MM, _STILL_NORMAL = 0.02, 0.004  # smaller changes are left out, so that targets are sparse
_NEAREST = 0.01  # metres from a camera to its clipping plane


@dataclass(frozen=True, eq=False)
class Animation:
    """T key frames of a performance."""

    times: np.ndarray
    """(T,) rising seconds."""
    weights: np.ndarray
    """(T, C) of the model's controls."""
    rotations: np.ndarray | None = None
    """(T, 3, 3) of the head on its neck, in the head's own frame."""
    translations: np.ndarray | None = None
    """(T, 3) millimetres by which the whole bust moves."""


def encode(head: Head, animation: Animation | None = None) -> bytes:
    """The file, in metres. The mesh is neutral, and the targets' default weights are the first view's."""
    builder, content = Builder(), head.surface(None)
    names, offsets, weights = _morph_targets(head)
    offsets = np.pad(offsets, ((0, 0), (0, len(content.vertices) - offsets.shape[1]), (0, 0)))
    offsets *= np.abs(offsets).max(axis=2, keepdims=True) > _STILL_MM
    normals = np.where(content.vertex_normals.any(axis=1, keepdims=True), content.vertex_normals, (0, 0, 1))
    attributes = {"POSITION": content.vertices * METRES, "NORMAL": normals} | _skinning(head, len(normals))
    if not content.is_textured and content.vertex_colors is not None:
        attributes["COLOR_0"] = to_linear(content.vertex_colors)
    targets = [
        {"POSITION": moves * METRES, "NORMAL": turns}
        for moves, turns in zip(offsets, _normal_changes(content.mesh, offsets), strict=True)
    ]
    paint = {}
    if content.texture is not None and content.is_textured:
        paint["baseColorTexture"] = {"index": builder.texture(content.texture, "jpg")}
    mesh: dict[str, Any] = {"name": "head", "primitives": []}
    for name, rows in _materials(head, len(content.faces)).items():
        surface = {"metallicFactor": 0, "roughnessFactor": _ROUGHNESS[name], **paint}
        material = builder.add("materials", name=name, pbrMetallicRoughness=surface, doubleSided=True)
        mesh["primitives"].append(
            _primitive(builder, content, rows, attributes, targets) | {"material": material}
        )
    if names:
        mesh |= {"weights": weights, "extras": {"targetNames": names}}
    node = builder.add("nodes", name="face", mesh=builder.add("meshes", **mesh))
    joints = _add_skeleton(builder, head, node)
    roots = [node, *joints[:1], *(_add_camera(builder, view.camera) for view in head.views)]
    if animation:
        _add_animation(builder, animation, node, joints)
    return builder.pack({"scene": 0, "scenes": [{"nodes": roots}]})


def _morph_targets(head: Head) -> tuple[list[str], np.ndarray, list[float]]:
    """Their names, (C, V, 3) offsets and default weights."""
    if head.model.controls:
        weights, offsets = head.views[0].controls if head.views else {}, head.expression_offsets
        targets = [(name, moves, weights.get(name, 0)) for name, moves in offsets.items()]
    else:
        own = head.posed().vertices - head.neutral.vertices
        targets = [("photo", own, 1)] if own.any() else []
        components = enumerate(head.model.expression_basis[:_UNNAMED_TARGETS])
        targets += [(f"expression{index:02}", 2 * moves, 0) for index, moves in components]
    stacked = np.array([each[1] for each in targets], np.float32).reshape(-1, *head.neutral.vertices.shape)
    return [each[0] for each in targets], stacked, [float(each[2]) for each in targets]


def _normal_changes(mesh: Mesh, offsets: np.ndarray) -> np.ndarray:
    """(C, V, 3) how each target turns the normals. Only the faces that it moves are worked out again."""
    count, changes = len(mesh.faces), np.zeros_like(offsets)
    corners = sparse.csr_array(
        (np.ones(3 * count), mesh.faces.ravel(), 3 * np.arange(count + 1)), (count, len(mesh.vertices))
    )
    sums = corners.T @ mesh.area_vectors
    for change, moves in zip(changes, offsets, strict=True):
        rows = np.flatnonzero(corners @ moves.any(axis=1))
        moved = Mesh(mesh.vertices + moves, mesh.faces[rows]).area_vectors
        change[:] = unit(sums + corners[rows].T @ (moved - mesh.area_vectors[rows])) - mesh.vertex_normals
    return changes * (np.abs(changes).max(axis=2, keepdims=True) > _STILL_NORMAL)


def _materials(head: Head, face_count: int) -> dict[str, np.ndarray]:
    """The faces of each material that has any. Linings go with the eyes or the mouth by their height."""
    model, corners = head.model, head.model.mean.faces[:, 0]
    eyes, inside = (
        model.in_region(*regions)[corners] for regions in ([Region.EYES], [Region.TEETH, Region.CAVITY])
    )
    heights = model.mean.vertices[corners, 1]
    if eyes.any():
        eyes |= inside & (heights > heights[eyes].min() - np.ptp(heights[eyes]) / 2)
    labels = np.pad(np.select([eyes, inside], [1, 2]), (0, face_count - len(corners)), constant_values=3)
    return {name: np.flatnonzero(labels == k) for k, name in enumerate(_ROUGHNESS) if (labels == k).any()}


def _primitive(
    builder: Builder,
    content: MeshFile,
    rows: np.ndarray,
    attributes: dict[str, np.ndarray],
    targets: list[dict[str, np.ndarray]],
) -> dict[str, Any]:
    corners = content.faces if content.uv_faces is None else content.uv_faces
    source, uv_rows, faces = split_at_seams(content.faces[rows], corners[rows])
    own = {
        name: builder.vectors(values[source], "u1" if name == "JOINTS_0" else "f4")
        for name, values in attributes.items()
    }
    if content.uv is not None and content.is_textured:
        own["TEXCOORD_0"] = builder.vectors(content.uv[uv_rows] * (1, -1) + (0, 1))
    primitive: dict[str, Any] = {"attributes": own, "indices": builder.indices(faces)}
    if targets:
        still = builder.vectors(np.zeros((len(source), 3)))  # shared by all that leave this part alone
        primitive["targets"] = [
            {
                name: builder.offsets(values[source]) if values[source].any() else still
                for name, values in each.items()
            }
            for each in targets
        ]
    return primitive


def _skinning(head: Head, count: int) -> dict[str, np.ndarray]:
    """Each of `count` vertices' four joints and their weights. Hair goes with the head."""
    if head.model.rig is None:
        return {}
    weights = np.eye(len(JOINTS), dtype=np.float32)[np.full(count, HEAD)]
    weights[: len(head.neutral.vertices)] = head.model.rig.weights
    joints = np.argsort(-weights, axis=1)[:, :4]
    shares = np.take_along_axis(weights, joints, axis=1)
    return {"JOINTS_0": joints * (shares > 0), "WEIGHTS_0": shares / shares.sum(axis=1, keepdims=True)}


def _add_skeleton(builder: Builder, head: Head, mesh_node: int) -> list[int]:
    """The nodes of `JOINTS`, unturned at rest; none if the model has no rig."""
    if head.model.rig is None:
        return []
    places, nodes = head.model.rig.joints(head.neutral.vertices) * METRES, builder.tables["nodes"]
    joints: list[int] = []
    for name, place, parent in zip(JOINTS, places, PARENTS, strict=True):
        joints.append(
            builder.add("nodes", name=name, translation=(place - places[parent] * (parent >= 0)).tolist())
        )
        if parent >= 0:
            nodes[joints[parent]].setdefault("children", []).append(joints[-1])
    inverses = np.tile(np.eye(4), (len(JOINTS), 1, 1))
    inverses[:, 3, :3] = -places  # glTF's matrices are stored by columns
    nodes[mesh_node]["skin"] = builder.add(
        "skins",
        name="skeleton",
        joints=joints,
        skeleton=joints[0],
        inverseBindMatrices=builder.accessor(inverses),
    )
    return joints


def _add_camera(builder: Builder, camera: Camera) -> int:
    width, height = camera.size
    lens = {
        "yfov": 2 * math.atan(height / 2 / camera.focal_length),
        "aspectRatio": width / height,
        "znear": _NEAREST,
    }
    index = builder.add("cameras", type="perspective", perspective=lens)
    return builder.add(
        "nodes",
        name=f"photo{index + 1}",
        camera=index,
        rotation=Rotation.from_matrix(camera.rotation.T).as_quat().tolist(),
        translation=((camera.pivot - camera.translation @ camera.rotation) * METRES).tolist(),
    )


def _add_animation(builder: Builder, animation: Animation, mesh_node: int, joints: list[int]) -> None:
    """Without a skeleton, the mesh's own node turns and moves."""
    turning, moving = (joints[HEAD], joints[0]) if joints else (mesh_node, mesh_node)
    curves = {(mesh_node, "weights"): animation.weights.ravel()} if animation.weights.size else {}
    if animation.rotations is not None:
        turns = Rotation.from_matrix(animation.rotations).as_quat(canonical=True)
        curves[turning, "rotation"] = turns
    if animation.translations is not None:
        rest = builder.tables["nodes"][moving].get("translation", 0)
        curves[moving, "translation"] = rest + animation.translations * METRES
    times = builder.accessor(animation.times)
    builder.add(
        "animations",
        name="take",
        samplers=[{"input": times, "output": builder.accessor(values)} for values in curves.values()],
        channels=[
            {"sampler": k, "target": {"node": node, "path": path}} for k, (node, path) in enumerate(curves)
        ],
    )
