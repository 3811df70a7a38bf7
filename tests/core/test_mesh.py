import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shapelift import Mesh, ShapeliftError
from shapelift.core.nearest import SurfaceIndex
from shapelift.core.surface import sample_surface
from tests.shapes import sphere, square


def test_adjacency_of_a_square():
    mesh = square()
    assert mesh.face_neighbors.tolist() == [[-1, 1, -1], [-1, -1, 0]]
    assert len(mesh.boundary_halfedges) == 4
    assert mesh.euler_characteristic == 1
    assert mesh.face_areas.tolist() == [0.5, 0.5]


def test_twins_run_the_other_way():
    mesh = sphere()
    assert (mesh.halfedges[mesh.twins] == mesh.halfedges[:, ::-1]).all()
    assert mesh.euler_characteristic == 2
    assert np.allclose(mesh.vertex_normals, mesh.vertices, atol=0.03)


def test_a_mesh_is_cut_off_from_its_source_and_stays_read_only():
    vertices = np.eye(3)
    mesh = Mesh(vertices, [[0, 1, 2]])
    vertices[0, 0] = 7
    assert mesh.vertices[0, 0] == 1
    assert not pickle.loads(pickle.dumps(mesh)).vertices.flags.writeable


@pytest.mark.parametrize(
    ("vertices", "faces", "cause"),
    [
        (np.eye(3), [[0, 1, 3]], "face 0"),
        (np.eye(3) * np.nan, [[0, 1, 2]], "NaN"),
        (np.eye(2), [[0, 1, 1]], "V, 3"),
    ],
)
def test_bad_arrays_are_named(vertices, faces, cause):
    with pytest.raises(ShapeliftError, match=cause):
        Mesh(vertices, faces)


def test_closest_points_on_a_square():
    points, distances = SurfaceIndex(square()).closest([[0.25, 0.5, 2], [4, 5, 0], [0.5, -1, 0]])
    assert np.allclose(points.positions(square()), [[0.25, 0.5, 0], [1, 1, 0], [0.5, 0, 0]])
    assert np.allclose(distances, [2, 5, 1])


@given(st.integers(0, 1000), st.integers(1, 90))
def test_no_surface_sample_is_closer_than_the_closest_point(seed, count):
    rng = np.random.default_rng(seed)
    mesh = Mesh(rng.normal(size=(30, 3)), np.vstack([[0, 1, 2], rng.integers(0, 30, (count, 3))]))
    queries = rng.normal(size=(20, 3))
    points, distances = SurfaceIndex(mesh).closest(queries)
    samples = sample_surface(mesh, 2000, rng).positions(mesh)
    assert np.allclose(np.linalg.norm(points.positions(mesh) - queries, axis=1), distances)
    assert (points.weights > -1e-12).all()
    assert (distances <= np.linalg.norm(queries[:, None] - samples, axis=2).min(axis=1) + 1e-12).all()
