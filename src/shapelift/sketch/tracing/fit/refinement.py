"""Fitting all primitives to the ink at once, while corners meet and the intended relations hold.

The unknowns are complex: the V vertices, then a centre for each of the P pieces, then a radius for each.
"""

from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import compress

import numpy as np

from shapelift.sketch.document.constraints import Constraint
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.polylines import fit_circle, length_of, unit
from shapelift.sketch.geometry.primitives import XY, Arc, Circle, Line, Primitive
from shapelift.sketch.solver import RowSpace, errors, solve
from shapelift.sketch.tracing.fit.gauss_newton import Term, step
from shapelift.sketch.tracing.fit.intent import Relation
from shapelift.sketch.tracing.fit.junctions import Figure

_SAMPLES = 16  # of each piece's ink
_STIFFNESS = (0.5, 1, 3, 10, 30, 100, 300, 300)  # of the relations against the ink, step by step
_RETRIES = 3
_HOLDS = 0.05  # pixels
_RANK_TOLERANCE = 1e-3  # well above what the stiffest step leaves of an error


def _off_line(point: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    return ((point - start) * unit(end - start).conj()).imag


def _off_round(point: np.ndarray, center: np.ndarray, radius: np.ndarray) -> np.ndarray:
    return abs(point - center) - radius.real


def _off_square(joint: np.ndarray, far: np.ndarray, center: np.ndarray) -> np.ndarray:
    return ((center - joint) * unit(far - joint).conj()).real


def _apart_x(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (second - first).real


def _apart_y(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (second - first).imag


class _Fit:
    def __init__(self, figure: Figure, pen: float, size: float) -> None:
        self.figure, self.pen, self.size = figure, pen, size
        pieces, count = figure.pieces, len(figure.vertices)
        self.centers = count + np.arange(len(pieces))
        self.radii = self.centers + len(pieces)
        self.lines = np.array([piece.type == "line" for piece in pieces])
        self.arcs = np.array([piece.type == "arc" for piece in pieces])
        self.lengths = np.array([length_of(piece.points) for piece in pieces])
        # The pen rounds corners, so the ink next to them says little.
        margins = np.minimum(pen / self.lengths, 0.15) * self.lines
        self.ink = np.array(
            [
                np.interp(
                    np.linspace(margin, 1 - margin, _SAMPLES),
                    np.linspace(0, 1, len(piece.points)),
                    piece.points,
                )
                for piece, margin in zip(pieces, margins, strict=True)
            ]
        )
        centers, radii, _ = fit_circle(self.ink)
        self.start = np.concatenate([figure.vertices, centers * ~self.lines, radii * ~self.lines])

    def _places(self, numbers: np.ndarray) -> np.ndarray:
        """(n, 2): the unknowns that define each piece's whole line or circle."""
        rounds = np.column_stack([self.centers, self.radii])
        return np.where(self.lines[:, None], self.figure.ends, rounds)[numbers]

    def _ink_terms(self) -> list[Term]:
        weights = np.sqrt(self.lengths / self.lengths.mean() / _SAMPLES)
        terms = []
        for function, chosen in ((_off_line, self.lines), (_off_round, ~self.lines)):
            numbers = np.repeat(np.flatnonzero(chosen), _SAMPLES)
            terms.append(
                Term(partial(function, self.ink[chosen].ravel()), self._places(numbers), weights[numbers])
            )
        # The ink across a curve does not say where along it a vertex is.
        vertices = self.figure.vertices
        each = np.arange(len(vertices))[:, None]
        return terms + [Term(partial(apart, vertices), each, 0.06) for apart in (_apart_x, _apart_y)]

    def _rule_terms(self, relations: list[Relation]) -> list[Term]:
        rows: dict[Callable[..., np.ndarray], list[tuple]] = {}
        ends, centers = self.figure.ends, self.centers
        own_ends = [(vertex, number) for number in np.flatnonzero(self.arcs) for vertex in ends[number]]
        places = self._places(np.arange(len(ends)))
        for vertex, number in own_ends + self.figure.rests:
            rows.setdefault(_off_line if self.lines[number] else _off_round, []).append(
                (vertex, *places[number])
            )
        for relation in relations:
            numbers = sorted(relation.pieces, key=lambda number: not self.lines[number])
            if relation.type == "tangent" and self.lines[numbers[0]]:
                far = ends[numbers[0]].sum() - relation.vertex
                rows.setdefault(_off_square, []).append((relation.vertex, far, centers[numbers[1]]))
            elif relation.type == "tangent":
                inner, outer = sorted(numbers, key=lambda number: self.start[self.radii[number]].real)
                rows.setdefault(_off_line, []).append((centers[inner], relation.vertex, centers[outer]))
            elif relation.type == "equal":
                rows.setdefault(_apart_x, []).append(tuple(self.radii[numbers]))
            elif relation.type == "concentric":
                for apart in (_apart_x, _apart_y):
                    rows.setdefault(apart, []).append(tuple(centers[numbers]))
            else:
                rows.setdefault(_apart_y if relation.type == "horizontal" else _apart_x, []).append(
                    tuple(ends[numbers[0]])
                )
        return [Term(function, np.array(each)) for function, each in rows.items()]

    def solved(self, relations: list[Relation]) -> np.ndarray:
        ink, rules, unknowns = (
            [(term, 1.0) for term in self._ink_terms()],
            self._rule_terms(relations),
            self.start,
        )
        for stiffness in _STIFFNESS:
            unknowns = step(unknowns, ink + [(term, stiffness) for term in rules])
        return unknowns

    def spoilt(self, unknowns: np.ndarray) -> np.ndarray:
        """(P,) bool: the pieces that have flipped, collapsed or left their ink."""
        first, second = unknowns[self._places(np.arange(len(self.lines)))].T[..., None]
        off = np.where(
            self.lines[:, None], _off_line(self.ink, first, second), _off_round(self.ink, first, second)
        )
        bad = ~(abs(off).mean(1) < 0.035 * self.size + self.pen)
        opened = self.lines | self.arcs
        before, after = (each[self.figure.ends[opened]] for each in (self.start, unknowns))
        shrunk = (np.diff(after) / (np.diff(before) + 1e-9)).real[:, 0] < 0.25
        strayed = abs(after - before).max(1) > 0.15 * self.lengths[opened] + 0.04 * self.size + 4 * self.pen
        bad[opened] |= shrunk | strayed
        return bad


def refined(figure: Figure, relations: list[Relation], pen: float, size: float) -> Sketch:
    """The sketch of a figure, in its coordinates, with its joints and the relations that held."""
    fit = _Fit(figure, pen, size)
    for _ in range(_RETRIES):
        unknowns = fit.solved(relations)
        spoilt = fit.spoilt(unknowns)
        touching = np.isin(figure.ends, figure.ends[spoilt].clip(0)).any(1) | spoilt
        kept = [each for each in relations if not spoilt[list(each.pieces)].any()]
        if len(kept) == len(relations):
            kept = [each for each in relations if not touching[list(each.pieces)].any()]
        if len(kept) == len(relations):
            break
        relations = kept
    # What is spoilt even so goes back to where its ink is.
    undone = np.concatenate(
        [figure.ends[spoilt & (fit.lines | fit.arcs)].ravel(), fit.centers[spoilt], fit.radii[spoilt]]
    )
    unknowns[undone] = fit.start[undone]
    return _sketch_of(fit, unknowns, relations)


def _xy(point: complex) -> XY:
    return float(point.real), float(point.imag)


def _sketch_of(fit: _Fit, unknowns: np.ndarray, relations: list[Relation]) -> Sketch:
    figure, counts = fit.figure, Counter[str]()
    primitives: list[Primitive] = []
    refs: dict[int, list[str]] = {}
    for number, piece in enumerate(figure.pieces):
        center, radius = unknowns[fit.centers[number]], abs(float(unknowns[fit.radii[number]].real))
        counts[piece.type] += 1
        id = f"{piece.type[0]}{counts[piece.type]}"
        if piece.type == "circle":
            primitives.append(Circle(id, _xy(center), radius, piece.construction))
            continue
        first, last = figure.ends[number][:: -1 if piece.type == "arc" and piece.sweep < 0 else 1].tolist()
        start, end = unknowns[first], unknowns[last]
        if piece.type == "line":
            primitives.append(Line(id, _xy(start), _xy(end), piece.construction))
        else:
            middle, along = (start + end) / 2, unit(end - start)
            center = middle + 1j * along * ((center - middle) / along).imag  # exactly as far from both ends
            primitives.append(Arc(id, _xy(center), _xy(start), _xy(end), piece.construction))
        refs.setdefault(first, []).append(f"{id}.start")
        refs.setdefault(last, []).append(f"{id}.end")
    joints = [Constraint("coincident", (each[0], other)) for each in refs.values() for other in each[1:]]
    meant = [Constraint(each.type, tuple(primitives[k].id for k in each.pieces)) for each in relations]
    meant += [Constraint("on", (refs[vertex][0], primitives[number].id)) for vertex, number in figure.rests]
    return _with_relations(Sketch(tuple(primitives), tuple(joints), units="px"), meant)


def _with_relations(joined: Sketch, relations: list[Constraint]) -> Sketch:
    """With those of the relations that hold and are independent, solved exactly."""
    holding = list(compress(relations, errors(joined, relations) < _HOLDS))
    space = RowSpace(joined, _RANK_TOLERANCE)
    space.extend(holding)
    solution = solve(space.sketch)
    return solution.sketch if solution.solved and not solution.redundant else joined
