import json
import shutil
import struct
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from corpora.layout import CACHE
from shapelift import ShapeliftError, face
from shapelift.core.mesh_files import read_mesh
from tests.face.heads import fitted, toy_model


def toy_head():
    return face.make_head(toy_model(), [1, -1], [0.5], texture_size=16).with_expression({"smile": 0.5})


@pytest.mark.parametrize("saved_now", [True, False], ids=["round trip", "version 1"])
def test_a_fit_opens_again_without_its_model(tmp_path, saved_now):
    head, file = toy_head(), tmp_path / "fit.safetensors"
    head.save(file)
    again = face.load_head(file if saved_now else Path(__file__).parent / "samples" / "fit-v1.safetensors")
    np.testing.assert_allclose(again.posed().vertices, head.posed().vertices, atol=1e-3)
    np.testing.assert_allclose(again.texture, head.texture, atol=1)
    assert again.views[0].controls == {"smile_L": 0.5, "smile_R": 0.5}
    assert again.views[0].camera.size == (512, 512) and again.views[0].light.elevation == 20


def test_a_reopened_fit_renders_the_same(tmp_path):
    head = fitted()[2]
    head.save(tmp_path / "fit.safetensors")
    again = face.load_head(tmp_path / "fit.safetensors", head.model)
    pictures = [face.render(each, each.views[0].camera, each.views[0].light) for each in (head, again)]
    np.testing.assert_array_equal(*pictures)
    with pytest.raises(ShapeliftError, match="another model"):
        face.load_head(tmp_path / "fit.safetensors", toy_model())


@pytest.mark.parametrize("extension", ["obj", "ply"])
def test_plain_meshes_hold_the_expression_in_millimetres(tmp_path, extension):
    head = toy_head()
    head.save(tmp_path / f"my head.{extension}")
    content = read_mesh(tmp_path / f"my head.{extension}", texture=True)
    np.testing.assert_allclose(content.mesh.vertices, head.posed().vertices, atol=1e-4)
    assert (content.texture if extension == "obj" else content.vertex_colors) is not None


@pytest.mark.parametrize("extension", ["glb", "obj", "ply"])
def test_a_mesh_file_can_be_drawn_too(tmp_path, extension):
    head = toy_head().with_expression({})
    head.save(tmp_path / f"head.{extension}")
    again, camera = face.load_head(tmp_path / f"head.{extension}"), head.portrait_camera(64)
    assert np.abs(face.render(again, camera).astype(int) - face.render(head, camera)).mean() < 1.5


def test_glb_is_neutral_in_metres_with_the_expression_as_weights(tmp_path):
    head = toy_head()
    head.save(tmp_path / "head.glb")
    content = (tmp_path / "head.glb").read_bytes()
    mesh = json.loads(content[20 : 20 + struct.unpack_from("<I", content, 12)[0]])["meshes"][0]
    base = read_mesh(tmp_path / "head.glb").mesh.vertices * 1000
    targets = zip(mesh["extras"]["targetNames"], mesh["weights"], strict=True)
    shown = base + sum(weight * head.expression_offsets[name] for name, weight in targets)
    np.testing.assert_allclose(shown, head.posed().vertices, atol=1e-3)


@pytest.mark.parametrize("controls", [True, False])
def test_khronos_validator_finds_no_fault(tmp_path, controls):
    package = CACHE / "npm" / "node_modules" / "gltf-validator"
    if not (package.is_dir() and shutil.which("node")):
        pytest.skip("needs: npm install --prefix .cache/npm gltf-validator")
    head = fitted()[2]
    (head if controls else replace(head, model=replace(head.model, controls={}))).save(tmp_path / "head.glb")
    script = """const [, tool, file] = process.argv;
        require(tool).validateBytes(new Uint8Array(require("fs").readFileSync(file)))
            .then(report => console.log(JSON.stringify(report.issues)))"""
    issues = json.loads(subprocess.check_output(["node", "-e", script, package, tmp_path / "head.glb"]))
    assert issues["numErrors"] == issues["numWarnings"] == 0, issues["messages"][:3]
