import numpy as np

from corpora.surfaces import cube, grid
from shapelift.core.mesh import Mesh
from shapelift.mesh.remeshing.foldovers import unfold
from shapelift.mesh.remeshing.foot_points import make_contact, observe
from shapelift.mesh.remeshing.surface import prepare


def contact_with_itself(mesh):
    surface = prepare(mesh)
    points, faces, _ = surface.shape
    anchors = np.empty(len(points), int)
    anchors[faces] = np.arange(len(faces))[:, None]
    return make_contact(surface, points, faces, anchors, np.arange(len(points)))


def test_a_scrambled_sheet_is_unfolded():
    contact = contact_with_itself(grid(lambda u, v: (u, v, 0 * u), 20, 20))
    points, faces, _ = contact.mesh
    inner = contact.rim[:, 0] < 0
    points[inner, :2] += np.random.default_rng(0).uniform(-0.025, 0.025, (inner.sum(), 2))
    contact.moved[:] = True
    observe(contact, True)
    assert (Mesh(points, faces).face_normals[:, 2] < 0).sum() > 10
    assert unfold(contact)
    assert Mesh(points, faces).face_normals[:, 2].min() > 0


def test_the_inputs_own_knife_edges_are_left_alone():
    contact = contact_with_itself(Mesh(cube().vertices @ [[1, 0, 0], [9, 1, 0], [0, 0, 1]], cube().faces))
    contact.center_feet.faces[:], contact.moved[:] = np.arange(12), True
    observe(contact, True)
    before = contact.mesh.points.copy()
    assert unfold(contact)
    np.testing.assert_array_equal(contact.mesh.points, before)
