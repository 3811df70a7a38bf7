"""Tracing a picture in the sketch workspace, in a real browser."""

import pytest
from PIL import Image, ImageDraw, ImageFont
from playwright.sync_api import expect

from shapelift import mesh, sketch
from tests.app.looking import middle

PLATE, HOLE, DISC = (100, 200, 500, 450), (250, 275, 350, 375), (750, 220, 970, 440)


@pytest.fixture
def opened(tab, tmp_path):
    def open(disc=False, size=None):
        image = Image.new("RGB", (1100, 700), "white")
        pen = ImageDraw.Draw(image)
        pen.rectangle(PLATE, outline="black", width=4)
        for box in (HOLE, DISC)[: 1 + disc]:
            pen.ellipse(box, outline="black", width=4)
        if size:
            for x, inward in ((101, 16), (499, -16)):
                pen.line([(x, 460), (x, 530)], "black", 2)
                pen.polygon([(x, 515), (x + inward, 510), (x + inward, 520)], "black")
            pen.line([(101, 515), (499, 515)], "black", 2)
            pen.text((300, 508), size, "black", ImageFont.load_default(30), "ms")
        image.save(tmp_path / "page.png")
        app = tab("sketch")
        app.open(tmp_path / "page.png")
        return app

    return open


def on_photo(app, x, y):
    box = app["underlay"].locator("img").first.bounding_box()
    return box["x"] + x * box["width"] / 1100, box["y"] + y * box["height"] / 700


def kinds(app, folder):
    return sorted(
        each.type for each in sketch.load(app.export("json", folder)).primitives if not each.construction
    )


def test_a_width_given_afterwards_counts_and_the_photo_stays_under_the_trace(opened, tmp_path):
    app = opened()
    app.enter(app["width"], "8 cm")
    app.button("Export").click()
    app["extrude"].fill("3")
    path = app.export("stl", tmp_path)
    low, high = mesh.load(path).bounds
    assert path.name == "page.stl" and high - low == pytest.approx([80, 50, 3], rel=0.02)
    drawn = app["canvas"].locator(".curve.fixed:not(.construction)")
    assert middle(drawn) == pytest.approx(on_photo(app, 300, 325), abs=6)

    app.press("Ink")
    for expected in (["line"] * 4, ["circle"] + ["line"] * 4):
        app.page.mouse.click(*on_photo(app, HOLE[0] + 2, 325))
        app.settle()
        assert kinds(app, tmp_path) == expected
    assert sketch.load(tmp_path / "page.json").size == pytest.approx(80, rel=0.01)


def test_a_view_is_picked_or_dragged_out(opened, tmp_path):
    app = opened(disc=True)
    app.press("Pick view")
    expect(app["canvas"].locator(".view-box")).to_have_count(2)
    app.page.mouse.click(*on_photo(app, 860, 330))
    app.settle()
    assert kinds(app, tmp_path) == ["circle"]
    app.press("Pick view")
    app.drag(on_photo(app, 50, 150), on_photo(app, 560, 500))
    assert kinds(app, tmp_path) == ["circle"] + ["line"] * 4


def test_a_written_size_is_corrected_in_place(opened, tmp_path):
    app = opened(size="80")
    expect(app["extent"]).to_contain_text("80 ")
    app["canvas"].locator("[data-size] path").click()
    app.enter(app["editor"].locator("input"), "120")
    assert sketch.load(app.export("json", tmp_path)).size == pytest.approx(120, rel=0.01)
