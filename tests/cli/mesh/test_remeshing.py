import numpy as np
import pytest
import trimesh

from corpora.surfaces import moved, slab, topology, torus
from shapelift.core.images import read_image
from shapelift.core.mesh_files import MESH_FORMATS, read_mesh, write_mesh
from shapelift.mesh import remesh, surface_error


@pytest.mark.parametrize("extension", MESH_FORMATS)
def test_every_format_goes_in_and_holds_the_hierarchy(cli, tmp_path, extension):
    source, out = tmp_path / f"my part.{extension.upper()}", tmp_path / f"out.{extension}"
    mesh = moved(slab(1, 1, seed=0), 10, 500)
    write_mesh(source, mesh)
    [record] = cli("mesh", "remesh", source, "-o", out, "--base", 99, "--depth", 2, "--json").records
    assert (record["ok"], record["base"], record["depth"], record["faces"]) == (True, 99, 2, 1584)
    assert 0 < record["mean_error"] < record["max_error"] < 2
    assert bool(record["repairs"]) == (extension == "stl")
    again = remesh(out)
    assert (again.recognized, len(again.base.faces), topology(again.mesh)) == (True, 99, topology(mesh))
    np.testing.assert_allclose(again.mesh.bounds, mesh.bounds, atol=1)


def test_a_scene_keeps_its_transforms(cli, tmp_path):
    scene = trimesh.Scene()
    for x in (0, 5):
        scene.add_geometry(
            trimesh.creation.box(), transform=trimesh.transformations.translation_matrix([x, 0, 0])
        )
    scene.export(tmp_path / "scene.glb")
    outcome = cli("mesh", "remesh", tmp_path / "scene.glb", "-o", tmp_path / "out.obj")
    assert "2 pieces" in outcome.stderr
    bounds = read_mesh(tmp_path / "out.obj").mesh.bounds
    np.testing.assert_allclose(bounds, [[-0.5, -0.5, -0.5], [5.5, 0.5, 0.5]], atol=1e-5)


def test_variants_and_previews_in_a_batch_with_a_bad_file(cli, tmp_path):
    write_mesh(tmp_path / "ring.obj", torus())
    (tmp_path / "line.obj").write_text("v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3\n")
    options = ("--variants", 2, "--depth", 1, "--preview", "--json", "--format", "ply")
    outcome = cli(
        "mesh", "remesh", tmp_path / "line.obj", tmp_path / "ring.obj", "-o", tmp_path / "out", *options
    )
    bad, good = outcome.records
    assert (outcome.status, bad["ok"], good["ok"], len(good["variants"])) == (1, False, True, 2)
    assert "line.obj: has no faces with any area" in bad["error"]
    first, second = ((tmp_path / "out" / f"ring-{k}.ply").read_bytes() for k in range(2))
    assert first != second
    assert read_image(tmp_path / "out" / "ring-1.preview.png").pixels.std() > 0


def test_a_coarse_even_level_with_its_own_figures(cli, tmp_path):
    write_mesh(tmp_path / "ring.obj", torus())
    options = ("--base", 128, "--even", "--level", 1, "--json")
    [record] = cli("mesh", "remesh", tmp_path / "ring.obj", "-o", tmp_path / "out.ply", *options).records
    assert record["faces"] == len(read_mesh(tmp_path / "out.ply").faces) == 512
    assert record["max_error"] == pytest.approx(surface_error(torus(), read_mesh(tmp_path / "out.ply")).max)
    assert (record["needles"], record["well_shaped"]) == (0, 1)
