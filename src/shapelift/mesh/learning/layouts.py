"""Finding the examples in a data folder: their classes or label files, and their splits."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from shapelift.core.errors import ShapeliftError, about
from shapelift.core.files import StrPath, files_in, read_text
from shapelift.core.mesh_files import MESH_FORMATS, read_mesh
from shapelift.mesh.learning.labels import LABEL_FORMATS, is_label_field
from shapelift.mesh.learning.settings import CLASSIFICATION, SEGMENTATION
from shapelift.mesh.subdivision import find_levels

_SPLITS = dict.fromkeys(("train", "training", "trainval"), "train") | dict.fromkeys(
    ("test", "testing"), "test"
)
_SPLITS |= dict.fromkeys(("val", "valid", "validation"), "validation")
_LIST_FORMATS = ("txt", "lst", "list", "csv")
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
    files = files_in(root, {*MESH_FORMATS, *LABEL_FORMATS, *_LIST_FORMATS})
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
    splits, notes = _splits(
        root, meshes, [f for f in files if _extension(f) in _LIST_FORMATS and f not in used]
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
        for name in {stem, bare, bare.removesuffix(Path(bare).suffix) if _is_mesh_name(bare) else bare}:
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


def _is_mesh_name(name: str) -> bool:
    return _extension(Path(name)) in MESH_FORMATS


def _class_names(root: Path, meshes: list[Path], known: Collection[str]) -> dict[Path, str]:
    """The first folder, splits aside, in which the meshes' paths differ."""
    folders = {
        mesh: parts
        for mesh in meshes
        if (parts := [part for part in mesh.relative_to(root).parent.parts if part.lower() not in _SPLITS])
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


def _split_named(words: Iterable[str]) -> str | None:
    return next((_SPLITS[word.lower()] for word in words if word.lower() in _SPLITS), None)


def _splits(root: Path, meshes: list[Path], lists: list[Path]) -> tuple[dict[Path, str | None], list[str]]:
    """Each mesh's split, from its folders or from lists. A list of training meshes leaves out the rest."""
    splits = {mesh: _split_named(reversed(mesh.relative_to(root).parent.parts)) for mesh in meshes}
    by_name: dict[str, list[Path]] = defaultdict(list)
    for mesh in meshes:
        parts = PurePosixPath(mesh.relative_to(root).as_posix().casefold()).with_suffix("").parts
        for name in {"/".join(parts[start:]) for start in range(len(parts))}:
            by_name[name].append(mesh)
    for mesh in meshes:  # a list may name folders, such as patients
        for name in set(mesh.relative_to(root).parent.parts):
            by_name[name.casefold() + "/"].append(mesh)

    listed: dict[Path, tuple[str, Path]] = {}
    notes = []
    for file in lists:
        own_split = _split_named(re.findall("[a-z]+", file.stem.lower()))
        if file.stat().st_size == 0 or not (own_split or "split" in file.stem.lower()):
            continue
        unknown = []
        for line in filter(str.strip, read_text(file).splitlines()):
            cells = [cell.strip(" \"'") for cell in re.split(r"[,;\t]", line)]
            split = own_split or _split_named([*cells, *line.split()])
            found = _listed_meshes([line.strip(), *cells, *line.split()], by_name)
            unknown += [] if found or not split or line.startswith("#") else [line.strip()]
            for mesh in found if split else ():
                first = listed.setdefault(mesh, (str(split), file))
                if first[0] != split and "test" in (first[0], split):
                    raise ShapeliftError(
                        f"puts {mesh.name} in the {split} split, but {first[1].name} puts it in the "
                        f"{first[0]} split. Keep one set of lists, with each mesh in one of them.",
                        file,
                    )
                if split == "validation":
                    listed[mesh] = split, file
        if unknown:
            notes.append(f"{file}: {len(unknown)} of its lines name no mesh here, first '{unknown[0][:60]}'.")
    splits |= {mesh: split for mesh, (split, _) in listed.items()}
    unlisted = [mesh for mesh, split in splits.items() if split is None]
    if unlisted and any(split == "train" for split, _ in listed.values()):
        notes.append(f"{len(unlisted)} meshes are in no split list and were left out, first {unlisted[0]}.")
        splits = {mesh: split for mesh, split in splits.items() if split}
    return splits, notes


def _listed_meshes(spellings: Sequence[str], by_name: dict[str, list[Path]]) -> list[Path]:
    """The meshes that one line of a list names: by a path from anywhere, a stem, or a folder."""
    for spelling in spellings:
        path = spelling.replace("\\", "/").casefold().strip("/")
        parts = (path.rpartition(".")[0] if _is_mesh_name(path) else path).split("/")
        for name in [*("/".join(parts[start:]) for start in range(len(parts))), path + "/"]:
            if name in by_name:
                return by_name[name]
    return []


def _remeshed_size(examples: list[Example]) -> tuple[int, int] | None:
    """Base size and depth of a set like the SubdivNet authors', whose files are hierarchies named ID-K."""
    if not examples or not all(_VARIANT.fullmatch(example.meshes[0].stem) for example in examples):
        return None
    sizes = []
    for example in examples[:: 1 + len(examples) // 3]:
        try:
            with about(example.meshes[0]):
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
