import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import Delaunay

from corpora.surfaces import grid, slab, topology
from shapelift.core.jit import kernel
from shapelift.mesh.remeshing.decimation import decimate
from shapelift.mesh.remeshing.flattening import flatten, triangulate
from shapelift.mesh.remeshing.goals import ACCURATE, MAPS
from shapelift.mesh.remeshing.surface import prepare
from tests.shapes import sphere


@kernel
def conformal_rim(radii, angles, rim):
    return flatten(radii, angles, len(angles), True, True, rim)


@kernel
def delaunay(rim, triangles):
    size = len(rim)
    tables = np.zeros((size, size)), np.zeros((size, size), np.int64)
    triangulate(rim, np.zeros((size, 3)), size, 0.0, tables[0], tables[1], triangles)


def test_a_cubes_corner_flattens_by_z_to_the_four_thirds():
    rim = np.empty((4, 2))
    assert conformal_rim(np.array([1, 1 / 8, 1, 1]), np.full(3, np.pi / 2), rim)
    turn = np.exp(2j * np.pi / 3)
    np.testing.assert_allclose(rim @ (1, 1j), [1, turn / 16, turn**2, 1], atol=1e-12)


@given(st.integers(0, 1000), st.integers(4, 12))
def test_a_convex_rim_gets_its_delaunay_triangulation(seed, size):
    angles = np.sort(np.random.default_rng(seed).permutation(50)[:size]) / 8 + 0.01 * np.arange(size) ** 0.5
    rim, triangles = np.stack([2 * np.cos(angles), np.sin(angles)], axis=1), np.empty((size - 2, 3), np.int32)
    delaunay(rim, triangles)
    assert sorted(triangles.tolist()) == sorted(np.sort(Delaunay(rim).simplices).tolist())


@given(st.integers(0, 3), st.integers(0, 3), st.integers(0, 1000), st.booleans())
def test_every_stage_down_to_the_smallest_keeps_the_topology(handles, holes, seed, adaptive):
    mesh = slab(handles, holes, seed)
    surface = prepare(mesh)
    assert (surface.handles, surface.holes) == (handles, holes)
    decimation = decimate(surface, 2, np.random.default_rng(seed), ACCURATE if adaptive else MAPS)
    assert decimation.stages[-1].faces <= 4 + 16 * handles + 8 * holes
    for stage in decimation.stages[::-4]:
        base = decimation.base(stage)[0]
        assert (len(base.faces), topology(base)) == (stage.faces, topology(mesh))


def lifted(mesh, base, adaptive):
    """Random points of the base's faces, the positions that they stand for, and the faces there."""
    rng = np.random.default_rng(0)
    decimation = decimate(prepare(mesh), base, rng, ACCURATE if adaptive else MAPS)
    coarse, numbers = decimation.base(decimation.stages[-1])
    faces, weights = rng.integers(base, size=50_000), rng.dirichlet(np.ones(3), 50_000)
    points = np.einsum("nk,nkx->nx", weights, coarse.vertices[coarse.faces[faces]])
    return points, *decimation.lift(numbers[faces], weights)


def test_the_map_of_a_flat_sheet_is_the_identity():
    points, images, _ = lifted(grid(lambda u, v: (u, v, 0 * u), 30, 30), 20, adaptive=True)
    np.testing.assert_allclose(images, points, atol=2e-3)


@pytest.mark.parametrize("adaptive", [True, False])
def test_the_map_covers_every_face(adaptive):
    assert np.bincount(lifted(sphere(2), 20, adaptive)[2], minlength=320).min() > 20
