"""Noticing that a mesh does not stand as the training meshes did: files differ in which axis is up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from shapelift.mesh.learning.augmentation import QUARTER_TURNS, random_turn
from shapelift.mesh.learning.surfaces import Surface

_TURNS_OF_EACH = 8
_SHRINKAGE, _LEAST_VARIANCE = 0.1, 1e-4
# Squared Mahalanobis distances. A mesh is amiss if some turn brings it nearer by so much, and so many times.
_LEAST_GAIN, _LEAST_RATIO = 12.0, 2.5
_SURER = 0.8  # of the network's doubt on the mesh as it came


@dataclass(frozen=True)
class Attitude:
    """A Gaussian model of the training meshes' extent, area seen and skew along each axis."""

    mean: Sequence[float]
    precision: Sequence[Sequence[float]]

    @classmethod
    def of(cls, surfaces: Sequence[Surface], rotation: str) -> "Attitude":
        rng, turns = np.random.default_rng(0), 1 if rotation == "none" else _TURNS_OF_EACH
        stances = np.array(
            [_stance(turned(each, random_turn(rotation, rng))) for each in surfaces for _ in range(turns)]
        )
        covariance = np.cov(stances.T)
        ridge = (_SHRINKAGE + 1 / len(surfaces)) * covariance.diagonal() + _LEAST_VARIANCE
        return cls(stances.mean(axis=0).tolist(), np.linalg.inv(covariance + np.diag(ridge)).tolist())

    def correction(self, surface: Surface, doubt_of: Callable[[Surface], float]) -> np.ndarray | None:
        """(3, 3) a quarter turn after which the shape is much more usual and the network surer, if any."""
        stance = _stance(surface).reshape(3, 3)
        others = [np.concatenate([*stance[:2] @ abs(turn.T), turn @ stance[2]]) for turn in QUARTER_TURNS]
        offsets = np.array([stance.ravel(), *others]) - self.mean
        own, *distances = ((offsets @ self.precision) * offsets).sum(axis=1)
        turns = QUARTER_TURNS[np.array(distances) < min(own - _LEAST_GAIN, own / _LEAST_RATIO)]
        doubts = [doubt_of(turned(surface, turn)) for turn in turns]
        return turns[np.argmin(doubts)] if doubts and min(doubts) < _SURER * doubt_of(surface) else None


def turned(surface: Surface, turn: np.ndarray | None) -> Surface:
    return (
        surface if turn is None else replace(surface, vertices=surface.vertices @ turn.T.astype(np.float32))
    )


def described(turn: np.ndarray) -> str:
    """Such as "x, z, -y": the mesh's own axes that take the places of x, y and z."""
    return ", ".join("-" * bool(row.sum() < 0) + "xyz"[abs(row).argmax()] for row in turn)


def _stance(surface: Surface) -> np.ndarray:
    spreads, seen, skews = surface.triangles(surface.vertices).stance()
    return np.concatenate([spreads, seen, skews / np.exp(1.5 * spreads)])
