import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from corpora.surfaces import blocks, compact, cube, grid, joined, moved, slab, soup, topology, torus, volume
from shapelift import ShapeliftError
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import read_mesh
from shapelift.core.nearest import SurfaceIndex
from shapelift.mesh import find_levels, remesh, remesh_variants, repair, subdivide
from shapelift.mesh.remeshing import search
from tests.shapes import sphere, square

surfaces = st.builds(slab, st.integers(0, 4), st.integers(0, 4), st.integers(0, 1000))


@given(surfaces, st.integers(60, 150), st.integers(1, 3), st.sampled_from(["adaptive", "maps"]))
def test_any_surface_gets_its_base_its_topology_and_the_face_order(mesh, half, depth, method):
    base = 2 * half + bool(len(mesh.boundary_halfedges)) * (depth % 2)
    hierarchy = remesh(mesh, base, depth, method=method)
    assert [len(level.faces) for level in hierarchy.levels] == [base * 4**level for level in range(depth + 1)]
    assert all(topology(level) == topology(mesh) for level in hierarchy.levels)
    for found, level in zip(find_levels(hierarchy.mesh)[::-1], hierarchy.levels[::-1], strict=False):
        np.testing.assert_array_equal(found.faces, level.faces)
    assert len(find_levels(hierarchy.mesh)) > depth
    assert hierarchy.mesh.face_areas.sum() == pytest.approx(mesh.face_areas.sum(), rel=0.08)


@given(surfaces, st.sampled_from([(1e-6, 0), (1e6, 0), (1, 1e4), (25.4, -3e5)]))
def test_units_and_position_do_not_matter(mesh, change):
    here, there = remesh(mesh, 128, 2), remesh(moved(mesh, *change), 128, 2)
    np.testing.assert_array_equal(here.mesh.faces, there.mesh.faces)
    back = (there.mesh.vertices - change[1]) / change[0]
    np.testing.assert_allclose(back, here.mesh.vertices, atol=1e-4 * mesh.diagonal)


def test_a_soup_gives_the_same_result_as_its_mesh():
    np.testing.assert_array_equal(remesh(soup(torus())).mesh.vertices, remesh(torus()).mesh.vertices)


@pytest.mark.parametrize("split", [3, 4])
def test_other_splits(split):
    hierarchy = remesh(torus(), 64, 2, split=split)
    assert len(hierarchy.mesh.faces) == 64 * split**4
    assert topology(hierarchy.mesh) == (1, 0, 0)
    assert hierarchy.error.max < 0.5


def test_variants_differ_and_repeat():
    first, second = remesh_variants(torus(), 2, 64, 1, seed=5)
    assert not np.array_equal(first.mesh.faces, second.mesh.faces)
    np.testing.assert_array_equal(second.mesh.vertices, remesh(torus(), 64, 1, seed=6).mesh.vertices)


@pytest.mark.parametrize(
    "mesh", [cube(), subdivide(cube(), 11), square(), blocks(np.tri(3, dtype=bool)[None])]
)
def test_creases_and_corners_are_kept(mesh):
    assert remesh(mesh, 128, 2).error.max < 1e-4


def test_the_boundary_stays_on_the_inputs():
    mesh = grid(lambda u, v: ((1 + u) * np.cos(3 * v), (1 + u) * np.sin(3 * v), np.sin(5 * u * v)), 20, 50)
    result = remesh(mesh, 100, 3).mesh
    edges = Mesh(mesh.vertices, mesh.halfedges[mesh.boundary_halfedges][:, [0, 1, 1]])
    rim = result.vertices[result.halfedges[result.boundary_halfedges, 0]]
    assert SurfaceIndex(edges).closest(rim)[1].max() < 1e-6


def test_limbs_survive_a_small_base_better_than_with_maps():
    ball = sphere(4)
    star = Mesh(ball.vertices * (1 + 3 * np.abs(ball.vertices).max(axis=1, keepdims=True) ** 30), ball.faces)
    ours, maps = (remesh(star, 48, 4, method=method).error for method in ("adaptive", "maps"))
    assert ours.max < 1
    assert ours.mean < maps.mean / 2


@pytest.mark.parametrize(
    ("mesh", "base", "reached", "reason"),
    [
        (sphere(2), 49, 50, "even"),
        (joined(*(moved(sphere(1), shift=3 * k) for k in range(10))), 8, 40, "10 pieces"),
    ],
)
def test_an_impossible_base_is_raised_and_explained(mesh, base, reached, reason):
    hierarchy = remesh(mesh, base, 3)
    assert len(hierarchy.base.faces) == reached
    assert reason in hierarchy.notes[-1]


def test_the_default_base_grows_with_the_genus():
    mesh = slab(30, 0, seed=0)
    hierarchy = remesh(mesh)
    assert hierarchy.notes == ()
    assert hierarchy.error.max < 0.5
    assert volume(hierarchy.mesh) == pytest.approx(volume(mesh), rel=0.01)


def awkward_meshes():
    rng, ball, sheet = np.random.default_rng(0), sphere(3), grid(lambda u, v: (u, v, 0 * u), 20, 20)
    cone = trimesh.creation.cone(1, 3, sections=500)
    return {
        "one triangle": Mesh(np.eye(3), [[0, 1, 2]]),
        "no thickness": moved(ball, [1, 1, 0]),
        "needle": moved(ball, [1, 1e-3, 1e-3]),
        "fans of slivers": Mesh(cone.vertices, cone.faces),
        "noise": Mesh(ball.vertices + rng.normal(0, 0.1, ball.vertices.shape), ball.faces),
        "flat faces": Mesh(np.round(ball.vertices * 4), ball.faces),
        "lace": compact(sheet.vertices, sheet.faces[rng.random(len(sheet.faces)) > 0.3]),
        "sponge": blocks(rng.random((6, 6, 6)) < 0.6),
        "specks": joined(ball, moved(ball, 1e-5, 0.1), moved(ball, 1e-9, 0.2)),
        "random": Mesh(rng.random((30, 3)), rng.integers(0, 30, (400, 3))),
    }


@pytest.mark.parametrize("name", awkward_meshes())
def test_awkward_meshes(name):
    mesh = awkward_meshes()[name]
    result = remesh(mesh, 128, 2).mesh
    assert topology(result) == topology(repair(mesh).mesh)
    assert result.face_areas.min() > 0
    assert result.face_areas.sum() < 1.15 * mesh.face_areas.sum()


def test_a_surface_that_stays_folded_is_an_error(monkeypatch):
    monkeypatch.setattr(search, "remove_foldovers", lambda state: False)
    with pytest.raises(ShapeliftError, match="without folds"):
        remesh(torus(), 64, 1)


@pytest.mark.parametrize("loose", [False, True])
def test_a_hierarchy_is_recognized(loose):
    made = remesh(slab(1, 1, seed=0), 61, 3).mesh
    source = soup(made) if loose else made
    for base, depth, expected in [(None, None, 3), (61, None, 3), (None, 2, 2), (61 * 16, 1, 1)]:
        hierarchy = remesh(source, base, depth)
        assert hierarchy.recognized
        assert hierarchy.depth == expected
        np.testing.assert_array_equal(hierarchy.mesh.face_centers, made.face_centers)
    np.testing.assert_array_equal(hierarchy.source_faces, np.arange(len(made.faces)))
    assert not remesh(source, 64, 3).recognized
    assert [each.recognized for each in remesh_variants(source, 2)] == [True, False]


@pytest.mark.parametrize(
    "settings",
    [
        {"base": 0},
        {"base": 2.5},
        {"depth": -1},
        {"depth": 10**9},
        {"base": 5000, "depth": 8},
        {"method": "x"},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(ShapeliftError):
        remesh(cube(), **settings)


def test_real_shapes_with_limbs(data):
    paths = sorted(data.unpacked("mesh/shrec_16").rglob("*.obj"))[::40]
    hierarchies = [remesh(path, 48, 4) for path in paths]
    assert {len(each.base.faces) for each in hierarchies} == {48}
    assert np.median([each.error.mean for each in hierarchies]) < 0.035
    assert np.median([each.error.max for each in hierarchies]) < 1.2


@pytest.mark.parametrize("name", ["beetle.obj", "chair_model.obj", "CesiumMilkTruck.glb", "featuretype.STL"])
def test_real_broken_meshes(data, name):
    content = read_mesh(data.unpacked("mesh/wild") / "wild" / name)
    hierarchy = remesh(content, 256, 3)
    assert topology(hierarchy.mesh) == topology(repair(content.mesh).mesh)
    assert hierarchy.repairs
    assert hierarchy.error.mean < 0.03
