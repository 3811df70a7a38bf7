"""Runs inside FreeCAD for `harness.freecad`: judges the documents in $JOBS, a line each in $RESULTS."""

import json
import os
from pathlib import Path

import FreeCAD
import Part

REDUNDANT, CONFLICTING, OVERCONSTRAINED = -2, -3, -4


def points(sketch):
    for shape in sketch.Geometry:
        if hasattr(shape, "X"):
            yield FreeCAD.Vector(shape.X, shape.Y, 0)
        else:
            first, last = shape.FirstParameter, shape.LastParameter
            yield from (shape.value(first + share * (last - first)) for share in (0, 0.5, 1))


def extent(shape):
    box = shape.optimalBoundingBox(False)
    return box.XLength, box.YLength, box.ZLength


def judge_step(path):
    shape = Part.read(path)
    return {
        "opened": True,
        "volume": sum(solid.Volume for solid in shape.Solids) if shape.isValid() else 0,
        "objects": len(shape.Solids),
        "surfaces": sorted({type(face.Surface).__name__ for face in shape.Faces}),
    }


def judge(document):
    sketches = document.findObjects("Sketcher::SketchObject")
    before = [point for sketch in sketches for point in points(sketch)]
    for sheet in document.findObjects("Spreadsheet::Sheet"):
        for alias, content in json.loads(os.environ["CELLS"]).items():
            if sheet.getCellFromAlias(alias):
                sheet.set(sheet.getCellFromAlias(alias), content)
    codes = [sketch.solve() for sketch in sketches]
    document.recompute()
    after = [point for sketch in sketches for point in points(sketch)]
    solids = document.findObjects("PartDesign::Body") + document.findObjects("Part::Extrusion")
    fully_constrained = all(sketch.FullyConstrained for sketch in sketches)
    verdict = {
        "opened": bool(before),
        "solved": not any(codes),
        "fully_constrained": fully_constrained,
        "dof": 0 if fully_constrained else None,
        "redundant": REDUNDANT in codes,
        "conflicting": CONFLICTING in codes or OVERCONSTRAINED in codes,
        "moved": max((old - new).Length for old, new in zip(before, after, strict=True)),
        "volume": sum(
            each.Shape.Volume for each in solids if not each.Shape.isNull() and each.Shape.isValid()
        ),
        "names": [each.Name for sketch in sketches for each in sketch.Constraints if each.Name],
        "objects": len(document.Objects),
        "failed": [each.Name for each in document.Objects if not each.isValid()],
    }
    if verdict["volume"]:
        verdict["extent"] = extent(solids[0].Shape)
    if hasattr(sketches[0], "DoF"):
        verdict["dof"] = sum(sketch.DoF for sketch in sketches)
        verdict["partly_redundant"] = any(sketch.PartiallyRedundantConstraints for sketch in sketches)
    return verdict


for path in json.loads(Path(os.environ["JOBS"]).read_text()):
    try:
        if path.endswith(".step"):
            verdict = judge_step(path)
        else:
            document = FreeCAD.openDocument(path)
            verdict = judge(document)
            FreeCAD.closeDocument(document.Name)
    except Exception:
        verdict = {}
    with Path(os.environ["RESULTS"]).open("a") as results:
        results.write(json.dumps(verdict) + "\n")
