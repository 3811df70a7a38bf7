import numpy as np
import trimesh

from corpora.faces import photo_set
from shapelift.core.mesh import Mesh
from training.faces.unwrapping import unwrap


def test_no_person_is_on_both_sides_of_the_split(data):
    training, test = ({shot.person for shot in photo_set(test=side)} for side in (False, True))
    assert not training & test and len([person for person in test if person.isdigit()]) == 15


def test_a_dome_with_a_hole_unwraps_without_a_fold():
    ball = trimesh.creation.icosphere(2)
    heights = ball.triangles[..., 2]
    ball.update_faces((heights.max(axis=1) > -0.3) & (heights.max(axis=1) < 0.99))
    ball.remove_unreferenced_vertices()
    dome = Mesh(ball.vertices, ball.faces)
    flat = unwrap(dome, steps=20)
    areas = Mesh(np.column_stack([flat.real, flat.imag, 0 * flat.real]), dome.faces).area_vectors[:, 2]
    assert 0.5 < (areas / dome.face_areas).min() < (areas / dome.face_areas).max() < 2
