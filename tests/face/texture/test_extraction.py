from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

from shapelift import face
from shapelift.face.landmarks.crops import Crop
from shapelift.face.landmarks.inputs import Observation
from shapelift.face.landmarks.masks import Masks
from shapelift.face.model.anatomy import anatomy_of
from shapelift.face.texture.extraction import with_texture
from shapelift.face.texture.hair_shell import hair_shell
from shapelift.face.texture.hairstyle import Hairstyle
from shapelift.face.texture.region_masks import region_masks
from shapelift.face.texture.scalp import DEPTHS, scalp_grid
from tests.face.heads import BACKDROP, LAMP, fitted, in_hair, person, shot

FLAT = face.Light(ambient=(1, 1, 1), directed=(0, 0, 0))


def brightness(head, place):
    """Of the colours within 4 mm of an (x, y) on the front of the face, counted from between the eyes."""
    vertices = anatomy_of(head.model).vertices
    near = (np.linalg.norm(vertices[:, :2] - place, axis=1) < 4) & head.model.in_region(face.Region.FACE)
    return head.vertex_colors[near].mean()


def test_no_background_reaches_the_texture():
    texture = fitted()[2].texture.astype(int)
    assert (texture[..., 1] > texture[..., 0] + 25).mean() < 1e-4


def unseen_error(head, truth):
    camera = truth.portrait_camera(160, yaw=-35)
    ours, true = (
        face.render(replace(truth, texture=each.texture), camera, FLAT) / 255 for each in (head, truth)
    )
    return np.abs(ours - true)[(true < 1).any(axis=2)].mean()


def test_a_view_that_the_fit_did_not_see_looks_like_the_person():
    assert unseen_error(fitted()[2], person(mouthSmile=0.7)) < 0.05


@pytest.mark.parametrize("seed", [2, 4, 5])
def test_pale_and_dark_people_keep_their_tone(seed):
    picture, landmarks, _ = shot(person(seed))
    head, rows = (
        face.fit(picture, landmarks=landmarks, texture_size=None),
        person().model.in_region(face.Region.FACE),
    )
    found, true = (np.median(each.vertex_colors[rows]) for each in (head, person(seed)))
    assert found == pytest.approx(true, rel=0.12)


def test_side_light_is_taken_out():
    light = replace(LAMP, ambient=(0.2,) * 3, directed=(1.1,) * 3, azimuth=55)
    picture, landmarks, _ = shot(person(), light=light)
    head = face.fit(picture, landmarks=landmarks, texture_size=None)
    assert brightness(head, (-35, -35)) / brightness(head, (35, -35)) == pytest.approx(1, abs=0.08)


def test_the_far_side_is_mirrored_and_marked_as_filled():
    truth, vertices = person(), anatomy_of(face.load_model()).vertices
    mole = np.linalg.norm(vertices[:, :2] - (42, -38), axis=1) < 3.5
    marked = replace(truth, texture=None, vertex_colors=truth.vertex_colors * (1 - 0.3 * mole[:, None]))
    picture, landmarks, _ = shot(marked, yaw=-65, light=face.Light(), size=400)
    head = face.fit(picture, landmarks=landmarks, texture_size=128)
    for side in (1, -1):
        assert brightness(head, (42 * side, -38)) < 0.93 * brightness(truth, (42 * side, -38)) * (
            brightness(head, (42 * side, -26)) / brightness(truth, (42 * side, -26))
        )
    cheeks = head.model.in_region(face.Region.FACE) & (np.abs(vertices[:, 1] + 30) < 15)
    assert head.vertex_confidence[cheeks & (vertices[:, 0] > 30)].mean() > 0.7
    assert head.vertex_confidence[cheeks & (vertices[:, 0] < -30)].mean() < 0.05
    assert head.filled.shape == (128, 128) and 0.05 < (head.filled < 128).mean() < 0.5


def test_spectacle_frames_and_stray_hair_are_painted_out():
    picture, landmarks, camera = shot(person(), size=480)
    clean = face.fit(picture, landmarks=landmarks, texture_size=256)
    points, image = clean.named_points(), Image.fromarray(picture)
    pen, mm = ImageDraw.Draw(image), camera.scale
    for x, y in (points["right_eye"], points["left_eye"]):
        pen.ellipse([x - 24 * mm, y - 13 * mm, x + 24 * mm, y + 20 * mm], outline=(25, 20, 20), width=3)
    x, y = points["nose_bridge"]
    pen.line([x - 9 * mm, y, x + 9 * mm, y], (25, 20, 20), 3)
    pen.line([x - 10 * mm, y - 45 * mm, x + 4 * mm, y - 25 * mm], (40, 25, 15), 2)
    head = face.fit(image, landmarks=landmarks, texture_size=256)
    drawn = (np.array(image) != picture).any(axis=2)
    ours, plain = (
        face.render(each, each.views[0].camera, FLAT)[drawn].mean(axis=1) for each in (head, clean)
    )
    assert (ours < 0.7 * plain).mean() < 0.15 and "Spectacles" in head.notes[0] and not clean.notes


def test_a_mask_and_dark_lenses_are_painted_out():
    picture, landmarks, head = fitted()
    image, points, mm = Image.fromarray(picture), head.named_points(), head.views[0].camera.scale
    covers = {"right_eye": (5, 5, 8), "left_eye": (5, 5, 8), "lower_lip": (120, 180, 235)}
    for name, color in covers.items():
        ImageDraw.Draw(image).circle(points[name], 21 * mm, color)
    covered = face.fit(image, landmarks=landmarks, texture_size=None)
    colors = covered.vertex_colors[head.model.in_region(face.Region.FACE)]
    assert (colors[:, 2] > colors[:, 0] + 0.05).mean() < 0.01 and (colors.max(axis=1) < 0.06).mean() < 0.01


def test_hair_goes_round_the_back_unless_a_bald_head_is_asked_for():
    truth, anatomy = person(), anatomy_of(face.load_model())
    scalp = (anatomy.above_hairline > 0) & anatomy.skin
    colors = np.where(scalp[:, None], (0.16, 0.11, 0.08), truth.vertex_colors)
    picture, landmarks, _ = shot(replace(truth, texture=None, vertex_colors=colors))
    back = scalp & (anatomy.bearing > 140) & (anatomy.above_hairline > 15)
    for hair in (True, False):
        head = face.fit(picture, landmarks=landmarks, texture_size=None, options=face.FitOptions(hair=hair))
        assert (head.vertex_colors[back].mean() < 0.17) == hair


BROWN = (0.3, 0.18, 0.1)


@pytest.mark.parametrize(
    ("length", "color"),
    [(0, BROWN), (280, BROWN), (280, (0.08, 0.12, 0.32)), (0, (0.06, 0.28, 0.12)), (0, (0.3, 0.05, 0.22))],
)
def test_the_shell_has_the_hairs_colour_and_extent(length, color):
    truth = person()
    hairy = in_hair(truth, color, length)
    picture, landmarks, camera = shot(hairy, light=FLAT, size=300, focal_length=700)
    labels = np.where(hairy.surface().vertex_colors[:, :1] < 0.301, (0, 0, 1.0), (0, 1.0, 0))
    drawn = face.render_mesh(
        replace(hairy.surface(), vertex_colors=labels), camera, FLAT, background=(255, 0, 0)
    )
    masks = Masks(np.dstack([drawn / 255, np.zeros((300, 300))]), Crop(150 + 150j, 150))
    if color != BROWN:  # the segmenter's guess knows no dye
        masks = replace(masks, hair_color=np.array(BROWN))
    posed = replace(truth, views=(replace(truth.views[0], camera=camera, light=FLAT),))
    head = with_texture(posed, [Observation(face.as_photo(picture), landmarks, masks)], None)
    found, true = (each.hair.on(truth.neutral).bounds for each in (head, hairy))
    assert np.abs(found - true).max() < 20 and head.hair.colors[0] == pytest.approx(color, abs=0.07)


def test_a_rim_of_hair_in_the_masks_leaves_a_bald_head_bald():
    truth = person()
    picture, landmarks, camera = shot(truth, light=FLAT, size=300, focal_length=700)
    head = (picture != BACKDROP).any(axis=2)
    classes = np.where(head, face.Mask.SKIN, face.Mask.BACKGROUND)
    above_brows = np.arange(300)[:, None] < landmarks.points[19, 1]
    classes[head & ~ndimage.binary_erosion(head, iterations=2) & above_brows] = face.Mask.HAIR
    masks = Masks(np.eye(4)[classes], Crop(150 + 150j, 150))
    posed = replace(truth, views=(replace(truth.views[0], camera=camera, light=FLAT),))
    found = with_texture(posed, [Observation(face.as_photo(picture), landmarks, masks)], None)
    assert found.hair is None and not found.notes


@pytest.mark.parametrize(
    ("exposure", "cast"), [(0.45, (1, 1, 1)), (1, (1, 1, 1)), (0.9, (0.9, 1.1, 0.9)), (0.9, (1, 0.7, 0.35))]
)
def test_skin_keeps_its_tone_in_a_dim_or_tinted_photo(exposure, cast):
    truth, rows = person(), face.load_model().in_region(face.Region.FACE)
    picture, landmarks, camera = shot(truth, light=FLAT)
    tone, photo = (
        np.median(truth.vertex_colors[rows], axis=0),
        face.as_photo(np.uint8(picture * exposure * cast)),
    )
    masks = Masks(np.eye(4)[np.full((2, 2), face.Mask.SKIN)], Crop(160 + 160j, 160), tone)
    posed = replace(truth, views=(replace(truth.views[0], camera=camera, light=FLAT),))
    head = with_texture(posed, [Observation(photo, landmarks, masks)], None, hair=False)
    red, green, blue = found = np.median(head.vertex_colors[rows], axis=0)
    assert found == pytest.approx(tone, rel=0.2) and red > 1.1 * green > 1.1 * blue


def test_an_albedo_that_was_pressed_to_zero_still_gives_the_colour_of_skin():
    truth, rows = person(), face.load_model().in_region(face.Region.FACE)
    picture, landmarks, camera = shot(truth, light=FLAT)
    posed = replace(
        truth,
        vertex_colors=truth.vertex_colors * (0.05, 0, 0),
        views=(replace(truth.views[0], camera=camera, light=FLAT),),
    )
    head = with_texture(posed, [Observation(face.as_photo(picture), landmarks, None)], None, hair=False)
    found, true = (np.median(each.vertex_colors[rows], axis=0) for each in (head, truth))
    assert found == pytest.approx(true, rel=0.2)


@pytest.mark.parametrize("seed", range(1, 7))
def test_ears_stay_under_thin_long_hair(seed):
    head, grid = person(seed), scalp_grid(face.load_model())
    style = Hairstyle(grid.hairline, np.full(len(DEPTHS), 13.0), 260.0, False, np.zeros(3), False)
    shell = hair_shell(head, grid, style, np.zeros(3), head.model.hair_uv)
    ears = np.outer(region_masks(head.model).ears > 0.5, (1.0, 0, 0))
    marked = replace(head, hair=shell, texture=None, vertex_colors=ears)
    for yaw in (-90, 90):
        picture = face.render(marked, marked.portrait_camera(200, yaw=yaw), FLAT).astype(int)
        assert not (picture[..., 0] > picture[..., 1] + 100).any()


@pytest.mark.parametrize(("error", "is_lightened"), [(0.04, True), (0.12, False)])
def test_only_a_sure_guess_lightens_dark_skin_round_white_eyes(error, is_lightened):
    truth, rows = person(5), face.load_model().in_region(face.Region.FACE)
    picture, landmarks, camera = shot(truth, light=FLAT)
    tone = np.median(truth.vertex_colors[rows], axis=0)
    masks = Masks(
        np.eye(4)[np.full((2, 2), face.Mask.SKIN)], Crop(160 + 160j, 160), 1.5 * tone, tone_error=error
    )
    posed = replace(truth, views=(replace(truth.views[0], camera=camera, light=FLAT),))
    head = with_texture(posed, [Observation(face.as_photo(picture), landmarks, masks)], None, hair=False)
    assert (np.median(head.vertex_colors[rows], axis=0).mean() > 1.2 * tone.mean()) == is_lightened
