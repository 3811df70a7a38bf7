"""What a mesh file holds."""

from dataclasses import dataclass, field, fields, replace
from functools import partial

import numpy as np

from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files.colors import sample_texture, to_linear, to_srgb
from shapelift.core.mesh_files.material_maps import Finish
from shapelift.core.surface import SurfacePoints


@dataclass(frozen=True, eq=False, repr=False)
class MeshFile(Mesh):
    """A mesh with its colours and data, in its file's own order, the P polygons cut into F triangles.

    Colours are sRGB. What shows is the texture if there is one, else the vertices' colours, else the faces'.
    """

    vertices: np.ndarray = field(init=False)
    faces: np.ndarray = field(init=False)
    mesh: Mesh
    """The shape alone."""
    polygon_sizes: np.ndarray | None = None
    """(P,) corners of each polygon, which gave that many triangles less two; None if all are triangles."""
    vertex_colors: np.ndarray | None = None
    """(V, 3) from 0 to 1."""
    face_colors: np.ndarray | None = None
    """(F, 3) from 0 to 1."""
    uv: np.ndarray | None = None
    """(U, 2) texture coordinates with v up. The texture repeats."""
    uv_faces: np.ndarray | None = None
    """(F, 3) rows of `uv`."""
    texture: np.ndarray | None = None
    """(H, W, 3) uint8. A file's several materials are packed into this one picture."""
    vertex_properties: dict[str, np.ndarray] = field(default_factory=dict)
    """Named (V,) or (V, C) arrays."""
    face_properties: dict[str, np.ndarray] = field(default_factory=dict)
    """Named (P,) or (P, C) arrays."""
    material_maps: dict[str, np.ndarray] = field(default_factory=dict)
    """(H, W, 3) uint8 pictures over the same `uv`, such as "normal", "emission", "opacity" and "orm"
    (occlusion, roughness and metalness). One of a single texel is a constant, and needs no `uv`."""
    map_uv: dict[str, np.ndarray] = field(default_factory=dict)
    """(F, 3, 2) for those maps that have texture coordinates of their own."""
    finishes: tuple[Finish, ...] = (Finish(),)
    """What else its materials differ in, as glass does from a frame."""
    face_finishes: np.ndarray | None = None
    """(F,) indices into `finishes`; None if there is one."""
    shading_normals: np.ndarray | None = None
    """(V, 3) the file's own, kept only where a normal map is relative to them."""
    tinted: bool = False
    """Whether the vertices' colours multiply the texture, as in glTF."""
    notes: tuple[str, ...] = ()
    """What the file had that is not here."""

    def __post_init__(self) -> None:
        mesh = self.mesh.mesh if isinstance(self.mesh, MeshFile) else self.mesh
        for name, value in (("mesh", mesh), ("vertices", mesh.vertices), ("faces", mesh.faces)):
            object.__setattr__(self, name, value)

    def __reduce__(self) -> tuple:
        return partial(MeshFile, **{f.name: getattr(self, f.name) for f in fields(self) if f.init}), ()

    @property
    def polygon_count(self) -> int:
        return len(self.faces if self.polygon_sizes is None else self.polygon_sizes)

    @property
    def face_polygons(self) -> np.ndarray:
        """(F,) the polygon that each triangle came from."""
        polygons = np.arange(self.polygon_count)
        return (
            polygons if self.polygon_sizes is None else polygons.repeat(np.maximum(self.polygon_sizes - 2, 0))
        )

    @property
    def is_textured(self) -> bool:
        return self.texture is not None and self.uv is not None and self.uv_faces is not None

    @property
    def is_colored(self) -> bool:
        return self.is_textured or self.vertex_colors is not None or self.face_colors is not None

    @property
    def finish_numbers(self) -> np.ndarray:
        """(F,) `face_finishes`, also where there is only one."""
        return np.zeros(len(self.faces), int) if self.face_finishes is None else self.face_finishes

    def with_uv_of(self, kind: str) -> "MeshFile":
        """The mesh with the texture coordinates that one of its maps uses as `uv`."""
        if kind not in self.map_uv:
            return self
        uv, uv_faces = indexed_uv(self.map_uv[kind])
        return replace(self, uv=uv, uv_faces=uv_faces)

    def colors_at(self, points: SurfacePoints) -> np.ndarray | None:
        """(N, 3) the colour that shows at each point, from 0 to 1; None if the mesh has no colour."""
        if self.texture is not None and self.uv is not None and self.uv_faces is not None:
            colors = sample_texture(self.texture, points.interpolate(self.uv_faces, self.uv))
            if self.tinted and self.vertex_colors is not None:
                return to_srgb(
                    to_linear(colors) * points.interpolate(self.faces, to_linear(self.vertex_colors))
                )
            return colors
        if self.vertex_colors is not None:
            return points.interpolate(self.faces, self.vertex_colors)
        return None if self.face_colors is None else self.face_colors[points.faces]


def indexed_uv(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct (U, 2) coordinates among (F, 3, 2) `corners`, and their (F, 3) rows."""
    uv, rows = np.unique(corners.reshape(-1, 2) @ (1, 1j), return_inverse=True)
    return np.column_stack([uv.real, uv.imag]), rows.reshape(-1, 3)


def as_content(mesh: Mesh) -> MeshFile:
    return mesh if isinstance(mesh, MeshFile) else MeshFile(mesh)
