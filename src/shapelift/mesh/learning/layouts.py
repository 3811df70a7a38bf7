"""Finding the examples in a data folder: their classes, numbers or label files, and their splits."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath, files_in
from shapelift.core.mesh_files import MESH_FORMATS, read_mesh
from shapelift.core.text import folded
from shapelift.mesh.learning.label_columns import COLUMN_FORMATS
from shapelift.mesh.learning.label_tables import (
    TABLE_FORMATS,
    is_usual_table,
    names_meshes,
    plain_name,
    read_label_tables,
)
from shapelift.mesh.learning.labels import ARRAY_FORMATS, is_gifti_values, is_label_field
from shapelift.mesh.learning.settings import CLASSIFICATION, REGRESSION, SEGMENTATION
from shapelift.mesh.learning.split_lists import LIST_FORMATS, folders_down_to, given_splits, split_folders
from shapelift.mesh.subdivision import find_levels

_MOST_UNUSABLE = 0.25  # beyond this share, the layout has been misread or the set is broken
_MOST_NAMED = 10
_LABEL_SUFFIX = re.compile(
    r"(^|[-_. ])((face|vertex)[-_. ]?)?(labels?|seg|segmentation|gt|values|shape|func)$"
)
_MESH_SUFFIX = re.compile(rf"\.(surf|{'|'.join(MESH_FORMATS)})$")
_RESULT_SUFFIX = re.compile(r"\.(vertex|label|func|surf|embeddings)$")
_VARIANT = re.compile(r"(.+)-\d+")
_PLY_HEADER_BYTES = 8192


@dataclass(frozen=True)
class Example:
    """One shape. With no label file, class or values, it is unlabelled."""

    name: str
    """Its path within the data folder."""
    meshes: tuple[Path, ...]
    """Its file; in an already remeshed set, one for each variant."""
    label_files: tuple[Path, ...] = ()
    """One for each of `meshes`, where elements are labelled."""
    class_name: str | None = None
    split: str | None = None
    """"train", "validation" or "test", if the data says."""
    values: tuple[float, ...] = ()
    """The numbers of the whole mesh."""

    @property
    def is_labelled(self) -> bool:
        return bool(self.label_files or self.values) or self.class_name is not None


@dataclass(frozen=True)
class Layout:
    task: str
    """Label files count as "segmentation" until they have been read, unless the task was given."""
    per_face: bool
    """Whether elements are labelled, rather than whole meshes."""
    examples: list[Example]
    unlabelled: list[Example]
    problems: list[ShapeliftError]
    """Meshes that cannot be examples, and why."""
    notes: list[str]
    targets: tuple[str, ...] = ()
    """The names of each example's `values`."""
    remeshed: tuple[int, int] | None = None
    """Base size and depth, if the files are hierarchies already."""


def find_examples(
    folder: StrPath,
    task: str | None = None,
    label_field: str | None = None,
    classes: Collection[str] = (),
    per_face: bool | None = None,
) -> Layout:
    """Read the layout of `folder`. Known `classes` tell which level of folders names the class."""
    root = Path(folder)
    if not root.is_dir():
        raise ShapeliftError("is not a folder. Give the folder that holds the meshes.", folder)
    files = _without_predictions(files_in(root, {*MESH_FORMATS, *COLUMN_FORMATS, *LIST_FORMATS}))
    meshes = _without_copies(list(filter(_is_mesh, files)), label_field)
    if not meshes:
        raise ShapeliftError(f"holds no meshes. Give a folder with {', '.join(MESH_FORMATS)} files.", folder)
    per_face = {CLASSIFICATION: False, SEGMENTATION: True}.get(task or "", per_face)
    label_files = _match_label_files(meshes, files, label_field) if per_face is not False else {}
    used = {file for found in label_files.values() for file in found}
    lists = [file for file in files if _extension(file) in LIST_FORMATS and file not in used]
    class_names = _class_names(root, meshes, classes) if task != REGRESSION else {}
    if per_face is None and 2 * len(label_files) >= len(meshes):
        per_face = True
    tables = [] if per_face else _label_tables(lists, meshes, any_name=not (class_names or label_files))
    if per_face is None:
        # A few painted meshes may lie in a folder of their own, beside one of unlabelled meshes.
        painted = {class_names.get(mesh) for mesh in label_files}
        apart = all(name not in painted for mesh, name in class_names.items() if mesh not in label_files)
        per_face = bool(label_files) and not tables and apart
    splits, notes = given_splits(root, meshes, lists)
    if label_files and not per_face and task is None:
        notes.append(
            "Few meshes have label files, which are ignored. To learn those, give `task=segmentation`."
        )

    values: dict[Path, tuple[float, ...]] = {}
    targets: tuple[str, ...] = ()
    if tables:
        table = read_label_tables(tables, meshes, label_field, None if task is None else task == REGRESSION)
        class_names, values, targets = table.classes, table.values, table.targets
        notes += table.notes
    if not (label_files if per_face else class_names or values):
        raise ShapeliftError(
            f"holds meshes, but no {'labels for them' if per_face else 'classes or labels'}. "
            "Put each class in a folder of its own, list the meshes in labels.csv, give each a label file "
            "with the same stem, or name the array that holds them with `label_field`.",
            folder,
        )

    examples, problems = [], []
    for mesh, split in splits.items():
        example = Example(mesh.relative_to(root).as_posix(), (mesh,), split=split)
        if not per_face:
            examples.append(replace(example, class_name=class_names.get(mesh), values=values.get(mesh, ())))
        elif len(found := label_files.get(mesh, ())) <= 1:
            examples.append(replace(example, label_files=found))
        else:
            cause = f"could take its labels from {' or '.join(map(str, found))}"
            problems.append(ShapeliftError(f"{cause}. Give it one label file with its stem.", mesh))
    unlabelled = [example for example in examples if not example.is_labelled]
    examples = [example for example in examples if example.is_labelled]
    if remeshed := _remeshed_size(examples):
        examples, unlabelled = _join_variants(examples), _join_variants(unlabelled)
    task = task or (SEGMENTATION if per_face else REGRESSION if values else CLASSIFICATION)
    return Layout(task, per_face, examples, unlabelled, problems, notes, targets, remeshed)


def _extension(file: Path) -> str:
    return file.suffix.lower().removeprefix(".")


def _is_mesh(file: Path) -> bool:
    return _extension(file) in MESH_FORMATS and not is_gifti_values(file)


def _label_tables(lists: list[Path], meshes: list[Path], any_name: bool) -> list[Path]:
    """The tables called labels.csv or the like. With `any_name`, for want of those, any that fit."""
    tables = [file for file in lists if _extension(file) in TABLE_FORMATS and file.stat().st_size]
    usual = list(filter(is_usual_table, tables))
    if usual and any_name:
        return usual  # whatever is wrong with them will be said
    others = [file for file in tables if any_name and "split" not in file.stem.lower()]
    return [file for file in usual or others if names_meshes(file, meshes)]


def _without_predictions(files: list[Path]) -> list[Path]:
    """What `mesh predict` wrote for a mesh in another folder must not pass for data."""

    def place(file: Path) -> tuple[Path, str]:
        return file.parent, _RESULT_SUFFIX.sub("", file.stem)

    meshes = list(filter(_is_mesh, files))
    made = {
        place(mesh)
        for mesh in meshes
        if _extension(mesh) == "ply" and mesh.with_suffix(".preview.png").exists()
    }
    stems = {place(mesh)[1] for mesh in meshes if place(mesh) not in made}
    return [file for file in files if place(file) not in made or place(file)[1] not in stems]


def _without_copies(meshes: list[Path], label_field: str | None) -> list[Path]:
    """One file for each stem in a folder: a mesh saved in two formats must not land in two splits."""
    chosen: dict[Path, Path] = {}
    for mesh in meshes:
        stem = plain_name(mesh).with_suffix("")
        if stem not in chosen or _has_label_array(mesh, label_field):
            chosen[stem] = mesh
    return list(chosen.values())


def _has_label_array(mesh: Path, label_field: str | None) -> bool:
    names: list[str] = []
    if _extension(mesh) == "ply" and os.access(mesh, os.R_OK):
        with mesh.open("rb") as file:
            header = file.read(_PLY_HEADER_BYTES).partition(b"end_header")[0].decode(errors="replace")
        names = re.findall(r"property +\w+ +(\S+)", header)
    elif _extension(mesh) in ARRAY_FORMATS:
        with suppress(ShapeliftError):  # it is named when the set is prepared
            content = read_mesh(mesh)
            names = [*content.face_properties, *content.vertex_properties]
    return any(is_label_field(name, label_field) for name in names)


def _match_label_files(
    meshes: list[Path], files: list[Path], label_field: str | None
) -> dict[Path, tuple[Path, ...]]:
    """The equally good candidates for each mesh that has any: those whose folders are most like its own."""
    by_key: dict[tuple[str, str], list[Path]] = defaultdict(list)
    for file in (each for each in files if _extension(each) in COLUMN_FORMATS and not _is_mesh(each)):
        stem = folded(file.stem)
        bare = _LABEL_SUFFIX.sub("", stem)
        names = {stem, bare, _MESH_SUFFIX.sub("", bare), bare.removesuffix(f".{folded(label_field or '/')}")}
        for name in names | ({""} if file.name.lower().endswith(".label.gii") else set()):
            by_key[name, str(file.parent)].append(file)
            by_key[name, ""].append(file)
    neighbours: dict[Path, int] = defaultdict(int)
    for mesh in meshes:
        neighbours[mesh.parent] += 1

    matches: dict[Path, tuple[Path, ...]] = {}
    for mesh in meshes:
        stem, here = folded(plain_name(mesh).stem), str(mesh.parent)
        alone = by_key.get(("", here)) if neighbours[mesh.parent] == 1 else None  # CASE/labels.txt
        # A file beside another mesh of this stem is that mesh's.
        elsewhere = (file for file in by_key.get((stem, ""), ()) if file.parent not in neighbours)
        if candidates := by_key.get((stem, here)) or alone or list(elsewhere):
            ranks = [_rank(file, mesh, label_field) for file in candidates]
            matches[mesh] = tuple(f for f, rank in zip(candidates, ranks, strict=True) if rank == min(ranks))
        elif _has_label_array(mesh, label_field):
            matches[mesh] = (mesh,)
    return matches


def _rank(file: Path, mesh: Path, label_field: str | None) -> tuple[int, ...]:
    shared_folders, name = len(set(file.parent.parts) & set(mesh.parent.parts)), folded(file.name)
    unasked, numbers = f".{folded(label_field or '/')}." not in name, name.endswith(("shape.gii", "func.gii"))
    return unasked, -shared_folders, COLUMN_FORMATS.index(_extension(file)), numbers, len(name)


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
        shapes[example.name.rpartition("-")[0] or example.name].append(example)
    return [
        replace(
            variants[0],
            name=name,
            meshes=tuple(each.meshes[0] for each in variants),
            label_files=tuple(file for each in variants for file in each.label_files),
        )
        for name, variants in shapes.items()
    ]


def check_usable(problems: Sequence[ShapeliftError], total: int, data: StrPath) -> None:
    """A few bad files are left out, and named; many stop the work."""
    if len(problems) > _MOST_UNUSABLE * total:
        named = "".join(f"\n  {problem}" for problem in problems[:_MOST_NAMED])
        more = f"\n  and {len(problems) - _MOST_NAMED} more" if len(problems) > _MOST_NAMED else ""
        raise ShapeliftError(f"{len(problems)} of its {total} meshes cannot be used:{named}{more}", data)
