"""The splits that a data folder itself gives, by the names of folders or in lists."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import read_text
from shapelift.core.mesh_files import MESH_FORMATS

_SPLITS = dict.fromkeys(("train", "training", "trainval"), "train") | dict.fromkeys(
    ("test", "testing"), "test"
)
_SPLITS |= dict.fromkeys(("val", "valid", "validation"), "validation")
LIST_FORMATS = ("txt", "lst", "list", "csv")


def without_mesh_extension(name: str) -> str:
    stem, dot, extension = name.rpartition(".")
    return stem if dot and extension in MESH_FORMATS else name


def folders_down_to(root: Path, file: Path) -> list[Path]:
    """The folders between `root` and `file`, outermost first."""
    return [root / folder for folder in file.relative_to(root).parents][-2::-1]


def split_folders(root: Path, meshes: list[Path]) -> set[Path]:
    """The folders that are splits. A lone "train" among other folders is a class: the kind on rails."""
    children: dict[Path, set[str]] = defaultdict(set)
    for folder in {folder for mesh in meshes for folder in folders_down_to(root, mesh)}:
        children[folder.parent].add(folder.name)
    splits = set()
    for parent, names in children.items():
        named = [name for name in names if name.lower() in _SPLITS]
        if len(names) <= 2 or [name.lower() for name in named] != ["train"]:
            splits |= {parent / name for name in named}
    return splits


def _split_named(words: Iterable[str]) -> str | None:
    return next((_SPLITS[word.lower()] for word in words if word.lower() in _SPLITS), None)


def given_splits(
    root: Path, meshes: list[Path], lists: list[Path]
) -> tuple[dict[Path, str | None], list[str]]:
    """Each mesh's split, from its folders or from lists. A list of training meshes leaves out the rest."""
    folders = split_folders(root, meshes)
    splits = {
        m: _split_named(each.name for each in folders_down_to(root, m)[::-1] if each in folders)
        for m in meshes
    }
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
        parts = without_mesh_extension(path).split("/")
        for name in [*("/".join(parts[start:]) for start in range(len(parts))), path + "/"]:
            if name in by_name:
                return by_name[name]
    return []
