"""From a data folder to data sets: find, remesh, split, and decide what the network is given."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import read_mesh
from shapelift.core.text import counted
from shapelift.mesh.learning.cache import Cache, Prepared, prepare
from shapelift.mesh.learning.channels import SIZE, channel_names
from shapelift.mesh.learning.dataset import MeshDataset
from shapelift.mesh.learning.decisions import after_remeshing, before_remeshing, chosen_channels, is_scarce
from shapelift.mesh.learning.inputs import input_count
from shapelift.mesh.learning.labels import check_class_count
from shapelift.mesh.learning.layouts import Example, Layout, check_usable, find_examples
from shapelift.mesh.learning.model import Model, load_model
from shapelift.mesh.learning.regression import TargetScale
from shapelift.mesh.learning.relevance import Evidence
from shapelift.mesh.learning.settings import REGRESSION, Settings
from shapelift.mesh.learning.splitting import hold_out
from shapelift.mesh.learning.survey import SURVIVAL_OF_EACH_PART, some, survival_of

_EVIDENCE_MESHES = {False: 600, True: 100}  # by `per_face`; a mesh with one label says less
_MOST_NAMED = 10
_UNLABELLED_PER_LABELLED, _LEAST_UNLABELLED, _UNLABELLED_VARIANTS = 4, 40, 3
_POOR_MEAN_ERROR, _POOR_MAX_ERROR = 0.5, 5.0  # % of the diagonal: five and two times a sound remeshing's


@dataclass(frozen=True, eq=False)
class Datasets:
    train: MeshDataset
    validation: MeshDataset
    test: MeshDataset
    """Empty unless it was asked for."""
    classes: list[str] | list[int]
    """Sorted class names, or label numbers; in regression, the names of the numbers."""
    settings: Settings
    """With everything that the data decides filled in."""
    survival: dict[int, float]
    """For each label, the share of its elements that keep it on the trip to the remeshed surface and back."""
    overall_survival: float | None
    skipped: list[ShapeliftError]
    """The files that could not be used."""
    notes: tuple[str, ...]
    remeshed: bool
    """Whether the files were hierarchies already."""
    unlabelled: list[Prepared]
    """Meshes with no labels, for self-training and for suggestions."""
    worst_fits: dict[str, tuple[float, float]]
    """The meshes that remeshing keeps least well, with the mean and max error in % of their diagonal."""
    template: Mesh | None
    """The mesh whose remeshings all share, if `settings.shared`."""

    @property
    def feature_count(self) -> int:
        """The channels of `Batch.faces`."""
        return input_count(self.settings, self.train.channels)

    @property
    def scale(self) -> TargetScale | None:
        """How the targets of a regression were standardised."""
        return self.train.scale


def load_datasets(
    data: StrPath, cache: StrPath, *, test: bool = False, jobs: int | None = None, **given: Any
) -> Datasets:
    """Remesh what is under `data` into the folder `cache`, unless it is there. `given` are `Settings`.

    The faces have the `features` alone, unless `channels` names more or is "auto".
    """
    start = load_model(given["init"], "cpu") if given.get("init") else None
    given = {name: value for name, value in given.items() if value is not None}
    return datasets_for(data, Path(cache), given, start, test, jobs, fixed=True)


def datasets_for(
    data: StrPath,
    folder: Path,
    given: dict[str, Any],
    start: Model | None,
    test: bool,
    jobs: int | None,
    fixed: bool,
) -> Datasets:
    """`load_datasets`, for a run that may `start` from a model. If `fixed`, no input is added unasked."""
    given = {"channels": "none"} | given if fixed and not start else given
    given = {name: value for name, value in given.items() if value not in (None, "auto")}
    asked = Settings.of(**given)
    layout = find_examples(data, asked.task, asked.label_field, per_face=asked.per_face)
    check_usable(layout.problems, len(layout.examples) + len(layout.problems), data)
    examples, notes = [each for each in layout.examples if test or each.split != "test"], list(layout.notes)
    template = start.template if start else None
    if asked.shared and not template:
        template = read_mesh(min(layout.examples, key=lambda each: each.split == "test").meshes[0]).mesh
    cache = Cache(folder, jobs, layout.remeshed is not None, template)
    settings = before_remeshing(layout, cache, given, start, fixed, notes)

    results = prepare(examples, cache, settings)
    skipped = layout.problems + [result for result in results if isinstance(result, ShapeliftError)]
    check_usable(skipped, len(results) + len(layout.problems), data)
    usable = [result for result in results if isinstance(result, Prepared)]
    splits = _split([each for each in usable if each.labelled], settings, "validation" in given, notes)
    if not splits["train"]:
        raise ShapeliftError("has no labelled training meshes. Put some outside the test split.", data)
    unlabelled = [each for each in usable if not each.labelled and each.example.split in (None, "train")]
    unlabelled += _unlabelled(layout, len(splits["train"]), cache, settings, skipped, notes)

    classes = _classes(splits["train"] + splits["validation"], layout, settings, data)
    probes = some(splits["train"], _EVIDENCE_MESHES[layout.per_face])
    evidence = Evidence(probes, classes, layout.per_face, settings.task == REGRESSION)
    channels = start.channels if start else ()
    if not (start and fixed):
        channels = chosen_channels(splits["train"], evidence, settings, given, channels, notes)
    settings = replace(settings, channels=",".join(channel.name for channel in channels) or "none")
    settings = after_remeshing(settings, given, splits["train"], evidence, start, fixed)
    scale = evidence.scale(SIZE in channel_names(settings.channels)) if evidence.numbers else None

    survival, overall = survival_of(usable)
    if survival and min(survival.values()) < SURVIVAL_OF_EACH_PART:
        worst = min(survival, key=lambda label: survival[label])
        notes.append(
            f"Only {survival[worst]:.0%} of label {worst} survives remeshing. Try a greater `depth`."
        )
    sets = [
        MeshDataset(own, classes, settings, name == "train", channels, scale) for name, own in splits.items()
    ]
    fits = _worst_fits(usable, notes)
    found = survival, overall, skipped, tuple(notes), cache.remeshed, unlabelled, fits, template
    return Datasets(sets[0], sets[1], sets[2], classes, settings, *found)


def _split(
    labelled: list[Prepared], settings: Settings, asked: bool, notes: list[str]
) -> dict[str, list[Prepared]]:
    share = 0 if is_scarce(labelled) and not asked else settings.validation
    examples = hold_out([each.example for each in labelled], share, settings.group, settings.seed)
    placed = [replace(each, example=example) for each, example in zip(labelled, examples, strict=True)]
    splits = {
        name: [p for p in placed if p.example.split == name] for name in ("train", "validation", "test")
    }
    if not splits["validation"] and settings.validation:
        notes.append("There are too few meshes or groups to hold any out, so nothing was validated.")
    return splits


def _unlabelled(
    layout: Layout,
    labelled: int,
    cache: Cache,
    settings: Settings,
    skipped: list[ShapeliftError],
    notes: list[str],
) -> list[Prepared]:
    """As many of the meshes without labels as are worth their time."""
    every: list[Example] = [each for each in layout.unlabelled if each.split in (None, "train")]
    chosen = some(every, max(_LEAST_UNLABELLED, _UNLABELLED_PER_LABELLED * labelled))
    fewer = replace(settings, variants=min(settings.variants, _UNLABELLED_VARIANTS))
    results = prepare(chosen, cache, fewer)
    skipped += [result for result in results if isinstance(result, ShapeliftError)]
    if every:
        taken = f"; {len(chosen)} of them were looked at" * (len(chosen) < len(every))
        notes.append(
            f"No labels were found for {counted(len(every), 'mesh', 'meshes')}, first {every[0].name}{taken}."
        )
    return [result for result in results if isinstance(result, Prepared)]


def _classes(
    prepared: list[Prepared], layout: Layout, settings: Settings, data: StrPath
) -> list[str] | list[int]:
    if settings.task == REGRESSION:
        targets = [each.labels.targets if each.labels else layout.targets for each in prepared]
        if odd := [each for each, own in zip(prepared, targets, strict=True) if len(own) != len(targets[0])]:
            raise ShapeliftError(
                f"does not have {counted(len(targets[0]), 'number')} for each element, as "
                f"{prepared[0].example.name} does. Make them alike.",
                odd[0].example.label_files[0],
            )
        return list(targets[0])
    names = sorted({str(each.example.class_name) for each in prepared})
    classes = sorted({label for each in prepared for label in each.survival}) if layout.per_face else names
    check_class_count(len(classes), data)
    return classes


def _worst_fits(prepared: list[Prepared], notes: list[str]) -> dict[str, tuple[float, float]]:
    def badness(each: Prepared) -> float:
        return max(each.error[0] / _POOR_MEAN_ERROR, each.error[1] / _POOR_MAX_ERROR)

    ranked = sorted(prepared, key=badness, reverse=True)
    if poor := [each for each in ranked if badness(each) > 1]:
        worst = ", ".join(f"{each.example.name} {each.error[1]:.1f}" for each in poor[:3])
        notes.append(
            f"Remeshing loses part of the shape of {counted(len(poor), 'mesh', 'meshes')}. "
            f"The largest errors, in % of the diagonal: {worst}. Try a greater `base`, or `wrap`."
        )
    return {each.example.name: each.error for each in ranked[:_MOST_NAMED]}
