"""CSV and TSV tables as spreadsheets save them."""

import csv
import io
import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PureWindowsPath
from typing import NamedTuple

import numpy as np

from shapelift.core.errors import ShapeliftError, parsing
from shapelift.core.files import StrPath, read_text
from shapelift.core.text import counted, folded

MAX_TABLE_BYTES = 500_000_000
MISSING = frozenset(("", "na", "n/a", "#n/a", "nan", "null", "?", "-"))
"""How people write that a value is unknown, in folded case."""

_SAMPLE = 200  # rows that decide the delimiter and the header
_SPACERS = " '\u2019\u00a0\u202f"  # group digits under either decimal mark
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}{_SPACERS}]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][+-]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


class Row(NamedTuple):
    line: int
    """Where the row ends in its file, from 1."""
    cells: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of stripped text, all equally long. Titles, comments, empty rows and empty columns are gone."""

    path: StrPath
    header: tuple[str, ...] | None
    rows: Sequence[Row]
    delimiter: str

    @property
    def width(self) -> int:
        return len(self.rows[0].cells if self.rows else self.header or ())

    def column(self, index: int) -> list[str]:
        return [row.cells[index] for row in self.rows]

    def is_numeric(self, index: int) -> bool:
        """Whether the column has any number. `numbers` then refuses any word in it."""
        return any(map(_marks, self.column(index)))

    def numbers(self, index: int) -> np.ndarray:
        """(rows,) values of a column, NaN where one is missing. A word or an ambiguous number is refused."""
        cells = dict.fromkeys(cell for cell in self.column(index) if folded(cell) not in MISSING)
        for cell in cells:
            if not _marks(cell):
                raise self._error(index, cell, "is not a number, as others in its column are. Mend it.")
        mark = self._decimal_mark(index, list(cells))
        values = {cell: _value(cell, mark) for cell in cells}
        return np.array([values.get(cell, math.nan) for cell in self.column(index)], float)

    def _decimal_mark(self, index: int, cells: list[str]) -> str:
        """The column itself decides, or else the rest of the table, or else its delimiter."""
        sure = {marks: cell for cell in cells if len(marks := _marks(cell)) == 1}
        if len(sure) > 1:
            raise self._error(index, sure[","], f"and '{sure['.']}' differ in their decimal mark. Use one.")
        doubtful = [cell for cell in cells if "," in cell or "." in cell]
        if sure or not doubtful:
            return next(iter(sure), ".")
        if len(self._sure_marks) == 1:
            return next(iter(self._sure_marks))
        if self.delimiter != ";" and not any("," in cell for cell in doubtful):
            return "."
        if self.delimiter == "," and len(doubtful) < len(cells):  # beside 980, "1,250" has no decimals
            return "."
        readings = " or ".join(f"{_value(doubtful[0], mark):g}" for mark in ".,")
        raise self._error(index, doubtful[0], f"may mean {readings}. Save it without thousands separators.")

    @cached_property
    def _sure_marks(self) -> set[str]:
        return {marks for row in self.rows for cell in row.cells[1:] if len(marks := _marks(cell)) == 1}

    def _error(self, index: int, cell: str, problem: str) -> ShapeliftError:
        line = next(row.line for row in self.rows if row.cells[index] == cell)
        column = f"'{self.header[index][:40]}'" if self.header else index + 1
        return ShapeliftError(f"line {line}, column {column}: '{cell[:40]}' {problem}", self.path)


@dataclass(frozen=True, eq=False)
class FileTable:
    """A table whose rows are about files."""

    table: Table
    key: int
    """The column that names the files."""
    rows: list[int | None]
    """For each file, its row of the table."""
    notes: tuple[str, ...]
    """Which rows name no file, and which files have no row."""


class FileNames:
    """Finds files as a table or a list names them: by any tail of the path, with or without the extension."""

    def __init__(self, files: Sequence[StrPath]) -> None:
        self._by_tail: dict[tuple[str, ...], list[int]] = defaultdict(list)
        self._extensions = {PureWindowsPath(folded(str(file))).suffix for file in files}
        for index, file in enumerate(files):
            for tail in self._tails(str(file)):
                self._by_tail[tail].append(index)

    def find(self, name: str) -> list[int]:
        """The indices of the files whose paths end most like `name`."""
        return next((self._by_tail[tail] for tail in self._tails(name) if tail in self._by_tail), [])

    def _tails(self, name: str) -> list[tuple[str, ...]]:
        path = PureWindowsPath(folded(name))
        if not path.name:
            return []
        # A table may predate a conversion to another format, and a spreadsheet turns 007 into 7.
        converted = path.suffix in self._extensions or re.fullmatch(r"\.[a-z]{3,4}", path.suffix)
        stem = path.stem if converted else path.name
        spellings = dict.fromkeys([path.name, stem, str(int(stem)) if stem.isdecimal() else stem])
        return [(*path.parts[start:-1], last) for start in range(len(path.parts)) for last in spellings]


def read_table(path: StrPath) -> Table:
    """Read a table. Its first full row is the header, unless that row holds a number."""
    text = read_text(path, MAX_TABLE_BYTES)
    with parsing(path, "a CSV table"):
        declared = re.match(r'"?sep=(.)"?\n', text, re.IGNORECASE)
        delimiter = declared[1] if declared else max("\t;,|", key=lambda mark: _support(text, mark))
        rows = _rows(text, delimiter)[bool(declared) :]
    filled = [sum(map(bool, row.cells)) for row in rows[:_SAMPLE]]
    if not filled:
        raise ShapeliftError("has no rows. Fill the table in and save it again.", path)
    # Titles and groups of columns stand above the header, and fill fewer cells. A header may lack its first.
    usual = Counter(filled).most_common(1)[0][0]
    start = next(i for i, count in enumerate(filled) if count + _lacks_only_first(rows[i]) >= usual)
    rows = rows[start:]
    used = sorted({index for row in rows for index, cell in enumerate(row.cells) if cell})
    has_header = not any(map(_marks, rows[0].cells))
    if has_header and (long := next((row for row in rows if any(row.cells[len(rows[0].cells) :])), None)):
        raise ShapeliftError(f"line {long.line} has more cells than the header. Quote its values.", path)
    rows = [Row(line, tuple(cells[i] if i < len(cells) else "" for i in used)) for line, cells in rows]
    header = rows[0].cells if has_header else None
    return Table(path, header, [row for row in rows[has_header:] if row.cells != header], delimiter)


def read_file_table(path: StrPath, files: Sequence[StrPath]) -> FileTable:
    """Read a table with a row for each of `files`, named in whichever column names most of them."""
    table, names = read_table(path), FileNames(files)
    every = [Row(1, table.header), *table.rows] if table.header else table.rows

    def files_named(column: int) -> int:
        return len({tuple(names.find(row.cells[column])) for row in every} - {()})

    key = max(range(table.width), key=files_named)
    if table.header and names.find(table.header[key]):
        table = replace(table, header=None, rows=every)
    rows: list[int | None] = [None] * len(files)
    unmatched = []
    for number, (line, cells) in enumerate(table.rows):
        name, matches = cells[key][:60], names.find(cells[key])
        if len(matches) > 1:
            raise ShapeliftError(f"line {line}: '{name}' fits several files. Put its folder before it.", path)
        if not matches:
            unmatched.append(f"'{name}' (line {line})")
        elif (earlier := rows[matches[0]]) is not None and table.rows[earlier].cells != cells:
            raise ShapeliftError(f"has two rows for '{name}'. Keep one.", path)
        else:
            rows[matches[0]] = number
    if len(unmatched) == len(table.rows):
        example = PureWindowsPath(files[0]).name
        raise ShapeliftError(f"names none of the files. Give each a row that begins as '{example}'.", path)
    missing = [
        f"'{PureWindowsPath(file).name}'" for file, row in zip(files, rows, strict=True) if row is None
    ]
    notes = [
        f"{path}: {problem} {counted(len(items), noun)}: {', '.join(items[:5])}{', ...' * (len(items) > 5)}."
        for problem, noun, items in (("no file matches", "row", unmatched), ("no row for", "file", missing))
        if items
    ]
    return FileTable(table, key, rows, tuple(notes))


def _rows(text: str, delimiter: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = (Row(reader.line_num, tuple(cell.strip() for cell in cells)) for cells in reader)
    return [row for row in rows if any(row.cells) and not row.cells[0].startswith("# ")]


def _support(text: str, delimiter: str) -> int:
    """How many of the first rows this delimiter splits."""
    return sum(len(row.cells) > 1 for row in _rows(text[:100_000], delimiter)[:_SAMPLE])


def _lacks_only_first(row: Row) -> bool:
    return len(row.cells) > 1 and not row.cells[0] and all(row.cells[1:])


def _marks(cell: str) -> str:
    """The decimal marks under which `cell` is a number."""
    cell = cell.replace("\u2212", "-").removesuffix("%").strip()
    return "".join(mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell))


def _value(cell: str, mark: str) -> float:
    return float(re.sub(rf"[^\d{mark}eE+-]", "", cell.replace("\u2212", "-")).replace(mark, "."))
