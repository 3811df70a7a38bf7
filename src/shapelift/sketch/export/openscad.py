"""OpenSCAD programs, with the sketch's parameters at the top.

OpenSCAD has no solver, so each coordinate needs a closed form. Most are linear in the parameters, or in
formulas of them. That is found by moving each of those in turn, and checked by moving all at once.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from shapelift.sketch.document import formulas
from shapelift.sketch.document.closing import CHORD_ERROR_MM
from shapelift.sketch.document.formulas import Call, Formula, Number
from shapelift.sketch.document.outlines import Edge
from shapelift.sketch.document.parameters import Parameter, Variables, kind_of
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.wording import listed
from shapelift.sketch.export.extrusion import solid_profile
from shapelift.sketch.geometry.curves import flattening, points_at
from shapelift.sketch.geometry.primitives import Arc, Circle, Curve, Line
from shapelift.sketch.solver import solve

_PROBE = 0.005
"""The share by which a value is moved: enough to show a bend, and too little to flip anything."""
_LINEAR = 1e-5
"""The share of a move by which a linear coordinate may miss. A bend gives about `_PROBE`."""
_MOST_WORK = 300_000
"""Primitives, summed over all solves: a few seconds."""
_RESERVED = frozenset(
    [
        "module",
        "function",
        "if",
        "else",
        "for",
        "let",
        "each",
        "assert",
        "echo",
        "true",
        "false",
        "undef",
        "include",
        "use",
        "PI",
        "arc",
        "extrusion",
    ]
)
_TEMPLATES = {"^": "pow({}, {})", "mod": "(({}) % ({}))", "hypot": "norm([{all}])"}
_ARC = """
// From a towards b about c, without b; counter-clockwise if turn is 1, and clockwise if it is -1.
function arc(c, a, b, turn) =
    let (first = atan2(a.y - c.y, a.x - c.x),
         rest = (turn * (atan2(b.y - c.y, b.x - c.x) - first) + 720) % 360,
         sweep = rest > 1e-9 ? rest : 360, steps = 2 * ceil(sweep / $fa / 2 - 1e-6))
    [for (i = [0 : steps - 1]) c + norm(a - c) * [cos(first + turn * sweep * i / steps),
                                                  sin(first + turn * sweep * i / steps)]];
"""


def to_scad(sketch: Sketch, height: float | None) -> tuple[bytes, list[str]]:
    """A solid of that height in mm, or without one a flat shape; and notes."""
    sketch = sketch.in_units("mm")
    profile = solid_profile(sketch)
    edges = [edge for region in profile.regions for outline in region.outlines for edge in outline.edges]
    model = _linear_model(sketch, edges)
    terms = iter(model.terms())
    body = []
    for region in profile.regions:
        shapes = [_shape(outline.edges, terms) for outline in region.outlines]
        body += ["difference() {", *(f"    {shape}" for shape in shapes), "}"] if region.holes else shapes
    top, hidden = model.assignments()
    lines = [*top, *([f"extrusion = {_number(height)};"] if height else [])]
    lines += ["", "/* [Hidden] */", "$fa = 3;", "$fs = 0.01;", *hidden, _ARC, "module profile() {"]
    lines += [
        *(f"    {line}" for line in body),
        "}",
        "",
        "linear_extrude(extrusion) " * bool(height) + "profile();",
        "",
    ]
    notes = list(profile.notes)
    if fixed := [name for name in sketch.independent_parameters if name not in model.live]:
        notes.append(f"The shape has no closed form in {listed(fixed)}, so OpenSCAD cannot change that.")
    return "\n".join(["// Lengths are in millimetres, and angles in degrees.", *lines]).encode(), notes


@dataclass(frozen=True)
class _Model:
    """Coordinates as `constants` plus `slopes` times the values of `live`."""

    sketch: Sketch
    live: dict[str, float]
    constants: np.ndarray
    slopes: np.ndarray

    def terms(self) -> list[str]:
        names, terms = list(map(self.identifier, self.live)), []
        for constant, slopes in zip(self.constants.tolist(), self.slopes.tolist(), strict=True):
            parts = [
                {1: name, -1: f"-{name}"}.get(slope, f"{_number(slope)} * {name}")
                for slope, name in zip(slopes, names, strict=True)
                if slope
            ]
            parts += [_number(constant)] * (not parts or _number(constant) != "0")
            terms.append(" + ".join(parts).replace("+ -", "- "))
        return terms

    def assignments(self) -> tuple[list[str], list[str]]:
        """The lines for what the user may change, and for what the formulas need besides."""
        variables = Variables(self.sketch.parameters, self.sketch.constraints, "mm")
        free = variables.independent
        top = [f"{self.identifier(name)} = {_number(free[name])};" for name in free if name in self.live]
        needed = _used_by(variables, [name for name in self.live if name not in free])
        hidden = [
            f"{self.identifier(name)} = {_number(free[name])};"
            for name in free
            if name in needed - {*self.live}
        ]
        for at in variables.in_order(variables.items):
            each = variables.items[at]
            if (name := each.name or each.id) in needed and variables.places[name] == at:
                text = formulas.written(formulas.parse(each.expression), self._leaf, _TEMPLATES)
                hidden.append(f"{self.identifier(name)} = {text};")
        return top, hidden

    def identifier(self, name: str) -> str:
        if re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) and name not in _RESERVED:
            return name
        return "_" + re.sub(r"[^A-Za-z0-9]", lambda found: f"_{ord(found[0]):x}_", name)

    def _leaf(self, leaf: Number | str) -> str:
        if isinstance(leaf, str) and (leaf != "pi" or leaf in self.sketch.dimensions):
            return self.identifier(leaf)
        return _number(formulas.evaluate(leaf, {}, "mm"))


def _linear_model(sketch: Sketch, edges: list[Edge]) -> _Model:
    base = np.array([number for edge in edges for number in _coordinates(edge, edge.curve)])
    static = _Model(sketch, {}, base, np.zeros((len(base), 0)))
    sketch, probe = _with_atoms(sketch)
    values = probe.independent_parameters
    whole = all(edge.curve.id in sketch and type(sketch[edge.curve.id]) is type(edge.curve) for edge in edges)
    if not values or not whole or 2 * len(values) * len(sketch.primitives) > _MOST_WORK:
        return static

    def moved(steps: dict[str, float]) -> np.ndarray:
        solution = solve(probe, {name: values[name] + step for name, step in steps.items()}, explain=False)
        found = [number for edge in edges for number in _coordinates(edge, solution.sketch[edge.curve.id])]  # type: ignore[arg-type]
        return np.array(found) if solution.solved else np.full(len(base), np.nan)

    start = moved({})
    steps = {name: _PROBE * (min(abs(value), sketch.size) or 1) for name, value in values.items()}
    slopes = {}
    for name, step in steps.items():
        once, twice = moved({name: step}) - start, moved({name: 2 * step}) - start
        if abs(twice - 2 * once).max() <= _LINEAR * abs(once).max():
            slopes[name] = np.round(once / step, 8) + 0.0
    # What a formula with no linear effect uses cannot be offered either.
    variables = Variables(sketch.parameters, sketch.constraints, "mm")
    frozen = _used_by(variables, [name for name in values if name not in slopes]) & {*variables.independent}
    live = {name: values[name] for name in slopes if name not in frozen}
    table = np.array([slopes[name] for name in live]).reshape(-1, len(base)).T
    together = {name: steps[name] * math.cos(number) for number, name in enumerate(live)}
    expected = table @ list(together.values())
    if not abs(moved(together) - start - expected).max() <= _LINEAR * abs(expected).max() + 1e-9:
        return static
    return _Model(sketch, live, base - table @ list(live.values()), table)


def _with_atoms(sketch: Sketch) -> tuple[Sketch, Sketch]:
    """With a parameter for each dimension's formula that is not linear; and that with those as numbers."""
    added: dict[str, Parameter] = {}
    constraints = []
    for each in sketch.constraints:
        if each.expression and not _is_linear(formulas.parse(each.expression)):
            name = f"formula{len(added) + 1}_"
            new = added.setdefault(
                each.expression, Parameter(name, each.value or 0, each.expression, kind_of(each))
            )
            each = replace(each, expression=new.name)
        constraints.append(each)
    named = replace(sketch, parameters=(*sketch.parameters, *added.values()), constraints=tuple(constraints))
    atoms = (
        each if _is_linear(formulas.parse(each.expression or "0")) else replace(each, expression=None)
        for each in named.parameters
    )
    return named, replace(named, parameters=tuple(atoms))


def _is_linear(formula: Formula) -> bool:
    if not isinstance(formula, Call) or not formulas.names_in(formula):
        return True
    varying = [bool(formulas.names_in(argument)) for argument in formula.arguments]
    scaling = (formula.name == "*" and not all(varying)) or (formula.name == "/" and not varying[1])
    return (scaling or formula.name in ("+", "-", "negate")) and all(map(_is_linear, formula.arguments))


def _used_by(variables: Variables, names: list[str]) -> set[str]:
    """Those names, and all that their formulas use."""
    found, waiting = set(), list(names)
    while waiting:
        if (name := waiting.pop()) not in found and name in variables.places:
            found.add(name)
            waiting += formulas.names_in(
                formulas.parse(variables.items[variables.places[name]].expression or "0")
            )
    return found


def _coordinates(edge: Edge, curve: Curve) -> list[float]:
    """The numbers that `_shape` takes for the edge, when its curve has become `curve`."""
    moved = Edge(curve, edge.backwards)
    if isinstance(curve, Line):
        return [*moved.start]
    if isinstance(curve, Circle):
        return [*curve.center, curve.radius]
    if isinstance(curve, Arc):
        return [*curve.center, *moved.start, *moved.end]
    points = points_at(curve, flattening(edge.curve, CHORD_ERROR_MM))
    return (points[:0:-1] if edge.backwards else points[:-1]).copy().view(float).tolist()


def _shape(edges: list[Edge], terms: Iterator[str]) -> str:
    def point() -> str:
        return f"[{next(terms)}, {next(terms)}]"

    if isinstance(edges[0].curve, Circle):
        return f"translate({point()}) circle(r = {next(terms)});"
    parts = []
    for edge in edges:
        if isinstance(edge.curve, Arc):
            parts.append(f"each arc({point()}, {point()}, {point()}, {-1 if edge.backwards else 1})")
        else:
            parts += [point() for _ in flattening(edge.curve, CHORD_ERROR_MM)[1:]]
    return "polygon([" + (", " if len(parts) < 5 else ",\n                ").join(parts) + "]);"


def _number(value: float) -> str:
    return f"{round(value, 8) + 0.0:.8f}".rstrip("0").rstrip(".")
