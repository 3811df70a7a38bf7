"""Takes the screenshots in images/: python -m docs.make_pictures [NAME...]

Every input is generated, but for NASA's portrait of Eileen Collins, which is in the public domain.
"""

import io
import sys
import tempfile
from functools import partial
from pathlib import Path

from PIL import Image

import shapelift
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


def draw_trace(workspace, folder):
    app = workspace("sketch")
    drawing = sketch.simulate_drawing(bracket(), seed=3, size=1400, annotated=True)
    shapelift.write_image(folder / "bracket.jpg", drawing.pixels)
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
