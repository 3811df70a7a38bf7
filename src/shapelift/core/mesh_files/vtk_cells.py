"""What VTK's two syntaxes share: cells of several kinds, and arrays that stand for colours."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.mesh_files.colors import to_bytes
from shapelift.core.mesh_files.content import MeshFile
from shapelift.core.mesh_files.polygons import strip_triangles, triangulate

HOLDS = frozenset({"vertex_colors", "face_colors", "vertex_properties", "face_properties"})

Arrays = dict[str, np.ndarray]
Cells = tuple[np.ndarray, np.ndarray]
"""The cells' vertex indices one after another, and each cell's size."""

# VTK's numbers for the cells of each section of PolyData, in the order that cell data follows.
VERTICES, LINES, POLYGONS, STRIPS = 2, 4, 7, 6
_TRIANGLE, _QUAD, _FIRST_SOLID = 5, 9, 10


def from_sections(
    points: np.ndarray, sections: Mapping[int, Cells], on_points: Arrays, on_cells: Arrays
) -> MeshFile:
    """The surface of PolyData."""
    kinds = [kind for kind in (VERTICES, LINES, POLYGONS, STRIPS) if kind in sections]
    corners, sizes = (np.concatenate([np.zeros(0, int), *(sections[k][i] for k in kinds)]) for i in range(2))
    types = np.repeat(kinds, [len(sections[kind][1]) for kind in kinds])
    return from_cells(points, (corners, sizes), types, on_points, on_cells)


def from_cells(
    points: np.ndarray, cells: Cells, types: np.ndarray, on_points: Arrays, on_cells: Arrays
) -> MeshFile:
    """The polygons and strips among the cells, with their rows of the cell data."""
    corners, sizes = (each.astype(np.int64) for each in cells)
    if sizes.min(initial=0) < 0 or sizes.sum() != len(corners):
        raise ValueError("its cells do not fit their sizes")
    flat, strips = np.isin(types, (_TRIANGLE, POLYGONS, _QUAD)), types == STRIPS
    if (types >= _FIRST_SOLID).any() and not flat.any():
        raise ShapeliftError("holds a volume. Extract its surface first, as ParaView's Extract Surface does.")
    triangles, owners = strip_triangles(corners[strips.repeat(sizes)], sizes[strips])
    rows = np.concatenate([np.flatnonzero(flat), np.flatnonzero(strips)[owners]])
    corners = np.concatenate([corners[flat.repeat(sizes)], triangles.ravel()])
    content = triangulate(points.reshape(-1, 3), corners, np.append(sizes[flat], np.full(len(triangles), 3)))[
        0
    ]
    on_points = {name: values for name, values in on_points.items() if len(values) == len(content.vertices)}
    on_cells = {name: values[rows] for name, values in on_cells.items() if len(values) == len(sizes)}
    vertex_colors, face_colors = _pop_colors(on_points), _pop_colors(on_cells)
    others = np.count_nonzero(~flat & ~strips)
    return replace(
        content,
        vertex_colors=vertex_colors,
        face_colors=None if face_colors is None else face_colors[content.face_polygons],
        vertex_properties=on_points,
        face_properties=on_cells,
        notes=(f"Its {others:,} cells that are points, lines or solids are left out.",) if others else (),
    )


def _pop_colors(arrays: Arrays) -> np.ndarray | None:
    """VTK shows bytes in threes or fours as colours. Normals go too, since they follow from the shape."""
    arrays.pop("Normals", None)
    for name, values in arrays.items():
        if values.dtype == np.uint8 and values.shape[1:] in ((3,), (4,)):
            return arrays.pop(name)[:, :3] / 255
    return None


def named_arrays(content: MeshFile) -> list[Arrays]:
    """The point data and the cell data to write."""
    return [
        ({} if colors is None else {"RGB": to_bytes(colors)}) | arrays
        for colors, arrays in (
            (content.vertex_colors, content.vertex_properties),
            (content.face_colors, content.face_properties),
        )
    ]


def by_components(values: np.ndarray, components: int) -> np.ndarray:
    """(N,) or (N, C), in this machine's byte order."""
    values = values.astype(values.dtype.newbyteorder("="))
    return values if components == 1 else values.reshape(-1, components)
