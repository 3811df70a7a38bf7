from functools import partial

import numpy as np
import pytest
import torch

from shapelift.core.inference import NumpyLayers
from shapelift.core.trainable import Trainable
from shapelift.face.landmarks import networks

NETWORKS = [
    networks.detector,
    partial(networks.locator, count=7),
    partial(networks.refiner, part=networks.MOUTH_PART),
    networks.segmenter,
]


@pytest.mark.parametrize("network", NETWORKS)
def test_numpy_runs_what_torch_trains(network):
    torch.manual_seed(0)
    pictures = torch.randn(2, 64, 64, 3)
    trainable = Trainable(network, pictures)
    with torch.no_grad():
        trainable.train()(3 * pictures + 1)  # moves the normalisations' statistics
        expected = trainable.eval()(pictures)
    found = network(NumpyLayers(trainable.folded()), pictures.numpy())
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=5e-3)


def test_a_sharp_heat_map_gives_the_middle_of_its_cell():
    logits = np.zeros((1, 4, 4, 1), np.float32)
    logits[0, 0, 3] = 100
    np.testing.assert_allclose(NumpyLayers({}).soft_argmax(logits), [[[0.75, -0.75]]], atol=1e-6)
