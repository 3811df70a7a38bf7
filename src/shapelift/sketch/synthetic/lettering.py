"""Writing, by hand or in print. Lengths are in pixels, with y down."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from shapelift.sketch.geometry.polylines import box_of, resampled, smoothed

# Strokes of each sign, as digit pairs (x, y) on a grid 9 high, with y up.
SIGNS = {
    "0": "39 17 04 11 30 51 64 57 39",
    "1": "27 49 49 40",
    "2": "07 29 49 57 55 00 00 60",
    "3": "08 39 58 56 25 25 54 62 40 20 01",
    "4": "39 03 03 63,47 40",
    "5": "59 19 19 05 05 36 64 62 40 20 01",
    "6": "49 16 03 11 30 51 53 35 13",
    "7": "09 69 69 20",
    "8": "39 18 16 53 51 30 11 13 56 58 39",
    "9": "57 39 18 06 25 57 57 53 30",
    "R": "00 09 09 49 67 45 05 05 60",
    "D": "38 16 04 12 31 52 64 56 38,00 69",  # the sign of a diameter
    "m": "05 00 00 04 25 34 30 30 34 55 64 60",
}


class Writer:
    """One person's letters. Signs that it has no strokes for are scribbled."""

    def __init__(self, height: float, rng: np.random.Generator) -> None:
        self.height, self.rng = height, rng
        self.slant, self.width = rng.uniform(-0.08, 0.3), rng.uniform(0.65, 1.15)
        self.spacing = self.width * rng.uniform(0.68, 1.1)
        self.printed, self.joined = rng.random() < 0.3, rng.random() < 0.5
        self.plain_one = rng.random() < 0.5

    def half_size(self, text: str) -> complex:
        return complex(len(text) * (0.75 if self.printed else self.spacing), 1) * self.height / 2

    def strokes(self, text: str, middle: complex, turn: complex) -> list[np.ndarray]:
        strokes: list[np.ndarray] = []
        for number, sign in enumerate(text):
            for grid in self._grids(sign):
                x, y = (grid + self.rng.normal(0, 0.28, grid.shape)).T / 9
                points = self.height * (number * self.spacing + self.width * x + self.slant * y - 1j * y)
                if self.joined and sign.islower() and text[:number][-1:].islower():
                    points = np.append(strokes.pop(), points)
                strokes.append(points)
        center = sum(box_of(strokes)) / 2
        return [
            middle + turn * (smoothed(resampled(each, 1), 0.06 * self.height) - center) for each in strokes
        ]

    def _grids(self, sign: str) -> list[np.ndarray]:
        if sign == " ":
            return []
        if sign not in SIGNS:
            top = 10 if sign.isupper() or self.rng.random() < 0.3 else 6
            counts = [self.rng.integers(4, 8)] + [2] * (sign.isupper() and self.rng.random() < 0.5)
            return [self.rng.integers(0, (7, top), (count, 2)).astype(float) for count in counts]
        strokes = "39 30" if sign == "1" and self.plain_one else SIGNS[sign]
        return [np.array([list(map(float, pair)) for pair in each.split()]) for each in strokes.split(",")]

    def print_on(self, cover: Image.Image, text: str, middle: complex, turn: complex) -> None:
        side = int(3 * abs(self.half_size(text))) + 4
        label, font = Image.new("L", (side, side)), ImageFont.load_default(max(6, round(1.35 * self.height)))
        ImageDraw.Draw(label).text((side / 2, side / 2), text.replace("D", "O"), 255, font, "mm")
        label = label.rotate(-np.degrees(np.angle(turn)), Image.Resampling.BILINEAR)
        cover.paste(255, (round(middle.real - side / 2), round(middle.imag - side / 2)), label)
