"""The same drawing, however it reaches us."""

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageDraw, ImageFont

from shapelift import ShapeliftError
from shapelift.sketch import simulate_drawing, trace, trace_drawing
from shapelift.sketch.measures import primitive_score
from tests.sketch.drawings import PLATE, SIZE, draw, kinds, plate, proportions


def grainy(pixels, amount=4):
    return (
        (pixels + np.random.default_rng(0).normal(0, amount, np.shape(pixels))).clip(0, 255).astype(np.uint8)
    )


def in_hard_shadow():
    y, x = np.indices(SIZE[::-1])
    return grainy(np.asarray(plate()) * np.where(x + 0.6 * y > 480, 0.45, 0.9 - y / 3000)[..., None])


def on_squares(ink, print_color):
    lines = [[(x, 0), (x + 9, 480)] for x in range(0, 640, 21)] + [
        [(0, y), (640, y - 12)] for y in range(0, 500, 21)
    ]
    return grainy(np.asarray(plate(ink=ink)) / 255 * np.asarray(draw(lines, print_color, width=1)), 2)


def in_a_window():
    image = plate()
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, 0, 640, 44), (50, 54, 60))
    pen.text((12, 12), "File   Edit   View   Help", "white", ImageFont.load_default(16))
    pen.line((0, 455, 640, 455), "grey")
    return image


PICTURES = {
    "hard shadow": in_hard_shadow,
    "faint pencil": lambda: grainy(plate(ink=(165, 165, 168), paper=(205, 200, 190), width=2)),
    "yellow marker": lambda: plate(ink=(250, 220, 40), width=11),
    "chalk": lambda: grainy(plate(ink=(225, 225, 215), paper=(35, 60, 45), width=6), 9),
    "pencil on squares": lambda: on_squares((120, 120, 120), (130, 150, 200)),
    "pen on black squares": lambda: on_squares((20, 30, 120), (70, 70, 70)),
    "black on nothing": lambda: plate(paper=(0, 0, 0, 0), mode="RGBA"),
    "white on nothing": lambda: plate(ink="white", paper=(0, 0, 0, 0), mode="RGBA"),
    "screenshot": in_a_window,
    "one bit": lambda: np.asarray(plate(width=2).convert("L")) > 128,
    "floats": lambda: np.asarray(plate().convert("L")) / 255,
}


@pytest.mark.parametrize("name", PICTURES)
def test_ink_is_found(name):
    sketch = trace(np.asarray(PICTURES[name]()))
    assert primitive_score(sketch.primitives, PLATE.primitives, 12).f1 == 1


@pytest.mark.parametrize("side", [100, 5000])
def test_pixel_units_are_those_of_the_file(tmp_path, side):
    plate(width=5).convert("L").resize((side, side * 3 // 4), Image.Resampling.LANCZOS).save(
        tmp_path / "a b.JPG"
    )
    sketch = trace(tmp_path / "a b.JPG").scaled(640 / side)
    assert primitive_score(sketch.primitives, PLATE.primitives, 14).f1 == 1


def test_a_small_drawing_in_a_large_scan_is_read_at_full_resolution():
    page = Image.new("L", (4000, 3000), "white")
    page.paste(plate(width=2).convert("L"), (900, 2000))
    sketch = trace(np.asarray(page)).scaled(1, (-900, -520))
    assert primitive_score(sketch.primitives, PLATE.primitives, 10).f1 == 1


def test_a_tight_crop_keeps_its_outline():
    assert kinds(
        trace(np.asarray(draw([each.sample(60) for each in PLATE.primitives]).crop((138, 128, 502, 352))))
    ) == kinds(PLATE)


def test_a_turned_phone_photo_is_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    plate().rotate(90, expand=True).save(tmp_path / "photo.jpg", exif=exif)
    assert primitive_score(trace(tmp_path / "photo.jpg").primitives, PLATE.primitives, 12).f1 == 1


@pytest.mark.parametrize("seed", range(3))
def test_a_sheet_at_an_angle_is_straightened(seed):
    tracing = trace_drawing(simulate_drawing(PLATE, seed, size=800, angled=True, sloppiness=0.3).pixels, 80)
    assert "Straightened the sheet." in tracing.notes
    assert kinds(tracing.sketch) == kinds(PLATE)
    assert proportions(tracing.sketch) == pytest.approx(proportions(PLATE), rel=0.04)


def page_of_text():
    image = Image.new("L", SIZE, "white")
    text = "Dear Sir, the quick brown fox\njumps over 12 lazy dogs, and\nthen it goes home for tea.\n" * 3
    ImageDraw.Draw(image).text((40, 40), text, "black", ImageFont.load_default(34))
    return image


NO_DRAWINGS = {
    "white": lambda: np.full((300, 400), 255, np.uint8),
    "one pixel": lambda: np.zeros((1, 1), np.uint8),
    "a strip": lambda: np.zeros((2, 900), np.uint8),
    "blank in shadow": lambda: grainy(np.linspace(90, 220, 400) + np.zeros((300, 1))),
    "blank squares": lambda: on_squares("white", (130, 150, 200)),
    "noise": lambda: grainy(np.full((300, 400, 3), 128), 70),
    "portrait": skimage.data.astronaut,
    "landscape": skimage.data.camera,
    "text": page_of_text,
}


@pytest.mark.parametrize("name", NO_DRAWINGS)
def test_what_is_no_drawing_is_refused(name):
    with pytest.raises(ShapeliftError, match=r"no drawing|not look like a line drawing|only writing"):
        trace(np.asarray(NO_DRAWINGS[name]()))


def test_a_frame_that_fills_the_picture_is_not_taken_for_rulings():
    image = Image.new("L", (600, 600), "white")
    for margin in (12, 30):
        ImageDraw.Draw(image).rectangle((margin, margin, 600 - margin, 600 - margin), outline=0, width=2)
    assert kinds(trace(np.asarray(image))) == {"line": 8}
