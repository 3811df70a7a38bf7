"""Assembling a glTF file: its binary buffer, and the views and accessors that describe it."""

import base64
import json
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

COMPONENT_TYPES = {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "u4": 5125, "f4": 5126}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_VERTEX_BUFFER, _INDEX_BUFFER = 34962, 34963


class Builder:
    """Each method stores data, and returns the index by which the document refers to it."""

    def __init__(self) -> None:
        self.data = bytearray()
        self.tables: dict[str, list[dict[str, Any]]] = {}

    def add(self, table: str, **entry: Any) -> int:
        """A row in one of the document's lists, such as "nodes" or "materials"."""
        self.tables.setdefault(table, []).append(entry)
        return len(self.tables[table]) - 1

    def view(self, data: bytes, **use: int) -> int:
        index = self.add("bufferViews", buffer=0, byteOffset=len(self.data), byteLength=len(data), **use)
        self.data += data + bytes(-len(data) % 4)
        return index

    def accessor(self, values: np.ndarray, code: str = "f4", **use: int) -> int:
        """(N,) or (N, C) values that no vertex owns, such as key frames, stored as the type `code`."""
        values = np.asarray(values).astype("<" + code).reshape(len(values), -1)
        return self.add("accessors", bufferView=self.view(values.tobytes(), **use), **_describe(values))

    def vectors(self, values: np.ndarray, code: str = "f4") -> int:
        """An attribute of vertices."""
        return self.accessor(values, code, target=_VERTEX_BUFFER)

    def indices(self, faces: np.ndarray) -> int:
        return self.accessor(faces.ravel(), "u4", target=_INDEX_BUFFER)

    def offsets(self, values: np.ndarray) -> int:
        """An attribute that is mostly zero, as a morph target's is, stored sparsely."""
        values = values.astype("<f4")
        moved = np.flatnonzero(values.any(axis=1)).astype("<u4")
        if not 0 < len(moved) < 0.75 * len(values):  # each costs an index too
            return self.vectors(values)
        sparse = {
            "count": len(moved),
            "indices": {"bufferView": self.view(moved.tobytes()), "componentType": COMPONENT_TYPES["u4"]},
            "values": {"bufferView": self.view(values[moved].tobytes())},
        }
        return self.add("accessors", sparse=sparse, **_describe(values))

    def texture(self, pixels: np.ndarray, extension: str = "png") -> int:
        """A picture, as "png" or "jpg"."""
        from shapelift.core.images import encode_image

        kind = "image/png" if extension == "png" else "image/jpeg"
        image = self.add("images", bufferView=self.view(encode_image(pixels, extension)), mimeType=kind)
        return self.add("textures", source=image)

    def pack(self, document: Mapping[str, Any], binary: bool = True) -> bytes:
        """The GLB file of `document` and what was added; or the JSON one, with its buffer inside."""
        buffer: dict[str, Any] = {"byteLength": len(self.data)}
        if not binary:
            buffer["uri"] = "data:application/octet-stream;base64," + base64.b64encode(self.data).decode()
        asset = {"version": "2.0", "generator": "shapelift"}
        text = json.dumps({"asset": asset, **document, **self.tables, "buffers": [buffer]}).encode()
        if not binary:
            return text
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text
        chunks += struct.pack("<I4s", len(self.data), b"BIN") + self.data
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def _describe(values: np.ndarray) -> dict[str, Any]:
    return {
        "count": len(values),
        "componentType": COMPONENT_TYPES[values.dtype.str[1:]],
        "type": next(name for name, width in WIDTHS.items() if width == values.shape[1]),
        "min": values.min(axis=0).tolist(),
        "max": values.max(axis=0).tolist(),
    }
