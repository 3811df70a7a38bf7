"""The dimensions that a designer might give a sketch, best first.

Overall sizes lead, then radii and round angles. Lengths follow from the shortest up, so that what is left to
follow from the others is long, and can absorb a change. Holes are located from the nearest outer edges, and
the part as a whole from the origin.
"""

import math
from collections.abc import Iterator

import numpy as np

from shapelift.sketch.constraining.layout import CENTER, Layout
from shapelift.sketch.constraints import Constraint
from shapelift.sketch.shapes import ARC, CIRCLE, LINE, POINT

OVERALL = ("width", "height", "span_x", "span_y")
_AXES = (("x", 1), ("y", -1j))  # each turn brings that coordinate to the real part
_TINY = 1e-7  # of the sketch's size
_TYPED = 1e-3  # degrees


def dimension_candidates(layout: Layout) -> list[Constraint]:
    """Named, but without values. Together they take up any freedom; several may have one name."""
    return list(_Proposer(layout).all())


class _Proposer:
    def __init__(self, layout: Layout) -> None:
        self.layout, self.tiny = layout, _TINY * layout.size
        self.vertices = layout.vertices(layout.sketch.constraints)
        own = ~layout.is_datum
        self.points = np.flatnonzero(layout.is_point & own)
        lines = np.flatnonzero(layout.is_line & own & (layout.extent > self.tiny))
        self.lines = lines[layout.extent[lines].argsort(kind="stable")]
        self.rounds = np.flatnonzero(layout.is_round)
        # Ends of lines and centres of holes make good corners; flat arcs' centres and guides do not.
        left, bottom, right, top = layout.sketch.bounds
        place = layout.position[self.points]
        inside = (left <= place.real) & (place.real <= right) & (bottom <= place.imag) & (place.imag <= top)
        firm = inside & ~layout.construction[self.points] & (layout.kind[self.points] != POINT)
        firm &= (layout.kind[self.points] == LINE) | (layout.part[self.points] == CENTER)
        self.corners = self.points[firm] if firm.any() else self.points

    def all(self) -> Iterator[Constraint]:
        yield from self._overall()
        yield from self._radii()
        yield from self._line_sizes()
        yield from self._positions()
        yield from self._last_resorts()

    def _along(self, axis: str, first: int, second: int, name: str) -> Constraint:
        """A distance along an axis, with its points in the order that makes it positive."""
        apart = self.layout.position[second] - self.layout.position[first]
        if (apart.real if axis == "x" else apart.imag) < 0:
            first, second = second, first
        return Constraint(f"distance_{axis}", (self.layout.refs[first], self.layout.refs[second]), name=name)

    def _name(self, element: int, what: str) -> str:
        ref = self.layout.refs[element].removesuffix(".center").replace(".", "_")
        return f"{ref}_{what}"

    def _extremes(self, turn: complex) -> tuple[int, int]:
        """The first and the last corner along an axis; of several, the one nearest the lower left."""
        place = self.layout.position[self.corners]
        along, across = (np.round((place * each).real / self.tiny / 10) for each in (turn, -1j / turn))
        low, high = (self.corners[np.lexsort([across, sign * along])[0]] for sign in (1, -1))
        return low, high

    def _overall(self) -> Iterator[Constraint]:
        left, bottom, right, top = self.layout.sketch.bounds
        for (axis, turn), whole, name in zip(_AXES, (right - left, top - bottom), OVERALL, strict=False):
            low, high = self._extremes(turn)
            span = ((self.layout.position[high] - self.layout.position[low]) * turn).real
            if span > 0.3 * whole > self.tiny:
                yield self._along(axis, low, high, name if span > whole - 1e3 * self.tiny else f"span_{axis}")

    def _radii(self) -> Iterator[Constraint]:
        for element in self.rounds[self.layout.radius[self.rounds].argsort(kind="stable")]:
            type = "diameter" if self.layout.kind[element] == CIRCLE else "radius"
            yield Constraint(type, (self.layout.refs[element],), name=self._name(element, type))

    def _line_sizes(self) -> Iterator[Constraint]:
        layout = self.layout
        related = {
            ref
            for each in layout.sketch.constraints
            if each.type in ("parallel", "perpendicular", "collinear", "equal", "tangent")
            for ref in each.refs
        }
        angles, lengths, slopes, spare = [], [], [], []
        for line in self.lines:
            ref, (start, end), chord = layout.refs[line], layout.ends_of[line], layout.chord[line]
            length = Constraint("distance", (ref,), name=self._name(line, "length"))
            if layout.slant[line] <= self.tiny:
                lengths.append(length)
                continue
            angle = self._angle(line, ("x_axis", "y_axis"))
            parts = [self._along(axis, start, end, self._name(line, f"d{axis}")) for axis, _ in _AXES]
            long, short = parts if abs(chord.real) >= abs(chord.imag) else parts[::-1]
            # A line has a length and an angle, or else a run and a rise: a mix would turn it when it is resized.
            if self._is_round(angle) and abs(abs(chord.real) - abs(chord.imag)) > self.tiny:
                angles.append(angle)
            lengths.append(length if ref in related else long)
            slopes.append(angle if ref in related else short)
            spare += [long, short, length, angle]
        yield from (*angles, *self._corner_angles(), *lengths, *slopes, *spare)

    def _corner_angles(self) -> Iterator[Constraint]:
        """Round angles between slanted lines that meet."""
        layout, lines_at = self.layout, dict[int, int]()
        for line in self.lines[layout.slant[self.lines] > self.tiny]:
            for vertex in self.vertices[layout.ends_of[line]]:
                other = lines_at.setdefault(vertex, line)
                if other != line and self._is_round(angle := self._angle(line, (layout.refs[other],))):
                    yield angle

    def _angle(self, line: int, references: tuple[str, ...]) -> Constraint:
        """From the reference that makes it smallest, and in the order that makes it positive."""
        options = [(each, self.layout.refs[line]) for each in references]
        refs = min(options, key=lambda each: abs(self.layout.sketch.measure("angle", *each)))
        refs = refs if self.layout.sketch.measure("angle", *refs) >= 0 else refs[::-1]
        return Constraint("angle", refs, name=self._name(line, "angle"))

    def _is_round(self, angle: Constraint) -> bool:
        """Whether it looks typed: half degrees, but no right angle, which would have been a relation."""
        degrees = self.layout.sketch.measure("angle", *angle.refs)
        return abs(math.remainder(degrees, 0.5)) < _TYPED < abs(math.remainder(degrees, 90))

    def _positions(self) -> Iterator[Constraint]:
        layout = self.layout
        points = self.points[self.vertices[self.points] == self.points]
        places = layout.position[points]
        found = []
        for axis, turn in _AXES:
            for edge in self._extremes(turn):
                gaps = abs(((places - layout.position[edge]) * turn).real)
                # Ends and centres of arcs mostly follow from the rest, so they come last.
                keys = gaps + 2 * layout.size * (layout.kind[points] == ARC) * (1 + layout.is_end[points])
                found += [
                    (key, axis, edge, point)
                    for key, gap, point in zip(keys, gaps, points, strict=True)
                    if gap > self.tiny
                ]
        for _, axis, edge, point in sorted(found):
            yield self._along(axis, edge, point, self._name(point, axis))
        for axis, turn in _AXES:
            yield self._along(axis, layout.origin, self._extremes(turn)[0], axis)

    def _last_resorts(self) -> Iterator[Constraint]:
        layout = self.layout
        for arc in self.rounds[layout.kind[self.rounds] == ARC]:
            center = layout.index[f"{layout.refs[arc]}.center"]
            for axis, _ in _AXES:
                yield self._along(axis, layout.ends_of[arc, 0], center, self._name(arc, f"d{axis}"))
        for point in self.points:
            for axis, _ in _AXES:
                yield self._along(axis, layout.origin, point, self._name(point, axis))
