"""The landmarker's response to each control: how what it sees differs from how the rig moves.

A regressor underrates faint moves, and reads one move partly as another. Measured once on known expressions,
that bias can be added to the rig, so that solving for the controls undoes it.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from shapelift import face
from shapelift.core.inference import NumpyLayers
from shapelift.face.landmarks.crops import affine_camera, crop_around
from shapelift.face.landmarks.locating import locate, refine
from shapelift.face.landmarks.pyramid import Pyramid
from shapelift.face.model.controls import ARKIT
from training.landmarker.examples import Example
from training.landmarker.reenacting import Reenactor

_STRENGTH, _SIDE = 0.7, 380
_MIRRORED = [
    ARKIT.index(name.replace("Left", "*").replace("Right", "Left").replace("*", "Right")) for name in ARKIT
]
_OWN = [index for index, name in enumerate(ARKIT) if not name.endswith("Right")]
_REACH_MM = 22.0  # a bias this far from anything that a control moves is taken for noise

Shot = tuple[np.ndarray, np.ndarray]
"""Pixels, and the true (L, 2) points."""


def responses(layers: NumpyLayers, photos: Sequence[Example], heads: int) -> np.ndarray:
    """(52, L, 2) millimetres of bias at full strength, from so many rendered heads and as many re-enacted."""
    model, head, rng = face.load_model(), layers.arrays["head"], np.random.default_rng(0)
    designs = _STRENGTH * np.vstack([np.zeros(len(ARKIT)), np.eye(len(ARKIT))[_OWN]])
    designs[:, ARKIT.index("jawOpen")] += designs[:, ARKIT.index("mouthClose")]  # which only corrects it
    reenactor = Reenactor(model)
    resting = [each for each in photos if reenactor.suits(each)]
    series = [_rendered(seed, designs) for seed in range(heads)] + [
        (
            (each.levels[0][..., :3], each.points)
            for each in reenactor(resting[index], np.float32(designs), rng)
        )
        for index in rng.choice(len(resting), heads)
    ]
    misses = np.array([[_miss(layers, *shot) for shot in shots] for shots in series])
    mean = (misses[:, 1:] - misses[:, :1]).mean(axis=0)
    bias = np.zeros((len(ARKIT), len(head), 2))
    bias[_OWN] = np.linalg.solve(designs[1:, _OWN], mean.reshape(len(_OWN), -1)).reshape(mean.shape)
    bias += bias[_MIRRORED][:, layers.arrays["mirror"]] * (-1, 1)
    bias[np.equal(_MIRRORED, range(len(ARKIT)))] /= 2

    moves = [
        model.landmarks["dense"].interpolate(model.mean.faces, each)
        for each in model.control_offsets(model.mean.vertices)
    ]
    nearness = np.exp(-((head[:, None] - head) ** 2).sum(axis=2) / _REACH_MM**2)
    involved = (np.minimum(np.linalg.norm(moves, axis=2), 1)[:, None] * nearness).max(axis=2)
    return np.float16(bias * involved[..., None])


def _rendered(seed: int, designs: np.ndarray) -> Iterator[Shot]:
    head, rng = face.sample(seed=[seed, 1], spread=0.8, texture_size=None), np.random.default_rng(seed)
    camera, light = head.portrait_camera(_SIDE, yaw=rng.normal(0, 8)), face.Light(azimuth=rng.normal(0, 30))
    for weights in designs:
        posed = head.with_expression(dict(zip(ARKIT, weights, strict=True)))
        pixels = face.render_mesh(posed.surface(), camera, light, background=(90, 110, 130), supersampling=1)
        yield pixels, camera.project(head.model.landmarks["dense"].positions(posed.posed()))


def _miss(layers: NumpyLayers, pixels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(L, 2) millimetres from the true points to the found ones, along the head's x and y."""
    head, pyramid = layers.arrays["head"], Pyramid(np.ascontiguousarray(pixels))
    found = refine(layers, pyramid, locate(layers, pyramid, crop_around(truth, head)))
    return (found.points - truth) @ np.linalg.inv(affine_camera(truth, head)[:2])
