"""What a few training meshes decide before all are remeshed: task, colour, wrapping, resolution."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.mesh_files import MeshFile, load
from shapelift.core.training import is_main_process
from shapelift.mesh.learning.cache import Cache, Prepared, prepare
from shapelift.mesh.learning.labels import Labels, is_label_field, read_labels
from shapelift.mesh.learning.layouts import Example
from shapelift.mesh.learning.settings import Settings
from shapelift.mesh.remeshing.pieces import find_hidden, find_specks, is_soup
from shapelift.mesh.repairing import repair

BASE, DEPTH = 256, 2
SURVIVAL_OF_EACH_PART = 0.9
# The least survival of a part at which each depth will do. A step beyond depth 3 triples the time of
# training, and is worth that only where a part is being lost: voting recovers most of what a boundary loses.
_ENOUGH_SURVIVAL = {2: SURVIVAL_OF_EACH_PART, 3: 0.6}
_LEAST_ELEMENTS = 20  # of a part in the probes, for its survival to mean anything
_LOOKS, _RESOLUTION_PROBES = 8, 16
_SOUPS_TO_WRAP = 0.25
_NO_DATA = {"nx", "ny", "nz", "normals", "alpha", "s", "t", "u", "v", "texcoord", "flags"}

Item = TypeVar("Item")
log = logging.getLogger("shapelift")


@dataclass(frozen=True)
class Survey:
    numbers: bool
    """Whether the label files hold measurements."""
    colored: bool
    """Whether meshes have colours that are not just a picture of their labels."""
    soups: bool
    labelled_pieces: bool
    """Whether, on most meshes, some label lies mostly on specks or hidden pieces."""
    arrays: list[str]
    """The named arrays that all of them have, labels aside."""
    faces: int
    """Of the median mesh."""
    notes: list[str]


def some(items: Sequence[Item], count: int) -> list[Item]:
    """At most `count` of `items`, evenly spread."""
    return [items[index] for index in np.linspace(0, len(items) - 1, min(count, len(items)), dtype=int)]


def survey(examples: Sequence[Example], settings: Settings) -> Survey:
    looks: list[tuple[MeshFile, Labels | None, bool]] = []
    soups = loose = 0
    for example in some(examples, _LOOKS):
        with suppress(ShapeliftError):  # it is named when the set is prepared
            content, labels = load(example.meshes[0]), None
            for file in example.label_files[:1]:
                labels = read_labels(file, content, settings.labels_on, settings.label_field)
            soups += settings.wrap is None and is_soup(content)
            if labels and not labels.targets and settings.keep_pieces is None:
                loose += _labels_loose_pieces(content, labels)
            looks.append((content, labels, example.label_files == example.meshes))
    colored = [(content, labels if own else None) for content, labels, own in looks if content.is_colored]
    painted = bool(colored) and all(labels and _shows(content, labels) for content, labels in colored)
    note = "The meshes' colours only show their labels, and are not learnt from. If they should be, give "
    names = [{*content.vertex_properties, *content.face_properties} for content, _, _ in looks] or [set()]
    return Survey(
        2 * sum(bool(labels and labels.targets) for _, labels, _ in looks) >= max(1, len(looks)),
        bool(colored) and not painted,
        soups > _SOUPS_TO_WRAP * len(looks),
        2 * loose >= max(1, len(looks)),
        sorted(
            name
            for name in set.intersection(*names)
            if name.lower() not in _NO_DATA and not is_label_field(name, settings.label_field)
        ),
        int(np.median([len(content.faces) for content, _, _ in looks] or 0)),
        [note + "`channels=color`."] * (painted and settings.channels is None),
    )


def _labels_loose_pieces(content: MeshFile, labels: Labels) -> bool:
    """Whether most of some label's area is on what remeshing would set aside."""
    repaired = repair(content.mesh)
    specks, areas = find_specks(repaired), repaired.mesh.face_areas
    aside = (specks | find_hidden(repaired, specks))[repaired.pieces]
    names, indices = np.unique(
        labels.faces[content.face_polygons[repaired.source_faces]], return_inverse=True
    )
    return bool((np.bincount(indices, np.where(aside, areas, -areas))[names >= 0] > 0).any())


def _shows(content: MeshFile, labels: Labels) -> bool:
    """Whether each label has one colour, as in a file that a labelling tool saved."""
    on_vertices = labels.on == "vertices" and content.vertex_colors is not None
    colors = content.vertex_colors if on_vertices else content.face_colors
    if colors is None or labels.targets:
        return False
    values = labels.values if on_vertices else labels.faces[content.face_polygons]
    return len(np.unique(np.column_stack([values, colors]), axis=0)) == len(np.unique(values))


def survival_of(prepared: Sequence[Prepared], least: int = 1) -> tuple[dict[int, float], float | None]:
    """The share that survives the trip to the remeshed surface and back: for each label, and of all."""
    kept: Counter[int] = Counter()
    total: Counter[int] = Counter()
    for each in prepared:
        for label, (survivors, count) in each.survival.items():
            kept[label] += survivors
            total[label] += count
    shares = {label: kept[label] / total[label] for label in sorted(total) if total[label] >= least}
    return shares, kept.total() / total.total() if total else None


def fine_enough(examples: Sequence[Example], faces: int, cache: Cache, settings: Settings) -> int:
    """The least depth at which the parts survive. It stops rising once it gives the `faces` of an input."""
    probes = some(examples, _RESOLUTION_PROBES)
    for depth, enough in _ENOUGH_SURVIVAL.items():
        if BASE * 4**depth >= faces:
            return depth
        trial = replace(settings, base=BASE, depth=depth, variants=1)
        results = prepare(probes, cache, trial)
        survival, _ = survival_of([each for each in results if isinstance(each, Prepared)], _LEAST_ELEMENTS)
        if (worst := min(survival.values(), default=1.0)) >= enough:
            return depth
        if is_main_process():
            log.info(f"At {BASE * 4**depth:,} faces, only {worst:.0%} of the smallest part survives.")
    return depth + 1
