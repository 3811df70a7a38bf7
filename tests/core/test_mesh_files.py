import struct
from contextlib import suppress

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from shapelift import Mesh, ShapeliftError
from shapelift.core.images import write_image
from shapelift.core.mesh_files import MESH_FORMATS, MeshFile, format_holds, load, read_mesh, write_mesh
from shapelift.core.surface import SurfacePoints
from tests.shapes import sphere, square

CORNERS = "0 0 0\n1 0 0\n1 1 0\n0 1 0\n0 0 1\n"
OBJ_CORNERS = "".join(f"v {line}\n" for line in CORNERS.splitlines())
PLY_HEADER = (
    "ply\nformat {} 1.0\nelement vertex 5\nproperty float x\nproperty float y\nproperty float z\n"
    "element face 2\nproperty list uchar int vertex_indices\nproperty int label\nend_header\n"
)
QUAD_AND_TRIANGLE = {
    "a.obj": OBJ_CORNERS + "usemtl b\nf 1/1/1 2/2/1 3/3/1 4/4/1 # quad\nusemtl a\n f 1//1\t2//1 \\\n5//1",
    "back.OBJ": OBJ_CORNERS + "f -5 -4 -3 -2\nf -5 -4 -1\n",
    "a.off": f"OFF\n# note\n5 2 0\n\n{CORNERS}4 0 1 2 3 255 0 0\n3 0 1 4\n",
    "modelnet.off": f"OFF5 2 0\n{CORNERS}4 0 1 2 3\n3 0 1 4\n",
    "long rows.ply": PLY_HEADER.format("ascii")
    + CORNERS.replace("\n", " 1\n")
    + "4 0 1 2 3 7 0\n3 0 1 4 9 0\n",
    "a.ply": PLY_HEADER.format("ascii") + CORNERS + "4 0 1 2 3 7\n3 0 1 4 9\n",
}


@pytest.mark.parametrize("extension", MESH_FORMATS)
def test_faces_keep_their_order_far_from_the_origin(tmp_path, extension):
    mesh = Mesh(sphere().vertices + (0 if extension in ("stl", "gii") else 1e7), sphere().faces)
    path = tmp_path / f"ü b.{extension.upper()}"
    assert mesh.save(path) == ()
    peers = [] if extension in ("vtk", "vtp", "gii") else [trimesh.load_mesh(path, process=False)]
    for read in (load(path), *peers):
        assert np.allclose(read.vertices[read.faces], mesh.vertices[mesh.faces], rtol=0, atol=1e-6)


@pytest.mark.parametrize("name", QUAD_AND_TRIANGLE)
@pytest.mark.parametrize(("mark", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_polygons_keep_the_files_numbering(tmp_path, name, mark, line_end):
    (tmp_path / name).write_text(mark + QUAD_AND_TRIANGLE[name], encoding="utf-8", newline=line_end)
    content = read_mesh(tmp_path / name)
    assert content.mesh.faces.tolist() == [[0, 1, 2], [0, 2, 3], [0, 1, 4]]
    assert content.face_polygons.tolist() == [0, 0, 1]


def test_big_endian_ply_with_mixed_polygons_and_labels(tmp_path):
    body = np.array(CORNERS.split(), ">f4").tobytes() + struct.pack(
        ">B5iB4i", 4, 0, 1, 2, 3, 7, 3, 0, 1, 4, 9
    )
    (tmp_path / "a.ply").write_bytes(PLY_HEADER.format("binary_big_endian").encode() + body)
    content = read_mesh(tmp_path / "a.ply")
    assert content.face_properties["label"].tolist() == [7, 9]
    write_mesh(tmp_path / "b.ply", content)
    assert read_mesh(tmp_path / "b.ply").face_properties["label"].tolist() == [7, 7, 9]


@given(st.integers(0, 1000), st.integers(4, 30))
def test_concave_polygons_are_covered_once(tmp_path_factory, seed, count):
    rng = np.random.default_rng(seed)
    star = rng.uniform(0.1, 1, count) * np.exp(2j * np.pi * np.arange(count) / count)
    corners = (
        np.column_stack([star.real, star.imag, 0 * star.real]) @ np.linalg.qr(rng.normal(size=(3, 3)))[0]
    )
    path = tmp_path_factory.mktemp("star") / "a.obj"
    lines = [f"v {x} {y} {z}" for x, y, z in corners] + ["f " + " ".join(map(str, range(1, count + 1)))]
    path.write_text("\n".join(lines))
    assert np.isclose(read_mesh(path).mesh.face_areas.sum(), (star.conj() * np.roll(star, -1)).imag.sum() / 2)


@pytest.mark.parametrize("name", ["my head.obj", "a.glb", "a.gltf", "a b.ply"])
def test_a_texture_round_trips(tmp_path, name):
    mesh, texture = square(), np.full((8, 8, 3), (200, 100, 50), np.uint8)
    write_mesh(tmp_path / name, MeshFile(mesh, uv=mesh.vertices[:, :2], uv_faces=mesh.faces, texture=texture))
    content = read_mesh(tmp_path / name, texture=True)
    assert np.allclose(content.uv[content.uv_faces], mesh.vertices[mesh.faces][..., :2])
    assert np.allclose(content.texture, texture, atol=2)


def test_a_material_outside_the_folder_is_not_read(tmp_path):
    mesh = square()
    content = MeshFile(mesh, uv=mesh.vertices[:, :2], uv_faces=mesh.faces, texture=np.zeros((2, 2, 3), "u1"))
    write_mesh(tmp_path / "a.obj", content)
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.obj").write_text((tmp_path / "a.obj").read_text().replace("a.mtl", "../a.mtl"))
    assert read_mesh(tmp_path / "in/a.obj", texture=True).texture is None


def test_a_scene_is_placed_by_its_transforms(tmp_path):
    scene = trimesh.Scene()
    for transform in (np.eye(4), np.array([[-2, 0, 0, 5], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])):
        scene.add_geometry(trimesh.creation.box(), transform=transform)
    scene.export(tmp_path / "a.glb")
    mesh = read_mesh(tmp_path / "a.glb").mesh
    assert np.isclose(np.sum(mesh.face_centers * mesh.area_vectors) / 3, 3)


@pytest.mark.parametrize("extension", [each for each in MESH_FORMATS if each != "obj"])
def test_a_cut_off_file_is_refused(tmp_path, extension):
    path = tmp_path / f"a.{extension}"
    write_mesh(path, sphere())
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(ShapeliftError, match=rf"a\.{extension}: cannot be read"):
        read_mesh(path)


@settings(max_examples=150)
@given(st.sampled_from(MESH_FORMATS), st.integers(0, 10**6))
def test_damage_gives_a_sound_mesh_or_our_error(tmp_path_factory, extension, seed):
    rng, path = np.random.default_rng(seed), tmp_path_factory.getbasetemp() / f"fuzz.{extension}"
    write_mesh(path, sphere(0))
    data = np.fromfile(path, np.uint8)
    data[rng.integers(0, len(data), 3)] = rng.choice([*b"0129-. \n/", 0, 255], 3)
    data.tofile(path)
    with suppress(ShapeliftError):
        mesh = read_mesh(path, texture=True).mesh
        assert np.isfinite(mesh.vertices[mesh.faces]).all()


@pytest.mark.parametrize("extension", MESH_FORMATS)
def test_colours_and_arrays_are_kept_or_named_in_a_note(tmp_path, extension):
    ball, path = sphere(), tmp_path / f"a.{extension}"
    on_vertices = {"Thickness": ball.vertices[:, 0], "flow": ball.vertex_normals}
    on_faces = {"Label": np.arange(len(ball.faces)) % 5}
    content = MeshFile(ball, None, ball.vertices / 2 + 0.5, None, None, None, None, on_vertices, on_faces)
    notes, read = " ".join(content.save(path)), load(path)
    for field, arrays in (("vertex_properties", on_vertices), ("face_properties", on_faces)):
        for name, values in arrays.items():
            assert (name in notes) != (field in format_holds(path))
            assert name in notes or np.allclose(getattr(read, field)[name], values, atol=1e-6)
    assert "no colours" in notes or np.allclose(read.vertex_colors, content.vertex_colors, atol=0.003)


@pytest.mark.parametrize("extension", ["obj", "ply", "off", "glb", "vtk", "vtp"])
def test_the_colours_of_faces_are_kept(tmp_path, extension):
    ball = sphere()
    colors = np.eye(3)[np.arange(len(ball.faces)) % 3] * 0.6 + 10 / 255
    assert MeshFile(ball, face_colors=colors).save(tmp_path / f"a.{extension}") == ()
    centers = SurfacePoints(np.arange(len(colors)), np.full((len(colors), 3), 1 / 3))
    assert np.allclose(load(tmp_path / f"a.{extension}").colors_at(centers), colors, atol=0.003)


def test_several_materials_make_one_texture(tmp_path):
    write_image(tmp_path / "stripes.png", np.array([[[255, 0, 0]] * 8 + [[0, 0, 255]] * 8], np.uint8))
    (tmp_path / "a.mtl").write_text(
        "newmtl tiled\nKd .5 .5 .5\nmap_Kd -bm 1 stripes.png\nnewmtl plain\nKd 0 1 0\n"
    )
    (tmp_path / "a.obj").write_text(
        f"mtllib a.mtl\n{OBJ_CORNERS}vt 7 0\nvt 10 0\nusemtl tiled\nf 1/1 2/2 3/2\nusemtl plain\nf 1 2 5\n"
    )
    along = np.array([0.25, 0.75, 2.25, 0]) / 3
    points = SurfacePoints([0, 0, 0, 1], np.column_stack([1 - along, along, 0 * along]))
    assert np.allclose(load(tmp_path / "a.obj").colors_at(points), np.eye(3)[[0, 2, 0, 1]])
    (tmp_path / "stripes.png").unlink()
    assert "stripes.png" in load(tmp_path / "a.obj").notes[0]


def test_corners_in_line_on_a_concave_polygon_leave_no_gap(tmp_path):
    outline = [(2, 1), (1, 1), (1, 2), (0, 2), (0, 1.5), (0, 1), (0, 0), (1, 0), (2, 0)]
    (tmp_path / "a.obj").write_text("".join(f"v {x} {y} 0\n" for x, y in outline) + "f 1 2 3 4 5 6 7 8 9")
    mesh = load(tmp_path / "a.obj")
    assert (len(mesh.faces), len(mesh.boundary_halfedges), mesh.face_areas.sum()) == (7, 9, 3)


def test_legacy_vtk_with_lines_strips_and_metadata(tmp_path):
    (tmp_path / "a.vtk").write_text(
        f"# vtk DataFile Version 5.1\n\nASCII\nDATASET POLYDATA\nPOINTS 5 float\n{CORNERS}"
        "METADATA\nINFORMATION 0\n\nLINES 2 2\nOFFSETS vtktypeint64\n0 2\nCONNECTIVITY vtktypeint64\n0 4\n"
        "TRIANGLE_STRIPS 2 4\nOFFSETS vtktypeint64\n0 4\nCONNECTIVITY vtktypeint64\n0 1 3 2\n"
        "CELL_DATA 2\nSCALARS my%20label int\nLOOKUP_TABLE default\n7 9"
    )
    content = load(tmp_path / "a.vtk")
    assert content.face_normals.tolist() == [[0, 0, 1]] * 2
    assert content.face_properties["my label"].tolist() == [9, 9]


def test_a_gradient_on_faces_goes_to_the_vertices_of_an_obj_with_a_note(tmp_path):
    ball = sphere(3)
    [note] = MeshFile(ball, face_colors=ball.face_centers / 2 + 0.5).save(tmp_path / "a.obj")
    assert "vertices only" in note
    assert np.allclose(load(tmp_path / "a.obj").vertex_colors, ball.vertices / 2 + 0.5, atol=0.02)
