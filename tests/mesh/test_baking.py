import numpy as np
import pytest

from corpora.surfaces import grid
from shapelift.core.checkpoints import load_checkpoint, save_checkpoint
from shapelift.core.mesh import Mesh, unit
from shapelift.core.mesh_files.colors import sample_texture, to_bytes
from shapelift.core.mesh_files.gltf.document import Document
from shapelift.core.mesh_files.material_maps import Finish
from shapelift.core.nearest import SurfaceIndex
from shapelift.core.surface import SurfacePoints, sample_surface
from shapelift.mesh import MeshFile, load, load_hierarchy, remesh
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


def shading_in(path):
    """Points of a GLB, and the normals that a viewer has there: with its normal map, and without."""
    document, saved = Document(path), load(path)
    attributes = document.json["meshes"][0]["primitives"][0]["attributes"]
    points = sample_surface(saved, 2000, np.random.default_rng(0))
    normal, tangent = (
        points.interpolate(saved.faces, document.accessor(attributes[k])) for k in ("NORMAL", "TANGENT")
    )
    texels = sample_texture(saved.material_maps["normal"], points.interpolate(saved.uv_faces, saved.uv))
    x, y, z = 2 * texels.T[..., None] - 1
    shaded = unit(x * tangent[:, :3] + y * np.cross(normal, tangent[:, :3]) * tangent[:, 3:] + z * normal)
    return points.positions(saved), shaded, normal


def test_a_level_in_a_glb_shades_like_the_input(tmp_path):
    bumps = grid(lambda u, v: (u, v, 0.004 * np.sin(70 * u) * np.sin(50 * v)), 120, 120)
    remesh(bumps, 40, 1).level(0).save(tmp_path / "a.glb")
    places, shaded, normal = shading_in(tmp_path / "a.glb")
    true = SurfaceIndex(bumps).closest(places)[0].interpolate(bumps.faces, bumps.vertex_normals)
    assert np.abs(shaded - true).mean() < 0.1 * np.abs(normal - true).mean()


@pytest.mark.parametrize("mirror", [1, -1])
def test_the_inputs_own_maps_survive_a_saved_hierarchy(tmp_path, mirror):
    sheet, tilt = grid(lambda u, v: (u, v, 0 * u), 12, 12), np.array([0.48, 0.36, 0.8])
    ramp = np.tile(np.arange(256, dtype=np.uint8)[:, None], (2, 1, 3))
    maps = {"normal": np.tile(to_bytes(tilt / 2 + 0.5), (2, 2, 1)), "orm": ramp, "opacity": ramp[:1, 99:100]}
    uv = 0.5 + 0.8 * (sheet.vertices[:, :2] - 0.5) * (mirror, 1)
    MeshFile(sheet, uv=uv, uv_faces=sheet.faces, material_maps=maps, finishes=(Finish("BLEND"),)).save(
        tmp_path / "in.glb"
    )
    remesh(tmp_path / "in.glb", 20, 1).save(tmp_path / "a.safetensors")
    assert load_hierarchy(tmp_path / "a.safetensors").save(tmp_path / "a.glb") == ()

    np.testing.assert_allclose(shading_in(tmp_path / "a.glb")[1] - tilt * (mirror, 1, 1), 0, atol=0.02)
    saved = load(tmp_path / "a.glb")
    roughness = sample_texture(saved.material_maps["orm"], saved.uv)[:, 1]
    np.testing.assert_allclose(roughness, 0.5 + 0.8 * mirror * (saved.vertices[:, 0] - 0.5), atol=0.02)
    assert (saved.finishes[0].alpha_mode, saved.material_maps["opacity"].ravel().tolist()) == (
        "BLEND",
        [99] * 3,
    )


@pytest.mark.parametrize(
    ("stored", "mode"), [({}, "OPAQUE"), ({"blends": False}, "MASK"), ({"blends": True}, "BLEND")]
)
def test_a_hierarchy_of_version_1_opens(tmp_path, stored, mode):
    ball, texture = sphere(2), np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8)
    maps = {} if mode == "OPAQUE" else {"opacity": texture[..., [0, 0, 0]]}
    source = MeshFile(
        ball,
        uv=ball.vertices[:, :2],
        uv_faces=ball.faces,
        texture=texture,
        material_maps=maps,
        finishes=(Finish(mode),),
    )
    made, path = remesh(source, 20, 1), tmp_path / "a.safetensors"
    made.save(path)
    saved = load_checkpoint(path, "hierarchy", 2)
    del saved.info["finishes"]  # version 1 had at most a flag in their place
    save_checkpoint(path, "hierarchy", 1, saved.arrays, saved.info | stored)

    opened = load_hierarchy(path)
    assert opened.source.finishes == (Finish(mode),)
    made.save(tmp_path / "made.glb")
    opened.save(tmp_path / "opened.glb")
    assert (tmp_path / "opened.glb").read_bytes() == (tmp_path / "made.glb").read_bytes()


def test_glass_and_a_map_with_its_own_coordinates_stay_in_place(tmp_path):
    sheet = grid(lambda u, v: (u, v, 0 * u), 12, 12)
    ramp, uv = np.tile(np.arange(256, dtype=np.uint8)[:, None], (2, 1, 3)), 0.1 + 0.8 * sheet.vertices[:, :2]
    glass = Finish(extensions={"KHR_materials_transmission": {"transmissionFactor": 1}})
    source = MeshFile(
        sheet,
        uv=uv,
        uv_faces=sheet.faces,
        texture=ramp,
        material_maps={"occlusion": ramp},
        map_uv={"occlusion": uv[sheet.faces, ::-1]},
        finishes=(Finish(), glass),
        face_finishes=(sheet.face_centers[:, 0] > 0.5).astype(int),
    )
    remesh(source, 20, 2).save(tmp_path / "a.safetensors")
    load_hierarchy(tmp_path / "a.safetensors").save(tmp_path / "a.glb")
    saved = load(tmp_path / "a.glb")
    clear, x = saved.finish_numbers == saved.finishes.index(glass), saved.face_centers[:, 0]
    assert clear[x > 0.55].all() and not clear[x < 0.45].any()
    shade = sample_texture(saved.material_maps["orm"], saved.uv[saved.uv_faces.ravel()])[:, 0]
    np.testing.assert_allclose(shade, 0.1 + 0.8 * saved.vertices[saved.faces.ravel(), 1], atol=0.02)


@pytest.mark.parametrize("backed", [False, True])
def test_a_pane_shows_from_the_sides_that_it_did(backed):
    sheet = grid(lambda u, v: (u, v, 0 * u), 4, 4)
    pane = Mesh(sheet.vertices, np.vstack([sheet.faces, sheet.faces[:, ::-1]])) if backed else sheet
    result = remesh(MeshFile(pane, finishes=(Finish("BLEND", double_sided=False),)), 20, 1)
    assert result.content.finishes[0].double_sided == backed
