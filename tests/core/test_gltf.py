import json

import numpy as np
import pytest

from shapelift import ShapeliftError
from shapelift.core.mesh_files import load
from shapelift.core.mesh_files.gltf.builder import Builder

SQUARE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], float)


def saved(path, builder, attributes, nodes=({"mesh": 0},), **document):
    meshes = [{"primitives": [{"attributes": attributes, "mode": 6}]}]
    path.write_bytes(builder.pack({"nodes": nodes, "meshes": meshes, **document}, path.suffix == ".glb"))
    return path


def test_a_quantised_fan(tmp_path):
    builder = Builder()
    position = builder.vectors(SQUARE * 65535, "u2")
    builder.tables["accessors"][position]["normalized"] = True
    mesh = load(saved(tmp_path / "a.glb", builder, {"POSITION": position}))
    assert (mesh.vertices.tolist(), mesh.faces.tolist()) == (SQUARE.tolist(), [[0, 1, 2], [0, 2, 3]])


def test_sparse_positions_in_an_external_buffer(tmp_path):
    builder, corners = Builder(), np.vstack([SQUARE, np.zeros((3, 3))])
    path = saved(tmp_path / "a.gltf", builder, {"POSITION": builder.offsets(corners)})
    document = json.loads(path.read_text())
    document["buffers"][0]["uri"] = "my%20data.bin"
    path.write_text(json.dumps(document))
    with pytest.raises(ShapeliftError, match=r"needs my data\.bin"):
        load(path)
    (tmp_path / "my data.bin").write_bytes(builder.data)
    assert load(path).vertices.tolist() == corners.tolist()


def test_a_skinned_mesh_follows_its_joints_and_not_its_node(tmp_path):
    builder, first = Builder(), np.eye(4)[[0] * 4]
    attributes = {"POSITION": builder.vectors(SQUARE), "WEIGHTS_0": builder.vectors(first)}
    attributes["JOINTS_0"] = builder.vectors(0 * first, "u1")
    nodes = [{"mesh": 0, "skin": 0, "scale": [9, 9, 9]}, {"rotation": [0, 0, 0.5**0.5, 0.5**0.5]}]
    mesh = load(saved(tmp_path / "a.glb", builder, attributes, nodes, skins=[{"joints": [1]}]))
    assert np.allclose(mesh.vertices, SQUARE[:, [1, 0, 2]] * (-1, 1, 1))


def test_meshopt_is_refused_by_name(tmp_path):
    path = saved(tmp_path / "a.glb", Builder(), {}, extensionsRequired=["EXT_meshopt_compression"])
    with pytest.raises(ShapeliftError, match="compressed with meshopt"):
        load(path)
