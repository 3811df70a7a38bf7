"""Takes the screenshots in images/: python -m docs.make_pictures [NAME...]

Every input is generated, but for NASA's portrait of Eileen Collins, which is in the public domain.
"""

import io
import sys
import tempfile
from functools import partial
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from harness.browser import Workspace, chromium, profile, running_app
from shapelift import sketch
from shapelift.demo.examples import bracket

FOLDER = Path(__file__).with_name("images")
BANNER = {"mesh": (470, 110, 1140, 715), "sketch": (330, 110, 1280, 715), "face": (330, 110, 1280, 715)}
BANNER_HEIGHT = 420


def draw_sketch(workspace, _):
    app = workspace("sketch")
    app.example()
    app.press("Constrain")
    app["parameters"].locator("label").nth(2).hover()
    return app


def dimensioned_drawing():
    """The bracket by a simulated hand, with its true width and height written beside it."""
    drawing = sketch.simulate_drawing(bracket(), seed=2, size=1400, paper="plain", sloppiness=0.6)
    image, (left, bottom, right, top) = Image.fromarray(drawing.pixels), drawing.truth.bounds
    pen, font, ink = ImageDraw.Draw(image), ImageFont.load_default(40), (60, 60, 70)
    below, beside = complex(left, image.height - bottom), complex(left, image.height - top)
    for text, start, end, out in (("80", below, below + right - left, 75j), ("56", beside, below, -75)):
        along = (end - start) / abs(end - start)
        strokes = [(start + out, end + out)]
        for tip, inward in ((start, along), (end, -along)):
            strokes.append((tip + 0.2 * out, tip + 1.2 * out))
            strokes += [(tip + out, tip + out + inward * (24 + side * 7j)) for side in (-1, 1)]
        for stroke in strokes:
            pen.line([(point.real, point.imag) for point in stroke], ink, 2)
        at = (start + end) / 2 + 0.55 * out
        pen.text((at.real, at.imag), text, ink, font, "mm")
    return image


def draw_trace(workspace, folder):
    app = workspace("sketch")
    dimensioned_drawing().save(folder / "bracket.jpg", quality=92)
    app.open(folder / "bracket.jpg")
    return app


def draw_face(workspace, _):
    app = workspace("face")
    app.example()
    for _ in range(2):
        app["canvas"].press("ArrowLeft")
    return app


def draw_mesh(workspace, _):
    app = workspace("mesh")
    app.example()
    app["level"].fill("2")
    return app


def draw_labels(workspace, _):
    app = workspace("mesh")
    app.press("Label")
    app.example()
    app.press("Train and fill in")
    return app


PICTURES = {
    "sketch": draw_sketch,
    "trace": draw_trace,
    "face": draw_face,
    "mesh": draw_mesh,
    "labels": draw_labels,
}


def write_banner():
    parts = [Image.open(FOLDER / f"app-{name}.webp").crop(box) for name, box in BANNER.items()]
    parts = [each.resize((each.width * BANNER_HEIGHT // each.height, BANNER_HEIGHT)) for each in parts]
    banner, left = Image.new("RGB", (sum(each.width for each in parts), BANNER_HEIGHT)), 0
    for each in parts:
        banner.paste(each, (left, 0))
        left += each.width
    banner.save(FOLDER / "three-parts.webp", quality=90)


def main(names):
    with running_app() as (_, address), chromium() as browser, tempfile.TemporaryDirectory() as folder:
        for name in names or PICTURES:
            page = profile(browser).new_page()
            PICTURES[name](partial(Workspace, page, address), Path(folder)).settle()
            page.evaluate("document.activeElement.blur(), new Promise(requestAnimationFrame)")
            Image.open(io.BytesIO(page.screenshot())).convert("RGB").save(
                FOLDER / f"app-{name}.webp", quality=88
            )
            page.close()
    write_banner()


if __name__ == "__main__":
    main(sys.argv[1:])
