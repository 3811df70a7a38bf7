import numpy as np
import pytest

from corpora.surfaces import slab, topology
from shapelift.core.mesh import Mesh
from shapelift.mesh import child_corners, find_levels, subdivide
from tests.shapes import sphere


def test_children_of_one_triangle_are_in_the_documented_order():
    v0, v1, v2 = corners = np.eye(3)
    m0, m1, m2 = (v1 + v2) / 2, (v2 + v0) / 2, (v0 + v1) / 2
    fine = subdivide(Mesh(corners, [[0, 1, 2]]))
    expected = [[v0, m2, m1], [v1, m0, m2], [v2, m1, m0], [m0, m1, m2]]
    np.testing.assert_array_equal(fine.vertices[fine.faces], expected)


@pytest.mark.parametrize("split", [2, 3, 4, 5])
def test_any_split_keeps_the_surface_and_its_vertices(split):
    mesh = slab(1, 2, seed=0)
    fine, count = subdivide(mesh, split), len(mesh.faces)
    assert topology(fine) == topology(mesh)
    np.testing.assert_array_equal(fine.vertices[: len(mesh.vertices)], mesh.vertices)
    shares = fine.area_vectors.reshape(split**2, count, 3) * split**2
    np.testing.assert_allclose(shares - mesh.area_vectors, 0, atol=1e-12)
    np.testing.assert_array_equal(fine.faces[: 3 * count, 0].reshape(3, count).T, mesh.faces)
    assert np.ptp(child_corners(split)[-1].sum(axis=0)) == (0 if split % 3 else 3)


def test_levels_are_found_whatever_the_numbering_of_vertices():
    base = slab(1, 1, seed=0)
    fine = subdivide(subdivide(base))
    order = np.random.default_rng(0).permutation(len(fine.vertices))
    levels = find_levels(Mesh(fine.vertices[order], np.argsort(order)[fine.faces]))
    assert len(levels) == 3
    np.testing.assert_array_equal(levels[0].vertices[levels[0].faces], base.vertices[base.faces])
    np.testing.assert_array_equal(levels[2].vertices[: len(base.vertices)], levels[0].vertices)


def test_another_face_order_holds_no_levels():
    fine = subdivide(sphere(1))
    shuffled = Mesh(fine.vertices, np.roll(fine.faces, 1, axis=0))
    assert find_levels(shuffled) == [shuffled]
