"""Tables of numbers as text, for the formats that are text."""

import re
from collections.abc import Sequence

import numpy as np


def parse_rows(lines: Sequence[str], columns: int) -> np.ndarray:
    """(len(lines), columns): the first numbers of each line."""
    return np.loadtxt(lines, usecols=range(columns), ndmin=2) if lines else np.empty((0, columns))


def format_rows(row_format: str, table: np.ndarray) -> str:
    """One line for each row of `table`. "%r" writes a float so that it reads back exactly."""
    return (row_format + "\n") * len(table) % tuple(table.ravel().tolist())


def statements(keyword: str, text: str, flags: int = 0) -> list[str]:
    """What follows `keyword` on the lines that begin with it, up to any comment."""
    return re.findall(rf"\n[ \t]*{keyword}[ \t]+([^\n#]*)", text, flags)
