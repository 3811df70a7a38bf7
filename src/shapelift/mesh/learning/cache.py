"""Remeshed examples on disk, one file for each variant, named by what it was made from."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from shapelift.core.batch import run_batch
from shapelift.core.checkpoints import Checkpoint, load_checkpoint, save_checkpoint
from shapelift.core.errors import ShapeliftError, about
from shapelift.core.files import read_bytes
from shapelift.core.mesh_files import read_mesh
from shapelift.mesh.hierarchy import Hierarchy
from shapelift.mesh.learning.labels import check_class_count, read_labels
from shapelift.mesh.learning.layouts import Example
from shapelift.mesh.learning.settings import Settings
from shapelift.mesh.learning.surfaces import Surface, carry_labels, face_links, hierarchies

_KIND, _VERSION = "mesh-sample", 1


@dataclass(frozen=True)
class Prepared:
    """An example whose variants are in the cache."""

    example: Example
    files: list[Path]
    fingerprint: str
    survival: dict[int, tuple[int, int]]
    """For each label, how many input faces keep it on the trip to the first variant and back, of how many."""
    labels_on: str | None


def fingerprint(example: Example) -> str:
    """Recognises a mesh file under any name."""
    return hashlib.sha256(read_bytes(example.meshes[0])).hexdigest()[:12]


def load_sample(file: Path) -> Checkpoint:
    return load_checkpoint(file, _KIND, _VERSION)


def prepare(
    examples: Sequence[Example], folder: Path, settings: Settings, *, remeshed: bool, jobs: int | None
) -> list[Prepared | ShapeliftError]:
    """Remesh whatever is not yet in `folder`. The files of a `remeshed` set are taken as they are."""
    # Under torchrun each process starts elsewhere in the list, and then finds the others' work done.
    rank, processes = int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))
    start = rank * len(examples) // processes
    order = [*examples[start:], *examples[:start]]
    job = partial(_prepare, folder, settings, remeshed)
    results = list(run_batch(job, order, jobs=1 if processes > 1 else jobs, task="Remeshing"))
    for example, result in zip(order, results, strict=True):
        if isinstance(result, ShapeliftError):
            result.path = result.path or example.meshes[0]
    return results[len(results) - start :] + results[: len(results) - start]


def _prepare(folder: Path, settings: Settings, remeshed: bool, example: Example) -> Prepared:
    base, count = (None, 1) if remeshed else (settings.base, settings.variants)
    files = []
    for index, mesh in enumerate(example.meshes):
        label_file = example.label_files[index] if example.label_files else None
        key = hashlib.sha256(
            repr((_VERSION, base, settings.depth, settings.labels_on, settings.label_field)).encode()
        )
        for source in filter(None, (mesh, label_file)):
            key.update(hashlib.sha256(read_bytes(source)).digest())
        own = [folder / f"{key.hexdigest()[:24]}-{variant}.safetensors" for variant in range(count)]
        files += own
        first = next((variant for variant, file in enumerate(own) if not file.exists()), None)
        if first is None:
            continue
        content = read_mesh(mesh)
        labels = label_file and read_labels(label_file, content, settings.labels_on, settings.label_field)
        if labels and label_file:
            check_class_count(max(2, len(np.unique(labels.faces))), label_file)
        with about(mesh):
            variants = hierarchies(content, base, settings.depth or 0, count - first, seed=first)
            for file, hierarchy in zip(own[first:], variants, strict=True):
                targets, survival = _targets(hierarchy, labels.faces) if labels else ({}, [])
                info = {"survival": survival, "labels_on": labels and labels.on}
                save_checkpoint(file, _KIND, _VERSION, Surface.of(hierarchy).arrays() | targets, info)
    saved = load_sample(files[0]).info
    counts = {label: (kept, total) for label, kept, total in saved["survival"]}
    return Prepared(example, files, fingerprint(example), counts, saved["labels_on"])


def _targets(hierarchy: Hierarchy, labels: np.ndarray) -> tuple[dict[str, np.ndarray], list[list[int]]]:
    """Each face's label, and the share of the input's faces that it answers for; and the survival counts."""
    links = face_links(hierarchy)
    carried = carry_labels(links.T, labels)
    names, indices, totals = np.unique(labels, return_inverse=True, return_counts=True)
    kept = np.bincount(indices[carry_labels(links, carried) == labels], minlength=len(names))
    targets = {"labels": carried.astype(np.int32), "weights": links.sum(axis=0) / np.float32(len(labels))}
    return targets, np.column_stack([names, kept, totals]).tolist()
