import numpy as np
import pytest
import torch

from shapelift.core import inference
from shapelift.core.checkpoints import save_checkpoint
from shapelift.core.errors import ShapeliftError
from shapelift.core.inference import NumpyLayers, load_network
from shapelift.core.onnx_inference import compiled
from shapelift.core.trainable import Trainable


def every_layer(layers, image, links):
    fine = layers.relu(layers.conv("stem", inference.space_to_depth(image), 8, size=5))
    coarse = inference.residual_block(layers, "block", layers.conv("down", fine, 8, stride=2), dilation=2)
    spread = inference.depth_to_space(layers.conv("spread", coarse, 16, size=1))
    both = layers.concatenate([fine + layers.upsample(coarse), spread])
    points = layers.soft_argmax(layers.linear("heat", both, 5) * 9)
    rows = layers.layer_norm(layers.sample(both, points).reshape(-1, 12)) + layers.table("shift", 12)
    pooled = layers.gather(layers.scatter_sum(layers.dropout(rows, 0.5), links, 4), links)
    return points, inference.perceptron(layers, "head", pooled, (7, 2))


@pytest.fixture
def inputs():
    rng = np.random.default_rng(0)
    return rng.normal(size=(3, 24, 40, 3)).astype(np.float32), rng.integers(4, size=15)


@pytest.fixture
def trained(inputs):
    torch.manual_seed(0)
    tensors = [torch.tensor(each) for each in inputs]
    network = Trainable(every_layer, *tensors)
    network.train()(*tensors)  # moves the normalisations' statistics
    return network.eval(), tensors


@pytest.mark.parametrize("band", [1, 20_000, 1 << 20])
def test_numpy_computes_what_torch_trained(trained, inputs, band, monkeypatch):
    monkeypatch.setattr(inference, "_BAND_FLOATS", band)
    network, tensors = trained
    found = every_layer(NumpyLayers(network.folded(torch.float32)), *inputs)
    for ours, theirs in zip(found, network(*tensors), strict=True):
        assert ours.dtype == np.float32
        np.testing.assert_allclose(ours, theirs.detach(), atol=1e-5)


@pytest.mark.parametrize("causal", [False, True])
def test_numpy_attends_as_the_fused_kernel_does(causal):
    query, key, value = parts = torch.randn(3, 2, 4, 7, 8)
    present = None if causal else torch.arange(7) < torch.tensor([[7], [4]])
    fused = Trainable(lambda _: None).attention(query, key, value, present, causal)
    ours = NumpyLayers({}).attention(*parts.numpy(), None if causal else present.numpy(), causal)
    np.testing.assert_allclose(ours, fused, atol=1e-5)


def convolutions(layers, image):
    fine = layers.relu(layers.conv("stem", image, 8, size=5))
    coarse = inference.residual_block(layers, "block", layers.conv("down", fine, 8, stride=2), dilation=2)
    return layers.linear("out", fine + layers.upsample(coarse), 3), coarse


def test_onnx_runtime_computes_what_numpy_does(inputs):
    weights = NumpyLayers(Trainable(convolutions, torch.tensor(inputs[0])).eval().folded(torch.float32))
    for image in (inputs[0], inputs[0][:1, :10, 4:]):
        found = compiled(convolutions, weights, 3)(image)
        for ours, theirs in zip(found, convolutions(weights, image), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_weights_are_read_once_and_checked(tmp_path):
    path = tmp_path / "net.safetensors"
    save_checkpoint(path, "net", 1, {"w": np.ones((2, 3), np.float16)}, {"width": 3})
    layers = load_network(path, "net", 1)
    assert layers is load_network(path, "net", 1)
    assert layers.info == {"width": 3}
    with pytest.raises(ShapeliftError, match=r"net\.safetensors.*do not fit"):
        layers.table("w", 3, 2)
