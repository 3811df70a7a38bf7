"""Files of numbers for a mesh's elements, as named columns: text, tables, JSON, NumPy and GIfTI."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from pathlib import Path

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import existing_file, read_bytes, read_text
from shapelift.core.tables import read_table

TEXT_FORMATS = ("labels", "label", "seg", "eseg", "values", "txt", "csv", "tsv")
COLUMN_FORMATS = (*TEXT_FORMATS, "json", "npy", "gii")
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan)", re.IGNORECASE | re.ASCII)
_NIFTI_LABEL = 1002


@dataclass(frozen=True)
class Columns:
    """What a file offers. A column is read only if it is chosen, since the others may hold words."""

    named: dict[str, Callable[[], np.ndarray]] = field(default_factory=dict)
    plain: np.ndarray | None = None
    """The (N,) or (N, C) numbers of a file that names nothing."""
    order: np.ndarray | slice = field(default_factory=lambda: slice(None))
    """Sorts the rows by the file's running index."""
    likely_on: str | None = None
    label_names: dict[int, str] = field(default_factory=dict)

    def all(self) -> np.ndarray:
        """(N,) or (N, C): every column."""
        if self.plain is not None:
            return self.plain[self.order]
        return np.column_stack([read() for read in self.named.values()])[self.order]


def read_columns(path: Path) -> Columns:
    extension = path.suffix.lower()
    if extension == ".npy":
        array = np.load(existing_file(path), mmap_mode="r", allow_pickle=False)
        return Columns(plain=np.atleast_1d(array.squeeze()))
    if extension == ".json":
        return _from_json(json.loads(read_text(path)))
    if extension == ".gii":
        return _from_gifti(path)
    lines = [(n, line.partition("#")[0]) for n, line in enumerate(read_text(path).split("\n"), 1)]
    lines = [(n, line) for n, line in lines if line.strip()]
    if lines and re.search("[,;\t]", lines[-1][1].strip()):
        return _from_table(path)
    return _from_words([(n, line.replace('"', " ").split()) for n, line in lines])


def _from_json(document: list | dict) -> Columns:
    if not isinstance(document, dict):
        return Columns(plain=np.array(document, float))
    on_vertices = "jaw" in document or any(key.startswith("vertex") for key in document)  # Teeth3DS has a jaw
    named = {
        key: partial(np.array, value, float) for key, value in document.items() if isinstance(value, list)
    }
    return Columns(dict(named), likely_on="vertices" if on_vertices else None)


def _from_gifti(path: Path) -> Columns:
    from nibabel.gifti import GiftiImage

    image, named = GiftiImage.from_bytes(read_bytes(path)), {}
    for number, each in enumerate(image.darrays):
        name = each.meta.get("Name") or ("label" if each.intent == _NIFTI_LABEL else "value")
        named[f"{name}_{number}" if name in named else name] = partial(np.squeeze, each.data)
    return Columns(dict(named), likely_on="vertices", label_names=image.labeltable.get_labels_as_dict())


def _from_words(rows: list[tuple[int, list[str]]]) -> Columns:
    """Numbers apart by spaces, under any titles and a header."""
    titles = list(takewhile(lambda row: not all(map(_NUMBER.fullmatch, row[1])), rows))
    rows = rows[len(titles) :]
    if not rows:
        raise ShapeliftError("holds no numbers. Give one number a line.")
    try:
        table = np.array([words for _, words in rows], float)
    except ValueError as error:
        width = len(rows[0][1])
        line, words = next((n, w) for n, w in rows if len(w) != width or not all(map(_NUMBER.fullmatch, w)))
        raise ShapeliftError(
            f"line {line} ('{' '.join(words)[:40]}') is no label. Give one number a line."
        ) from error
    header = titles[-1][1] if titles and len(titles[-1][1]) == table.shape[1] and len(table) > 1 else None
    return _arranged(header, [partial(np.asarray, column) for column in table.T], True)


def _from_table(path: Path) -> Columns:
    table = read_table(path)
    readers: list[Callable[[], np.ndarray]] = [partial(table.numbers, i) for i in range(table.width)]
    return _arranged(list(table.header or ()), readers, table.is_numeric(0))


def _arranged(header: list[str] | None, readers: list[Callable[[], np.ndarray]], counts: bool) -> Columns:
    """Sets a running index aside, if the first column `counts` the rows and is not named for labels."""
    order: np.ndarray | slice = slice(None)
    if counts and len(readers) > 1 and len(first := readers[0]()) > 1 and _is_index(first):
        order, readers, header = first.argsort(), readers[1:], header and header[1:]
    if header:
        return Columns(dict(zip(header, readers, strict=True)), order=order)
    return Columns(plain=np.atleast_1d(np.column_stack([read() for read in readers]).squeeze()), order=order)


def _is_index(column: np.ndarray) -> bool:
    return np.array_equal(np.sort(column) - column.min(), np.arange(len(column)))
