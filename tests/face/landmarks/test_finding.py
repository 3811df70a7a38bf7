import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage import data as pictures

from shapelift import face
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MeshFile
from shapelift.face.landmarks import Mask, find_masks
from shapelift.face.landmarks.crops import CROP_RADIUS_MM, Crop, crop_around
from shapelift.face.landmarks.locating import WEIGHTS
from shapelift.face.landmarks.pyramid import Pyramid
from shapelift.face.model.schemes import named_landmarks

ASTRONAUT_PUPILS = [(203.5, 101), (247, 104)]


def test_finds_the_astronauts_eyes():
    (found,) = face.find_landmarks(pictures.astronaut())
    assert np.abs(found.points[68:70] - ASTRONAUT_PUPILS).max() < 2.5
    assert found.scheme == "dense" and 0.1 < np.median(found.sigma) < 3


@pytest.mark.parametrize(("yaw", "pitch", "roll"), [(0, 0, 0), (40, -15, 45), (-88, 0, 0), (10, 20, 170)])
def test_recovers_the_points_of_a_render(yaw, pitch, roll):
    model, rng = face.load_model(), np.random.default_rng(1)
    mesh = Mesh(model.vertices(rng.normal(size=40)), model.mean.faces)
    camera = face.Camera((400, 300), 900, yaw=yaw, pitch=pitch, roll=roll, offset=(60, 10), pivot=(0, 0, 50))
    content = MeshFile(mesh, vertex_colors=model.albedo(rng.normal(size=10)))
    (found,) = face.find_landmarks(face.render_mesh(content, camera, background=(70, 90, 110)))
    misses = np.linalg.norm(found.points - camera.project(model.landmarks["dense"].positions(mesh)), axis=1)
    assert np.median(misses) / camera.scale < 3
    assert np.mean(misses < 4 * found.sigma) > 0.9


def test_covered_points_are_less_sure():
    photo = pictures.astronaut().copy()
    (bare,) = face.find_landmarks(photo)
    photo[130:180, 185:265] = (40, 90, 160)
    (covered,) = face.find_landmarks(photo)
    growth = covered.sigma / bare.sigma
    assert growth[48:68].mean() > 1.5 * growth[36:48].mean()


def test_faces_come_largest_first_in_a_large_photo():
    canvas, head = Image.new("RGB", (3000, 2000), "grey"), Image.fromarray(pictures.astronaut()[:256, 96:352])
    canvas.paste(head.resize((700, 700)), (100, 1200))
    canvas.paste(head.resize((1100, 1100)), (1700, 100))
    large, small = face.find_landmarks(canvas)
    assert large.box[0, 0] > 1700 and small.box[1, 0] < 800


def test_a_face_24_pixels_wide_is_found_in_a_large_photo():
    canvas = Image.fromarray(pictures.rocket()).resize((1400, 900))
    canvas.paste(Image.fromarray(pictures.astronaut()).reduce(4), (900, 500))
    (found,) = face.find_landmarks(canvas)
    assert np.abs(found.points[68:70] - (900, 500) - np.divide(ASTRONAUT_PUPILS, 4)).max() < 1.5


@pytest.mark.parametrize("sparse", [False, True])
def test_masks_tell_skin_hair_and_what_is_in_front(sparse):
    photo = pictures.astronaut().copy()
    photo[135:175, 180:215] = (40, 90, 160)
    named = {"right_eye": ASTRONAUT_PUPILS[0], "left_eye": ASTRONAUT_PUPILS[1], "upper_lip": (224, 141)}
    masks = find_masks(photo, named_landmarks(named) if sparse else face.find_landmarks(photo)[0])
    places = np.array([(330, 60), (245, 125), (225, 35), (198, 155), (-900, 0)])
    assert masks.at(places).argmax(axis=1).tolist() == [*Mask, Mask.BACKGROUND]


@pytest.mark.parametrize("shape", [(24, 24), (30, 5000), (5000, 30), (300, 300)])
def test_noise_and_blanks_of_any_shape_have_no_face(shape):
    noise = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    assert face.find_landmarks(noise) == face.find_landmarks(0 * noise) == []


def test_a_scene_has_no_face():
    assert face.find_landmarks(pictures.coffee()) == []


@given(st.floats(-3, 3), st.floats(0.1, 20), st.floats(-1.5, 1.5))
def test_a_crop_follows_roll_and_scale_whatever_the_yaw(roll, scale, yaw):
    head = np.random.default_rng(0).normal(0, 40, (316, 3))
    seen = head[:, 0] * np.cos(yaw) + head[:, 2] * np.sin(yaw) - 1j * head[:, 1]
    seen = seen * scale * np.exp(1j * roll) + (5 + 7j)
    crop = crop_around(np.column_stack([seen.real, seen.imag]), head)
    assert crop.center == pytest.approx(5 + 7j)
    assert crop.axis == pytest.approx(CROP_RADIUS_MM * scale * np.exp(1j * roll))


@given(st.floats(-3, 3), st.floats(30, 330))
def test_a_cut_shows_a_spot_where_its_crop_says(roll, radius):
    spot, (y, x) = np.array([[490.0, 513.0]]), np.ogrid[:1001, :999]
    blob = 255 * np.exp(-((x + 0.5 - spot[0, 0]) ** 2 + (y + 0.5 - spot[0, 1]) ** 2) / (radius / 12) ** 2)
    crop = Crop(500 + 500j, radius * np.exp(1j * roll))
    cut = Pyramid(blob.astype(np.uint8)[..., None].repeat(3, axis=2)).cut(crop, 128)[..., 0].astype(float)
    middle = (np.indices(cut.shape)[::-1] + 0.5).reshape(2, -1) @ cut.ravel() / cut.sum()
    np.testing.assert_allclose(middle, (crop.from_picture(spot)[0] + 1) * 64, atol=0.1)


def test_is_small_and_needs_neither_torch_nor_numba():
    script = (
        "import sys, numpy, shapelift; shapelift.face.find_landmarks(numpy.zeros((99, 99)));"
        "print({'torch', 'numba'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
    assert WEIGHTS.stat().st_size < 9_000_000
