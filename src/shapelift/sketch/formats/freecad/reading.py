"""The sketches of a FreeCAD document, from version 0.13 on, each in the coordinates of its own plane."""

import io
import math
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from xml.etree.ElementTree import Element

from shapelift.core.errors import ShapeliftError
from shapelift.core.limits import check_limit
from shapelift.sketch.document.constraints import DIMENSIONS, RIGID, SIGNATURES, Constraint
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.wording import listed
from shapelift.sketch.export.markup import MAX_XML_BYTES, from_xml
from shapelift.sketch.formats.collecting import Collector, Refs
from shapelift.sketch.formats.freecad import shapes
from shapelift.sketch.formats.freecad.codes import PARTS, SLOTS, UNUSED, X_AXIS, Y_AXIS, Alignment, Kind
from shapelift.sketch.formats.freecad.expressions import Translator, constraint_number, expressions_of
from shapelift.sketch.geometry.primitives import Ellipse, Line, Spline

_SMALLER = "Copy the sketches to a smaller document."
Place = tuple[Refs, str]
"""An entity and one of its parts."""


@dataclass(frozen=True)
class Source:
    """Where a sketch came from."""

    archive: bytes = field(repr=False)
    object: str
    path: Path | None = None


class Document:
    def __init__(self, content: bytes, archive: bytes = b"", path: Path | None = None) -> None:
        """`content` is Document.xml."""
        self.content, self.archive, self.root = content, archive, from_xml(content, _SMALLER)
        self.path = path
        if self.root.tag != "Document":
            raise ShapeliftError("is not a FreeCAD document. Give the .FCStd file or its Document.xml.")
        self.license = _string(self.root, "License")
        items = self.root.findall("ObjectData/Object")
        self.objects = {f"<<{label_of(item)}>>": item for item in items} | {
            item.attrib["name"]: item for item in items
        }
        """By name, and by <<label>>."""
        self.sketch_objects = [
            item
            for item in items
            if _property(item, "Constraints") is not None
            and item.find("Properties/Property[@name='Geometry']/GeometryList") is not None
        ]

    @staticmethod
    def of_archive(archive: bytes, path: Path | None = None) -> "Document":
        with zipfile.ZipFile(io.BytesIO(archive)) as files:
            check_limit(files.getinfo("Document.xml").file_size, MAX_XML_BYTES, "bytes of XML", _SMALLER)
            return Document(files.read("Document.xml"), archive, path)

    def sketches(self) -> Iterator[Sketch]:
        return (SketchReader(self, item).sketch for item in self.sketch_objects)


def read_archive(path: Path) -> Iterator[Sketch]:
    return Document.of_archive(path.read_bytes(), path.resolve()).sketches()


def read_xml(path: Path) -> Iterator[Sketch]:
    return Document(path.read_bytes()).sketches()


def label_of(item: Element) -> str:
    return _string(item, "Label") or item.attrib["name"]


def _property(item: Element, name: str) -> Element | None:
    return item.find(f"Properties/Property[@name='{name}']")


def _string(item: Element, name: str) -> str | None:
    string = item.find(f"Properties/Property[@name='{name}']/String")
    return None if string is None else string.get("value") or None


class SketchReader:
    """Reads one object as `sketch`, and records what each of its elements became."""

    def __init__(self, document: Document, item: Element) -> None:
        self.item, self.collector = item, Collector("mm")
        self.geometry, self.constraints, external = (
            item.findall(f"Properties/Property[@name='{name}']//{tag}")
            for name, tag in (
                ("Geometry", "Geometry"),
                ("Constraints", "Constrain"),
                ("ExternalGeo", "Geometry"),
            )
        )
        self.entities: dict[int, Refs] = {
            X_AXIS: {"": "x_axis", "start": "origin"},
            Y_AXIS: {"": "y_axis", "start": "origin"},
        }
        self.aligned: dict[str, tuple[int, int]] = {}
        """For the poles and axes that have internal geometry, its number and position code."""
        self.translations: list[list[Constraint]] = []
        """For each of `constraints`, ours, with the dimension last."""
        self.implied: list[Constraint] = []
        """Those of ours that no element states."""
        self.unread = 0
        """The number of active constraints that we hold only in part, or not at all."""
        self.names = [each.get("Name") or None for each in self.constraints]
        self._groups: dict[str, list[str]] = {}
        self._taken: set[str] = set()
        self._read_geometry(external[2:])  # the first two are the axes
        self._read_constraints()
        self._read_formulas(document)
        out = self.collector
        out.constraints = [*self.implied, *(each for group in self.translations for each in group)]
        source = Source(document.archive, item.attrib["name"], document.path) if document.archive else None
        self.sketch = out.finish(label_of(item), document.license, parameters=self._parameters, source=source)

    def _read_geometry(self, external: list[Element]) -> None:
        out = self.collector
        for number, geometry in enumerate(self.geometry):
            out.construction, shape = shapes.is_construction(geometry), shapes.shape_of(geometry)
            self.entities[number] = refs = shapes.read_shape(out, shape)
            if shapes.keeps_its_form(shape):
                self._groups[refs[""]] = []
        for number, geometry in enumerate(external, 3):
            out.construction = not shapes.is_defining(geometry)
            self.entities[-number] = refs = shapes.read_shape(out, shapes.shape_of(geometry))
            self.implied += [Constraint("fix", (refs[""],))] if refs else []
        out.construction = True
        self._drawn = out.geometry()

    def _read_constraints(self) -> None:
        out = self.collector
        for number, element in enumerate(self.constraints, 1):
            out.constraints = []
            self._add_constraint(element, number)
            self.translations.append(out.constraints)
        self.implied += [Constraint(RIGID, (curve, *others)) for curve, others in self._groups.items()]

    def _read_formulas(self, document: Document) -> None:
        self.formulas: dict[int, str] = {}
        for each in expressions_of(self.item):
            if (index := constraint_number(each.get("path", ""), self.names)) is not None:
                self.formulas[index] = each.get("expression", "")
        dimensions = {
            index: group[-1]
            for index, group in enumerate(self.translations)
            if group and group[-1].label and group[-1].is_dimension
        }
        translator, fixed = Translator(document.objects, self.item.attrib["name"], dimensions), []
        for index, text in self.formulas.items():
            if index in dimensions and dimensions[index].driving:
                self.translations[index][-1] = bound = translator.bound(dimensions[index], text)
                fixed += [] if bound.expression else [bound.label or ""]
        self._parameters, self.bindings = tuple(translator.parameters.values()), translator.bindings
        if fixed:
            self.collector.notes.append(
                f"Kept the present value of {listed(fixed)}, whose formula only FreeCAD can follow."
            )

    def _add_constraint(self, element: Element, number: int) -> None:
        out, code = self.collector, int(element.attrib["Type"])
        numbers = [(int(element.get(slot, UNUSED)), int(element.get(f"{slot}Pos", 0))) for slot in SLOTS]
        numbers = [(entity, position) for entity, position in numbers if entity != UNUSED]
        if element.get("IsActive") == "0":
            out.left_out["switched-off constraint"] += 1
            return
        if any(entity not in self.entities for entity, _ in numbers):
            out.left_out["constraint(s) on external geometry that the file does not hold"] += 1
            self.unread += 1
            return
        places = [(self.entities[entity], PARTS[position]) for entity, position in numbers]
        if code == Kind.INTERNAL_ALIGNMENT and len(places) == 2 and places[0][0] and places[1][0]:
            self._align(element, numbers[0][0], places[0][0], places[1][0])
            return
        if code == Kind.COINCIDENT and self._closes_a_spline(places):
            return
        known = numbers and Kind.COINCIDENT <= code <= Kind.WEIGHT
        found = self._translate(Kind(code), places, float(element.get("Value", 0))) if known else []
        usable = [each for each in found if self._is_valid(each)]
        if not found or len(usable) < len(found):
            on_curve = any(
                self._drawn.kinds.get(entity.get("", "")) in ("spline", "ellipse") for entity, _ in places
            )
            out.left_out[f"constraint(s) {'on a spline or conic' if on_curve else 'of a kind we lack'}"] += 1
            self.unread += element.get("IsDriving") != "0"
        if found and usable[-1:] == found[-1:] and code != Kind.WEIGHT:
            usable[-1] = self._labelled(usable[-1], element, number)
        out.constraints += usable

    def _closes_a_spline(self, places: list[Place]) -> bool:
        """The ends of a closed spline are one point to us already."""
        entity = places[0][0]
        curve = self._drawn[entity[""]] if entity and entity is places[-1][0] else None
        return isinstance(curve, Spline) and curve.closed

    def _align(self, element: Element, number: int, helper: Refs, refs: Refs) -> None:
        """Tie internal geometry to its curve. Where we cannot say how it moves, the two stay as they are."""
        out, curve, own = self.collector, self._drawn[refs[""]], self._drawn[helper[""]]
        kind, index = (int(element.get(f"InternalAlignment{key}", 0)) for key in ("Type", "Index"))
        if isinstance(curve, Ellipse) and isinstance(own, Line):
            ref = refs["major" if kind == Alignment.MAJOR_AXIS else "minor"]
            end = min(own.parts, key=lambda part: math.dist(getattr(own, part), self._drawn.point(ref)))
            out.constrain("coincident", helper[end], ref)
            out.constrain("midpoint", refs["center"], own.id)
            self.aligned[ref] = number, PARTS.index(end)
        elif isinstance(
            curve, Ellipse
        ):  # a focus is as far from the end of the minor axis as the major is long
            axis = self._helper_line(refs["center"], refs["major"])
            out.constrain("on", own.id, axis)
            out.constrain("equal", axis, self._helper_line(refs["minor"], own.id))
        elif (
            isinstance(curve, Spline)
            and kind == Alignment.POLE
            and curve.id not in self._groups
            and index < len(curve.poles)
        ):
            part = {0: "start", len(curve.poles) - 1: "end"}.get(index, f"pole{index + 1}")
            out.constrain("coincident", helper["center"], f"{curve.id}.{part}")
            self.aligned[f"{curve.id}.pole{index + 1}"] = number, PARTS.index("center")
        else:
            self._groups.setdefault(curve.id, []).append(helper.get("center", own.id))

    def _labelled(self, constraint: Constraint, element: Element, number: int) -> Constraint:
        name = element.get("Name") or None
        name = None if name in self._taken else name
        self._taken.add(name or "")
        if not constraint.is_dimension:
            return replace(constraint, name=name) if name else constraint
        # FreeCAD lists an unnamed dimension under this id, so its users can find it.
        id = None if name else f"Constraint{number}"
        return replace(constraint, name=name, id=id, driving=element.get("IsDriving") != "0")

    def _is_valid(self, constraint: Constraint) -> bool:
        sizeless = constraint.type in ("radius", "diameter") and not constraint.value
        return (
            not sizeless and tuple(map(self._drawn.kinds.get, constraint.refs)) in SIGNATURES[constraint.type]
        )

    def _translate(self, kind: Kind, places: list[Place], value: float) -> list[Constraint]:
        """Our constraints for one of FreeCAD's, the main one last. A missing part has the reference ""."""
        refs = tuple(entity.get(part, "") for entity, part in places)
        wholes = tuple(entity.get("", "") for entity, _ in places)
        type = kind.name.lower()
        if kind in (Kind.TANGENT, Kind.PERPENDICULAR):
            return self._meeting(type, places, refs, wholes)
        if kind == Kind.ANGLE:
            return self._angle(places, wholes, math.degrees(value))
        if kind == Kind.ON:
            return [Constraint("on", (refs[0], wholes[-1]))]
        if kind == Kind.BLOCK:
            return [Constraint("fix", wholes[:1])]
        if kind in (Kind.DISTANCE_X, Kind.DISTANCE_Y):
            from_origin = len(places) == 1 and places[0][1]
            return [Constraint(type, ("origin", *refs) if from_origin else refs, value)]
        if kind == Kind.WEIGHT and self._drawn.kinds.get(wholes[0]) == "round":
            return [Constraint("radius", wholes[:1], self._drawn.measure("radius", wholes[0]))]
        if (
            kind == Kind.DISTANCE
            and len(refs) == 2
            and "round" in map(self._drawn.kinds.get, refs)
            and all(refs)
            and value
        ):
            return [Constraint(type, (self._gap_line(*refs),), abs(value))]
        if type in DIMENSIONS:
            return [Constraint(type, refs if len(refs) > 1 else wholes, abs(value))]
        if kind in (Kind.PARALLEL, Kind.EQUAL) or len(refs) == 1:
            refs = wholes
        return [Constraint(type, refs)] if type in SIGNATURES else []

    def _meeting(
        self, type: str, places: list[Place], refs: tuple[str, ...], wholes: tuple[str, ...]
    ) -> list[Constraint]:
        """Tangency and right angles, which also join the curves when they name end points."""
        joins = []
        if len(places) == 2 and places[0][1]:
            joins = [Constraint("coincident" if places[1][1] else "on", refs)]
        kinds = [self._drawn.kinds.get(whole) for whole in wholes[:2]]
        lines, meeting = kinds.count("line"), refs[0] if joins else "".join(refs[2:])
        if type == "tangent" and lines == 2:
            type = "parallel" if joins or len(places) == 3 else "collinear"
        elif type == "perpendicular" and lines == 1:
            type = "normal"
        elif type == "perpendicular" and kinds == ["round", "round"] and meeting:
            wholes = tuple(self._helper_line(entity["center"], meeting) for entity, _ in places[:2])
        return [*joins, Constraint(type, wholes[:2])]

    def _angle(self, places: list[Place], wholes: tuple[str, ...], degrees: float) -> list[Constraint]:
        entity = places[0][0]
        if len(places) == 1 and "start" in entity and self._drawn.kinds.get(entity[""]) == "round":
            return [
                Constraint(
                    "angle",
                    tuple(self._helper_line(entity["center"], entity[end]) for end in ("start", "end")),
                    degrees,
                )
            ]
        # An angle that names a line's end is measured along that line backwards.
        if len(places) == 2 and sum(part == "end" for _, part in places) == 1:
            degrees = math.remainder(degrees + 180, 360)
        return [Constraint("angle", wholes[:2], degrees)]

    def _helper_line(self, start: str, end: str) -> str:
        """A construction line between two points, which lends them a direction and a length to constrain."""
        out = self.collector
        line = out.line(*(complex(*self._drawn.point(ref)) for ref in (start, end)))
        out.constrain("coincident", line["start"], start)
        out.constrain("coincident", line["end"], end)
        self._drawn = out.geometry()
        return line[""]

    def _gap_line(self, *refs: str) -> str:
        """A construction line across the gap from a circle's rim to a point, a line or another rim."""
        out, drawn = self.collector, self._drawn
        round, other = refs if drawn.kinds[refs[0]] == "round" else refs[::-1]
        center, radius, kind = (
            complex(*drawn.point(f"{round}.center")),
            drawn.measure("radius", round),
            drawn.kinds[other],
        )
        if kind == "line":
            start, end = (complex(*at) for at in drawn.ends((other,)))
            far = start + (end - start) * ((center - start) / (end - start)).real
        else:
            far = complex(*drawn.point(other if kind == "point" else f"{other}.center"))
        concentric = abs(far - center) < 1e-7
        way = 1 if concentric else (far - center) / abs(far - center)
        fars = (
            [far + side * way * drawn.measure("radius", other) for side in (-1, 1)]
            if kind == "round"
            else [far]
        )
        ends = min(
            ((center + side * way * radius, at) for side in (1, -1) for at in fars),
            key=lambda pair: abs(pair[0] - pair[1]),
        )
        line = out.line(*ends)
        out.constrain("on", line["start"], round)
        out.constrain("normal", line[""], round)
        out.constrain("coincident" if kind == "point" else "on", line["end"], other)
        if concentric:
            out.constrain("horizontal", line[""])
        elif kind != "point":
            out.constrain("normal" if kind == "round" else "perpendicular", line[""], other)
        self._drawn = out.geometry()
        return line[""]
