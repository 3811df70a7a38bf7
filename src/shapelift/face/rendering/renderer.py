"""Pictures of a mesh under a camera and a light. Hidden surfaces and cast shadows take a z-buffer each."""

from functools import cached_property

import numpy as np
from PIL import Image

from shapelift.core.images import to_uint8
from shapelift.core.mesh import Mesh, unit
from shapelift.core.mesh_files import MeshFile, as_content
from shapelift.core.raster import Raster, rasterize
from shapelift.face.pixels import Window, bilinear
from shapelift.face.rendering.camera import Camera
from shapelift.face.rendering.light import Light, Shading

CLAY = (0.74, 0.75, 0.78)
_SHADOW_TEXELS = 224
_SHADOW_TAPS = np.array([(0, 0), (1.6, 0.6), (-1.6, -0.6), (0.6, -1.6), (-0.6, 1.6)])
_BAND_PIXELS = 1 << 19  # shaded at a time, so that a large picture needs little memory


class GBuffer:
    """A G-buffer: the depths, normals and visibility of a mesh, through a window of a camera's picture."""

    def __init__(self, mesh: Mesh, camera: Camera, window: Window) -> None:
        self.mesh, self.camera, self.window = mesh, camera, window
        self.seen = camera.to_camera(mesh.vertices)
        """(V, 3) in the camera's frame."""
        self.points = camera.to_pixels(self.seen)
        """(V, 3) x and y in the window, and depth."""
        self.points[:, :2] = window.from_photo(self.points[:, :2])

    @cached_property
    def raster(self) -> Raster:
        return rasterize(self.points, self.mesh.faces, *self.window.shape, perspective=True)

    @cached_property
    def normals(self) -> np.ndarray:
        """(V, 3) in the camera's frame."""
        return self.mesh.vertex_normals @ self.camera.rotation.T

    @cached_property
    def facing(self) -> np.ndarray:
        """(V,) cosine between the normal and the way to the camera."""
        return -np.einsum("vi,vi->v", self.normals, unit(self.seen))

    @property
    def pixel_size(self) -> float:
        """Millimetres on the head for each pixel of the window."""
        return 1 / (self.camera.scale * self.window.zoom)

    def depth_at(self, points: np.ndarray) -> np.ndarray:
        """(N,) the nearest surface's depth at (N, 2) places in the window; NaN outside it."""
        height, width = self.window.shape
        x, y = np.floor(points[:, :2]).astype(np.int64).T
        depth = self.raster.depth[y.clip(0, height - 1), x.clip(0, width - 1)]
        return np.where((x >= 0) & (x < width) & (y >= 0) & (y < height), depth, np.nan)

    @cached_property
    def visible(self) -> np.ndarray:
        """(V,) mask of the vertices that face the camera with nothing in front of them."""
        slack = self.pixel_size * (1 + 1 / np.maximum(self.facing, 0.2))
        return (self.facing > 0) & (self.points[:, 2] < self.depth_at(self.points) + slack)

    def lit(self, light: Light) -> np.ndarray:
        """(V,) from 0 in a cast shadow to 1 outside it: the second pass, seen from the light."""
        points = self.seen @ (light.frame * [[1], [1], [-1]]).T
        texel = self.mesh.diagonal / _SHADOW_TEXELS
        points = (points - points.mean(axis=0)) / texel + _SHADOW_TEXELS / 2
        depth = rasterize(points, self.mesh.faces, _SHADOW_TEXELS, _SHADOW_TEXELS).depth
        cosine = np.maximum(self.normals @ light.frame[2], 0.25)
        reach = points[:, 2] - 0.5 - 2.4 * np.sqrt(np.maximum(1 - cosine**2, 0)) / cosine
        x, y = (points[:, :2].T[:, None] + _SHADOW_TAPS.T[..., None]).clip(0, _SHADOW_TEXELS - 1).astype(int)
        return (reach < depth[y, x]).mean(axis=0)


def render_mesh(
    content: Mesh | MeshFile,
    camera: Camera,
    light: Light | None = None,
    *,
    background: np.ndarray | tuple[int, int, int] = (255, 255, 255),
    supersampling: int = 2,
    window: Window | None = None,
) -> np.ndarray:
    """(H, W, 3) uint8: the mesh with its texture, its vertex colours or as clay, over a colour or a picture.

    With a `window`, only that part of the camera's picture is drawn.
    """
    content = as_content(content)
    window, light = window or Window.whole(camera.size), light or Light()
    gbuffer = GBuffer(content.mesh, camera, window.enlarged(supersampling))
    table = np.column_stack([gbuffer.normals, -gbuffer.seen, gbuffer.lit(light)])
    picture = np.zeros((*gbuffer.window.shape, 4), np.uint8)
    step = max(1, _BAND_PIXELS // picture.shape[1])
    for top in range(0, len(picture), step):
        whole, rows = gbuffer.raster, slice(top, top + step)
        band = Raster(whole.faces[rows], whole.weights[rows], whole.depth[rows])
        mask = band.mask
        values = band.interpolate(content.mesh.faces, table)[mask]
        albedo = _albedo(content, band, mask)
        colors = Shading(light, albedo, unit(values[:, :3]), unit(values[:, 3:6]), values[:, 6]).colors
        picture[rows][mask] = to_uint8(np.column_stack([colors, np.ones(len(colors))]))
    layer = Image.fromarray(picture).reduce(supersampling)
    canvas = Image.fromarray(np.broadcast_to(np.asarray(background, np.uint8), (*window.shape, 3)).copy())
    canvas.paste(layer, mask=layer)
    return np.array(canvas)


def _albedo(content: MeshFile, raster: Raster, mask: np.ndarray) -> np.ndarray:
    if content.texture is not None and content.uv is not None and content.uv_faces is not None:
        uv = raster.interpolate(content.uv_faces, content.uv)[mask]
        return bilinear(content.texture, uv * (1, -1) % 1 * content.texture.shape[1::-1]) / 255
    if content.vertex_colors is not None:
        return raster.interpolate(content.mesh.faces, content.vertex_colors)[mask]
    if content.face_colors is not None:
        return content.face_colors[raster.faces[mask]]
    return np.broadcast_to(CLAY, (int(mask.sum()), 3))
