import numpy as np
import pytest

from corpora.surfaces import grid
from shapelift.core.mesh import unit
from shapelift.core.mesh_files.colors import sample_texture
from shapelift.core.mesh_files.gltf.document import Document
from shapelift.core.nearest import SurfaceIndex
from shapelift.core.surface import SurfacePoints, sample_surface
from shapelift.mesh import MeshFile, load, remesh
from tests.shapes import sphere


@pytest.fixture(scope="module")
def painted():
    ball, texture = sphere(3), np.random.default_rng(0).integers(0, 256, (24, 24, 3), np.uint8)
    return remesh(MeshFile(ball, uv=ball.vertices[:, :2], uv_faces=ball.faces, texture=texture), 48, 2)


@pytest.mark.parametrize("extension", ["glb", "obj", "ply"])
def test_a_texture_survives(tmp_path, painted, extension):
    assert painted.save(tmp_path / f"a.{extension}") == ()
    saved, samples = (
        load(tmp_path / f"a.{extension}"),
        sample_surface(painted.source, 3000, np.random.default_rng(0)),
    )
    nearest = SurfaceIndex(saved).closest(samples.positions(painted.source))[0]
    assert np.mean(np.abs(saved.colors_at(nearest) - painted.source.colors_at(samples)) > 0.1) < 0.01


def test_both_sides_of_every_edge_show_the_same_colour(painted):
    mesh, middles = painted.mesh, (1 - np.eye(3)) / 2
    halfedges = np.arange(mesh.faces.size)
    colors = painted.content.colors_at(SurfacePoints(halfedges // 3, middles[halfedges % 3]))
    assert np.percentile(np.abs(colors - colors[mesh.twins]), 99) < 0.06


def test_a_level_in_a_glb_shades_like_the_input(tmp_path):
    bumps = grid(lambda u, v: (u, v, 0.004 * np.sin(70 * u) * np.sin(50 * v)), 120, 120)
    remesh(bumps, 40, 1).level(0).save(tmp_path / "a.glb")
    document, saved = Document(tmp_path / "a.glb"), load(tmp_path / "a.glb")
    attributes = document.json["meshes"][0]["primitives"][0]["attributes"]
    points = sample_surface(saved, 2000, np.random.default_rng(0))
    normal, tangent = (
        points.interpolate(saved.faces, document.accessor(attributes[k])) for k in ("NORMAL", "TANGENT")
    )
    x, y, z = (
        2 * sample_texture(document.picture(0), points.interpolate(saved.uv_faces, saved.uv)).T[..., None] - 1
    )
    shaded = unit(x * tangent[:, :3] + y * np.cross(normal, tangent[:, :3]) * tangent[:, 3:] + z * normal)
    true = (
        SurfaceIndex(bumps).closest(points.positions(saved))[0].interpolate(bumps.faces, bumps.vertex_normals)
    )
    assert np.abs(shaded - true).mean() < 0.1 * np.abs(normal - true).mean()
