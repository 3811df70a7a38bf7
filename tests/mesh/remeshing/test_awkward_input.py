"""Soups, dust and CAD parts."""

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from corpora.surfaces import compact, cube, grid, joined, moved, slab, soup, topology, torus, volume
from shapelift.core.mesh import Mesh
from shapelift.mesh import find_levels, is_soup, remesh, subdivide, triangle_quality
from shapelift.mesh.remeshing.refinement import split_long_edges
from shapelift.mesh.remeshing.surface import prepare
from tests.shapes import sphere, square


def rod():
    made = trimesh.creation.cylinder(0.5, 30, sections=64)
    return Mesh(made.vertices, made.faces)


def dust(count, seed=0):
    places = np.random.default_rng(seed).normal(size=(count, 3))
    return joined(*(moved(sphere(0), 0.01, 1.1 * each / np.linalg.norm(each)) for each in places))


def crossed_sheets():
    sheet = moved(square(), 2, [-1, -1, 0])
    return joined(*(Mesh(np.roll(sheet.vertices, k, axis=1), sheet.faces) for k in range(3)))


def test_quality_of_a_right_triangle_and_a_needle():
    quality = triangle_quality(Mesh([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 100]], [[0, 1, 2], [0, 1, 3]]))
    assert (quality.needles, quality.well_shaped) == (0.5, 0.5)
    assert quality.min_angle == pytest.approx(np.degrees(np.arctan(0.01)))


@given(st.integers(0, 2), st.integers(0, 2), st.integers(0, 1000), st.integers(50, 2000))
def test_splitting_long_edges_keeps_the_surface(handles, holes, seed, base):
    mesh = moved(slab(handles, holes, seed), [1, 9, 0.2])
    surface = prepare(mesh)
    points, faces, parents, _ = split_long_edges(surface, base)
    fine = Mesh(points, faces)
    assert topology(fine) == topology(mesh)
    np.testing.assert_allclose(np.bincount(parents, fine.face_areas), surface.areas)
    np.testing.assert_allclose(fine.face_normals, surface.normals[parents], atol=1e-6)


@pytest.mark.parametrize("mesh", [rod(), moved(cube(), [1, 0.7, 0.004])], ids=["rod", "plate"])
def test_cad_parts_get_no_needles(mesh):
    hierarchy = remesh(mesh)
    assert hierarchy.quality.needles < 0.05
    assert hierarchy.error.max < 1


def test_even_faces():
    plain, even = (remesh(joined(rod(), moved(cube(), 9, 2)), even=even).quality for even in (False, True))
    assert even.well_shaped > 0.9
    assert even.area_spread < 0.7 * plain.area_spread


def test_the_base_grows_until_the_shape_is_there():
    waves = grid(lambda u, v: (u, v, 0.06 * np.sin(70 * u) * np.sin(70 * v)), 110, 110)
    grown, held = remesh(waves, 256, 2), remesh(waves, 256, 2, max_base=256)
    assert grown.error.mean < 0.1 < held.error.mean
    assert "fewer are not within 0.1% mean" in grown.notes[-1]
    assert len(held.base.faces) == 256
    assert "may not be within" in held.notes[-1]


def test_specks_do_not_starve_the_body():
    hierarchy = remesh(joined(sphere(3), dust(60)), 256, 2)
    assert np.mean(hierarchy.face_sources < len(sphere(3).faces)) > 0.5
    assert hierarchy.error.max < 2


def test_what_is_set_aside_changes_nothing_and_takes_its_neighbours_values():
    ball = sphere(3)
    dusty = joined(ball, dust(150), moved(sphere(1), 0.5))
    clean, cleaned = (remesh(mesh, 64, 2, drop_specks=True) for mesh in (ball, dusty))
    np.testing.assert_array_equal(cleaned.mesh.vertices, clean.mesh.vertices)
    np.testing.assert_array_equal(cleaned.set_aside, np.arange(len(dusty.faces)) >= len(ball.faces))
    directions = dusty.face_centers / np.linalg.norm(dusty.face_centers, axis=1, keepdims=True)
    np.testing.assert_allclose(cleaned.to_source(cleaned.mesh.face_centers), directions, atol=0.35)
    assert cleaned.error.max == clean.error.max


def test_a_wrap_leaves_out_the_inside_and_maps_to_the_input():
    outer, inner = cube(), moved(sphere(1), 0.3, 0.5)
    source = soup(joined(outer, inner))
    hierarchy = remesh(source, 64, 2, wrap=True)
    assert topology(hierarchy.mesh) == (1, 0, 2)
    assert volume(hierarchy.mesh) == pytest.approx(1, rel=0.03)
    assert hierarchy.face_sources.max() < len(outer.faces)
    normals = hierarchy.to_source(hierarchy.mesh.face_normals)[: len(outer.faces)]
    np.testing.assert_allclose(normals, outer.face_normals, atol=0.1)


def test_crossing_sheets_are_a_soup_and_get_one_closed_wrap():
    assert is_soup(crossed_sheets())
    assert not is_soup(joined(sphere(3), dust(30)))
    hierarchy = remesh(crossed_sheets(), wrap=True)
    assert topology(hierarchy.mesh) == (1, 0, 2)
    assert hierarchy.error.max < 1


@settings(max_examples=3)
@given(st.integers(0, 1000))
def test_any_triangles_get_a_closed_wrap(seed):
    rng = np.random.default_rng(seed)
    mesh = compact(rng.random((12, 3)) * (3, 1, 0.3), rng.integers(0, 12, (8, 3)))
    assert topology(remesh(mesh, 64, 1, wrap=True).mesh)[1] == 0


@pytest.mark.parametrize("base", [sphere(0), slab(1, 1, seed=0), torus(6, 4)], ids=["ball", "slab", "torus"])
def test_a_subdivided_mesh_is_recognized_in_any_order(base):
    fine, rng = subdivide(subdivide(base)), np.random.default_rng(0)
    turns = (rng.integers(3, size=(len(fine.faces), 1)) + np.arange(3)) % 3
    shuffled = Mesh(fine.vertices, rng.permutation(np.take_along_axis(fine.faces, turns, axis=1)))
    hierarchy = remesh(shuffled, depth=2)
    assert hierarchy.recognized
    assert len(find_levels(hierarchy.mesh)) >= 3
    np.testing.assert_allclose(hierarchy.from_source(shuffled.face_centers), hierarchy.mesh.face_centers)
    np.testing.assert_allclose(hierarchy.to_source(hierarchy.mesh.face_centers), shuffled.face_centers)
