"""Reading any sketch file."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from shapelift.core.errors import ShapeliftError, parsing
from shapelift.core.files import StrPath, existing_file, format_of
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.units import unit_named
from shapelift.sketch.document.wording import listed
from shapelift.sketch.formats import native

READ_FORMATS = {
    "json": "a sketch in JSON",
    "fcstd": "a FreeCAD document",
    "xml": "a FreeCAD Document.xml",
    "dxf": "a DXF drawing",
    "svg": "an SVG drawing",
    "svgz": "a compressed SVG drawing",
    "npy": "a file of SketchGraphs sequences",
}

MAX_SEQUENCE_BYTES = 200_000_000_000
"""Sequence files are mapped, not read, so they may be far larger than others."""


def load(path: StrPath, *, units: str | None = None, name: str | None = None) -> Sketch:
    """The one sketch of a file, or the one called `name`. See `iter_sketches` for `units`."""
    sketches = load_all(path, units=units)
    chosen = [sketch for sketch in sketches if name in (None, sketch.name)]
    if len(chosen) == 1:
        return chosen[0]
    names = listed([repr(sketch.name) for sketch in sketches])
    raise ShapeliftError(f"holds the sketches {names}. Choose one with name=, or use load_all.", path)


def load_all(path: StrPath, *, units: str | None = None) -> list[Sketch]:
    """Every sketch of a file that is not empty; at least one."""
    sketches = list(iter_sketches(path, units=units))
    drawn = [sketch for sketch in sketches if sketch.primitives]
    if not drawn:
        notes = "".join(f"{note} " for sketch in sketches[:1] for note in sketch.notes if "Left out" in note)
        raise ShapeliftError(
            f"holds no sketch with lines, arcs, circles or points. {notes}Check that it is the right file, "
            "and convert any text to outlines.",
            path,
        )
    return drawn


def iter_sketches(path: StrPath, *, units: str | None = None) -> Iterator[Sketch]:
    """The sketches of a file, one at a time.

    `units` says what the numbers of a DXF, an SVG or our JSON mean, in place of whatever the file states.
    """
    format = format_of(path, READ_FORMATS)
    file = existing_file(path, MAX_SEQUENCE_BYTES) if format == "npy" else existing_file(path)
    units = units and unit_named(units)
    with parsing(path, READ_FORMATS[format]):
        for sketch in _read(file, format, units):
            if sketch.units is None:
                yield sketch.noting(["The file states no units. If you know them, give --units."])
            elif units and sketch.units != units:
                yield sketch.noting([f"Ignored --units {units}: this format has real units of its own."])
            else:
                yield sketch


def _read(file: Path, format: str, units: str | None) -> Iterator[Sketch]:
    # Each reader is imported on demand, since the libraries behind them are slow to load.
    if format == "json":
        yield from _read_json(file, units)
    elif format in ("fcstd", "xml"):
        from shapelift.sketch.formats.freecad.reading import read_archive, read_xml

        yield from read_archive(file) if format == "fcstd" else read_xml(file)
    elif format == "dxf":
        from shapelift.sketch.formats.dxf import read_dxf

        yield read_dxf(file, units)
    elif format == "npy":
        from shapelift.sketch.formats.sketchgraphs import read_sequences

        yield from read_sequences(file)
    else:
        from shapelift.sketch.formats.svg import read_svg

        yield read_svg(file, units)


def _read_json(file: Path, units: str | None) -> Iterator[Sketch]:
    content = json.loads(file.read_bytes())
    if isinstance(content, dict) and not content.keys().isdisjoint(("format", "primitives")):
        sketch = native.from_dict(content)
        yield replace(sketch, units=units) if units else sketch
    elif isinstance(content, list) and content and isinstance(content[0], dict) and "kind" in content[0]:
        from shapelift.sketch.formats.sketchgraphs import from_operations

        yield from_operations(content)
    else:
        from shapelift.sketch.formats.onshape import from_features

        yield from from_features(content)
