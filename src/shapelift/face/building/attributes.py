"""Labels of the scans, such as age, from a table."""

import csv
import math
from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath

import numpy as np

from shapelift.core.errors import ShapeliftError, parsing
from shapelift.core.files import StrPath, read_text
from shapelift.core.limits import check_limit
from shapelift.core.mesh_files import MESH_FORMATS

Labels = Mapping[str, Mapping[str, float | str]]
"""For each scan's name, its value of each attribute."""

_MISSING = ("", "na", "n/a", "nan", "?", "-")
_MOST_BYTES, _MOST_ATTRIBUTES = 50_000_000, 500


def read_labels(path: StrPath) -> Labels:
    """A CSV table with a header, whose first column names the scans and whose others are attributes."""
    with parsing(path, "a CSV table"):
        lines = [line for line in read_text(path, _MOST_BYTES).splitlines() if line.strip(" ,;\t")]
        delimiter = max("\t;,", key=lambda mark: sum(mark in line for line in lines))
        table = [
            [cell.strip() for cell in row]
            for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        ]
        start = next((index for index, row in enumerate(table) if any(row[1:])), None)  # past any title
        if start is None or start == len(table) - 1:
            raise ShapeliftError(
                "has no labels. Write a header such as 'scan,age', then a row for each scan."
            )
        header, labels = table[start], {}
        if any(math.isfinite(_number(name)) for name in header[1:]):
            raise ShapeliftError("has no header. Begin it with a row of names, such as 'scan,age'.")
        for row in table[start + 1 :]:
            if any(row[len(header) :]):
                raise ShapeliftError(
                    f"the row of '{row[0][:40]}' is longer than the header. Quote its values."
                )
            if row[0] in labels:
                raise ShapeliftError(f"has two rows for '{row[0][:40]}'. Keep one.")
            labels[row[0]] = {name: cell for name, cell in zip(header[1:], row[1:], strict=False) if name}
        return labels


def label_columns(labels: Labels, scans: Sequence[str]) -> dict[str, np.ndarray]:
    """(N,) numbers for each attribute, NaN where unknown. A column of words gives "column:word" for each."""
    found = _rows_of(labels, scans)
    columns: dict[str, np.ndarray] = {}
    for name in dict.fromkeys(name for row in found for name in row):
        cells = [str(row.get(name, "")).strip().casefold() for row in found]
        numbers = np.array([_number(cell) for cell in cells])
        known = np.array([cell not in _MISSING for cell in cells])
        words = sorted({cell for cell, word in zip(cells, known & np.isnan(numbers), strict=True) if word})
        if words and np.isfinite(numbers).any():
            raise ShapeliftError(
                f"the labels of '{name}' mix numbers with words such as '{words[0][:40]}'. Use one kind."
            )
        columns |= {f"{name}:{word}": np.where(known, np.equal(cells, word), np.nan) for word in words} or {
            name: numbers
        }
        check_limit(len(columns), _MOST_ATTRIBUTES, "attributes", "Leave out columns of free text.")
    return columns


def _rows_of(labels: Labels, scans: Sequence[str]) -> list[Mapping[str, float | str]]:
    """Each scan's row. A label names the scan whose path ends most like its own."""
    by_ending: dict[tuple[str, ...], list[int]] = {}
    for index, scan in enumerate(scans):
        for ending in _endings(scan):
            by_ending.setdefault(ending, []).append(index)
    rows: list[Mapping[str, float | str]] = [{} for _ in scans]
    for name, row in labels.items():
        matches = next((by_ending[ending] for ending in _endings(name) if ending in by_ending), [])
        if len(matches) > 1:
            raise ShapeliftError(f"the label '{name[:60]}' fits several scans. Put its folder before it.")
        for index in matches:
            rows[index] = row
    if not any(rows):
        example = PureWindowsPath(scans[0]).name
        raise ShapeliftError(
            f"no label is for any of the scans. Name them as '{example}' in the first column."
        )
    return rows


def _endings(name: str) -> list[tuple[str, ...]]:
    """The last parts of a path, longest first, in any case and without a mesh file's extension."""
    path = PureWindowsPath(name.strip().casefold())
    parts = (path.with_suffix("") if path.suffix[1:] in MESH_FORMATS else path).parts
    return [parts[start:] for start in range(len(parts))]


def _number(cell: str) -> float:
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        return math.nan
    return value if math.isfinite(value) else math.nan
