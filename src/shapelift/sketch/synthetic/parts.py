"""A generator of constrained mechanical parts, on which the models learn before they see real sketches."""

import cmath
import math
from collections.abc import Callable
from itertools import accumulate, pairwise

from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.biarcs import Piece
from shapelift.sketch.synthetic.procedural import Designer, polygon


def generate_part(seed: int) -> Sketch:
    """A plate, bracket, bent strip, link, flange, turned profile, symmetric shape or array of cut-outs.

    Its geometric constraints all hold, though some repeat others. It has no dimensions.
    """
    designer = Designer(seed)
    (family,) = designer.choices(list(_FAMILIES), list(_FAMILIES.values()))
    family(designer)
    return designer.finish()


def _blends(d: Designer, count: int, largest: float) -> list[float]:
    """No blends, or one size of fillet or chamfer at all corners or at some."""
    size = d.size(largest / 5, largest) * d.choice([0, 0, 0, 1, 1, 1, -1])
    share = d.choice([1, 1, 0.5, 0.3])
    return [size * d.chance(share) for _ in range(count)]


def _box(center: complex, half: complex) -> list[complex]:
    return [center + corner for corner in (-half, half.conjugate(), half, -half.conjugate())]


def _slot(one: complex, other: complex, radius: float, other_radius: float) -> list[Piece]:
    """The belt about two circles."""
    lean = math.asin((radius - other_radius) / abs(other - one))
    along = (other - one) / abs(other - one)
    right, left = (along * cmath.rect(1, side * (math.pi / 2 - lean)) for side in (-1, 1))
    corners = (
        one + radius * right,
        other + other_radius * right,
        other + other_radius * left,
        one + radius * left,
    )
    turns = 0.0, math.pi - 2 * lean, 0.0, math.pi + 2 * lean
    return [Piece(corners[side], corners[(side + 1) % 4], turns[side]) for side in range(4)]


def _cut_out(d: Designer, room: float) -> Callable[[complex], object]:
    """A hole, slot or window within `room` of its centre, to be drawn at any number of places."""
    radius, kind = d.size(0.3 * room, 0.9 * room), d.choice(["hole"] * 5 + ["counterbore", "slot", "window"])
    half = complex(radius, d.size(0.3 * room, 0.9 * room))
    reach = radius * 0.6 * d.choice([1, 1j])
    return {
        "hole": lambda at: d.circle(at, radius),
        "counterbore": lambda at: (d.circle(at, radius), d.circle(at, radius * 0.6)),
        "slot": lambda at: d.outline(_slot(at - reach, at + reach, radius * 0.4, radius * 0.4)),
        "window": lambda at: d.outline(polygon(_box(at, half))),
    }[kind]


def _hole_pattern(d: Designer, center: complex, half: complex) -> None:
    short = min(half.real, half.imag)
    margin = d.size(0.2 * short, 0.45 * short)
    inner = half - margin * (1 + 1j)
    corners, count = _box(center, inner), d.randint(2, 5)
    row = [center + inner.real * (2 * index / (count - 1) - 1) for index in range(count)]
    places = d.choice([corners, corners, [corners[index] for index in (0, 1, 3, 2)], corners[:2], row])
    draw = _cut_out(d, min(margin, inner.real / count))
    for place in places:
        draw(place)
    if places is not row and d.chance(0.35):
        _cut_out(d, short - margin)(center)


def _plate(d: Designer) -> None:
    half = complex(d.size(15, 50), d.size(8, 40))
    center, short = d.choice([0, 0, half]), min(half.real, half.imag)
    corners, blends = _box(center, half), _blends(d, 4, short / 2)
    if notched := d.chance(0.35):
        width, depth = d.size(0.1 * short, 0.5 * short), d.size(0.1 * short, 0.3 * short) * d.choice([1, -1])
        middle = center - 1j * half.imag + d.choice([0, 0, d.size(-0.2 * short, 0.2 * short)])
        notch = [middle + step for step in (-width, -width + 1j * depth, width + 1j * depth, width)]
        if d.chance(0.4):
            corners[3:3], blends[3:3] = [2 * center - corner for corner in notch], [0] * 4
        corners[1:1], blends[1:1] = notch, [0] * 4
    d.outline(polygon(corners, blends))
    if not notched and d.chance(0.3):
        wall = d.size(0.08 * short, 0.3 * short)
        d.outline(polygon(_box(center, half - wall * (1 + 1j)), [max(each - wall, 0) for each in blends]))
    elif d.chance(0.5 if notched else 0.9):
        _hole_pattern(d, center, half)


def _array(d: Designer) -> None:
    pitch = complex(d.size(10, 30), d.size(10, 30))
    columns, rows = d.choice([(2, 1), (2, 1), (3, 1), (4, 1), (5, 1), (2, 2), (2, 2), (3, 2), (4, 2)])
    first = -complex(pitch.real * (columns - 1), pitch.imag * (rows - 1)) / 2 * d.chance(0.7)
    room = min(pitch.real, pitch.imag) / 2
    half = complex(d.size(0.2 * room, 0.9 * room), d.size(0.2 * room, 2 * room / rows**1.2))
    draw = _cut_out(d, room) if d.chance(0.5) else lambda at: d.outline(polygon(_box(at, half)))
    for row in range(rows):
        for column in range(columns):
            draw(first + complex(column * pitch.real, row * pitch.imag))


def _bracket(d: Designer) -> None:
    w, h, t = d.size(20, 60), d.size(20, 60), d.size(2, 8)
    s = d.choice([t, t, d.size(2, 8)])
    xs, ys = d.choice(
        [
            ([0, w, s], [0, t, h]),
            ([0, w, s, w], [0, t, h - t, h]),
            ([-w / 2, w / 2, s / 2, -s / 2], [0, t, h, t]),
            ([-w / 2, w / 2, s / 2, w / 2, -w / 2, -s / 2], [0, t, h - t, h, h - t, t]),
            ([0, w / 2 + s, w, w / 2], [0, h - t, h, t]),
            ([0, w, s, w / 2 + s], [0, t, h / 2 + t, h + t]),
        ]
    )
    corners = [complex(xs[(index + step) % len(xs)], y) for index, y in enumerate(ys) for step in (0, 1)]
    d.outline(polygon(corners, _blends(d, len(corners), 1.5 * t)))
    if t >= 5 and d.chance(0.5):
        radius = d.size(0.15 * t, 0.3 * t)
        for x in (xs[0] + t / 2, xs[1] - t / 2):
            d.circle(complex(x, t / 2), radius)


def _strip(d: Designer) -> None:
    """Sheet metal of one thickness, whose bends share their centres."""
    thickness, sign = d.size(1, 5), d.choice([1, -1])
    angle = math.radians(d.choice([90, 90, 90, 90, 85, 80, 60, 45]))
    bends = [sign * angle * each for each in d.choice([[1], [1, -1], [1, -1], [1, 1], [1, -1, -1, 1]])]
    headings = [cmath.rect(1, each) for each in accumulate(bends, initial=0)]
    lengths = [d.size(5 * thickness, 12 * thickness + 10) for _ in headings]
    if len(bends) > 1 and d.chance(0.4):
        lengths[len(bends) // 2 + 1 :] = lengths[: len(bends) // 2][::-1]
    spine = list(accumulate((a * b for a, b in zip(lengths, headings, strict=True)), initial=0j))
    mitres = [2j * a * b / (a + b) for a, b in pairwise([headings[0], *headings, headings[-1]])]
    other = [point + thickness * mitre for point, mitre in zip(spine, mitres, strict=True)]
    inner = d.size(0.3 * thickness, 1.3 * thickness)
    rounded = d.chance(0.75)
    right, left = (
        [0, *((inner + thickness * (side * bend > 0)) * rounded for bend in bends), 0] for side in (1, -1)
    )
    d.outline(polygon(spine + other[::-1], right + left[::-1]))


def _link(d: Designer) -> None:
    radius, length = d.size(4, 15), d.size(32, 80) * cmath.rect(1, d.choice([0, 0, 0, d.uniform(0, 1.5)]))
    other = d.choice([radius, d.size(3, 12)])
    ends = d.choice([(0j, length), (-length / 2, length / 2)])
    d.outline(_slot(*ends, radius, other))
    if d.chance(0.25):
        d.outline(_slot(*ends, radius / 2, other / 2))
    else:
        holes = [d.size(0.3 * min(radius, other), 0.7 * each) for each in (min(radius, other), other)]
        for end, hole in zip(ends, d.choice([holes, holes[:1] * 2]), strict=True):
            d.circle(end, hole)
    if d.chance(0.3):
        d.guide(*ends)


def _flange(d: Designer) -> None:
    radius, count = d.size(20, 50), d.choice([3, 4, 4, 5, 6, 6, 6, 8])
    bore, phase = d.size(0.15 * radius, 0.4 * radius), d.choice([0, math.pi / count])
    spokes = [cmath.rect(1, phase + math.tau * index / count) for index in range(count)]
    if d.chance(0.4):
        sides = d.outline(polygon([radius * spoke for spoke in spokes]))
        guide = d.circle(0, radius, construction=True)
        for side, following in zip(sides, sides[1:] + sides[:1], strict=True):
            d.out.constrain("on", side["end"], guide[""])
            d.out.constrain("equal", side[""], following[""])
    else:
        d.circle(0, radius)
        pitch, hole = d.size(0.62 * radius, 0.8 * radius), d.size(0.05 * radius, 0.15 * radius)
        guide = d.circle(0, pitch, construction=True) if d.chance(0.6) else {}
        for spoke in spokes:
            center = d.circle(pitch * spoke, hole)["center"]
            if guide:
                d.out.constrain("on", center, guide[""])
    if d.chance(0.65):
        d.circle(0, bore)
        return
    half = d.size(0.2 * bore, 0.4 * bore)
    corner = complex(math.sqrt(bore**2 - half**2), half)
    key = [complex(bore + half, -half), complex(bore + half, half)] * d.chance(0.6)
    arc = Piece(corner, corner.conjugate(), math.tau - 2 * cmath.phase(corner))
    d.outline([arc, *polygon([corner.conjugate(), *key, corner], closed=False)])


def _steps(d: Designer, count: int) -> list[complex]:
    """A path up the right of the y axis, with shoulders, grooves and tapers."""
    path = [complex(d.size(6, 40), 0)]
    for index in range(count):
        x, top = path[-1].real, path[-1].imag + d.choice([d.size(2, 8), d.size(5, 30), d.size(5, 30)])
        path.append(complex(x + d.chance(0.2) * d.size(-0.4 * x, 0.2 * x), top))
        if index < count - 1:
            earlier = path[d.randrange(len(path))].real
            other = earlier if d.chance(0.4) else d.size(6, 40)
            if other != path[-1].real:
                path.append(complex(other, top + d.chance(0.2) * d.size(1, 6)))
    return path


def _turned(d: Designer) -> None:
    path = _steps(d, d.randint(2, 5))
    if d.chance(0.25):
        path += [point.conjugate() + 2j * path[-1].imag for point in path[:-1][::-1]]
        del path[len(path) // 2]
    height, bore = path[-1].imag, d.chance(0.4) * min(point.real for point in path) / 2
    d.outline(polygon([bore, *path, complex(bore, height)], [0, *_blends(d, len(path), 3), 0]))
    if bore and d.chance(0.4):
        d.guide(0, 1j * height)


def _symmetric(d: Designer) -> None:
    path = _steps(d, d.randint(1, 4))
    blends = _blends(d, len(path), 5)
    if len(path) < 5 and d.chance(0.35):
        lift = 1j * d.size(3, 12)
        path, blends = [point + lift for point in path[1:]], blends[1:]
        path, blends = [point.conjugate() for point in path[::-1]] + path, blends[::-1] + blends
    elif d.chance(0.3):
        width, depth = min(point.real for point in path) / 2, path[-1].imag * d.choice([0.25, 0.5, 0.8])
        path, blends = [complex(width, depth), width, *path], [0, 0, *blends]
    domed = d.chance(0.25)
    blends[-1] *= not domed
    pieces = polygon(path + [-point.conjugate() for point in path[::-1]], blends + blends[::-1])
    if domed:
        turn = d.choice([math.pi, math.pi, d.uniform(0.5, 2.5)])
        pieces = [Piece(each.start, each.end, turn) if each.start == path[-1] else each for each in pieces]
    d.outline(pieces)
    if domed and d.chance(0.6):
        d.circle(1j * path[-1].imag, d.size(0.2 * path[-1].real, 0.4 * path[-1].real))
    if d.chance(0.2):
        d.guide(1j * path[0].imag, 1j * path[-1].imag)


def _free_form(d: Designer) -> None:
    """A star-shaped outline with few regularities, some of its sides bulging."""
    count = d.randint(3, 9)
    angles = [math.tau * (index + d.uniform(0, 0.6)) / count for index in range(count)]
    corners = [cmath.rect(d.uniform(25, 40), angle) for angle in angles]
    for index in range(1, count):
        step = corners[index] - corners[index - 1]
        if min(abs(step.real), abs(step.imag)) < 0.4 * abs(step) and d.chance(0.7):
            corners[index] -= 1j * step.imag if abs(step.imag) < abs(step.real) else step.real
    pieces = polygon(corners, _blends(d, count, 8))
    bulging = d.choice([0, 0, 0.3])
    d.outline([Piece(a.start, a.end, d.uniform(0.3, 1.5)) if d.chance(bulging) else a for a in pieces])
    if d.chance(0.4):
        _cut_out(d, 8)(0j)


_FAMILIES: dict[Callable[[Designer], None], float] = {
    _plate: 4,
    _array: 2,
    _bracket: 2.5,
    _strip: 2,
    _link: 1,
    _flange: 1.5,
    _turned: 2.5,
    _symmetric: 4,
    _free_form: 1,
}
