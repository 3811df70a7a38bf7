"""Part families: short programs with known parameters, of the kinds that makers draw.

Every third family is held out: it is scored, but its failures never guide the method.
"""

import cmath
import inspect
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from shapelift.sketch import Arc, Circle, Line, Primitive, Sketch

Curves = list[Primitive]
Corner = complex | tuple[complex, float]
"""A point, or a point and the radius of its fillet."""


@dataclass(frozen=True)
class Family:
    program: Callable[..., Curves]
    either: dict[str, dict[str, float]] = field(default_factory=dict)
    """Where designers differ: as this parameter grows by 1, those others may grow by so much."""

    @property
    def name(self) -> str:
        return self.program.__name__

    def values(self, seed: int = 0) -> dict[str, float]:
        """The program's own values, or for other seeds values up to 7% off, rounded as people type them."""
        own = {name: each.default for name, each in inspect.signature(self.program).parameters.items()}
        rng = np.random.default_rng(seed)
        steps = {name: 1.0 if value >= 20 else 0.5 if value >= 8 else 0.1 for name, value in own.items()}
        varied = {
            name: round(own[name] * rng.uniform(0.93, 1.07) / step) * step for name, step in steps.items()
        }
        return varied if seed else own

    def draw(self, values: dict[str, float], seed: int = 0) -> Sketch:
        """As loose curves in a random order and direction, at a random place."""
        rng, curves = np.random.default_rng(seed), self.program(**values)
        shift = complex(*rng.integers(-50, 200, 2)) * (seed % 2)
        loose = []
        for number, at in enumerate(rng.permutation(len(curves)), 1):
            (curve,) = moved([curves[at]], shift)
            if isinstance(curve, Line) and rng.random() < 0.5:
                curve = replace(curve, start=curve.end, end=curve.start)
            loose.append(replace(curve, id=f"{curve.type[0]}{number}"))
        return Sketch(tuple(loose), name=self.name)

    def answers(self, values: dict[str, float], name: str, new: float) -> Iterator[dict[str, float]]:
        """The values of each drawing that is a right result of this edit."""
        yield values | {name: new}
        if others := self.either.get(name):
            step = new - values[name]
            yield (
                values | {name: new} | {other: values[other] + rate * step for other, rate in others.items()}
            )


FAMILIES: list[Family] = []


def tuning_families() -> list[Family]:
    return [each for number, each in enumerate(FAMILIES) if number % 3 != 2]


def held_out_families() -> list[Family]:
    return FAMILIES[2::3]


def family(**either: dict[str, float]) -> Callable[[Callable[..., Curves]], None]:
    return lambda program: FAMILIES.append(Family(program, either))


def xy(point: complex) -> tuple[float, float]:
    return point.real + 0.0, point.imag + 0.0


def polar(radius: float, degrees: float) -> complex:
    return cmath.rect(radius, math.radians(degrees))


def moved(curves: Curves, shift: complex = 0, degrees: float = 0) -> Curves:
    return [each.mapped(lambda point: xy(complex(*point) * polar(1, degrees) + shift)) for each in curves]


def around(curves: Curves, count: int, first: float = 0) -> Curves:
    return [each for step in range(count) for each in moved(curves, 0, first + 360 * step / count)]


def line(start: complex, end: complex) -> Curves:
    return [Line("", xy(start), xy(end))]


def arc(center: complex, start: complex, end: complex) -> Curves:
    return [Arc("", xy(center), xy(start), xy(end))]


def holes(diameter: float, *centers: complex) -> Curves:
    return [Circle("", xy(center), diameter / 2) for center in centers]


def path(*corners: Corner, closed: bool = True) -> Curves:
    points, radii = zip(*(each if isinstance(each, tuple) else (each, 0) for each in corners), strict=True)
    curves, ends = [], []
    for at, (point, radius) in enumerate(zip(points, radii, strict=True)):
        if not radius:
            ends.append((point, point))
            continue
        back, on = (
            (other - point) / abs(other - point) for other in (points[at - 1], points[(at + 1) % len(points)])
        )
        half = cmath.phase(back / on) / 2
        first, last = (point + way * radius / math.tan(abs(half)) for way in (back, on))
        center = point + on * cmath.rect(radius / math.sin(abs(half)), half)
        curves += arc(center, *((first, last) if half > 0 else (last, first)))
        ends.append((first, last))
    for at in range(0 if closed else 1, len(points)):
        curves += line(ends[at - 1][1], ends[at][0])
    return curves


def corners(width: float, height: float, center: complex = 0) -> list[complex]:
    return [center + complex(x * width, y * height) / 2 for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]


def box(width: float, height: float, center: complex = 0, radius: float = 0) -> Curves:
    return path(*((corner, radius) for corner in corners(width, height, center)))


def link(length: float, first: float, second: float) -> Curves:
    """The hull of two circles of these radii, at the origin and `length` to its right."""
    up = cmath.rect(1, math.acos((first - second) / length))
    down = up.conjugate()
    sides = [each for way in (up, down) for each in line(first * way, length + second * way)]
    return (
        sides + arc(0, first * up, first * down) + arc(length, length + second * down, length + second * up)
    )


def slot(length: float, width: float, center: complex = 0, degrees: float = 0) -> Curves:
    return moved(moved(link(length, width / 2, width / 2), -length / 2), center, degrees)


def spread(count: int, pitch: complex) -> list[complex]:
    return [(step - (count - 1) / 2) * pitch for step in range(count)]


def joined(groups: Iterable[Curves]) -> Curves:
    return [each for group in groups for each in group]


def finger_panel(width: float, height: float, stock: float, counts: tuple[int, int], tabs: str) -> Curves:
    """`tabs` has a letter for each side from the bottom on: "o" ends outside, "i" inside, "-" is plain."""
    points, outline = [], corners(width, height)
    for side, start in enumerate(outline):
        along, count = outline[(side + 1) % 4] - start, counts[side % 2]
        inward = 1j * along / abs(along) * stock
        inside = tabs[side] == "i"
        points.append(start + inward * inside - 1j * inward * (tabs[side - 1] == "i"))
        for step in range(1, count if tabs[side] != "-" else 0):
            at = start + along * step / count
            points += [at + inward * inside, at + inward * (not inside)]
            inside = not inside
    return path(*points)


@family()
def motor_mount(w=80, h=60, bore=22, pitch=31, screw=3.2, inset=6, bolt=5.5, r=4):
    screws = holes(screw, *corners(pitch, pitch)) + holes(bolt, *corners(w - 2 * inset, h - 2 * inset))
    return box(w, h, 0, r) + holes(bore, 0) + screws


@family(w={"pitch": 1 / 6})
def strip(w=104, h=20, pitch=13, d=4.5):
    return box(w, h) + holes(d, *spread(7, pitch))


@family()
def lid(w=120, h=75, r=8, inset=11, d=4, window_w=48, window_h=26):
    return box(w, h, 0, r) + holes(d, *corners(w - 2 * inset, h - 2 * inset)) + box(window_w, window_h)


@family()
def flange(outer=110, bore=42, circle=86, d=9):
    return holes(outer, 0) + holes(bore, 0) + around(holes(d, circle / 2), 6, 30)


@family()
def angle_bracket(w=70, h=52, t=16, fillet=5, end=9, d=5.2):
    outline = path(0, w, w + t * 1j, (t + t * 1j, fillet), t + h * 1j, h * 1j)
    return outline + holes(d, w - end + t / 2 * 1j, t / 2 + (h - end) * 1j)


@family()
def tee(w=90, h=64, bar=18, stem=24, end=10, d=6):
    a, b = stem / 2, (h - bar) * 1j
    outline = path(-a, a, a + b, w / 2 + b, w / 2 + h * 1j, -w / 2 + h * 1j, -w / 2 + b, -a + b)
    return outline + holes(d, end * 1j, *(at + (h - bar / 2) * 1j for at in spread(2, w - 2 * end)))


@family()
def crank(length=72, big=15, small=9, shaft=12.5, pin=6):
    return link(length, big, small) + holes(shaft, 0) + holes(pin, length)


@family()
def box_side(w=126, h=75, stock=4):
    return finger_panel(w, h, stock, (7, 5), "oooo")


@family()
def straight_link(length=85, width=18, d=8):
    return slot(length, width) + holes(d, *spread(3, length / 2))


@family()
def gasket(w=110, h=70, wall=12, r=17, d=4.2):
    screws = [*spread(2, w - wall), *spread(2, (h - wall) * 1j)]
    return box(w, h, 0, r) + box(w - 2 * wall, h - 2 * wall, 0, r - wall) + holes(d, *screws)


@family(w={"px": 1 / 7}, h={"py": 1 / 5})
def perforated(w=130, h=88, px=15, py=12, d=5):
    return box(w, h) + holes(d, *(x + y for x in spread(8, px) for y in spread(6, py * 1j)))


@family(w={"pitch": 1 / 5})
def vent(w=100, h=64, pitch=13, length=36, gap=5, r=6):
    return box(w, h, 0, r) + joined(slot(length, gap, at, 90) for at in spread(6, pitch))


@family()
def hex_spacer(flats=24, bore=10.5):
    return path(*(polar(flats / math.sqrt(3), 60 * step) for step in range(6))) + holes(bore, 0)


@family()
def cog(outer=64, root=54, bore=8):
    tooth = [polar(root / 2, -7), polar(outer / 2, -3), polar(outer / 2, 3), polar(root / 2, 7)]
    return around(path(*tooth, closed=False) + arc(0, tooth[-1], polar(root / 2, 13)), 18) + holes(bore, 0)


@family()
def index_wheel(outer=90, notch=6, depth=11, bore=14, circle=36, d=4.3):
    rim, floor = complex(math.sqrt(outer**2 - notch**2), notch) / 2, complex(outer / 2 - depth, notch / 2)
    sector = path(rim.conjugate(), floor.conjugate(), floor, rim, closed=False)
    sector += arc(0, rim, rim.conjugate() * polar(1, 45))
    return around(sector, 8) + holes(bore, 0) + around(holes(d, circle / 2), 3, 90)


@family(w={"pitch": 1 / 7})
def comb(w=124, h=42, pitch=14, gap=3.2, depth=19):
    slots = [
        at + way
        for at in spread(8, pitch)
        for way in (-gap / 2, -gap / 2 + depth * 1j, gap / 2 + depth * 1j, gap / 2)
    ]
    return path(-w / 2, *slots, w / 2, w / 2 + h * 1j, -w / 2 + h * 1j)


@family(w={"x": 1}, h={"y": 1})
def offset_motor(w=110, h=70, x=32, y=29, bore=23, pitch=31, d=3.4):
    at = complex(x, y)
    return box(w, h, complex(w, h) / 2) + holes(bore, at) + holes(d, *corners(pitch, pitch, at))


@family(w={"pitch": 1 / 3})
def instrument_panel(w=160, h=90, screen_w=71, screen_h=27, top=26, pitch=28, low=22, knob=7, inset=5.5, d=3):
    cut = box(screen_w, screen_h, (h / 2 - top) * 1j) + holes(
        knob, *(at + (low - h / 2) * 1j for at in spread(4, pitch))
    )
    return box(w, h) + cut + holes(d, *corners(w - 2 * inset, h - 2 * inset))


@family()
def channel(w=64, h=45, wall=7, floor=10):
    inner = [w - wall + h * 1j, w - wall + floor * 1j, wall + floor * 1j, wall + h * 1j]
    return path(0, w, w + h * 1j, *inner, h * 1j)


@family()
def keyed_hub(outer=56, bore=20, key=6, reach=12.8):
    shoulder = complex(key, math.sqrt(bore**2 - key**2)) / 2
    way = path(shoulder, key / 2 + reach * 1j, -key / 2 + reach * 1j, -shoulder.conjugate(), closed=False)
    return holes(outer, 0) + way + arc(0, -shoulder.conjugate(), shoulder)


@family()
def gusset(w=84, h=62, tip=15, inset=8, d=5):
    outline = path(0, w, w + tip * 1j, tip + h * 1j, h * 1j)
    return outline + holes(d, inset * (1 + 1j), w - inset + inset * 1j, inset + (h - inset) * 1j)


@family(w={"pitch": 1})
def chamfered(w=96, h=54, chamfer=7, pitch=58, length=17, gap=6.5):
    outline = [
        at + way
        for at, ways in zip(corners(w, h), ((1j, 1), (-1, 1j), (-1j, -1), (1, -1j)), strict=True)
        for way in np.multiply(ways, chamfer)
    ]
    return path(*outline) + joined(slot(length, gap, at, 90) for at in spread(2, pitch))


@family(w={"pitch": 1 / 3}, h={"pitch": 1 / 2})
def keypad(w=98, h=76, pitch=19.05, key=14, r=3, inset=5, d=2.2):
    keys = joined(box(key, key, x + y) for x in spread(4, pitch) for y in spread(3, pitch * 1j))
    return box(w, h, 0, r) + keys + holes(d, *corners(w - 2 * inset, h - 2 * inset))


@family()
def oval_flange(span=76, middle=24, ear=10, bore=26, d=8.5):
    up = cmath.rect(1, math.acos((middle - ear) / (span / 2)))
    down = up.conjugate()
    half = line(middle * up, span / 2 + ear * up) + line(middle * down, span / 2 + ear * down)
    half += arc(span / 2, span / 2 + ear * down, span / 2 + ear * up) + arc(0, middle * up, -middle * down)
    return around(half, 2) + holes(bore, 0) + holes(d, *spread(2, span))


@family()
def pillow_block(w=88, base=11, rise=31, boss=19, bore=22):
    top, foot = rise * 1j, base * 1j
    outline = path(
        top - boss,
        foot - boss,
        foot - w / 2,
        -w / 2,
        w / 2,
        foot + w / 2,
        foot + boss,
        top + boss,
        closed=False,
    )
    return outline + arc(top, top + boss, top - boss) + holes(bore, top)


@family()
def open_box(w=105, d=70, h=55, stock=3):
    sizes = [(w, d, (7, 5), "iiii"), *[(w, h, (7, 3), "oo-o")] * 2, *[(d, h, (5, 3), "oi-i")] * 2]
    return joined(moved(finger_panel(a, b, stock, *rest), 140 * at) for at, (a, b, *rest) in enumerate(sizes))


@family()
def box_front(w=140, h=85, stock=5, port=32):
    return finger_panel(w, h, stock, (9, 5), "oi-i") + holes(port, 0)


@family()
def adjuster(outer=100, bore=16, circle=70, gap=6.5):
    ends, rims = (polar(1, -25), polar(1, 25)), ((circle - gap) / 2, (circle + gap) / 2)
    curved = joined(arc(0, rim * ends[0], rim * ends[1]) for rim in rims)
    curved += arc(circle / 2 * ends[0], rims[0] * ends[0], rims[1] * ends[0])
    curved += arc(circle / 2 * ends[1], rims[1] * ends[1], rims[0] * ends[1])
    return holes(outer, 0) + holes(bore, 0) + around(curved, 3, 90)


@family(w={"top": 1})
def trapezoid(w=100, top=56, h=48, d=12, rise=19):
    return path(-w / 2, w / 2, top / 2 + h * 1j, -top / 2 + h * 1j) + holes(d, rise * 1j)


@family()
def cam(base=22, nose=9, lift=27, bore=10, flat=3.8):
    edge = complex(math.sqrt(bore**2 / 4 - flat**2), flat)
    return link(lift, base, nose) + line(edge, -edge.conjugate()) + arc(0, -edge.conjugate(), edge)


@family(w={"pitch": 1 / 8})
def rack(w=96, h=18, pitch=10, depth=4.5, tip=2.4, foot=6.2):
    shape = (foot / 2 - depth * 1j, tip / 2, -tip / 2, -foot / 2 - depth * 1j)
    teeth = [at + h * 1j + way for at in spread(9, -pitch) for way in shape]
    return path(-w / 2, w / 2, w / 2 + (h - depth) * 1j, *teeth, -w / 2 + (h - depth) * 1j)


@family(w={"x": 1})
def notched_shelf(w=150, h=80, notch=26, depth=17, x=41, r=9):
    cut = [x - notch / 2, x - notch / 2 + depth * 1j, x + notch / 2 + depth * 1j, x + notch / 2]
    return path(0, *cut, w, (w + h * 1j, r), (h * 1j, r))


@family(w={"px": 1}, h={"py": 1})
def board_carrier(w=105, h=72, px=58, py=49, d=2.7, tab=22, stock=3.5):
    x, y = w / 2 - stock, h / 2 * 1j
    side = [x - y, x - tab / 2 * 1j, w / 2 - tab / 2 * 1j, w / 2 + tab / 2 * 1j, x + tab / 2 * 1j, x + y]
    return path(*side, *(-each for each in side)) + holes(d, *corners(px, py))


@family()
def spoked_wheel(outer=120, rim=104, hub=34, spoke=9, bore=8):
    def edge(diameter: float) -> tuple[complex, complex]:
        start = complex(math.sqrt(diameter**2 - spoke**2), spoke) / 2
        return start, start.conjugate() * polar(1, 72)

    window = arc(0, *edge(rim)) + arc(0, *edge(hub)) + joined(map(line, edge(rim), edge(hub)))
    return holes(outer, 0) + holes(bore, 0) + around(window, 5, 18)


@family()
def stepped_plate(w=92, h=66, step_w=34, step_h=25, inset=9, d=6.4):
    outline = path(0, w, w + (h - step_h) * 1j, w - step_w + (h - step_h) * 1j, w - step_w + h * 1j, h * 1j)
    return outline + holes(d, inset * (1 + 1j), w - inset + inset * 1j, inset + (h - inset) * 1j)


@family()
def fan_guard(w=94, h=82, opening=58, circle=70, d=4.4, r=7):
    return box(w, h, 0, r) + holes(opening, 0) + around(holes(d, circle / 2), 5, 90)
