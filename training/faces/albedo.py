"""Albedo components from the training people's complexions, bootstrapped and widened to all skin tones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shapelift.face.building.statistics import Components, principal_components
from shapelift.face.model.morphable import FaceModel, Region
from shapelift.face.pixels import smoothstep
from shapelift.face.rendering.light import LUMINANCE
from training.faces.delighting import BLACK, Colorist, Complexion
from training.faces.shapes import importance

ALBEDO_COMPONENTS = 54
_FILLING_COMPONENTS = 24
_PALEST, _DARKEST = np.array([0.92, 0.76, 0.67]), np.array([0.31, 0.195, 0.14])
_SPECTACLED_SHARE = 0.5
_STUDIO_COPIES = 4  # seen from all sides under one light, a sitter is worth several portraits


def learn_albedo(model: FaceModel, complexions: Sequence[Complexion]) -> tuple[FaceModel, np.ndarray]:
    """The model with albedo, and the (N, V, 3) colours of the studio's sitters.

    Each round's components fill the gaps of the next, and show what is not skin.
    """
    colorist = Colorist(model)
    logs, studio = (
        np.array([each.logs for each in complexions]),
        np.array([each.in_studio for each in complexions]),
    )
    weights = np.array([_without_hair(colorist, each) for each in complexions], np.float32)

    def whole(people: np.ndarray, found: Components | None) -> np.ndarray:
        guesses = (0 * logs[0] if found is None else _explained(found, logs[i], weights[i]) for i in people)
        return np.array(
            [colorist.filled(logs[i], weights[i], guess) for i, guess in zip(people, guesses, strict=True)]
        )

    found = principal_components(whole(np.flatnonzero(studio), None), _FILLING_COMPONENTS, colorist.bare)
    misses = np.array(
        [(a - _explained(found, a, w)) @ LUMINANCE * (w > 0) for a, w in zip(logs, weights, strict=True)]
    )
    weights *= 1 - colorist.plain * smoothstep(np.abs(misses), 0.3, 0.7)
    people = np.flatnonzero(studio | ~_spectacled(colorist, misses))
    for _ in range(2):
        completed = whole(people, found)
        found = principal_components(completed, _FILLING_COMPONENTS, colorist.bare)

    rng, pairs = (
        np.random.default_rng(0),
        [(each, complexions[i]) for each, i in zip(completed, people, strict=True)],
    )
    colors = np.array(
        [
            colorist.colors(each + _retoning(colorist.tone(each), person.in_studio, rng), person)
            for each, person in pairs
            for _ in range(_STUDIO_COPIES if person.in_studio else 1)
        ]
    )
    colors = np.concatenate([colors, colors[:, colorist.mirror]])
    found = principal_components(colors, ALBEDO_COMPONENTS, importance(model) + model.in_region(Region.EYES))
    sitters = np.array([colorist.colors(each, person) for each, person in pairs if person.in_studio])
    return replace(model, albedo_mean=found.mean, albedo_basis=found.basis), sitters


def _without_hair(colorist: Colorist, complexion: Complexion) -> np.ndarray:
    """(V,) weights that leave out what is dark on the forehead and the temples."""
    weights, anatomy = complexion.weights * colorist.bare, colorist.anatomy
    darkness = (colorist.tone(complexion.logs, weights) - complexion.logs) @ LUMINANCE
    near_hair = smoothstep(anatomy.above_hairline, -55, -35) * smoothstep(colorist.to_features, 5, 11)
    return weights * (1 - near_hair * smoothstep(darkness, 0.04, 0.16))


def _explained(found: Components, logs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(V, 3) the components' account of what was seen."""
    rows = np.flatnonzero(weights > 0.5)[::4]
    basis = found.basis[:, rows].reshape(len(found.basis), -1)
    coefficients = np.linalg.solve(
        basis @ basis.T + 0.3 * np.eye(len(basis)), basis @ (logs - found.mean)[rows].ravel()
    )
    return np.float32(found.mean) + np.tensordot(np.float32(coefficients), found.basis, 1)


def _spectacled(colorist: Colorist, misses: np.ndarray) -> np.ndarray:
    """(N,) mask of the people whose (N, V) misses are sharpest where frames lie."""
    anatomy, edges = colorist.anatomy, colorist.model.mean.edges
    zone = (anatomy.to_lids > 7) & (anatomy.to_lids < 27) & (anatomy.vertices[:, 1] < 12) & anatomy.skin
    first, second = edges[zone[edges].all(axis=1)].T
    sharpness = np.abs(misses[:, first] - misses[:, second]).mean(axis=1)
    return sharpness > np.quantile(sharpness, 1 - _SPECTACLED_SHARE)


def _retoning(tone: np.ndarray, in_studio: bool, rng: np.random.Generator) -> np.ndarray:
    """(3,) a move part of the way to a tone drawn evenly from the palest to the darkest.

    Portraits move further, since their colour balance is unknown.
    """
    drawn = np.log(_DARKEST + rng.random() * (_PALEST - _DARKEST) + BLACK)
    return (drawn - tone) * rng.uniform(0 if in_studio else 0.4, 1)
