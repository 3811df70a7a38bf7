"""The constraint type, and which references each kind of constraint takes."""

from dataclasses import dataclass

_POINTS, _LINES, _ROUNDS = ("point", "point"), ("line", "line"), ("round", "round")
_LINE_AND_ROUND = (("line", "round"), ("round", "line"))

SIGNATURES: dict[str, tuple[tuple[str, ...], ...]] = {
    "coincident": (_POINTS,),
    "on": (("point", "line"), ("point", "round")),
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
    "fix": (("point",), ("line",), ("round",)),
    "distance": (("line",), _POINTS, ("point", "line"), ("line", "point"), _LINES),
    "distance_x": (("line",), _POINTS),
    "distance_y": (("line",), _POINTS),
    "radius": (("round",),),
    "diameter": (("round",),),
    "angle": (("line",), _LINES),
}
"""For each type, what its references may be. A "round" is an arc or a circle."""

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

    @property
    def is_dimension(self) -> bool:
        return self.type in DIMENSIONS

    @property
    def label(self) -> str | None:
        return self.name or self.id

    def __str__(self) -> str:
        label = f"{self.label}: " if self.label else ""
        value = "" if self.value is None else f" = {self.value:.6g}"
        return f"{label}{self.type}({', '.join(self.refs)}){value}"


def owner(ref: str) -> str:
    """The id of the primitive that `ref` names, or names a point of."""
    head, _, part = ref.rpartition(".")
    return head if part in ("start", "end", "center") and head else ref
