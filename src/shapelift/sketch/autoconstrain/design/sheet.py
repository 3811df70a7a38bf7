"""Where parts are: one from the origin, and several so that they make room for each other."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.spatial import KDTree

from shapelift.sketch.autoconstrain.design import costs
from shapelift.sketch.autoconstrain.design.model import Model, Size, Symbol
from shapelift.sketch.autoconstrain.design.parts import PartDesign
from shapelift.sketch.autoconstrain.design.quantities import Quantity
from shapelift.sketch.autoconstrain.design.sizes import AXES

_MAJOR_KINDS = 6
"""Their sizes are enough to fill the list of parameters."""
_NEIGHBOURS = 8
"""A part keeps clear of so many of the nearest. They keep clear of the next in turn."""


def mark_minor_parts(parts: Sequence[PartDesign]) -> None:
    """All but the few largest kinds, and those with an overall size of the main part, which may follow it."""
    tolerance, kinds = 4 * parts[0].model.drawing.tolerance, list[np.ndarray]()
    for design in parts:
        span = design.part.figures[0].high - design.part.figures[0].low
        extents = np.sort([span.real, span.imag])
        if len(kinds) < _MAJOR_KINDS and all(abs(extents - each).max() > tolerance for each in kinds):
            kinds.append(extents)
        is_major = any(abs(extents - each).max() <= tolerance for each in kinds)
        design.is_minor = not is_major and abs(extents[:, None] - kinds[0]).min() > tolerance


def place_parts(model: Model, parts: Sequence[PartDesign]) -> None:
    for frame in (each for each in parts if each.part.is_frame):
        model.freeze(model.point(frame.part.figures[0].nodes[0]))
    parts = [each for each in parts if not each.part.is_frame]
    if len(parts) == 1:
        _place_one(model, parts[0])
    elif parts:
        _place_several(model, parts)


def _position(model: Model, axis: int, level: Quantity) -> Quantity | None:
    return model.define(
        level, Symbol(AXES[axis], level.value, costs.OVERALL, [Size(level, "position", AXES[axis], 0)])
    )


def _place_one(model: Model, part: PartDesign) -> None:
    """What lies on an axis stays there: the middle, an edge, or a point at the origin."""
    drawing, box, anchor = model.drawing, part.upright_box(), part.anchor()
    near = 3 * drawing.noise
    at_origin = [model.point(node) for node, place in enumerate(drawing.at) if abs(place) <= near]
    for axis in (0, 1):
        options = [
            anchor[axis],
            box.middle(axis),
            box.low[axis],
            box.high[axis],
            *(each.along(1j**axis) for each in at_origin),
        ]
        if not any(abs(each.value) <= near and model.freeze(each) for each in options):
            _position(model, axis, anchor[axis])


def _carriers(low: np.ndarray, high: np.ndarray, tolerance: float) -> list[dict[int, int]]:
    """By axis, the part with which each goes in proportion: one in whose hollow it lies, or the main part
    if the whole sheet mirrors in its middle. `low` and `high` are the (P, 2) corners of the parts' boxes.
    """
    carriers: list[dict[int, int]] = [{}, {}]
    for at in range(1, len(low)):
        around = np.flatnonzero(((low[:at] <= low[at]) & (high[at] <= high[:at])).all(1))
        for axis in (0, 1) if len(around) else ():
            carriers[axis][at] = int(around[-1])
    for axis in (0, 1):
        images = np.hstack([low, high])
        images[:, [axis, axis + 2]] = low[0, axis] + high[0, axis] - images[:, [axis + 2, axis]]
        if KDTree(np.hstack([low, high])).query(images)[0].max() <= 4 * tolerance:
            within = (low[0, axis] <= low[:, axis]) & (high[:, axis] <= high[0, axis])
            carriers[axis] = dict.fromkeys(np.flatnonzero(within)[1:].tolist(), 0) | carriers[axis]
    return carriers


def _place_several(model: Model, parts: Sequence[PartDesign]) -> None:
    """Each stays where it is, unless a neighbour on its left or below comes nearer than it was."""
    boxes = [each.upright_box() for each in parts]
    low, high = (
        np.array([[edge.value for edge in getattr(box, end)] for box in boxes]) for end in ("low", "high")
    )
    behind: list[list[set[int]]] = [[set() for _ in parts] for _ in AXES]
    for at in range(len(parts)):
        gaps = np.maximum(low[at] - high, low - high[at])
        for other in np.argsort(np.hypot(*gaps.clip(0).T), kind="stable")[: _NEIGHBOURS + 1].tolist():
            sizes = np.minimum(high[at] - low[at], high[other] - low[other]).clip(model.drawing.tolerance)
            axis = int((gaps[other] / (sizes if gaps[other].max() < 0 else 1)).argmax())
            if other != at:
                first, second = sorted((at, other), key=lambda each: (low[each, axis], each))
                behind[axis][second].add(first)
    carriers = _carriers(low, high, model.drawing.tolerance)
    for axis, at in product((0, 1), range(len(parts))):
        behind[axis][at] -= {each for each in behind[axis][at] if carriers[axis].get(each) == at}
    nested = [
        (first, second)
        for axis in (0, 1)
        for second, others in enumerate(behind[axis])
        for first in others
        if (low[second] < high[first]).all() and (low[first] < high[second]).all()
    ]
    for pair, axis in product(nested, (0, 1)):  # what pushes one of them pushes both
        pushing = behind[axis][pair[0]] | behind[axis][pair[1]]
        for at in pair:
            behind[axis][at] |= {each for each in pushing if low[each, axis] < low[pair, axis].min()}
    for axis in (0, 1):
        edge: Quantity | None = None
        for at in np.argsort(low[:, axis], kind="stable").tolist():
            level = boxes[at].low[axis]
            if edge is None:
                is_zero = abs(level.value) <= 3 * model.drawing.noise
                edge = (None if is_zero else _position(model, axis, level)) or Quantity(0.0, {})
            if (carrier := carriers[axis].get(at)) is not None:
                middle = boxes[at].center
                model.freeze((middle - boxes[carrier].proportional(middle.value)).along(1j**axis))
                continue
            if not behind[axis][at]:
                model.freeze(level - edge)
                continue
            bounds = [edge, *(boxes[other].high[axis] for other in sorted(behind[axis][at]))]
            for other in sorted(behind[axis][at]):
                if (other, at) in nested:
                    # Nested into each other, they must part whichever way either grows.
                    bounds.append(
                        boxes[other].high[axis] + boxes[other].extent(1 - axis) + boxes[at].extent(1 - axis)
                    )
            symbol = Symbol(f"part{parts[at].number + 1}_{AXES[axis]}", level.value, 0)
            symbol.largest_of = [Quantity(level.value, each.terms) for each in bounds]
            model.define(level, symbol)
