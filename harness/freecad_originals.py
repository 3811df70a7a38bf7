"""FreeCAD's verdict on a sketch as its designer saved it."""

import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from corpora.constrained_sketches import Sample
from harness import freecad
from shapelift.sketch import Solution


def original_verdicts(chosen: Sequence[Sample]) -> list[freecad.Verdict]:
    """FreeCAD on each sketch's own XML, cut out of its document, so that our writer plays no part."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.FCStd") for number in range(len(chosen))]
        for sample, path in zip(chosen, paths, strict=True):
            with zipfile.ZipFile(path, "w") as archive:
                archive.writestr("Document.xml", _cut_out(sample))
        return freecad.judge_files(paths)


def agrees(ours: Solution, theirs: freecad.Verdict) -> bool:
    """FreeCAD calls a partly redundant constraint redundant or says nothing, depending on its version."""
    same_freedom = ours.dof > 0 if theirs.dof is None else ours.dof == theirs.dof
    flagged = theirs.redundant or theirs.partly_redundant
    return same_freedom and (flagged == bool(ours.redundant) or bool(ours.partly_redundant))


def _cut_out(sample: Sample) -> str:
    root = ElementTree.parse(sample.document).getroot()
    items = [
        each for each in root.iterfind("ObjectData/Object") if each.find(".//ConstraintList") is not None
    ]
    wanted = (
        items[sample.number].find(f".//Property[@name='{name}']") for name in ("Geometry", "Constraints")
    )
    properties = "".join(ElementTree.tostring(each, encoding="unicode") for each in wanted)
    return (
        f'<Document SchemaVersion="4" ProgramVersion="{root.get("ProgramVersion", "0.14")}" FileVersion="1">'
        '<Properties Count="0">\n</Properties>'
        '<Objects Count="1"><Object type="Sketcher::SketchObject" name="Sketch"/></Objects>'
        f'<ObjectData Count="1"><Object name="Sketch"><Properties Count="2">{properties}</Properties>'
        "</Object></ObjectData></Document>"
    )
