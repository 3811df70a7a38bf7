"""Writing any sketch file."""

from collections.abc import Sequence
from pathlib import Path

from shapelift.core.errors import ShapeliftError, parsing
from shapelift.core.files import StrPath, atomic_path, format_of, read_bytes, write_bytes
from shapelift.core.text import counted
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.units import MILLIMETRES, parse_length
from shapelift.sketch.formats import native
from shapelift.sketch.geometry.primitives import Text

WRITE_FORMATS = ("json", "fcstd", "slvs", "dxf", "svg", "png", "stl", "3mf", "step", "stp", "scad")
SOLID_FORMATS = ("stl", "3mf", "step", "stp", "fcstd", "scad")
"""Those that take `extrude`. All but the last two need it."""
CUT_FORMATS = ("dxf", "svg")
"""Those that take `kerf`."""


def save(
    sketch: Sketch,
    path: StrPath,
    *,
    extrude: float | str | None = None,
    kerf: float | str | None = None,
    split: int | None = None,
    into: StrPath | None = None,
) -> tuple[str, ...]:
    """Write the format that the extension names, and return notes for the user.

    ".dxf" and ".svg" are for cutting, and `kerf` is the width of the cut; ".preview.svg" and ".png" are
    pictures with marks and dimensions. `extrude` is the height of a solid. Both are in mm, or like "1/8in".

    As ".FCStd", a sketch from a FreeCAD document is changed inside a copy of that document, or of the one
    that `into` names. `split` limits the primitives in each sketch of a new document.
    """
    format = format_of(path, WRITE_FORMATS)
    picture = format == "png" or Path(path).name.lower().endswith(".preview.svg")
    _check_options("png" if picture else format, extrude, kerf, split)
    # Each writer is imported on demand, since the libraries behind them are slow to load.
    if format == "json":
        write_bytes(path, native.to_text(sketch).encode(errors="backslashreplace"))
        return ()
    if picture:
        from shapelift.sketch.export.previews import write_preview

        write_preview(sketch, path)
        return ()
    if format in CUT_FORMATS:
        return tuple(_save_drawing(sketch, path, format, parse_length(kerf or 0)))
    notes = []
    if sketch.units not in MILLIMETRES:
        notes.append("The sketch has no real units, so each became 1 mm. Give `units` to change that.")
    if texts := sum(isinstance(each, Text) for each in sketch.primitives):
        notes.append(f"Left {counted(texts, 'text')} out of the model: only DXF, SVG and JSON hold text.")
    return (*notes, *_save_model(sketch, path, format, extrude, split, into))


def save_all(sketches: Sequence[Sketch], path: StrPath, *, into: StrPath | None = None) -> tuple[str, ...]:
    """Write sketches as one FreeCAD document: the one they came from, that of `into`, or a new one."""
    format_of(path, ("fcstd",))
    content, notes = _to_freecad(sketches, path, None, None, into)
    write_bytes(path, content)
    return tuple(notes)


def _to_freecad(
    sketches: Sequence[Sketch], path: StrPath, height: float | None, split: int | None, into: StrPath | None
) -> tuple[bytes, list[str]]:
    from shapelift.sketch.formats.freecad.patching import patched
    from shapelift.sketch.formats.freecad.reading import Document, Source
    from shapelift.sketch.formats.freecad.writing import to_fcstd

    source = sketches[0].source
    archive = read_bytes(into) if into else source.archive if isinstance(source, Source) else None
    in_place = isinstance(source, Source) and source.path == Path(path).resolve() and Path(path).is_file()
    if in_place and not into:  # it may have been saved since, by FreeCAD or with another of its sketches
        archive = Path(path).read_bytes()
    if archive is None:
        return to_fcstd(sketches, height, split)
    if height is None and split is None:
        with parsing(into or path, "a FreeCAD document"):
            return patched(archive, sketches)
    others = len(Document.of_archive(archive).root.findall("Objects/Object")) - 1
    if others and Path(path).is_file() and Path(path).read_bytes() == archive:
        raise ShapeliftError(
            f"holds {counted(others, 'other object')}, which a new document with a solid or split sketches "
            "would lack. Choose another output.",
            path,
        )
    content, notes = to_fcstd(sketches, height, split)
    return content, notes + [
        f"The new document lacks the source's {counted(others, 'other object')}."
    ] * bool(others)


def _check_options(format: str, extrude: object, kerf: float | str | None, split: int | None) -> None:
    if extrude is None and format in SOLID_FORMATS[:-2]:
        raise ShapeliftError("a solid needs a height. Give `extrude`.", option="extrude")
    if extrude is not None and format not in SOLID_FORMATS:
        raise ShapeliftError(
            f"a solid needs one of the formats {', '.join(SOLID_FORMATS)}.", option="extrude"
        )
    if kerf is not None and (parse_length(kerf) < 0 or (parse_length(kerf) and format not in CUT_FORMATS)):
        raise ShapeliftError("`kerf` takes the width of the cut, and only for DXF or SVG.", option="kerf")
    if split is not None and (format != "fcstd" or split < 1):
        raise ShapeliftError(
            "`split` takes a number above 0, and only with the format FCStd.", option="split"
        )


def _save_drawing(sketch: Sketch, path: StrPath, format: str, kerf: float) -> list[str]:
    from shapelift.sketch.export.cutting import plan_cuts

    if sketch.units in MILLIMETRES and (format == "svg" or sketch.units == "pt"):
        sketch = sketch.in_units("mm")
    plan = plan_cuts(sketch, kerf)
    if format == "dxf":
        from shapelift.sketch.formats.dxf.writing import write_dxf

        with atomic_path(path) as scratch:
            write_dxf(plan, scratch)
    else:
        from shapelift.sketch.formats.svg.writing import to_svg

        write_bytes(path, to_svg(plan, sketch.source))
    notes = list(plan.notes)
    if sketch.units not in MILLIMETRES:
        notes.append("The sketch has no real units, so neither has the drawing. Give `units` to set them.")
    if format == "dxf" and (filled := sum(bool(outline.curves[0].fill) for outline in plan.outlines)):
        notes.append(f"DXF holds no fills, so {counted(filled, 'filled outline')} only kept the colour.")
    if drawn := sum(each.is_dimension and not each.driving for each in sketch.constraints):
        notes.append(f"Left {counted(drawn, 'drawn dimension')} out, which a cutter would cut.")
    return notes


def _save_model(
    sketch: Sketch,
    path: StrPath,
    format: str,
    extrude: float | str | None,
    split: int | None,
    into: StrPath | None,
) -> list[str]:
    from shapelift.sketch.export.extrusion import checked_height, mesh_of, solid_profile

    height = None if extrude is None else checked_height(extrude)
    if format == "slvs":
        from shapelift.sketch.formats.solvespace import to_slvs

        content, notes = to_slvs(sketch)
    elif format == "fcstd":
        content, notes = _to_freecad([sketch], path, height, split, into)
    elif format == "scad":
        from shapelift.sketch.export.openscad import to_scad

        content, notes = to_scad(sketch, height)
    else:
        assert height is not None
        profile = solid_profile(sketch)
        if format in ("stl", "3mf"):
            from shapelift.core.mesh_files import write_mesh

            return [*profile.notes, *write_mesh(path, mesh_of(profile, height))]
        from shapelift.sketch.export.step import to_step

        content, notes = to_step(profile, height, sketch.name or Path(path).stem), profile.notes
    write_bytes(path, content)
    return notes
