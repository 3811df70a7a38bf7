"""Drawing and editing a sketch, in a real browser."""

import math

import pytest
from playwright.sync_api import expect

from shapelift import sketch
from tests.app.looking import error_of, in_view, middle


def plate():
    draft = sketch.SketchBuilder()
    bottom, right, *_ = draft.rectangle((0, 0), (80, 50))
    draft.constrain("coincident", bottom.start, "origin")
    draft.constrain("distance", bottom, name="width")
    draft.constrain("distance", right, name="height")
    return draft.sketch


@pytest.fixture
def blank(tab):
    return tab("sketch")


@pytest.fixture
def opened(blank, tmp_path):
    def open(content, name="plate.json"):
        content.save(tmp_path / name)
        blank.open(tmp_path / name)
        return blank

    return open


@pytest.fixture
def exported(tmp_path):
    return lambda app, format="json": sketch.load(app.export(format, tmp_path / "out"))


def parameter(app, name):
    return app["parameters"].get_by_label(name, exact=True)


def on_screen(app, point):
    """Where a point of the sketch is, from the axes and the extent of the drawing."""
    origin = app["canvas"].locator(".axis").get_attribute("d")
    y, x = float(origin.split(",")[1].split("H")[0]), float(origin.split("M")[2].split(",")[0])
    box = app["canvas"].bounding_box()
    return box["x"] + x + point[0], box["y"] + y - point[1]


def click_all(app, *points):
    for point in points:
        app.page.mouse.click(*point)
    app.settle()


def test_draw_drag_constrain_and_find_a_conflict(blank, exported):
    app = blank
    app.press("Line")
    click_all(app, (700, 500), (1000, 502), (1002, 300), (700, 301), (700, 500))
    expect(app["freedom"]).to_contain_text("4 degrees")
    width = exported(app).size
    app.press("Select")
    app.drag((1000, 300), (1150, 300))
    assert exported(app).size == pytest.approx(1.5 * width, rel=0.01)

    app.press("Constrain")
    expect(app["freedom"]).to_have_text("Fully constrained")
    app["constraint-group"].locator("summary").click()
    app["select"].focus()
    app["select"].select_option("l1")
    app.press("Vertical")
    expect(app["canvas"].locator(".curve.conflicting")).to_have_count(1)
    app.page.keyboard.press("Control+z")
    expect(app["freedom"]).to_have_text("Fully constrained")


def test_tab_goes_on_to_the_next_value_and_undo_works_from_a_field(opened, exported):
    app = opened(plate())
    parameter(app, "width").fill("90")
    app.page.keyboard.press("Tab")
    app.settle()
    app.page.keyboard.type("60\n")
    app.settle()
    assert exported(app).bounds == pytest.approx((0, 0, 90, 60), abs=1e-6)

    app.enter(parameter(app, "width"), "100")
    app.page.keyboard.press("Control+z")
    expect(parameter(app, "width")).to_have_value("90")
    app.page.keyboard.press("Control+Shift+z")
    expect(parameter(app, "width")).to_have_value("100")


def test_a_typed_value_is_exported_or_else_nothing_is(opened, exported):
    app, downloads = opened(plate()), []
    parameter(app, "width").fill("90,5")
    assert exported(app).size == pytest.approx(90.5)

    app.page.on("download", lambda download: downloads.append(download))
    parameter(app, "width").fill("ninety")
    app.ask_export("dxf")
    expect(error_of(app)).to_contain_text("Nothing was exported")
    expect(app["parameters"]).to_contain_text("Not applied")
    expect(parameter(app, "width")).to_be_focused()
    app.page.keyboard.press("Escape")
    expect(parameter(app, "width")).to_have_value("90.5")
    assert not downloads


def test_a_formula_is_kept_and_lights_up_what_it_drives(opened, exported):
    app = opened(plate())
    app.enter(parameter(app, "height"), "width / 4")
    app.enter(parameter(app, "width"), "4in")
    expect(parameter(app, "height")).to_have_value("width / 4")
    assert exported(app).bounds == pytest.approx((0, 0, 101.6, 25.4), abs=1e-6)
    parameter(app, "height").hover()
    assert app["canvas"].locator(".lit").get_attribute("d").startswith("M")


def test_a_label_keeps_its_value_on_clicking_away(opened):
    app = opened(plate())
    app["canvas"].locator("[data-parameter=width]").click()
    expect(app["editor"].locator("input")).to_be_focused()
    app.page.keyboard.type("70")
    app.page.mouse.click(800, 400)
    expect(parameter(app, "width")).to_have_value("70")
    expect(app["editor"]).to_be_hidden()


def test_a_double_click_deletes_one_constraint(opened, exported):
    app = opened(plate())
    app["constraint-group"].locator("summary").click()
    app.page.mouse.move(*middle(app["constraints"].get_by_role("button").first))
    for count in (1, 2):  # with the list redrawn in between, as it is on a quick machine
        app.page.mouse.down(click_count=count)
        app.page.mouse.up(click_count=count)
        app.settle()
    assert len(exported(app).constraints) == len(plate().constraints) - 1


def test_a_nearly_level_line_between_fixed_points_is_no_conflict(opened):
    draft = sketch.SketchBuilder()
    for at in ((10, 10), (90, 11)):
        draft.constrain("fix", draft.point(at))
    app = opened(draft.sketch)
    box = app["canvas"].locator(".handle").bounding_box()
    app.press("Line")
    click_all(app, (box["x"] + 3, box["y"] + box["height"] - 3), (box["x"] + box["width"] - 3, box["y"] + 3))
    expect(app["constraint-count"]).to_have_text("4")
    expect(app["freedom"]).to_have_text("Fully constrained")


def test_a_chain_goes_on_through_the_origin(blank, exported):
    blank.press("Line")
    click_all(blank, *(on_screen(blank, point) for point in ((0, 200), (0, 0), (300, 0), (0, 200))))
    drawn = exported(blank)
    assert [each.type for each in drawn.primitives] == ["line"] * 3
    assert drawn.primitives[1].start == pytest.approx((0, 0), abs=1e-6)


def test_no_arrow_key_is_dropped(blank, exported):
    app = blank
    app.press("Circle")
    app["canvas"].focus()
    for key in ["Enter", *["ArrowRight"] * 5, "Enter", *["ArrowLeft"] * 5, "s"]:
        app.page.keyboard.press(key)
    (before,) = exported(app).primitives
    app["canvas"].focus()
    app.page.keyboard.press("Enter")
    expect(app["offers"]).to_contain_text("c1.center")
    press = "canvas.dispatchEvent(new KeyboardEvent('keydown', { key: 'ArrowUp' }))"
    app["canvas"].evaluate(f"canvas => {{ for (let i = 0; i < 10; i++) {press} }}")  # all before any answer
    (after,) = exported(app).primitives
    assert after.center[1] - before.center[1] == pytest.approx(2 * before.radius)


def test_a_quick_freehand_circle_is_a_circle_and_a_corner_is_a_corner(blank, exported):
    blank.press("Freehand")
    turns = [math.tau * step / 20 for step in range(22)]
    blank.drag(*((1000 + 150 * math.cos(turn), 400 + 146 * math.sin(turn)) for turn in turns), steps=1)
    blank.drag((400, 200), (550, 203), (700, 200), (702, 300), (700, 400), steps=1)
    assert [each.type for each in exported(blank).primitives] == ["circle", "line", "line"]


def test_a_suggestion_can_be_accepted(opened, exported):
    draft = sketch.SketchBuilder()
    draft.polyline((0, 0), (60, 0), (60, 40))
    app = opened(draft.sketch)
    app.press("Suggest")
    app.press("Accept")
    assert len(exported(app).primitives) > 2


def test_a_large_part_stays_readable_and_within_reach(opened):
    draft = sketch.SketchBuilder()
    for number in range(260):
        hole = draft.circle((10 * (number % 20), 10 * (number // 20)), 2 + number / 1000)
        draft.constrain("diameter", hole, name=f"hole{number}")
    app = opened(draft.sketch)
    assert 0 < app["canvas"].locator(".dimension").count() <= 14
    assert app["parameters"].locator("input").count() <= 12
    assert in_view(app.button("Constrain")) and in_view(app.button("Export"))

    app["constraint-group"].locator("summary").click()
    rows = app["constraints"].locator("li")
    for count in (100, 200):
        rows.nth(count - 1).evaluate("row => row.scrollIntoView()")
    expect(rows).to_have_count(260)
    app.press("Show all 260")
    expect(parameter(app, "hole259")).to_have_value("4.518")


def test_names_stay_text_and_an_error_loses_nothing(opened, tmp_path):
    draft = sketch.SketchBuilder()
    draft.constrain("distance", draft.line((0, 0), (68, 0)), name="<b>w</b>")
    app = opened(draft.sketch)
    expect(app["canvas"].locator(".dimension text")).to_contain_text("<b>w</b>")
    (tmp_path / "broken.dxf").write_text("nothing")
    app.open(tmp_path / "broken.dxf")
    assert error_of(app).inner_text().startswith("broken.dxf: ")
    expect(app["parameters"]).to_contain_text("<b>w</b>")
    assert app.page.locator("b").count() == 0
