"""Real DXF and SVG parts through conversion and extrusion, judged by ezdxf, svgelements and FreeCAD."""

import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import ezdxf
import numpy as np
import shapely
import svgelements
import trimesh
from ezdxf import disassemble, recover
from ezdxf.colors import aci2rgb
from ezdxf.lldxf.validator import is_binary_dxf_file

from corpora.layout import unpacked
from harness import freecad
from shapelift import ShapeliftError
from shapelift.sketch import load
from shapelift.sketch.document.units import millimetres

PROMISE_MM = 0.01
_FLATNESS_MM = 0.001
_INKSCAPE = "{http://www.inkscape.org/namespaces/inkscape}"
_CURVES = ("LINE", "ARC", "CIRCLE", "ELLIPSE", "SPLINE", "LWPOLYLINE", "POLYLINE")


@dataclass
class Seen:
    """A drawing as another library reads it, in millimetres."""

    lines: dict[tuple, list[np.ndarray]] = field(default_factory=dict)
    """By layer and colour."""
    texts: set[str] = field(default_factory=set)
    curves: int = 0


def seen_dxf(path: Path, scale: float) -> Seen:
    document = ezdxf.readfile(path) if is_binary_dxf_file(str(path)) else recover.readfile(path)[0]
    for insert in document.entitydb.query("INSERT"):
        insert.dxf.zscale = 1  # ezdxf cannot unfold a block that is scaled to no depth
    layouts, seen = map(document.layouts.get, document.layouts.names_in_taborder()), Seen()
    for entity in _unfolded(next(each for each in layouts if len(each) > each.is_any_paperspace)):
        kind, name = entity.dxftype(), entity.dxf.layer
        layer = document.layers.get(name) if name in document.layers else None
        if layer and (layer.is_off() or layer.is_frozen()):
            continue
        if kind in ("TEXT", "MTEXT", "ATTRIB"):
            seen.texts |= {line.strip() for line in entity.plain_text().split("\n")} - {""}
        elif kind in _CURVES:
            index = entity.dxf.color if entity.dxf.color != 256 else layer.color if layer else 7
            color = (
                entity.rgb
                or (entity.dxf.color == 256 and layer and layer.rgb)
                or (index not in (0, 7) and aci2rgb(index))
                or (0, 0, 0)
            )
            parts = list(entity.virtual_entities()) if "POLY" in kind else [entity]
            for part in parts:
                points = (
                    [part.dxf.start, part.dxf.end]
                    if part.dxftype() == "LINE"
                    else part.flattening(_FLATNESS_MM / scale)
                )
                seen.lines.setdefault((name.lower(), tuple(color)), []).append(
                    scale * np.array(list(points))[:, :2]
                )
            seen.curves += len(parts)
    return seen


def _unfolded(entities) -> Iterator:
    for entity in entities:
        if entity.dxftype() == "INSERT":
            for inner in disassemble.recursive_decompose([entity]):
                inner.dxf.layer = entity.dxf.layer if inner.dxf.layer == "0" else inner.dxf.layer
                yield inner
        else:
            yield entity


def seen_svg(path: Path, scale: float) -> Seen:
    seen = Seen()
    for layer, element in _in_layers(svgelements.SVG.parse(str(path))):
        if isinstance(element, svgelements.Text) and element.text:
            seen.texts.add(element.text.strip())
        elif isinstance(element, svgelements.Shape) and element.stroke and element.stroke.value is not None:
            for segment in abs(svgelements.Path(element)):
                if (
                    not isinstance(segment, svgelements.Move)
                    and segment.length(error=1e-3, min_depth=2) > 1e-6
                ):
                    straight = isinstance(segment, svgelements.Linear)
                    points = np.array(segment.npoint(np.linspace(0, 1, 2 if straight else 129)))
                    seen.lines.setdefault((layer, element.stroke.hexrgb), []).append(scale * points)
                    seen.curves += not isinstance(segment, svgelements.Arc)
            # An arc counts once, in however many commands it is written.
            arcs = (each for each in abs(svgelements.Path(element)) if isinstance(each, svgelements.Arc))
            seen.curves += len(
                {(round(each.center.x, 3), round(each.center.y, 3), round(each.rx, 3)) for each in arcs}
            )
    return seen


def _in_layers(group, layer: str | None = None, depth: int = 0) -> Iterator[tuple]:
    """Each element, with its innermost layer: one of Inkscape's, or a top-level group as in Illustrator."""
    own = group.values.get("attributes", {})
    if own.get(f"{_INKSCAPE}groupmode") == "layer" or (depth == 1 and own.get("tag") == "g"):
        layer = own.get(f"{_INKSCAPE}label") or own.get("data-name") or own.get("id") or layer
    for each in group:
        is_group = isinstance(each, svgelements.Group | svgelements.Use)
        yield from _in_layers(each, layer, depth + 1) if is_group else [(layer, each)]


def distance(first: Seen, second: Seen, align: bool) -> float:
    """The Hausdorff distance between curves of the same layer and colour."""
    if first.lines.keys() != second.lines.keys():
        return math.inf
    corners = [
        np.concatenate([line for group in each.lines.values() for line in group]).min(axis=0) * align
        for each in (first, second)
    ]
    worst = 0.0
    for style in first.lines:
        a, b = (
            [line - corner for line in each.lines[style]]
            for each, corner in zip((first, second), corners, strict=True)
        )
        for lines, others in ((a, b), (b, a)):
            segments = np.concatenate([np.stack([line[:-1], line[1:]], axis=1) for line in others])
            probes = np.concatenate(
                [np.concatenate([line, (line[1:] + line[:-1]) / 2])[:: 1 + len(line) // 16] for line in lines]
            )
            tree = shapely.STRtree(shapely.linestrings(segments))
            worst = max(worst, tree.query_nearest(shapely.points(probes), return_distance=True)[1].max())
    return worst


def convert_all(paths: list[Path], folder: Path) -> None:
    good, worst, curves = 0, 0.0, np.zeros(2, int)
    for path in paths:
        sketch, svg = load(path), path.suffix == ".svg"
        sketch.save(folder / path.name)
        if svg:
            old_inkscape = b'inkscape:version="0.4' in path.read_bytes()
            before, after = (
                seen_svg(path, 25.4 / (90 if old_inkscape else 96)),
                seen_svg(folder / path.name, 25.4 / 96),
            )
        else:
            before, after = (seen_dxf(each, millimetres(sketch.units)) for each in (path, folder / path.name))
        apart = distance(before, after, svg)
        if apart <= PROMISE_MM and before.texts == after.texts and after.curves <= before.curves:
            good, worst = good + 1, max(worst, apart)
        else:
            print(f"  {path.name}: {apart:.3g} mm, {before.curves} -> {after.curves} curves")
        curves += before.curves, after.curves
    print(f"{good} of {len(paths)} are whole, within {worst:.4f} mm; {curves[0]:,} -> {curves[1]:,} curves")


def extrude_all(paths: list[Path], folder: Path) -> None:
    volumes = {}
    for path in paths:
        sketch, solid = load(path), folder / f"{path.name}.step"
        try:
            sketch.save(solid, extrude=3)
            sketch.save(solid.with_suffix(".stl"), extrude=3)
        except ShapeliftError as error:
            print(f"  {path.name}: {error.message[:70]}")
            continue
        mesh = trimesh.load_mesh(solid.with_suffix(".stl"))
        volumes[solid] = mesh.volume if mesh.is_volume else math.nan
    print(f"{len(volumes)} of {len(paths)} extrude; {np.isfinite([*volumes.values()]).sum()} are watertight")
    for program in freecad.INSTALLATIONS:
        verdicts = freecad.judge_files(list(volumes), program=program)
        errors = {
            path.stem: abs(each.volume / volumes[path] - 1)
            for path, each in zip(volumes, verdicts, strict=True)
        }
        wrong = {name: error for name, error in errors.items() if not error < 0.005}
        worst = max(error for name, error in errors.items() if name not in wrong)
        print(
            f"{program}: {len(errors) - len(wrong)} valid STEP files, volume within {worst:.2%} {wrong or ''}"
        )


def many_holes(folder: Path) -> None:
    document = ezdxf.new(units=4)
    document.modelspace().add_lwpolyline([(0, 0), (505, 0), (505, 255), (0, 255)], close=True)
    for row, column in np.ndindex(50, 100):
        document.modelspace().add_circle((4 + 5 * column + 2.5 * (row % 2), 5 + 5 * row), 1.5)
    document.saveas(folder / "holes.dxf")
    for format in ("stl", "step", "3mf"):
        command = [
            sys.executable,
            "-m",
            "shapelift",
            "sketch",
            "convert",
            folder / "holes.dxf",
            "--extrude",
            "3",
        ]
        start, before = time.perf_counter(), sum(os.times()[2:4])
        subprocess.run([*command, "-o", folder / f"holes.{format}"], check=True, capture_output=True)
        used = sum(os.times()[2:4]) - before
        print(f"5,000 holes to {format}: {time.perf_counter() - start:.1f} s, CPU {used:.1f} s")


def main() -> None:
    folders = (unpacked(f"sketch/{name}") for name in ("real_parts", "profiles"))
    paths = sorted(
        path for folder in folders for path in folder.rglob("*") if path.suffix.lower() in (".dxf", ".svg")
    )
    steps = sys.argv[1:] or ["convert", "extrude", "holes"]
    with tempfile.TemporaryDirectory() as scratch:
        if "convert" in steps:
            convert_all(paths, Path(scratch))
        if "extrude" in steps:
            extrude_all(paths, Path(scratch))
        if "holes" in steps:
            many_holes(Path(scratch))


if __name__ == "__main__":
    main()
