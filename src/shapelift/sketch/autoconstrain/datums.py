"""The parts in a drawing, and the corners that each is measured from."""

from dataclasses import dataclass

import numpy as np

from shapelift.sketch.document.entities import CENTER, Layout, first_linked
from shapelift.sketch.geometry.shapes import LINE

_MOST_PARTS = 1000
_OVERHANG = 0.02
"""As a share of a part's size, how far its features may stick out of it."""


@dataclass(frozen=True, eq=False)
class Part:
    """An outline with all that lies within its box."""

    prefix: str
    """Of the names of its overall sizes."""
    size: complex
    points: np.ndarray
    """Its elements that are points."""
    corners: np.ndarray
    """Those of them that dimensions may start from."""


def find_parts(layout: Layout, vertices: np.ndarray) -> tuple[list[Part], Part]:
    """The parts, largest first, and the whole drawing as one more. Holes in nothing belong only to that."""
    ends = np.flatnonzero(layout.is_end & ~layout.construction)
    loops = first_linked(np.column_stack([layout.owner[ends], vertices[ends]]), len(layout))[layout.owner]
    low, high = np.full((2, layout.count, 2), [[[np.inf]], [[-np.inf]]])
    for loop, primitive in zip(loops, layout.sketch.primitives, strict=False):
        extremes = primitive.extremes
        low[loop], high[loop] = (
            np.min([low[loop], *extremes], axis=0),
            np.max([high[loop], *extremes], axis=0),
        )
    points = np.flatnonzero(layout.is_point & ~layout.is_datum)
    unclaimed = np.isfinite(low[:, 0])
    outlines = np.flatnonzero(unclaimed & ~layout.construction[: layout.count])
    areas = (high - low)[outlines].prod(1)

    parts: list[Part] = []
    inner = np.zeros(len(layout), bool)
    for outline in outlines[np.argsort(-areas, kind="stable")][: min(_MOST_PARTS, np.count_nonzero(areas))]:
        if not unclaimed[outline]:
            continue
        margin = _OVERHANG * (high[outline] - low[outline]).max()
        within = unclaimed & (low >= low[outline] - margin).all(1) & (high <= high[outline] + margin).all(1)
        unclaimed &= ~within
        own = points[within[loops[points]]]
        if len(own) > 1:
            corners = _firm(layout, own[loops[own] == outline], low[outline], high[outline])
            prefix = f"part{len(parts) + 1}_" if parts else ""
            parts.append(Part(prefix, complex(*high[outline] - low[outline]), own, corners))
            inner[np.setdiff1d(own, corners)] = True
    left, bottom, right, top = bounds = layout.sketch.bounds
    corners = _firm(layout, points[~inner[points]], *np.reshape(bounds, (2, 2)))
    return parts, Part("", complex(right - left, top - bottom), points, corners)


def _firm(layout: Layout, points: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Ends of lines and centres of holes make good corners; flat arcs' centres and guides do not."""
    places = layout.position[points, None].view(float)
    firm = (low <= places).all(1) & (places <= high).all(1) & ~layout.construction[points]
    firm &= (layout.kind[points] == LINE) | (layout.part[points] == CENTER)
    return points[firm] if firm.any() else points
