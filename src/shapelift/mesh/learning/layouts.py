"""Finding the examples in a data folder: their classes or label files, and their splits."""

import os
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath, files_in
from shapelift.core.mesh_files import MESH_FORMATS, read_mesh
from shapelift.mesh.learning.labels import LABEL_FORMATS, is_label_field
from shapelift.mesh.learning.settings import CLASSIFICATION, SEGMENTATION
from shapelift.mesh.learning.split_lists import (
    LIST_FORMATS,
    folders_down_to,
    given_splits,
    split_folders,
    without_mesh_extension,
)
from shapelift.mesh.subdivision import find_levels

_LABEL_SUFFIX = re.compile(r"(^|[-_. ])((face|vertex)[-_. ]?)?(labels?|seg|segmentation|gt)$")
_VARIANT = re.compile(r"(.+)-\d+")
_PLY_HEADER_BYTES = 8192


@dataclass(frozen=True)
class Example:
    """One shape."""

    name: str
    """Its path within the data folder."""
    meshes: tuple[Path, ...]
    """Its file; in an already remeshed set, one for each variant."""
    label_files: tuple[Path, ...] = ()
    """One for each of `meshes`, in a segmentation set."""
    class_name: str | None = None
    split: str | None = None
    """"train", "validation" or "test", if the data says."""


@dataclass(frozen=True)
class Layout:
    task: str
    examples: list[Example]
    problems: list[ShapeliftError]
    """Meshes that cannot be examples, and why."""
    notes: list[str]
    remeshed: tuple[int, int] | None = None
    """Base size and depth, if the files are hierarchies already."""


def find_examples(
    folder: StrPath, task: str | None = None, label_field: str | None = None, classes: Collection[str] = ()
) -> Layout:
    """Read the layout of `folder`. Known `classes` tell which level of folders names the class."""
    root = Path(folder)
    if not root.is_dir():
        raise ShapeliftError("is not a folder. Give the folder that holds the meshes.", folder)
    files = _without_predictions(files_in(root, {*MESH_FORMATS, *LABEL_FORMATS, *LIST_FORMATS}))
    meshes = _without_copies([file for file in files if _extension(file) in MESH_FORMATS], label_field)
    if not meshes:
        raise ShapeliftError(f"holds no meshes. Give a folder with {', '.join(MESH_FORMATS)} files.", folder)
    label_files = _match_label_files(meshes, files, label_field)
    class_names = _class_names(root, meshes, classes)
    if task is None:
        has_classes = len(set(class_names.values())) > 1 and 2 * len(label_files) < len(meshes)
        task = CLASSIFICATION if has_classes or not label_files else SEGMENTATION
    if not (class_names if task == CLASSIFICATION else label_files):
        raise ShapeliftError(
            f"holds meshes, but no {'labels for them' if task == SEGMENTATION else 'classes or labels'}. "
            "Put each class in a folder of its own, or give each mesh a label file with the same stem.",
            folder,
        )
    used = {file for found in label_files.values() for file in found}
    splits, notes = given_splits(
        root, meshes, [f for f in files if _extension(f) in LIST_FORMATS and f not in used]
    )

    examples, problems = [], []
    for mesh, split in splits.items():
        example = Example(mesh.relative_to(root).as_posix(), (mesh,), split=split)
        if task == CLASSIFICATION and mesh in class_names:
            examples.append(replace(example, class_name=class_names[mesh]))
        elif task == CLASSIFICATION:
            problems.append(ShapeliftError("is in no class folder. Move it into one.", mesh))
        elif len(found := label_files.get(mesh, ())) == 1:
            examples.append(replace(example, label_files=found))
        else:
            cause = f"could take its labels from {' or '.join(map(str, found))}" if found else "has no labels"
            problems.append(ShapeliftError(f"{cause}. Give it one label file with its stem.", mesh))
    remeshed = _remeshed_size(examples)
    return Layout(task, _join_variants(examples) if remeshed else examples, problems, notes, remeshed)


def _extension(file: Path) -> str:
    return file.suffix.lower().removeprefix(".")


def _without_predictions(files: list[Path]) -> list[Path]:
    """What `mesh predict` wrote for a mesh in another folder must not pass for data."""
    meshes = [file for file in files if _extension(file) in MESH_FORMATS]
    made = {
        mesh for mesh in meshes if _extension(mesh) == "ply" and mesh.with_suffix(".preview.png").exists()
    }
    sources = {(mesh.parent, mesh.stem) for mesh in meshes if mesh not in made}
    stems = {stem for _, stem in sources}
    outputs = {(mesh.parent, mesh.stem) for mesh in made if mesh.stem in stems} - sources
    return [file for file in files if (file.parent, file.stem.removesuffix(".vertex")) not in outputs]


def _without_copies(meshes: list[Path], label_field: str | None) -> list[Path]:
    """One file for each stem in a folder: a mesh saved in two formats must not land in two splits."""
    chosen: dict[Path, Path] = {}
    for mesh in meshes:
        stem = mesh.with_suffix("")
        if stem not in chosen or _has_label_property(mesh, label_field):
            chosen[stem] = mesh
    return list(chosen.values())


def _has_label_property(mesh: Path, label_field: str | None) -> bool:
    if _extension(mesh) != "ply" or not os.access(mesh, os.R_OK):
        return False
    with mesh.open("rb") as file:
        header = file.read(_PLY_HEADER_BYTES).partition(b"end_header")[0].decode(errors="replace")
    return any(is_label_field(name, label_field) for name in re.findall(r"property +\w+ +(\S+)", header))


def _match_label_files(
    meshes: list[Path], files: list[Path], label_field: str | None
) -> dict[Path, tuple[Path, ...]]:
    """The equally good candidates for each mesh that has any: those whose folders are most like its own."""
    by_key: dict[tuple[str, str], list[Path]] = defaultdict(list)
    for file in (each for each in files if _extension(each) in LABEL_FORMATS):
        stem = file.stem.casefold()
        bare = _LABEL_SUFFIX.sub("", stem)
        for name in {stem, bare, without_mesh_extension(bare)}:
            by_key[name, str(file.parent)].append(file)
            by_key[name, ""].append(file)
    neighbours: dict[Path, int] = defaultdict(int)
    for mesh in meshes:
        neighbours[mesh.parent] += 1

    matches: dict[Path, tuple[Path, ...]] = {}
    for mesh in meshes:
        stem, here = mesh.stem.casefold(), str(mesh.parent)
        alone = by_key.get(("", here)) if neighbours[mesh.parent] == 1 else None  # CASE/labels.txt
        # A file beside another mesh of this stem is that mesh's.
        elsewhere = (file for file in by_key.get((stem, ""), ()) if file.parent not in neighbours)
        if candidates := by_key.get((stem, here)) or alone or list(elsewhere):
            ranks = [_rank(file, mesh) for file in candidates]
            matches[mesh] = tuple(f for f, rank in zip(candidates, ranks, strict=True) if rank == min(ranks))
        elif _has_label_property(mesh, label_field):
            matches[mesh] = (mesh,)
    return matches


def _rank(label_file: Path, mesh: Path) -> tuple[int, int, int]:
    shared_folders = len(set(label_file.parent.parts) & set(mesh.parent.parts))
    return -shared_folders, LABEL_FORMATS.index(_extension(label_file)), len(label_file.name)


def _class_names(root: Path, meshes: list[Path], known: Collection[str]) -> dict[Path, str]:
    """The first folder, splits aside, in which the meshes' paths differ."""
    splits = split_folders(root, meshes)
    folders = {
        mesh: [each.name for each in folders_down_to(root, mesh) if each not in splits] for mesh in meshes
    }
    levels = [
        {mesh: parts[level] for mesh, parts in folders.items() if level < len(parts)}
        for level in range(max(map(len, folders.values()), default=0))
    ]
    if known:
        named = [part for part in root.resolve().parts if part in known]
        levels += [dict.fromkeys(meshes, named[-1])] if named else []
        return max(levels, key=lambda names: sum(name in known for name in names.values()), default={})
    return next((names for names in levels if len(set(names.values())) > 1), {})


def _remeshed_size(examples: list[Example]) -> tuple[int, int] | None:
    """Base size and depth of a set like the SubdivNet authors', whose files are hierarchies named ID-K."""
    if not examples or not all(_VARIANT.fullmatch(example.meshes[0].stem) for example in examples):
        return None
    sizes = []
    for example in examples[:: 1 + len(examples) // 3]:
        try:
            levels = find_levels(read_mesh(example.meshes[0]).mesh)
        except ShapeliftError:
            continue  # it is named when the set is prepared
        sizes.append((len(levels[0].faces), len(levels) - 1))
    shallowest = min(sizes, key=lambda size: size[1], default=None)
    return shallowest if shallowest and shallowest[1] > 0 else None


def _join_variants(examples: list[Example]) -> list[Example]:
    shapes: dict[str, list[Example]] = defaultdict(list)
    for example in examples:
        shapes[example.name.rpartition("-")[0]].append(example)
    return [
        replace(
            variants[0],
            name=name,
            meshes=tuple(each.meshes[0] for each in variants),
            label_files=tuple(file for each in variants for file in each.label_files),
        )
        for name, variants in shapes.items()
    ]
