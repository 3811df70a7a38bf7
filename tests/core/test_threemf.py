import io
import zipfile

import numpy as np
import pytest
from PIL import Image

from shapelift import ShapeliftError
from shapelift.core.mesh_files import MeshFile, load
from shapelift.core.surface import SurfacePoints
from tests.shapes import sphere

CORNERS = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]]
RELATIONSHIPS = '<Relationships><Relationship Target="/3D/a%20b.model" Type="x/3dmodel"/></Relationships>'


def model(resources, build="", unit="millimeter"):
    return (
        f'<model xmlns="core" xmlns:p="production" xmlns:m="material" unit="{unit}">'
        f"<resources>{resources}</resources><build>{build}</build></model>"
    )


def solid(number, own="", first="", second=""):
    vertices = "".join('<vertex x="{}" y="{}" z="{}"/>'.format(*each) for each in CORNERS)
    return (
        f'<object id="{number}" {own}><mesh><vertices>{vertices}</vertices><triangles>'
        f'<triangle v1="0" v2="1" v3="2" {first}/><triangle v1="0" v2="1" v3="3" {second}/>'
        "</triangles></mesh></object>"
    )


def loaded(folder, root, others=None):
    with zipfile.ZipFile(folder / "a.3mf", "w") as archive:
        for name, data in ({"_rels/.rels": RELATIONSHIPS, "3D/a b.model": root} | (others or {})).items():
            archive.writestr(name, data)
    return load(folder / "a.3mf")


def test_items_and_components_are_placed_from_any_part(tmp_path):
    group = (
        '<object id="1"><components><component p:path="/3D/other.model" objectid="2" '
        'transform="-1 0 0 0 1 0 0 0 1 5 0 0"/></components></object>'
    )
    build = '<item objectid="1" transform="2 0 0 0 2 0 0 0 2 0 0 0"/>'
    build += '<item p:path="/3D/other.model" objectid="1"/>'
    content = loaded(
        tmp_path, model(group, build, "centimeter"), {"3D/Other.model": model(solid(1) + solid(2))}
    )
    assert len(content.faces) == 4
    assert content.vertices[[1, 5]].tolist() == [[80, 0, 0], [10, 0, 0]]
    assert content.face_normals[[0, 2], 2].tolist() == [1, 1]  # mirroring keeps the outside out


@pytest.mark.parametrize(
    ("name", "config", "kept"),
    [
        ("model_settings", '<object id="9"><part id="2" subtype="modifier_part"/></object>', 2),
        (
            "Slic3r_PE_model",
            '<object id="2"><volume firstid="1" lastid="1">'
            '<metadata key="volume_type" value="SupportBlocker"/></volume></object>',
            3,
        ),
    ],
)
def test_a_slicers_modifiers_are_no_part_of_the_shape(tmp_path, name, config, kept):
    root = model(solid(1) + solid(2), '<item objectid="1"/><item objectid="2"/>')
    content = loaded(tmp_path, root, {f"Metadata/{name}.config": f"<config>{config}</config>"})
    assert len(content.faces) == kept
    assert "1 modifier" in content.notes[0]


def test_a_texture_stands_beside_the_objects_own_colour(tmp_path):
    picture = io.BytesIO()
    Image.fromarray(np.array([[[255, 0, 0]] * 2, [[0, 255, 0]] * 2], np.uint8).repeat(4, axis=0)).save(
        picture, "PNG"
    )
    resources = (
        '<basematerials id="5"><base displaycolor="#000000"/><base displaycolor="#0000FFFF"/></basematerials>'
        '<m:texture2d id="6" path="/3D/t.png"/>'
        '<m:texture2dgroup id="7" texid="6"><m:tex2coord u="0.5" v="0.75"/></m:texture2dgroup>'
    )
    root = model(resources + solid(1, 'pid="5" pindex="1"', 'pid="7" p1="0"'), '<item objectid="1"/>')
    content = loaded(tmp_path, root, {"3D/t.png": picture.getvalue()})
    assert np.allclose(
        content.colors_at(SurfacePoints(np.arange(2), np.full((2, 3), 1 / 3))), [[1, 0, 0], [0, 0, 1]]
    )


@pytest.mark.parametrize("field", ["vertex_colors", "face_colors"])
def test_colours_round_trip(tmp_path, field):
    mesh = sphere()
    colors = np.random.default_rng(0).random(
        (len(mesh.vertices if field == "vertex_colors" else mesh.faces), 3)
    )
    assert MeshFile(mesh, **{field: colors}).save(tmp_path / "a.3mf") == ()
    assert np.allclose(getattr(load(tmp_path / "a.3mf"), field), colors, atol=0.5 / 255)


def test_an_object_that_contains_itself_is_refused(tmp_path):
    loop = '<object id="1"><components><component objectid="1"/></components></object>'
    with pytest.raises(ShapeliftError, match="placed objects"):
        loaded(tmp_path, model(loop, '<item objectid="1"/>'))
