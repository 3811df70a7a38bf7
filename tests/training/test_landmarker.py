import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data as pictures

from shapelift import face
from shapelift.face.landmarks.crops import crop_around
from shapelift.face.landmarks.locating import embedded_layers
from shapelift.face.model.eyelids import eye_openness
from shapelift.face.pixels import bilinear
from training.landmarker.examples import example_of, opaque
from training.landmarker.labelling import kriging, mirror_of
from training.landmarker.warping import random_warp


@pytest.fixture(scope="module")
def example():
    points = face.find_landmarks(pictures.astronaut())[0].points
    crop = crop_around(points, embedded_layers().arrays["head"])
    return example_of(opaque(pictures.astronaut()), points, np.full(len(points), 2), crop, "astronaut")


@given(seed=st.integers(0, 999), mirror=st.booleans())
def test_labels_move_with_the_pixels(example, seed, mirror):
    warp, view = (
        random_warp(example, np.random.default_rng(seed), bumps=4, blink=0),
        example.crop.resized(150),
    )
    labels = (view.from_picture(warp.points) * (-1 if mirror else 1, 1) + 1) * 64
    np.testing.assert_allclose(
        bilinear(warp.trace(view, 128, mirror), labels)[:, :2], example.points, atol=0.2
    )


def test_a_drawn_blink_can_shut_both_eyes(example):
    warps = [random_warp(example, np.random.default_rng(seed), bumps=0, blink=1) for seed in range(8)]
    assert (
        min(eye_openness(each.points).max() for each in warps)
        < 0.03
        < 0.2
        < eye_openness(example.points).min()
    )


def test_every_point_has_its_mirror_image_and_kriging_keeps_affine_views():
    head = embedded_layers().arrays["head"].astype(float)
    assert np.abs(head[mirror_of(head)] * (-1, 1, 1) - head).max() < 1.5
    view = np.array([(0.8, 0.1), (0.2, -1), (0.6, 0)])
    np.testing.assert_allclose(kriging(head[::2], head) @ (head[::2] @ view + 9), head @ view + 9, atol=0.01)
