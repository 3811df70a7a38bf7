"""The dimensions of a recovered design, best first. The solver takes those that are independent."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from shapelift.sketch.autoconstrain.design.choice import free_name
from shapelift.sketch.autoconstrain.design.formulas import Form, Formulas
from shapelift.sketch.autoconstrain.design.model import Size
from shapelift.sketch.autoconstrain.design.relations import CONFIDENCE
from shapelift.sketch.autoconstrain.structure.figures import Figure
from shapelift.sketch.autoconstrain.structure.parts import Part
from shapelift.sketch.document.constraints import Constraint, owner
from shapelift.sketch.geometry.primitives import Arc

_ALONG = "distance_x", "distance_y"
_LEVEL = {"distance_x": "vertical", "distance_y": "horizontal"}


class Proposal(NamedTuple):
    """A dimension whose formula is not written out yet, since most are not taken."""

    type: str
    refs: tuple[str, ...]
    form: Form
    value: float
    name: str | None = None


class Dimensions:
    def __init__(self, formulas: Formulas, taken: set[str | None], *, says_level: bool) -> None:
        """With `says_level`, a run or a rise that stays zero is written as a relation."""
        self.formulas, self.model, self.drawing = formulas, formulas.model, formulas.model.drawing
        self.taken, self.says_level = taken, says_level

    def written(self, proposal: Proposal) -> Constraint:
        type, refs, form, value, name = proposal
        text, value = self.formulas.written(form, value)
        if text is None and value == 0 and self.says_level and type in _LEVEL:
            return Constraint(_LEVEL[type], refs, confidence=CONFIDENCE)
        return Constraint(type, refs, value, name if text and text.isidentifier() else None, expression=text)

    def gaps(self, joints: Sequence[Constraint]) -> Iterator[Proposal]:
        """Points of one node that do not quite meet stay just as far apart."""
        joined = {each.refs[1] + ".center" * (each.type == "concentric") for each in joints}
        for refs in self.drawing.refs:
            for ref in refs[1:]:
                if ref not in joined:
                    yield from (self._offset(refs[0], ref, axis) for axis in (0, 1))

    def twins(self) -> Iterator[Proposal]:
        """An arc that is drawn twice, as for a fill and a stroke, has one freedom that its ends leave."""
        for first, second in self.drawing.twins:
            if isinstance(arc := self.drawing.sketch.primitives[first], Arc):
                run, rise = (abs(end - start) for start, end in zip(arc.start, arc.end, strict=True))
                other = self.drawing.sketch.primitives[second].id
                yield self._offset(f"{arc.id}.center", f"{other}.center", int(run > rise))

    def defining(self) -> Iterator[Proposal]:
        """Those that are parameters, or equal to one and not linear. A radius is also named for its curve."""
        for key, symbol in self.model.symbols.items():
            is_listed, form = key in self.formulas.symbols, self.formulas.form_of({key: 1.0})
            for size in dict.fromkeys(symbol.sizes):
                is_named = is_listed and size is symbol.sizes[0]
                if found := size.dimension or (self._plain(size) if is_named else None):
                    name = symbol.name if is_named else None
                    if name and found.type in ("radius", "diameter") and not name.startswith(found.refs[0]):
                        name = free_name(f"{found.refs[0]}_{found.type}", self.taken)
                    yield Proposal(found.type, found.refs, form, size.quantity.value, name)

    def _plain(self, size: Size) -> Constraint | None:
        """The radius, diameter, run or rise that a size is, if it is one."""
        sketch, first_radius = self.drawing.sketch, self.model.first_radius
        terms = sorted((round(each, 9), key) for key, each in size.quantity.terms.items() if abs(each) > 1e-9)
        factors, keys = [each for each, _ in terms], [key for _, key in terms]
        if factors in ([1], [2]) and 0 <= keys[0] - first_radius < len(sketch.primitives):
            return Constraint(
                "radius" if factors == [1] else "diameter", (sketch.primitives[keys[0] - first_radius].id,)
            )
        if (
            factors not in ([1], [-1, 1])
            or not 0 <= min(keys) <= max(keys) < first_radius
            or (keys[0] - keys[-1]) % 2
        ):
            return None
        refs = ("origin", *(self.drawing.refs[key // 2][0] for key in keys))[-2:]
        is_it = abs(sketch.measure(_ALONG[keys[0] % 2], *refs) - size.quantity.value) <= self.formulas.near
        return Constraint(_ALONG[keys[0] % 2], refs) if is_it else None

    def following(self, parts: Sequence[Part]) -> list[Proposal]:
        """Radii and coordinates: all that are exact, and then those that hold to first order.

        A point is measured from the first of its figure, that from the first of its part, and that from the
        origin.
        """
        primitives, found = self.drawing.sketch.primitives, []
        for index in self.model.sized_rounds():
            is_arc = isinstance(primitives[index], Arc)
            size = self.model.radius(index) * (1 if is_arc else 2)
            found.append(
                Proposal(
                    "radius" if is_arc else "diameter",
                    (primitives[index].id,),
                    self.formulas.form(size),
                    size.value,
                )
            )
        for part in parts:
            datums = ["origin", "origin"]
            for number, figure in enumerate(part.figures):
                coordinates, bases = self._coordinates(figure), list(datums)
                for axis in (0, 1):
                    exact = (
                        node
                        for node, way in coordinates
                        if way == axis and self.formulas.of_node(node)[axis].is_exact
                    )
                    if (first := next(exact, None)) is not None:
                        bases[axis] = self.drawing.refs[first][0]
                        found.append(self._offset(datums[axis], bases[axis], axis))
                refs = ((self.drawing.refs[node][0], axis) for node, axis in coordinates)
                found += [self._offset(bases[axis], ref, axis) for ref, axis in refs if ref != bases[axis]]
                found += self._slants(figure)
                datums = datums if number else bases
        for index in self.drawing.slivers:
            id = primitives[index].id
            if isinstance(primitives[index], Arc):
                found += [self._offset(f"{id}.start", f"{id}.center", axis) for axis in (0, 1)]
        return sorted(found, key=lambda each: not each.form.is_exact)

    def _slants(self, figure: Figure) -> Iterator[Proposal]:
        """A slanted line that ends on arcs, such as a spoke, is given by its angle and its offset."""
        drawing, formulas = self.drawing, self.formulas

        def is_exact(node: int) -> bool:
            return all(each.is_exact for each in formulas.of_node(node))

        slanted = (each for each in figure.sides if each in self.model.directions and not each.inner)
        for side in (each for each in slanted if not (is_exact(each.start) and is_exact(each.end))):
            if drawing.is_square_to(side, 1):
                continue
            id = drawing.id_of(side)
            yield Proposal("angle", (id,), formulas.constant, drawing.sketch.measure("angle", id))
            for node in islice(filter(is_exact, figure.nodes), 2):
                offset, refs = (
                    self.model.beside(side, self.model.point(node)).positive(),
                    (drawing.refs[node][0], id),
                )
                if offset.value > drawing.tolerance:
                    yield Proposal(
                        "distance", refs, formulas.form(offset), drawing.sketch.measure("distance", *refs)
                    )

    def last_resorts(self, ids: Sequence[str]) -> Iterator[Proposal]:
        """Everything about these primitives."""
        curves = [self.drawing.sketch[id] for id in ids]
        for curve in curves:
            for part in curve.parts or ("",):
                base = f"{curve.id}.start" if part == "center" and "start" in curve.parts else "origin"
                yield from (
                    self._offset(base, f"{curve.id}.{part}" if part else curve.id, axis) for axis in (0, 1)
                )
        for curve in curves:
            if radius := getattr(curve, "radius", 0):
                yield Proposal("radius", (curve.id,), self.formulas.constant, radius)

    def poles(self) -> Iterator[Proposal]:
        for ref, point in self.model.poles:
            base = f"{owner(ref)}.start"
            offset = point - self.model.point(self.drawing.node_of[base])
            for axis, way in enumerate((1, 1j)):
                value = ((point.value - self.drawing.place_of[base]) / way).real
                yield Proposal(_ALONG[axis], (base, ref), self.formulas.form(offset.along(way)), value)

    def _coordinates(self, figure: Figure) -> list[tuple[int, int]]:
        """Nodes and axes: corners, centres, and then ends of arcs, first along their better axis.

        A bent arc is given by its ends, and then by how far its centre lies from its chord.
        """
        drawing = self.drawing
        if figure.sides[0].curves[0] in self.model.rigid_curves:
            return [(figure.nodes[0], 0), (figure.nodes[0], 1)]
        ranks = {(node, axis): 0 for node in figure.nodes for axis in (0, 1)}
        for side in figure.sides:
            if side.kind == "arc" and side.curves[0] in self.model.bent:
                chord = drawing.chord(side)
                best = int(abs(chord.real) > abs(chord.imag))
                ranks[side.center, best] = 4
                ranks.pop((side.center, 1 - best), None)
            elif side.radius:
                ranks[side.center, 0] = ranks[side.center, 1] = 1
                for node in (side.start, side.end, *side.inner) if side.kind == "arc" else side.inner:
                    spoke = drawing.at[node] - drawing.at[side.center]
                    best = int(abs(spoke.real) > abs(spoke.imag))
                    ranks[node, best], ranks[node, 1 - best] = max(2, ranks.get((node, best), 0)), 3
        return sorted(ranks, key=ranks.__getitem__)

    def _offset(self, base: str, ref: str, axis: int) -> Proposal:
        """With its points in the order that makes it positive."""
        formulas, places, nodes = self.formulas, self.drawing.place_of, self.drawing.node_of
        end = formulas.of_node(nodes[ref])[axis]
        if base == "origin":
            return Proposal(_ALONG[axis], (base, ref), end, places[ref].imag if axis else places[ref].real)
        start, apart = formulas.of_node(nodes[base])[axis], places[ref] - places[base]
        if (value := apart.imag if axis else apart.real) < 0:
            return Proposal(_ALONG[axis], (ref, base), formulas.difference(start, end), -value)
        return Proposal(_ALONG[axis], (base, ref), formulas.difference(end, start), value)
