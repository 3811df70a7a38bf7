"""Build a bracket, change its width, and write it for FreeCAD, a laser cutter and a 3D printer."""

from pathlib import Path

from shapelift.sketch import SketchBuilder

draft = SketchBuilder(units="mm")

# The coordinates only need to be roughly right.
top, left, bottom, right = draft.polyline((33, 21), (1, 19), (0, 0), (41, 1), (40, 14))
corner = draft.arc((34, 14), (40, 14), (33, 21))
hole = draft.circle((33, 13), 3)

draft.constrain("coincident", bottom.start, "origin")
draft.constrain("coincident", right.end, corner.start)
draft.constrain("coincident", corner.end, top.start)
for line in (top, bottom):
    draft.constrain("horizontal", line)
for line in (left, right):
    draft.constrain("vertical", line)
for line in (right, top):
    draft.constrain("tangent", line, corner)
draft.constrain("concentric", hole, corner)
draft.constrain("distance", bottom, value=40, name="width")
draft.constrain("distance", left, value=20, name="height")
draft.constrain("radius", corner, value=8, name="fillet")
print(draft.solve())  # solved, 1 degree of freedom left

draft.constrain("diameter", hole, value="1/4in", name="bore")
bracket = draft.solve().sketch
print(bracket.solve(width=5))  # not solved: the fillet no longer fits

wide = bracket.solve(width="3in").sketch
folder = Path("bracket")
wide.save(folder / "bracket.FCStd", extrude=3)
wide.save(folder / "bracket.dxf")
wide.save(folder / "bracket.stl", extrude=3)
wide.save(folder / "bracket.png")
