"""Reading any sketch file."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from shapelift.core.errors import ShapeliftError, parsing
from shapelift.core.files import StrPath, existing_file, format_of, read_text
from shapelift.core.text import folded
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.units import unit_named
from shapelift.sketch.document.wording import listed
from shapelift.sketch.formats import native
from shapelift.sketch.formats.frames import without_frame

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

Layers = str | Sequence[str] | None


def load(path: StrPath, *, units: str | None = None, name: str | None = None, layer: Layers = None) -> Sketch:
    """The one sketch of a file, or the one called `name`. See `iter_sketches` for the other options."""
    sketches = load_all(path, units=units, layer=layer)
    chosen = [sketch for sketch in sketches if name in (None, sketch.name)]
    if len(chosen) == 1:
        return chosen[0]
    names = listed([repr(sketch.name) for sketch in sketches])
    raise ShapeliftError(f"holds the sketches {names}. Choose one with name=, or use load_all.", path)


def load_all(path: StrPath, *, units: str | None = None, layer: Layers = None) -> list[Sketch]:
    """Every sketch of a file that is not empty; at least one."""
    sketches = list(iter_sketches(path, units=units, layer=layer))
    drawn = [sketch for sketch in sketches if sketch.primitives]
    if not drawn:
        notes = "".join(f"{note} " for sketch in sketches[:1] for note in sketch.notes if "Left out" in note)
        raise ShapeliftError(
            f"holds no sketch with anything drawn in it. {notes}Check that it is the right file.",
            path,
        )
    return drawn


def iter_sketches(path: StrPath, *, units: str | None = None, layer: Layers = None) -> Iterator[Sketch]:
    """The sketches of a file, one at a time.

    `units` says what the numbers of a DXF, an SVG or our JSON mean, in place of whatever the file states.
    `layer` names the layers, or colours such as "red" and "#0000ff", to read; the rest is left out.
    """
    format = format_of(path, READ_FORMATS)
    file = existing_file(path, MAX_SEQUENCE_BYTES) if format == "npy" else existing_file(path)
    units = units and unit_named(units)
    with parsing(path, READ_FORMATS[format]):
        for sketch in _read(file, format, units):
            if layer:
                sketch = _on_layers(sketch, [layer] if isinstance(layer, str) else layer)
            elif format in ("dxf", "svg", "svgz"):
                sketch = without_frame(sketch)
            if sketch.units is None:
                yield sketch.noting(["The file states no units. If you know them, give `units`."])
            elif units and sketch.units != units:
                yield sketch.noting([f"Ignored `units={units}`: this format has real units of its own."])
            else:
                yield sketch


def _on_layers(sketch: Sketch, names: Sequence[str]) -> Sketch:
    from PIL import ImageColor

    layers = {folded(each.layer or "0"): each.layer or "0" for each in sketch.primitives}
    colors = {color for each in sketch.primitives if (color := each.color or each.fill)}
    wanted = set()
    for name in names:
        for key in [folded(name)] if folded(name) in layers else map(folded, name.split(",")):
            named = ImageColor.colormap.get(key, key)
            color = named if isinstance(named, str) else "#{:02x}{:02x}{:02x}".format(*named)
            if key not in layers and color not in colors:
                known = listed([*(f"'{each}'" for each in layers.values()), *sorted(colors)], 20)
                raise ShapeliftError(f"has no layer or colour '{name}'. It has {known}.", option="layer")
            wanted.add(key if key in layers else color)
    others = (
        wanted.isdisjoint((folded(each.layer or "0"), each.color or each.fill)) for each in sketch.primitives
    )
    return sketch.without(*(each.id for each, other in zip(sketch.primitives, others, strict=True) if other))


def _read(file: Path, format: str, units: str | None) -> Iterator[Sketch]:
    # Each reader is imported on demand, since the libraries behind them are slow to load.
    if format == "json":
        yield from _read_json(file, units)
    elif format in ("fcstd", "xml"):
        from shapelift.sketch.formats.freecad.reading import read_archive, read_xml

        yield from read_archive(file) if format == "fcstd" else read_xml(file)
    elif format == "dxf":
        from shapelift.sketch.formats.dxf.reading import read_dxf

        yield read_dxf(file, units)
    elif format == "npy":
        from shapelift.sketch.formats.sketchgraphs import read_sequences

        yield from read_sequences(file)
    else:
        from shapelift.sketch.formats.svg.reading import read_svg

        yield read_svg(file, units)


def _read_json(file: Path, units: str | None) -> Iterator[Sketch]:
    content = json.loads(read_text(file))
    if isinstance(content, dict) and not content.keys().isdisjoint(("format", "primitives")):
        sketch = native.from_dict(content)
        yield replace(sketch, units=units) if units else sketch
    elif isinstance(content, list) and content and isinstance(content[0], dict) and "kind" in content[0]:
        from shapelift.sketch.formats.sketchgraphs import from_operations

        yield from_operations(content)
    else:
        from shapelift.sketch.formats.onshape import from_features

        yield from from_features(content)
