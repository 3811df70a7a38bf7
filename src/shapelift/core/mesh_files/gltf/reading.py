"""A glTF scene as one mesh, posed as a viewer shows it before any animation."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shapelift.core.mesh import Mesh, unit
from shapelift.core.mesh_files.colors import to_linear, to_srgb
from shapelift.core.mesh_files.content import MeshFile
from shapelift.core.mesh_files.gltf.document import Document, Json
from shapelift.core.mesh_files.gltf.primitives import FAN, STRIP, is_surface
from shapelift.core.mesh_files.gltf.shading import (
    in_world_units,
    placement,
    read_material,
    texture_references,
    wraps,
)
from shapelift.core.mesh_files.materials import Material, with_materials
from shapelift.core.mesh_files.polygons import check_face_count, strip_triangles


class _Part(NamedTuple):
    """One primitive in one place."""

    vertices: np.ndarray
    faces: np.ndarray
    attributes: dict[str, int]
    material: int | None
    transform: np.ndarray
    """(3, 3), or (V, 3, 3) if skinned."""


def read(path: Path, texture: bool) -> MeshFile:
    document = Document(path)
    parts = list(_parts(document))
    starts = np.cumsum([0, *(len(part.vertices) for part in parts)])
    faces = np.vstack([part.faces + start for part, start in zip(parts, starts, strict=False)])
    content = MeshFile(Mesh(np.vstack([part.vertices for part in parts]), faces))
    own = [
        name for name in parts[0].attributes if name[0] == "_" and all(name in p.attributes for p in parts)
    ]
    for name in own:
        values = np.vstack([document.accessor(part.attributes[name]) for part in parts])
        content.vertex_properties[name[1:]] = values[:, 0] if values.shape[1] == 1 else values
    materials = [Material()] * len(parts)
    if texture:
        content, materials = _with_materials(content, document, parts)
    if "normal" in content.material_maps and all("NORMAL" in part.attributes for part in parts):
        content = replace(content, shading_normals=np.vstack([_normals(document, part) for part in parts]))
    if any("COLOR_0" in part.attributes for part in parts):
        light = [
            document.accessor(part.attributes["COLOR_0"])[:, :3]
            if "COLOR_0" in part.attributes
            else np.ones_like(part.vertices)
            for part in parts
        ]
        if not content.is_textured:
            light = [each * to_linear(np.array(m.color)) for each, m in zip(light, materials, strict=True)]
        colors = to_srgb(np.vstack(light)).reshape(content.vertices.shape)
        content = replace(content, vertex_colors=colors, face_colors=None, tinted=content.is_textured)
    document.ignored |= {kind for kind in ("animations", "skins") if document.json.get(kind)}
    ignored = (f"Left out: its {', '.join(sorted(document.ignored))}.",) if document.ignored else ()
    return replace(content, notes=(*content.notes, *dict.fromkeys(document.notes), *ignored))


def _with_materials(
    content: MeshFile, document: Document, parts: list[_Part]
) -> tuple[MeshFile, list[Material]]:
    """The textured or coloured mesh, and each part's material."""
    entries: dict[int | None, Json] = {
        p.material: {} if p.material is None else document.json["materials"][p.material] for p in parts
    }
    references = [texture_references(entries[part.material]) for part in parts]
    mains = [next(iter(each.values()), {}) for each in references]
    apart = {
        kind
        for own, main in zip(references, mains, strict=True)
        for kind, each in own.items()
        if placement(each) != placement(main)
    }
    packs_occlusion = not apart & {"occlusion", "orm"}
    read = cache(lambda k: Material() if k is None else read_material(document, entries[k], packs_occlusion))
    materials = [in_world_units(read(part.material), part.transform) for part in parts]
    firsts = {id(each): index for index, each in enumerate(materials)}
    numbers = np.repeat([firsts[id(each)] for each in materials], [len(part.faces) for part in parts])
    if not any(key.startswith("TEXCOORD") for part in parts for key in part.attributes):
        return with_materials(content, materials, numbers), materials

    def packed(own: list[Material], chosen: list[Json]) -> MeshFile:
        uv = np.vstack([_uv(document, *pair) for pair in zip(parts, chosen, strict=True)])
        return with_materials(replace(content, uv=np.nan_to_num(uv), uv_faces=content.faces), own, numbers)

    apart &= {kind for each in materials for kind in each.maps}
    shared = [
        replace(each, maps={k: v for k, v in each.maps.items() if k not in apart}) for each in materials
    ]
    whole = packed(shared, mains)
    for kind in sorted(apart):  # each gets an atlas of its own
        chosen = [each.get(kind, {}) for each in references]
        pairs = zip(materials, chosen, strict=True)
        layer = packed([Material(picture=m.map(kind), wraps=wraps(document, r)) for m, r in pairs], chosen)
        assert layer.texture is not None and layer.uv is not None
        whole.material_maps[kind], whole.map_uv[kind] = layer.texture, layer.uv[layer.uv_faces]
    return whole, materials


def _parts(document: Document) -> Iterator[_Part]:
    nodes, scenes = document.json.get("nodes", []), document.json.get("scenes")
    children = {child for node in nodes for child in node.get("children", ())}
    roots = [index for index in range(len(nodes)) if index not in children]
    world = _world_transforms(nodes, roots)
    shown = (
        _world_transforms(nodes, scenes[document.json.get("scene", 0)].get("nodes", [])) if scenes else world
    )
    placed = [
        (nodes[index], transform @ instance, primitive)
        for index, transform in shown.items()
        if "mesh" in nodes[index]
        for instance in _instances(document, nodes[index])
        for primitive in document.json["meshes"][nodes[index]["mesh"]]["primitives"]
        if is_surface(primitive)
    ]
    counted = (each.get("indices", each["attributes"]["POSITION"]) for _, _, each in placed)
    check_face_count(sum(document.json["accessors"][index]["count"] for index in counted) // 3)
    for node, transform, primitive in placed:
        attributes = primitive["attributes"]
        vertices = document.accessor(attributes["POSITION"]).astype(float)
        faces = Mesh(vertices, _triangles(document, primitive, len(vertices))).faces
        document.ignored |= {"morph targets"} if "targets" in primitive else set()
        if "skin" in node and "JOINTS_0" in attributes:  # the node's own transform then has no effect
            transform = _skinning(document, document.json["skins"][node["skin"]], attributes, world)
        vertices = np.einsum("...ij,...j->...i", transform[..., :3, :3], vertices) + transform[..., :3, 3]
        mirrored = np.median(np.linalg.det(transform[..., :3, :3])) < 0
        faces = faces[:, ::-1] if mirrored else faces
        yield _Part(vertices, faces, attributes, primitive.get("material"), transform[..., :3, :3])


def _normals(document: Document, part: _Part) -> np.ndarray:
    given = document.accessor(part.attributes["NORMAL"])
    return unit(np.einsum("...ji,...j->...i", np.linalg.pinv(part.transform), given))


def _triangles(document: Document, primitive: Json, vertex_count: int) -> np.ndarray:
    indices = (
        document.accessor(primitive["indices"])[:, 0] if "indices" in primitive else np.arange(vertex_count)
    )
    if primitive.get("mode") == STRIP:
        return strip_triangles(indices, np.array([len(indices)]))[0]
    if primitive.get("mode") == FAN:
        return np.column_stack([indices[:1].repeat(len(indices[2:])), indices[1:-1], indices[2:]])
    return indices[: len(indices) // 3 * 3].reshape(-1, 3)


def _world_transforms(nodes: list[Json], roots: list[int]) -> dict[int, np.ndarray]:
    """The (4, 4) matrix of each node at or below `roots`, depth first."""
    world, stack = {}, [(index, np.eye(4)) for index in reversed(roots)]
    while stack:
        index, parent = stack.pop()
        if index not in world:
            world[index] = parent @ _transform(nodes[index])
            stack += [(child, world[index]) for child in reversed(nodes[index].get("children", ()))]
    return world


def _transform(node: Json) -> np.ndarray:
    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    quaternion, matrix = np.array(node.get("rotation", (0, 0, 0, 1)), float), np.eye(4)
    *axis, w = quaternion / np.linalg.norm(quaternion)
    cross = np.cross(np.eye(3), axis)
    matrix[:3, :3] = (np.eye(3) + 2 * w * cross + 2 * cross @ cross) * node.get("scale", 1)
    matrix[:3, 3] = node.get("translation", 0)
    return matrix


def _instances(document: Document, node: Json) -> list[np.ndarray]:
    given = node.get("extensions", {}).get("EXT_mesh_gpu_instancing", {}).get("attributes", {})
    rows = zip(*map(document.accessor, given.values()), strict=True)
    return [_transform(dict(zip(map(str.lower, given), row, strict=True))) for row in rows] or [np.eye(4)]


def _skinning(document: Document, skin: Json, attributes: Json, world: dict[int, np.ndarray]) -> np.ndarray:
    """(V, 4, 4) linear blend skinning with the joints where the file leaves them."""
    joints = np.array([world[index] for index in skin["joints"]])
    if "inverseBindMatrices" in skin:
        bind = document.accessor(skin["inverseBindMatrices"]).reshape(-1, 4, 4).transpose(0, 2, 1)
        joints = joints @ bind[: len(joints)]
    sets = [name.removeprefix("JOINTS") for name in attributes if name.startswith("JOINTS_")]
    indices, weights = (
        np.hstack([document.accessor(attributes[kind + each]) for each in sets])
        for kind in ("JOINTS", "WEIGHTS")
    )
    blend = sum(share[:, None, None] * joints[k] for k, share in zip(indices.T, weights.T, strict=True))
    total = weights.sum(axis=1)[:, None, None]
    return np.where(total > 0, blend / np.where(total > 0, total, 1), np.eye(4))


def _uv(document: Document, part: _Part, reference: Json) -> np.ndarray:
    """(V, 2) with v up, after KHR_texture_transform."""
    change = reference.get("extensions", {}).get("KHR_texture_transform", {})
    name = f"TEXCOORD_{change.get('texCoord', reference.get('texCoord', 0))}"
    if name not in part.attributes:
        return np.zeros((len(part.vertices), 2))
    uv = (document.accessor(part.attributes[name]) * np.array(change.get("scale", (1.0, 1.0)))) @ (1, 1j)
    uv = uv * np.exp(-1j * change.get("rotation", 0)) + complex(*change.get("offset", (0, 0)))
    return np.column_stack([uv.real, 1 - uv.imag])
