"""The splits that a data folder itself gives, by the names of folders or in lists."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import read_text
from shapelift.core.tables import FileNames, read_table
from shapelift.core.text import folded
from shapelift.mesh.learning.label_tables import SPLIT_COLUMNS, TABLE_FORMATS, is_usual_table, plain_name

_SPLITS = dict.fromkeys(("train", "training", "trainval"), "train") | dict.fromkeys(
    ("test", "testing"), "test"
)
_SPLITS |= dict.fromkeys(("val", "valid", "validation"), "validation")
LIST_FORMATS = ("txt", "lst", "list", *TABLE_FORMATS)
_HEADINGS = {"name", "file", "filename", "mesh", "path", "id"}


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
    names = _MeshNames(root, meshes)
    listed: dict[Path, tuple[str, Path]] = {}
    notes = []
    for file in lists:
        entries = _entries(file)
        if entries is None:
            continue
        unknown = [cells[0] for cells, _ in entries if not names.find(cells)]
        if len(unknown) == len(entries) and file.stem.lower() in ("split", "splits"):
            raise ShapeliftError(
                "gives no mesh here a split. Write a mesh's name and train, val or test on each line.", file
            )
        for mesh, split in ((mesh, split) for cells, split in entries for mesh in names.find(cells)):
            first = listed.setdefault(mesh, (split, file))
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


def is_split_list(file: Path) -> bool:
    """Whether its name says so."""
    return bool(_own_split(file)) or "split" in file.stem.lower()


def _own_split(file: Path) -> str | None:
    return _split_named(re.findall("[a-z]+", file.stem.lower()))


def _entries(file: Path) -> list[tuple[list[str], str]] | None:
    """For each line that gives a split, the ways in which it may name a mesh; None if this is no list."""
    is_table = file.suffix.lower()[1:] in TABLE_FORMATS
    if file.stat().st_size == 0 or not (is_split_list(file) or (is_table and is_usual_table(file))):
        return None
    if is_table:
        table = read_table(file)
        header, rows = list(table.header or ()), [list(row.cells) for row in table.rows]
        column = next((k for k, name in enumerate(header) if folded(name) in SPLIT_COLUMNS), None)
        if column is not None:
            return [(row, split) for row in rows if (split := _split_named([row.pop(column)]))]
        if not is_split_list(file):
            return None
        rows = rows if not header or _HEADINGS & set(map(folded, header)) else [header, *rows]
    else:
        lines = (line.strip() for line in read_text(file).splitlines())
        rows = [[line, *re.split("[,;\t]", line)] for line in lines if line and not line.startswith("#")]
    rows = [[word.strip(" \"'") for word in (*row, *row[0].split())] for row in rows]
    return [(row, split) for row in rows if (split := _own_split(file) or _split_named(row))]


class _MeshNames:
    """Finds the meshes that a line of a list names: by a path from anywhere, a stem, or a folder."""

    def __init__(self, root: Path, meshes: list[Path]) -> None:
        self._meshes, self._files = meshes, FileNames([plain_name(mesh) for mesh in meshes])
        self._folders: dict[str, list[Path]] = defaultdict(list)
        for mesh in meshes:  # such as patients
            for name in set(mesh.relative_to(root).parent.parts):
                self._folders[folded(name)].append(mesh)

    def find(self, spellings: Sequence[str]) -> list[Path]:
        for spelling in filter(None, spellings):
            found = [self._meshes[index] for index in self._files.find(spelling)]
            if found := found or self._folders.get(folded(spelling).strip("/\\"), []):
                return found
        return []
