"""How far a segmenter's answers are smoothed."""

import numpy as np
import torch

from shapelift.mesh.learning.dataset import MeshDataset
from shapelift.mesh.learning.network import Network
from shapelift.mesh.learning.propagation import smoothed
from shapelift.mesh.learning.settings import FEW_MESHES, SEGMENTATION
from shapelift.mesh.nn.tensor import MeshTensor

_REACHES = (0.0, 0.04, 0.08, 0.16)
_MOST_LOSS = 0.03  # of any one part's labelled faces


def suitable_smoothing(network: Network, train: MeshDataset) -> float:
    """The greatest reach that spares every part of the training meshes.

    A network that saw few meshes leaves blotches on new ones. One that saw many gains nothing by smoothing.
    """
    if train.settings.task != SEGMENTATION or len(train.prepared) >= FEW_MESHES:
        return 0.0
    count, device = len(train.classes), network.standardize.mean.device
    right, total = np.zeros((len(_REACHES), count)), np.zeros(count)
    for each in train.prepared:
        sample, surface = train.of([each], augment=False).sample(0, 0), each.variants[0].surface()
        with torch.no_grad():
            scores = network(sample.faces.to(device))
        chances = (scores.values if isinstance(scores, MeshTensor) else scores).softmax(1).cpu().numpy()
        known = sample.targets.numpy() >= 0
        targets, weights = sample.targets.numpy()[known], sample.weights.numpy()[known]
        total += np.bincount(targets, weights, count)
        for row, reach in zip(right, _REACHES, strict=True):
            labels = smoothed(surface, chances, reach).argmax(axis=1)[known]
            row += np.bincount(targets, weights * (labels == targets), count)
    return max(np.compress((right[0] - right <= _MOST_LOSS * total).all(axis=1), _REACHES).tolist())
