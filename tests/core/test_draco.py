import subprocess
import sys

import DracoPy
import numpy as np
import pytest

from shapelift import ShapeliftError
from shapelift.core.limits import MAX_FACES
from shapelift.core.mesh_files import load
from shapelift.core.mesh_files.gltf.builder import Builder
from tests.shapes import sphere

DRACO = "KHR_draco_mesh_compression"
BALL = sphere(1)
POINTS, COUNT = BALL.vertices.astype("f4"), len(BALL.vertices)


def primitive(builder, arrays, normalized=(), compress=True, fallback=False, **options):
    """The ball with `arrays` on its vertices. Their unique ids run against their order in the stream."""
    arrays = {"POSITION": POINTS, **arrays}
    attributes = {name: builder.vectors(values, values.dtype.str[1:]) for name, values in arrays.items()}
    entry = {"attributes": attributes, "indices": builder.indices(BALL.faces)}
    for name in normalized:
        builder.tables["accessors"][attributes[name]]["normalized"] = True
    if not compress:
        return entry
    points = arrays.pop("POSITION")
    ids = {name: 20 - k for k, name in enumerate(arrays)}
    # DracoPy encodes no signed integers, so they go in unsigned and the stream's header is corrected.
    given = {ids[name]: a.view(a.dtype.str.replace("i", "u")) for name, a in arrays.items()}
    options = {"preserve_order": True, "quantization_bits": 24, **options}
    flagged = options.pop("flagged", False)
    stream = DracoPy.encode(points, BALL.faces, generic_attributes=given, **options)
    for name, values in arrays.items():
        kind = {"u1": 2, "u2": 4, "i2": 4, "f4": 9}[values.dtype.str[1:]]
        header = bytes([4, kind, values.shape[1], 0, ids[name]])
        flags = [kind - (values.dtype.kind == "i"), values.shape[1], flagged and name in normalized]
        assert stream.count(header) == 1
        stream = stream.replace(header, bytes([4, *flags, ids[name]]))
    ids["POSITION"] = DracoPy.decode(stream).get_attribute_by_type(0)["unique_id"]
    for index in () if fallback else (*attributes.values(), entry["indices"]):
        del builder.tables["accessors"][index]["bufferView"]
    return entry | {"extensions": {DRACO: {"bufferView": builder.view(stream), "attributes": ids}}}


def saved(path, builder, *primitives, required=(DRACO,), **document):
    document = {"nodes": [{"mesh": 0}], "meshes": [{"primitives": primitives}], **document}
    path.write_bytes(builder.pack(document | {"extensionsRequired": required}, path.suffix == ".glb"))
    return path


@pytest.mark.parametrize(("extension", "flagged"), [("glb", False), ("gltf", True)])
def test_every_kind_of_attribute_reads_as_it_does_uncompressed(tmp_path, extension, flagged):
    rng = np.random.default_rng(0)
    arrays = {
        "NORMAL": (POINTS * 32767).astype("i2"),
        "TEXCOORD_0": rng.random((COUNT, 2), "f4"),
        "TEXCOORD_1": rng.integers(0, 65536, (COUNT, 2), "u2"),
        "COLOR_0": rng.integers(0, 256, (COUNT, 4), "u1"),
        "JOINTS_0": rng.integers(0, 2, (COUNT, 4), "u2"),
        "WEIGHTS_0": rng.random((COUNT, 4), "f4"),
        "_LABEL": rng.integers(-1, 2, (COUNT, 1), "i2"),
        "_FLOW": rng.integers(-32767, 32768, (COUNT, 2), "i2"),
    }
    normalized, picture = ("NORMAL", "TEXCOORD_1", "COLOR_0", "_FLOW"), np.full((4, 4, 3), 200, np.uint8)

    def loaded(compress):
        builder = Builder()
        entry = primitive(builder, arrays, normalized, compress, flagged=flagged)
        entry["attributes"]["_BESIDE"] = builder.vectors(np.arange(COUNT))
        entry |= {"material": 0, "targets": [{"POSITION": builder.vectors(POINTS)}]}
        second = {"index": builder.texture(picture), "texCoord": 1}
        builder.add("materials", pbrMetallicRoughness={"baseColorTexture": second}, normalTexture=second)
        nodes = [{"mesh": 0, "skin": 0}, {"translation": [1, 2, 3]}, {"scale": [2, 2, 2]}]
        scene = {"nodes": nodes, "skins": [{"joints": [1, 2]}], "required": [DRACO] * compress}
        return load(saved(tmp_path / f"a.{extension}", builder, entry, **scene))

    mesh, plain = loaded(True), loaded(False)
    for name in ("vertices", "faces", "uv", "vertex_colors", "shading_normals"):
        np.testing.assert_allclose(getattr(mesh, name), getattr(plain, name), atol=1e-5, strict=True)
    for name in ("LABEL", "FLOW", "BESIDE"):
        np.testing.assert_array_equal(
            mesh.vertex_properties[name], plain.vertex_properties[name], strict=True
        )
    assert mesh.notes == plain.notes == ("Left out: its morph targets, skins.",)


@pytest.mark.parametrize("form", ["triangles", "strip", "no indices", "not declared"])
def test_the_stream_gives_the_triangles(tmp_path, form):
    builder = Builder()
    entry = primitive(builder, {"_AT": POINTS}, preserve_order=False, compression_level=7)
    entry["mode"] = 5 if form == "strip" else 4
    if form == "no indices":
        del entry["indices"]
    mesh = load(saved(tmp_path / "a.glb", builder, entry, required=[DRACO] * (form != "not declared")))
    assert len(mesh.faces) == len(BALL.faces)
    assert np.linalg.det(mesh.vertices[mesh.faces]).sum() == pytest.approx(
        np.linalg.det(BALL.vertices[BALL.faces]).sum(), rel=1e-5
    )
    np.testing.assert_allclose(mesh.vertex_properties["AT"], mesh.vertices, atol=1e-5)


def test_primitives_that_share_accessors_keep_their_own_values(tmp_path):
    builder = Builder()
    first, second = (primitive(builder, {"POSITION": POINTS + shift}) for shift in (0, 3))
    second |= {"attributes": first["attributes"], "indices": first["indices"]}
    third = primitive(builder, {"POSITION": POINTS + 6}, compress=False)
    mesh = load(saved(tmp_path / "a.glb", builder, first, second, third))
    np.testing.assert_allclose(mesh.vertices, np.vstack([POINTS, POINTS + 3, POINTS + 6]), atol=1e-5)


def test_an_uncompressed_fallback_is_read_without_the_decoder(tmp_path):
    builder = Builder()
    entry = primitive(builder, {}, fallback=True, quantization_bits=4)
    path = saved(tmp_path / "a.glb", builder, entry, required=[])
    assert load(path).vertices.tolist() == POINTS.tolist()
    script = "import sys, shapelift; shapelift.mesh.load(sys.argv[1]); print('DracoPy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True).strip() == "False"


@pytest.mark.parametrize("kept", [0, 0.02, 0.3, 0.9])
def test_a_stream_that_ends_early_is_named(tmp_path, kept):
    builder = Builder()
    entry = primitive(builder, {}, preserve_order=False)
    view = builder.tables["bufferViews"][-1]
    view["byteLength"] = int(kept * view["byteLength"])
    with pytest.raises(ShapeliftError, match=r"a\.glb: cannot be read .*its Draco data is damaged"):
        load(saved(tmp_path / "a.glb", builder, entry))


def test_an_attribute_that_the_stream_lacks_is_named(tmp_path):
    builder = Builder()
    entry = primitive(builder, {})
    entry["extensions"][DRACO]["attributes"]["POSITION"] = 7
    with pytest.raises(ShapeliftError, match=r"a\.glb: .*lacks attribute 7"):
        load(saved(tmp_path / "a.glb", builder, entry))


@pytest.mark.parametrize("counted", ["faces", "values"])
def test_limits_are_checked_before_decoding(tmp_path, monkeypatch, counted):
    builder = Builder()
    entry = primitive(builder, {})
    index = entry["indices"] if counted == "faces" else entry["attributes"]["POSITION"]
    builder.tables["accessors"][index]["count"] = 3 * MAX_FACES + 3
    monkeypatch.setattr(DracoPy, "decode", lambda _: pytest.fail("decoded"))
    with pytest.raises(ShapeliftError, match=rf"a\.glb: .* {counted} .*over the limit"):
        load(saved(tmp_path / "a.glb", builder, entry))
