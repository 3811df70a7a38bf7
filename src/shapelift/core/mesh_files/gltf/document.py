"""A glTF file's JSON, with its buffers, accessors and pictures decoded on demand."""

import base64
import json
import struct
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import companion, read_bytes, read_text
from shapelift.core.limits import MAX_FACES, check_limit
from shapelift.core.mesh_files.gltf import draco
from shapelift.core.mesh_files.gltf.builder import COMPONENT_TYPES, WIDTHS
from shapelift.core.mesh_files.materials import decode_picture, read_picture

Json = dict[str, Any]

_CODES = {number: code for code, number in COMPONENT_TYPES.items()}
_MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
# Extensions that we follow, or that change neither the shape nor which faces there are.
_HARMLESS: tuple[str, ...] = (
    draco.EXTENSION,
    "KHR_mesh_quantization",
    "KHR_materials_",
    "KHR_texture_",
    "EXT_texture_",
    "KHR_lights_",
)
_HARMLESS += ("EXT_mesh_gpu_instancing", "KHR_techniques_", "KHR_animation_", "KHR_xmp")


def _outdated() -> ShapeliftError:
    return ShapeliftError("is glTF 1, which is not supported. Export or convert it as glTF 2.")


class Document:
    def __init__(self, path: Path) -> None:
        self.path, self.binary, data = path, b"", path.read_bytes()
        self.notes: list[str] = []
        self.ignored: set[str] = set()
        """Kinds of content that a `MeshFile` has no place for."""
        if data.startswith(b"glTF"):
            version, length, text_length = struct.unpack_from("<III", data, 4)
            if version != 2:
                raise _outdated()
            if length > len(data):
                raise ValueError("it ends early")
            self.json: Json = json.loads(data[20 : 20 + text_length])
            self.binary = data[28 + text_length :]
        else:
            self.json = json.loads(read_text(path))
        if isinstance(self.json.get("meshes"), dict):
            raise _outdated()
        for name in self.json.get("extensionsRequired", ()):
            if name in _MESHOPT:
                raise ShapeliftError(
                    "is compressed with meshopt, which is not supported. "
                    "Export it again with Draco or without compression, from Blender for example."
                )
            if not name.startswith(_HARMLESS):
                raise ShapeliftError(
                    f"needs the extension {name}, which is not supported. Export it without."
                )
        self.buffer, self.picture = cache(self._buffer), cache(self._picture)
        self._compressed = draco.split_accessors(self.json)
        self._decoded = cache(lambda view: draco.decode(bytes(self._view(view))))

    def _buffer(self, index: int) -> bytes:
        uri = self.json["buffers"][index].get("uri")
        if uri is None or uri.startswith("data:"):
            return self.binary if uri is None else base64.b64decode(uri.partition(",")[2])
        if file := companion(self.path, unquote(uri)) or companion(self.path, uri):
            return read_bytes(file)
        raise ShapeliftError(f"needs {unquote(uri)}, which is not in its folder or below it. Put it there.")

    def _view(self, index: int) -> memoryview:
        view = self.json["bufferViews"][index]
        return memoryview(self.buffer(view["buffer"]))[view.get("byteOffset", 0) :][: view["byteLength"]]

    def _table(self, place: Json, dtype: np.dtype, count: int, width: int) -> np.ndarray:
        stride = self.json["bufferViews"][place["bufferView"]].get("byteStride") or width * dtype.itemsize
        data = self._view(place["bufferView"])[place.get("byteOffset", 0) :]
        return np.array(np.ndarray((count, width), dtype, data, strides=(stride, dtype.itemsize)))

    def accessor(self, index: int) -> np.ndarray:
        """(N, C) values, with sparse ones put in and normalised integers scaled."""
        entry = self.json["accessors"][index]
        dtype, count, width = (
            np.dtype("<" + _CODES[entry["componentType"]]),
            entry["count"],
            WIDTHS[entry["type"]],
        )
        check_limit(count, 3 * MAX_FACES, "values in one array", "Decimate the mesh first.")
        if source := self._compressed.get(index):  # as in viewers, the stream decides the count
            if (decoded := self._decoded(source.view).get(source.attribute)) is None:
                raise ValueError(f"its Draco data lacks attribute {source.attribute}")
            values = draco.as_stored(decoded, dtype, entry.get("normalized", False))
        elif "bufferView" in entry:
            values = self._table(entry, dtype, count, width)
        else:
            values = np.zeros((count, width), dtype)
        if sparse := entry.get("sparse"):
            index_type = np.dtype("<" + _CODES[sparse["indices"]["componentType"]])
            rows = self._table(sparse["indices"], index_type, sparse["count"], 1)[:, 0]
            values[rows] = self._table(sparse["values"], dtype, sparse["count"], width)
        return np.maximum(values / np.iinfo(dtype).max, -1) if entry.get("normalized") else values

    def _picture(self, index: int, alpha: bool = False) -> np.ndarray | None:
        image = self.json["images"][index]
        if not (uri := image.get("uri", "data:")).startswith("data:"):
            return read_picture(self.path, unquote(uri), self.notes, alpha)
        data = base64.b64decode(uri.partition(",")[2]) if "uri" in image else self._view(image["bufferView"])
        return decode_picture(data, "One of its textures", self.notes, alpha)
