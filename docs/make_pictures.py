"""Takes the screenshots in images/: python -m docs.make_pictures"""

import io
from pathlib import Path

from PIL import Image

from harness.browser import browser, running_app

FOLDER = Path(__file__).with_name("images")


def shoot(page, workspace):
    page.wait_for_timeout(1500)
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    picture.save(FOLDER / f"app-{workspace}.webp", quality=88)
    return picture


def main():
    FOLDER.mkdir(exist_ok=True)
    with running_app() as (_, address), browser(1200, 760) as page:
        page.goto(f"{address}#mesh")
        page.click("#mesh-example")
        page.wait_for_selector("#mesh-colors:enabled")
        page.locator("#mesh-canvas").press("+")
        page.locator("#mesh-canvas").blur()
        meshes = shoot(page, "mesh").crop((440, 48, 1080, 760))

        page.click("#sketch-tab")
        page.click("#sketch-example")
        page.get_by_text("degrees of freedom").wait_for()
        page.click("#sketch-constrain")
        page.wait_for_selector(".dimension")
        page.get_by_label("Zoom out").click()
        sketches = shoot(page, "sketch").crop((302, 100, 1200, 720))

        page.click("#face-tab")
        page.click("#face-example")
        page.wait_for_selector(".landmark")
        for _ in range(3):
            page.locator("#face-canvas").press("ArrowLeft")
        page.locator("#face-canvas").blur()
        faces = shoot(page, "face").crop((302, 130, 1200, 700))

    parts = [each.resize((each.width * 420 // each.height, 420)) for each in (meshes, sketches, faces)]
    banner, left = Image.new("RGB", (sum(each.width for each in parts), 420)), 0
    for each in parts:
        banner.paste(each, (left, 0))
        left += each.width
    banner.save(FOLDER / "three-parts.webp", quality=90)


if __name__ == "__main__":
    main()
