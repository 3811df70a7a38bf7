"""The teacher: a probe on DINOv2's features (Oquab et al. 2023), trained on the rules' labels.

It is too small to learn their mistakes, so it corrects them, and fills in what they leave open.
"""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from scipy import ndimage
from torch import Tensor, nn
from torch.nn import functional

from shapelift.core.inference import Array, Layers, depth_to_space
from shapelift.core.networks import has_fast_bfloat16
from shapelift.core.progress import track
from shapelift.core.trainable import Trainable
from shapelift.core.training import Schedule, Step, train
from shapelift.face.landmarks import Mask
from training.landmarker.examples import UNKNOWN, Example
from training.segmenter.heads import SIDE, brightened
from training.segmenter.rules import HAND

BACKBONE = "facebook/dinov2-small"
_INPUT, _PATCHES, _CELLS = 224, 16, 4  # pixels; patches across them; and labels across a patch
_MEAN, _SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_CLASS_WEIGHTS = (0.7, 1.0, 1.1, 1.4, 3.0)  # the rules miss many hands, and call them skin
_RULES_ODDS = 1.3  # in logarithms: they know the edges better than the probe does
_SURE, _MOST_UNSURE, _DARK = 0.6, 0.15, 45
_LEAST_HAND_SCORE, _RIDGE = 0.7, 0.1


def patch_features(pictures: np.ndarray) -> np.ndarray:
    """(N, 16, 16, 384) float16 of (N, S, S, 3) uint8 pictures."""
    from transformers import Dinov2Model

    dtype = torch.bfloat16 if has_fast_bfloat16(torch.device("cpu")) else torch.float32
    backbone, features = Dinov2Model.from_pretrained(BACKBONE).eval().to(dtype), []
    for start in track(range(0, len(pictures), 8), "Reading features"):
        batch = (torch.tensor(pictures[start : start + 8]) / 255 - torch.tensor(_MEAN)) / torch.tensor(
            _SPREAD
        )
        with torch.inference_mode():
            tokens = backbone(functional.interpolate(batch.movedim(3, 1), _INPUT, mode="bicubic").to(dtype))
        features.append(tokens.last_hidden_state[:, 1:].unflatten(1, (_PATCHES, _PATCHES)).half().numpy())
    return np.concatenate(features)


def probe(layers: Layers, features: Array) -> Array:
    x = layers.conv("in", layers.dropout(features, 0.1), 48, size=1) + layers.table(
        "place", _PATCHES, _PATCHES, 48
    )
    x = layers.relu(layers.conv("mix", layers.relu(x), 64))
    return depth_to_space(layers.linear("out", x, _CELLS**2 * (HAND + 1)), _CELLS)


def probe_logits(features: np.ndarray, classes: np.ndarray, folder: Path, device: str) -> np.ndarray:
    """(N, 64, 64, 5) float16 from a probe trained on these features and their (N, S, S) classes."""
    torch.manual_seed(0)
    stride = SIDE // (_PATCHES * _CELLS)
    inputs, targets = torch.from_numpy(features), torch.tensor(classes[:, 1::stride, 1::stride])
    network, has_hand = (
        Trainable(probe, inputs[:1].float()),
        np.flatnonzero((classes == HAND).any(axis=(1, 2))),
    )

    def loss_of(module: nn.Module, step: Step) -> Tensor:
        rows = step.share(np.r_[step.rng.integers(len(inputs), size=21), step.rng.choice(has_hand, 3)])
        logits = module(inputs[rows].to(step.device, torch.float32)).float().flatten(0, 2)
        wanted = targets[rows].to(step.device, torch.long).flatten()
        return functional.cross_entropy(
            logits, wanted, logits.new_tensor(_CLASS_WEIGHTS), ignore_index=UNKNOWN
        )

    schedule = Schedule(700, 6e-3, 0.1, reports=5, bfloat16=True)
    train(network, loss_of, schedule, folder=folder, resume=True, device=device, task="probe")
    with torch.no_grad():
        return torch.cat([network.cpu()(part.float()).half() for part in inputs.split(64)]).numpy()


def corrected(head: Example, ruled: np.ndarray, logits: np.ndarray, person: np.ndarray) -> np.ndarray:
    """(S, S) classes from those of the rules, the probe's logits and the uint8 matte of the person."""
    planes = np.array(
        [
            Image.fromarray(plane).resize((SIDE, SIDE), Image.Resampling.BILINEAR)
            for plane in np.float32(np.moveaxis(logits, 2, 0))
        ]
    )
    planes += _RULES_ODDS * np.equal.outer(np.arange(HAND + 1), ruled)
    odds = np.exp(planes - planes.max(axis=0))
    classes = np.uint8(planes.argmax(axis=0))
    parts = ndimage.label(np.isin(classes, (Mask.SKIN, Mask.HAIR, Mask.OCCLUDER, HAND)))[0]
    apart = (parts != parts[SIDE // 2, SIDE // 2]) & (classes != HAND)  # other people
    classes[odds.sum(axis=0) > 1 / _SURE] = UNKNOWN
    # Both teachers take dark backdrops for hair. People pasted on dark backdrops teach that case instead.
    dark = ndimage.uniform_filter(brightened(head).max(axis=2), 5) < _DARK
    is_unsure = (classes == UNKNOWN).sum() > _MOST_UNSURE * (parts == parts[SIDE // 2, SIDE // 2]).sum()
    classes[(classes == Mask.HAIR) & dark & ((person < 230) | is_unsure)] = UNKNOWN
    classes[apart & (parts > 0) | (head.levels[0][..., 3] == 0)] = Mask.BACKGROUND
    return classes


def real_hands(features: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """(N,) which of MediaPipe's (N, S, S) masks show a hand. Two in three show an ear, a neck or a cheek.

    Those are like any other patch, so a linear discriminant tells the hands from them.
    """
    rows, side = np.flatnonzero(masks.any(axis=(1, 2))), SIDE // _PATCHES
    shares = masks[rows].reshape(-1, _PATCHES, side, _PATCHES, side).mean(axis=(2, 4))
    found = np.einsum("nyx,nyxc->nc", shares, np.float32(features[rows])) / shares.sum(axis=(1, 2))[:, None]
    patches = np.float32(features[::8]).reshape(-1, features.shape[-1])
    spread, found = np.cov(patches.T), found - patches.mean(axis=0)
    precision = np.linalg.inv(spread + 0.1 * spread.diagonal().mean() * np.eye(len(spread)))
    scores = np.ones(len(rows))
    for _ in range(3):
        usual = found[scores > 0.5].mean(axis=0)
        scores = found @ precision @ usual / (usual @ precision @ usual)
    return np.isin(np.arange(len(masks)), rows[scores > _LEAST_HAND_SCORE])


def studio_tones(features: np.ndarray, studio: np.ndarray, colors: np.ndarray) -> np.ndarray:
    """(N, 3) logarithms of the colour that each face's skin would have in a studio's light.

    A ridge regression on the features over the face, from those of M `studio` pictures and their (M, 3)
    colours. Unless some of these are relit, it takes a dim photo for dark skin.
    """
    inputs, known = (each[:, 6:11, 6:10].mean(axis=(1, 2), dtype=np.float32) for each in (features, studio))
    inputs, known = ((each - known.mean(axis=0)) / inputs.std(axis=0).mean() for each in (inputs, known))
    logs, normal = np.log(colors / 255), known.T @ known + _RIDGE * len(known) * np.eye(inputs.shape[1])
    return logs.mean(axis=0) + inputs @ np.linalg.solve(normal, known.T @ logs)
