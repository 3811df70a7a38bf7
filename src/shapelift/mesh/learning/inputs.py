"""What a network is given for each face."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from shapelift.mesh.learning.augmentation import deform, random_turn
from shapelift.mesh.learning.channels import Channel
from shapelift.mesh.learning.features import feature_count, feature_groups
from shapelift.mesh.learning.settings import AXES, Settings
from shapelift.mesh.learning.surfaces import Surface

_MOST_DEVIATIONS = 8.0


def input_count(settings: Settings, channels: Sequence[Channel]) -> int:
    return feature_count(settings.features) + sum(channel.columns for channel in channels)


def network_input(
    surface: Surface,
    settings: Settings,
    rng: np.random.Generator,
    augment: bool,
    columns: Sequence[np.ndarray] = (),
) -> np.ndarray:
    """The (F, C) features of `surface`, turned at random as in training; with `augment`, deformed too.

    `columns` are the (F, C) values of its channels.
    """
    axes = (
        surface.triangles(surface.vertices).principal_axes if settings.rotation == "principal" else np.eye(3)
    )
    deformed, groups = (
        deform(surface, settings, rng) if augment else surface,
        feature_groups(settings.features),
    )
    turn = (random_turn(settings.rotation, rng) @ axes).T.astype(np.float32)
    mirror = augment and settings.mirror and rng.random() < 0.5
    triangles = deformed.triangles(deformed.vertices @ turn, mirror)
    if "axial" in groups:
        axis = AXES.get(settings.rotation, AXES["y"])
        triangles.axial = surface.triangles(surface.vertices @ turn, mirror).cylindrical(axis)
    values = triangles.features(groups)
    return np.hstack([values, *columns]) if columns else values


def standardized(values: Any, mean: Any, scale: Any) -> Any:
    """Arrays or tensors in deviations from the mean, with slivers' outliers tamed."""
    return ((values - mean) * scale).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
