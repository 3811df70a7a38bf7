from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from skimage import data as pictures

from shapelift import ShapeliftError, face, read_image, write_image
from shapelift.face.compositing.alignment import align
from shapelift.face.compositing.extension import extended
from shapelift.face.compositing.onto import render_onto

PHOTO = pictures.astronaut()[:300, 60:400]


@pytest.fixture(scope="module")
def head():
    return face.fit(PHOTO, texture_size=256)


def lip_gap(photo):
    return np.linalg.norm(np.subtract(*face.find_landmarks(photo)[0].points[[62, 66]]))


def test_nothing_changed_gives_the_photo_back(head):
    np.testing.assert_array_equal(render_onto(align(head, PHOTO), PHOTO), PHOTO)


def test_an_expression_changes_the_face_and_spares_the_clothes(head):
    shut, wide = (render_onto(head, PHOTO, head.with_expression({"jawOpen": weight})) for weight in (0, 0.7))
    assert lip_gap(shut) < 0.5 * lip_gap(PHOTO) and lip_gap(wide) > 1.5 * lip_gap(PHOTO)
    np.testing.assert_array_equal(wide[270:], PHOTO[270:])


def test_an_expression_without_a_gaze_keeps_the_photos(head):
    aside = head.with_expression({**head.views[0].controls, "eyeLookOutLeft": 0.5, "eyeLookInRight": 0.5})
    rest = {name: weight for name, weight in aside.views[0].controls.items() if "Look" not in name}
    np.testing.assert_array_equal(render_onto(aside, PHOTO, aside.with_expression(rest)), PHOTO)


def test_a_turn_and_a_new_light_show(head):
    nose = face.find_landmarks(PHOTO)[0].points[30]
    assert face.find_landmarks(render_onto(head, PHOTO, yaw=15))[0].points[30, 0] > nose[0] + 5
    lights = (replace(head.views[0].light, azimuth=side, directed=(0.8,) * 3) for side in (-70, 70))
    from_left, from_right = (render_onto(head, PHOTO, light=each)[120:135].astype(int) for each in lights)
    assert (
        (from_left - from_right)[:, 130:145].mean() > 10 > -10 > (from_left - from_right)[:, 185:200].mean()
    )


def test_a_copy_of_another_size_takes_the_fitted_view(head):
    larger = np.array(Image.fromarray(PHOTO).resize((680, 600)))
    aligned = align(head, larger)
    assert not aligned.notes and aligned.views[0].controls == head.views[0].controls
    assert render_onto(aligned, larger, yaw=5).shape == larger.shape
    assert render_onto(aligned, larger, yaw=5, size=340).shape == PHOTO.shape


def test_another_photo_or_a_neutral_head_is_posed_anew(head):
    whole = pictures.astronaut()
    with pytest.raises(ShapeliftError, match="was fitted to 340 by 300"):
        render_onto(head, whole)
    aligned = align(head, whole)
    assert aligned.notes and np.allclose(
        aligned.named_points()["nose_tip"], np.add(head.named_points()["nose_tip"], (60, 0)), atol=3
    )
    assert align(head.with_expression({}), PHOTO).views[0].controls["mouthSmileLeft"] > 0.3


def test_a_small_face_beside_a_large_one_is_fitted_and_edited_in_its_place():
    canvas = Image.new("RGB", (1600, 1100), "grey")
    canvas.paste(Image.fromarray(PHOTO).resize((1190, 1050)))
    canvas.paste(Image.fromarray(PHOTO).resize((204, 180)), (1300, 300))
    small = face.fit(canvas, face=2, texture_size=None)
    aligned = align(small, canvas)
    assert not aligned.notes and aligned.named_points()["nose_tip"][0] > 1300


def test_a_cut_out_stays_transparent_and_its_outline_follows_the_jaw(head, tmp_path):
    y, x = np.indices(PHOTO.shape[:2])
    chin = np.array(head.named_points()["chin"])
    cut_out = np.dstack([PHOTO, np.uint8(255 * ((y < chin[1] + 1) & (np.abs(x - chin[0]) < 90)))])
    same = render_onto(head, cut_out)
    np.testing.assert_array_equal(same[..., 3], cut_out[..., 3])
    np.testing.assert_array_equal(same[cut_out[..., 3] > 0], cut_out[cut_out[..., 3] > 0])
    wide = render_onto(head, cut_out, head.with_expression({"jawOpen": 0.9}))
    assert (wide[:, int(chin[0]), 3] > 127).sum() > chin[1] + 4
    assert render_onto(head, cut_out, size=170).shape == (150, 170, 4)
    write_image(tmp_path / "wide.jpg", wide)
    assert read_image(tmp_path / "wide.jpg").pixels[-9:].min() > 250


def test_a_large_turn_is_refused(head):
    with pytest.raises(ShapeliftError, match="at most 30 degrees"):
        render_onto(head, PHOTO, yaw=50)


def test_an_extension_keeps_what_is_known_and_fades():
    weights = np.zeros((60, 60), np.float32)
    weights[20:40, 20:40] = 1
    row = extended(np.ones((60, 60, 1), np.float32), weights)[30, :, 0]
    assert row[25] == pytest.approx(1) and row[0] < 0.1 and (np.diff(row[:20]) > 0).all()
