"""Texture baking: the input's colours, maps and normals, resampled into an atlas of the base faces."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from shapelift.core.mesh import Mesh, unit
from shapelift.core.mesh_files import MeshFile
from shapelift.core.mesh_files.colors import sample_texture, to_bytes
from shapelift.core.mesh_files.gltf.writing import shaded_vertices
from shapelift.core.mesh_files.material_maps import is_constant
from shapelift.core.mesh_files.materials import pack_shelves
from shapelift.core.progress import report
from shapelift.core.raster import rasterize
from shapelift.core.surface import SurfacePoints
from shapelift.mesh.connectivity import number_fans
from shapelift.mesh.remeshing.correspondence import Correspondence
from shapelift.mesh.subdivision import subdivided_triangle

_GUTTER = 3  # texels round each chart, where the surface beyond its edge goes on, so that no seam shows
_OVERSAMPLING = 1.4  # texels along one of the input's, since resampling blurs
_LEAST_TEXELS, _MOST_TEXELS = 600_000, 12_000_000  # in all charts: atlases about 1,000 to 4,000 wide
_SMOOTH_COSINE = 0.8  # 37 degrees: the input is shaded smooth across flatter edges
_BAND_TEXELS = 1 << 16  # baked at a time, to stay in the cache

Painter = Callable[[SurfacePoints, SurfacePoints], Any]
"""(N, 3) texels from 0 to 1, for points on the result and the same points on the source."""


def bake(
    result: MeshFile, source: MeshFile, maps: Correspondence, split: int, depth: int, normals: bool
) -> MeshFile:
    """`result` with a UV atlas, a texture if `source` has any colour, and its maps.

    It has a normal map if `source` has one, or if `normals` asks for one.
    """
    texels, uv_faces, (width, height) = _atlas(
        result, _texel_density(source)[maps.faces_on_source], split, depth
    )
    result = replace(
        result, uv=texels / (width, height), uv_faces=uv_faces, vertex_colors=None, face_colors=None
    )
    painters: dict[str, Painter] = {
        kind: _copier(source.with_uv_of(kind), picture)
        for kind, picture in source.material_maps.items()
        if not is_constant(picture)
    }
    if normals or "normal" in painters:
        painters["normal"] = _normal_painter(result, source.with_uv_of("normal"))
    if source.is_colored:
        painters["color"] = lambda _, on_source: source.colors_at(on_source)
    pictures = {kind: np.empty((height * width, 3), np.uint8) for kind in painters}
    filled = np.zeros(height * width, bool)
    for places, points in _texel_points(texels * (1, -1) + (0, height), uv_faces, height, width):
        on_source, filled[places] = maps.points_on_source(points), True
        for kind, paint in painters.items():
            pictures[kind][places] = to_bytes(paint(points, on_source))
    some = np.flatnonzero(filled)[::97]
    for kind, picture in pictures.items():  # coarse mipmaps blend in what lies between the charts
        np.copyto(picture, np.rint(picture[some].mean(axis=0)).astype(np.uint8), where=~filled[:, None])
        pictures[kind] = picture.reshape(height, width, 3)
    texture = pictures.pop("color", None)
    return replace(result, texture=texture, material_maps=result.material_maps | pictures)


def _copier(source: MeshFile, picture: np.ndarray) -> Painter:
    return lambda _, on_source: _sampled(source, picture, on_source)


def _sampled(source: MeshFile, picture: np.ndarray, on_source: SurfacePoints) -> np.ndarray:
    assert source.uv is not None and source.uv_faces is not None
    return sample_texture(picture, on_source.interpolate(source.uv_faces, source.uv))


def _texel_density(source: MeshFile) -> np.ndarray:
    """Texels of the input's finest picture for each unit of area, on each of its triangles."""
    if source.texture is None or source.uv is None:
        return np.zeros(len(source.faces))
    texels, corners = np.zeros(len(source.faces)), source.uv[source.uv_faces]
    for kind, picture in (source.material_maps | {"color": source.texture}).items():
        a, b, c = (source.map_uv.get(kind, corners) @ (1, 1j)).T
        texels = np.maximum(texels, np.abs((np.conj(b - a) * (c - a)).imag) / 2 * picture[..., 0].size)
    return texels / np.maximum(source.mesh.face_areas, 1e-9 * source.mesh.face_areas.mean())


def _atlas(
    mesh: Mesh, densities: np.ndarray, split: int, depth: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(U, 2) texel coordinates with y up, their (F, 3) rows for each face, and the width and height.

    Each base face is a right triangle with legs as long as its shorter edges, and two share a rectangle.
    """
    lattice, pattern = subdivided_triangle(split, depth)
    count = len(mesh.faces) // len(pattern)
    uv_faces = (pattern[:, None] * count + np.arange(count)[:, None]).reshape(-1, 3)
    lengths = _edge_lengths(mesh, lattice, pattern)
    right = lengths.argmax(axis=1)  # the corner opposite the longest edge
    legs = np.take_along_axis(lengths, (right[:, None] + (2, 1)) % 3, axis=1)
    areas = legs.prod(axis=1) / 2
    density = _OVERSAMPLING**2 * np.quantile(densities.reshape(-1, count), 0.75, axis=0)
    density = np.maximum(density, _LEAST_TEXELS / areas.sum())
    while density @ areas > _MOST_TEXELS:  # the finest parts give way first
        density = np.minimum(density, 0.8 * density.max())
    legs = np.ceil(legs * np.sqrt(density)[:, None]).astype(np.int64).clip(1, int(_MOST_TEXELS**0.5))
    lying = legs[:, 0] >= legs[:, 1]  # the others are mirrored, so that all shelves are low
    legs = np.sort(legs, axis=1)[:, ::-1]
    order = np.lexsort((legs[:, 0], np.rint(5 * np.log(legs[:, 1]))))
    cells, second = np.divmod(np.argsort(order), 2)
    sizes = np.maximum.reduceat(legs[order], np.arange(0, count, 2))
    origins = pack_shelves(sizes + 4 * _GUTTER + 1)
    weights = np.take_along_axis(
        lattice[:, None] / split**depth, ((right[:, None] + (1, 2)) % 3)[None], axis=2
    )
    inside = np.where(lying[:, None], weights, weights[..., ::-1]) * sizes[cells]
    inside = np.where(second[:, None], sizes[cells] + 2 * _GUTTER - inside, inside)
    texels = origins[cells] + _GUTTER + 0.5 + inside  # legs run through texel centres
    return texels.reshape(-1, 2), uv_faces, (origins + sizes + 4 * _GUTTER + 1).max(axis=0)


def _edge_lengths(mesh: Mesh, lattice: np.ndarray, pattern: np.ndarray) -> np.ndarray:
    """(B, 3) the length, along the fine edges, of the base edge opposite each corner."""
    tails, tips = mesh.halfedges.T
    fine = np.linalg.norm(mesh.vertices[tails] - mesh.vertices[tips], axis=1).reshape(len(pattern), -1, 3)
    on_side = (lattice[pattern[:, [1, 2, 0]]] == 0) & (lattice[pattern[:, [2, 0, 1]]] == 0)  # (R, edge, side)
    return np.einsum("rbe,res->bs", fine, on_side.astype(float))


def _texel_points(
    texels: np.ndarray, uv_faces: np.ndarray, height: int, width: int
) -> Iterator[tuple[np.ndarray, SurfacePoints]]:
    """In bands: places in the picture, and their points on the mesh, in a gutter past their face."""
    owners = rasterize(np.column_stack([texels, np.zeros(len(texels))]), uv_faces, height, width).faces
    for _ in range(_GUTTER):
        for view in (owners, owners.T):
            before = view.copy(order="K")
            np.copyto(view[1:], before[:-1], where=view[1:] < 0)
            np.copyto(view[:-1], before[1:], where=view[:-1] < 0)
    corners = np.concatenate([texels[uv_faces], np.ones((len(uv_faces), 3, 1))], axis=2)
    to_weights, covered = np.linalg.inv(corners), np.flatnonzero(owners >= 0)
    for start in range(0, len(covered), _BAND_TEXELS):
        report("Baking", start, len(covered))
        places = covered[start : start + _BAND_TEXELS]
        faces, (y, x) = owners.take(places), np.divmod(places, width)
        rows = to_weights.take(faces, axis=0)
        yield (
            places,
            SurfacePoints(
                faces, rows[:, 0] * (x[:, None] + 0.5) + rows[:, 1] * (y[:, None] + 0.5) + rows[:, 2]
            ),
        )
    report("Baking", len(covered), len(covered))


def _normal_painter(result: MeshFile, source: MeshFile) -> Painter:
    """Gives the texels that turn the result's shading normals into the source's, with its own normal map."""
    frames_at, normals_at = _tangent_frames(result), _shading_normals(source)

    def paint(points: SurfacePoints, on_source: SurfacePoints) -> np.ndarray:
        tangent, bitangent, normal = frames_at(points)
        # A soup's faces may be wound either way.
        facing = result.mesh.face_normals[points.faces] + normal
        wanted, smooth = normals_at(on_source)
        wanted = wanted * np.where(np.einsum("nx,nx->n", smooth, facing) < 0, -1, 1)[:, None]
        duals = np.cross(bitangent, normal), np.cross(normal, tangent), np.cross(tangent, bitangent)
        local = np.column_stack([np.einsum("nx,nx->n", wanted, each) for each in duals])
        local *= np.sign(np.einsum("nx,nx->n", duals[2], normal))[:, None]
        local[:, 2] = np.maximum(local[:, 2], 0.02)
        return unit(local) / 2 + 0.5

    return paint


def _tangent_frames(content: MeshFile) -> Callable[[SurfacePoints], tuple[np.ndarray, ...]]:
    """Gives the tangents, bitangents and normals that a viewer has at some points."""
    shaded = shaded_vertices(content)
    frames = np.hstack([shaded.normals, shaded.tangents])

    def at(points: SurfacePoints) -> tuple[np.ndarray, ...]:
        frame = points.interpolate(shaded.faces, frames)
        normal, tangent = unit(frame[:, :3]), unit(frame[:, 3:6])
        return tangent, np.cross(normal, tangent) * np.sign(frame[:, 6:]), normal

    return at


def _shading_normals(source: MeshFile) -> Callable[[SurfacePoints], tuple[np.ndarray, np.ndarray]]:
    """Gives the normals that light the source at some points, with its normal map and without."""
    picture = source.material_maps.get("normal")
    if picture is None or is_constant(picture):
        mesh = _shading_mesh(source.mesh)
        return lambda points: (normals := unit(points.interpolate(mesh.faces, mesh.vertex_normals)), normals)
    frames_at = _tangent_frames(source)

    def at(points: SurfacePoints) -> tuple[np.ndarray, np.ndarray]:
        frame, local = frames_at(points), 2 * _sampled(source, picture, points) - 1
        return unit(np.einsum("kn,knx->nx", local.T, frame)), frame[2]

    return at


def _shading_mesh(mesh: Mesh) -> Mesh:
    """The same triangles, welded across smooth edges and cut at creases."""
    points, welded = np.unique(mesh.vertices, axis=0, return_inverse=True)
    mesh = Mesh(points, welded.ravel()[mesh.faces])
    own, twins = np.arange(mesh.faces.size), mesh.twins
    smooth = (
        np.einsum("hx,hx->h", mesh.face_normals[own // 3], mesh.face_normals[twins // 3]) > _SMOOTH_COSINE
    )
    fans = number_fans(np.where(smooth & (mesh.halfedges[twins, 0] == mesh.halfedges[:, 1]), twins, -1))
    originals = np.empty(fans.max() + 1, np.int64)
    originals[fans] = mesh.faces
    return Mesh(points[originals], fans)
