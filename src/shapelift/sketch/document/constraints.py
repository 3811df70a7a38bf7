"""The constraint type, and which references each kind of constraint takes."""

import re
from dataclasses import dataclass

_PARTS, _POLE = frozenset({"start", "end", "center", "major", "minor"}), re.compile(r"pole\d+")
_POINTS, _LINES, _ROUNDS = ("point", "point"), ("line", "line"), ("round", "round")
_LINE_AND_ROUND = (("line", "round"), ("round", "line"))

SIGNATURES: dict[str, tuple[tuple[str, ...], ...]] = {
    "coincident": (_POINTS,),
    "on": (("point", "line"), ("point", "round"), ("point", "ellipse")),
    "horizontal": (("line",), _POINTS),
    "vertical": (("line",), _POINTS),
    "parallel": (_LINES,),
    "perpendicular": (_LINES,),
    "collinear": (_LINES,),
    "tangent": (*_LINE_AND_ROUND, _ROUNDS),
    "equal": (_LINES, _ROUNDS),
    "concentric": (_ROUNDS,),
    "midpoint": (("point", "line"),),
    "symmetric": ((*_POINTS, "line"), (*_POINTS, "point")),
    "normal": _LINE_AND_ROUND,
    "quadrant": (("point", "round"),),
    "offset": (_LINES, _ROUNDS),
    "fix": (("point",), ("line",), ("round",), ("spline",), ("ellipse",)),
    "distance": (("line",), _POINTS, ("point", "line"), ("line", "point"), _LINES),
    "distance_x": (("line",), _POINTS),
    "distance_y": (("line",), _POINTS),
    "radius": (("round",),),
    "diameter": (("round",),),
    "angle": (("line",), _LINES),
}
"""For each type, what its references may be. A "round" is an arc or a circle, and text is a "point"."""

RIGID = "rigid"
"""The one type with any number of references, of any kind. They keep their shape and direction, and shift
together."""

DIMENSIONS = frozenset({"distance", "distance_x", "distance_y", "radius", "diameter", "angle"})


@dataclass(frozen=True, slots=True)
class Constraint:
    """A relation between `refs`: primitive ids, ID.start, ID.end, ID.center, origin, x_axis or y_axis."""

    type: str
    refs: tuple[str, ...]
    value: float | None = None
    """Of a dimension: a length in the sketch's units, or an angle in degrees."""
    name: str | None = None
    driving: bool = True
    """False for a dimension that only measures."""
    id: str | None = None
    confidence: float | None = None
    """From 0 to 1, for a constraint that was inferred."""
    expression: str | None = None
    """Of a driving dimension: a formula of parameters and named dimensions, which gives `value`."""

    @property
    def is_dimension(self) -> bool:
        return self.type in DIMENSIONS

    @property
    def label(self) -> str | None:
        return self.name or self.id

    def __str__(self) -> str:
        label = f"{self.label}: " if self.label else ""
        value = "" if self.value is None else f" = {self.value:.6g}"
        refs = self.refs if len(self.refs) <= 4 else (*self.refs[:3], "...")
        formula = f" = {self.expression}" if self.expression not in (None, self.label) else ""
        return f"{label}{self.type}({', '.join(refs)}){formula}{value}"


def owner(ref: str) -> str:
    """The id of the primitive that `ref` names, or names a point of."""
    head, _, part = ref.rpartition(".")
    return head if head and (part in _PARTS or _POLE.fullmatch(part)) else ref
