"""KHR_draco_mesh_compression, through DracoPy."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from shapelift.core.mesh_files.gltf.builder import COMPONENT_TYPES
from shapelift.core.mesh_files.gltf.primitives import TRIANGLES, is_surface
from shapelift.core.mesh_files.polygons import check_face_count

EXTENSION = "KHR_draco_mesh_compression"


class Source(NamedTuple):
    """Where a compressed accessor's values are."""

    view: int
    attribute: int | None
    """Its unique id in the stream; None for the indices."""


def split_accessors(document: dict[str, Any]) -> dict[int, Source]:
    """Give each compressed primitive accessors of its own, in place, and return their sources.

    Such an accessor only describes values, so primitives whose values differ may share one.
    """
    sources = {}

    def added(entry: dict[str, Any], source: Source) -> int:
        sources[index := len(document["accessors"])] = source
        document["accessors"].append(entry)
        return index

    for primitive in _compressed_primitives(document):
        extension, attributes = primitive["extensions"][EXTENSION], primitive["attributes"]
        for name in attributes.keys() & extension["attributes"].keys():
            source = Source(extension["bufferView"], extension["attributes"][name])
            attributes[name] = added(document["accessors"][attributes[name]], source)
        # The stream always holds a list of triangles, also for a strip or a primitive without indices.
        count = document["accessors"][primitive.get("indices", attributes["POSITION"])]["count"]
        indices = {"count": count, "componentType": COMPONENT_TYPES["u4"], "type": "SCALAR"}
        primitive.update(mode=TRIANGLES, indices=added(indices, Source(extension["bufferView"], None)))
    return sources


def _compressed_primitives(document: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The surfaces that have no uncompressed fallback."""
    required = EXTENSION in document.get("extensionsRequired", ())
    for mesh in document.get("meshes", ()):
        for primitive in mesh["primitives"]:
            if EXTENSION in primitive.get("extensions", {}) and is_surface(primitive):
                positions = document["accessors"][primitive["attributes"]["POSITION"]]
                if required or "bufferView" not in positions:
                    yield primitive


def decode(stream: bytes) -> dict[int | None, np.ndarray]:
    """(N, C) values for each `Source.attribute`."""
    import DracoPy

    try:
        mesh = DracoPy.decode(stream)
        faces = mesh.faces
    except (DracoPy.FileTypeException, AttributeError, TypeError, ValueError) as error:
        raise ValueError("its Draco data is damaged") from error  # DracoPy calls most damage "not draco"
    check_face_count(len(faces))
    return {None: faces.reshape(-1, 1)} | {each["unique_id"]: each["data"] for each in mesh.attributes}


def as_stored(values: np.ndarray, dtype: np.dtype, normalized: bool) -> np.ndarray:
    """Decoded values as their accessor's type."""
    # DracoPy gives signed integers as floats, and scales them if the stream too calls them normalised.
    if normalized and values.dtype.kind == "f" and np.abs(values).max() <= 1:
        values = np.rint(values * np.iinfo(dtype).max)
    return values.astype(dtype)
