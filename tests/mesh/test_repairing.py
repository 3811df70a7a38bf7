import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpora.surfaces import blocks, cube, grid, joined, moved, slab, soup, topology, volume
from shapelift import ShapeliftError
from shapelift.core.mesh import Mesh
from shapelift.mesh import repair
from tests.shapes import sphere


def test_a_clean_mesh_needs_nothing():
    mesh = slab(2, 1, seed=0)
    repaired = repair(mesh)
    assert repaired.repairs == ()
    corners = repaired.mesh.vertices[repaired.mesh.faces]
    np.testing.assert_array_equal(corners, mesh.vertices[mesh.faces[repaired.source_faces]])


def test_a_soup_is_welded_through_rounding_errors():
    loose = soup(sphere(3))
    noise = np.random.default_rng(0).uniform(-1e-7, 1e-7, loose.vertices.shape)
    repaired = repair(Mesh(loose.vertices + noise, loose.faces))
    assert topology(repaired.mesh) == (1, 0, 2)
    assert repaired.repairs == ("welded 3,198 vertices",)


def test_bad_faces_are_dropped():
    mesh = sphere(1)
    line = Mesh([[2, 0, 0], [3, 0, 0], [4, 0, 0]], [[0, 1, 2]])
    faces = np.vstack([mesh.faces, mesh.faces[:5, ::-1], [[0, 0, 1]]])
    repaired = repair(joined(Mesh(mesh.vertices, faces), line))
    assert topology(repaired.mesh) == (1, 0, 2)
    assert repaired.repairs == ("dropped 2 zero-area faces", "dropped 5 duplicate faces")


@pytest.mark.parametrize("share", [0.3, 0.7, 1.0])
def test_winding_ends_up_outward(share):
    mesh = slab(1, 0, seed=0)
    turned = np.random.default_rng(0).random(len(mesh.faces)) < share
    repaired = repair(Mesh(mesh.vertices, np.where(turned[:, None], mesh.faces[:, ::-1], mesh.faces)))
    assert volume(repaired.mesh) == pytest.approx(volume(mesh))
    assert repaired.repairs == (f"turned {turned.sum()} faces over",)


def test_a_cavity_keeps_facing_inward():
    ball = sphere(1)
    hollow = joined(ball, Mesh(ball.vertices / 2, ball.faces[:, ::-1]))
    assert repair(hollow).repairs == ()
    inside_out = repair(Mesh(hollow.vertices, hollow.faces[:, ::-1]))
    assert volume(inside_out.mesh) == pytest.approx(volume(ball) * 7 / 8)


@pytest.mark.parametrize("other", [(1, 1, 0), (1, 1, 1)])
def test_solids_that_share_an_edge_or_a_corner_come_apart_closed(other):
    filled = np.zeros((2, 2, 2), bool)
    filled[0, 0, 0] = filled[other] = True
    assert topology(repair(soup(blocks(filled))).mesh) == (2, 0, 4)


def test_solids_that_only_touch_are_not_welded():
    assert repair(joined(cube(), moved(cube(), shift=[1, 0, 0]))).repairs == ()


def test_a_moebius_strip_is_cut():
    def point(u, v):
        radius = 2 + (v - 0.5) * np.cos(np.pi * u)
        return radius * np.cos(2 * np.pi * u), radius * np.sin(2 * np.pi * u), (v - 0.5) * np.sin(np.pi * u)

    repaired = repair(grid(point, 20, 2))
    assert topology(repaired.mesh) == (1, 1, 1)
    assert "one-sided" in " ".join(repaired.repairs)


@given(st.integers(0, 1000), st.integers(5, 30), st.integers(5, 200))
def test_random_triangles_become_a_manifold_of_the_same_surface(seed, vertex_count, face_count):
    rng = np.random.default_rng(seed)
    faces = rng.random((face_count, vertex_count)).argsort(axis=1)[:, :3]
    mesh = Mesh(rng.random((vertex_count, 3)), faces)
    repaired = repair(mesh)
    assert topology(repaired.mesh)[0] == repaired.piece_count
    np.testing.assert_array_equal(repaired.twins, repaired.mesh.twins)
    distinct = np.unique(np.sort(faces), axis=0, return_index=True)[1]
    areas = np.bincount(repaired.source_faces, repaired.mesh.face_areas, face_count)
    np.testing.assert_allclose(areas[distinct], mesh.face_areas[distinct])


@pytest.mark.parametrize("faces", [np.empty((0, 3), int), [[0, 1, 2]], [[0, 0, 1]]])
def test_no_area_is_an_error(faces):
    with pytest.raises(ShapeliftError, match="no faces with any area"):
        repair(Mesh([[0, 0, 0], [1, 1, 1], [2, 2, 2]], faces))
