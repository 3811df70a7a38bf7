"""The parametric model under construction: how each node and radius moves with the parameters."""

import cmath
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from shapelift.sketch.autoconstrain.design.quantities import CURVED, INDEPENDENT, Elimination, Quantity, Terms
from shapelift.sketch.autoconstrain.structure.figures import Drawing, Figure, Side, unit
from shapelift.sketch.document.constraints import Constraint
from shapelift.sketch.document.entities import TYPES

_NEARLY_MIRRORED = 1.5e-3
"""Of a part's size. Symmetry that was drawn by eye is this far out, and is meant all the same."""


@dataclass(slots=True, eq=False)
class Size:
    """A length or an angle that a designer might have typed."""

    quantity: Quantity
    role: str
    """Sizes of one role and one value are taken for one parameter."""
    name: str
    cost: float
    """The lower, the likelier it is that this is what was typed; see `costs`."""
    extent: Quantity | None = None
    """The overall size that it is a share of."""
    shared_name: str | None = None
    """Its name if it serves in several places."""
    dimension: Constraint | None = None
    """Without a value. Needed only where the quantity is not linear."""
    part: int = 0
    is_fragile: bool = False


@dataclass(eq=False)
class Symbol:
    """A parameter, with the sizes that equal it. The first of them defines it."""

    name: str
    value: float
    score: float
    """The lower, the more it deserves a place in a short list."""
    sizes: list[Size] = field(default_factory=list)
    largest_of: list[Quantity] = field(default_factory=list)
    """If there are any, it is not independent, but the largest of these."""
    is_own: bool = False
    """The sketch came with it."""


class Model:
    """Node n has the unknowns 2n and 2n + 1; the radii follow, by primitive, and then any others."""

    def __init__(self, drawing: Drawing, kinds: Collection[str] = TYPES) -> None:
        self.drawing, self.kinds = drawing, kinds
        self.part = 0
        """The number of the part that is being described."""
        self.sizes: list[Size] = []
        self.symbols: dict[int, Symbol] = {}
        self.directions: dict[Side, complex] = {}
        """Of the lines that cannot turn."""
        self.relations: dict[Constraint, Quantity | None] = {}
        """The geometric constraints that the model relies on, each with its row unless that is implied."""
        self.curved: list[Quantity] = []
        """Their rows that are not linear. These wait for all that are, so that formulas stay exact."""
        self.regularities: list[Quantity] = []
        """What was tied to zero because it nearly is."""
        self.bent: set[int] = set()
        """Arcs that follow their ends and centre, whatever radius that gives them."""
        self.poles: list[tuple[str, Quantity]] = []
        """The poles of splines that stretch."""
        self.rigid_groups: list[list[Figure]] = []
        self._elimination = Elimination()
        self._points = [Quantity(at, {2 * node: 1, 2 * node + 1: 1j}) for node, at in enumerate(drawing.at)]
        self.first_radius = 2 * len(drawing.at)
        self._unknowns = self.first_radius + len(drawing.sketch.primitives)
        self.rigid_curves: set[int] = set()

    def point(self, node: int) -> Quantity:
        return self._points[node]

    def chord(self, side: Side) -> Quantity:
        return self._points[side.end] - self._points[side.start]

    def radius(self, curve: int) -> Quantity:
        terms = {} if curve in self.rigid_curves else {self.first_radius + curve: 1.0}
        return Quantity(self.drawing.sketch.primitives[curve].radius, terms)  # type: ignore[union-attr]

    def radius_of(self, side: Side) -> Quantity:
        return self.radius(min(side.curves))

    def sized_rounds(self) -> list[int]:
        """The arcs and circles that are given by their radius."""
        others = self.rigid_curves | self.bent | set(self.drawing.slivers)
        primitives = enumerate(self.drawing.sketch.primitives)
        return [index for index, each in primitives if each.type in ("arc", "circle") and index not in others]

    def free_point(self, place: complex) -> Quantity:
        """One that is no node, such as a hub. The rows that use it settle it."""
        self._unknowns += 2
        return Quantity(place, {self._unknowns - 1: 1, self._unknowns: 1j})

    def unknown(self, value: float) -> Quantity:
        self._unknowns += 1
        return Quantity(value, {self._unknowns: 1.0})

    def make_rigid(self, figures: list[Figure]) -> None:
        """Let these only shift, together. It must come before anything else that concerns them."""
        terms = self._points[figures[0].nodes[0]].terms
        for figure in figures:
            for node in figure.nodes:
                self._points[node] = Quantity(self.drawing.at[node], terms)
            self.rigid_curves.update(curve for side in figure.sides for curve in self.drawing.curves_of(side))
        self.rigid_groups.append(figures)

    def freeze(self, quantity: Quantity) -> bool:
        """Keep a number or a vector as it is, as far as it is still free."""
        terms, take = quantity.terms, self._elimination.take
        if not isinstance(quantity.value, complex):
            return take(terms)
        across = take({key: each.real for key, each in terms.items() if each.real})
        return take({key: each.imag for key, each in terms.items() if each.imag}) or across

    def follow(self, node: int, motion: Quantity) -> None:
        """Let a node move as this does, as far as it is still free. Most of a large drawing is placed so."""
        terms, assign = motion.terms.items(), self._elimination.assign
        is_plain = 2 * node in self._points[node].terms and not self._elimination.knows(
            2 * node, 2 * node + 1
        )
        if is_plain and 2 * node not in motion.terms and 2 * node + 1 not in motion.terms:
            assign(2 * node, {key: each.real for key, each in terms if each.real})
            assign(2 * node + 1, {key: each.imag for key, each in terms if each.imag})
        else:
            self.freeze(self._points[node] - motion)

    def tie(self, first: Quantity, second: Quantity) -> bool:
        """Keep two quantities equal that are so now, or nearly."""
        if taken := self.freeze(difference := first - second):
            self.regularities.append(difference)
        return taken

    def keep_direction(self, vector: Quantity, direction: complex | None = None) -> None:
        self.freeze(vector.along(1j * (direction or unit(vector.value))))

    def offer(
        self,
        quantity: Quantity,
        role: str,
        name: str,
        cost: float,
        extent: Quantity | None = None,
        *,
        shared_name: str | None = None,
        dimension: Constraint | None = None,
    ) -> None:
        if abs(quantity.value) > self.drawing.tolerance:
            self.sizes.append(
                Size(quantity.positive(), role, name, cost, extent, shared_name, dimension, self.part)
            )

    def relate(self, type: str, refs: Sequence[str], row: Quantity | None = None) -> None:
        if type in self.kinds:
            self.relations.setdefault(Constraint(type, tuple(refs)), row)
            self.curved += [row] if row else []

    def define(self, quantity: Quantity, symbol: Symbol) -> Quantity | None:
        """Make a quantity a parameter and return that, or None if it has no freedom left."""
        key = CURVED - 1 - len(self.symbols)
        if not self._elimination.take(quantity.terms, key):
            return None
        self.symbols[key] = symbol
        return Quantity(quantity.value, {key: 1.0})

    def freedom(self, quantity: Quantity, least: float = INDEPENDENT) -> tuple[int, ...]:
        return self._elimination.freedom(quantity.terms, least)

    def snapshot(self) -> tuple:
        return self._elimination.copy(), dict(self.symbols), list(self.regularities)

    def restore(self, snapshot: tuple) -> None:
        self._elimination, self.symbols, self.regularities = (each.copy() for each in snapshot)

    def reduced(self, terms: Terms) -> Terms:
        return self._elimination.reduced(terms)

    def formula(self, quantity: Quantity) -> Terms:
        """The coefficient of each parameter in a real quantity, and of `CURVED` if that is not all."""
        return {key: each for key, each in self._elimination.reduced(quantity.terms).items() if key < 0}

    def heading(self, side: Side, node: int) -> Quantity:
        """The angle of a line, or of the spoke to an arc's end."""
        return (
            self.point(node) - self.point(side.center) if side.kind == "arc" else self.chord(side)
        ).angle()

    def beside(self, line: Side, point: Quantity) -> Quantity:
        """How far a point lies to the left of a line."""
        offset, chord = point - self.point(line.start), self.chord(line)
        if line in self.directions:
            return offset.along(1j * self.directions[line])
        return (offset - chord * (offset.value / chord.value).real).along(1j * unit(chord.value)).curved()

    def extreme(self, figure: Figure, direction: complex) -> list[tuple[Quantity, Side]]:
        """What reaches furthest in a unit direction, and how far: edges first, then arcs and corners."""
        drawing, turn, found = self.drawing, direction.conjugate(), []
        for side in figure.sides:
            if side.radius and not side.free:
                center = drawing.at[side.center]
                off = abs(cmath.phase(direction / (side.middle - center)))
                if side.kind == "circle" or off < abs(side.sweep) / 2 - 1e-3:
                    found.append(((center * turn).real + side.radius, 1, side.center, side))
            if side.kind != "circle":
                rank = 0 if drawing.runs_along(side, 1j * direction) else 2 + side.free
                found += [
                    ((drawing.at[node] * turn).real, rank, node, side) for node in (side.start, side.end)
                ]
        furthest = max(each[0] for each in found)
        touching = sorted(
            (each for each in found if each[0] >= furthest - drawing.tolerance), key=lambda each: each[1]
        )
        reached = []
        for _, rank, node, side in touching:
            level = self.point(node).along(direction)
            reached.append((level + self.radius_of(side) if rank == 1 else level, side))
        # A free-form curve may bulge past every node. It keeps its depth.
        bulge = max((point * turn).real for point in figure.points) - furthest
        return (
            [(reached[0][0] + Quantity(bulge, {}), reached[0][1])] if bulge > drawing.tolerance else reached
        )


@dataclass(frozen=True)
class Box:
    """A bounding box, along `frame` and across it."""

    frame: complex
    low: tuple[Quantity, Quantity]
    high: tuple[Quantity, Quantity]

    @staticmethod
    def of(model: Model, figures: Sequence[Figure], frame: complex) -> "Box":
        def reach(direction: complex) -> Quantity:
            figure = (
                max(figures, key=lambda each: max((point / direction).real for point in each.points))
                if len(figures) > 1
                else figures[0]
            )
            return model.extreme(figure, direction)[0][0]

        return Box(frame, (reach(-frame) * -1, reach(-1j * frame) * -1), (reach(frame), reach(1j * frame)))

    def direction(self, axis: int) -> complex:
        return self.frame * (1j if axis else 1 + 0j)

    def extent(self, axis: int) -> Quantity:
        return self.high[axis] - self.low[axis]

    def middle(self, axis: int) -> Quantity:
        return (self.high[axis] + self.low[axis]) * 0.5

    @property
    def center(self) -> Quantity:
        return self.middle(0) * self.direction(0) + self.middle(1) * self.direction(1)

    @cached_property
    def _basis(self) -> tuple[Quantity, Quantity, Quantity]:
        across, up = self.direction(0), self.direction(1)
        return self.low[0] * across + self.low[1] * up, self.extent(0) * across, self.extent(1) * up

    def proportional(self, place: complex) -> Quantity:
        """The point that stays at the same shares of the box as this place has."""
        corner, across, up = self._basis
        local = (place - corner.value) / self.frame
        first, second = local.real / (abs(across.value) or 1), local.imag / (abs(up.value) or 1)
        return Quantity(place, corner.plus(across, self._rate(first)).plus(up, self._rate(second)).terms)

    @staticmethod
    def _rate(share: float) -> float:
        """How much of a growth moves what lies this share of the way across."""
        return share


class SplitBox(Box):
    """One that grows in its middle alone."""

    @staticmethod
    def _rate(share: float) -> float:
        return 0.5 if abs(share - 0.5) <= _NEARLY_MIRRORED else float(share > 0.5)


def slack_of(model: Model, box: Box) -> float:
    """How far a mirror image in this box may be from its place. Edits keep that offset as it is."""
    return max(2 * model.drawing.tolerance, _NEARLY_MIRRORED * max(box.extent(0).value, box.extent(1).value))
