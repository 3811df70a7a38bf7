"""The dimensions that a designer might give a sketch, best first.

Overall sizes lead, then radii and round angles. Lengths follow from the shortest up, so that what is left to
follow from the others is long, and can absorb a change. Holes are located from the nearest edges of their
part, parts from those of the drawing, and the drawing from the origin.
"""

import math
from collections.abc import Iterator
from itertools import product, repeat
from operator import itemgetter

import numpy as np

from shapelift.sketch.autoconstrain.datums import Part, find_parts
from shapelift.sketch.document.constraints import Constraint
from shapelift.sketch.document.entities import Layout
from shapelift.sketch.geometry.shapes import ARC, CIRCLE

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
        self.arcs = self.rounds[layout.kind[self.rounds] == ARC]
        self.parts, self.sheet = find_parts(layout, self.vertices)

    def all(self) -> Iterator[Constraint]:
        yield from self._overall()
        yield from self._radii()
        yield from self._curve_sizes()
        yield from self._bulges()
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

    def _extremes(self, part: Part, turn: complex) -> tuple[int, int]:
        """The first and the last corner along an axis; of several, the one nearest the lower left."""
        place = self.layout.position[part.corners]
        along, across = (np.round((place * each).real / self.tiny / 10) for each in (turn, -1j / turn))
        low, high = (part.corners[np.lexsort([across, sign * along])[0]] for sign in (1, -1))
        return low, high

    def _overall(self) -> Iterator[Constraint]:
        for part, ((axis, turn), name) in product(
            self.parts or [self.sheet], zip(_AXES, OVERALL, strict=False)
        ):
            low, high = self._extremes(part, turn)
            span = ((self.layout.position[high] - self.layout.position[low]) * turn).real
            whole = (part.size * turn).real
            if span > 0.3 * whole > self.tiny:
                name = name if span > whole - 1e3 * self.tiny else f"span_{axis}"
                yield self._along(axis, low, high, part.prefix + name)

    def _radii(self) -> Iterator[Constraint]:
        for element in self.rounds[self.layout.radius[self.rounds].argsort(kind="stable")]:
            type = "diameter" if self.layout.kind[element] == CIRCLE else "radius"
            yield Constraint(type, (self.layout.refs[element],), name=self._name(element, type))

    def _curve_sizes(self) -> Iterator[Constraint]:
        layout = self.layout
        related = {
            ref
            for each in layout.sketch.constraints
            if each.type in ("parallel", "perpendicular", "collinear", "equal", "tangent")
            for ref in each.refs
        }
        angles, sizes, spare = [], [], []
        for curve in (*self.lines, *self.arcs):
            ref, (start, end), chord = layout.refs[curve], layout.ends_of[curve], layout.chord[curve]
            run_and_rise = [
                (size, self._along(axis, start, end, self._name(curve, f"d{axis}")))
                for axis, turn in _AXES
                if (size := abs((chord * turn).real)) > self.tiny
            ]
            if layout.kind[curve] == ARC:
                sizes += [] if ref in related else run_and_rise
                continue
            length = Constraint("distance", (ref,), name=self._name(curve, "length"))
            if len(run_and_rise) < 2:
                sizes.append((abs(chord), length))
                continue
            angle = self._angle(curve, ("x_axis", "y_axis"))
            if self._is_round(angle) and abs(abs(chord.real) - abs(chord.imag)) > self.tiny:
                angles.append(angle)
                run_and_rise = [max(run_and_rise, key=itemgetter(0))]
            # A line has a length and an angle, or else a run and a rise: a mix would turn it when resized.
            sizes += [(abs(chord), length), (abs(chord), angle)] if ref in related else run_and_rise
            spare += [*(each for _, each in run_and_rise), length, angle]
        shortest_first = (each for _, each in sorted(sizes, key=itemgetter(0)))
        yield from (*angles, *self._corner_angles(), *shortest_first, *spare)

    def _bulges(self) -> Iterator[Constraint]:
        """Where a radius cannot be changed freely, as in a half circle, the centre is placed from an end."""
        layout = self.layout
        for arc in self.arcs:
            center = layout.index[f"{layout.refs[arc]}.center"]
            for axis, _ in _AXES[:: 1 if abs(layout.chord[arc].imag) > abs(layout.chord[arc].real) else -1]:
                yield self._along(axis, layout.ends_of[arc, 0], center, self._name(arc, f"center_d{axis}"))

    def _corner_angles(self) -> Iterator[Constraint]:
        """Round angles between slanted lines that meet."""
        layout, lines_at = self.layout, dict[int, int]()
        for line in self.lines[layout.slant[self.lines] > self.tiny]:
            for vertex in self.vertices[layout.ends_of[line]]:
                other = lines_at.setdefault(vertex, line)
                if other != line and self._is_round(angle := self._angle(line, (layout.refs[other],))):
                    yield angle

    def _angle(self, line: int, references: tuple[str, ...]) -> Constraint:
        """From the reference that makes it smallest."""
        options = [(each, self.layout.refs[line]) for each in references]
        refs = min(options, key=lambda each: abs(self.layout.sketch.measure("angle", *each)))
        positive = refs if self.layout.sketch.measure("angle", *refs) >= 0 else refs[::-1]
        return Constraint(
            "angle", refs[1:] if refs[0] == "x_axis" else positive, name=self._name(line, "angle")
        )

    def _is_round(self, angle: Constraint) -> bool:
        """Whether it looks typed: half degrees, but no right angle, which would have been a relation."""
        degrees = self.layout.sketch.measure("angle", *angle.refs)
        return abs(math.remainder(degrees, 0.5)) < _TYPED < abs(math.remainder(degrees, 90))

    def _positions(self) -> Iterator[Constraint]:
        for part in (*self.parts, self.sheet):
            if part is self.sheet or len(part.points) < len(self.sheet.points):
                yield from self._positions_in(part)
        for axis, turn in _AXES:
            yield self._along(axis, self.layout.origin, self._extremes(self.sheet, turn)[0], axis)

    def _positions_in(self, part: Part) -> Iterator[Constraint]:
        layout = self.layout
        points = np.unique(self.vertices[part.points])
        # Ends and centres of arcs mostly follow from the rest, so they come last.
        delays = 2 * layout.size * (layout.kind[points] == ARC) * (1 + layout.is_end[points])
        found: list[tuple[float, str, int, int]] = []
        for axis, turn in _AXES:
            for edge in self._extremes(part, turn):
                gaps = abs(((layout.position[points] - layout.position[edge]) * turn).real)
                apart = gaps > self.tiny
                found += zip(
                    (gaps + delays)[apart].tolist(), repeat(axis), repeat(edge), points[apart].tolist()
                )
        for _, axis, edge, point in sorted(found):
            yield self._along(axis, edge, point, self._name(point, axis))

    def _last_resorts(self) -> Iterator[Constraint]:
        layout = self.layout
        for point in self.points.tolist():
            for axis, _ in _AXES:
                yield self._along(axis, layout.origin, point, self._name(point, axis))
