"""Making a rough drawing's symmetries and patterns exact, though it has no centre line to relate them to.

Guides are drawn for the purpose, the drawing is relaxed onto them, and they are rubbed out again.
"""

import cmath
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from shapelift.sketch.autoconstrain.beautification import tidy
from shapelift.sketch.autoconstrain.candidate_set import EXACT
from shapelift.sketch.autoconstrain.structure.figures import Drawing, Figure, equal_runs
from shapelift.sketch.autoconstrain.structure.parts import Part, find_parts
from shapelift.sketch.autoconstrain.structure.patterns import even_triples
from shapelift.sketch.autoconstrain.structure.symmetry import mirrored_nodes
from shapelift.sketch.document.constraints import Constraint
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.primitives import Circle, Line, Primitive, as_xy

_SLACK = 2.5
"""In units of noise, how far a point may be from its image. Both are off, and so is the axis."""
_FEWEST_ON_A_CIRCLE = 5


def regularized(sketch: Sketch, noise: float) -> Sketch:
    """A tidied sketch, moved a little further. Its constraints still hold, and none is added."""
    guides = _Guides(Drawing(sketch, EXACT * sketch.size), noise)
    tiers = [tier for part in find_parts(guides.drawing) for tier in guides.of(part) if tier]
    if not tiers:
        return sketch
    moved = tidy(sketch.adding(*guides.drawn, *guides.held), tiers, noise / 2)[0]
    return replace(sketch, primitives=moved.primitives[: len(sketch.primitives)])


class _Guides:
    def __init__(self, drawing: Drawing, noise: float) -> None:
        self.drawing, self.slack = drawing, _SLACK * noise
        self.drawn: list[Primitive] = []
        self.held: list[Constraint] = []

    def of(self, part: Part) -> Iterator[list[Constraint]]:
        figures = [each for each in part.figures if not each.guide]
        if not figures:
            return
        low = complex(min(each.low.real for each in figures), min(each.low.imag for each in figures))
        high = complex(max(each.high.real for each in figures), max(each.high.imag for each in figures))
        for normal in (1, 1j):
            yield list(self._mirror(figures, (low + high) / 2, normal))
        holes = [each.sides[0] for each in part.features if each.is_circle]
        for run in equal_runs([each.radius for each in holes], self.slack):
            centers = [holes[at].center for at in run]
            yield list(self._circle(centers)) or list(self._rows(centers))

    def _draw(self, guide: Line | Circle) -> str:
        self.drawn.append(replace(guide, id=f" guide {len(self.drawn)}", construction=True))
        return self.drawn[-1].id

    def _mirror(self, figures: Sequence[Figure], middle: complex, normal: complex) -> Iterator[Constraint]:
        """Only figures that have a whole image count, and only if the outline is one of them."""
        drawing, sides = self.drawing, [side for figure in figures for side in figure.sides]
        pairs = mirrored_nodes(drawing, sides, middle, normal, self.slack)
        whole = [
            each for each in figures if all(side.start in pairs and side.end in pairs for side in each.sides)
        ]
        if figures[0] not in whole:
            return
        axis = self._draw(Line("", as_xy(middle), as_xy(middle + 1j * normal * drawing.sketch.size)))
        self.held.append(Constraint("vertical" if normal == 1 else "horizontal", (axis,)))
        for node in dict.fromkeys(
            node for figure in whole for side in figure.sides for node in (side.start, side.end)
        ):
            ref, image = drawing.refs[node][0], drawing.refs[pairs[node]][0]
            if node <= pairs[node] and pairs.get(pairs[node]) == node:
                yield (
                    Constraint("on", (ref, axis))
                    if ref == image
                    else Constraint("symmetric", (ref, image, axis))
                )
        rounds = {
            frozenset((side.start, side.end)): side
            for figure in whole
            for side in figure.sides
            if side.radius
        }
        for ends, side in rounds.items():
            other = rounds.get(frozenset(pairs[each] for each in ends), side)
            if side.curves[0] < other.curves[0] and abs(side.radius - other.radius) <= self.slack:
                yield Constraint("equal", (drawing.id_of(side), drawing.id_of(other)))

    def _rows(self, centers: Sequence[int]) -> Iterator[Constraint]:
        for first, middle, last in even_triples([self.drawing.at[node] for node in centers], self.slack / 2):
            yield Constraint(
                "symmetric", tuple(self.drawing.refs[centers[at]][0] for at in (first, last, middle))
            )

    def _circle(self, centers: Sequence[int]) -> Iterator[Constraint]:
        at, count = self.drawing.at, len(centers)
        hub = sum(at[node] for node in centers) / count
        ring = sorted(centers, key=lambda node: cmath.phase(at[node] - hub))
        turns = [cmath.rect(1, math.tau * step / count) for step in range(count)]
        spoke = sum((at[node] - hub) / turn for node, turn in zip(ring, turns, strict=True)) / count
        if (
            count < _FEWEST_ON_A_CIRCLE
            or max(abs(hub + spoke * turn - at[node]) for node, turn in zip(ring, turns, strict=True))
            > self.slack
        ):
            return
        circle, chords = self._draw(Circle("", as_xy(hub), abs(spoke))), []
        for first, second in pairwise([*ring, ring[0]]):
            chords.append(chord := self._draw(Line("", as_xy(at[first]), as_xy(at[second]))))
            self.held += [
                Constraint("coincident", (f"{chord}.{end}", self.drawing.refs[node][0]))
                for end, node in (("start", first), ("end", second))
            ]
            yield Constraint("on", (self.drawing.refs[first][0], circle))
        yield from (Constraint("equal", (chords[0], chord)) for chord in chords[1:])
        for node, place in enumerate(at):
            if abs(place - hub) <= self.slack and self.drawing.refs[node][0].endswith(".center"):
                yield Constraint("coincident", (self.drawing.refs[node][0], f"{circle}.center"))
                return
