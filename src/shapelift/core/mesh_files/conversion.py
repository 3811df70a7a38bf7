"""Converting a mesh's colours and data to what a format can hold, and saying what is lost."""

from dataclasses import replace

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.mesh_files.colors import to_bytes
from shapelift.core.mesh_files.content import MeshFile
from shapelift.core.mesh_files.material_maps import in_words, is_constant
from shapelift.core.surface import SurfacePoints

_MAX_MATERIALS = 1000  # more colours than this are a gradient, which vertices hold better


def reduce_to(content: MeshFile, holds: frozenset[str], extension: str) -> tuple[MeshFile, tuple[str, ...]]:
    """`content` as triangles with only the fields in `holds`, and notes on what that changed."""
    _check_lengths(content)
    kind, notes = extension.upper(), []
    if content.polygon_sizes is not None:
        arrays = {name: np.asarray(a)[content.face_polygons] for name, a in content.face_properties.items()}
        notes.append(
            f"Its {content.polygon_count:,} polygons are written as {len(content.faces):,} triangles."
        )
        content = replace(content, polygon_sizes=None, face_properties=arrays)
    if content.is_colored and "vertex_colors" not in holds:
        notes.append(f"{kind} holds no colours here. Save as GLB or PLY to keep them.")
    elif content.is_textured and "texture" not in holds:
        notes.append(f"{kind} holds no texture, so it is sampled at the vertices. Save as GLB to keep it.")
        content = replace(content, vertex_colors=_at_vertices(content), face_colors=None, texture=None)
    elif content.face_colors is not None and not _holds_face_colors(content, holds):
        if content.vertex_colors is None:
            content = replace(content, vertex_colors=_at_vertices(content))
        if not shows_face_colors(content):
            notes.append(f"{kind} gets colours on its vertices only. Save as PLY to keep those of the faces.")
    content, dropped = _reduce_materials(content, holds)
    if dropped:
        notes.append(f"{kind} is written without its {', '.join(dropped)}. Save as GLB to keep that.")
    if "material_maps" in holds and _is_scattered(content.finish_numbers):
        notes.append(f"{kind} groups its faces by material. Save as OBJ or PLY to keep their order.")
    lost = [
        name
        for field in ("vertex_properties", "face_properties")
        for name, values in getattr(content, field).items()
        if field not in holds or np.asarray(values).dtype.kind not in "biuf"
    ]
    if lost:
        notes.append(f"{kind} does not hold these arrays: {', '.join(lost)}. PLY and VTP hold any numbers.")
    on_vertices, on_faces = (
        {name: _storable(a) for name, a in getattr(content, field).items() if name not in lost}
        for field in ("vertex_properties", "face_properties")
    )
    return replace(content, vertex_properties=on_vertices, face_properties=on_faces), tuple(notes)


def _reduce_materials(content: MeshFile, holds: frozenset[str]) -> tuple[MeshFile, list[str]]:
    """With only the maps that `holds` names, and in words what else would have shown."""
    if "material_maps" in holds:
        return content, []
    maps, held = content.material_maps, holds - content.map_uv.keys()
    kinds = [kind for kind, each in maps.items() if kind != "orm" or not is_constant(each)]
    for finish in content.finishes:
        kinds += [*(kind for kind in finish.constants if kind != "orm"), *finish.extensions]
    kept = replace(content, material_maps={kind: maps[kind] for kind in maps.keys() & held})
    return kept, sorted({in_words(kind) for kind in kinds if kind not in held})


def _is_scattered(numbers: np.ndarray) -> bool:
    """Whether some number has more than one run."""
    return bool(np.count_nonzero(np.diff(numbers)) >= np.count_nonzero(np.bincount(numbers)))


def _holds_face_colors(content: MeshFile, holds: frozenset[str]) -> bool:
    """Some formats hold them only in place of the vertices' colours, and some only as a few materials."""
    if "face_colors" in holds or content.is_textured or content.face_colors is None:
        return True
    few = "materials" in holds and len(np.unique(to_bytes(content.face_colors), axis=0)) <= _MAX_MATERIALS
    return content.vertex_colors is None and (few or "face_colors_alone" in holds)


def shows_face_colors(content: MeshFile) -> bool:
    """Whether the vertices' colours say all that the faces' do."""
    on_vertices, on_faces = content.vertex_colors, content.face_colors
    return on_faces is None or (
        on_vertices is not None and np.allclose(on_vertices[content.faces], on_faces[:, None], atol=2e-3)
    )


def _at_vertices(content: MeshFile) -> np.ndarray:
    """(V, 3) the mean of the colours that show at each vertex's corners."""
    count, corners = len(content.vertices), content.faces.ravel()
    points = SurfacePoints(np.arange(len(corners)) // 3, np.tile(np.eye(3), (len(content.faces), 1)))
    colors = content.colors_at(points)
    assert colors is not None
    sums = np.column_stack([np.bincount(corners, channel, count) for channel in colors.T])
    return sums / np.maximum(np.bincount(corners, minlength=count), 1)[:, None]


def _storable(values: np.ndarray) -> np.ndarray:
    """(N,) or (N, C), little-endian, in a type that every format has."""
    values = np.asarray(values)
    values = values.reshape(len(values), -1) if values.ndim > 2 else values
    if values.dtype.kind in "iu" and values.itemsize == 8:
        return values.astype("<i4" if (values == values.astype("<i4")).all() else "<f8")
    changed = {"b1": "u1", "f2": "f4"}
    return values.astype("<" + changed.get(values.dtype.str[1:], values.dtype.str[1:]))


def _check_lengths(content: MeshFile) -> None:
    on_vertices = content.vertex_properties | {"vertex_colors": content.vertex_colors}
    for arrays, count, elements in (
        (on_vertices, len(content.vertices), "vertices"),
        (content.face_properties, content.polygon_count, "faces"),
        (
            {"face_colors": content.face_colors, "face_finishes": content.face_finishes},
            len(content.faces),
            "triangles",
        ),
    ):
        for name, values in arrays.items():
            if values is not None and np.shape(values)[:1] != (count,):
                raise ShapeliftError(
                    f"'{name}' of shape {np.shape(values)} does not fit {count:,} {elements}. "
                    "Give one for each."
                )
