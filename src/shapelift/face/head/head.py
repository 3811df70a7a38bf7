"""A head: the result of a fit, or a draw from a model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath
from shapelift.core.mesh import Mesh, read_only
from shapelift.core.mesh_files import MeshFile
from shapelift.core.surface import SurfacePoints
from shapelift.face.head.hair import Hair
from shapelift.face.model.controls import controls_named
from shapelift.face.model.morphable import FaceModel, combine
from shapelift.face.model.schemes import NAMED_POINTS, anchors
from shapelift.face.pixels import Window
from shapelift.face.rendering.camera import Camera
from shapelift.face.rendering.light import Light
from shapelift.face.rendering.renderer import GBuffer

_LOCATING_PIXEL = 0.3  # millimetres


@dataclass(frozen=True, eq=False)
class View:
    """How one photo shows the head."""

    camera: Camera
    light: Light
    expression: np.ndarray
    """(X,) the model's expression coefficients."""
    controls: Mapping[str, float] = field(default_factory=dict)
    """The same expression as weights of the model's named controls, if it has any."""
    landmark_error: float = 0.0
    """Median distance of the landmarks from their places on the head, in millimetres."""


@dataclass(frozen=True, eq=False, repr=False)
class Head:
    """In millimetres, +Y up, facing +Z. Its expression is that of its first view."""

    model: FaceModel
    neutral: Mesh
    """The identity, without expression."""
    shape: np.ndarray
    """(S,) coefficients in standard deviations, before the segments were fitted apart."""
    albedo: np.ndarray
    """(A,) likewise."""
    vertex_colors: np.ndarray
    """(V, 3) sRGB from 0 to 1, with the photo's light taken out."""
    vertex_confidence: np.ndarray
    """(V,) from 1 where a photo shows the vertex plainly to 0 where its colour was filled in."""
    texture: np.ndarray | None = None
    """(T, T, 3) uint8 over the model's UVs, with the photo's light taken out."""
    filled: np.ndarray | None = None
    """(T, T) uint8: 255 where `texture` was filled in, 0 where it is a photo's."""
    views: tuple[View, ...] = ()
    """One for each photo."""
    cost: float = 0.0
    """The posterior cost at the end of the fit."""
    notes: tuple[str, ...] = ()
    """What the user should be told."""
    hair: Hair | None = None
    """A shell over the scalp, which is no part of `neutral`."""

    def __post_init__(self) -> None:
        for name in ("shape", "albedo", "vertex_colors", "vertex_confidence"):
            object.__setattr__(self, name, read_only(getattr(self, name), np.float64))

    def __repr__(self) -> str:
        return f"Head({self.model.name!r}, {len(self.neutral.vertices):,} vertices, {len(self.views)} views)"

    def posed(self, view: int = 0) -> Mesh:
        """The head with the expression of a view, still in its own frame."""
        if not self.views:
            return self.neutral
        offsets = combine(self.views[view].expression, _expression_basis(self.model, self.neutral))
        return Mesh(self.neutral.vertices + offsets, self.neutral.faces)

    def surface(self, view: int | None = 0) -> MeshFile:
        """`posed`, or for None `neutral`, with colours, UVs and texture. The hair's vertices come last."""
        mesh, colors = self.neutral if view is None else self.posed(view), self.vertex_colors
        uv, uv_faces = self.model.uv, self.model.uv_faces
        if hair := self.hair:
            vertices = np.vstack([mesh.vertices, hair.on(self.neutral).vertices])
            mesh = Mesh(vertices, np.vstack([mesh.faces, hair.faces + len(mesh.vertices)]))
            colors = np.vstack([colors, hair.colors])
            if uv is not None and uv_faces is not None:
                uv, uv_faces = np.vstack([uv, hair.uv]), np.vstack([uv_faces, hair.faces + len(uv)])
        return MeshFile(
            mesh,
            vertex_colors=colors if self.texture is None else None,
            uv=uv,
            uv_faces=uv_faces,
            texture=self.texture,
        )

    @cached_property
    def expression_offsets(self) -> dict[str, np.ndarray]:
        """For each named control, the (V, 3) movement from `neutral` at full strength."""
        basis = _expression_basis(self.model, self.neutral)
        offsets = np.tensordot(self.model.control_matrix.astype(basis.dtype), basis, 1)
        return dict(zip(self.model.controls, read_only(offsets), strict=True))

    def with_expression(self, controls: Mapping[str, float]) -> "Head":
        """The same head with these weights of named controls in every view; with none, the neutral head."""
        weights = dict.fromkeys(self.model.controls, 0.0)
        for name, weight in controls.items():
            if not np.isfinite(weight):
                raise ShapeliftError(f"the weight of '{name}' is {weight}. Give a number from 0 to 1.")
            weights |= dict.fromkeys(controls_named(name, weights), float(weight))
        expression = np.array(list(weights.values())) @ self.model.control_matrix
        views = self.views or (View(self.portrait_camera(), Light(), expression),)
        return replace(self, views=tuple(replace(v, expression=expression, controls=weights) for v in views))

    def portrait_camera(
        self, size: int = 512, *, yaw: float = 0, pitch: float = 0, roll: float = 0
    ) -> Camera:
        """A camera that frames the whole head in a square picture. Angles are in degrees."""
        low, high = self.neutral.bounds
        low = np.array(
            [low[0], max(low[1], high[1] - 1.25 * (high[2] - low[2]) - 25), low[2]]
        )  # no shoulders
        extent = 1.1 * max((high - low)[1:].max(), 1e-6)
        pivot = tuple(((low + high) / 2).tolist())
        return Camera((size, size), 3.0 * size, 3.0 * extent, yaw, pitch, roll, pivot=pivot)

    def project(self, points: SurfacePoints, view: int = 0) -> np.ndarray:
        """(N, 2) pixels in a view's photo of points on the head."""
        return self.views[view].camera.project(points.positions(self.posed(view)))

    def named_points(self, view: int = 0) -> dict[str, tuple[float, float]]:
        """Pixels in a view's photo of the eye corners, the nose tip and so on. `fit` takes them as `pins`."""
        pixels = self.views[view].camera.project(
            anchors(self.model, "named").positions(self.posed(view).vertices)
        )
        return {name: (x, y) for name, (x, y) in zip(NAMED_POINTS, pixels.tolist(), strict=True)}

    def locate(self, pixels: np.ndarray, view: int = 0) -> SurfacePoints:
        """The points of the head at (N, 2) pixels of a view's photo. Off the head, the weights are NaN."""
        mesh, camera = self.posed(view), self.views[view].camera
        zoom = 1 / (_LOCATING_PIXEL * camera.scale)
        window = Window.around(camera.project(mesh.vertices), 1, zoom, camera.size)
        raster = GBuffer(mesh, camera, window).raster
        cells = np.floor(window.from_photo(np.nan_to_num(pixels, nan=-1e6))).astype(int)[:, ::-1]
        inside = ((cells >= 0) & (cells < window.shape)).all(axis=1)
        rows, columns = (cells * inside[:, None]).T
        faces = np.where(inside, raster.faces[rows, columns], -1)
        return SurfacePoints(
            faces.clip(0), np.where(faces[:, None] < 0, np.nan, raster.weights[rows, columns])
        )

    def save(self, path: StrPath) -> tuple[str, ...]:
        """Write GLB (rigged, in metres), OBJ, PLY, STL, or a `.safetensors` fit for `load_head`.

        Returns notes on what the format could not hold.
        """
        from shapelift.face.head.files import write_head

        return write_head(path, self)


@lru_cache(maxsize=2)
def _expression_basis(model: FaceModel, neutral: Mesh) -> np.ndarray:
    """Kept for the heads that `with_expression` derives, which share their neutral mesh."""
    return model.expression_basis_for(neutral.vertices)
