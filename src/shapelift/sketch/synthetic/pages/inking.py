"""Rendering a page's marks in ink, and the labels that go with them. Pixels, with y down."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from shapelift.sketch.geometry.polylines import unit
from shapelift.sketch.synthetic.pages.drafting import ZOOM, Label, ring
from shapelift.sketch.synthetic.pages.figures import log_uniform
from shapelift.sketch.synthetic.pages.layout import PageLayout
from shapelift.sketch.synthetic.pen import Hand, hand_strokes
from shapelift.sketch.tracing.ink.network import DASHED, DIMENSION, EDGE

_PENS = np.array([[20, 20, 25], [20, 20, 25], [30, 50, 150], [90, 90, 95], [110, 110, 112], [70, 70, 72]])
_COLORS = np.array(
    [[200, 30, 30], [20, 140, 50], [20, 40, 220], [170, 40, 190], [20, 160, 170], [120, 120, 120]]
)
_LABEL_WIDTH = 5  # of a centre line, in zoomed pixels
_TEXT_CORE = 0.3  # the share of its height that is taken off each side of a text's box, to keep lines apart


@dataclass(frozen=True, eq=False)
class PageLabels:
    line: np.ndarray
    """(H, W) uint8 cover of the centre lines. The other maps have half the resolution."""
    role: np.ndarray
    """1 + the role of the line nearby, or 0."""
    text: np.ndarray
    """1 + the angle of the writing in degrees, modulo 180; or 0."""
    hatching: np.ndarray
    tips: np.ndarray
    pictorial: np.ndarray


def _flat(points: np.ndarray, zoom: float) -> list[float]:
    sparse = points if len(points) < 12 else np.append(points[:-1:3], points[-1])
    return ((sparse + (0.5 + 0.5j)) * zoom).view(float).tolist()


class Inker:
    """Draws a page's `ink`, as the light that it lets through, and its labels."""

    def __init__(self, page: PageLayout, side: int, rng: np.random.Generator) -> None:
        self.page, self.side, self.rng = page, side, rng
        self.ink = Image.new("RGB", (side * ZOOM,) * 2, "white")
        self.draw = ImageDraw.Draw(self.ink)
        self.line = Image.new("L", self.ink.size)
        self.maps = [Image.new("L", (side // 2,) * 2) for _ in range(5)]
        self.role, self.text, self.hatching, self.tips, self.pictorial = self.maps
        self.draw_line, self.draw_role = ImageDraw.Draw(self.line), ImageDraw.Draw(self.role)
        ruled = page.printed or rng.random() < 0.25
        self.hand = (
            Hand() if ruled else replace(Hand.random(rng, rng.uniform(0.4, 2.5)), drift=0.0, doubles=0.0)
        )
        self.sketchy = 0.0 if ruled or rng.random() < 0.55 else log_uniform(rng, 0.8, 2.5 + page.size / 90)
        self.retraced = 0.0 if ruled else rng.choice([0, 0.15, 0.5])
        self.pressure = 0.0 if page.printed else rng.choice([0.05, 0.15, 0.3, 0.45])
        self.color = _PENS[0] if page.printed else rng.choice(_PENS)
        self.color = rng.choice(_COLORS) if rng.random() < 0.15 else self.color
        self.thin_color = rng.choice([*_COLORS, _PENS[0]]) if rng.random() < 0.28 else self.color
        self.thin_strength = rng.choice([1, 1, rng.uniform(0.4, 1)])
        self.strength = rng.uniform(0.45, 1) if rng.random() < (0.1 if page.printed else 0.25) else 1.0

    def inked(self) -> tuple[np.ndarray, PageLabels]:
        page, marks, rng = self.page, self.page.marks, self.rng
        edges = self._wobbled(marks.edges, self.hand)
        steady = replace(self.hand, wobble=0.7 * self.hand.wobble, rounding=0.0, miss=0.3 * self.hand.miss)
        steady = replace(steady, lifts=1.0)
        self._shade(edges)
        if not page.printed and rng.random() < 0.2:
            self._guides()
        thin = self.thin_color, self.thin_strength, page.thin_pen
        dash = log_uniform(rng, 4, 14 + page.size / (40 if page.printed else 14)) + 1.5 * page.thin_pen
        gap = dash * rng.uniform(0.2, 0.6) + page.thin_pen
        center_color = rng.choice(_COLORS) if page.printed and rng.random() < 0.3 else self.thin_color
        chain = [dash * rng.uniform(1.5, 4), 0.7 * gap, dash * rng.uniform(0.1, 0.5), 0.7 * gap]
        for points in self._wobbled(marks.center_lines, steady):
            self._dashed(points, chain, center_color, self.thin_strength, page.thin_pen)
        for points in self._wobbled(marks.hidden, steady):
            self._dashed(points, [dash, gap], self.color, 1, rng.choice([page.pen, page.thin_pen]))
        for points in self._wobbled(marks.dimensions, steady):
            self._stroke(points, *thin)
            self._label(points, DIMENSION)
        for points in marks.barbs:
            self._stroke(points, *thin)
        for points in marks.solids:
            self.draw.polygon(_flat(points, ZOOM), self._tone(self.thin_color, self.thin_strength))
        two_pens, paler = rng.random() < 0.25, rng.uniform(0.15, 0.55)
        divide, short = self.side * rng.uniform(0.2, 0.9), rng.choice([0, 150])
        for points in edges:
            pale = two_pens and (points[0].real > divide or len(points) < short)
            strength = paler if pale and not page.printed else self.strength
            self._edge(points, strength, min(page.thin_pen, 0.7 * page.pen) if pale else page.pen)
            self._label(points, EDGE)
        for points in marks.dots:
            self.draw.polygon(_flat(points, ZOOM), self._tone(self.color, 1))
            self._label(points, EDGE)
        if page.printed and rng.random() < 0.2:
            self._sketcher_symbols()
        for label in marks.labels:
            self._write(label)
        for tip in marks.tips:
            ImageDraw.Draw(self.tips).polygon(_flat(ring(tip, 3.2), 0.5), 1)
        for points in marks.pictorial:
            ImageDraw.Draw(self.pictorial).line(_flat(points, 0.5), 1, 9)
        maps = (self.line.reduce(ZOOM), *self.maps)
        return np.asarray(self.ink.reduce(ZOOM)), PageLabels(*map(np.asarray, maps))

    def _wobbled(self, curves: list[np.ndarray], hand: Hand) -> list[np.ndarray]:
        if not (curves and hand.wobble):
            return curves
        return [each.points for each in hand_strokes(curves, hand, self.page.size, self.rng)]

    def _tone(self, color: np.ndarray, strength: float) -> tuple[int, ...]:
        return tuple((255 - (255 - color) * strength).astype(int).tolist())

    def _stroke(self, points: np.ndarray, color: np.ndarray, strength: float, pen: float) -> None:
        strength *= max(0.3, 1 - self.pressure * abs(self.rng.normal()))
        width = max(1, round(pen * ZOOM * (1 + 0.4 * self.pressure * self.rng.normal())))
        self.draw.line(
            _flat(points, ZOOM), self._tone(color, strength), width, "curve" if width > 6 else None
        )

    def _edge(self, points: np.ndarray, strength: float, pen: float) -> None:
        """A sketching hand goes over a line in many short strokes, each a little off."""
        rng, count = self.rng, len(points)
        if count < 20 or not (self.sketchy or rng.random() < self.retraced):
            self._stroke(points, self.color, strength, pen)
            return
        self._stroke(points, self.color, strength * (0.4 if self.sketchy and rng.random() < 0.5 else 1), pen)
        ways, reach = unit(np.gradient(points)), int(rng.uniform(30, 200))
        strokes = 1 + int(rng.uniform(1, 3.5) * count / reach) * bool(self.sketchy)
        stray = min(self.sketchy or 0.9 * pen + 1, count / 25)
        for start in rng.integers(-reach // 2, count - 6, strokes):
            run = slice(max(0, start), max(6, start + reach))
            off = np.interp(
                np.linspace(0, 1, len(points[run])), (0, 0.5, 1), rng.normal(0, stray, 3) * [1, 0.5, 1]
            )
            again = points[run] + 1j * ways[run] * off
            flick = again[-1] + ways[run][-1] * stray * rng.uniform(0, 4)
            width = pen * rng.uniform(0.6, 1) if self.sketchy else pen
            self._stroke(np.append(again, flick), self.color, strength * rng.uniform(0.6, 1), width)

    def _dashed(
        self, points: np.ndarray, pattern: list[float], color: np.ndarray, strength: float, pen: float
    ) -> None:
        steps = np.tile(pattern, int(len(points) / sum(pattern)) + 2)
        stops = np.append(0, (steps * self.rng.normal(1, 0.4 * self.pressure, len(steps)).clip(0.5)).cumsum())
        last = 0
        for start, stop in stops[:-1].astype(int).reshape(-1, 2).tolist():
            if start < len(points) - 1:
                last = max(stop, start + 2)
                self._stroke(points[start:last], color, strength, pen)
        self._label(points[:last], DASHED)

    def _label(self, points: np.ndarray, role: int) -> None:
        self.draw_line.line(_flat(points, ZOOM), 255, _LABEL_WIDTH)
        self.draw_role.line(_flat(points, 0.5), 1 + role, 2)

    def _guides(self) -> None:
        """Pale construction lines along the sides, and the ghosts of rubbed-out ones."""
        rng, edges = self.rng, self.page.marks.edges
        strength = rng.uniform(0.08, 0.28)
        for number in rng.integers(len(edges), size=rng.integers(2, 9)) if edges else ():
            start, end = edges[number][[0, -1]]
            if abs(end - start) > 0.9 * len(edges[number]):
                beyond = unit(end - start) * rng.uniform(0, 0.4 * self.page.size, 2)
                self._stroke(np.array([start - beyond[0], end + beyond[1]]), self.color, strength, 1)

    def _shade(self, edges: list[np.ndarray]) -> None:
        """Hatch or fill some faces."""
        rng, page, half = self.rng, self.page, self.side // 2
        if rng.random() > 0.35:
            return
        walls = Image.new("L", (half, half))
        for points in edges + page.marks.edges:
            ImageDraw.Draw(walls).line(_flat(points, 0.5), 1, 1)
        faces, count = ndimage.label(np.asarray(walls) == 0)
        areas = np.bincount(faces.ravel())
        areas[[0, *faces[[0, 0, -1, -1], [0, -1, 0, -1]]]] = 0
        for face in np.argsort(-areas * rng.uniform(0.1, 1, count + 1))[: rng.integers(1, 4)]:
            if areas[face] < 30:
                break
            region = faces == face
            if not page.printed and rng.random() < 0.3:
                self._scribble(region)
                continue
            mask = Image.fromarray(ndimage.binary_dilation(region) * np.uint8(255))
            mask = mask.resize(self.ink.size, Image.Resampling.BILINEAR)
            if rng.random() < (0.5 if page.printed else 0.25):
                color = rng.choice([*_COLORS, np.array([40, 140, 240]), _PENS[0]])
                self.ink.paste(self._tone(color, log_uniform(rng, 0.08, 0.8)), mask=mask)
            else:
                self.ink.paste(self._tone(self.color, rng.uniform(0.35, 1)), mask=self._hatch_lines(mask))
                self.hatching.paste(1, mask=Image.fromarray(region))

    def _scribble(self, region: np.ndarray) -> None:
        """Shading by a pen that goes to and fro, over a patch of a face."""
        rng, inside = self.rng, 2 * np.argwhere(region) @ [1j, 1]
        way, pitch = np.exp(1j * rng.uniform(0, np.pi)), self.page.thin_pen + log_uniform(rng, 1, 8)
        local = inside[abs(inside - rng.choice(inside)) < rng.uniform(30, 150)] / way
        rows = ((local.imag - local.imag.min()) // pitch).astype(int)
        turns = [
            (min, max)[k % 2](local[rows == row].real) + 1j * (local.imag.min() + row * pitch)
            for k, row in enumerate(np.unique(rows))
        ]
        path = way * (np.array(turns) + rng.normal(0, 2, len(turns)))
        for pair in pairwise(path):
            self._stroke(np.array(pair), self.color, 0.8, self.page.thin_pen)
            ImageDraw.Draw(self.hatching).line(_flat(np.array(pair), 0.5), 1, round(pitch))

    def _hatch_lines(self, mask: Image.Image) -> Image.Image:
        rng, page, side = self.rng, self.page, self.side
        lines, shake = Image.new("L", mask.size), 0.25 * (not page.printed)
        pitch, angle = page.thin_pen + log_uniform(rng, 2.5, 20), rng.choice([1, -1]) * np.pi / 4
        angle += rng.normal(0, 0.02 + shake)
        draw, width = ImageDraw.Draw(lines), max(1, round(0.8 * page.thin_pen * ZOOM))
        offsets = np.arange(-0.7 * side, 0.7 * side, pitch)[:, None]
        for way in np.exp(1j * angle) * np.array([1, 1j])[: 1 + (rng.random() < 0.25)]:
            ends = np.array([-side, side]) + 1j * (
                offsets + pitch * rng.normal(0, 2 * shake, (len(offsets), 2))
            )
            for pair in side * (0.5 + 0.5j) + way * ends:
                draw.line(_flat(pair, ZOOM), int(255 * (1 - 2 * shake * rng.random())), width)
        return Image.composite(lines, Image.new("L", mask.size), mask)

    def _sketcher_symbols(self) -> None:
        """What a CAD program shows while sketching: dots at the vertices, and constraint icons."""
        rng, radius = self.rng, self.page.pen / 2 + self.rng.uniform(1, 3)
        color, size = self._tone(rng.choice([*_COLORS, _PENS[0]]), 1), rng.uniform(4, 9)
        icon_color = self._tone(rng.choice(_COLORS), rng.uniform(0.4, 1))
        for points in self.page.marks.edges[:40]:
            self.draw.polygon(
                _flat(ring(points[0], radius), ZOOM), color if rng.random() < 0.8 else "white", color
            )
            if rng.random() < 0.4:
                at = rng.choice(points) + 2 * size * np.exp(2j * np.pi * rng.random())
                if rng.random() < 0.4:
                    square = at + 1.5 * size * 1j ** np.arange(4) * (1 + 1j) / 2
                    self.draw.polygon(_flat(square, ZOOM), (200, 220, 200), icon_color)
                for ends in rng.integers(-1, 2, (rng.integers(1, 4), 2, 2)) @ [1, 1j]:
                    self.draw.line(_flat(at + 0.8 * size * ends, ZOOM), icon_color, int(size / 2))

    def _write(self, label: Label) -> None:
        half, degrees = complex(*label.stamp.size) / (2 * ZOOM), float(np.degrees(np.angle(label.turn)))
        corners = np.array([-half, half.conjugate(), half, -half.conjugate()])
        if label.boxed:
            wiped = _flat(label.middle + label.turn * corners, ZOOM)
            self.draw_line.polygon(wiped, 0)
            if self.page.printed:
                self.draw.polygon(wiped, "white")
        stamp = label.stamp.rotate(-degrees, Image.Resampling.BILINEAR, expand=True)
        corner = (label.middle + 0.5 + 0.5j) * ZOOM - complex(*stamp.size) / 2
        strength = max(0.4, 1 - self.pressure * abs(self.rng.normal())) * (1 + self.thin_strength) / 2
        self.ink.paste(self._tone(self.thin_color, strength), (round(corner.real), round(corner.imag)), stamp)
        inset = min(_TEXT_CORE * half.imag, 0.5 * half.real)
        core = corners - inset * (np.sign(corners.real) + 1j * np.sign(corners.imag))
        ImageDraw.Draw(self.text).polygon(
            _flat(label.middle + label.turn * core, 0.5), 1 + round(degrees) % 180
        )
