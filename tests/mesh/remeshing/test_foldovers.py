import numpy as np

from corpora.surfaces import cube, grid
from shapelift.core.mesh import Mesh
from shapelift.mesh.remeshing.foldovers import remove_foldovers
from shapelift.mesh.remeshing.foot_points import Probes, start_fit, update_foot_points
from shapelift.mesh.remeshing.surface import prepare


def fit_to_itself(mesh):
    surface = prepare(mesh)
    points, faces, _ = surface.shape
    anchors = np.empty(len(points), int)
    anchors[faces] = np.arange(len(faces))[:, None]
    return start_fit(surface, points, faces, anchors, Probes(points.copy(), anchors))


def test_a_scrambled_sheet_is_unfolded():
    state = fit_to_itself(grid(lambda u, v: (u, v, 0 * u), 20, 20))
    points, faces, _ = state.mesh
    inner = state.rim[:, 0] < 0
    points[inner, :2] += np.random.default_rng(0).uniform(-0.025, 0.025, (inner.sum(), 2))
    state.moved[:] = True
    update_foot_points(state, True)
    assert (Mesh(points, faces).face_normals[:, 2] < 0).sum() > 10
    assert remove_foldovers(state)
    assert Mesh(points, faces).face_normals[:, 2].min() > 0


def test_the_inputs_own_knife_edges_are_left_alone():
    state = fit_to_itself(Mesh(cube().vertices @ [[1, 0, 0], [9, 1, 0], [0, 0, 1]], cube().faces))
    state.center_feet.faces[:], state.moved[:] = np.arange(12), True
    update_foot_points(state, True)
    before = state.mesh.points.copy()
    assert remove_foldovers(state)
    np.testing.assert_array_equal(state.mesh.points, before)
