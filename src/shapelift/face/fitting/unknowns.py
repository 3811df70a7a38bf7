"""The vector of unknowns, and the chain rule from surface points back to it.

It holds shape and albedo, which all views share, and then each view's expression, camera and light.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from shapelift.core.jit import fast_kernel
from shapelift.core.mesh import Mesh
from shapelift.face.model.anatomy import anatomy_of
from shapelift.face.model.morphable import FaceModel
from shapelift.face.rendering.camera import Camera
from shapelift.face.rendering.light import LIGHT_SIZE, Light

_MOST_SHAPE, _MOST_EXPRESSION, _MOST_ALBEDO = 160, 64, 80  # a photo says nothing about later components

# A camera's unknowns: yaw, pitch and roll in radians, its offset, and the logarithms of its scale and
# its distance. Scale and distance are nearly independent, where focal length and distance are not.
YAW, PITCH, ROLL, RIGHT, UP, LOG_SCALE, LOG_DISTANCE = range(7)
CAMERA_SIZE = 7


class Bases:
    """A model's components, arranged so that all of a vertex's lie together in memory."""

    def __init__(self, model: FaceModel, most_shape: int = _MOST_SHAPE) -> None:
        anatomy = anatomy_of(model)
        self.model, self.mean = model, np.array(model.mean.vertices)
        self.pivot = tuple((anatomy.origin + anatomy.size * np.array([0, -25, -10])).tolist())
        self.expressions = np.eye(len(model.expression_basis))[:_MOST_EXPRESSION]
        """(E, X) the model's coefficients for each expression unknown: its controls, if it has any."""
        if model.controls:
            self.expressions = model.control_matrix
        self.moves = self.arranged(model.expression_basis)
        """(V, 3, E) on the mean."""
        self.shape = _by_vertex(model.shape_basis[:most_shape])
        """(V, 3, S)."""
        self.albedo_mean = np.array(anatomy.albedo[0], np.float64)
        self.albedo = _by_vertex(anatomy.albedo[1][:_MOST_ALBEDO])
        """(V, 3, A)."""

    def arranged(self, expression_basis: np.ndarray) -> np.ndarray:
        """(V, 3, E) moves for each expression unknown, from (X, V, 3) components."""
        flat = expression_basis.reshape(len(expression_basis), self.mean.size)
        return (flat.T @ self.expressions.T.astype(np.float32)).reshape(len(self.mean), 3, -1)


@lru_cache(maxsize=2)
def bases_of(model: FaceModel) -> Bases:
    return Bases(model)


def _by_vertex(basis: np.ndarray) -> np.ndarray:
    return np.array(basis.transpose(1, 2, 0), np.float32, order="C")


class Layout:
    """The indices of each kind of unknown, for photos of the given sizes."""

    def __init__(self, bases: Bases, sizes: list[tuple[int, int]]) -> None:
        self.bases, self.sizes = bases, sizes
        self.moves = bases.moves
        """(V, 3, E) for each expression unknown, on the shape that `follow` was last given."""
        counts = [bases.shape.shape[2], bases.albedo.shape[2]]
        counts += [len(bases.expressions), CAMERA_SIZE, LIGHT_SIZE] * len(sizes)
        self.size = sum(counts)
        self.shape, self.albedo, *rest = np.split(np.arange(self.size), np.cumsum(counts)[:-1])
        self.expression, self.camera, self.light = rest[0::3], rest[1::3], rest[2::3]

    def follow(self, vector: np.ndarray) -> None:
        """Fit the rig to the shape in `vector`, so that a full blink shuts these eyes."""
        model = self.bases.model
        if model.rig:
            self.moves = self.bases.arranged(model.expression_basis_for(model.vertices(vector[self.shape])))


@dataclass(frozen=True)
class Components:
    """How many of the leading components take part."""

    shape: int
    albedo: int


class State:
    """One view of the head that a vector of unknowns describes."""

    def __init__(self, layout: Layout, vector: np.ndarray, view: int) -> None:
        self.layout, self.bases, self.view = layout, layout.bases, view
        self.expression = vector[layout.expression[view]].astype(np.float32)
        self.shape = vector[layout.shape].astype(np.float32)
        self.albedo = vector[layout.albedo].astype(np.float32)
        self.light = Light.from_vector(vector[layout.light[view]])
        yaw, pitch, roll, right, up, log_scale, log_distance = vector[layout.camera[view]].tolist()
        self.camera = Camera(
            layout.sizes[view],
            math.exp(log_scale + log_distance),
            math.exp(log_distance),
            math.degrees(yaw),
            math.degrees(pitch),
            math.degrees(roll),
            (right, up),
            self.bases.pivot,
        )

    def mesh(self, faces: np.ndarray) -> Mesh:
        size = self.bases.mean.size
        offsets = self.bases.shape.reshape(size, -1) @ self.shape
        offsets += self.layout.moves.reshape(size, -1) @ self.expression
        return Mesh(self.bases.mean + offsets.reshape(-1, 3), faces)

    def corners(self, triangles: np.ndarray) -> np.ndarray:
        """(N, 3, 3) positions in the camera's frame of the vertices of (N, 3) triangles."""
        corners = _evaluate(self.bases.mean, self.bases.shape, self.shape, triangles)
        _add_components(self.layout.moves, self.expression, triangles, corners)
        return self.camera.to_camera(corners)

    def corner_albedo(self, triangles: np.ndarray) -> np.ndarray:
        return _evaluate(self.bases.albedo_mean, self.bases.albedo, self.albedo, triangles)

    def jacobian(
        self,
        components: Components,
        triangles: np.ndarray,
        corners: np.ndarray,
        by_corners: np.ndarray,
        by_zoom: np.ndarray,
        by_color: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The (N, R, P) derivatives of R residuals on each triangle, and the (P,) unknowns they are by.

        Given are the derivatives by the corners (N, R, 3, 3), by the logarithm of the focal length (N, R)
        and, for colours, by the triangle's mean albedo (N, R, 3) and by the light (N, R, 24).
        """
        layout, view, camera = self.layout, self.view, self.camera
        groups = [layout.expression[view], layout.shape[: components.shape], layout.camera[view]]
        if by_color:
            groups += [layout.albedo[: components.albedo], layout.light[view]]
        ends = np.cumsum([len(group) for group in groups]).tolist()
        jacobian = np.zeros((*by_zoom.shape, ends[-1]), np.float32)
        by_vertices = (
            (by_corners.reshape(-1, 3) @ camera.rotation).astype(np.float32).reshape(by_corners.shape)
        )
        _chain(triangles, by_vertices, layout.moves, 0, ends[0], jacobian)
        _chain(triangles, by_vertices, self.bases.shape, ends[0], ends[1], jacobian)

        force, torque = np.zeros((*by_zoom.shape, 3)), np.zeros((*by_zoom.shape, 3))
        _resultants(corners - camera.translation, by_corners, force, torque)
        roll = math.radians(camera.roll)
        axes = np.array([camera.rotation[:, 1], (math.cos(roll), math.sin(roll), 0), (0, 0, 1)])
        by_camera = jacobian[..., ends[1] : ends[2]]
        by_camera[..., : ROLL + 1] = (torque.reshape(-1, 3) @ axes.T).reshape(torque.shape)
        by_camera[..., RIGHT : UP + 1] = force[..., :2]
        by_camera[..., LOG_SCALE] = by_zoom
        by_camera[..., LOG_DISTANCE] = by_zoom - camera.distance * force[..., 2]
        if by_color:
            by_albedo = (by_color[0] / 3).astype(np.float32)[:, :, None].repeat(3, axis=2)
            _chain(triangles, by_albedo, self.bases.albedo, ends[2], ends[3], jacobian)
            jacobian[..., ends[3] :] = by_color[1]
        return jacobian, np.concatenate(groups)


def _evaluate(mean: np.ndarray, basis: np.ndarray, weights: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    values = mean[triangles]
    _add_components(basis, weights, triangles, values)
    return values


@fast_kernel
def _add_components(
    basis: np.ndarray, weights: np.ndarray, triangles: np.ndarray, values: np.ndarray
) -> None:
    for n in range(len(triangles)):
        for corner in range(3):
            for axis in range(3):
                components, total = basis[triangles[n, corner], axis], np.float32(0)
                for k in range(len(weights)):
                    total += components[k] * weights[k]
                values[n, corner, axis] += total


@fast_kernel
def _chain(
    triangles: np.ndarray, slopes: np.ndarray, basis: np.ndarray, start: int, end: int, jacobian: np.ndarray
) -> None:
    """Add to columns `start` to `end` the (N, R, 3, 3) slopes times each corner's leading components."""
    for n in range(len(triangles)):
        for corner in range(3):
            vertex = triangles[n, corner]
            along_x, along_y, along_z = basis[vertex, 0], basis[vertex, 1], basis[vertex, 2]
            for r in range(slopes.shape[1]):
                x, y, z = slopes[n, r, corner, 0], slopes[n, r, corner, 1], slopes[n, r, corner, 2]
                row = jacobian[n, r, start:end]
                for k in range(len(row)):
                    row[k] += x * along_x[k] + y * along_y[k] + z * along_z[k]


@fast_kernel
def _resultants(arms: np.ndarray, slopes: np.ndarray, force: np.ndarray, torque: np.ndarray) -> None:
    """The slopes' sum and moment over the corners: the derivatives by a shift and by a turn."""
    for n in range(len(arms)):
        for r in range(slopes.shape[1]):
            for corner in range(3):
                for i in range(3):
                    j, k = (i + 1) % 3, (i + 2) % 3
                    force[n, r, i] += slopes[n, r, corner, i]
                    torque[n, r, i] += (
                        arms[n, corner, j] * slopes[n, r, corner, k]
                        - arms[n, corner, k] * slopes[n, r, corner, j]
                    )
