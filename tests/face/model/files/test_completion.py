import numpy as np
import pytest

from shapelift import ShapeliftError, face
from shapelift.core.mesh import Mesh
from shapelift.face.model.files import with_all_parts
from tests.face.heads import fitted, toy_model


@pytest.fixture(scope="module")
def stranger():
    """A model with shapes alone, of another person, at another size and place."""
    ours = face.load_model()
    vertices = 1.05 * face.sample(seed=5, texture_size=None).neutral.vertices + (3, 1500, -40)
    return with_all_parts(
        face.FaceModel(Mesh(vertices, ours.mean.faces), ours.shape_basis[:30], ours.expression_basis)
    )


def test_landmarks_regions_and_albedo_land_in_their_places(stranger):
    ours = face.load_model()
    found, true = (model.landmarks["ibug68"][27:].positions(stranger.mean) for model in (stranger, ours))
    assert np.linalg.norm(found - true, axis=1).mean() < 2
    for region in (face.Region.FACE, face.Region.EYES):
        assert stranger.in_region(region)[ours.in_region(region)].mean() > 0.9
    assert np.median(np.abs(stranger.albedo_mean - ours.albedo_mean)) < 0.02


def test_new_uvs_cover_the_face_once(stranger):
    in_face = face.load_model().in_region(face.Region.FACE)[stranger.mean.faces].all(axis=1)
    a, b, c = (stranger.uv @ (1, 1j))[stranger.uv_faces[in_face].T]
    areas = ((b - a).conj() * (c - a)).imag / 2
    assert stranger.uv.min() >= 0 and stranger.uv.max() <= 1
    assert areas.sum() > 0.15 and -areas[areas < 0].sum() < 0.02 * areas.sum()


def test_it_fits_with_a_texture(stranger):
    picture, landmarks, _ = fitted()
    head = face.fit(picture, model=stranger, landmarks=landmarks, texture_size=128)
    assert head.views[0].camera.yaw == pytest.approx(15, abs=4) and (head.filled < 50).mean() > 0.1


def test_a_model_that_is_no_face_cannot_be_fitted():
    toy, (picture, landmarks, _) = toy_model(), fitted()
    flat = face.FaceModel(Mesh(toy.mean.vertices / 100, toy.mean.faces), toy.shape_basis)
    with pytest.raises(ShapeliftError, match="no face was found on the model"):
        face.fit(picture, model=flat, landmarks=landmarks)
