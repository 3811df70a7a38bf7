"""The mesh workspace, in a real browser."""

import zipfile
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

import shapelift
from harness.browser import running_app
from shapelift import mesh
from tests.app.looking import drop, error_of, in_view, middle, name_of, notice_of, picture
from tests.shapes import sphere


@pytest.fixture
def ball(tmp_path):
    def write(name, stretch=(1, 1, 1)):
        shapelift.Mesh(sphere().vertices * stretch, sphere().faces).save(tmp_path / name)
        return tmp_path / name

    return write


@pytest.fixture
def app(tab):
    app = tab("mesh")
    app.enter(app["base"], "40")
    app.enter(app["depth"], "2")
    return app


def dab(app, label, dx):
    app.button(f"Paint label {label}").click()
    x, y = middle(app["canvas"])
    app.drag((x + dx, y - 40), (x + dx, y + 40))


def test_the_level_on_screen_is_measured_and_exported(app, ball, tmp_path):
    app.open(ball("my ball.stl"))
    assert in_view(app["remesh"]) and in_view(app.button("Export"))
    finest = app["figures"].inner_text()
    path = app.export("obj", tmp_path)
    assert path.name == "my ball-remeshed.obj" and len(mesh.load(path).faces) == 640

    app["level"].fill("0")
    expect(app["status"]).to_have_text("Level 0: 40 faces")
    path = app.export("ply", tmp_path)
    assert path.name == "my ball-level0.ply" and len(mesh.load(path).faces) == 40
    error = mesh.surface_error(sphere(), mesh.load(path))
    assert f"{error.max:.2f}%" in app["figures"].inner_text() != finest


def test_the_view_pans_and_resets_and_shows_a_footprint(app, ball):
    app.open(ball("ball.ply"))
    app["convolution"].locator("summary").click()
    app["canvas"].click()
    expect(app["status"]).to_contain_text("reads 3 others")
    home = picture(app["canvas"])
    red, green, _ = home[len(home) // 2, home.shape[1] // 2]
    assert red > 2 * green
    app.page.keyboard.down("Shift")
    app.drag((800, 400), (900, 400), steps=1)
    app.page.keyboard.up("Shift")
    red, green, _ = picture(app["canvas"])[len(home) // 2, home.shape[1] // 2 + 115]
    assert red > 2 * green
    app.press("Reset the view")
    assert np.abs(picture(app["canvas"]) - home)[:-70].max() < 2


def test_options_apply_to_the_file_that_is_named(app, ball, stalled, tmp_path):
    app.open(ball("first.stl"))
    with stalled(app):
        app.choose("Open…", ball("second.stl", (3, 1, 1)))
        expect(app.button("Cancel")).to_be_visible()
        app["base"].fill("60")
        app["base"].press("Enter")
    app.settle()
    expect(name_of(app)).to_have_text("second.stl")
    result = mesh.load(app.export("off", tmp_path))
    assert len(result.faces) == 60 * 16 and result.bounds[1, 0] > 2 * result.bounds[1, 1]

    (tmp_path / "torn.ply").write_text("ply")
    app.open(tmp_path / "torn.ply")
    assert error_of(app).inner_text().startswith("torn.ply: ")
    expect(name_of(app)).to_have_text("second.stl")

    for field, text, complaint in (("base", "2.5", "not a whole number"), ("depth", "30", "Not applied")):
        applied = app[field].input_value()
        app.enter(app[field], text)
        expect(app.section.locator(".refusal")).to_contain_text(complaint)
        app.press("Put it back")
        expect(app[field]).to_have_value(applied)
    with stalled(app):
        app["base"].fill("80")
        app["base"].press("Enter")
        app.press("Cancel")
    expect(app["base"]).to_have_value("60")


def test_an_obj_comes_with_its_material_and_keeps_its_texture(app, tmp_path):
    ball, texture = sphere(), np.full((8, 8, 3), (20, 200, 30), np.uint8)
    uv = 0.5 + 0.4 * ball.vertices[:, :2] / np.abs(ball.vertices).max()
    mesh.MeshFile(ball, uv=uv, uv_faces=ball.faces, texture=texture).save(tmp_path / "in" / "lime.obj")
    drop(app, *sorted((tmp_path / "in").iterdir()))
    expect(app["count"]).to_have_text("1")
    shown = picture(app["canvas"])
    assert (shown[..., 1] > 3 * shown[..., 0]).mean() > 0.1
    assert np.median(mesh.load(app.export("glb", tmp_path)).texture[..., 1]) > 180


def test_a_file_over_the_limit_is_refused_before_it_is_sent_and_others_show_progress(tab, ball, tmp_path):
    app, uploads = tab("mesh"), []
    app.page.route("**/api/upload-limit", lambda route: route.fulfill(json=2_000_000))
    app.page.route("**/api/files?*", lambda route: uploads.append(route))
    app.reload()
    (tmp_path / "huge.stl").write_bytes(bytes(2_000_001))
    app.open(tmp_path / "huge.stl")
    expect(error_of(app)).to_contain_text("huge.stl: is over the app's limit of 2 MB")
    assert not uploads
    app.choose("Open…", ball("ball.stl"))
    expect(app.section.locator(".toast.busy")).to_contain_text("Reading ball.stl")
    app.press("Cancel")
    expect(name_of(app)).to_be_empty()


def test_paint_train_correct_and_take_away(app, ball, tmp_path):
    app.open(ball("a.ply"), ball("b.ply", (1, 1.1, 1)))
    app.press("Label")
    dab(app, 0, -120)
    dab(app, 1, 120)
    painted = np.loadtxt(app.export("labels", tmp_path))
    assert set(painted) == {-1, 0, 1}
    expect(notice_of(app)).to_contain_text("no label yet")

    app.press("Train and fill in")
    filled = np.loadtxt(app.export("labels", tmp_path))
    assert set(filled) == {0, 1} and (filled == painted)[painted >= 0].all()
    dab(app, 1, -120)
    app.press("Remesh")  # another base must cost neither the labels nor the run
    app.enter(app["base"], "50")
    app.press("Label")
    app.reload()
    shown = mesh.load(app.export("ply", tmp_path))
    assert len(shown.faces) == len(painted) and (shown.face_properties["label"][painted == 0] == 1).all()

    assert zipfile.ZipFile(app.export("all", tmp_path)).namelist() == [
        "a-labels/a.labels",
        "a-labels/b.labels",
    ]
    run = app.export("run", tmp_path)
    app.press("Where to paint next")
    app.button("More ways to start").click()
    app.press("New")
    app.open(tmp_path / "b.ply")
    app.open(run)
    assert set(np.loadtxt(app.export("labels", tmp_path))) <= {0, 1}


def test_paint_and_sketches_outlive_a_restart_of_the_server(tab, ball, tmp_path):
    with running_app() as (_, address):
        drawing, app = tab("sketch", address), tab("mesh", address)
        drawing.example()
        app.press("Label")
        app.open(ball("a.ply"))
        dab(app, 1, 0)
        painted = app.export("labels", tmp_path).read_text()
    with running_app(port=urlsplit(address).port):
        drawing.reload()
        expect(drawing["extent"]).to_contain_text("80")
        app.reload()
        expect(app["notes"]).to_contain_text("Open a.ply again")
        app.open(tmp_path / "a.ply")
        assert app.export("labels", tmp_path).read_text() == painted
