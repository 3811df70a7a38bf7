"""VTK's XML PolyData (.vtp): as text, base64 or raw bytes, compressed or not."""

import base64
import lzma
import re
import zlib
from itertools import pairwise
from pathlib import Path
from xml.etree.ElementTree import Element
from xml.sax.saxutils import quoteattr

import numpy as np
from defusedxml import ElementTree

from shapelift.core.files import StrPath, write_text
from shapelift.core.limits import MAX_FILE_BYTES, check_limit
from shapelift.core.mesh_files import vtk_cells
from shapelift.core.mesh_files.content import MeshFile
from shapelift.core.mesh_files.vtk_cells import HOLDS as HOLDS
from shapelift.core.mesh_files.vtk_cells import Arrays, by_components, from_sections, named_arrays

_SECTIONS = {
    "Verts": vtk_cells.VERTICES,
    "Lines": vtk_cells.LINES,
    "Polys": vtk_cells.POLYGONS,
    "Strips": vtk_cells.STRIPS,
}


class _Document:
    def __init__(self, data: bytes) -> None:
        # Appended raw bytes are not XML, so they are cut out first.
        head, found, tail = data.partition(b"<AppendedData")
        self.root = ElementTree.fromstring(head + b"</VTKFile>" * bool(found))
        tag, _, self.appended = tail.partition(b"_")
        self.is_raw = b"raw" in tag
        self.order = ">" if self.root.get("byte_order") == "BigEndian" else "<"
        self.size_type = self.dtype(self.root.get("header_type", "UInt32"))
        offsets = [int(each.get("offset", 0)) for each in self.root.iter("DataArray")]
        self.offsets = np.array([*sorted(offsets), self.appended.rfind(b"</AppendedData")])

    def dtype(self, name: str) -> np.dtype:
        return np.dtype(name.lower()).newbyteorder(self.order)  # type: ignore[arg-type]

    def arrays(self, parents: list[Element]) -> Arrays:
        """The numeric arrays below these elements, joined by name."""
        parts: dict[str, list[np.ndarray]] = {}
        for each in (each for parent in parents for each in parent.iterfind("DataArray")):
            if each.get("type") not in ("String", "Bit"):
                values = by_components(self._values(each), int(each.get("NumberOfComponents") or 1))
                parts.setdefault(each.get("Name", "values"), []).append(values)
        return {name: np.concatenate(values) for name, values in parts.items()}

    def _values(self, element: Element) -> np.ndarray:
        dtype, data = self.dtype(element.attrib["type"]), (element.text or "").encode()
        if element.get("format") == "ascii":
            return np.array(data.split(), float).astype(dtype)
        if appended := element.get("format") == "appended":
            start = int(element.attrib["offset"])
            data = self.appended[start : self.offsets[np.searchsorted(self.offsets, start, "right")]]
        if not (appended and self.is_raw):  # the sizes and the values may be encoded apart
            data = b"".join(map(base64.b64decode, re.findall(rb"[^=]+=*", b"".join(data.split()))))
        step, first = self.size_type.itemsize, int(np.frombuffer(data, self.size_type, 1)[0])
        if not (compressor := self.root.get("compressor")):
            return np.frombuffer(data, dtype, first // dtype.itemsize, step)
        _, block, _, *sizes = np.frombuffer(data, self.size_type, 3 + first).tolist()
        check_limit(block * first, MAX_FILE_BYTES, "bytes in one array", "Reduce the mesh.")
        ends = np.cumsum([step * (3 + first), *sizes])
        blocks = (_inflate(compressor, data[a:b], block) for a, b in pairwise(ends))
        return np.frombuffer(b"".join(blocks), dtype)


def _inflate(compressor: str, data: bytes, most: int) -> bytes:
    if "LZ4" in compressor:
        import lz4.block

        return lz4.block.decompress(data, uncompressed_size=most)
    return (lzma.LZMADecompressor() if "LZMA" in compressor else zlib.decompressobj()).decompress(data, most)


def read(path: Path, texture: bool) -> MeshFile:
    document = _Document(path.read_bytes())
    pieces = document.root.findall("PolyData/Piece")
    points = [values for piece in pieces for values in document.arrays(piece.findall("Points")).values()]
    starts, sections = np.cumsum([0, *map(len, points)]), {}
    for tag, kind in _SECTIONS.items():
        corners, sizes = [], []
        for piece, start in zip(pieces, starts, strict=False):
            if int(piece.get(f"NumberOf{tag}", 0)):
                cells = document.arrays(piece.findall(tag))
                corners.append(cells["connectivity"].astype(np.int64) + start)
                sizes.append(np.diff(cells["offsets"].astype(np.int64), prepend=0))
        if corners:
            sections[kind] = np.concatenate(corners), np.concatenate(sizes)
    on_points, on_cells = (
        document.arrays(document.root.findall(f"PolyData/Piece/{tag}")) for tag in ("PointData", "CellData")
    )
    return from_sections(np.vstack(points), sections, on_points, on_cells)


def write(path: StrPath, content: MeshFile) -> None:
    on_points, on_cells = named_arrays(content)
    offsets = np.arange(3, content.faces.size + 1, 3, dtype=np.int32)
    write_text(
        path,
        '<?xml version="1.0"?>\n<VTKFile type="PolyData" version="1.0" byte_order="LittleEndian" '
        'header_type="UInt64">\n<PolyData>\n'
        f'<Piece NumberOfPoints="{len(content.vertices)}" NumberOfPolys="{len(content.faces)}">\n'
        + _section("PointData", on_points)
        + _section("CellData", on_cells)
        + _section("Points", {"Points": content.vertices})
        + _section("Polys", {"connectivity": content.faces.ravel(), "offsets": offsets})
        + "</Piece>\n</PolyData>\n</VTKFile>\n",
    )


def _section(tag: str, arrays: Arrays) -> str:
    shown = f" Scalars={quoteattr(next(iter(arrays)))}" if arrays and tag.endswith("Data") else ""
    text = f"<{tag}{shown}>\n"
    for name, values in arrays.items():
        kind = values.dtype.name.capitalize().replace("Uint", "UInt")
        data = base64.b64encode(values.nbytes.to_bytes(8, "little") + values.tobytes()).decode()
        text += f'<DataArray type="{kind}" Name={quoteattr(name)} NumberOfComponents="{values[0].size}" '
        text += f'format="binary">{data}</DataArray>\n'
    return f"{text}</{tag}>\n"
