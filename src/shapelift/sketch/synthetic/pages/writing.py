"""Sizes and notes, in fonts or by a simulated hand. Lengths are in pixels, with y down."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from shapelift.sketch.geometry.polylines import as_complex, box_of, resampled, smoothed, xy
from shapelift.sketch.synthetic.lettering import SIGNS

_WORDS = """top front side view plate steel holes thru drill scale part bracket base cover cut laser wood
thick deep section detail sheet date title material tolerance motor shaft bearing slot typ all fillets
to fit for with bolt screw inner outer length width height idea note knob panel box lid gear""".split()  # noqa: SIM905
_MORE_SIGNS = {
    ".": "10 11 10",
    ",": "21 10 00",
    "x": "05 50,00 55",
    "c": "55 26 03 11 30 51",
    "=": "03 53,06 56",
    "-": "04 54",
    "/": "00 59",
    '"': "19 17,39 37",
    "°": "29 08 16 37 29",
    "Ø": SIGNS["D"],
}
_OTHER_FORMS = {
    "1": "39 30",
    "2": "07 29 49 56 21 00 02 22 40 60",
    "4": "19 04 04 64,49 40",
    "7": "09 69 69 20,14 64",
    "9": "57 39 18 06 25 57 57 52 30 11",
}
_NARROW = '.,"°1 '
_GLYPH_POINTS = 22


@dataclass(frozen=True, eq=False)
class Scripts:
    """What pages are lettered with. With none of either, they have Pillow's font and a made-up hand."""

    fonts: Sequence[Path] = ()
    letters: Mapping[str, Sequence[list[np.ndarray]]] = field(default_factory=dict)
    """The pen strokes of real handwritten letters, each within a unit square. Foreign ones are under ""."""


def letter_in(file: Path) -> str:
    """Omniglot files the Latin alphabet as Latin/character01 to 26."""
    number = file.parent.name.removeprefix("character")
    return chr(ord("a") + int(number) - 1) if file.parent.parent.name == "Latin" and number.isdigit() else ""


def read_letter(file: Path) -> list[np.ndarray]:
    """One of Omniglot's stroke files (Lake et al. 2015)."""
    runs = [each.split() for each in file.read_text().removeprefix("START").split("BREAK")]
    strokes = [
        as_complex(np.array([row.split(",") for row in run], float)).conj() for run in runs if len(run) > 1
    ]
    low, high = box_of(strokes)
    scale = max((high - low).real, (high - low).imag, 1)
    return [resampled((each - low) / scale, 0.06) for each in strokes]


@lru_cache(512)
def _font(file: Path | None, size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    if file is None:
        return ImageFont.load_default(size)
    return ImageFont.truetype(file, size, layout_engine=ImageFont.Layout.BASIC)


class Lettering:
    """One person's writing, or one font, with digits `height` high."""

    def __init__(self, height: float, printed: bool, scripts: Scripts, rng: np.random.Generator) -> None:
        self.height, self.scripts, self.rng = height, scripts, rng
        self.penned = rng.random() < (0.1 if printed else 0.7)
        self.unsteadiness = 0.0 if printed else rng.uniform(0.3, 1)
        self.font = scripts.fonts[int(rng.integers(len(scripts.fonts)))] if scripts.fonts else None
        self.slant, self.width = rng.uniform(-0.1, 0.35) * (not printed), rng.uniform(0.6, 1.25)
        self.spacing, self.joined = rng.uniform(-0.05, 0.25), rng.random() < 0.3
        self.forms = SIGNS | _MORE_SIGNS | {a: b for a, b in _OTHER_FORMS.items() if rng.random() < 0.5}

    def words(self, most: int = 3) -> str:
        text = " ".join(self.rng.choice(_WORDS, self.rng.integers(1, most + 1)))
        return text.upper() if self.rng.random() < 0.5 else text.capitalize()

    def stamp(self, text: str, pen: float, zoom: int) -> Image.Image:
        """The cover of the ink, cropped to it and `zoom` times enlarged."""
        height = self.height * zoom
        if self.penned:
            strokes = [each * height for each in self._strokes(text)]
            low, high = box_of(strokes)
            width = max(1, round(min(pen * zoom, height / 5.5)))
            image = Image.new("L", (int((high - low).real) + 2 * width, int((high - low).imag) + 2 * width))
            draw = ImageDraw.Draw(image)
            for points in strokes:
                draw.line(xy(points - low + width * (1 + 1j)).ravel().tolist(), 255, width)
            return image
        font = _font(self.font, 2 * round(0.69 * height))
        left, top, right, bottom = map(int, font.getbbox(text))
        image = Image.new("L", (right - left + 2, max(bottom - top, 1) + 2))
        ImageDraw.Draw(image).text((1 - left, 1 - top), text, 255, font)
        return image

    def _strokes(self, text: str) -> list[np.ndarray]:
        rng, strokes, cursor = self.rng, list[np.ndarray](), 0.0
        for sign in text:
            size = 1 + 0.12 * self.unsteadiness * rng.normal()
            glyph = [size * each for each in self._glyph(sign)]
            rise = 0.07j * self.unsteadiness * rng.normal()
            for number, points in enumerate(glyph):
                points = cursor + rise + self.width * points.real + (1j - self.slant) * points.imag
                if self.joined and strokes and sign.islower() and not number:
                    points = np.append(strokes.pop(), points)
                strokes.append(points)
            cursor += self.width * (0.45 if sign in _NARROW else 0.7) * size + self.spacing
        return strokes

    def _glyph(self, sign: str) -> list[np.ndarray]:
        """On a baseline at y = 0."""
        rng, letters = self.rng, self.scripts.letters
        if sign == " ":
            return []
        if letters and (
            sign not in self.forms or rng.random() < (0.7 if sign in letters else 0.15 * sign.isdigit())
        ):
            samples = letters.get(sign) or letters.get("") or next(iter(letters.values()))
            size = 0.62 if sign.islower() and sign not in "bdfghjklpqty" else 1.0
            return [0.7 * z.real + 1j * size * (z.imag - 1) for z in samples[int(rng.integers(len(samples)))]]
        form = self.forms.get(sign) or SIGNS[rng.choice(list(SIGNS))]
        grids = [np.array([list(map(float, pair)) for pair in each.split()]) for each in form.split(",")]
        shaken = [as_complex(each + rng.normal(0, 0.42 * self.unsteadiness, each.shape)) for each in grids]
        return [smoothed(resampled(each.conj() / 9, 1 / _GLYPH_POINTS), 1.2) for each in shaken]
