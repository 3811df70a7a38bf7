"""FreeCAD documents that versions 0.19 and later open. They hold no shapes: FreeCAD computes those."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import count, pairwise
from xml.etree.ElementTree import Element, SubElement

from shapelift.core.errors import ShapeliftError
from shapelift.sketch.document import formulas
from shapelift.sketch.document.constraints import Constraint
from shapelift.sketch.document.joins import Joins
from shapelift.sketch.document.parameters import Parameter, Variables, kind_of
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.export.extrusion import solid_profile
from shapelift.sketch.export.markup import to_xml
from shapelift.sketch.formats.cad_vocabulary import MOST_HELD_POINTS, for_cad
from shapelift.sketch.formats.freecad.expressions import Dialect, new_bindings
from shapelift.sketch.formats.freecad.sketches import Lists, listing
from shapelift.sketch.formats.partition import split_sketch
from shapelift.sketch.geometry.curves import is_whole
from shapelift.sketch.geometry.primitives import Primitive
from shapelift.sketch.solver import solve

_SLOW_TO_EDIT = 300
"""Primitives, beyond which FreeCAD takes seconds for each edit."""
_LISTS = ("Properties", "LinkSub")
"""FreeCAD 0.20 skips what follows one of these if it is empty and has no closing tag."""
_HALF_ROOT = 0.5**0.5
_ORIGIN_FEATURES = {
    "X_Axis": (0, 0, 0, 1),
    "Y_Axis": (0.5, 0.5, 0.5, 0.5),
    "Z_Axis": (0.5, -0.5, 0.5, 0.5),
    "XY_Plane": (0, 0, 0, 1),
    "XZ_Plane": (_HALF_ROOT, 0, 0, _HALF_ROOT),
    "YZ_Plane": (0.5, 0.5, 0.5, 0.5),
}
"""The quaternion of each."""


def to_fcstd(sketches: Sequence[Sketch], extrude: float | None, split: int | None) -> tuple[bytes, list[str]]:
    """A new document and notes. `split` is the most primitives that one of its sketches should have."""
    document = _Document()
    notes = [
        note for sketch in sketches for note in _add_sketch(document, sketch.in_units("mm"), extrude, split)
    ]
    return document.archive(sketches[0].in_units("mm")), list(dict.fromkeys(notes))


def _add_sketch(document: "_Document", sketch: Sketch, extrude: float | None, split: int | None) -> list[str]:
    sketch, regions, notes = (sketch, 0, []) if extrude is None else _closed(sketch)
    if len({ref for each in sketch.constraints for ref in each.refs if ".pole" in ref}) > MOST_HELD_POINTS:
        fixes = tuple(Constraint("fix", (each.id,)) for each in sketch.primitives)
        sketch = replace(sketch, constraints=fixes, parameters=())
        notes.append("Its splines have too many poles for FreeCAD to move, so all is fixed in place there.")
    sketch = _with_parameters_only(sketch)
    parts, more = split_sketch(sketch, split) if split else ([sketch], [])
    notes += more
    if not split and len(sketch.primitives) > _SLOW_TO_EDIT:
        notes.append("FreeCAD is slow to edit a sketch this large. `split=150` writes it as several.")
    sheet = document.free_name("Parameters")
    dialect = Dialect(Variables(sketch.parameters, (), "mm"), new_bindings(sketch.parameters, sheet))
    if sketch.parameters:
        document.add("Spreadsheet::Sheet", sheet).append(dialect.cells(sketch.parameters))
    names = []
    for number, part in enumerate(parts):
        ready, more = for_cad(part)
        notes += more
        names.append(name := document.free_name("Sketch"))
        lists, label = Lists(ready), (sketch.name or name) + f"{number:03}" * bool(number and sketch.name)
        lists.add(ready.primitives)
        properties = document.add("Sketcher::SketchObject", name, visible=extrude is None)
        _set(properties, "Label", "App::PropertyString", "String", value=label)
        _property(properties, "Geometry", "Part::PropertyGeometryList").append(
            listing("GeometryList", lists.geometry)
        )
        _property(properties, "Constraints", "Sketcher::PropertyConstraintList").append(
            listing("ConstraintList", lists.constraints)
        )
        expressions = [
            Element(
                "Expression",
                path=f"Constraints[{index}]",
                expression=dialect.dimension(each, name),
            )
            for index, each in lists.dimensions.items()
            if each.expression
        ]
        if expressions:
            _property(properties, "ExpressionEngine", "App::PropertyExpressionEngine").append(
                listing("ExpressionEngine", expressions)
            )
    if extrude is not None:
        # A body holds one solid, made from one sketch.
        add_solid = _add_body if regions == len(names) == 1 else _add_extrusion
        add_solid(document, names, extrude)
        notes.append("In FreeCAD, choose Edit > Refresh once to build the solid.")
    return notes


def _with_parameters_only(sketch: Sketch) -> Sketch:
    """With a parameter behind each dimension that formulas name, since a sheet cannot use its own user."""
    variables = Variables(sketch.parameters, sketch.constraints, "mm")
    texts = {each.expression for each in variables.items if each.expression}
    used = {
        name for text in texts for name in formulas.names_in(formulas.parse(text)) if name in variables.places
    }
    parameters, constraints = list(sketch.parameters), list(sketch.constraints)
    for name in sorted(used, key=variables.places.__getitem__):
        if (index := variables.places[name] - len(sketch.parameters)) >= 0:
            each = constraints[index]
            parameters.append(Parameter(name, each.value or 0.0, each.expression, kind_of(each)))
            constraints[index] = replace(each, expression=name)
    # FreeCAD skips a formula only if that gives the very number which is stored.
    rounded = tuple(replace(each, value=float(f"{each.value:.15g}")) for each in parameters)
    return replace(sketch, parameters=rounded, constraints=tuple(constraints)).with_values({})


def _closed(sketch: Sketch) -> tuple[Sketch, int, list[str]]:
    """With its outlines joined exactly and all else as construction geometry; its number of solids; notes."""
    profile, joins = solid_profile(sketch), Joins(sketch.primitives, sketch.constraints)
    outlines = [outline for region in profile.regions for outline in region.outlines]
    added: list[Primitive | Constraint] = []
    used = set()
    for outline in outlines:
        if any(
            curve.id not in sketch or type(curve) is not type(sketch[curve.id]) for curve in outline.curves
        ):
            # Trimmed or merged, it is a copy that the constraints do not move.
            added += [replace(curve, id=f"copy~{at}") for at, curve in enumerate(outline.curves, len(added))]
            continue
        used |= {curve.id for curve in outline.curves}
        for edge, following in pairwise([*outline.edges, outline.edges[0]]):
            end = f"{edge.curve.id}.{'start' if edge.backwards else 'end'}"
            start = f"{following.curve.id}.{'end' if following.backwards else 'start'}"
            if not is_whole(edge.curve) and edge is not following and joins.join(end, start):
                added.append(Constraint("coincident", (end, start)))
    primitives = tuple(replace(each, construction=each.id not in used) for each in sketch.primitives)
    solution = solve(replace(sketch, primitives=primitives).adding(*added))
    if not solution.solved:
        raise ShapeliftError(f"cannot be extruded with its outline closed. {solution.notes[0]}")
    return solution.sketch, len(profile.regions), list(profile.notes)


class _Document:
    def __init__(self) -> None:
        self.root = Element(
            "Document", SchemaVersion="4", ProgramVersion="0.20R0 (shapelift)", FileVersion="1"
        )
        SubElement(self.root, "Properties")
        self.objects, self.data = SubElement(self.root, "Objects"), SubElement(self.root, "ObjectData")
        self.view = Element("Document", SchemaVersion="1")
        self.providers = SubElement(self.view, "ViewProviderData")

    def free_name(self, stem: str) -> str:
        taken = {each.get("name") for each in self.objects}
        return next(name for number in count() if (name := stem + f"{number:03}" * bool(number)) not in taken)

    def add(self, type: str, name: str, visible: bool = False) -> Element:
        """Add an object, marked as waiting to be computed, and return the holder of its properties."""
        SubElement(self.objects, "Object", type=type, name=name, id=str(len(self.objects) + 1), Touched="1")
        properties = SubElement(SubElement(self.data, "Object", name=name), "Properties")
        looks = SubElement(SubElement(self.providers, "ViewProvider", name=name, expanded="0"), "Properties")
        for holder in (properties, looks):
            _set(holder, "Visibility", "App::PropertyBool", "Bool", value=str(visible).lower())
        return properties

    def archive(self, framed: Sketch) -> bytes:
        left, bottom, right, top = framed.bounds
        camera = (
            f"position {(left + right) / 2} {(bottom + top) / 2} {framed.size} height {1.4 * framed.size}"
        )
        SubElement(
            self.view, "Camera", settings=f"OrthographicCamera {{ {camera} focalDistance {framed.size} }}"
        )
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for name, root in (("Document.xml", self.root), ("GuiDocument.xml", self.view)):
                for element in root.iter():
                    if element.tag in ("Properties", "Objects", "ObjectData", "ViewProviderData"):
                        element.set("Count", str(len(element)))
                    if element.tag in _LISTS:
                        element.text = "\n"
                # With no date in it, the same sketch gives the same bytes.
                archive.writestr(zipfile.ZipInfo(name), to_xml(root), zipfile.ZIP_DEFLATED)
        return content.getvalue()


def _add_body(document: _Document, sketches: Sequence[str], height: float) -> None:
    body = document.add("PartDesign::Body", "Body", visible=True)
    _link_list(body, "Group", [*sketches, "Pad"])
    _set(body, "Origin", "App::PropertyLink", "Link", value="Origin")
    _set(body, "Tip", "App::PropertyLink", "Link", value="Pad")
    _link_list(document.add("App::Origin", "Origin"), "OriginFeatures", list(_ORIGIN_FEATURES))
    for role, quaternion in _ORIGIN_FEATURES.items():
        feature = document.add("App::Line" if "Axis" in role else "App::Plane", role)
        turn = {f"Q{index}": str(number) for index, number in enumerate(quaternion)}
        _set(
            feature,
            "Placement",
            "App::PropertyPlacement",
            "PropertyPlacement",
            Px="0",
            Py="0",
            Pz="0",
            **turn,
        )
        _set(feature, "Role", "App::PropertyString", "String", value=role)
    pad = document.add("PartDesign::Pad", "Pad", visible=True)
    _set(pad, "Profile", "App::PropertyLinkSub", "LinkSub", value=sketches[0], count="0")
    _set(pad, "Length", "App::PropertyLength", "Float", value=repr(float(height)))


def _add_extrusion(document: _Document, sketches: Sequence[str], height: float) -> None:
    base = sketches[0]
    if len(sketches) > 1:
        # Unlike a compound, a union lets one sketch make holes in another.
        base = "Outlines"
        _link_list(document.add("Part::MultiFuse", base), "Shapes", sketches)
    solid = document.add("Part::Extrusion", "Extrusion", visible=True)
    _set(solid, "Base", "App::PropertyLink", "Link", value=base)
    _set(solid, "LengthFwd", "App::PropertyDistance", "Float", value=repr(float(height)))
    _set(solid, "Solid", "App::PropertyBool", "Bool", value="true")
    _set(solid, "FaceMakerClass", "App::PropertyString", "String", value="Part::FaceMakerBullseye")


def _property(holder: Element, name: str, type: str) -> Element:
    return SubElement(holder, "Property", name=name, type=type)


def _set(holder: Element, name: str, type: str, tag: str, **fields: str) -> Element:
    return SubElement(_property(holder, name, type), tag, fields)


def _link_list(holder: Element, name: str, targets: Sequence[str]) -> None:
    links = _set(holder, name, "App::PropertyLinkList", "LinkList", count=str(len(targets)))
    links.extend([Element("Link", value=target) for target in targets])
