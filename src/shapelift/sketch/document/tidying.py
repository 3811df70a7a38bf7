"""Overkill: removing the duplicates, overlaps and crumbs that a machine would cut twice or stop for."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import shapely

from shapelift.sketch.document.constraints import owner
from shapelift.sketch.document.outlines import (
    Edge,
    Outline,
    by_style,
    chained,
    cut_curves,
    distinct_curves,
    drawn_loops,
    largest_gap,
    near_pairs,
)
from shapelift.sketch.document.polygons import Retracer, polylines, polylines_of
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.wording import tally
from shapelift.sketch.geometry.primitives import Curve, Line

_CRUMB = 10
"""In gaps, so at most 0.1 mm: a lone curve that is shorter is narrower than any cut."""
_SLIVER = 0.1
"""In gaps: a curve of an outline that is shorter can go without opening it."""
_LOOP_SHARE, _LOOP_LENGTH = 0.05, 500
"""A loop at a corner is for the kerf if it is shorter than this share of its outline, and this many gaps."""


@dataclass
class Tidier:
    """Finds outlines, and counts what it removes on the way."""

    gap: float
    keep_loops: bool = False
    """Keep the tiny loops by which Boxes.py and others let a laser clear inner corners."""
    removed: Counter[str] = field(default_factory=Counter)

    @property
    def notes(self) -> list[str]:
        return [f"Removed {tally(+self.removed)}."] if +self.removed else []

    def outlines(self, curves: Sequence[Curve]) -> list[Outline]:
        """Closed outlines stay whole, even where they share an edge."""
        loops, rest = drawn_loops(curves, self.gap)
        distinct = distinct_curves(rest, self.gap)
        self.removed["duplicate curve"] += len(rest) - len(distinct)
        outlines = [
            Outline(each.edges, False) if each.closed and _is_retraced(each, self.gap) else each
            for each in loops + chained(distinct, self.gap)
        ]
        closed = self._distinct_outlines([each for each in outlines if each.closed])
        if loose := [curve for each in outlines if not each.closed for curve in each.curves]:
            solid = [curve for curve in loose if curve.length > _SLIVER * self.gap]
            self.removed["crumb"] += len(loose) - len(solid)
            closed += chained(self._without_overlaps(solid, closed), self.gap)
        return [trimmed for outline in closed if (trimmed := self._without_crumbs(outline))]

    def _distinct_outlines(self, outlines: list[Outline]) -> list[Outline]:
        keys = []
        for outline in outlines:
            xs, ys = zip(*(point for edge in outline.edges for point in edge.curve.extremes), strict=True)
            keys.append((min(xs), min(ys), max(xs), max(ys)))
        repeats = set()
        for first, second in near_pairs(keys, 2 * self.gap):
            a, b = polylines_of([outlines[first], outlines[second]], self.gap / 4)
            if a.buffer(self.gap).covers(b) and b.buffer(self.gap).covers(a):
                repeats.add(second)
        self.removed["duplicate outline"] += len(repeats)
        return [outline for index, outline in enumerate(outlines) if index not in repeats]

    def _without_overlaps(self, loose: list[Curve], closed: list[Outline]) -> list[Curve]:
        """What is left of each curve that lies along a closed outline, or along a longer curve."""
        reach, tolerance = self.gap / 2, self.gap / 8
        curves = [*loose, *(curve for outline in closed for curve in outline.curves)]
        lines = polylines([Edge(curve).points(tolerance) for curve in curves])
        ranks = np.append(shapely.length(lines[: len(loose)]), np.full(len(curves) - len(loose), np.inf))
        own, other = shapely.STRtree(lines).query(lines[: len(loose)], "dwithin", reach)
        senior = (ranks[other] > ranks[own]) | ((ranks[other] == ranks[own]) & (other < own))
        covers: dict[int, list[int]] = {}
        for first, second in zip(own[senior].tolist(), other[senior].tolist(), strict=True):
            if _may_overlap(curves[first], curves[second], reach):
                covers.setdefault(first, []).append(second)
        kept = []
        for index, curve in enumerate(loose):
            if index not in covers:
                kept.append(curve)
                continue
            band = shapely.buffer(
                shapely.line_merge(shapely.multilinestrings(lines[covers[index]])), reach, cap_style="flat"
            )
            parts = shapely.get_parts(shapely.line_merge(lines[index].difference(band), directed=True))
            retracer = Retracer([curve], tolerance)
            left = [
                each for part in parts if part.length > self.gap for each in retracer.outline(part).curves
            ]
            left = left if len(left) < 2 else [curve]  # to lift the beam midway costs more than it saves
            self.removed["overlap"] += left != [curve]
            kept += left
        return kept

    def _without_crumbs(self, outline: Outline) -> Outline | None:
        length = outline.length
        if length < _CRUMB * self.gap * (math.pi if outline.closed else 1) / (1 + outline.closed):
            self.removed["crumb"] += 1
            return None
        edges: list[Edge] = []
        for edge in outline.edges:
            own = edge.curve.length
            if own < _SLIVER * self.gap and edges and math.dist(edges[-1].end, edge.end) < self.gap / 2:
                self.removed["crumb"] += 1
            elif not self.keep_loops and own > self.gap and is_kerf_loop(edge, length, self.gap):
                self.removed["kerf loop"] += 1
            else:
                edges.append(edge)
        return Outline(edges, outline.closed)


def _is_retraced(outline: Outline, gap: float) -> bool:
    """Whether it comes back the way that it went, and so encloses nothing."""
    if len(outline.edges) < 2:
        return False
    points = [complex(*at) for edge in outline.edges for at in (edge.start, edge.curve.along(0.5))]
    area = sum(((a - points[0]).conjugate() * (b - points[0])).imag for a, b in pairwise(points)) / 2
    return abs(area) < gap * outline.length / 100


def is_kerf_loop(edge: Edge, outline_length: float, gap: float) -> bool:
    small = edge.curve.length < min(_LOOP_SHARE * outline_length, _LOOP_LENGTH * gap)
    return small and math.dist(edge.start, edge.end) <= min(gap, edge.curve.length / 10)


def tidied(sketch: Sketch) -> Sketch:
    """Without duplicates, overlaps, crumbs and kerf loops, and with a note of those.

    A curve that a constraint holds stays as it is, and so does one that only partly overlaps another.
    """
    tidier, curves = Tidier(largest_gap(sketch)), cut_curves(sketch)
    outlines = [outline for group in by_style(curves) for outline in tidier.outlines(group)]
    kept = {curve.id.partition("~")[0] for outline in outlines for curve in outline.curves}
    kept |= {owner(ref) for each in sketch.constraints if each.driving for ref in each.refs}
    gone = {curve.id for curve in curves if curve.id not in kept and "~" not in curve.id}
    gone |= {each.id for each in sketch.primitives if isinstance(each, Line) and not each.length} - kept
    return sketch.without(*gone).noting(tidier.notes) if gone else sketch


def _may_overlap(first: Curve, second: Curve, reach: float) -> bool:
    """Whether two points of one, well apart, are on the other. Crossing and touching give only one."""
    if isinstance(first, Line) != isinstance(second, Line):
        return False
    if isinstance(first, Line) and isinstance(second, Line):
        axis = complex(*second.end) - complex(*second.start)
        a, b = ((complex(*at) - complex(*second.start)) / axis * abs(axis) for at in (first.start, first.end))
        shared = min(max(a.real, b.real), abs(axis)) - max(min(a.real, b.real), 0)
        return max(abs(a.imag), abs(b.imag)) <= reach and shared > 2 * reach
    if hasattr(first, "radius") and hasattr(second, "radius"):
        return math.dist((*first.center, first.radius), (*second.center, second.radius)) <= reach  # type: ignore[union-attr]
    line, other = polylines([Edge(curve).points(reach / 4) for curve in (first, second)])
    return bool(other.buffer(reach).covers(line))
