"""Remeshed examples on disk, in files named by what they were made from. Damaged ones are made again."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from shapelift.core.batch import run_batch
from shapelift.core.checkpoints import Checkpoint, load_checkpoint, save_checkpoint
from shapelift.core.errors import ShapeliftError, about
from shapelift.core.files import apart, read_bytes
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MeshFile, read_mesh
from shapelift.mesh.learning.channels import COLOR, SIZE, carry_channels, channel_names, read_arrays
from shapelift.mesh.learning.labels import UNLABELLED, Labels, check_class_count, is_known, read_labels
from shapelift.mesh.learning.layouts import Example
from shapelift.mesh.learning.propagation import margins, spread
from shapelift.mesh.learning.settings import REGRESSION, Settings
from shapelift.mesh.learning.surfaces import Surface, hierarchies, own_hierarchy
from shapelift.mesh.learning.transfer import Maps, carry_labels

_KIND, _VERSION = "mesh-sample", 2
CHANNEL_PREFIX = "channel/"
_LABELLED_THROUGHOUT = 0.95  # of the elements; the rest are seams and strays, which need no filling in


@dataclass(frozen=True, eq=False)
class Cache:
    """Where and how one data set is prepared."""

    folder: Path
    jobs: int | None
    remeshed: bool
    """Whether its files are hierarchies already, to be taken as they are."""
    template: Mesh | None = None
    """The mesh whose remeshings all share."""


@dataclass(frozen=True, eq=False)
class Variant:
    """One remeshing of a mesh. Its surface and maps do not depend on the labels, so repainting is cheap."""

    source: Path
    stem: Path
    annotations_file: Path | None = None
    guess: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Pseudo-labels, which replace those of the file."""

    def file(self, part: str) -> Path:
        return self.stem.with_name(f"{self.stem.name}-{part}.safetensors")

    def surface(self) -> Surface:
        return Surface.from_arrays(_load(self.file("surface")).arrays)

    def maps(self) -> Maps:
        return Maps.from_arrays(_load(self.file("maps")).arrays)

    def annotations(self) -> dict[str, np.ndarray]:
        """On the F faces: `targets` and `weights`; for dabs, `spread` and `spread_weights`; and channels."""
        return (_load(self.annotations_file).arrays if self.annotations_file else {}) | dict(self.guess)


@dataclass(frozen=True, eq=False)
class Prepared:
    """An example whose variants are in the cache."""

    example: Example
    variants: list[Variant]
    fingerprint: str
    size: float
    """As `Surface.size`."""
    error: tuple[float, float]
    """Of the first variant: mean and max, in % of the diagonal."""
    labels: Labels | None = None
    """Without its arrays."""
    labelled: float = 1.0
    """The share of the elements that have a label."""
    survival: dict[int, tuple[int, int]] = field(default_factory=dict)
    """For each label, how many elements keep it on the trip to the first variant and back, of how many."""
    channels: dict[str, np.ndarray] = field(default_factory=dict)
    """For each channel that the mesh has, the (2, C) mean and deviation."""

    @property
    def is_partial(self) -> bool:
        return self.labelled < _LABELLED_THROUGHOUT


def fingerprint(example: Example) -> str:
    """Recognises a mesh file under any name."""
    return hashlib.sha256(read_bytes(example.meshes[0])).hexdigest()[:12]


def read_example(example: Example, settings: Settings, index: int = 0) -> tuple[MeshFile, Labels | None]:
    """One of its meshes, with what `settings` need of it, and its label file's content."""
    content = read_mesh(example.meshes[index], texture=COLOR in channel_names(settings.channels))
    if not example.label_files:
        return content, None
    file, numbers = example.label_files[index], settings.task == REGRESSION
    return content, read_labels(file, content, settings.labels_on, settings.label_field, numbers)


def prepare(examples: Sequence[Example], cache: Cache, settings: Settings) -> list[Prepared | ShapeliftError]:
    """Remesh whatever is not yet in the cache."""
    # Under torchrun each process starts elsewhere in the list, and then finds the others' work done.
    rank, processes = int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))
    start = rank * len(examples) // processes
    order = [*examples[start:], *examples[:start]]
    job = partial(_prepare, cache, settings)
    with apart():
        results = list(run_batch(job, order, jobs=1 if processes > 1 else cache.jobs, task="Remeshing"))
    for example, result in zip(order, results, strict=True):
        if isinstance(result, ShapeliftError):
            result.path = result.path or example.meshes[0]
    return results[len(results) - start :] + results[: len(results) - start]


def _prepare(cache: Cache, settings: Settings, example: Example) -> Prepared:
    names, variants, first = channel_names(settings.channels), [], None
    with_maps = bool(settings.per_face or set(names) - {SIZE})
    for index, path in enumerate(example.meshes):
        content, labels = read_example(example, settings, index)
        if labels and not labels.targets:
            check_class_count(max(2, len(np.unique(labels.values))), example.label_files[index])
        with about(path):
            arrays = read_arrays(names, content, path)
            for variant in _remeshings(cache, path, content, settings, with_maps):
                annotations: dict[str, np.ndarray] = {}
                if with_maps:
                    maps = variant.maps()
                    carried = carry_channels(names, content, arrays, maps)
                    annotations = {CHANNEL_PREFIX + name: values for name, values in carried.items()}
                    annotations |= _targets(variant, maps, content, labels) if labels else {}
                variants.append(_annotated(variant, annotations))
                first = first or _summary(example, variant, content, labels, annotations)
    assert first
    return replace(first, variants=variants)


def _remeshings(
    cache: Cache, path: Path, content: MeshFile, settings: Settings, with_maps: bool
) -> Iterator[Variant]:
    count, template = 1 if cache.remeshed else settings.variants, cache.template
    shapes = {"vertices": content.vertices, "faces": content.faces} | (
        {"template": template.vertices} if template else {}
    )
    size = None if cache.remeshed else settings.base, settings.depth
    key = _digest(shapes, _VERSION, size, bool(settings.wrap), bool(settings.keep_pieces))
    variants = [Variant(path, cache.folder / f"{key}-{number}") for number in range(count)]
    parts = ("surface", "maps") if with_maps else ("surface",)
    whole = next(
        (n for n, each in enumerate(variants) if not all(_is_whole(each.file(p)) for p in parts)), count
    )
    yield from variants[:whole]
    if whole == count:
        return
    if cache.remeshed:
        fresh = iter([own_hierarchy(content, settings.depth or 0)])
    else:
        fresh = hierarchies(content, settings, count - whole, whole, template)
    for variant, hierarchy in zip(variants[whole:], fresh, strict=True):
        error = [hierarchy.error.mean, hierarchy.error.max] if variant is variants[0] else None
        _save(variant.file("surface"), Surface.of(hierarchy).arrays(), error=error)
        if with_maps:
            _save(variant.file("maps"), Maps.of(hierarchy).arrays())
        yield variant


def _targets(variant: Variant, maps: Maps, content: MeshFile, labels: Labels) -> dict[str, np.ndarray]:
    """Each face's target, and the share of the input's labelled elements that it answers for."""
    gather, known = maps.links(content, labels.elements, teaching=True).T, is_known(labels.values)
    weights = gather @ known.astype(np.float32)
    arrays = {"weights": weights / max(weights.sum(), 1e-9)}
    if labels.targets:
        return arrays | {"targets": maps.carry_numbers(content, labels.elements, labels.values)}
    carried = arrays["targets"] = carry_labels(gather, labels.values).astype(np.int32)
    names = np.unique(carried[carried >= 0])
    if known.mean() < _LABELLED_THROUGHOUT and len(names) > 1:
        seeds = np.where(carried < 0, UNLABELLED, np.searchsorted(names, carried))
        chances = spread(variant.surface(), seeds, len(names))
        weights = gather.sum(axis=1) * margins(chances)
        arrays["spread"] = np.where(chances.sum(axis=1) > 0.5, names[chances.argmax(axis=1)], UNLABELLED)
        arrays["spread_weights"] = weights / weights.sum()
    return arrays


def _annotated(variant: Variant, annotations: dict[str, np.ndarray]) -> Variant:
    if not annotations:
        return variant
    if not _is_whole(file := variant.file(_digest(annotations))):
        _save(file, annotations)
    return replace(variant, annotations_file=file)


def _summary(
    example: Example, variant: Variant, content: MeshFile, labels: Labels | None, annotations: dict[str, Any]
) -> Prepared:
    saved = _load(variant.file("surface"))
    channels = {
        name.removeprefix(CHANNEL_PREFIX): np.ma.stack([masked.mean(axis=0), masked.std(axis=0)]).filled(
            np.nan
        )
        for name, masked in ((name, np.ma.masked_invalid(values)) for name, values in annotations.items())
        if name.startswith(CHANNEL_PREFIX)
    }
    size, error = Surface.from_arrays(saved.arrays).size, saved.info["error"]
    found = Prepared(example, [], fingerprint(example), size, tuple(error), channels=channels)
    if labels is None:
        return replace(found, labelled=float(example.is_labelled))
    known, nothing, survival = is_known(labels.values), labels.values[:0].copy(), {}
    if not labels.targets:
        returned = carry_labels(variant.maps().links(content, labels.elements), annotations["targets"])
        names, indices, totals = np.unique(labels.values, return_inverse=True, return_counts=True)
        kept = np.bincount(indices[returned == labels.values], minlength=len(names))
        survival = {n: (k, t) for n, k, t in np.column_stack([names, kept, totals]).tolist() if n >= 0}
    without_arrays = replace(labels, faces=nothing, values=nothing)
    return replace(found, labels=without_arrays, labelled=float(known.mean()), survival=survival)


def _digest(arrays: Mapping[str, np.ndarray], *more: object) -> str:
    digest = hashlib.sha256(repr((sorted(arrays), more)).encode())
    for name in sorted(arrays):
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()[:20]


def _save(file: Path, arrays: dict[str, np.ndarray], **info: object) -> None:
    save_checkpoint(file, _KIND, _VERSION, arrays, info | {"digest": _digest(arrays)})


def _load(file: Path) -> Checkpoint:
    with apart():
        return load_checkpoint(file, _KIND, _VERSION)


def _is_whole(file: Path) -> bool:
    with suppress(ShapeliftError):
        saved = _load(file)
        return saved.info.get("digest") == _digest(saved.arrays)
    return False
