"""Kerf compensation: outlines move away from the material by half the width of the cut."""

from dataclasses import replace

import numpy as np
import shapely

from shapelift.core.errors import ShapeliftError
from shapelift.core.text import counted
from shapelift.sketch.document.closing import ShapeFinder
from shapelift.sketch.document.outlines import Edge, Outline
from shapelift.sketch.document.polygons import Retracer, areas_in, points_of, polylines, polylines_of
from shapelift.sketch.document.regions import checked_nest
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.wording import place
from shapelift.sketch.geometry.biarcs import Piece, piece_through
from shapelift.sketch.geometry.curves import style_of
from shapelift.sketch.geometry.primitives import Circle, Curve, Line

_MITRE_LIMIT = 2.0
"""Corners sharper than 60 degrees are bevelled, so that the path stays near the part."""
_FINER = 10
"""Curves are flattened this much finer than they are refitted."""


def compensated(sketch: Sketch, outlines: list[Outline], kerf: float) -> tuple[list[Outline], list[str]]:
    """The sketch's `outlines` with those that bound material offset; and notes. `kerf` is in its units."""
    # A filled area with no stroke is engraved, unless nothing else is drawn.
    stroked = tuple(each for each in sketch.primitives if each.color or not each.fill)
    finder = ShapeFinder(
        replace(sketch, primitives=stroked) if any(each.length for each in stroked) else sketch
    )
    try:
        nest = checked_nest(finder)
    except ShapeliftError as error:
        raise ShapeliftError(f"the side to put the kerf on is unknown: {error.message}") from error
    considered = {curve.id for curve in finder.curves}
    moved = [each for each in outlines if each.curves[0].id.partition("~")[0] not in considered]
    moved += [stroke.welded(finder.gap) for stroke in finder.strokes]
    parts = []
    for index in nest.kept:
        outline, hole = nest.shapes[index].outline, nest.depths[index] % 2
        found = _offset(outline, -kerf / 2 if hole else kerf / 2, finder.tolerance)
        if not found:
            raise ShapeliftError(
                f"the opening at {place(outline.edges[0].start)} is narrower than the kerf. Widen it, "
                "or give a smaller `kerf`.",
                option="kerf",
            )
        moved += found
        parts += found if nest.depths[index] == 0 else []
    notes = [note for note in finder.notes if not note.startswith("Removed")]
    notes.append(f"Moved {counted(len(nest.kept), 'outline')} away from the material by {kerf / 2:.4g}.")
    if len({style_of(shape.outline.curves[0]) for shape in finder.shapes}) > 1:
        notes.append("Closed outlines of every colour and layer were taken for cuts.")
    lines = polylines_of(parts, finder.tolerance)
    first, second = shapely.STRtree(lines).query(lines, "crosses")
    if len(first):
        where = points_of(lines[first[0]].intersection(lines[second[0]]))[0]
        raise ShapeliftError(
            f"the parts at {place((where.real, where.imag))} are nearer than the kerf, so each cut would "
            "spoil the other part. Move them apart.",
            option="kerf",
        )
    return moved, notes


def _offset(outline: Outline, distance: float, tolerance: float) -> list[Outline]:
    """Outwards by `distance`. A narrow waist may part it in two."""
    first = outline.curves[0]
    if isinstance(first, Circle):
        radius = first.radius + distance
        return [Outline([Edge(replace(first, radius=radius))], True)] if radius > tolerance else []
    ring = polylines([outline.points(tolerance / _FINER)], closed=True)[0]
    area = shapely.make_valid(shapely.Polygon(ring), method="structure")
    area = area.buffer(distance, join_style="mitre", mitre_limit=_MITRE_LIMIT)
    retracer, outlines = Retracer(outline.curves, tolerance / _FINER), []
    for ring in shapely.get_rings(areas_in(area) or None):
        edges = [
            Edge(retracer.named(piece.primitive(curve.id, *style_of(curve))), piece.is_clockwise)
            for curve, points, _ in retracer.runs(points_of(ring))
            for piece in _refitted(curve, points, tolerance / 2)
        ]
        outlines.append(Outline(edges, True))
    return outlines


def _refitted(source: Curve, points: np.ndarray, tolerance: float) -> list[Piece]:
    """Lines and arcs through a polyline that runs beside `source`, split until within `tolerance`."""
    half = len(points) // 2
    first, middle, last = points[[0, half, -1]].tolist()
    straight = isinstance(source, Line) or len(points) == 2
    piece = Piece(first, last) if straight else piece_through(first, middle, last)
    probes = np.append(points, (points[1:] + points[:-1]) / 2)
    if len(points) == 2 or (first != last and piece.distances(probes).max() <= tolerance):
        return [piece]
    return _refitted(source, points[: half + 1], tolerance) + _refitted(source, points[half:], tolerance)
