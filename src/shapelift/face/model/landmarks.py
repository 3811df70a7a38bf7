"""Points observed in a picture."""

from dataclasses import dataclass, replace

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.mesh import read_only


@dataclass(frozen=True, eq=False)
class Landmarks:
    """One face's L points in pixels, y down. The top left pixel's centre is at (0.5, 0.5)."""

    scheme: str
    """Which points these are: "ibug68", "mediapipe478", "webmorph189", "named" or "dense"."""
    points: np.ndarray
    """(L, 2) float64; NaN where a point was not observed."""
    sigma: np.ndarray | None = None
    """(L,) standard deviation of each coordinate in pixels; None for what is usual in the scheme."""

    def __post_init__(self) -> None:
        points = read_only(self.points, np.float64)
        if points.shape[1:] != (2,):
            raise ShapeliftError(f"landmarks need (L, 2) points, not {points.shape}.")
        object.__setattr__(self, "points", points)
        if self.sigma is not None:
            object.__setattr__(self, "sigma", read_only(np.broadcast_to(self.sigma, len(points)), np.float64))

    @property
    def known(self) -> np.ndarray:
        """(L,) mask of the observed points."""
        return np.isfinite(self.points).all(axis=1)

    @property
    def box(self) -> np.ndarray:
        """(2, 2) lowest and highest coordinates."""
        points = self.points[self.known]
        return np.array([points.min(axis=0), points.max(axis=0)])

    def scaled(self, factor: float, shift: np.ndarray | float = 0.0) -> "Landmarks":
        """The same points in a picture enlarged by `factor`, then moved by `shift` pixels."""
        sigma = None if self.sigma is None else self.sigma * factor
        return replace(self, points=self.points * factor + shift, sigma=sigma)
