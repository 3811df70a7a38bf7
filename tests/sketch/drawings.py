"""Pictures for the tracing tests, drawn with Pillow alone."""

from collections import Counter

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from shapelift.sketch import Arc, Circle, Line, Sketch

SIZE = 640, 480
PLATE = Sketch(
    (
        Line("bottom", (140, 130), (500, 130)),
        Line("right", (500, 130), (500, 290)),
        Arc("fillet", (440, 290), (500, 290), (440, 350)),
        Line("top", (440, 350), (140, 350)),
        Line("left", (140, 350), (140, 130)),
        Circle("small", (215, 240), 30),
        Circle("large", (400, 230), 33),
    ),
    units="px",
)


def draw(polylines, ink="black", paper="white", width=3, mode="RGB"):
    """Polylines with y up, smoothly inked."""
    image = Image.new(mode, (3 * SIZE[0], 3 * SIZE[1]), paper)
    for points in polylines:
        places = [(3 * x, 3 * (SIZE[1] - y)) for x, y in points]
        ImageDraw.Draw(image).line(places, ink, 3 * width, "curve")
    return image.reduce(3)


def shaky(sketch=PLATE, amount=1.6):
    strokes = []
    for number, primitive in enumerate(sketch.primitives):
        points = primitive.sample(60)
        strokes.append(points + amount * np.sin(points[:, ::-1] / 37 + [0, 2]) + 0.4 * (number % 3 - 1))
    return strokes


def plate(**style):
    return draw(shaky(), **style)


def with_sizes(image):
    """The plate's width and height, on extension lines that touch it, and a note on a leader."""
    image = image.copy()
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(30)
    for line in [(140, 350, 140, 410), (500, 350, 500, 410), (140, 400, 500, 400), (140, 130, 80, 130)]:
        pen.line(line, "black", 2)
    for line in [(140, 350, 80, 350), (90, 130, 90, 350), (424, 226, 540, 110)]:
        pen.line(line, "black", 2)
    for tip, back in [
        (140 + 400j, 1),
        (500 + 400j, -1),
        (90 + 130j, 1j),
        (90 + 350j, -1j),
        (424 + 226j, 0.7 - 0.7j),
    ]:
        barbs = tip + back * np.array([16 + 7j, 0, 16 - 7j])
        pen.line([(each.real, each.imag) for each in barbs], "black", 2)
    for at, text in [((320, 425), "80"), ((55, 240), "50"), ((575, 95), "R10")]:
        pen.text(at, text, "black", font, "mm")
    return image


def kinds(sketch):
    return dict(Counter(each.type for each in sketch.primitives if not each.construction))


def proportions(sketch):
    left, bottom, right, top = sketch.bounds
    return (top - bottom) / (right - left)
