import io

import numpy as np
import pytest
from PIL import Image

from harness.gltf_validator import faults
from shapelift.core.images import write_image
from shapelift.core.mesh_files import load
from shapelift.core.mesh_files.colors import sample_texture, to_srgb
from shapelift.core.mesh_files.gltf.builder import Builder
from shapelift.core.mesh_files.gltf.document import Document
from shapelift.core.mesh_files.materials import decode_picture
from shapelift.core.surface import sample_surface

SQUARE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], float)


def squares(path, builder, *materials, scale=1):
    """A unit square for each material, with a gap after it."""
    uv = {"TEXCOORD_0": builder.vectors(SQUARE[:, :2]), "TEXCOORD_1": builder.vectors(SQUARE[:, 1::-1])}
    places = (builder.vectors(SQUARE + np.array([2 * at, 0, 0])) for at in range(len(materials)))
    primitives = [
        {"attributes": {"POSITION": place} | uv, "mode": 6, "material": at} for at, place in enumerate(places)
    ]
    document = {
        "nodes": [{"mesh": 0, "scale": [scale] * 3}],
        "meshes": [{"primitives": primitives}],
        "materials": materials,
    }
    path.write_bytes(builder.pack(document))
    return load(path)


def flat(builder, *texel, side=4):
    return {"index": builder.texture(np.full((side, side, len(texel)), texel, np.uint8))}


def means(mesh, kind):
    """Of a map over each square, out of 255."""
    mesh = mesh.with_uv_of(kind)
    points = sample_surface(mesh, 200, np.random.default_rng(0))
    values = 255 * sample_texture(mesh.material_maps[kind], points.interpolate(mesh.uv_faces, mesh.uv))
    return np.array([values[points.faces // 2 == at].mean(axis=0) for at in range(len(mesh.faces) // 2)])


def again(mesh, folder):
    assert mesh.save(folder / "again.glb") == ()
    return load(folder / "again.glb")


def test_each_material_keeps_its_maps_and_factors(tmp_path):
    builder = Builder()
    rusty = {
        "pbrMetallicRoughness": {
            "metallicRoughnessTexture": flat(builder, 9, 200, 100),
            "metallicFactor": 0.5,
        },
        "occlusionTexture": flat(builder, 55, 0, 0, side=16) | {"strength": 0.5},
        "normalTexture": flat(builder, 160, 128, 250),
    }
    lamp = {"emissiveFactor": [1, 0.2, 0], "pbrMetallicRoughness": {"roughnessFactor": 0.2}}
    mesh = squares(tmp_path / "a.glb", builder, rusty, lamp)
    for each in (mesh, again(mesh, tmp_path)):
        assert each.notes == ()
        np.testing.assert_allclose(means(each, "orm"), [(155, 200, 50), (255, 51, 255)], atol=1)
        np.testing.assert_allclose(means(each, "normal"), [(160, 128, 250), (128, 128, 255)], atol=1)
        np.testing.assert_allclose(means(each, "emission"), 255 * to_srgb([(0, 0, 0), (1, 0.2, 0)]), atol=1)
    assert "emission, normal map, roughness" in mesh.save(tmp_path / "a.ply")[0]
    assert "without its roughness and metalness." in mesh.save(tmp_path / "a.obj")[0]
    np.testing.assert_allclose(means(load(tmp_path / "a.obj"), "normal"), means(mesh, "normal"), atol=1)
    assert "\nvn 0.00000 0.00000 1.00000\n" in (tmp_path / "a.obj").read_text()


def test_an_untextured_glass_or_metal_stays_so(tmp_path):
    surface = {"baseColorFactor": [1, 0, 0, 0.4], "roughnessFactor": 0.2}
    glass = {"pbrMetallicRoughness": surface, "alphaMode": "BLEND"}
    mesh = again(squares(tmp_path / "a.glb", Builder(), glass), tmp_path)
    assert mesh.finishes[0].alpha_mode == "BLEND"
    assert not mesh.is_textured
    assert {kind: each.ravel().tolist() for kind, each in mesh.material_maps.items()} == {
        "opacity": [102] * 3,
        "orm": [255, 51, 255],
    }


@pytest.mark.parametrize(("cutoff", "shows"), [(0.1, True), (0.5, False)])
def test_a_cut_out_keeps_its_own_threshold(tmp_path, cutoff, shows):
    builder = Builder()
    surface = {"baseColorTexture": flat(builder, 0, 99, 0, 60)}
    leaf = {"pbrMetallicRoughness": surface, "alphaMode": "MASK", "alphaCutoff": cutoff}
    mesh = again(squares(tmp_path / "a.glb", builder, leaf, {}), tmp_path)
    assert [each.alpha_mode for each in mesh.finishes] == ["MASK"]
    assert (means(mesh, "opacity")[:, 0] > 127).tolist() == [shows, True]


GLASS = {"pbrMetallicRoughness": {"baseColorFactor": [1, 1, 1, 0.4]}, "alphaMode": "BLEND"}


def materials_of(path):
    document = Document(path).json
    return [document["materials"][each["material"]] for each in document["meshes"][0]["primitives"]]


@pytest.mark.parametrize("textured", [False, True])
def test_glass_stays_beside_opaque_materials(tmp_path, textured):
    builder = Builder()
    frame = {"pbrMetallicRoughness": {"baseColorTexture": flat(builder, 9, 9, 9)}} if textured else {}
    mesh = again(squares(tmp_path / "a.glb", builder, GLASS, frame), tmp_path)
    glass, frame = materials_of(tmp_path / "again.glb")
    assert (glass["alphaMode"], glass["doubleSided"], "alphaMode" in frame) == ("BLEND", False, False)
    assert (
        means(mesh, "opacity")[0, 0] if textured else mesh.finishes[0].constants["opacity"][0]
    ) == pytest.approx(102)
    assert mesh.notes == ()


def test_untextured_materials_keep_their_own_settings_and_say_when_faces_move(tmp_path):
    rough, lamp = {"pbrMetallicRoughness": {"metallicFactor": 0}}, {"emissiveFactor": [1, 0, 0]}
    [note] = squares(tmp_path / "a.glb", Builder(), rough, lamp, rough).save(tmp_path / "b.glb")
    assert "groups its faces" in note
    found = [
        (each["pbrMetallicRoughness"]["metallicFactor"], each["emissiveFactor"])
        for each in materials_of(tmp_path / "b.glb")
    ]
    assert found == [(0, [0, 0, 0]), (1, [1, 0, 0])]


def elaborate(folder):
    builder = Builder()
    extensions = {
        "KHR_materials_transmission": {
            "transmissionFactor": 0.9,
            "transmissionTexture": flat(builder, 99, 0, 0),
        },
        "KHR_materials_volume": {"thicknessFactor": 0.5},
        "KHR_materials_specular": {"specularTexture": flat(builder, 0, 0, 0, 77)},
        "KHR_materials_anisotropy": {"anisotropyStrength": 1},
    }
    ramp = np.tile(np.arange(256, dtype=np.uint8)[:, None], (2, 1, 3))
    lit = {
        "pbrMetallicRoughness": {"baseColorTexture": flat(builder, 9, 9, 9)},
        "occlusionTexture": {"index": builder.texture(ramp), "texCoord": 1},
    }
    return squares(folder / "a.glb", builder, {"extensions": extensions}, lit, GLASS, scale=3)


def test_extensions_keep_their_factors_and_maps(tmp_path):
    first = elaborate(tmp_path)
    assert first.notes == ("Left out: its KHR_materials_anisotropy settings.",)
    mesh = again(first, tmp_path)
    kept = materials_of(tmp_path / "again.glb")[0]["extensions"]
    assert kept["KHR_materials_transmission"]["transmissionFactor"] == 0.9
    assert kept["KHR_materials_volume"] == {"thicknessFactor": 1.5}
    firsts = [means(mesh, kind)[0, 0] for kind in ("transmissionTexture", "specularTexture")]
    np.testing.assert_allclose(firsts, [99, 77], atol=1)
    assert "transmission" in mesh.save(tmp_path / "a.obj")[0]


def test_a_map_keeps_coordinates_of_its_own(tmp_path):
    mesh = again(elaborate(tmp_path), tmp_path).with_uv_of("occlusion")
    shade = sample_texture(mesh.material_maps["occlusion"], mesh.uv[mesh.uv_faces].mean(axis=1))[:, 0]
    np.testing.assert_allclose(shade, [1, 1, *mesh.face_centers[2:4, 1] / 3, 1, 1], atol=0.01)


def test_the_khronos_validator_finds_no_fault(tmp_path):
    again(elaborate(tmp_path), tmp_path)
    assert faults(tmp_path / "again.glb") == []


def triangles(folder, *blocks):
    """An OBJ file with a triangle for each material."""
    text = "mtllib a.mtl\nvt 0 0\n"
    for k in range(len(blocks)):
        text += f"usemtl m{k}\nv 0 0 {k}\nv 1 0 {k}\nv 0 1 {k}\nf -3/1 -2/1 -1/1\n"
    (folder / "a.obj").write_text(text)
    (folder / "a.mtl").write_text("".join(f"newmtl m{k}\n{each}\n" for k, each in enumerate(blocks)))
    return load(folder / "a.obj")


@pytest.mark.parametrize("extension", ["obj", "glb"])
def test_an_obj_keeps_its_glass_and_lamps(tmp_path, extension):
    mesh = triangles(tmp_path, "Kd 1 0 0\nd 0.4", "Tr 0.8", "Tr 1", "d 1\nTr 0.5\nKe 0 1 0")
    assert mesh.save(tmp_path / f"b.{extension}") == ()
    for each in (mesh, load(tmp_path / f"b.{extension}")):
        assert [each.finishes[k].constants for k in each.finish_numbers] == [
            {"opacity": [102] * 3},
            {"opacity": [51] * 3},
            {},
            {"emission": [0, 255, 0]},
        ]


def test_an_obj_keeps_a_cut_out_and_names_its_other_maps(tmp_path):
    write_image(tmp_path / "leaf.png", np.full((4, 4, 4), (0, 99, 0, 0), np.uint8))
    mesh = triangles(
        tmp_path, "map_Kd leaf.png\nmap_d leaf.png\nmap_Bump leaf.png\nmap_Ks a.png\nmap_Ka a.png"
    )
    assert "map_Bump, map_Ks." in mesh.notes[0]
    mesh.save(tmp_path / "b.obj")
    assert np.asarray(Image.open(tmp_path / "b_opacity.png"))[0, 0].tolist() == [0] * 4
    for each in (mesh, load(tmp_path / "b.obj")):
        assert (each.finishes[0].alpha_mode, each.material_maps["opacity"].max()) == ("MASK", 0)


def test_an_obj_with_glass_has_its_colours_in_its_materials(tmp_path):
    triangles(tmp_path, "Kd 1 0 0\nd 0.4", "Kd 0 0 1").save(tmp_path / "b.obj")
    assert load(tmp_path / "b.obj").face_colors.tolist() == [[1, 0, 0], [0, 0, 1]]


@pytest.mark.filterwarnings("error")
def test_a_palette_with_alpha_gives_its_colours_without_a_warning():
    picture, file = Image.new("P", (2, 2), 1), io.BytesIO()
    picture.putpalette([0, 0, 0, 10, 20, 30])
    picture.save(file, "PNG", transparency=bytes([200, 100]))
    assert decode_picture(file.getvalue(), "A texture", [])[0, 0].tolist() == [10, 20, 30]
