"""Render, then recover."""

from dataclasses import replace

import numpy as np
import pytest
from skimage import data as pictures

from shapelift import ShapeliftError, face
from shapelift.core.images import Photo
from tests.face.heads import LAMP, face_distance, fitted, person, shot

QUICK = face.FitOptions(photometric=False)


def share_of_mean_error(head, truth):
    return face_distance(head, truth) / face_distance(face.make_head(texture_size=None), truth)


def test_one_photo_gives_back_pose_light_expression_and_shape():
    head = fitted()[2]
    view = head.views[0]
    assert (view.camera.yaw, view.camera.roll) == pytest.approx((15, 0), abs=2)
    assert view.light.azimuth == pytest.approx(LAMP.azimuth, abs=10)
    smile = np.mean([weight for name, weight in view.controls.items() if "mouthSmile" in name])
    assert smile == pytest.approx(0.7, abs=0.2) and sum(view.controls.values()) < 2.2
    assert share_of_mean_error(head, person()) < 0.6


def test_three_photos_share_a_shape_and_beat_one():
    heads = [person(), person(jawOpen=0.3), person()]
    lights = [LAMP, face.Light(), replace(LAMP, azimuth=-40)]
    photos, landmarks, _ = zip(*map(shot, heads, (0, -40, 70), lights), strict=True)
    head = face.fit(photos, landmarks=landmarks, texture_size=None)
    assert [view.camera.yaw for view in head.views] == pytest.approx([0, -40, 70], abs=2)
    assert [view.controls["jawOpen"] for view in head.views] == pytest.approx([0, 0.3, 0], abs=0.07)
    assert share_of_mean_error(head, person()) < min(0.4, share_of_mean_error(fitted()[2], person()))


@pytest.mark.parametrize("exif", [True, False])
def test_a_close_selfie_keeps_its_nose(exif):
    picture, landmarks, camera = shot(person(), distance=300, focal_length=260)
    photo = Photo(picture, camera.size, focal_length_35mm=camera.focal_length_35mm if exif else None)
    head = face.fit(photo, landmarks=landmarks, options=QUICK)
    assert head.views[0].camera.focal_length == pytest.approx(260, rel=0.08 if exif else 0.35)
    assert share_of_mean_error(head, person()) < 0.75


def test_something_in_front_of_the_face_hardly_bends_the_shape():
    picture, landmarks, clean = fitted()
    x, y = np.array(clean.named_points()["mouth_right"], int)
    covered = picture.copy()
    covered[y - 35 : y + 10, x - 25 : x - 3] = 20, 20, 25
    head = face.fit(covered, landmarks=landmarks, texture_size=None)
    assert face_distance(head, clean) < 0.2 * face_distance(face.make_head(texture_size=None), clean)


def test_the_papers_optimiser_works_on_the_same_cost():
    picture, landmarks, best = fitted()
    options = [
        face.FitOptions(optimizer="stochastic", stochastic_steps=steps, segments=False) for steps in (1, 60)
    ]
    first, later = (
        face.fit(picture, landmarks=landmarks, texture_size=None, options=each) for each in options
    )
    assert best.cost < later.cost < first.cost
    errors = [face_distance(each, person()) for each in (best, later, first)]
    assert errors == sorted(errors)


@pytest.mark.parametrize("scheme", ["ibug68", "mediapipe478", "webmorph189", "fractions", "five", "named"])
def test_every_kind_of_landmarks_places_the_head(scheme):
    picture, _, head = fitted()
    named = head.named_points()
    others = {
        "fractions": head.project(head.model.landmarks["mediapipe478"]) / 320,
        "five": np.array(
            [named[n] for n in ("right_eye", "left_eye", "nose_tip", "mouth_right", "mouth_left")]
        ),
        "named": named,
    }
    landmarks = others[scheme] if scheme in others else head.project(head.model.landmarks[scheme])
    assert face.fit(picture, landmarks=landmarks, options=QUICK).views[0].camera.yaw == pytest.approx(
        15, abs=5
    )


def test_a_moved_point_is_followed_and_steps_are_shown():
    picture, landmarks, head = fitted()
    pins, steps = head.named_points(), []
    pins["chin"] = np.add(pins["chin"], (0, 5))
    moved = face.fit(picture, landmarks=landmarks, pins=pins, texture_size=None, on_step=steps.append)
    for name in ("chin", "nose_tip"):
        assert moved.named_points()[name] == pytest.approx(pins[name], abs=1.2)
    assert len(steps) >= 4 and all(isinstance(step, face.Head) for step in steps)


def test_a_pin_changes_the_head_only_near_it_and_a_far_one_is_followed_too():
    picture, landmarks, head = fitted()
    before = head.named_points()
    for name, move in (("left_brow", (0, 4)), ("chin", (0, 14))):
        pins = {name: np.add(before[name], move)}
        after = face.fit(picture, landmarks=landmarks, pins=pins, texture_size=None).named_points()
        assert after[name] == pytest.approx(pins[name], abs=1.2)
        if name == "left_brow":
            for other in ("mouth_left", "chin", "right_jaw", "right_eye"):
                assert after[other] == pytest.approx(before[other], abs=0.4)


def test_locate_undoes_project():
    head = fitted()[2]
    pixels = np.array([head.named_points()["nose_tip"], (1, 1), (-50, 900)])
    found = head.project(head.locate(pixels))
    assert found[0] == pytest.approx(pixels[0], abs=0.3) and np.isnan(found[1:]).all()


@pytest.mark.parametrize("fault", ["shuffled", "blank", "outside", "one place", "too few"])
def test_a_failed_fit_is_an_error_not_the_mean_face(fault):
    picture, _, head = fitted()
    points = head.project(head.model.landmarks["ibug68"])
    landmarks = {
        "shuffled": np.random.default_rng(0).permutation(points),
        "outside": points + np.array([900, 0]),
        "one place": 0 * points + 100,
        "too few": {"nose_tip": points[30], "chin": points[8]},
    }.get(fault, points)
    with pytest.raises(ShapeliftError, match="landmarks"):
        face.fit(0 * picture + 150 if fault == "blank" else picture, landmarks=landmarks, texture_size=None)


def test_landmarks_from_a_larger_copy_are_scaled_with_a_note():
    picture, _, head = fitted()
    again = face.fit(picture, landmarks=2.5 * head.project(head.model.landmarks["ibug68"]), options=QUICK)
    assert again.named_points()["nose_tip"] == pytest.approx(head.named_points()["nose_tip"], abs=2)
    assert "scaled" in again.notes[0]


def test_an_overexposed_face_gets_a_note():
    picture, landmarks, head = fitted()
    burnt = face.fit(np.uint8(np.minimum(3.5 * picture, 255)), landmarks=landmarks, texture_size=None)
    assert "overexposed" in " ".join(burnt.notes) and "overexposed" not in " ".join(head.notes)


def test_a_nearly_black_face_gets_a_note():
    picture, landmarks, head = fitted()
    dark = face.fit(np.uint8(0.13 * picture), landmarks=landmarks, texture_size=None)
    assert "nearly black" in " ".join(dark.notes) and "nearly black" not in " ".join(head.notes)


def test_the_side_bias_is_taken_from_a_side_view_and_not_from_a_front():
    model, options = face.load_model(), face.FitOptions(segments=False)
    bias, models = model.side_bias, (model, replace(model, side_bias=None))
    for yaw, share in ((0, 0), (40, 1)):
        picture, landmarks, _ = shot(person(), yaw=yaw)
        corrected, plain = (
            face.fit(picture, model=each, landmarks=landmarks, texture_size=None, options=options).shape
            for each in models
        )
        assert (plain - corrected) @ bias / (bias @ bias) == pytest.approx(share, abs=0.35)


def test_no_face_is_said_plainly():
    with pytest.raises(ShapeliftError, match="no face was found"):
        face.fit(pictures.coffee())


def test_of_several_faces_the_largest_is_taken_unless_another_is_chosen():
    portrait = pictures.astronaut()[:256, 100:356]
    group = np.hstack([np.pad(portrait, ((128, 128), (0, 0), (0, 0))), portrait.repeat(2, 0).repeat(2, 1)])
    largest, second = (face.fit(group, face=choice, options=QUICK) for choice in (None, 2))
    assert second.named_points()["nose_tip"][0] < 256 < largest.named_points()["nose_tip"][0]
    assert "2 faces" in largest.notes[0] and not second.notes
    with pytest.raises(ShapeliftError, match="no face 3"):
        face.fit(group, face=3)


@pytest.mark.parametrize(
    ("photos", "arguments", "cause"),
    [
        ([], {}, "no photo"),
        (["a.jpg"] * 41, {}, "limit"),
        ("a.jpg", {"texture_size": 8192}, "4096"),
        (["a.jpg", "b.jpg"], {"landmarks": ["a.pts"]}, "lists of 2"),
        (np.zeros((5, 5, 3)), {}, "too small"),
    ],
)
def test_bad_arguments_are_refused_at_once(photos, arguments, cause):
    with pytest.raises(ShapeliftError, match=cause):
        face.fit(photos, **arguments)


def test_a_wink_and_a_sideways_look_stay_out_of_the_neutral_head():
    picture = shot(person(eyeBlinkLeft=1, eyeLookOutRight=0.7, eyeLookInLeft=0.7), size=400)[0]
    head = face.fit(picture, texture_size=None)
    weights, eyes = head.views[0].controls, head.model.in_region(face.Region.EYES)
    assert (
        weights["eyeBlinkLeft"] > 0.6 and weights["eyeBlinkRight"] < 0.3 and weights["eyeLookOutRight"] > 0.4
    )
    np.testing.assert_allclose(*np.split(head.vertex_colors[eyes], 2), atol=0.05)


def test_a_sepia_photo_gives_skin_and_says_that_its_colour_is_a_guess():
    picture, landmarks, _ = fitted()
    sepia = (picture.mean(axis=2, keepdims=True) * (1, 0.85, 0.65)).astype(np.uint8)
    head = face.fit(sepia, landmarks=landmarks, texture_size=None)
    red, green, blue = head.vertex_colors[head.model.in_region(face.Region.FACE)].mean(axis=0)
    assert red > 1.1 * green > 1.1 * blue and "monochrome" in " ".join(head.notes)
    assert "monochrome" not in " ".join(fitted()[2].notes)


def test_a_stranger_among_the_photos_is_named_and_left_out():
    heads = [person(), person(), face.sample(seed=8, spread=1.3, texture_size=256)]
    photos, landmarks, _ = zip(*map(shot, heads, (0, 30, 0)), strict=True)
    head = face.fit(photos, landmarks=landmarks, texture_size=None, names=["a", "b", "c"])
    assert any("different people: see c." in note for note in head.notes) and len(head.views) == 3
    assert share_of_mean_error(head, person()) < 0.6


def test_of_many_large_photos_only_the_heads_are_kept(monkeypatch):
    picture, landmarks, whole = fitted()
    monkeypatch.setattr("shapelift.face.landmarks.inputs._KEPT_BYTES", 500_000)
    padded = np.pad(picture, ((400, 400), (400, 400), (0, 0)), "edge")
    head = face.fit(padded, landmarks=landmarks.scaled(1, 400), texture_size=None)
    rows = head.model.in_region(face.Region.FACE)
    assert np.abs(head.vertex_colors - whole.vertex_colors)[rows].mean() < 0.03


def test_landmarks_are_written_as_they_are_read(tmp_path):
    for name in ("points.json", "points.pts"):
        face.write_landmarks(tmp_path / name, fitted()[1])
        np.testing.assert_allclose(
            face.read_landmarks(tmp_path / name).points, fitted()[1].points[:68], atol=0.011
        )
