"""Stanford PLY, text or binary, with its per-element properties."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from shapelift.core.files import StrPath, write_bytes
from shapelift.core.mesh_files.colors import from_numbers, to_bytes
from shapelift.core.mesh_files.content import MeshFile
from shapelift.core.mesh_files.materials import Material, read_picture, side_stem, with_materials
from shapelift.core.mesh_files.polygons import check_face_count, strip_triangles, triangulate

HOLDS = frozenset({"texture", "vertex_colors", "face_colors", "vertex_properties", "face_properties"})

_NAMES = {"i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort", "i4": "int", "u4": "uint"}
_NAMES |= {"f4": "float", "f8": "double"}
_TYPES = {name: code for code, name in _NAMES.items()} | {np.dtype(code).name: code for code in _NAMES}
_TYPES |= {"int64": "i8", "uint64": "u8"}
_COLORS = ("red", "green", "blue")
_UV_NAMES = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"))
_NORMALS = ("nx", "ny", "nz")
_KEYWORDS = {*"xyz", *_COLORS, *_NORMALS, "alpha", "vertex_indices", "vertex_index", "texcoord", "texnumber"}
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

    @property
    def is_used_up(self) -> bool:
        return self.offset == len(self.data)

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


Layout = list[tuple[str, int, list[_Property]]]


def read(path: Path, texture: bool) -> MeshFile:
    data = path.read_bytes()
    end = re.search(rb"end_header[ \t]*(\r\n|\n|\r)", data)
    if end is None:
        raise ValueError("it has no PLY header")
    header = data[: end.start()].decode(errors="replace")
    elements = _read_elements(data[end.end() :], *_parse_header(header))
    vertex, face = elements["vertex"], elements.get("face") or _unstrip(elements["tristrips"])
    key = "vertex_indices" if "vertex_indices" in face else "vertex_index"
    positions = np.column_stack([vertex.pop(axis) for axis in "xyz"])
    content, slots = triangulate(positions, face.pop(key), face.pop(key + _SIZES).astype(np.int64))
    vertex_colors, face_colors = _pop_colors(vertex), _pop_colors(face)
    content = replace(
        content,
        vertex_colors=vertex_colors,
        face_colors=None if face_colors is None else face_colors[content.face_polygons],
    )
    if texture:
        content = _with_texture(content, slots, vertex, face, path, header)
    return replace(content, vertex_properties=_arrays(vertex), face_properties=_arrays(face))


def _parse_header(header: str) -> tuple[str, Layout]:
    encoding, layout = "ascii", []
    for line in header.splitlines():
        words = line.lower().split()
        name = "" if not words else words[-1] if words[-1] in _KEYWORDS else line.split()[-1]
        match words:
            case ["format", encoding, _]:
                pass
            case ["element", element, count]:
                properties: list[_Property] = []
                layout.append((element, int(count), properties))
            case ["property", "list", size_type, value_type, _]:
                properties.append(_Property(name, _TYPES[value_type], _TYPES[size_type]))
            case ["property", value_type, _]:
                properties.append(_Property(name, _TYPES[value_type], None))
    check_face_count(sum(count for element, count, _ in layout if element in ("face", "tristrips")))
    return encoding, layout


def _read_elements(data: bytes, encoding: str, layout: Layout) -> dict[str, Columns]:
    """Text is one stream of numbers, unless its rows are longer than the header says. Then lines count."""
    body = _Body(data, encoding)
    try:
        elements = {name: body.element(count, properties) for name, count, properties in layout}
        if not body.is_text or body.is_used_up:
            return elements
    except ValueError:
        if not body.is_text:
            raise
    lines, numbers = (words for line in data.splitlines() if (words := line.split())), []
    for _, count, properties in layout:
        for _ in range(count if properties else 0):
            words, used = next(lines, []), 0
            for each in properties:
                used += 1 + int(words[used]) if each.size_code and used < len(words) else 1
            if used > len(words):
                raise ValueError("it ends early, or a row is shorter than its header says")
            numbers += words[:used]
    if next(lines, None):
        raise ValueError("it has more rows than its header says")
    body = _Body(b" ".join(numbers), encoding)
    return {name: body.element(count, properties) for name, count, properties in layout}


def _unstrip(strips: Columns) -> Columns:
    """The faces of triangle strips, which -1 or the end of a row ends."""
    ends = np.cumsum(strips["vertex_indices" + _SIZES], dtype=np.int64)
    indices = np.insert(strips["vertex_indices"].astype(np.int64), ends, -1)
    sizes = np.diff(np.flatnonzero(indices < 0), prepend=-1) - 1
    faces = strip_triangles(indices[indices >= 0], sizes)[0]
    return {"vertex_indices": faces.ravel(), "vertex_indices" + _SIZES: np.full(len(faces), 3)}


def _arrays(columns: Columns) -> Columns:
    """The user's own properties. A list of one length throughout is (N, C); normals follow from the shape."""
    arrays = {}
    for name, values in columns.items():
        sizes = columns.get(name + _SIZES)
        if name.endswith(_SIZES) or name in (*_NORMALS, "texcoord", "texnumber"):
            continue
        if sizes is None:
            arrays[name] = values
        elif len(values) and not np.ptp(sizes):
            arrays[name] = values.reshape(len(sizes), -1)
    return arrays


def _pop_colors(columns: Columns) -> np.ndarray | None:
    for prefix in ("", "diffuse_"):
        if all(prefix + name in columns for name in _COLORS):
            colors = np.column_stack([columns.pop(prefix + name) for name in _COLORS])
            if "alpha" in columns and not np.ptp(columns["alpha"]):
                del columns["alpha"]
            if colors.dtype.kind == "f":
                return from_numbers(colors)
            return colors / (65535 if colors.dtype == np.uint16 else 255)
    return None


def _with_texture(
    content: MeshFile, slots: np.ndarray, vertex: Columns, face: Columns, path: Path, header: str
) -> MeshFile:
    names = [name.strip() for name in re.findall(r"comment TextureFile (.+)", header, re.IGNORECASE)]
    for u, v in _UV_NAMES:
        if u in vertex and v in vertex and (names or u != "u"):  # with no picture, u and v may be a velocity
            uv = np.column_stack([vertex.pop(u), vertex.pop(v)])
            content = replace(content, uv=np.nan_to_num(uv), uv_faces=content.faces)
    if "texcoord" in face and len(face["texcoord"]) > 2 * slots.max():
        content = replace(content, uv=np.nan_to_num(face["texcoord"].reshape(-1, 2)), uv_faces=slots)
    if not names or content.uv is None:
        return content
    notes: list[str] = []
    materials = [Material(picture=read_picture(path, name, notes)) for name in names]
    numbers = face.get("texnumber", np.zeros(content.polygon_count, int)).clip(0, len(names) - 1)
    return with_materials(replace(content, notes=tuple(notes)), materials, numbers[content.face_polygons])


def write(path: StrPath, content: MeshFile) -> None:
    """Binary, with a texture as MeshLab writes it."""
    vertex = dict(zip("xyz", content.vertices.T, strict=True)) | _color_columns(content.vertex_colors)
    face = {"vertex_indices": content.faces} | _color_columns(content.face_colors)
    header, body = "ply\nformat binary_little_endian 1.0\n", b""
    if content.uv is not None and content.uv_faces is not None:
        face["texcoord"] = content.uv[content.uv_faces].reshape(-1, 6).astype(np.float32)
        if content.texture is not None:
            from shapelift.core.images import write_image

            name = f"{side_stem(Path(path))}_ply_texture.png"
            write_image(Path(path).with_name(name), content.texture)
            header += f"comment TextureFile {name}\n"
    for element, columns, own in (
        ("vertex", vertex, content.vertex_properties),
        ("face", face, content.face_properties),
    ):
        for key, values in own.items():
            key = "_".join(key.split())
            columns[key + "_" * (key in columns)] = values
        arrays = []
        header += f"element {element} {len(content.vertices if element == 'vertex' else content.faces)}\n"
        for key, values in columns.items():
            code, size_code = values.dtype.str[1:], "u1" if values[0].size < 256 else "i4"
            if values.ndim == 2:
                arrays.append(np.full((len(values), 1), values.shape[1], "<" + size_code).view(np.uint8))
            arrays.append(np.array(values, "<" + code, order="C").reshape(len(values), -1).view(np.uint8))
            header += f"property {f'list {_NAMES[size_code]} ' * (values.ndim == 2)}{_NAMES[code]} {key}\n"
        body += np.hstack(arrays).tobytes()
    write_bytes(path, f"{header}end_header\n".encode() + body)


def _color_columns(colors: np.ndarray | None) -> Columns:
    return {} if colors is None else dict(zip(_COLORS, to_bytes(colors).T, strict=True))
