from dataclasses import replace

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MeshFile
from shapelift.mesh import Settings, face_features, remesh
from shapelift.mesh.learning import heat
from shapelift.mesh.learning.augmentation import suitable_rotation
from shapelift.mesh.learning.features import GROUP_SIZES, Triangles
from shapelift.mesh.learning.inputs import network_input
from shapelift.mesh.learning.surfaces import Surface
from shapelift.mesh.learning.transfer import Maps
from tests.labelled_shapes import pebble


@pytest.fixture(scope="module")
def surface():
    return Surface.of(remesh(pebble(0, (1, 2, 3), 12), 20, 2))


def test_the_13_features_of_a_3_4_5_triangle():
    triangle = Mesh([[0, 0, 1], [4, 0, 1], [0, 3, 1]], [[0, 1, 2]])
    expected = [6, np.arctan(3 / 4), np.arctan(4 / 3), np.pi / 2, 1, 1, 1, 4 / 3, 1, 1, 0, 0, 1]
    assert face_features(triangle)[0] == pytest.approx(expected, abs=1e-6)
    assert face_features(triangle, pose=False).shape == (1, 7)


@settings(max_examples=10)
@given(seed=st.integers(0, 999))
def test_only_pose_features_notice_a_rigid_motion_and_none_the_first_corner(surface, seed):
    rng, blind = np.random.default_rng(seed), ["shape", "curvature", "moments", "creases"]
    vertices = surface.vertices.astype(float)
    moved = 7 * Rotation.from_quat(rng.normal(size=4)).apply(vertices) + rng.normal(size=3)
    rolled = replace(
        surface,
        faces=np.roll(surface.faces, 1, axis=1),
        twins=[np.roll(surface.twins[-1].reshape(-1, 3), 1, axis=1).ravel()],
    )
    expected = surface.triangles(vertices).features(blind)
    np.testing.assert_allclose(rolled.triangles(moved).features(blind), expected, atol=1e-4)


@pytest.mark.parametrize("axis", range(3))
def test_cylindrical_features_find_the_axis_beside_a_handle_however_it_is_turned(axis):
    body, handle = trimesh.creation.cylinder(1, 4, sections=32), trimesh.creation.box((1.5, 0.3, 2))
    shape = body + handle.apply_translation((2, 0, 0))
    side = np.flatnonzero(abs(body.face_normals[:, 2]) < 0.1)
    found = []
    for angle in (0, 1):
        vertices = np.roll(Rotation.from_euler("z", angle).apply(shape.vertices.copy()), axis + 1, axis=1)
        neighbors = Mesh(vertices, shape.faces).face_neighbors
        found.append(Triangles(vertices, shape.faces, neighbors).normalized().cylindrical(axis))
    np.testing.assert_allclose(*found, atol=1e-9)
    assert np.ptp(found[0][0, side]) < 0.05
    assert found[0][1, side].min() > 0.99


def test_a_mirror_image_differs_only_in_the_two_handed_features(surface):
    plain, mirrored = (
        surface.triangles(surface.vertices, mirror).features(["shape", "curvature", "moments"])
        for mirror in (False, True)
    )
    np.testing.assert_allclose(mirrored[:, :-2], plain[:, :-2], atol=2e-3)
    np.testing.assert_allclose(mirrored[:, -2:], -plain[:, -2:], atol=2e-3)


@pytest.mark.parametrize("rotation", ["any", "quarter", "y", "none"])
def test_augmentation_never_mirrors_unasked(surface, rotation):
    for seed in range(10):
        chosen = Settings(rotation=rotation, features="pose")
        pose = network_input(surface, chosen, np.random.default_rng(seed), augment=True)
        original = surface.vertices[surface.faces].mean(axis=1)
        assert np.linalg.det(np.linalg.lstsq(original, pose[:, :3])[0]) > 0


@pytest.mark.parametrize("dense_limit", [1000, 0])
def test_heat_on_a_sphere_matches_its_known_spectrum(monkeypatch, dense_limit):
    monkeypatch.setattr(heat, "_MOST_DENSE_VERTICES", dense_limit)
    ball = trimesh.creation.icosphere(3)
    found = Surface.of(remesh(Mesh(ball.vertices, ball.faces), 400, 1)).heat
    degree = np.arange(40)
    exact = np.log(
        np.exp(-np.outer(heat._SIGNATURE_TIMES, 4 * np.pi * degree * (degree + 1))) @ (2 * degree + 1)
    )
    assert found.shape[1] == GROUP_SIZES["heat"]
    np.testing.assert_allclose(
        found[:, 2:6].mean(axis=0, dtype=float), -np.diff(exact, append=0)[2:], atol=0.06
    )


def test_turns_are_limited_to_what_the_data_does_not_share():
    rng = np.random.default_rng(0)
    parts = rng.normal(size=(5, 3))

    def choice(turns):
        return suitable_rotation(np.array([turn.apply(parts + rng.normal(0, 0.1, (5, 3))) for turn in turns]))

    assert choice(Rotation.identity(40)) == "none"
    assert choice(Rotation.from_euler("z", rng.uniform(0, 7, (40, 1)))) == "z"
    assert choice(Rotation.from_quat(rng.normal(size=(40, 4)))) == "any"


def test_answers_reach_a_finer_inputs_vertices_more_exactly_than_from_the_nearest_faces():
    ball = trimesh.creation.icosphere(4)
    content = MeshFile(Mesh(np.vstack([ball.vertices, [[50, 0, 0]]]), ball.faces))
    hierarchy = remesh(content, 50, 2)
    maps, centers = Maps.of(hierarchy), hierarchy.mesh.face_centers
    shares = maps.interpolation(content, Surface.of(hierarchy))
    np.testing.assert_allclose(shares.sum(axis=1), 1, atol=1e-5)
    smooth, nearest = (
        abs(each @ centers - content.vertices)[:-1].mean()
        for each in (shares, maps.links(content, "vertices"))
    )
    assert smooth < 0.5 * nearest
