"""The entity table: everything that a constraint can refer to, as arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from shapelift.sketch.document.constraints import Constraint
from shapelift.sketch.document.sketch import DATUMS, Sketch
from shapelift.sketch.geometry.shapes import ARC, CIRCLE, KIND_NAMES, LINE, POINT

PARTS = WHOLE, START, END, CENTER = range(4)
_PART_NAMES = {"start": START, "end": END, "center": CENTER}


class EntityTable:
    """E elements: the sketch's N primitives, the origin, the two axes, and then ends and centres.

    Positions are complex. An end or a centre has its owner's kind and measures.
    """

    def __init__(self, sketch: Sketch) -> None:
        self.sketch, self.size, self.count = sketch, sketch.size, len(sketch.primitives)
        self.origin, self.x_axis, self.y_axis = range(self.count, self.count + 3)
        wholes = [*sketch.primitives, *DATUMS.values()]
        parts = [(index, part) for index, each in enumerate(sketch.primitives) for part in each.parts]
        self.refs = [each.id for each in wholes] + [f"{wholes[index].id}.{part}" for index, part in parts]
        self.owner = np.array([*range(len(wholes)), *(index for index, _ in parts)])
        self.part = np.array([WHOLE] * len(wholes) + [_PART_NAMES[part] for _, part in parts])

        def column(values: Iterable) -> np.ndarray:
            return np.array(list(values))[self.owner]

        def points(name: str) -> np.ndarray:
            fallback = [getattr(each, "center", None) or each.along(0.5) for each in wholes]
            return column(
                complex(*getattr(each, name, other)) for each, other in zip(wholes, fallback, strict=True)
            )

        self.kind = column(KIND_NAMES.index(each.type) for each in wholes)
        self.construction = column(each.construction for each in wholes)
        self.start, self.end, self.center = points("start"), points("end"), points("center")
        """A line's centre is its middle; a circle starts and ends at its centre."""
        self.radius = column(getattr(each, "radius", 0.0) for each in wholes)
        self.sweep = column(getattr(each, "sweep", 0.0) for each in wholes)
        self.chord = self.end - self.start
        self.direction = np.exp(1j * np.angle(self.chord))
        self.extent = np.where(self.kind == LINE, abs(self.chord), self.radius)
        """What `equal` compares."""
        self.position = np.choose(self.part, [self.center, self.start, self.end, self.center])

        whole = self.part == WHOLE
        self.is_datum = (self.owner >= self.origin) & whole
        self.is_point = ~whole | (self.kind == POINT)
        self.is_end = (self.part == START) | (self.part == END)
        self.is_line = whole & (self.kind == LINE)
        self.is_round = whole & ((self.kind == ARC) | (self.kind == CIRCLE))
        self.ends_of = np.zeros((len(wholes), 2), int) + np.arange(len(wholes))[:, None]
        """By primitive: its start and end, or itself twice."""
        self.ends_of[self.owner[self.is_end], self.part[self.is_end] - START] = np.flatnonzero(self.is_end)

    def __len__(self) -> int:
        return len(self.refs)

    @cached_property
    def index(self) -> dict[str, int]:
        return {ref: index for index, ref in enumerate(self.refs)}

    @cached_property
    def slant(self) -> np.ndarray:
        """How far each chord is from being horizontal or vertical, as a length."""
        return np.minimum(abs(self.chord.real), abs(self.chord.imag))

    def gap(self, points: np.ndarray, curves: np.ndarray) -> np.ndarray:
        """From each position to the whole line or circle of each curve."""
        offset = points - self.center[curves]
        to_line = (offset * self.direction[curves].conj()).imag
        return abs(np.where(self.kind[curves] == LINE, to_line, abs(offset) - self.radius[curves]))

    def overshoot(self, points: np.ndarray, curves: np.ndarray) -> np.ndarray:
        """How far each position lies beyond the ends of each curve; negative between them."""
        offset = points - self.center[curves]
        on_line = abs((offset * self.direction[curves].conj()).real) - self.extent[curves] / 2
        middle = np.angle(self.start[curves] - self.center[curves]) + self.sweep[curves] / 2
        on_arc = (abs(np.angle(offset * np.exp(-1j * middle))) - self.sweep[curves] / 2) * self.radius[curves]
        beyond = np.where(self.kind[curves] == LINE, on_line, on_arc)
        return np.where(self.is_datum[curves] | (self.kind[curves] == CIRCLE), -self.size, beyond)

    def vertices(self, constraints: Iterable[Constraint]) -> np.ndarray:
        """(E,) for each point, the first of those that these constraints make coincide with it."""
        pairs = [[self.index[ref] for ref in each.refs] for each in constraints if each.type == "coincident"]
        return first_linked(np.array(pairs, int).reshape(-1, 2), len(self))


def first_linked(pairs: np.ndarray, count: int) -> np.ndarray:
    """(count,) the lowest index that a chain of (P, 2) pairs links to each."""
    graph = coo_array((np.ones(len(pairs), bool), pairs.T), shape=(count, count))
    labels = connected_components(graph, directed=False)[1]
    return np.unique(labels, return_index=True)[1][labels]


TYPES = (
    "coincident",
    "concentric",
    "horizontal",
    "vertical",
    "on",
    "midpoint",
    "tangent",
    "normal",
    "quadrant",
    "parallel",
    "perpendicular",
    "collinear",
    "equal",
    "symmetric",
)
"""The kinds of constraint that are inferred."""


@dataclass(frozen=True, eq=False)
class Relations:
    """C constraints between the elements of an entity table."""

    types: np.ndarray
    """(C,) indices into TYPES."""
    refs: np.ndarray
    """(C, 3), padded with -1."""

    @staticmethod
    def of(type: str, *refs: np.ndarray | int, where: np.ndarray | slice = slice(None)) -> "Relations":
        table = np.full((len(np.asarray(refs[0])), 3), -1)
        for column, elements in enumerate(refs):
            table[:, column] = elements
        table = table[where]
        return Relations(np.full(len(table), TYPES.index(type)), table)

    @staticmethod
    def joined(groups: Sequence["Relations"]) -> "Relations":
        return Relations(
            *(np.concatenate(column) for column in zip(*((g.types, g.refs) for g in groups), strict=True))
        )

    def __len__(self) -> int:
        return len(self.types)

    def __getitem__(self, rows: np.ndarray) -> "Relations":
        return Relations(self.types[rows], self.refs[rows])

    def are(self, *types: str) -> np.ndarray:
        return np.array([type in types for type in TYPES])[self.types]

    def constraints(self, entities: EntityTable) -> list[Constraint]:
        names = entities.refs
        return [
            Constraint(TYPES[type], tuple([names[ref] for ref in refs if ref >= 0]))
            for type, refs in zip(self.types.tolist(), self.refs.tolist(), strict=True)
        ]
