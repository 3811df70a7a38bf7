"""A 3MF build as one mesh in millimetres, with its colours and textures."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element
from zipfile import ZipFile

import numpy as np

from shapelift.core.limits import check_limit
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files.content import MeshFile
from shapelift.core.mesh_files.materials import Material, Wrap, decode_picture, with_materials
from shapelift.core.mesh_files.polygons import check_face_count
from shapelift.core.mesh_files.threemf.package import Package
from shapelift.core.text import counted

_MILLIMETRES = {"micron": 1e-3, "centimeter": 10.0, "inch": 25.4, "foot": 304.8, "meter": 1e3}
_WRAPS: dict[str, Wrap] = {"wrap": "wrap", "mirror": "symmetric", "clamp": "edge", "none": "edge"}
_MAX_PLACED = 100_000
_BAMBU, _PRUSA = "Metadata/model_settings.config", "Metadata/Slic3r_PE_model.config"


class _Object(NamedTuple):
    """An object with a mesh, in one place."""

    part: str
    element: Element
    transform: np.ndarray
    """(4, 4), for rows of points."""


def read(path: Path, texture: bool) -> MeshFile:
    with ZipFile(path) as archive:
        package, notes = Package(archive), []
        placed = list(_placed(package))
        tables = [package.tables[_child(each.element, "triangles")] for each in placed]
        check_face_count(sum(map(len, tables)))
        modifiers, start = _modifiers(package), 0
        vertices, rows, left_out = [], [], 0
        for each, table in zip(placed, tables, strict=True):
            spans = modifiers.get(each.element.attrib["id"], [])
            kept, left_out = np.ones(len(table), bool), left_out + len(spans)
            for span in spans:
                kept[span] = False
            own = Mesh(package.tables[_child(each.element, "vertices")], table[:, :3])
            vertices.append(own.vertices @ each.transform[:3, :3] + each.transform[3, :3])
            mirrored = np.linalg.det(each.transform) < 0
            rows.append(
                _completed(table[kept], each.element)[:, [0, 2, 1, 3, 4, 6, 5] if mirrored else slice(7)]
            )
            rows[-1][:, :3] += start
            start += len(own.vertices)
        unit = package.xml(package.root).get("unit", "")
        if unit in _MILLIMETRES:
            notes.append(f"Its unit is the {unit}; it is read in millimetres.")
        if left_out:
            notes.append(f"Left out: {counted(left_out, 'modifier or negative part')} of its slicer's.")
        content = MeshFile(Mesh(np.vstack(vertices) * _MILLIMETRES.get(unit, 1), np.vstack(rows)[:, :3]))
        if texture:
            content = _colored(content, package, [each.part for each in placed], rows, notes)
            notes += ["Left out: the filaments that its slicer painted on."] * package.is_painted
    return replace(content, notes=(*content.notes, *notes))


def _child(element: Element, tag: str) -> Element:
    return next(element.iter(tag))


def _placed(package: Package) -> Iterator[_Object]:
    """The build's items, with their components resolved. Either may lie in another part."""
    items = package.xml(package.root).findall("build/item")
    stack, visited = [(package.root, each, np.eye(4)) for each in reversed(items)], 0
    while stack:
        part, reference, outer = stack.pop()
        check_limit(visited := visited + 1, _MAX_PLACED, "placed objects", "Export fewer at once.")
        part, transform = reference.get("path", part), np.eye(4)
        if "transform" in reference.attrib:
            transform[:, :3] = np.array(reference.attrib["transform"].split(), float).reshape(4, 3)
        element, transform = package.resources(part)[int(reference.attrib["objectid"])], transform @ outer
        if element.find("mesh/triangles") is not None:
            yield _Object(part, element, transform)
        stack += [(part, each, transform) for each in reversed(element.findall("components/component"))]


def _modifiers(package: Package) -> dict[str, list[slice]]:
    """By object, the triangles that only steer a slicer. They are stored like those that are printed."""
    spans: dict[str, list[slice]] = {}
    for part in package.xml(_BAMBU).iterfind("object/part") if _BAMBU in package else ():
        if part.get("subtype", "normal_part") != "normal_part":
            spans[part.attrib["id"]] = [slice(None)]
    for each in package.xml(_PRUSA).iterfind("object") if _PRUSA in package else ():
        spans[each.attrib["id"]] = [
            slice(int(volume.attrib["firstid"]), int(volume.attrib["lastid"]) + 1)
            for volume in each.iterfind("volume")
            for kind in volume.iterfind("metadata[@key='volume_type']")
            if kind.get("value") != "ModelPart"
        ]
    return spans


def _completed(rows: np.ndarray, element: Element) -> np.ndarray:
    """Triangles without a property take their object's, and corners without one take the first's."""
    rows[(rows[:, 3] < 0) | (rows[:, 4] < 0), 3] = int(element.get("pid", -1))
    rows[rows[:, 4] < 0, 4] = int(element.get("pindex", 0))
    rows[:, 5:] = np.where(rows[:, 5:] < 0, rows[:, 4:5], rows[:, 5:])
    return rows


def _colored(
    content: MeshFile, package: Package, parts: list[str], rows: list[np.ndarray], notes: list[str]
) -> MeshFile:
    colors, uv = np.ones((len(content.faces), 3, 3)), np.zeros((len(content.faces), 3, 2))
    pictures: dict[Material, list[np.ndarray]] = {}
    material, start = cache(lambda texture: _material(package, texture, notes)), 0
    for part, table in zip(parts, rows, strict=True):
        resources = package.resources(part)
        for pid in set(np.unique(table[:, 3]).tolist()) & resources.keys():
            faces = np.flatnonzero(table[:, 3] == pid)
            group, entries = _top_layer(resources, resources[pid], table[faces, 4:])
            if group.tag == "texture2dgroup":
                uv[start + faces] = np.array([(each.get("u"), each.get("v")) for each in group], float)[
                    entries
                ]
                pictures.setdefault(material(resources[int(group.attrib["texid"])]), []).append(start + faces)
            elif group.tag in ("colorgroup", "basematerials"):
                colors[start + faces] = np.array([_rgb(each) for each in group])[entries] / 255
        start += len(table)
    if not pictures and np.ptp(colors, axis=1).any():
        vertex_colors = np.ones_like(content.vertices)
        vertex_colors[content.faces] = colors
        return replace(content, vertex_colors=vertex_colors)
    if not pictures:
        return content if colors.min() == 1 else replace(content, face_colors=colors[:, 0])
    plain, numbers = np.unique(colors.mean(axis=1), axis=0, return_inverse=True)
    for number, faces_of in enumerate(pictures.values(), len(plain)):
        numbers[np.concatenate(faces_of)] = number
    content = replace(content, uv=uv.reshape(-1, 2), uv_faces=np.arange(uv.size // 2).reshape(-1, 3))
    return with_materials(content, [*map(Material, plain), *pictures], numbers)


def _top_layer(
    resources: dict[int, Element], group: Element, entries: np.ndarray
) -> tuple[Element, np.ndarray]:
    """The group and entries that show, where several are layered."""
    if group.tag != "multiproperties":
        return group, entries
    pids = group.attrib["pids"].split()
    tops = [int([*each.attrib["pindices"].split(), *"0" * len(pids)][len(pids) - 1]) for each in group]
    return resources[int(pids[-1])], np.array(tops)[entries]


def _rgb(entry: Element) -> list[int]:
    return list(bytes.fromhex((entry.get("color") or entry.get("displaycolor", "#FFFFFF"))[1:7]))


def _material(package: Package, texture: Element, notes: list[str]) -> Material:
    name = texture.attrib["path"]
    picture = decode_picture(package.content(name) if name in package else b"", f"Its texture {name}", notes)
    u, v = (_WRAPS[texture.get(f"tilestyle{axis}", "wrap")] for axis in "uv")
    return Material(picture=picture, wraps=(u, v))
