"""Stanford PLY, text or binary, with its per-element properties."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from shapelift.core.files import StrPath, companion, write_bytes
from shapelift.core.mesh_files.content import MeshFile
from shapelift.core.mesh_files.polygons import check_face_count, triangulate

_NAMES = {"i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort", "i4": "int", "u4": "uint"}
_NAMES |= {"f4": "float", "f8": "double"}
_TYPES = {name: code for code, name in _NAMES.items()} | {np.dtype(code).name: code for code in _NAMES}
_TYPES |= {"int64": "i8", "uint64": "u8"}
_COLORS = ("red", "green", "blue")
_SIZES = " sizes"  # suffix of the column that holds a list property's lengths

Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class _Property:
    name: str
    code: str
    size_code: str | None


class _Body:
    """The data after the header. Text is parsed first, and then read as if it were binary doubles."""

    def __init__(self, data: bytes, encoding: str) -> None:
        self.is_text = encoding == "ascii"
        self.data = np.fromstring(data, sep=" ").astype("<f8").tobytes() if self.is_text else data
        self.order = ">" if encoding == "binary_big_endian" else "<"
        self.offset = 0

    def stored(self, code: str) -> np.dtype:
        return np.dtype("<f8" if self.is_text else self.order + code)

    def take(self, dtype: np.dtype, count: int) -> np.ndarray:
        if not 0 <= count * dtype.itemsize <= len(self.data) - self.offset:
            raise ValueError("it ends early")
        values = np.frombuffer(self.data, dtype, count, self.offset)
        self.offset += values.nbytes
        return values

    def row(self, properties: list[_Property]) -> list[np.ndarray]:
        return [
            self.take(
                self.stored(p.code), int(self.take(self.stored(p.size_code), 1)[0]) if p.size_code else 1
            )
            for p in properties
        ]

    def element(self, count: int, properties: list[_Property]) -> Columns:
        """Flat columns. Rows are read at once if all have the first row's layout, else one by one."""
        if count == 0 or not properties:
            return {}
        start, fields, sizes = self.offset, [], {}
        for each, values in zip(properties, self.row(properties), strict=True):
            if each.size_code:
                fields.append((each.name + _SIZES, self.stored(each.size_code), (1,)))
                sizes[each.name + _SIZES] = len(values)
            fields.append((each.name, values.dtype, (len(values),)))
        self.offset, layout = start, np.dtype(fields)
        table = self.take(layout, min(count, (len(self.data) - start) // layout.itemsize))
        if len(table) == count and all((table[name] == size).all() for name, size in sizes.items()):
            columns = {name: table[name].ravel() for name, _, _ in fields}
        else:
            self.offset, columns = start, {}
            rows = [self.row(properties) for _ in range(count)]
            for each, cells in zip(properties, zip(*rows, strict=True), strict=True):
                columns[each.name] = np.concatenate(cells)
                if each.size_code:
                    columns[each.name + _SIZES] = np.array([len(cell) for cell in cells])
        for each in properties:
            exact = self.is_text and each.code == "f4"
            columns[each.name] = columns[each.name].astype("f8" if exact else each.code)
        return columns


def read(path: Path, texture: bool) -> MeshFile:
    data = path.read_bytes()
    end = re.search(rb"end_header[ \t]*(\r\n|\n|\r)", data)
    if end is None:
        raise ValueError("it has no PLY header")
    header = data[: end.start()].decode(errors="replace")
    encoding, layout = "ascii", []
    for line in header.lower().splitlines():
        match line.split():
            case ["format", encoding, _]:
                pass
            case ["element", name, count]:
                properties: list[_Property] = []
                layout.append((name, int(count), properties))
            case ["property", "list", size_type, value_type, name]:
                properties.append(_Property(name, _TYPES[value_type], _TYPES[size_type]))
            case ["property", value_type, name]:
                properties.append(_Property(name, _TYPES[value_type], None))
    check_face_count(sum(count for name, count, _ in layout if name == "face"))
    body = _Body(data[end.end() :], encoding)
    elements = {name: body.element(count, properties) for name, count, properties in layout}
    vertex, face = elements["vertex"], elements["face"]

    key = "vertex_indices" if "vertex_indices" in face else "vertex_index"
    positions = np.column_stack([vertex.pop(axis) for axis in "xyz"])
    content, slots = triangulate(positions, face.pop(key), face.pop(key + _SIZES).astype(np.int64))
    if texture:
        content = _with_texture(content, slots, vertex, face, path, header)
    vertex_colors, face_colors = _pop_colors(vertex), _pop_colors(face)
    return replace(
        content,
        vertex_colors=vertex_colors,
        face_colors=None if face_colors is None else face_colors[content.face_polygons],
        vertex_properties=_scalars(vertex),
        face_properties=_scalars(face),
    )


def _scalars(columns: Columns) -> Columns:
    return {k: v for k, v in columns.items() if not k.endswith(_SIZES) and k + _SIZES not in columns}


def _pop_colors(columns: Columns) -> np.ndarray | None:
    if not all(name in columns for name in _COLORS):
        return None
    colors = np.column_stack([columns.pop(name) for name in _COLORS])
    return colors / (65535 if colors.dtype == np.uint16 else 1 if colors.dtype.kind == "f" else 255)


def _with_texture(
    content: MeshFile, slots: np.ndarray, vertex: Columns, face: Columns, path: Path, header: str
) -> MeshFile:
    from shapelift.core.images import read_image

    if "texcoord" in face and len(face["texcoord"]) > 2 * slots.max():
        content = replace(content, uv=face["texcoord"].reshape(-1, 2), uv_faces=slots)
    for u, v in (("s", "t"), ("u", "v"), ("texture_u", "texture_v")):
        if u in vertex and v in vertex:
            content = replace(
                content, uv=np.column_stack([vertex[u], vertex[v]]), uv_faces=content.mesh.faces
            )
    named = re.search(r"comment TextureFile (.+)", header, re.IGNORECASE)
    picture = companion(path, named[1].strip()) if named else None
    return replace(content, texture=read_image(picture).pixels) if picture else content


def write(path: StrPath, content: MeshFile) -> None:
    """Binary. Face properties are repeated for each triangle of their polygon."""
    mesh = content.mesh
    vertex = dict(zip("xyz", mesh.vertices.T, strict=True)) | _color_columns(content.vertex_colors)
    face = {"vertex_indices": mesh.faces} | _color_columns(content.face_colors)
    face |= {name: values[content.face_polygons] for name, values in content.face_properties.items()}
    header, body = "ply\nformat binary_little_endian 1.0\n", b""
    for name, columns in (("vertex", vertex | content.vertex_properties), ("face", face)):
        arrays = []
        header += f"element {name} {len(mesh.vertices if name == 'vertex' else mesh.faces)}\n"
        for key, values in columns.items():
            code = values.dtype.str[1:] if values.dtype.str[1:] in _NAMES else "i4"
            if values.ndim == 2:
                arrays.append(np.full((len(values), 1), values.shape[1], np.uint8))
            arrays.append(np.array(values, "<" + code, order="C").reshape(len(values), -1).view(np.uint8))
            header += f"property {'list uchar ' * (values.ndim == 2)}{_NAMES[code]} {'_'.join(key.split())}\n"
        body += np.hstack(arrays).tobytes()
    write_bytes(path, f"{header}end_header\n".encode() + body)


def _color_columns(colors: np.ndarray | None) -> Columns:
    if colors is None:
        return {}
    return dict(zip(_COLORS, np.round(np.clip(colors, 0, 1) * 255).astype(np.uint8).T, strict=True))
