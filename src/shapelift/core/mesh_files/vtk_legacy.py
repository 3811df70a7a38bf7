"""VTK's legacy format (.vtk), text or binary: PolyData, or an unstructured grid of polygons."""

import re
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath, write_bytes
from shapelift.core.mesh_files import vtk_cells
from shapelift.core.mesh_files.colors import to_bytes
from shapelift.core.mesh_files.content import MeshFile
from shapelift.core.mesh_files.vtk_cells import HOLDS as HOLDS
from shapelift.core.mesh_files.vtk_cells import Arrays, Cells, by_components, named_arrays

_NAMES = {"i1": "char", "u1": "unsigned_char", "i2": "short", "u2": "unsigned_short", "i4": "int"}
_NAMES |= {"u4": "unsigned_int", "i8": "long", "u8": "unsigned_long", "f4": "float", "f8": "double"}
_TYPES = {name: code for code, name in _NAMES.items()} | {f"vtktype{np.dtype(c).name}": c for c in _NAMES}
_TYPES |= {"vtkidtype": "i4", "signed_char": "i1"}
_SECTIONS = {
    "VERTICES": vtk_cells.VERTICES,
    "LINES": vtk_cells.LINES,
    "POLYGONS": vtk_cells.POLYGONS,
    "TRIANGLE_STRIPS": vtk_cells.STRIPS,
    "CELLS": 0,
}
_COMPONENTS = {"VECTORS": 3, "NORMALS": 3, "TENSORS": 9, "TENSORS6": 6, "GLOBAL_IDS": 1, "PEDIGREE_IDS": 1}
_LINE, _BLANK_LINE = re.compile(rb"\s*([^\n]*)\n?"), re.compile(rb"\n\r?\n|\Z")


class _Stream:
    """The file after its title."""

    def __init__(self, data: bytes) -> None:
        self.data, self.offset = data.split(b"\n", 2)[2], 0
        self.is_text = self.words()[0].upper() == "ASCII"

    def words(self) -> list[str]:
        """The next line that is not blank or part of a block of metadata."""
        line = _LINE.match(self.data, self.offset)
        assert line
        self.offset, words = line.end(), line[1].decode(errors="replace").split()
        if words == ["METADATA"] and (blank := _BLANK_LINE.search(self.data, self.offset - 1)):
            self.offset = blank.end()
            return self.words()
        return words

    def next_is(self, keyword: bytes) -> bool:
        return self.data[self.offset : self.offset + 80].lstrip().upper().startswith(keyword)

    def array(self, kind: str, count: int, components: int = 1) -> np.ndarray:
        dtype, count = np.dtype(">" + _TYPES[kind.lower()]), count * components
        if self.is_text:
            *words, rest = (self.data[self.offset :] + b" .").split(None, count)
            self.offset = len(self.data) + 2 - len(rest)
            values = np.array(words, float).astype(dtype)
        else:
            values = np.frombuffer(self.data[self.offset : self.offset + count * dtype.itemsize], dtype)
            self.offset += values.nbytes
        if len(values) != count:
            raise ValueError("it ends early")
        return by_components(values, components)

    def cells(self, count: int, size: int) -> Cells:
        if self.next_is(b"OFFSETS"):  # since version 5
            offsets = self.array(self.words()[1], count)
            return self.array(self.words()[1], size), np.diff(offsets)
        numbers = self.array("int", size)
        if size == 4 * count and (numbers[::4] == 3).all():
            return numbers.reshape(-1, 4)[:, 1:].ravel(), numbers[::4]
        heads, listed = [0], numbers.tolist()
        for _ in range(min(count, size)):
            heads.append(heads[-1] + 1 + listed[heads[-1]])
        return np.delete(numbers, heads[:-1]), numbers[heads[:-1]]

    def attributes(self, keyword: str, words: list[str], count: int) -> Arrays:
        """The arrays that one statement gives for `count` points or cells."""
        name, arrays = unquote(words[0]), {}
        if keyword == "FIELD":
            for _ in range(int(words[1])):
                name, *shape = self.words()
                if shape and shape[2].lower() == "string":
                    for _ in range(int(shape[0]) * int(shape[1])):
                        self._skip_string()
                elif shape:
                    arrays[unquote(name)] = self.array(shape[2], int(shape[1]), int(shape[0]))
        elif keyword == "SCALARS":
            if self.next_is(b"LOOKUP_TABLE"):
                self.words()
            arrays[name] = self.array(words[1], count, int(words[2]) if len(words) > 2 else 1)
        elif keyword in ("COLOR_SCALARS", "LOOKUP_TABLE"):
            size = (count, int(words[1])) if keyword == "COLOR_SCALARS" else (int(words[1]), 4)
            colors = to_bytes(self.array("float", *size)) if self.is_text else self.array(_NAMES["u1"], *size)
            arrays = {name: colors} if keyword == "COLOR_SCALARS" else {}
        elif keyword == "TEXTURE_COORDINATES":
            arrays[name] = self.array(words[2], count, int(words[1]))
        else:
            arrays["Normals" if keyword == "NORMALS" else name] = self.array(
                words[1], count, _COMPONENTS[keyword]
            )
        return arrays

    def _skip_string(self) -> None:
        if self.is_text:
            self.offset = self.data.index(b"\n", self.offset) + 1
        else:  # the top two bits say how many bytes the length takes
            size = 8 >> (self.data[self.offset] >> 6)
            self.offset += size + int.from_bytes(self.data[self.offset : self.offset + size]) % (
                1 << 8 * size - 2
            )


def read(path: Path, texture: bool) -> MeshFile:
    stream, sections, types, count = _Stream(path.read_bytes()), {}, None, 0
    data: dict[str, Arrays] = {"DATASET": {}, "POINT_DATA": {}, "CELL_DATA": {}}
    owner, points = "DATASET", np.zeros((0, 3))
    while line := stream.words():
        keyword, words = line[0].upper(), line[1:]
        if keyword == "DATASET":
            if words[0].upper() not in ("POLYDATA", "UNSTRUCTURED_GRID"):
                raise ShapeliftError(f"holds {words[0]}, not a surface. Extract one first, as Contour does.")
        elif keyword == "POINTS":
            points = stream.array(words[1], int(words[0]), 3)
        elif keyword in _SECTIONS:
            sections[_SECTIONS[keyword]] = stream.cells(int(words[0]), int(words[1]))
        elif keyword == "CELL_TYPES":
            types = stream.array("int", int(words[0]))
        elif keyword in data:
            owner, count = keyword, int(words[0])
        else:
            data[owner] |= stream.attributes(keyword, words, count)
    if types is None:
        return vtk_cells.from_sections(points, sections, data["POINT_DATA"], data["CELL_DATA"])
    return vtk_cells.from_cells(points, sections[0], types, data["POINT_DATA"], data["CELL_DATA"])


def write(path: StrPath, content: MeshFile) -> None:
    """Binary PolyData of version 4.2, which every release of VTK reads."""

    def block(statement: str, values: np.ndarray) -> bytes:
        return f"{statement}\n".encode() + values.astype(values.dtype.newbyteorder(">")).tobytes() + b"\n"

    counts = len(content.vertices), len(content.faces)
    data = b"# vtk DataFile Version 4.2\nshapelift\nBINARY\nDATASET POLYDATA\n"
    data += block(f"POINTS {counts[0]} double", content.vertices)
    data += block(f"POLYGONS {counts[1]} {4 * counts[1]}", np.insert(content.faces, 0, 3, axis=1))
    for owner, count, arrays in zip(("POINT", "CELL"), counts, named_arrays(content), strict=True):
        if arrays:
            data += f"{owner}_DATA {count}\nFIELD FieldData {len(arrays)}\n".encode()
        for name, values in arrays.items():
            data += block(f"{quote(name)} {values[0].size} {count} {_NAMES[values.dtype.str[1:]]}", values)
    write_bytes(path, data)
