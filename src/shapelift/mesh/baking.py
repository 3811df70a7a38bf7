"""Texture baking: the input's colours and normals, resampled into an atlas of the base faces."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from shapelift.core.mesh import Mesh, unit
from shapelift.core.mesh_files import MeshFile
from shapelift.core.mesh_files.colors import to_bytes
from shapelift.core.mesh_files.gltf.writing import shaded_vertices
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


def bake(
    result: MeshFile, source: MeshFile, maps: Correspondence, split: int, depth: int, normals: bool
) -> MeshFile:
    """`result` with a UV atlas, a texture if `source` has any colour, and a normal map if asked."""
    texels, uv_faces, (width, height) = _atlas(
        result, _texel_density(source)[maps.faces_on_source], split, depth
    )
    result = replace(
        result, uv=texels / (width, height), uv_faces=uv_faces, vertex_colors=None, face_colors=None
    )
    colored = source.colors_at(maps.vertices_on_source[:1]) is not None
    texture = np.zeros((height * width, 3), np.uint8) if colored else None
    normal_map = np.tile(np.array([128, 128, 255], np.uint8), (height * width, 1)) if normals else None
    encode_normals = _normal_encoder(result, source) if normals else None
    filled = np.zeros(height * width, bool)
    for places, points in _texel_points(texels * (1, -1) + (0, height), uv_faces, height, width):
        on_source, filled[places] = maps.points_on_source(points), True
        if texture is not None and (colors := source.colors_at(on_source)) is not None:
            texture[places] = to_bytes(colors)
        if normal_map is not None and encode_normals:
            normal_map[places] = encode_normals(points, on_source)
    if texture is not None:  # coarse mipmaps blend in what lies between the charts
        texture[~filled] = texture[filled][::97].mean(axis=0)
    texture, normal_map = (
        None if each is None else each.reshape(height, width, 3) for each in (texture, normal_map)
    )
    return replace(result, texture=texture, normal_map=normal_map)


def _texel_density(source: MeshFile) -> np.ndarray:
    """Texels of the input's texture for each unit of area, on each of its triangles."""
    if source.texture is None or source.uv is None:
        return np.zeros(len(source.faces))
    a, b, c = (source.uv @ (1, 1j))[source.uv_faces].T
    texels = np.abs((np.conj(b - a) * (c - a)).imag) / 2 * source.texture[..., 0].size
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


def _normal_encoder(
    result: MeshFile, source: MeshFile
) -> Callable[[SurfacePoints, SurfacePoints], np.ndarray]:
    """Gives the texels, at points of the result, that turn its shading normals into the source's."""
    assert result.uv is not None and result.uv_faces is not None
    shaded = shaded_vertices(result.mesh, result.uv, result.uv_faces)
    faces, frames = shaded.faces, np.hstack([shaded.normals, shaded.tangents])
    smooth = _shading_mesh(source.mesh)

    def encode(points: SurfacePoints, on_source: SurfacePoints) -> np.ndarray:
        frame = points.interpolate(faces, frames)
        normal, wanted = unit(frame[:, :3]), unit(on_source.interpolate(smooth.faces, smooth.vertex_normals))
        tangent = unit(frame[:, 3:6])
        bitangent = np.cross(normal, tangent) * np.sign(frame[:, 6:])
        # A soup's faces may be wound either way.
        facing = result.mesh.face_normals[points.faces] + normal
        wanted *= np.where(np.einsum("nx,nx->n", wanted, facing) < 0, -1, 1)[:, None]
        duals = np.cross(bitangent, normal), np.cross(normal, tangent), np.cross(tangent, bitangent)
        local = np.column_stack([np.einsum("nx,nx->n", wanted, each) for each in duals]) * np.sign(
            frame[:, 6:]
        )
        local[:, 2] = np.maximum(local[:, 2], 0.02)
        return to_bytes(unit(local) / 2 + 0.5)

    return encode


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
