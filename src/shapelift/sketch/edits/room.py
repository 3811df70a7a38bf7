"""Making room: where an edit drives nested parts into each other, the smaller moves aside."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import shapely

from shapelift.core.text import counted
from shapelift.sketch.document.constraints import Constraint, owner
from shapelift.sketch.document.sketch import DATUMS, Sketch
from shapelift.sketch.document.topology import Topology
from shapelift.sketch.edits.bodies import bodies_of

_AXIS_OF = {"distance_x": 0, "vertical": 0, "distance_y": 1, "horizontal": 1}
_DIRECTIONS = np.exp(2j * np.pi * np.array([0, 4, 2, 8, 12, 6, 14, 10, 1, 3, 5, 7, 9, 11, 13, 15]) / 16)
"""Right and up come first, as a sheet grows that way."""
_REACHES = np.geomspace(1e-3, 2, 32)
"""As shares of the sheet's size."""
_WIDEST_CLEARANCE = 0.01
"""Likewise. Up to this, parts end up as far apart as they were."""


def with_room(before: Sketch, edited: Sketch, topology: Topology) -> tuple[Sketch, str] | None:
    """With parts that were apart moved apart again, and a note; or None if there is none to move.

    A part is moved only if unlabelled distances from the origin place it, as `constrain` writes them.
    """
    bodies = bodies_of(edited)
    if len(bodies) < 2:
        return None
    old, new = (topology.areas(each, bodies) for each in (before, edited))
    placed = (each for each in edited.constraints if not DATUMS.keys().isdisjoint(each.refs))
    held = {owner(ref) for each in placed if not _is_plain_position(each) for ref in each.refs}
    inside = set(shapely.STRtree(old).query(old, "contains_properly")[1].tolist())
    shifts: dict[int, complex] = {}
    for pair in shapely.STRtree(new).query(new, "intersects").T.tolist():
        clearance = min(shapely.distance(*old[pair]), _WIDEST_CLEARANCE * edited.size)
        if not clearance or not inside.isdisjoint(pair) or not shapely.intersects(*new[pair]):
            continue
        movable = [at for at in pair if held.isdisjoint(bodies[at])]
        if not movable:
            return None
        mover = min(movable, key=lambda at: new[at].area)
        shift = _nearest_free(new[mover], np.delete(new, mover), clearance, edited.size)
        new[mover], shifts[mover] = _shifted(new[mover], shift), shifts.get(mover, 0) + shift
    if not shifts:
        return None
    first, furthest = bodies[min(shifts)][0], max(map(abs, shifts.values()))
    note = (
        f"Moved {counted(len(shifts), 'part')} by up to {furthest:.3g} to make room, such as that of {first}."
    )
    return _moved(edited, {id: shift for at, shift in shifts.items() for id in bodies[at]}), note


def _is_plain_position(constraint: Constraint) -> bool:
    return constraint.type in _AXIS_OF and constraint.refs[0] == "origin" and not constraint.label


def _shifted(area: shapely.Geometry, shift: complex) -> shapely.Geometry:
    return shapely.transform(area, lambda points: points + np.array([shift.real, shift.imag]))


def _nearest_free(area: shapely.Geometry, others: Collection, clearance: float, size: float) -> complex:
    """The last reach takes any part off the sheet, so there always is a free place."""
    tree, padded = shapely.STRtree(others), area.buffer(clearance, quad_segs=2)
    shifts = (complex(each) for each in np.outer(size * _REACHES, _DIRECTIONS).round(4).ravel())
    return next((each for each in shifts if not len(tree.query(_shifted(padded, each), "intersects"))), 0j)


def _moved(sketch: Sketch, shifts: dict[str, complex]) -> Sketch:
    def repositioned(old: Constraint) -> Constraint:
        if not _is_plain_position(old) or not (shift := shifts.get(owner(old.refs[1]))):
            return old
        axis = _AXIS_OF[old.type]
        if not (step := (shift.real, shift.imag)[axis]):
            return old
        text = old.expression and f"{old.expression} {'+' if step > 0 else '-'} {abs(step)!r}"
        return Constraint(
            ("distance_x", "distance_y")[axis], old.refs, (old.value or 0) + step, expression=text
        )

    primitives = (
        each.mapped(lambda at, by=shift: (at[0] + by.real, at[1] + by.imag))  # type: ignore[misc]
        if (shift := shifts.get(each.id))
        else each
        for each in sketch.primitives
    )
    return replace(
        sketch, primitives=tuple(primitives), constraints=tuple(map(repositioned, sketch.constraints))
    )
