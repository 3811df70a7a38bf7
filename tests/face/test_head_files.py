import json
import shutil
import struct
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import KDTree

from harness.gltf_validator import faults
from shapelift import ShapeliftError, face
from shapelift.core.mesh_files import load, read_mesh
from shapelift.face.head import gltf
from shapelift.face.model.controls import ARKIT
from tests.face.heads import fitted, hairy, toy_model

SAMPLES = Path(__file__).parent / "samples"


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


def test_version_1_names_of_the_embedded_controls_become_arkits():
    head, model = (
        face.load_head(SAMPLES / "fit-v1-sided.safetensors"),
        face.load_model(SAMPLES / "model-v1-sided.safetensors"),
    )
    assert tuple(head.views[0].controls) == tuple(head.model.controls) == tuple(model.controls) == ARKIT
    used = {name: weight for name, weight in head.views[0].controls.items() if weight}
    assert used == pytest.approx({"mouthSmileLeft": 0.5, "browInnerUp": 0.4})
    directions = np.array([(np.cos(k), np.sin(k)) for k in (45, 2, 3)])  # as the samples were written
    posed = toy_model().vertices([1, -1], (0.5, 0.6, 0.2) @ directions)
    np.testing.assert_allclose(head.posed().vertices, posed, atol=1e-3)
    np.testing.assert_allclose(model.controls["browInnerUp"], directions[1:].sum(axis=0), atol=1e-6)


def test_a_fit_by_the_embedded_model_takes_attributes_without_it(tmp_path):
    head = hairy()
    head.save(tmp_path / "fit.safetensors")
    older = [
        face.with_attribute(each, "age", 30) for each in (head, face.load_head(tmp_path / "fit.safetensors"))
    ]
    np.testing.assert_array_equal(*(each.surface().vertices for each in older))


def test_a_fit_by_an_earlier_embedded_model_does_too(tmp_path):
    model = face.load_model()
    earlier = replace(model, mean=replace(model.mean, vertices=model.mean.vertices + 0.5), rig=None)
    face.make_head(earlier, texture_size=None).save(tmp_path / "fit.safetensors")
    heads = face.load_head(tmp_path / "fit.safetensors", model), face.make_head(texture_size=None)
    moves = [
        face.with_attribute(each, "fullness", 1).neutral.vertices - each.neutral.vertices for each in heads
    ]
    assert np.abs(moves[0] - moves[1]).mean() < 0.15 * np.abs(moves[1]).mean()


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
    content = load(tmp_path / f"my head.{extension}")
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
    head, weights = hairy(), np.random.default_rng(0).random((2, 52))
    take = gltf.Animation(np.array([0, 0.5]), weights, np.array([np.eye(3)] * 2), np.ones((2, 3)))
    plain = replace(head, model=replace(head.model, controls={}, rig=None))
    (tmp_path / "head.glb").write_bytes(gltf.encode(head, take) if controls else gltf.encode(plain))
    assert faults(tmp_path / "head.glb") == []


_POSING = """
import bpy, json, sys
import numpy as np
from bpy_extras.object_utils import world_to_camera_view
np.bool = bool  # for the importer of Debian's Blender
bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.ops.import_scene.gltf(filepath=sys.argv[-2])
scene, mesh = bpy.context.scene, bpy.data.objects["face"]
rig = next(each for each in scene.objects if each.type == "ARMATURE")
camera = next(each for each in scene.objects if each.type == "CAMERA")
def posed():
    bpy.context.view_layer.update()
    shown = mesh.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return [mesh.matrix_world @ each.co for each in shown.data.vertices]
scene.render.resolution_x = scene.render.resolution_y = 100
found = {"materials": [each.name for each in mesh.data.materials]}
found["bones"] = [each.name for each in rig.pose.bones]
found["keys"] = [each.name for each in mesh.data.shape_keys.key_blocks]
found["tip"] = list(world_to_camera_view(scene, camera, min(posed(), key=lambda point: point.y)))[:2]
found["photo"] = np.array(posed()).tolist()
rig.pose.bones["head"].rotation_mode = "XYZ"
rig.pose.bones["head"].rotation_euler = (0.5, 0, 0)
found["turned"] = np.array(posed()).tolist()
json.dump(found, open(sys.argv[-1], "w"))
"""


@pytest.mark.skipif(not shutil.which("blender"), reason="needs Blender")
def test_blender_poses_it_and_sees_it_as_the_photo_did(tmp_path):
    head, files = hairy().with_expression({"jawOpen": 0.6}), [tmp_path / "head.glb", tmp_path / "found.json"]
    head.save(files[0])
    subprocess.run(
        ["blender", "-b", "--python-exit-code", "1", "--python-expr", _POSING, "--", *files], check=True
    )
    found = json.loads(files[1].read_text())
    assert found["materials"] == ["skin", "eyes", "mouth", "hair"] and tuple(found["keys"][1:]) == ARKIT
    assert {"neck", "head", "jaw", "eyeLeft", "eyeRight"} < set(found["bones"])
    photo, turned = (
        np.array(found[name])[:, [0, 2, 1]] * (1000, 1000, -1000) for name in ("photo", "turned")
    )
    ours, camera = head.surface().vertices, head.views[0].camera
    assert KDTree(ours).query(photo)[0].max() < 0.05
    tip = camera.project(ours[[ours[:, 2].argmax()]])[0] / camera.size
    assert (tip[0], 1 - tip[1]) == pytest.approx(found["tip"], abs=0.003)
    moves = np.linalg.norm(turned - photo, axis=1)
    assert moves[photo[:, 1] > 120].min() > 20 and moves[photo[:, 1] < -160].max() < 1
