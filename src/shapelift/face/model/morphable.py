"""The morphable model.

Letters used throughout `face`: S shape, X expression and A albedo components; L landmarks.
Heads are in millimetres with +Y up, facing +Z, so that +X is the person's left.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath
from shapelift.core.mesh import Mesh, read_only
from shapelift.core.surface import SurfacePoints
from shapelift.face.model.controls import ARKIT
from shapelift.face.model.rig import JOINTS, Rig

SEGMENTS = ("eyes", "nose", "mouth", "rest")


class Region(IntEnum):
    """What a vertex is part of."""

    FACE = 0
    """Skin that photos show bare: from the upper forehead to under the jaw, in front of the ears."""
    HEAD = 1
    """All other skin: scalp, ears and neck."""
    EYES = 2
    TEETH = 3
    CAVITY = 4
    """The inside of the mouth, with the tongue, and of the eye sockets."""


def _no_basis() -> np.ndarray:
    return np.zeros((0, 0, 3), np.float32)


@dataclass(frozen=True, eq=False, repr=False)
class FaceModel:
    """Heads as a mean plus components. Each component is the change for one standard deviation."""

    mean: Mesh
    shape_basis: np.ndarray
    """(S, V, 3) float32, strongest first."""
    expression_basis: np.ndarray = field(default_factory=_no_basis)
    """(X, V, 3) float32. All coefficients at zero give the neutral face."""
    albedo_mean: np.ndarray | None = None
    """(V, 3) float32 sRGB from 0 to 1."""
    albedo_basis: np.ndarray = field(default_factory=_no_basis)
    """(A, V, 3) float32, strongest first."""
    controls: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Named expressions: the (X,) coefficients of each at full strength."""
    attributes: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Named traits, such as age: the change of the (S + A,) shape and albedo coefficients for one unit."""
    uv: np.ndarray | None = None
    """(U, 2) texture coordinates from 0 to 1 with v up. No two faces overlap."""
    uv_faces: np.ndarray | None = None
    """(F, 3) rows of `uv`."""
    regions: np.ndarray | None = None
    """(V,) uint8 `Region` of each vertex."""
    segments: np.ndarray | None = None
    """(V, 4) float32 share of each of `SEGMENTS` in each vertex; rows sum to 1."""
    levels: tuple[np.ndarray, ...] = ()
    """Coarser (F', 3) triangulations over some of the same vertices, coarsest first."""
    landmarks: Mapping[str, SurfacePoints] = field(default_factory=dict)
    """Where each scheme's points lie on `mean`. A point that the model lacks has NaN weights."""
    name: str = "model"
    info: Mapping[str, object] = field(default_factory=dict)
    """JSON values that stay with the file: credits, licence, how it was built."""
    rig: Rig | None = None
    """Joints and lids. With it, `controls` are `ARKIT`, one for each expression component."""
    subpopulation: np.ndarray | None = None
    """(1 + S, S) the mean and the covariance of the shape coefficients of the commonest kind of head. A fit
    takes this narrower prior unless the face speaks against it."""
    side_bias: np.ndarray | None = None
    """(S,) by how much the shape fitted to a three-quarter view differs from that to a front, on average."""
    hair_uv: np.ndarray | None = None
    """(2, 2) the lowest and highest corner of a part of the UV map that is kept free for a shell of hair."""

    def __post_init__(self) -> None:
        count, face_count = len(self.mean.vertices), len(self.mean.faces)
        for name in ("shape_basis", "expression_basis", "albedo_basis"):
            if len(getattr(self, name)) == 0:
                object.__setattr__(self, name, np.zeros((0, count, 3)))
            self._freeze(name, np.float32, (len(getattr(self, name)), count, 3))
        self._freeze("albedo_mean", np.float32, (count, 3))
        self._freeze("regions", np.uint8, (count,))
        self._freeze("segments", np.float32, (count, len(SEGMENTS)))
        self._freeze("uv_faces", np.int32, (face_count, 3))
        object.__setattr__(self, "levels", tuple(read_only(level, np.int32) for level in self.levels))
        tables = [(level, count, "a mesh level") for level in self.levels]
        tables += [(points.faces, face_count, f"scheme {name}") for name, points in self.landmarks.items()]
        if self.uv is not None and self.uv_faces is not None:
            self._freeze("uv", np.float64, (len(self.uv), 2))
            tables.append((self.uv_faces, len(self.uv), "uv_faces"))
        self._freeze("hair_uv", np.float64, (2, 2))
        for name in ("subpopulation", "side_bias"):
            if np.shape(getattr(self, name))[-1:] != (len(self.shape_basis),):
                object.__setattr__(self, name, None)  # it was for other components
        self._freeze("side_bias", np.float32, (len(self.shape_basis),))
        self._freeze("subpopulation", np.float32, (1 + len(self.shape_basis), len(self.shape_basis)))
        if rig := self.rig:
            sizes = (rig.weights.shape, rig.lids.shape, rig.lips.shape, len(self.expression_basis))
            if sizes != ((count, len(JOINTS)), (count,), (count,), len(ARKIT)):
                raise ShapeliftError("the model's rig is for another mesh. Build the model again.")
            tables += [
                (rows, count, "the rig") for rows in (rig.joint_vertices, rig.margin_vertices, rig.gauges)
            ]
        for indices, limit, name in tables:
            if indices.size and not 0 <= indices.min() <= indices.max() < limit:
                raise ShapeliftError(f"{name} of the model points outside its mesh. Build the model again.")

    def _freeze(self, name: str, dtype: type, shape: tuple[int, ...]) -> None:
        if getattr(self, name) is None:
            return
        array = read_only(getattr(self, name), dtype)
        if array.shape != shape:
            raise ShapeliftError(f"the model's {name} has shape {array.shape}, but its mesh needs {shape}.")
        if not np.isfinite(array).all():
            raise ShapeliftError(f"the model's {name} holds NaN or infinity. Build the model again.")
        object.__setattr__(self, name, array)

    def __repr__(self) -> str:
        sizes = (len(self.shape_basis), len(self.expression_basis), len(self.albedo_basis))
        return "FaceModel({!r}, {:,} vertices, {} shape, {} expression, {} albedo components)".format(
            self.name, len(self.mean.vertices), *sizes
        )

    def vertices(self, shape: np.ndarray | None = None, expression: np.ndarray | None = None) -> np.ndarray:
        """(V, 3) positions for leading (S,) and (X,) coefficients; the others count as zero."""
        return (
            self.mean.vertices + combine(shape, self.shape_basis) + combine(expression, self.expression_basis)
        )

    def albedo(self, coefficients: np.ndarray | None = None) -> np.ndarray:
        """(V, 3) sRGB colours for leading (A,) coefficients; grey if the model has no albedo."""
        mean = np.float32(0.7) if self.albedo_mean is None else self.albedo_mean
        return np.clip(mean + combine(coefficients, self.albedo_basis), 0, 1)

    def in_region(self, *regions: Region) -> np.ndarray:
        """(V,) mask. A model that names no regions is all face."""
        labels = np.zeros(len(self.mean.vertices)) if self.regions is None else self.regions
        return np.isin(labels, regions)

    @cached_property
    def control_matrix(self) -> np.ndarray:
        """(C, X) the values of `controls`."""
        rows = np.array(list(self.controls.values()), np.float64)
        return read_only(rows.reshape(len(self.controls), len(self.expression_basis)))

    def expression_basis_for(self, vertices: np.ndarray) -> np.ndarray:
        """(X, V, 3) `expression_basis` as it is on the neutral head with these (V, 3) vertices."""
        if self.rig is None or not self.controls:
            return self.expression_basis
        basis = self.rig.articulate(vertices)
        basis /= self.control_matrix.diagonal().astype(np.float32)[:, None, None]
        growths = self.rig.sizes(vertices) / self.rig.sizes(self.mean.vertices)
        for component, muscles, growth in zip(basis, self._muscle_fields, growths.tolist(), strict=True):
            component += growth * muscles
        return basis

    def control_offsets(self, vertices: np.ndarray) -> np.ndarray:
        """(C, V, 3) the movement of that head's vertices under each of `controls` at full strength."""
        return np.tensordot(self.control_matrix.astype(np.float32), self.expression_basis_for(vertices), 1)

    @cached_property
    def _muscle_fields(self) -> np.ndarray:
        assert self.rig is not None
        strengths = self.control_matrix.diagonal().astype(np.float32)[:, None, None]
        return self.expression_basis - self.rig.articulate(self.mean.vertices) / strengths

    def save(self, path: StrPath) -> tuple[str, ...]:
        """Write a `.safetensors` file, which `load_model` opens."""
        from shapelift.face.model.files import native

        native.write(path, self)
        return ()


def combine(coefficients: np.ndarray | None, basis: np.ndarray) -> np.ndarray:
    """The sum of the leading components of a (K, ...) basis, weighted by `coefficients`."""
    weights = np.asarray(() if coefficients is None else coefficients, basis.dtype)
    if len(weights) > len(basis):
        raise ShapeliftError(f"{len(weights)} coefficients were given for {len(basis)} components.")
    return np.tensordot(weights, basis[: len(weights)], 1)


def at_vertices(faces: np.ndarray, vertices: np.ndarray) -> SurfacePoints:
    """The given (L,) vertices as points on (F, 3) faces."""
    slots = np.zeros(faces.max() + 1, np.int64)
    slots[faces.ravel()] = np.arange(faces.size)
    return SurfacePoints(slots[vertices] // 3, np.eye(3)[slots[vertices] % 3])
