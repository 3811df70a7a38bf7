"""A simulated designer, who draws outlines and holes and constrains them in a style of their own."""

import cmath
import math
from collections.abc import Sequence
from itertools import combinations, pairwise
from random import Random

from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.formats.collecting import Collector, Refs
from shapelift.sketch.geometry.biarcs import Piece
from shapelift.sketch.geometry.primitives import Arc, Circle, Line

_SAME = 1e-9


class Designer(Random):
    """Draws in a frame of their own, which a random quarter turn and shift carry to the sketch's."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.out = Collector("mm")
        self._grid = self.choice([0.1, 0.5, 1.0, 1.0, 2.0])
        self._turn = self.choice([1, 1j, -1, -1j]) * self.choice([0.1, 0.5, 1, 1, 1, 2])
        self._shift = 0j if self.chance(0.75) else complex(self.size(-60, 60), self.size(-60, 60))

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def size(self, low: float, high: float) -> float:
        """A round number in about this range, and never 0."""
        return round(self.uniform(low, high) / self._grid) * self._grid or (low + high) / 2

    def circle(self, center: complex, radius: float, construction: bool = False) -> Refs:
        self.out.construction = construction
        return self.out.circle(self._placed(center), radius * abs(self._turn))

    def guide(self, start: complex, end: complex) -> Refs:
        """A construction line."""
        self.out.construction = True
        return self.out.line(self._placed(start), self._placed(end))

    def outline(self, pieces: Sequence[Piece], closed: bool = True) -> list[Refs]:
        """Draw a chain from any corner and in either direction, joined, and tangent where it is smooth."""
        pieces = [Piece(self._placed(each.start), self._placed(each.end), each.turn) for each in pieces]
        if self.chance(0.5):
            pieces = [Piece(each.end, each.start, -each.turn) for each in reversed(pieces)]
        first = self.randrange(len(pieces)) if closed and self.chance(0.7) else 0
        pieces = pieces[first:] + pieces[:first]
        order = list(range(len(pieces)))
        if self.chance(0.35):  # as a fillet tool leaves them
            order.sort(key=lambda index: not pieces[index].is_straight)
        self.out.construction = False
        refs = {index: self.out.piece(pieces[index]) for index in order}
        smooth = self.chance(0.92)
        for one, other in pairwise([*range(len(pieces)), *[0] * closed]):
            self.out.constrain("coincident", refs[one]["end"], refs[other]["start"])
            a, b = pieces[one], pieces[other]
            kink = (b.end - b.start) / (a.end - a.start) * cmath.rect(1, -(a.turn + b.turn) / 2)
            if smooth and abs(cmath.phase(kink)) < _SAME and (a.turn or b.turn):
                self.out.constrain("tangent", refs[one][""], refs[other][""])
        return list(refs.values())

    def finish(self) -> Sketch:
        """The sketch, with those of its regularities that this designer cares to state."""
        sketch = self.out.geometry()
        lines = [each for each in sketch.primitives if isinstance(each, Line)]
        rounds = [each for each in sketch.primitives if isinstance(each, Arc | Circle)]
        self._state_directions(lines)
        self._state_equal([(each.id, each.length) for each in lines], self.choice([0, 0, 0.5, 1, 1]))
        self._state_equal([(each.id, each.radius) for each in rounds], self.choice([0, 1, 1, 1]))
        for one, other in combinations(rounds, 2):
            if math.dist(one.center, other.center) < _SAME:
                self.out.constrain("concentric", one.id, other.id)
        refs = [f"{each.id}.start" for each in lines] + [f"{each.id}.center" for each in rounds]
        self._state_positions({complex(*sketch.point(ref)): ref for ref in refs})
        return self.out.finish()

    def _placed(self, point: complex) -> complex:
        return (point + self._shift) * self._turn

    def _state_directions(self, lines: Sequence[Line]) -> None:
        slanted = []
        for line in lines:
            level = [abs(line.end[axis] - line.start[axis]) < _SAME for axis in (1, 0)]
            if not any(level):
                slanted.append(line)
            elif self.chance(0.98):
                self.out.constrain("horizontal" if level[0] else "vertical", line.id)
        for one, other in combinations(slanted, 2):
            if abs(math.sin(one.angle - other.angle)) < _SAME and self.chance(0.6):
                self.out.constrain("parallel", one.id, other.id)
            elif abs(math.cos(one.angle - other.angle)) < _SAME and self.chance(0.3):
                self.out.constrain("perpendicular", one.id, other.id)

    def _state_equal(self, sizes: Sequence[tuple[str, float]], care: float) -> None:
        for (one, size), (other, other_size) in pairwise(sorted(sizes, key=lambda each: each[1])):
            if other_size - size < _SAME and self.chance(care):
                self.out.constrain("equal", one, other)

    def _state_positions(self, points: dict[complex, str]) -> None:
        mirroring, aligning = self.choice([0, 0.3, 1]), self.choice([0, 0, 0.3, 1])
        for turn, axis, level in ((1, "y_axis", "horizontal"), (1j, "x_axis", "vertical")):
            for point, ref in points.items():
                if abs((point * turn).real) < _SAME and self.chance(0.9):
                    self.out.constrain("on", ref, axis)
            for (a, one), (b, other) in combinations(points.items(), 2):
                if abs(((a - b) * turn).imag) < _SAME < abs(a - b):
                    if abs(((a + b) * turn).real) < _SAME and self.chance(mirroring):
                        self.out.constrain("symmetric", one, other, axis)
                    elif self.chance(aligning / 2):
                        self.out.constrain(level, one, other)


def polygon(corners: Sequence[complex], blends: Sequence[float] = (), closed: bool = True) -> list[Piece]:
    """The sides, with a corner filleted where its blend is above 0 and chamfered where it is below.

    A blend that would use up a side is left out.
    """
    path = []
    for index, corner in enumerate(corners):
        before, after = corner - corners[index - 1], corners[(index + 1) % len(corners)] - corner
        blend = blends[index] if blends and (closed or 0 < index < len(corners) - 1) else 0
        turn = cmath.phase(after * before.conjugate())
        cut = blend * math.tan(abs(turn) / 2) if blend > 0 else -blend
        if _SAME < cut < 0.49 * min(abs(before), abs(after)):
            path.append((corner - cut * before / abs(before), turn if blend > 0 else 0.0))
            corner += cut * after / abs(after)
        path.append((corner, 0.0))
    sides = [Piece(start, end, turn) for (start, turn), (end, _) in pairwise(path + path[:closed])]
    return [side for side in sides if abs(side.end - side.start) > _SAME]
