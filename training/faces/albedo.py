"""Albedo components from the training people's photos, bootstrapped and widened to all skin tones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shapelift.face.building.statistics import Components, principal_components
from shapelift.face.model.anatomy import DARKEST_SKIN, PALEST_SKIN
from shapelift.face.model.morphable import FaceModel, Region
from shapelift.face.pixels import smoothstep
from shapelift.face.rendering.light import LUMINANCE
from training.faces.delighting import BLACK, Delighter, SeenAlbedo
from training.faces.shapes import importance

ALBEDO_COMPONENTS = 47
_FILLING_COMPONENTS = 24
_SPECTACLED_SHARE = 0.4
_CAST = 0.012  # the spread of skin's hue about the line from palest to darkest, in logarithms
_LIGHT_IN_STUDIO, _LIGHT_ELSEWHERE = (0.2, 0.35), (0.55, 0.65)  # shares of brightness and of hue
_STUDIO_COPIES = 3  # seen from all sides under one light, a sitter is worth several portraits


def learn_albedo(model: FaceModel, albedos: Sequence[SeenAlbedo]) -> tuple[FaceModel, np.ndarray]:
    """The model with symmetric albedo, and each person's (N, A) coefficients; NaN for those left out.

    Each round's components fill the gaps of the next, and show what is not skin.
    """
    delighter = Delighter(model)
    logs, studio = (
        np.array([each.logs for each in albedos]),
        np.array([each.in_studio for each in albedos]),
    )
    weights = np.array([_without_hair(delighter, each) for each in albedos], np.float32)

    def whole(people: np.ndarray, found: Components | None) -> np.ndarray:
        guesses = (0 * logs[0] if found is None else _explained(found, logs[i], weights[i]) for i in people)
        return np.array(
            [delighter.filled(logs[i], weights[i], guess) for i, guess in zip(people, guesses, strict=True)]
        )

    found = principal_components(whole(np.flatnonzero(studio), None), _FILLING_COMPONENTS, delighter.bare)
    misses = np.array(
        [(a - _explained(found, a, w)) @ LUMINANCE * (w > 0) for a, w in zip(logs, weights, strict=True)]
    )
    weights *= 1 - delighter.plain * smoothstep(np.abs(misses), 0.3, 0.7)
    people = np.flatnonzero(studio | ~_spectacled(delighter, misses))
    for _ in range(2):
        completed = whole(people, found)
        found = principal_components(completed, _FILLING_COMPONENTS, delighter.bare)

    usual = found.mean - delighter.tone(found.mean)
    usual = (usual + usual[delighter.mirror]) / 2
    rng, colors, owners = np.random.default_rng(0), [], []
    for own, index in zip(completed, people, strict=True):
        person, own = albedos[index], (own + own[delighter.mirror]) / 2  # what differs is mostly light
        for _ in range(_STUDIO_COPIES if person.in_studio else 1):
            colors.append(delighter.colors(_retoned(delighter, own, usual, person.in_studio, rng), person))
            owners.append(index)
    found = principal_components(
        np.array(colors), ALBEDO_COMPONENTS, importance(model) + model.in_region(Region.EYES)
    )
    scores = np.full((len(albedos), len(found.basis)), np.nan)
    scores[owners] = found.scores
    return replace(model, albedo_mean=found.mean, albedo_basis=found.basis), scores


def _without_hair(delighter: Delighter, albedo: SeenAlbedo) -> np.ndarray:
    """(V,) weights that leave out what is dark on the forehead and the temples."""
    weights, anatomy = albedo.weights * delighter.bare, delighter.anatomy
    darkness = (delighter.tone(albedo.logs, weights) - albedo.logs) @ LUMINANCE
    near_hair = smoothstep(anatomy.above_hairline, -55, -35) * smoothstep(delighter.to_features, 5, 11)
    return weights * (1 - near_hair * smoothstep(darkness, 0.04, 0.16))


def _explained(found: Components, logs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(V, 3) the components' account of what was seen."""
    rows = np.flatnonzero(weights > 0.5)[::4]
    basis = found.basis[:, rows].reshape(len(found.basis), -1)
    coefficients = np.linalg.solve(
        basis @ basis.T + 0.3 * np.eye(len(basis)), basis @ (logs - found.mean)[rows].ravel()
    )
    return np.float32(found.mean) + np.tensordot(np.float32(coefficients), found.basis, 1)


def _spectacled(delighter: Delighter, misses: np.ndarray) -> np.ndarray:
    """(N,) mask of the people whose (N, V) misses are sharpest where frames lie."""
    anatomy, edges = delighter.anatomy, delighter.model.mean.edges
    zone = (anatomy.to_lids > 7) & (anatomy.to_lids < 27) & (anatomy.vertices[:, 1] < 12) & anatomy.skin
    first, second = edges[zone[edges].all(axis=1)].T
    sharpness = np.abs(misses[:, first] - misses[:, second]).mean(axis=1)
    return sharpness > np.quantile(sharpness, 1 - _SPECTACLED_SHARE)


def _retoned(
    delighter: Delighter, logs: np.ndarray, usual: np.ndarray, in_studio: bool, rng: np.random.Generator
) -> np.ndarray:
    """(V, 3) moved part of the way to a tone drawn evenly from the palest to the darkest.

    Outside the studio the light's colour is unknown, so there the hue is always one that skin has.
    """
    tone, drawn = (
        delighter.tone(logs),
        np.log(DARKEST_SKIN + rng.random() * (PALEST_SKIN - DARKEST_SKIN) + BLACK),
    )
    target = tone + (drawn - tone) * rng.uniform(0, 0.9)
    if not in_studio:
        line = np.log(np.linspace(DARKEST_SKIN, PALEST_SKIN, 50) + BLACK)
        target = line[np.abs((line - target) @ LUMINANCE).argmin()] + rng.normal(0, _CAST, 3)
    # On plain skin, much of what departs from the usual face is the light's doing.
    own = logs - tone - usual
    brightness, plain = own.mean(axis=1, keepdims=True), smoothstep(delighter.to_features, 0, 8)[:, None]
    kept = 1 - plain * np.array(_LIGHT_IN_STUDIO if in_studio else _LIGHT_ELSEWHERE)
    return (
        target
        + usual
        + kept[:, :1] * brightness
        + kept[:, 1:] * (own - brightness) * (1 if in_studio else 0.6)
    )
