"""The settings that the data decides, where the user has not."""

from dataclasses import replace
from typing import Any

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.mesh.learning.augmentation import LEAST_EVIDENCE
from shapelift.mesh.learning.cache import Cache, Prepared
from shapelift.mesh.learning.channels import COLOR, SIZE, Channel, channel_names
from shapelift.mesh.learning.layouts import Layout
from shapelift.mesh.learning.model import Model
from shapelift.mesh.learning.relevance import Evidence
from shapelift.mesh.learning.settings import (
    AXES,
    DEFAULT_PRESETS,
    FEW_MESHES,
    MANY_CLASSES,
    PRESETS,
    REGRESSION,
    SEGMENTATION,
    Settings,
)
from shapelift.mesh.learning.survey import (
    BASE,
    DEPTH,
    fine_enough,
    survey,
)

_ENOUGH_REMESHINGS = 2400  # of a whole set: a run of the usual length sees each only a dozen times
_PLAIN_COLOR = 0.01  # deviation, below which all meshes have an exporter's one colour
_INHERITED = ("preset", "base", "depth", "features", "wrap", "keep_pieces", "shared")
_FINE_TUNING_RATE = 0.3  # of the usual learning rate, which would wipe out what was learnt
# Meshes that agree along their principal axes hardly bend, and their fine detail tells the parts apart.
_NEARLY_RIGID = {"scaling": 0.03, "warp": 0.05, "swelling": 0.0}


def before_remeshing(
    layout: Layout, cache: Cache, given: dict[str, Any], start: Model | None, fixed: bool, notes: list[str]
) -> Settings:
    """The settings, with what must be known before remeshing. `fixed` adds no input to `start`."""
    examples = [example for example in layout.examples if example.split != "test"]
    given = given | (_inherited(start, given, layout, fixed) if start else {})
    seen = survey(examples, Settings.of(**given))
    decided: dict[str, Any] = {
        "task": REGRESSION if seen.numbers and "task" not in given else layout.task,
        "preset": DEFAULT_PRESETS[layout.per_face],
        "channels": COLOR if seen.colored else "none",
        "wrap": seen.soups and not (layout.remeshed or seen.labelled_pieces),
        "keep_pieces": seen.labelled_pieces,
    }
    if layout.per_face and "preset" not in given:
        decided["variants"] = int(np.clip(_ENOUGH_REMESHINGS // max(1, len(examples)), 3, Settings.variants))
    settings = Settings.of(**decided | given)
    if start:  # it keeps its own channels, and may gain more
        names = [*(channel.name for channel in start.channels), *channel_names(settings.channels)]
        settings = replace(settings, channels=",".join(dict.fromkeys(names)) or "none")
    notes += seen.notes
    if seen.arrays and "channels" not in given:
        notes.append(
            f"The meshes also hold {', '.join(seen.arrays[:8])}. To learn from any, give `channels`."
        )
    if settings.wrap and "wrap" not in given:
        notes.append("Many of the meshes are soups, so each is wrapped in one watertight surface.")
    if start and "learning_rate" not in given:
        settings = replace(settings, learning_rate=_FINE_TUNING_RATE * settings.learning_rate)

    if layout.remeshed:
        depth = min(layout.remeshed[1], settings.depth or layout.remeshed[1])
        return replace(settings, base=layout.remeshed[0] * 4 ** (layout.remeshed[1] - depth), depth=depth)
    depth = DEPTH if settings.depth is None else settings.depth
    if settings.base is None and settings.depth is None and settings.task == SEGMENTATION:
        depth = fine_enough(examples, seen.faces, cache, settings)
        notes += [f"The resolution was raised to {BASE * 4**depth:,} faces to keep small parts."] * (
            depth > DEPTH
        )
    return replace(settings, base=settings.base or BASE, depth=depth)


def _inherited(start: Model, given: dict[str, Any], layout: Layout, fixed: bool) -> dict[str, Any]:
    """What a run takes over from the one that it fine-tunes."""
    if start.settings.per_face != layout.per_face:
        kinds = ("whole meshes", "faces")
        raise ShapeliftError(
            f"labels {kinds[not layout.per_face]}, but the data labels {kinds[layout.per_face]}. "
            "Start from another run.",
            given["init"],
            option="init",
        )
    inherited = {name: getattr(start.settings, name) for name in _INHERITED}
    for name in ("preset", "depth", "features"):
        if given.get(name, inherited[name]) != inherited[name]:
            raise ShapeliftError(
                f"has {name} {inherited[name]}, and so must a run that starts from it. Leave `{name}` out.",
                given["init"],
                option=name,
            )
    own, asked = ({*channel_names(Settings.of(**each).channels)} for each in (vars(start.settings), given))
    if "channels" in given and (not own <= asked or (fixed and own != asked)):
        raise ShapeliftError(
            f"has channels {start.settings.channels}, and so must a run that starts from it. "
            "Leave `channels` out.",
            given["init"],
            option="channels",
        )
    return inherited | given


def after_remeshing(
    settings: Settings,
    given: dict[str, Any],
    train: list[Prepared],
    evidence: Evidence,
    start: Model | None,
    fixed: bool,
) -> Settings:
    """With the turns, and the segmenter unless it was chosen, that suit the data. `fixed` adds no input."""
    changes: dict[str, Any] = {}
    free = start is None and "preset" not in given
    if start and len(train) < LEAST_EVIDENCE:
        changes["rotation"] = start.settings.rotation
    elif settings.rotation == "auto":
        changes["rotation"] = evidence.rotation(
            principal=given.get("preset") in (None, "hypercolumn-segmenter")
        )
    if free and settings.task == SEGMENTATION:
        if len(evidence.classes) >= MANY_CLASSES:
            changes["preset"] = "hypercolumn-segmenter"
        elif is_scarce(train):
            changes["preset"] = "small-segmenter"
        changes |= PRESETS.get(changes.get("preset", ""), {})
        if len(train) < FEW_MESHES and changes.get("rotation", settings.rotation) in AXES and not fixed:
            changes["features"] = f"{settings.features},axial"
    if changes.get("rotation") == "principal" and settings.task == SEGMENTATION:
        changes |= _NEARLY_RIGID
    return replace(settings, **{name: value for name, value in changes.items() if name not in given})


def is_scarce(labelled: list[Prepared]) -> bool:
    """Whether there are only dabs on a few meshes: those of one held out would say little and be missed."""
    return len(labelled) < FEW_MESHES and all(each.is_partial for each in labelled)


def chosen_channels(
    train: list[Prepared],
    evidence: Evidence,
    settings: Settings,
    given: dict[str, Any],
    kept: tuple[Channel, ...],
    notes: list[str],
) -> tuple[Channel, ...]:
    """After the `kept`: those asked for; or else colour if it varies, and size if the labels depend on it."""
    chosen, channels = "channels" not in given, []
    names = channel_names(settings.channels) + [SIZE] * (chosen and evidence.size_matters())
    for name in (each for each in names if each not in {channel.name for channel in kept}):
        if name == SIZE:
            sizes = [each.size for each in train]
            optional = chosen and not evidence.numbers
            channels.append(Channel(SIZE, [float(np.mean(sizes))], optional, [min(sizes), max(sizes)]))
            continue
        own = [each.channels[name] for each in train if name in each.channels]
        if not own or len({each.shape for each in own}) > 1:
            problem = "differs in its number of columns" if own else "is in none of the training meshes"
            raise ShapeliftError(f"the channel '{name}' {problem}. Check `channels`.", option="channels")
        means, deviations = np.nan_to_num(np.stack(own, axis=1))
        if not chosen or max(means.std(axis=0).max(), deviations.max()) > _PLAIN_COLOR:
            optional = (chosen and not evidence.numbers) or len(own) < len(train)
            channels.append(Channel(name, means.mean(axis=0).tolist(), optional))
    if chosen and channels:
        reasons = {COLOR: "colour, which varies", SIZE: "absolute size, on which the labels depend"}
        notes.append(
            f"The network also sees {', and '.join(reasons[channel.name] for channel in channels)}. "
            "For shape alone, give `channels=none`."
        )
    return (*kept, *channels)
