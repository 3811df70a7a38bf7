import json
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from shapelift import Mesh, ShapeliftError, mesh
from shapelift.core.checkpoints import load_checkpoint, save_checkpoint
from shapelift.core.networks import weights_of
from shapelift.mesh import nn
from shapelift.mesh.learning.network import Network
from shapelift.mesh.learning.numpy_network import NumpyNetwork
from shapelift.mesh.learning.surfaces import Surface
from shapelift.mesh.nn.compact import COMPACT
from tests.labelled_shapes import pebble

SAMPLE = Path(__file__).with_name("model-v1.safetensors")
"""The two-block network with all features, trained on `write_classification_set`."""


def test_a_version_1_model_still_predicts():
    model = mesh.load_model(SAMPLE)
    labels = [mesh.predict(model, pebble(70, stretch)).label for stretch in ((1, 4, 1), (3, 1, 3))]
    assert labels == ["rod", "flat disc"]


def test_networks_keep_the_sizes_that_saved_models_rely_on():
    sizes = {name: sum(p.numel() for p in make(13, 8, 3).parameters()) for name, make in nn.NETWORKS.items()}
    assert sizes == {
        "compact-classifier": 464664,
        "compact-segmenter": 394328,
        "small-segmenter": 101656,
        "hypercolumn-segmenter": 501976,
        "authors-classifier": 339176,
        "two-block": 10440,
        "unet": 869000,
        "deeplab": 10725224,
        "deeplab-resnet50": 21137512,
    }


def test_a_saved_model_predicts_the_same(segmentation_run):
    folder, training = segmentation_run
    before, after = (mesh.predict(model, pebble(60)) for model in (training.model, folder / "run"))
    np.testing.assert_array_equal(before.probabilities, after.probabilities)


@pytest.mark.parametrize("numbers", [False, True])
@pytest.mark.parametrize("preset", COMPACT)
def test_numpy_answers_as_pytorch_does(preset, numbers):
    task = "regression" if numbers else "classification" if "classifier" in preset else "segmentation"
    settings = mesh.Settings(task=task, preset=preset, depth=2)
    torch.manual_seed(0)
    network = Network(settings, 5, 3).eval()
    for statistic in network.buffers():
        statistic.copy_(0.5 + torch.rand(statistic.shape))
    ball = pebble(0)
    surface = Surface.of(mesh.remesh(Mesh(ball.vertices, ball.faces[1:]), 65, 2))
    values = np.random.default_rng(0).normal(1, 4, (len(surface.faces), 5)).astype(np.float32)
    found = NumpyNetwork(settings, 5, 3, weights_of(network)).answer(values, surface, True)
    for ours, expected in zip(found, network.answer(values, surface, True), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-5 * np.abs(expected).max())


def test_predicting_and_measuring_leave_torch_unloaded(segmentation_run):
    script = """import sys; from shapelift import mesh
found = mesh.predict(sys.argv[1] + "/run", sys.argv[2]); found.preview(); found.suggest()
mesh.evaluate(sys.argv[1] + "/run", sys.argv[1] + "/data", jobs=1); sys.exit("torch" in sys.modules)"""
    folder = segmentation_run[0]
    subprocess.run([sys.executable, "-c", script, folder, min(folder.glob("data/**/*.obj"))], check=True)


def test_weights_of_another_size_are_refused_on_loading(segmentation_run, tmp_path):
    replace(segmentation_run[1].model, classes=list(range(9))).save(tmp_path / "model.safetensors")
    with pytest.raises(ShapeliftError, match=r"model\.safetensors: the weights do not fit"):
        mesh.load_model(tmp_path)


def test_a_cut_off_model_is_named(tmp_path):
    (tmp_path / "cut.safetensors").write_bytes(SAMPLE.read_bytes()[:-100])
    with pytest.raises(ShapeliftError, match=r"cut\.safetensors: cannot be read"):
        mesh.load_model(tmp_path / "cut.safetensors")


@given(data=st.data())
def test_damaged_settings_give_a_prediction_or_our_error(tmp_path, data):
    saved = load_checkpoint(SAMPLE, "mesh-model", 1)
    settings = saved.info["settings"]
    wrong = json.loads(data.draw(st.sampled_from(["null", "-1", "1e99", "2.5", '"x"', "[]", "{}", "true"])))
    settings[data.draw(st.sampled_from(sorted(settings)))] = wrong
    save_checkpoint(tmp_path / "model.safetensors", "mesh-model", 1, saved.arrays, saved.info)
    with suppress(ShapeliftError):
        assert mesh.predict(tmp_path, pebble(0), votes=1).label in saved.info["classes"]
