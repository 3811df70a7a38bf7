"""SketchGraphs construction sequences (Seff et al. 2020): the official .npy files, and lists of ops in JSON.

A sequence lists nodes (primitives, each followed by its points) and edges (constraints between nodes).
"""

import io
import pickle
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.formats.collecting import Collector, Refs
from shapelift.sketch.formats.onshape import EXTERNAL, Relation, add_entity, add_relations

_LIST_MAGIC, _DICTIONARY_MAGIC = -2356038617, 87374267
_MAX_SEQUENCE_BYTES = 50_000_000

_EDGES = (
    "Coincident Projected Mirror Distance Horizontal Parallel Vertical Tangent Length Perpendicular Midpoint "
    "Equal Diameter Offset Radius Concentric Fix Angle Circular_Pattern Pierce Linear_Pattern "
    "Centerline_Dimension Intersected Silhouetted Quadrant Normal"
)
_LABELS = {
    "EntityType": {7: "External", 8: "Stop"},
    "SubnodeType": {101: "SN_Start", 102: "SN_End", 103: "SN_Center"},
    "ConstraintType": dict(enumerate(_EDGES.split())) | {101: "Subnode"},
}


def from_operations(operations: Sequence[Mapping[str, Any]], name: str | None = None) -> Sketch:
    out, relations = Collector("mm"), []
    nodes: list[str] = []
    parts: Refs = {}
    for operation in operations:
        label, parameters = operation["label"], operation.get("parameters") or {}
        if operation["kind"] == "EdgeOp":
            if label != "Subnode":
                refs = [nodes[int(node)] for node in re.findall(r"\d+", str(operation["references"]))]
                relations.append(Relation(label.lower(), refs[::-1], parameters))
        elif label in ("External", "Stop"):
            nodes.append(EXTERNAL)
        elif label.startswith("SN_"):
            nodes.append(parts.get(label[3:].lower(), ""))
        else:
            parts = add_entity(out, {key.lower(): value for key, value in parameters.items()})
            nodes.append(parts.get("", ""))
    add_relations(out, relations)
    return out.finish(name)


def read_sequences(path: Path) -> Iterator[Sketch]:
    """Each sketch is named by its place in the file, which is mapped and so may exceed memory."""
    import lz4.frame

    data = np.load(path, mmap_mode="r", allow_pickle=False).view(np.uint8)
    if _numbers(data, 0, 1)[0] == _DICTIONARY_MAGIC:
        body = 24 + int(_numbers(data, 2, 1)[0])
        start, length, _ = _Unpickler(io.BytesIO(data[24:body])).load()["sequences"]
        data = data[body + start : body + start + length]
    magic, version, count = _numbers(data, 0, 3).tolist()
    if (magic, version) != (_LIST_MAGIC, 2):
        raise ShapeliftError("is an array, but not of SketchGraphs sequences. Check the file.")
    offsets, body = _numbers(data, 3, count + 1), 8 * (count + 4)
    for index in range(count):
        packed = data[body + offsets[index] : body + offsets[index + 1]]
        pickled = lz4.frame.LZ4FrameDecompressor().decompress(packed.tobytes(), _MAX_SEQUENCE_BYTES)
        yield from_operations(_Unpickler(io.BytesIO(pickled)).load(), str(index))


def _numbers(data: np.ndarray, first: int, count: int) -> np.ndarray:
    return np.frombuffer(data, "<i8", count, 8 * first)


class _Node(dict[str, Any]):
    def __new__(cls, label: str, parameters: Any = None) -> Any:
        return {"kind": "NodeOp", "label": label, "parameters": parameters}


class _Edge(dict[str, Any]):
    def __new__(cls, label: str, references: Any, parameters: Any = None) -> Any:
        return {"kind": "EdgeOp", "label": label, "references": references, "parameters": parameters}


class _Unpickler(pickle.Unpickler):
    """Imports nothing: the five names that sequences use give plain data, and any other is refused."""

    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("sketchgraphs."):
            if name in _LABELS:
                return lambda code: _LABELS[name].get(code, "Other")
            if name in ("NodeOp", "EdgeOp"):
                return _Node if name == "NodeOp" else _Edge
        raise ShapeliftError(
            f"holds a pickled {module}.{name}, which is not loaded since that could run code. "
            "Use a file of plain SketchGraphs sequences."
        )
