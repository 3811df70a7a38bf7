"""What all readers of other programs' files share: naming primitives and counting what was changed."""

import cmath
import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from shapelift.core.limits import check_limit
from shapelift.sketch.document.constraints import Constraint
from shapelift.sketch.document.sketch import MAX_PRIMITIVES, Sketch
from shapelift.sketch.document.units import millimetres
from shapelift.sketch.document.wording import counted, listed
from shapelift.sketch.geometry.biarcs import Curve, Piece, approximate
from shapelift.sketch.geometry.primitives import XY, Arc, Circle, Line, Point, Primitive

CURVE_TOLERANCE_MM = 0.01

Refs = dict[str, str]
"""Our reference for each part of a source's entity: "" for the whole, "start", "end" and "center"."""


class Collector:
    """Gathers one sketch. Points are complex; `construction` and `layer` apply to what is added next."""

    def __init__(self, units: str | None) -> None:
        self.units = units
        self.primitives: list[Primitive] = []
        self.constraints: list[Constraint] = []
        self.notes: list[str] = []
        self.left_out: Counter[str] = Counter()
        """By singular noun phrase, with "(s)" where the plural ending goes if not at the end."""
        self.construction = False
        self.layer: str | None = None
        self._numbers: Counter[str] = Counter()
        self._approximated: Counter[str] = Counter()
        self._worst_error = 0.0

    def point(self, at: complex) -> Refs:
        id = self._add(Point, xy(at))[""]
        return dict.fromkeys(("", "start", "end", "center"), id)

    def line(self, start: complex, end: complex) -> Refs:
        return self._add(Line, xy(start), xy(end))

    def circle(self, center: complex, radius: float) -> Refs:
        return self._add(Circle, xy(center), float(radius))

    def arc(self, center: complex, start: complex, end: complex, clockwise: bool = False) -> Refs:
        """The result's "start" and "end" are those given here, whichever way the arc runs."""
        if not clockwise:
            return self._add(Arc, xy(center), xy(start), xy(end))
        refs = self.arc(center, end, start)
        return refs | {"start": refs["end"], "end": refs["start"]}

    def piece(self, piece: Piece) -> Refs:
        if piece.is_straight:
            return self.line(piece.start, piece.end)
        return self.arc(piece.center, piece.start, piece.end, piece.turn < 0)

    def approximation(self, what: str, curve: Curve, breaks: Sequence[float]) -> list[Piece]:
        """Lines and arcs for a curve, which is counted as a `what`. They are not added."""
        pieces, error = approximate(curve, breaks, CURVE_TOLERANCE_MM / millimetres(self.units))
        self.count_approximation(what, error)
        return pieces

    def count_approximation(self, what: str, error: float) -> None:
        self._approximated[what] += 1
        self._worst_error = max(self._worst_error, error)

    def joined_curve(self, what: str, curve: Curve, breaks: Sequence[float]) -> Refs:
        """Add a curve as pieces that constraints hold together. Only its ends can be referred to."""
        pieces = self.approximation(what, curve, breaks)
        chain = [(piece, self.piece(piece)) for piece in pieces]
        closed = len(chain) > 1 and cmath.isclose(pieces[0].start, pieces[-1].end, abs_tol=1e-9)
        for (piece, refs), (following, next_refs) in pairwise(chain + chain[:closed]):
            self.constrain("coincident", refs["end"], next_refs["start"])
            chords = (following.end - following.start) * (piece.end - piece.start).conjugate()
            kink = math.remainder(cmath.phase(chords) - (piece.turn + following.turn) / 2, math.tau)
            if abs(kink) < 1e-7 and not (piece.is_straight and following.is_straight):
                self.constrain("tangent", refs[""], next_refs[""])
        return {"start": chain[0][1]["start"], "end": chain[-1][1]["end"]} if chain else {}

    def constrain(self, type: str, *refs: str) -> None:
        self.constraints.append(Constraint(type, refs))

    def geometry(self) -> Sketch:
        """The primitives so far."""
        return Sketch(tuple(self.primitives), (), self.units)

    def next_id(self, type: str) -> str:
        self._numbers[type] += 1
        return f"{type[0]}{self._numbers[type]}"

    def restart(self) -> list[Primitive]:
        """Take back all primitives, and number from 1 again."""
        taken, self.primitives = self.primitives, []
        self._numbers.clear()
        return taken

    def finish(self, name: str | None = None, license: str | None = None) -> Sketch:
        notes = list(self.notes)
        if self._approximated:
            error = f"{self._worst_error * 1.05:.2g} {self.units or 'units'}"
            notes.append(f"{_tally(self._approximated)} became lines and arcs, within {error}.")
        if +self.left_out:
            notes.append(f"Left out {_tally(+self.left_out)}.")
        return Sketch(
            tuple(self.primitives), tuple(self.constraints), self.units, name, tuple(notes), license
        ).checked()

    def _add(self, shape: Any, *geometry: XY | float) -> Refs:
        id = self.next_id(shape.type)
        self.primitives.append(shape(id, *geometry, self.construction, self.layer))
        check_limit(len(self.primitives), MAX_PRIMITIVES, "primitives", "Split the drawing.")
        return {"": id} | {part: f"{id}.{part}" for part in shape.parts}


def xy(point: complex) -> XY:
    return float(point.real), float(point.imag)


def _tally(counts: Counter[str]) -> str:
    return listed([counted(count, what) for what, count in counts.most_common()], most=8)
