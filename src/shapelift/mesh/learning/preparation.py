"""From a data folder to data sets: find, split, choose a resolution, remesh."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath
from shapelift.core.training import is_main_process
from shapelift.mesh.learning.augmentation import suitable_rotation
from shapelift.mesh.learning.cache import Prepared, load_sample, prepare
from shapelift.mesh.learning.dataset import MeshDataset, class_indices
from shapelift.mesh.learning.labels import check_class_count
from shapelift.mesh.learning.layouts import Example, find_examples
from shapelift.mesh.learning.settings import CLASSIFICATION, DEFAULT_PRESETS, SEGMENTATION, Settings
from shapelift.mesh.learning.splitting import hold_out
from shapelift.mesh.learning.surfaces import Surface

_BASE, _DEPTH, _DEEPEST = 256, 2, 4
_SURVIVAL_OF_EACH_PART = 0.9
_RESOLUTION_PROBES, _ALIGNMENT_PROBES = 16, 150
_MOST_UNUSABLE = 0.25  # beyond this share, the layout has been misread or the set is broken
_MOST_NAMED = 10

Item = TypeVar("Item")
log = logging.getLogger("shapelift")


@dataclass(frozen=True, eq=False)
class Datasets:
    train: MeshDataset
    validation: MeshDataset
    test: MeshDataset
    """Empty unless it was asked for."""
    classes: list[str] | list[int]
    """Sorted class names, or label numbers."""
    settings: Settings
    """With everything that the data decides filled in."""
    survival: dict[int, float]
    """For each label, the share of input faces that keep it on the trip to the remeshed surface and back."""
    overall_survival: float | None
    skipped: list[ShapeliftError]
    """The files that could not be used."""
    notes: list[str]
    remeshed: bool
    """Whether the files were hierarchies already."""


def load_datasets(
    data: StrPath, cache: StrPath, *, test: bool = False, jobs: int | None = None, **given: Any
) -> Datasets:
    """Remesh what is under `data` into the folder `cache`, unless it is there. `given` are `Settings`."""
    settings, folder = Settings.of(**given), Path(cache)
    layout = find_examples(data, settings.task, settings.label_field)
    settings = Settings.of(**given | {"preset": settings.preset or DEFAULT_PRESETS[layout.task]})
    notes, remeshed = list(layout.notes), layout.remeshed is not None
    examples = hold_out(layout.examples, settings.validation, settings.group, settings.seed)
    examples = [example for example in examples if test or example.split != "test"]
    check_usable(layout.problems, len(layout.examples) + len(layout.problems), data)
    if layout.remeshed:
        depth = min(layout.remeshed[1], settings.depth or layout.remeshed[1])
        settings = replace(settings, base=layout.remeshed[0] * 4 ** (layout.remeshed[1] - depth), depth=depth)
    elif settings.base is None and settings.depth is None and layout.task == SEGMENTATION:
        settings = _fine_enough(examples, folder, settings, jobs, notes)
    else:
        settings = replace(
            settings, base=settings.base or _BASE, depth=_DEPTH if settings.depth is None else settings.depth
        )

    results = prepare(examples, folder, settings, remeshed=remeshed, jobs=jobs)
    skipped = layout.problems + [result for result in results if isinstance(result, ShapeliftError)]
    check_usable(skipped, len(results) + len(layout.problems), data)
    usable = [result for result in results if isinstance(result, Prepared)]
    splits = {
        name: [p for p in usable if p.example.split == name] for name in ("train", "validation", "test")
    }
    if not splits["train"]:
        raise ShapeliftError("has no training meshes. Put some outside the test and validation splits.", data)
    classes = _classes(splits["train"] + splits["validation"], layout.task)
    check_class_count(len(classes), data)
    if settings.rotation == "auto" and layout.task == SEGMENTATION:
        centers = [_part_centers(each, classes) for each in _some(splits["train"], _ALIGNMENT_PROBES)]
        settings = replace(settings, rotation=suitable_rotation(np.array(centers)))
    elif settings.rotation == "auto":
        settings = replace(settings, rotation="any")

    survival, overall = _survival(usable)
    if survival and min(survival.values()) < _SURVIVAL_OF_EACH_PART:
        worst = min(survival, key=lambda label: survival[label])
        notes.append(
            f"Only {survival[worst]:.0%} of label {worst} survives remeshing. Try a greater --depth."
        )
    if not splits["validation"] and settings.validation:
        notes.append("There are too few meshes or groups to hold any out, so nothing was validated.")
    sets = [MeshDataset(own, classes, settings, augment=name == "train") for name, own in splits.items()]
    return Datasets(sets[0], sets[1], sets[2], classes, settings, survival, overall, skipped, notes, remeshed)


def check_usable(problems: Sequence[ShapeliftError], total: int, data: StrPath) -> None:
    """A few bad files are left out, and named; many stop the work."""
    if len(problems) > _MOST_UNUSABLE * total:
        named = "".join(f"\n  {problem}" for problem in problems[:_MOST_NAMED])
        more = f"\n  and {len(problems) - _MOST_NAMED} more" if len(problems) > _MOST_NAMED else ""
        raise ShapeliftError(f"{len(problems)} of its {total} meshes cannot be used:{named}{more}", data)


def _some(items: Sequence[Item], count: int) -> list[Item]:
    return list(items[:: -(-len(items) // count) or 1])


def _classes(prepared: list[Prepared], task: str) -> list[str] | list[int]:
    if task == CLASSIFICATION:
        return sorted({str(each.example.class_name) for each in prepared})
    return sorted({label for each in prepared for label in each.survival})


def _survival(prepared: Sequence[Prepared]) -> tuple[dict[int, float], float | None]:
    kept: Counter[int] = Counter()
    total: Counter[int] = Counter()
    for each in prepared:
        for label, (survivors, count) in each.survival.items():
            kept[label] += survivors
            total[label] += count
    shares = {label: kept[label] / total[label] for label in sorted(total)}
    return shares, kept.total() / total.total() if total else None


def _fine_enough(
    examples: list[Example], folder: Path, settings: Settings, jobs: int | None, notes: list[str]
) -> Settings:
    """The least depth at which every part survives, judged on a few training meshes."""
    probes = _some([example for example in examples if example.split == "train"], _RESOLUTION_PROBES)
    for depth in range(_DEPTH, _DEEPEST + 1):
        settings = replace(settings, base=_BASE, depth=depth)
        results = prepare(probes, folder, replace(settings, variants=1), remeshed=False, jobs=jobs)
        survival, _ = _survival([result for result in results if isinstance(result, Prepared)])
        worst = min(survival.values(), default=1.0)
        if worst >= _SURVIVAL_OF_EACH_PART:
            break
        if is_main_process():
            log.info(f"At {_BASE * 4**depth:,} faces, only {worst:.0%} of the smallest part survives.")
    if depth > _DEPTH:
        notes.append(f"The resolution was raised to {_BASE * 4**depth:,} faces to keep the small parts.")
    return settings


def _part_centers(prepared: Prepared, classes: list[str] | list[int]) -> np.ndarray:
    """(K, 3), NaN for the parts that the mesh lacks."""
    arrays = load_sample(prepared.files[0]).arrays
    surface, parts = Surface.from_arrays(arrays), class_indices(classes, arrays["labels"])
    triangles, centers = surface.triangles(surface.vertices), np.full((len(classes), 3), np.nan)
    for part in np.unique(parts):
        centers[part] = np.average(triangles.centers[:, parts == part], 1, triangles.areas[parts == part])
    return centers
