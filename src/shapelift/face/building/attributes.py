"""Labels of the scans, such as age, from a table."""

from collections.abc import Mapping, Sequence
from os import PathLike

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath
from shapelift.core.limits import check_limit
from shapelift.core.tables import MISSING, FileNames, FileTable, Row, Table, read_file_table
from shapelift.core.text import folded

Labels = Mapping[str, Mapping[str, float | str]]
"""For each scan's name, its value of each attribute."""

_MOST_ATTRIBUTES = 500


def label_columns(
    labels: StrPath | Labels, scans: Sequence[str]
) -> tuple[dict[str, np.ndarray], tuple[str, ...]]:
    """(N,) numbers for each attribute, NaN where unknown, and notes on labels and scans that did not match.

    A column of words gives "column:word" for each of its words.
    """
    matched = (
        read_file_table(labels, scans) if isinstance(labels, str | PathLike) else _as_table(labels, scans)
    )
    table, rows = matched.table, [-1 if row is None else row for row in matched.rows]
    if table.header is None or table.width < 2:
        raise ShapeliftError("has no header. Begin it with a row of names, such as 'scan,age'.", table.path)
    columns: dict[str, np.ndarray] = {}
    for index, name in enumerate(table.header):
        if index == matched.key or not name:
            continue
        if table.is_numeric(index):
            numbers = np.append(table.numbers(index), np.nan)[rows]
            columns[name] = np.where(np.isfinite(numbers), numbers, np.nan)
            continue
        cells = np.array([*map(folded, table.column(index)), ""])[rows]
        known = ~np.isin(cells, list(MISSING))
        columns |= {
            f"{name}:{word}": np.where(known, cells == word, np.nan) for word in np.unique(cells[known])
        }
        check_limit(len(columns), _MOST_ATTRIBUTES, "attributes", "Leave out columns of free text.")
    return columns, matched.notes


def _as_table(labels: Labels, scans: Sequence[str]) -> FileTable:
    names, attributes = FileNames(scans), tuple(dict.fromkeys(key for row in labels.values() for key in row))
    rows: list[int | None] = [None] * len(scans)
    cells, notes = [], []
    for number, (name, values) in enumerate(labels.items()):
        matches = names.find(name)
        if len(matches) > 1:
            raise ShapeliftError(f"the label '{name[:60]}' fits several scans. Put its folder before it.")
        if matches:
            rows[matches[0]] = number
        else:
            notes.append(f"No scan matches the label '{name[:60]}'.")
        own = (values.get(key, "") for key in attributes)
        cells.append(
            Row(number + 1, (name, *(each if isinstance(each, str) else f"{each:.17e}" for each in own)))
        )
    if len(notes) == len(labels):
        raise ShapeliftError(f"no label is for any of the scans. Name them as '{scans[0]}'.")
    return FileTable(Table("labels", ("scan", *attributes), cells, ","), 0, rows, tuple(notes))
