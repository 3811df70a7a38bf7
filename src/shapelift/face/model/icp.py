"""Point-to-plane ICP of a morphable model: Gauss-Newton steps over shape, expression and pose."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.spatial.transform import Rotation

from shapelift.face.model.least_squares import cauchy, gauss_newton_step
from shapelift.face.model.morphable import FaceModel
from shapelift.face.model.schemes import Anchors

_POSE = 7  # turn, shift and log scale
_OUTLIER_SIGMAS = 2.5


@dataclass(frozen=True, eq=False)
class Similarity:
    scale: float
    rotation: np.ndarray
    shift: np.ndarray

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return points @ (self.scale * self.rotation.T) + self.shift

    def undo(self, points: np.ndarray) -> np.ndarray:
        return (points - self.shift) @ (self.rotation / self.scale)


def best_similarity(source: np.ndarray, target: np.ndarray, weights: np.ndarray | None = None) -> Similarity:
    """The least-squares similarity from (N, 3) `source` to `target` (Umeyama 1991)."""
    weights = np.ones(len(source)) if weights is None else weights
    here, there = np.average(source, 0, weights), np.average(target, 0, weights)
    u, values, vt = np.linalg.svd((target - there).T * weights @ (source - here))
    signs = np.array([1, 1, np.sign(np.linalg.det(u @ vt))])
    scale, rotation = values @ signs / (weights @ ((source - here) ** 2).sum(axis=1)), u * signs @ vt
    return Similarity(float(scale), rotation, there - scale * rotation @ here)


@dataclass(frozen=True, eq=False)
class Placement:
    """How a head stands in one scan or picture."""

    pose: Similarity
    expression: np.ndarray
    """(X,) coefficients."""
    expression_sigma: float = 1.0


@dataclass(frozen=True, eq=False)
class Planes:
    """N demands, each that a surface point lie on a plane."""

    points: Anchors
    targets: np.ndarray
    """(N, 3) a point of each plane."""
    normals: np.ndarray
    """(N, 3) unit normals over the standard deviation of the distance."""

    @classmethod
    def pinning(cls, points: Anchors, targets: np.ndarray, sigma: np.ndarray) -> "Planes":
        """Hold each point to its target along the first D axes, given (N, D) standard deviations."""
        rows, axes = np.nonzero(np.isfinite(sigma))
        pinned = Anchors(points.vertices[rows], points.weights[rows])
        return cls(pinned, targets[rows], np.eye(3)[axes] / sigma[rows, axes, None])

    @classmethod
    def joined(cls, parts: Sequence["Planes"]) -> "Planes":
        columns = ((each.points.vertices, each.points.weights, each.targets, each.normals) for each in parts)
        vertices, weights, targets, normals = map(np.vstack, zip(*columns, strict=True))
        return cls(Anchors(vertices, weights), targets, normals)


class PointToPlaneIcp:
    """Takes steps for one model, under its Gaussian prior and a Cauchy loss."""

    def __init__(self, model: FaceModel) -> None:
        self.model = model
        components = np.concatenate([model.shape_basis, model.expression_basis])
        self._basis = np.ascontiguousarray(components.reshape(len(components), -1).T)  # (3 V, S + X)

    def step(
        self,
        shape: np.ndarray,
        placements: Sequence[Placement],
        demands: Sequence[Planes],
        *,
        shape_sigma: float = 1.0,
        robust: bool = True,
    ) -> tuple[np.ndarray, list[Placement]]:
        """Better (S,) coefficients of the one shape that all `placements` share, and better placements."""
        shared, own = len(shape), len(self.model.expression_basis) + _POSE
        precision, values = [np.full(shared, shape_sigma**-2)], [shape]
        for each in placements:
            precision += [np.full(own - _POSE, each.expression_sigma**-2), np.full(_POSE, 1e-6)]
            values += [each.expression, np.zeros(_POSE)]
        hessian, gradient = (
            np.diag(np.concatenate(precision)),
            np.concatenate(precision) * np.concatenate(values),
        )
        for index, (placement, planes) in enumerate(zip(placements, demands, strict=True)):
            jacobian, residuals = self._linearize(shape, placement, planes)
            if robust:
                weights = np.sqrt(cauchy(residuals**2, _OUTLIER_SIGMAS)[1])
                jacobian, residuals = jacobian * weights[:, None], residuals * weights
            columns = np.r_[:shared, shared + index * own : shared + (index + 1) * own]
            hessian[np.ix_(columns, columns)] += jacobian.T @ jacobian
            gradient[columns] += residuals @ jacobian
        change = gauss_newton_step(np.zeros(len(gradient)), gradient, hessian)
        moves = change[shared:].reshape(-1, own)
        return shape + change[:shared], [_moved(*pair) for pair in zip(placements, moves, strict=True)]

    def _linearize(
        self, shape: np.ndarray, placement: Placement, planes: Planes
    ) -> tuple[np.ndarray, np.ndarray]:
        """The (N, S + X + 7) Jacobian and (N,) residuals."""
        pose, count = placement.pose, len(planes.targets)
        pulled = pose.scale * planes.normals @ pose.rotation  # the normals as the unposed head sees them
        columns = 3 * planes.points.vertices[:, :, None] + np.arange(3)
        entries = (planes.points.weights[:, :, None] * pulled[:, None]).astype(np.float32)
        picker = sparse.csr_array(
            (entries.ravel(), columns.ravel(), 9 * np.arange(count + 1)), (count, len(self._basis))
        )
        points = planes.points.positions(self.model.vertices(shape, placement.expression))
        growth = np.einsum("ni,ni->n", points, pulled)
        jacobian = np.column_stack([picker @ self._basis, np.cross(points, pulled), pulled, growth])
        return jacobian, np.einsum("ni,ni->n", pose(points) - planes.targets, planes.normals)


def _moved(placement: Placement, change: np.ndarray) -> Placement:
    pose, turn, shift = placement.pose, Rotation.from_rotvec(change[-7:-4]).as_matrix(), change[-4:-1]
    moved = Similarity(pose.scale * float(np.exp(change[-1])), pose.rotation @ turn, pose(shift))
    return replace(placement, pose=moved, expression=placement.expression + change[:-_POSE])
