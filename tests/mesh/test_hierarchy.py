import pickle
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpora.surfaces import cube, joined, moved, slab, soup
from shapelift import ShapeliftError
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MeshFile, read_mesh
from shapelift.mesh import load_hierarchy, remesh, subdivide, surface_error
from tests.shapes import sphere, square


@given(st.integers(0, 3), st.integers(0, 3), st.integers(0, 1000), st.booleans())
def test_maps_round_trip(handles, holes, seed, loose):
    mesh = soup(slab(handles, holes, seed)) if loose else slab(handles, holes, seed)
    hierarchy, close = remesh(mesh, 200, 3, seed=seed), 0.005 * mesh.diagonal
    labels = np.arange(len(mesh.faces))
    np.testing.assert_array_equal(hierarchy.to_source(hierarchy.from_source(labels)), labels)
    carried = hierarchy.from_source(mesh.vertices, "vertices")
    np.testing.assert_allclose(carried, hierarchy.mesh.vertices, atol=close)
    np.testing.assert_allclose(hierarchy.to_source(carried, "vertices"), mesh.vertices, atol=2 * close)


def test_labels_follow_the_files_own_polygons(tmp_path):
    box = cube()
    quads = box.faces.reshape(-1, 6)[:, [0, 1, 2, 5]] + 1
    lines = [*(f"v {x} {y} {z}" for x, y, z in box.vertices), *(f"f {a} {b} {c} {d}" for a, b, c, d in quads)]
    (tmp_path / "box.obj").write_text("\n".join(lines))
    hierarchy, names = remesh(tmp_path / "box.obj", 48, 2), np.array(list("abcdef"))
    np.testing.assert_allclose(
        hierarchy.from_source(box.face_normals[::2]), hierarchy.mesh.face_normals, atol=1e-6
    )
    np.testing.assert_array_equal(hierarchy.to_source(hierarchy.from_source(names)), names)
    assert hierarchy.repairs == ("cut 6 polygons into triangles",)


def test_labels_do_not_jump_between_surfaces_that_nearly_touch():
    ball = sphere(3)
    hierarchy = remesh(joined(ball, moved(ball, 1.0001)), 40, 2)
    piece = np.arange(2).repeat(len(ball.faces))
    carried = hierarchy.from_source(piece)
    assert (carried[hierarchy.mesh.face_neighbors] == carried[:, None]).all()
    np.testing.assert_array_equal(hierarchy.to_source(carried), piece)


def test_dropped_faces_and_unused_vertices_get_values_too():
    ball = sphere(2)
    mesh = Mesh(np.vstack([ball.vertices, [0, 0, 2]]), np.vstack([ball.faces, ball.faces[:9]]))
    hierarchy = remesh(mesh, 80, 2)
    corners = hierarchy.to_source(hierarchy.mesh.vertices[hierarchy.mesh.faces])  # of the face over each
    assert (corners.min(axis=1) - 0.02 < mesh.face_centers).all()
    assert (corners.max(axis=1) + 0.02 > mesh.face_centers).all()
    np.testing.assert_allclose(
        hierarchy.to_source(hierarchy.mesh.vertices, "vertices")[-1], [0, 0, 1], atol=0.1
    )


def test_values_of_the_wrong_length_are_refused():
    with pytest.raises(ShapeliftError, match="12 faces"):
        remesh(cube(), 12, 1).from_source(np.zeros(8))


def test_colours_are_saved(tmp_path):
    ball = sphere(2)
    remesh(MeshFile(ball, vertex_colors=ball.vertices / 2 + 0.5), 48, 2).save(tmp_path / "ball.ply")
    saved = read_mesh(tmp_path / "ball.ply")
    np.testing.assert_allclose(saved.vertex_colors, saved.mesh.vertices / 2 + 0.5, atol=0.02)


def test_other_splits_are_not_saved(tmp_path):
    with pytest.raises(ShapeliftError, match="1-to-4"):
        remesh(cube(), 12, 1, split=3).save(tmp_path / "cube.obj")


def test_a_hierarchy_can_go_to_a_worker():
    hierarchy = remesh(sphere(2), 20, 2)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(hierarchy)).source_faces, hierarchy.source_faces)


def test_error_of_a_lifted_square():
    error = surface_error(square(), moved(subdivide(square()), shift=[0, 0, 0.1]))
    assert (error.mean, error.max) == pytest.approx((10 / 2**0.5, 10 / 2**0.5))


def test_error_sees_a_missing_part():
    error = surface_error(joined(square(), moved(square(), shift=[0, 0, 1])), square())
    assert error.max == pytest.approx(100 / 3**0.5)
    assert error.mean == pytest.approx(error.max / 2, rel=0.03)


def test_named_arrays_are_saved_and_float_labels_stay_whole(tmp_path):
    ball = sphere(2)
    on_vertices = {"height": ball.vertices[:, 1], "side": 7.0 * (ball.vertices[:, 0] > 0)}
    source = MeshFile(
        ball, vertex_properties=on_vertices, face_properties={"top": ball.face_centers[:, 2] > 0}
    )
    hierarchy = remesh(source, 48, 2)
    assert hierarchy.save(tmp_path / "a.vtp") == ()
    saved = read_mesh(tmp_path / "a.vtp")
    np.testing.assert_allclose(saved.vertex_properties["height"], saved.vertices[:, 1], atol=0.02)
    assert set(saved.vertex_properties["side"]) == {0, 7}
    assert np.mean(saved.face_properties["top"] == (saved.face_centers[:, 2] > 0)) > 0.9
    assert "height, side, top" in hierarchy.save(tmp_path / "a.obj")[0]


@pytest.mark.parametrize("split", [2, 3])
def test_subdivide_and_prolongation_number_vertices_as_the_hierarchy_does(split):
    hierarchy = remesh(slab(1, 1, seed=0), 80, 2, split=split)
    for level, (coarse, fine) in enumerate(pairwise(hierarchy.levels)):
        flat = subdivide(coarse, split)
        np.testing.assert_array_equal(flat.faces, fine.faces)
        np.testing.assert_allclose(hierarchy.prolongation(level) @ coarse.vertices, flat.vertices, atol=1e-12)
        np.testing.assert_allclose(
            hierarchy.prolongation(level, "faces") @ coarse.face_normals, flat.face_normals, atol=1e-9
        )


def test_a_coarser_level_is_fitted_in_its_own_right():
    hierarchy = remesh(sphere(4), 64, 3)
    level = hierarchy.level(1)
    np.testing.assert_array_equal(level.mesh.faces, hierarchy.levels[1].faces)
    assert level.error.mean < 0.6 * surface_error(sphere(4), hierarchy.levels[1]).mean
    assert level.error.mean < 1.2 * remesh(sphere(4), 64, 1).error.mean
    with pytest.raises(ShapeliftError, match="0 to 3"):
        hierarchy.level(4)


def test_poses_share_a_hierarchy():
    ball = sphere(3)
    pose = Mesh(ball.vertices[:, [1, 2, 0]] * (1, 2, 1) + 5, ball.faces)
    hierarchy = remesh(ball, 48, 2)
    shared = hierarchy.shared_with(pose)
    np.testing.assert_array_equal(shared.face_sources, hierarchy.face_sources)
    np.testing.assert_allclose(
        shared.mesh.vertices, hierarchy.mesh.vertices[:, [1, 2, 0]] * (1, 2, 1) + 5, atol=0.04
    )
    assert shared.level(1).error.max < 3
    with pytest.raises(ShapeliftError, match="same faces"):
        hierarchy.shared_with(sphere(2))


@pytest.mark.parametrize("settings", [{}, {"split": 3, "drop_specks": True}])
def test_a_saved_hierarchy_has_its_maps_and_data(tmp_path, settings):
    mesh = joined(soup(slab(1, 1, seed=0)), moved(sphere(0), 0.01))
    source = MeshFile(mesh, vertex_colors=mesh.vertices % 1, face_properties={"a.b": mesh.face_areas})
    hierarchy = remesh(source, 80, 2, **settings)
    hierarchy.save(tmp_path / "a.safetensors")
    loaded = load_hierarchy(tmp_path / "a.safetensors")
    assert (loaded.notes, loaded.split, loaded.error.max) == (
        hierarchy.notes,
        hierarchy.split,
        hierarchy.error.max,
    )
    for name in ("face_sources", "source_faces", "set_aside"):
        np.testing.assert_array_equal(getattr(loaded, name), getattr(hierarchy, name))
    np.testing.assert_array_equal(loaded.content.vertex_colors, hierarchy.content.vertex_colors)
    np.testing.assert_array_equal(
        loaded.content.face_properties["a.b"], hierarchy.from_source(mesh.face_areas)
    )
    np.testing.assert_array_equal(loaded.level(1).mesh.vertices, hierarchy.level(1).mesh.vertices)
