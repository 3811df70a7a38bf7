from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MeshFile
from shapelift.face import Camera, Light, render_mesh
from shapelift.face.fitting.spline import spline
from shapelift.face.pixels import bilinear
from shapelift.face.rendering.light import Shading
from tests.face.heads import toy_model

FORWARD = np.array([[0.0, 0, 1]])
angles = st.floats(-180, 180)


def test_projection_by_hand():
    camera = Camera((200, 100), focal_length=500, distance=1000)
    np.testing.assert_allclose(
        camera.project(np.array([[20.0, 10, 0], [20, 10, 500]])), [[110, 45], [120, 40]]
    )


@pytest.mark.parametrize(("turn", "nose"), [({"yaw": 90}, (1, 0)), ({"pitch": 90}, (0, 1))])
def test_angles_turn_the_nose_as_documented(turn, nose):
    camera = Camera((0, 0), 1000, 1000, **turn)
    np.testing.assert_allclose(camera.project(FORWARD), [nose], atol=1e-9)


@given(angles, angles, angles)
def test_rotations_are_proper(yaw, pitch, roll):
    rotation = Camera(yaw=yaw, pitch=pitch, roll=roll).rotation
    np.testing.assert_allclose(rotation @ rotation.T, np.eye(3), atol=1e-12)
    assert np.linalg.det(rotation) == pytest.approx(1)


def test_phong_by_hand():
    light = Light((0.2,) * 3, (0.5,) * 3, azimuth=0, elevation=0, specular=0.1)
    colors = [
        Shading(light, np.full((1, 3), 0.5), FORWARD, FORWARD, np.full(1, lit)).colors for lit in (1, 0)
    ]
    np.testing.assert_allclose(
        np.power(colors, 2.2)[:, 0, 0], [0.5**2.2 * 0.7 + 0.05, 0.5**2.2 * 0.2], atol=2e-3
    )


def test_contrast_gain_and_offset():
    light = Light((1,) * 3, (0,) * 3, contrast=0, gain=(1, 2, 1), offset=(0, 0, 0.1))
    colors = Shading(light, np.array([[0.5, 0.3, 0.3]]), FORWARD, FORWARD, np.ones(1)).colors
    np.testing.assert_allclose(colors, [[0.36, 0.72, 0.46]], atol=5e-3)
    assert Light.from_vector(light.vector) == light


def test_a_card_hides_the_wall_and_casts_a_shadow_on_it():
    sheet = toy_model(41).mean
    wall, card = sheet.vertices * (1, 1, 0), sheet.vertices * (0.15, 0.15, 0) + (0, 0, 30)
    mesh = Mesh(np.vstack([wall, card]), np.vstack([sheet.faces, sheet.faces + len(wall)]))
    content = MeshFile(mesh, vertex_colors=np.repeat([[0.8, 0.8, 0.8], [0.8, 0, 0]], len(wall), axis=0))
    light = replace(Light(specular=0), azimuth=45, elevation=0)
    row = render_mesh(content, Camera((100, 100), 5000, 5000), light)[50].astype(int)
    assert row[50, 0] > 150 and row[50, 1] < 20
    assert row[20, 0] < row[80, 0] - 30


@given(st.floats(2, 6), st.floats(2, 4))
def test_interpolation_is_exact_on_a_ramp(x, y):
    rows, columns = np.mgrid[:6, :8] + 0.5
    ramp, point = np.dstack([columns, rows, columns + 2 * rows]).astype(np.float32), np.array([[x, y]])
    values, gradients = spline(ramp, point)
    np.testing.assert_allclose([values, bilinear(ramp, point)], [[[x, y, x + 2 * y]]] * 2, atol=1e-4)
    np.testing.assert_allclose(gradients[0], [[1, 0], [0, 1], [1, 2]], atol=1e-5)
