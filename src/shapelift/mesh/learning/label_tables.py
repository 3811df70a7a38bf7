"""A class or numbers for each mesh, from tables such as labels.csv."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shapelift.core.errors import ShapeliftError, about
from shapelift.core.tables import MISSING, FileNames, read_file_table, read_table
from shapelift.core.text import folded
from shapelift.mesh.learning.labels import label_fields, unclear_field

TABLE_FORMATS = ("csv", "tsv")
SPLIT_COLUMNS = ("split", "set", "subset", "partition")
_BOOKKEEPING = (*SPLIT_COLUMNS, "", "id", "index")
_USUAL_STEMS = ("labels", "label", "targets", "target")
# Whole numbers, such as ages, are measurements if there are this many, mostly met once or twice.
_LEAST_MEASUREMENTS = 8


@dataclass(frozen=True)
class LabelTable:
    classes: dict[Path, str]
    values: dict[Path, tuple[float, ...]]
    """In regression; NaN for a number that is missing."""
    targets: tuple[str, ...]
    """The names of `values`."""
    notes: list[str]


def plain_name(mesh: Path) -> Path:
    """`mesh` without the ".surf" of GIfTI's NAME.surf.gii."""
    return mesh.with_name(re.sub(r"(?i)\.surf(?=\.gii$)", "", mesh.name))


def is_usual_table(file: Path) -> bool:
    return file.stem.lower() in _USUAL_STEMS


def names_meshes(file: Path, meshes: Sequence[Path]) -> bool:
    """Whether a table has rows for most of the meshes that it could, and something to say of them."""
    table, names = read_table(file), FileNames([plain_name(mesh) for mesh in meshes])
    if table.width < 2:
        return False
    named = max(len({i for cell in table.column(k) for i in names.find(cell)}) for k in range(table.width))
    others = [name for name in table.header or () if folded(name) not in SPLIT_COLUMNS]
    return named > 0 and 2 * named >= min(len(meshes), len(table.rows)) and len(others) != 1


def read_label_tables(
    files: Sequence[Path], meshes: Sequence[Path], field: str | None, numbers: bool | None
) -> LabelTable:
    """Each table speaks of the meshes in or below its folder, or of all if there are none.

    `numbers` is whether the task is regression, where that is known.
    """
    cells: dict[Path, tuple[str, ...]] = {}
    values: dict[Path, tuple[float, ...]] = {}
    columns: list[str] = []
    notes = []
    for file in files:
        own = [mesh for mesh in meshes if mesh.is_relative_to(file.parent)] or meshes
        found = read_file_table(file, [plain_name(mesh) for mesh in own])
        table = found.table
        header = table.header or [
            f"column {k + 1}" if table.width > 2 else "value" for k in range(table.width)
        ]
        offered = {name: k for k, name in enumerate(header) if k != found.key}
        with about(file):
            chosen = _chosen(offered, [name for name, k in offered.items() if table.is_numeric(k)], field)
            if columns and list(map(folded, chosen)) != list(map(folded, columns)):
                raise ShapeliftError(f"has other columns than {files[0].name}. Make them alike.")
        columns, indices = chosen, [offered[name] for name in chosen]
        numeric = (
            numbers or len(indices) > 1 or (numbers is None and _mostly_numbers(table.column(indices[0])))
        )
        parsed = np.column_stack([table.numbers(k) for k in indices]) if numeric else None
        for mesh, row in zip(own, found.rows, strict=True):
            if row is not None:
                cells[mesh] = tuple(table.rows[row].cells[k] for k in indices)
                values |= {} if parsed is None else {mesh: tuple(parsed[row].tolist())}
        notes += [note for note in found.notes if len(files) == 1 or "no row for" not in note]

    values = {mesh: row for mesh, row in values.items() if np.isfinite(row).any()}
    if numbers is False and len(columns) > 1:
        raise unclear_field(columns, "columns")
    known = np.array(list(values.values()))
    measured = len(np.unique(known)) >= max(_LEAST_MEASUREMENTS, len(known) / 2 + 1)
    if values and (numbers or len(columns) > 1 or (known != known.round()).any()):
        return LabelTable({}, values, tuple(columns), notes)
    if measured:
        notes.append(
            f"Few meshes share a value of '{columns[0]}', so it is learnt as a number. "
            "For classes, give `task=classification`."
        )
        return LabelTable({}, values, tuple(columns), notes)
    spellings: dict[str, str] = {}
    classes = {
        mesh: spellings.setdefault(folded(name), re.sub(r"^(\d+)[.,]0+$", r"\1", name))
        for mesh, (name,) in cells.items()
        if folded(name) not in MISSING and not re.fullmatch(r"-\d+([.,]0+)?", name)
    }
    return LabelTable(classes, {}, (), notes)


def _chosen(offered: dict[str, int], numeric: list[str], field: str | None) -> list[str]:
    """The columns named for labels; else the only one; else all, if all are numbers."""
    rest = [name for name in offered if folded(name) not in _BOOKKEEPING]
    chosen = label_fields(offered, field, "columns") or rest
    if not chosen or (len(chosen) > 1 and not set(chosen) <= set(numeric)):
        raise unclear_field(offered, "columns")
    return chosen


def _mostly_numbers(cells: list[str]) -> bool:
    """A class may be called "747"; but numbers with a stray word are refused, not taken for classes."""
    filled = [cell for cell in cells if folded(cell) not in MISSING]
    return 4 * sum(
        bool(re.fullmatch(r"[-+\u2212\d.,eE %']+", c) and re.search(r"\d", c)) for c in filled
    ) > 3 * len(filled)
