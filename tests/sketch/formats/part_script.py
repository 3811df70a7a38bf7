"""Runs inside FreeCAD: a padded and filleted plate on the XZ plane, with a spreadsheet and a loose sketch."""

from pathlib import Path

import FreeCAD
import Part
from FreeCAD import Vector
from Sketcher import Constraint

document = FreeCAD.newDocument("part")
sheet = document.addObject("Spreadsheet::Sheet", "Sheet")
sheet.Label = "My sizes"
for cell, alias, content in (
    ("A1", "tall", "=20 mm"),
    ("A2", "count", "2"),
    ("A3", "bore", "=count * tall / 10"),
):
    sheet.set(cell, content)
    sheet.setAlias(cell, alias)
document.recompute()
body = document.addObject("PartDesign::Body", "Body")
outline, loose = (
    body.newObject("Sketcher::SketchObject", "Outline"),
    document.addObject("Sketcher::SketchObject", "Loose"),
)
outline.Placement = FreeCAD.Placement(Vector(), Vector(1, 0, 0), 90)
corners = [Vector(0, 0), Vector(40, 0), Vector(40, 20), Vector(0, 20)]
for sketch in (outline, loose):
    sketch.addGeometry([Part.LineSegment(corners[at], corners[(at + 1) % 4]) for at in range(4)])
    sketch.addGeometry(Part.Circle(Vector(10, 10), Vector(0, 0, 1), 2))
outline.addConstraint([Constraint("DistanceX", 4, 3, 10), Constraint("DistanceY", 4, 3, 10)])
outline.setExpression(f"Constraints[{outline.addConstraint(Constraint('Diameter', 4, 4))}]", "Sheet.bore")
for at in range(4):
    outline.addConstraint(
        [Constraint("Coincident", at, 2, (at + 1) % 4, 1), Constraint(("Horizontal", "Vertical")[at % 2], at)]
    )
outline.addConstraint(Constraint("Coincident", 0, 1, -1, 1))
for line, (name, length) in enumerate((("width", 40), ("height", 20))):
    outline.renameConstraint(outline.addConstraint(Constraint("Distance", line, length)), name)
outline.setExpression(".Constraints.height", "<<My sizes>>.tall")
pad = body.newObject("PartDesign::Pad", "Pad")
pad.Profile, pad.Length = outline, 5
document.recompute()
fillet = body.newObject("PartDesign::Fillet", "Fillet")
fillet.Base, fillet.Radius = (pad, ["Edge1"]), 1
document.recompute()
document.saveAs(str(Path.home() / "part.FCStd"))
