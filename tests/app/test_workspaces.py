"""Each workspace from end to end, in a real browser."""

import io
import json
import zipfile

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from shapelift import mesh, sketch
from shapelift.core.images import write_image
from shapelift.core.mesh_files import read_mesh, write_mesh
from shapelift.demo.examples import bracket
from tests.shapes import sphere


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def downloaded(page, format, folder):
    with page.expect_download() as download:
        button(page, format).click()
    path = folder / download.value.suggested_filename
    download.value.save_as(path)
    return path


def picture(page, canvas):
    page.evaluate("new Promise(requestAnimationFrame)")
    return np.array(Image.open(io.BytesIO(page.locator(canvas).screenshot())).convert("RGB"), float)


def drag(page, *points):
    page.mouse.move(*points[0])
    page.mouse.down()
    for point in points[1:]:
        page.mouse.move(*point, steps=6)
    page.mouse.up()


def test_draw_drag_constrain_edit_and_reload(page, tmp_path):
    freedom = page.locator("#sketch-freedom")
    button(page, "Line").click()
    for corner in [(700, 500), (1000, 502), (1002, 300), (700, 301), (700, 500)]:
        page.mouse.click(*corner)
    expect(freedom).to_contain_text("4 degrees")
    width = sketch.load(downloaded(page, "json", tmp_path)).size

    button(page, "Select").click()
    drag(page, (1000, 300), (1150, 300))
    assert sketch.load(downloaded(page, "json", tmp_path)).size == pytest.approx(1.5 * width, rel=0.01)

    button(page, "Constrain").click()
    expect(freedom).to_contain_text("fully constrained")
    page.locator(".dimension text", has_text="width").click()
    page.keyboard.type("4in\n")
    expect(page.locator(".dimension text", has_text="101.6")).to_be_visible()
    page.reload()
    expect(freedom).to_contain_text("fully constrained")
    assert sketch.load(downloaded(page, "fcstd", tmp_path)).size == pytest.approx(101.6)

    page.select_option("#sketch-select", "l1")
    button(page, "vertical").click()
    expect(page.locator("path.curve.conflicting")).to_have_count(1)
    page.keyboard.press("Control+z")
    expect(freedom).to_contain_text("fully constrained")
    page.get_by_label("Delete horizontal").first.click()
    expect(freedom).to_contain_text("1 degree")


def test_draw_by_keyboard_and_freehand(page, tmp_path):
    button(page, "Circle").click()
    page.focus("#sketch-canvas")
    for key in ["Enter", *["ArrowRight"] * 5, "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#sketch-freedom")).to_contain_text("3 degrees")
    button(page, "Freehand").click()
    drag(page, (500, 200), (700, 204), (900, 200), (903, 300))
    expect(page.locator("#sketch-constraints")).to_contain_text("coincident")
    drawn = sketch.load(downloaded(page, "json", tmp_path))
    assert [primitive.type for primitive in drawn.primitives] == ["circle", "line", "line"]


def test_trace_a_photo_and_accept_a_suggestion(page, tmp_path):
    write_image(tmp_path / "napkin.jpg", sketch.simulate_drawing(bracket()).pixels)
    page.fill("#sketch-width", "80")
    page.set_input_files("#sketch-open-input", tmp_path / "napkin.jpg")
    expect(page.locator("#sketch-freedom")).to_contain_text("fully constrained")
    traced = sketch.load(downloaded(page, "json", tmp_path))
    assert traced.size == pytest.approx(80, rel=0.01)
    button(page, "Suggest").click()
    button(page, "Accept").click()
    expect(button(page, "Accept")).to_have_count(0)
    assert len(sketch.load(downloaded(page, "json", tmp_path)).primitives) > len(traced.primitives)


def test_names_stay_text_and_an_error_loses_nothing(page, tmp_path):
    content = bracket().to_dict()
    content["constraints"] = [{"type": "distance", "refs": ["l1"], "value": 68, "name": "<b>w</b>"}]
    (tmp_path / "a.json").write_text(json.dumps(content))
    page.set_input_files("#sketch-open-input", tmp_path / "a.json")
    expect(page.locator(".dimension text")).to_contain_text("<b>w</b>")
    (tmp_path / "broken.dxf").write_text("nothing")
    page.set_input_files("#sketch-open-input", tmp_path / "broken.dxf")
    expect(page.get_by_role("alert")).to_contain_text("broken.dxf: ")
    expect(page.locator("#sketch-dimensions")).to_contain_text("<b>w</b>")
    assert page.locator("b").count() == 0


def test_remesh_inspect_and_label(page, tmp_path):
    write_mesh(tmp_path / "my ball.stl", sphere())
    page.click("#mesh-tab")
    page.locator("#mesh:not([inert])").wait_for()
    page.fill("#mesh-base", "40")
    page.set_input_files("#mesh-open-input", tmp_path / "my ball.stl")
    expect(page.locator("#mesh-notes")).to_contain_text("Error: mean")
    assert len(mesh.find_levels(read_mesh(downloaded(page, "obj", tmp_path)).mesh)[0].faces) == 40
    page.fill("#mesh-level", "1")
    expect(page.locator("#mesh-level-label")).to_contain_text("160 faces")
    page.fill("#mesh-kernel", "5")
    page.click("#mesh-canvas")
    expect(page.locator("#mesh-footprint")).to_contain_text("reads")
    red, green, _ = picture(page, "#mesh-canvas").transpose(2, 0, 1)
    assert red[len(red) // 2, red.shape[1] // 2] > 2 * green[len(red) // 2, red.shape[1] // 2]

    page.click("#mesh-example-run")
    expect(page.locator("#mesh-legend")).to_contain_text("label 0")
    assert len(downloaded(page, "labels", tmp_path).read_text().split()) == len(sphere().faces)


def test_fit_pose_align_and_download(page, tmp_path):
    page.click("#face-tab")
    page.click("#face-example")
    expect(page.locator("#face-refit")).to_be_enabled()
    fitted = picture(page, "#face-canvas")
    assert (fitted[..., 0] > fitted[..., 2] + 20).mean() > 0.05  # skin is in view
    with page.expect_response("**/face/pose"):
        page.get_by_label("jaw open").fill("1")
    assert zipfile.ZipFile(downloaded(page, "obj", tmp_path)).namelist() == [
        "head.mtl",
        "head.obj",
        "head_texture.png",
    ]
    assert np.abs(picture(page, "#face-canvas") - fitted).max() > 50

    box = page.locator(".landmark", has_text="chin").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    drag(page, (x, y), (x, y + 10))
    expect(page.locator(".landmark.moved")).to_have_count(1)
    page.click("#face-refit")
    expect(page.get_by_label("jaw open")).not_to_have_value("1")
    assert 0.2 < read_mesh(downloaded(page, "glb", tmp_path)).mesh.diagonal < 0.7
