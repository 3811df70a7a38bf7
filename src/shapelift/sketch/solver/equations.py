"""The kinds of equation that constraints are made of, each with its derivative.

The unknowns are one vector of "slots". An equation reads four operands a, b, c and d, each a point (two
slots) or a number (one), and has a `value` and a `factor`. Every residual is a length.
"""

import math
from typing import NamedTuple

import numpy as np

from shapelift.core.jit import kernel

DIFFERENCE = 0
"""a - b = value, for numbers."""
MIDDLE = 1
"""a - (b + c) / 2 = value, for numbers."""
DISTANCE = 2
"""|ab| - c - factor d = value, where c and d are radii."""
EQUAL_LENGTH = 3
"""|ab| - |cd| = value."""
ACROSS = 4
"""Point c lies factor d + value to the left of line ab, where d is a radius."""
MIDDLE_ACROSS = 5
"""The middle of cd lies `value` to the left of line ab."""
ALONG = 6
"""cd, projected on ab, has the length `value`."""
ANGLE = 7
"""cd is turned from ab by `value` radians; `factor` is the length that makes the residual one too."""
SLANT = 8
"""As ANGLE, but either direction of cd will do."""
ON_ELLIPSE = 9
"""Point d is on the ellipse about a with axes ab and ac, enlarged by the share `value`; `factor` as above."""

POINT_OPERANDS = np.array([0, 0, 2, 4, 3, 4, 4, 4, 4, 4])
"""For each kind, how many operands, from the first, are points."""


class Equations(NamedTuple):
    """R equations. Slot 0 is always zero, and stands wherever an operand has no second slot or is unused."""

    kinds: np.ndarray
    """(R,) int64."""
    columns: np.ndarray
    """(R, 8) int64: the slots of ax, ay, bx, by, cx, cy, dx and dy."""
    values: np.ndarray
    factors: np.ndarray

    def select(self, rows: np.ndarray) -> "Equations":
        return Equations(*(array[rows] for array in self))

    def joined(self, other: "Equations") -> "Equations":
        return Equations(*map(np.concatenate, zip(self, other, strict=True)))

    def at(self, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (R,) residuals, and their (R, 8) derivatives by `columns`."""
        count = len(self.kinds)
        residuals, gradients, offsets = np.empty(count), np.empty((count, 8)), np.zeros((count, 8))
        evaluate(*self, offsets, slots, np.arange(count), residuals, gradients)
        return residuals, gradients

    def present_values(self, slots: np.ndarray) -> np.ndarray:
        """The values with which every equation would hold as things are."""
        return self.values + self.at(slots)[0] / np.where(self.kinds >= ANGLE, self.factors, 1.0)


@kernel
def evaluate(
    kinds: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    factors: np.ndarray,
    offsets: np.ndarray,
    unknowns: np.ndarray,
    rows: np.ndarray,
    residuals: np.ndarray,
    gradients: np.ndarray,
) -> float:
    """Fill in `rows` of the last two arrays, and return the sum of squared residuals.

    Operands are `unknowns[columns] + offsets`, so that merged slots can share one unknown.
    """
    cost = 0.0
    for row in rows:
        kind, factor = kinds[row], factors[row]
        for place in range(8):
            gradients[row, place] = unknowns[columns[row, place]] + offsets[row, place]
        ax, ay, bx, by = gradients[row, 0], gradients[row, 1], gradients[row, 2], gradients[row, 3]
        cx, cy, dx, dy = gradients[row, 4], gradients[row, 5], gradients[row, 6], gradients[row, 7]
        # u and w are the directions of ab and cd; a vector of no length is given that of the x axis.
        ab, cd = math.sqrt((bx - ax) ** 2 + (by - ay) ** 2), math.sqrt((dx - cx) ** 2 + (dy - cy) ** 2)
        per_ab, per_cd = 1 / ab if ab > 0 else 0.0, 1 / cd if cd > 0 else 0.0
        ux, uy = (bx - ax) * per_ab + (ab == 0), (by - ay) * per_ab
        wx, wy = (dx - cx) * per_cd + (cd == 0), (dy - cy) * per_cd
        residual = -values[row]
        if kind == DIFFERENCE:
            residual += ax - bx
            gradient = (1.0, 0.0, -1.0, 0.0, 0.0, 0.0, 0.0, 0.0)
        elif kind == MIDDLE:
            residual += ax - (bx + cx) / 2
            gradient = (1.0, 0.0, -0.5, 0.0, -0.5, 0.0, 0.0, 0.0)
        elif kind == DISTANCE:
            residual += ab - cx - factor * dx
            gradient = (-ux, -uy, ux, uy, -1.0, 0.0, -factor, 0.0)
        elif kind == EQUAL_LENGTH:
            residual += ab - cd
            gradient = (-ux, -uy, ux, uy, wx, wy, -wx, -wy)
        elif kind == ACROSS:
            share = (ux * (cx - ax) + uy * (cy - ay)) * per_ab
            residual += ux * (cy - ay) - uy * (cx - ax) - factor * dx
            gradient = ((1 - share) * uy, (share - 1) * ux, share * uy, -share * ux, -uy, ux, -factor, 0.0)
        elif kind == MIDDLE_ACROSS:
            mx, my = (cx + dx) / 2 - ax, (cy + dy) / 2 - ay
            share, nx, ny = (ux * mx + uy * my) * per_ab, -uy / 2, ux / 2
            residual += ux * my - uy * mx
            gradient = ((1 - share) * uy, (share - 1) * ux, share * uy, -share * ux, nx, ny, nx, ny)
        elif kind == ALONG:
            lever = (ux * (dy - cy) - uy * (dx - cx)) * per_ab
            residual += ux * (dx - cx) + uy * (dy - cy)
            gradient = (lever * uy, -lever * ux, -lever * uy, lever * ux, -ux, -uy, ux, uy)
        elif kind == ON_ELLIPSE:
            # ad = s ab + t ac, and (s, t) is to lie on the unit circle.
            px, py, qx, qy = bx - ax, by - ay, cx - ax, cy - ay
            area = px * qy - py * qx + 1e-300
            s, t = ((dx - ax) * qy - (dy - ay) * qx) / area, ((dy - ay) * px - (dx - ax) * py) / area
            reach = math.sqrt(s * s + t * t) + 1e-300
            nx, ny = factor * (s * qy - t * py) / area / reach, factor * (t * px - s * qx) / area / reach
            residual = factor * (residual + reach - 1)
            gradient = ((s + t - 1) * nx, (s + t - 1) * ny, -s * nx, -s * ny, -t * nx, -t * ny, nx, ny)
        else:
            period = math.tau if kind == ANGLE else math.pi
            residual += math.atan2(ux * wy - uy * wx, ux * wx + uy * wy)
            residual = factor * (residual - period * math.floor(residual / period + 0.5))
            s, t = factor * per_ab, factor * per_cd
            gradient = (-s * uy, s * ux, s * uy, -s * ux, t * wy, -t * wx, -t * wy, t * wx)
        for place in range(8):
            gradients[row, place] = gradient[place]
        residuals[row] = residual
        cost += residual * residual
    return cost
