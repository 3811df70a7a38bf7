"""The face workspace, in a real browser."""

import csv
import re
import zipfile

import av
import numpy as np
import pytest
from playwright.sync_api import expect

import shapelift
from shapelift import face, mesh
from shapelift.app.replies import packed
from shapelift.demo.examples import astronaut
from tests.app.looking import error_of, in_view, middle, name_of, notice_of, picture

PORTRAIT = astronaut()[:256, 100:356]


@pytest.fixture
def photo(tmp_path):
    def write(name, pixels=PORTRAIT):
        shapelift.write_image(tmp_path / name, np.ascontiguousarray(pixels))
        return tmp_path / name

    return write


@pytest.fixture
def app(tab):
    return tab("face")


def point(app, name):
    return app["photo"].locator(".landmark", has_text=re.compile(f"^{name}$"))


def test_sliders_points_and_undo_survive_a_refit_and_a_reload(app, photo, tmp_path):
    app.open(photo("Aunt May.jpg"))
    assert in_view(app.button("Fit again")) and in_view(app.button("Export"))
    fitted = picture(app["canvas"])
    assert (fitted[..., 0] > fitted[..., 2] + 20).mean() > 0.05  # skin is in view
    shut = mesh.load(app.export("ply", tmp_path)).vertices

    app["sliders"].locator("summary", has_text="Jaw").click()
    jaw = app["sliders"].get_by_label("Jaw open, value")
    usual = jaw.input_value()
    app.enter(jaw, "0,9")
    assert np.abs(mesh.load(app.export("ply", tmp_path)).vertices - shut).max() > 0.05 * np.ptp(shut[:, 0])
    path = app.export("obj", tmp_path)
    assert path.name == "Aunt May.zip" and len(zipfile.ZipFile(path).namelist()) >= 3

    x, y = middle(point(app, "Chin"))
    app.drag((x, y), (x + 2000, y))
    assert middle(point(app, "Chin"))[0] < app["canvas"].bounding_box()["x"]
    point(app, "Chin").dblclick()
    expect(app["photo"].locator(".moved")).to_have_count(0)
    app.drag((x, y), (x, y + 6))
    expect(app["hint"]).to_contain_text("Points have moved")
    app.press("Fit again")
    app.reload()
    expect(app["photo"].locator(".moved")).to_have_count(1)
    expect(jaw).to_have_value("0.90")
    for _ in range(5):
        app.press("Undo")
    expect(jaw).to_have_value(usual)


def test_the_brow_points_are_on_the_brows_and_pinning_them_keeps_the_eyes(app, photo, tmp_path):
    app.open(photo("a.png"))
    brow, eye = (middle(point(app, name))[1] for name in ("Left brow", "Left eye"))
    eyes_apart = abs(middle(point(app, "Left eye"))[0] - middle(point(app, "Right eye"))[0])
    assert 0.15 < (eye - brow) / eyes_apart < 0.3  # 0.24 in the photo
    before = face.render(face.load_head(app.export("safetensors", tmp_path)))
    for name in ("Left brow", "Right brow"):
        x, y = middle(point(app, name))
        app.drag((x, y), (x, y + 0.06 * eyes_apart))
    app.press("Fit again")
    head = face.load_head(app.export("safetensors", tmp_path))
    assert max(head.views[0].controls[f"eyeBlink{side}"] for side in ("Left", "Right")) < 0.5
    assert np.abs(face.render(head).astype(int) - before).mean() < 4


def test_the_person_is_chosen_by_a_click_and_views_come_and_go(app, photo, tmp_path):
    smaller = np.pad(shapelift.as_photo(PORTRAIT, 192).pixels, ((32, 32), (0, 0), (0, 0)), mode="edge")
    app.open(photo("two.png", np.hstack([PORTRAIT, smaller])))
    first = middle(point(app, "Chin"))[0]
    app.press("Person 2")
    assert middle(point(app, "Chin"))[0] > first + 100

    app.open(photo("other.png", PORTRAIT[:, ::-1]), photo("wall.png", 0 * PORTRAIT), button="Add photos…")
    expect(notice_of(app)).to_contain_text("wall.png: no face")
    expect(name_of(app)).to_have_text("two.png and 1 more")
    assert len(face.load_head(app.export("safetensors", tmp_path)).views) == 2
    app.press("Remove two.png")
    path = app.export("safetensors", tmp_path)
    assert path.name == "other.safetensors" and len(face.load_head(path).views) == 1


def test_seventeen_photos_fit(app, photo, tmp_path):
    small = shapelift.as_photo(PORTRAIT, 128).pixels
    app.open(*(photo(f"{number}.png", small[number % 4 :, number // 4 :]) for number in range(17)))
    assert len(face.load_head(app.export("safetensors", tmp_path)).views) == 17


def test_a_fit_under_way_is_never_taken_for_the_result(app, photo, stalled, tmp_path):
    app.open(photo("first.png"))
    fitted = picture(app["canvas"])
    interim = {"vertices": np.eye(3), "faces": np.arange(3)}
    with stalled(app, packed({"progress": {}, "interim": interim}).body):
        app.button("Fit again").click()
        expect(app["photo"].locator(".landmark")).to_have_count(0)
        app.press("Cancel")
    assert np.abs(picture(app["canvas"]) - fitted).max() < 2

    with app.page.expect_download() as download, stalled(app):
        app.choose("Open…", photo("second.png", PORTRAIT[:, ::-1]))
        expect(app.button("Cancel")).to_be_visible()
        app.ask_export("stl")
    assert download.value.suggested_filename == "second.stl"

    (tmp_path / "torn.jpg").write_bytes(b"\xff\xd8 torn")
    app.open(tmp_path / "torn.jpg")
    assert error_of(app).inner_text().startswith("torn.jpg: cannot be read")
    expect(name_of(app)).to_have_text("second.png")


def test_before_and_after_in_the_photo(app, photo, tmp_path):
    app.open(photo("me.png"))
    app.press("In the photo")
    app.press("Neutral face")
    expect(app["after"]).to_be_visible()
    path = app.export("png", tmp_path)
    change = np.abs(shapelift.read_image(path).pixels.astype(int) - PORTRAIT).max(axis=2)
    assert path.name == "me-changed.png" and change.max() > 40 and change[:20].max() <= 2

    width = float(app["photo"].locator("image").get_attribute("width"))
    app.press("Zoom into the photo")
    assert float(app["after"].locator("image").first.get_attribute("width")) == pytest.approx(1.25 * width)


def test_a_video_is_tracked_scrubbed_and_exported(app, tmp_path):
    with av.open(tmp_path / "clip.mp4", "w") as file:
        stream = file.add_stream("mpeg4", 10, width=256, height=256, bit_rate=2_000_000)
        for number in range(6):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(PORTRAIT, 3 * number, axis=1))))
        file.mux(stream.encode())
    app.open(tmp_path / "clip.mp4")
    first = picture(app["photo"])
    app["frame"].fill("5")
    app.settle()
    expect(app["time"]).to_have_text("0.50 s, frame 6 of 6")
    assert np.abs(picture(app["photo"]) - first).mean() > 3
    rows = list(csv.DictReader(app.export("csv", tmp_path).open()))
    assert len(rows) == 6 and "EyeBlinkLeft" in rows[0]
