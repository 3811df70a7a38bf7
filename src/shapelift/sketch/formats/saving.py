"""Writing any sketch file."""

from pathlib import Path

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath, atomic_path, format_of, write_bytes
from shapelift.sketch.document.outlines import cut_curves
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.units import MILLIMETRES
from shapelift.sketch.document.wording import counted
from shapelift.sketch.formats import native

WRITE_FORMATS = ("json", "fcstd", "slvs", "dxf", "svg", "png", "stl")


def save(
    sketch: Sketch, path: StrPath, *, extrude: float | None = None, split: int | None = None
) -> list[str]:
    """Write the format that the extension names, and return notes for the user.

    ".svg" is for cutting; ".preview.svg" and ".png" are pictures with marks and dimensions. `extrude` is a
    height in mm, for ".stl" and ".FCStd". `split` limits the primitives in each sketch of an ".FCStd".
    """
    format = format_of(path, WRITE_FORMATS)
    if (extrude is None and format == "stl") or (extrude is not None and format not in ("stl", "fcstd")):
        raise ShapeliftError("a solid needs both a height (--extrude MM) and the format stl or FCStd.")
    if split is not None and (format != "fcstd" or split < 1):
        raise ShapeliftError("--split takes a number above 0, and only with the format FCStd.")
    # Each writer is imported on demand, since the libraries behind them are slow to load.
    notes: list[str] = []
    if format == "json":
        write_bytes(path, native.to_text(sketch).encode(errors="backslashreplace"))
    elif format == "png" or Path(path).name.lower().endswith(".preview.svg"):
        from shapelift.sketch.export.previews import write_preview

        write_preview(sketch, path)
    elif format in ("dxf", "svg"):
        notes = _save_drawing(sketch, path, format)
    else:
        notes = _save_model(sketch, path, format, extrude, split)
        if sketch.units not in MILLIMETRES:
            notes.insert(0, "The sketch has no real units, so each became 1 mm. Give --units to change that.")
    return notes


def _save_drawing(sketch: Sketch, path: StrPath, format: str) -> list[str]:
    cut = len(cut_curves(sketch))
    if not cut:
        raise ShapeliftError("has nothing to cut: only points and construction geometry. Save it as JSON.")
    if format == "dxf":
        from shapelift.sketch.formats.dxf import write_dxf

        with atomic_path(path) as scratch:
            write_dxf(sketch, scratch)
    else:
        from shapelift.sketch.formats.svg import to_svg

        write_bytes(path, to_svg(sketch))
    notes = []
    if sketch.units not in MILLIMETRES:
        notes.append("The sketch has no real units, so neither has the drawing. Give --units to set them.")
    if skipped := len(sketch.primitives) - cut:
        notes.append(f"Left {counted(skipped, 'point(s) or construction curve(s)')} out of the drawing.")
    return notes


def _save_model(
    sketch: Sketch, path: StrPath, format: str, height: float | None, split: int | None
) -> list[str]:
    if format == "stl" and height is not None:
        from shapelift.core.mesh_files import write_mesh
        from shapelift.sketch.export.extrusion import extrude

        write_mesh(path, extrude(sketch, height))
        return []
    if format == "slvs":
        from shapelift.sketch.formats.solvespace import to_slvs

        content, notes = to_slvs(sketch)
    else:
        from shapelift.sketch.formats.freecad.writing import to_fcstd

        content, notes = to_fcstd(sketch, height, split)
    write_bytes(path, content)
    return notes
