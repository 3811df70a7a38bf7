"""Changing sketches inside the user's own document. Every byte outside the changed properties is kept."""

import io
import math
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement
from xml.sax.saxutils import escape

from shapelift.core.errors import ShapeliftError
from shapelift.core.text import counted
from shapelift.sketch.document.constraints import Constraint, owner
from shapelift.sketch.document.parameters import Parameter, Variables
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.wording import listed
from shapelift.sketch.export.markup import fragment
from shapelift.sketch.formats.cad_vocabulary import for_cad
from shapelift.sketch.formats.freecad import shapes
from shapelift.sketch.formats.freecad.codes import SLOTS, UNUSED, Kind
from shapelift.sketch.formats.freecad.expressions import (
    Binding,
    Dialect,
    constraint_number,
    expressions_of,
    holder_of,
    new_bindings,
)
from shapelift.sketch.formats.freecad.reading import Document, SketchReader, Source, label_of
from shapelift.sketch.formats.freecad.sketches import Lists, listing
from shapelift.sketch.geometry.primitives import Ellipse, Primitive, Spline

_SAME_MM = 1e-7


def patched(archive: bytes, sketches: Sequence[Sketch]) -> tuple[bytes, list[str]]:
    """The archive with each sketch in the place of the one it came from, or of its name; and notes."""
    patch = _Patch(Document.of_archive(archive))
    # All are read before any is changed, since they may share cells.
    changes = [_SketchPatch(patch, sketch.in_units("mm")) for sketch in sketches]
    notes = [note for change in changes for note in change.apply()]
    if not patch.touched:
        return archive, notes
    content = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(archive)) as old, zipfile.ZipFile(content, "w") as new:
        new.comment = old.comment
        for entry in old.infolist():  # FreeCAD reads them in this order
            new.writestr(entry, patch.text() if entry.filename == "Document.xml" else old.read(entry))
    notes.append("The rest of the document is kept. In FreeCAD, choose Edit > Refresh once to rebuild it.")
    return content.getvalue(), list(dict.fromkeys(notes))


class _Patch:
    """The changes to Document.xml."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.touched: dict[str, dict[str, Element]] = defaultdict(dict)
        """By object, its changed properties."""
        self.sheets: dict[str, Element] = {}
        self.renumbered: dict[str, dict[int, int]] = {}
        """By sketch, the new index of each constraint that has moved up its list."""

    def property(self, object: str, name: str, type: str = "") -> Element:
        """The element of a property, which will be written anew."""
        properties = self.document.objects[object].iterfind("Properties/Property")
        found = next((each for each in properties if each.get("name") == name), None)
        return self.touched[object].setdefault(
            name, Element("Property", name=name, type=type) if found is None else found
        )

    def free_name(self) -> str:
        names = (f"Parameters{number:03}" if number else "Parameters" for number in range(10_000))
        return next(
            name for name in names if {name, f"<<{name}>>"}.isdisjoint({*self.document.objects, *self.sheets})
        )

    def text(self) -> bytes:
        text = self.document.content
        for object, properties in self.touched.items():
            name = re.escape(object.encode())
            text = re.sub(
                rb'(<Object type="[^"]*" name="%b")(?![^>]*Touched=)' % name,
                rb'\1 Touched="1"',
                text,
                count=1,
            )
            start = re.compile(rb'<Object name="%b"[ >]' % name).search(text, text.index(b"<ObjectData"))
            assert start
            stop = text.index(b"</Object>", start.start())
            text = (
                text[: start.start()] + _with_properties(text[start.start() : stop], properties) + text[stop:]
            )
        for sketch, moved in self.renumbered.items():
            text = _with_references_moved(text, self.document.objects[sketch], moved) if moved else text
        ids = [int(each.get("id", 0)) for each in self.document.root.iterfind("Objects/Object")]
        for id, (sheet, cells) in enumerate(self.sheets.items(), max(ids, default=0) + 1):
            text = _with_sheet(text, sheet.encode(), id, fragment(cells))
        return text


def _with_references_moved(text: bytes, sketch: Element, moved: dict[int, int]) -> bytes:
    """Other objects' formulas name an unnamed dimension by its index."""
    names = sketch.attrib["name"], label_of(sketch), escape(f"<<{label_of(sketch)}>>")
    pattern = rb"((?<![\w.])(?:%b)\.Constraints\[)(\d+)" % b"|".join(
        re.escape(name.encode()) for name in names
    )
    return re.sub(pattern, lambda found: b"%b%d" % (found[1], moved.get(int(found[2]), int(found[2]))), text)


def _fuse_tangencies(constraints: list[Element]) -> None:
    """Make one constraint of each tangency of two curves and their joint, as the Sketcher does now.

    Older documents state them apart, which FreeCAD calls redundant as soon as both hold exactly.
    """
    active = [each for each in constraints if each.get("IsActive") != "0"]
    joints = {
        frozenset((each.get("First"), each.get("Second"))): each
        for each in active
        if int(each.attrib["Type"]) in (Kind.COINCIDENT, Kind.ON)
        and each.get("FirstPos") in ("1", "2")
        and each.get("SecondPos") != "3"
        and int(each.get("Second", -1)) >= 0
    }
    for each in active:
        of_edges = (
            each.get("FirstPos") == each.get("SecondPos") == "0" and int(each.get("Third", UNUSED)) == UNUSED
        )
        pair = frozenset((each.get("First"), each.get("Second")))
        if int(each.attrib["Type"]) == Kind.TANGENT and of_edges and pair in joints:
            joints.pop(pair).attrib |= {"Type": str(Kind.TANGENT.value), "Value": "0"}
            each.set("IsActive", "0")  # kept, so that no index changes


def _with_properties(text: bytes, properties: dict[str, Element]) -> bytes:
    for name, element in properties.items():
        if found := re.search(
            rb'<Property name="%b".*?</Property>' % re.escape(name.encode()), text, re.DOTALL
        ):
            text = text[: found.start()] + fragment(element) + text[found.end() :]
        else:
            head, _, tail = _counting_one_more(text, b"Properties").rpartition(b"</Properties>")
            text = head + fragment(element) + b"</Properties>" + tail
    return text


def _with_sheet(text: bytes, name: bytes, id: int, cells: bytes) -> bytes:
    text = _counting_one_more(_counting_one_more(text, b"Objects"), b"ObjectData")
    text = text.replace(b"<ObjectDeps ", b'<ObjectDeps Name="%b" Count="0"/>\n<ObjectDeps ' % name, 1)
    entry = b'<Object type="Spreadsheet::Sheet" name="%b" id="%d" Touched="1"/>\n</Objects>' % (name, id)
    data = b'<Object name="%b"><Properties Count="1">%b</Properties></Object>\n</ObjectData>' % (name, cells)
    return text.replace(b"</Objects>", entry, 1).replace(b"</ObjectData>", data, 1)


def _counting_one_more(text: bytes, tag: bytes) -> bytes:
    return re.sub(
        rb'(<%b Count=")(\d+)' % tag, lambda found: b"%b%d" % (found[1], int(found[2]) + 1), text, count=1
    )


def _key(constraint: Constraint) -> tuple[str, tuple[str, ...]]:
    return constraint.type, constraint.refs


class _SketchPatch:
    """Compares a sketch with what its object holds, element by element."""

    def __init__(self, patch: _Patch, sketch: Sketch) -> None:
        document, source = patch.document, sketch.source
        own = isinstance(source, Source) and source.archive == document.archive
        item = document.objects.get(
            source.object if own and isinstance(source, Source) else f"<<{sketch.name}>>"
        )
        if item is None or item not in document.sketch_objects:
            raise ShapeliftError(
                f"the document has no sketch named '{sketch.name}' to replace.", option="into"
            )
        self.patch, self.new, self.name = patch, sketch, item.attrib["name"]
        self.read = SketchReader(document, item)
        self.old, self.notes = self.read.sketch, list[str]()

    def apply(self) -> list[str]:
        old, new = self.old, self.new
        if (old.primitives, old.constraints, old.parameters) == (
            new.primitives,
            new.constraints,
            new.parameters,
        ):
            return []
        geometry, renumbered = self._geometry()
        waiting = defaultdict(list)
        for each in new.constraints:
            waiting[_key(each)].append(each)
        kept = self._constraints(waiting, renumbered)
        for each in self.read.implied:
            waiting[_key(each)][:1] = []
        numbers = {
            refs[""]: renumbered[at] for at, refs in self.read.entities.items() if refs and at in renumbered
        }
        aligned = {
            ref: (renumbered[at], position)
            for ref, (at, position) in self.read.aligned.items()
            if at in renumbered
        }
        lists = self._with_additions(
            [each for left in waiting.values() for each in left], geometry, kept, numbers, aligned
        )
        dimensions = {
            index: pair[1] for index, pair in enumerate(kept.values()) if pair[1]
        } | lists.dimensions
        self._formulas(kept, dimensions)
        _fuse_tangencies(lists.constraints)
        self.patch.renumbered[self.name] = {old: index for index, old in enumerate(kept) if index != old}
        self.patch.property(self.name, "Geometry")[:] = [listing("GeometryList", lists.geometry)]
        self.patch.property(self.name, "Constraints")[:] = [listing("ConstraintList", lists.constraints)]
        return self.notes

    def _geometry(self) -> tuple[list[Element], dict[int, int]]:
        """The elements that stay, brought up to date; and the new number of each that stays."""
        elements, renumbered = (
            list[Element](),
            {number: number for number in self.read.entities if number < 0},
        )
        for number, geometry in enumerate(self.read.geometry):
            id = self.read.entities[number].get("")
            if id is None or (id in self.new and type(self.new[id]) is type(self.old[id])):
                renumbered[number] = len(elements)
                elements.append(geometry)
                if id and self.new[id] != self.old[id]:
                    self._update(geometry, self.old[id], self.new[id])
        return elements, renumbered

    def _update(self, geometry: Element, old: Primitive, new: Primitive) -> None:
        shape = shapes.shape_of(geometry)
        shapes.set_construction(geometry, new.construction)
        if isinstance(new, Ellipse) and abs(new.axes[1]) > abs(new.axes[0]) + _SAME_MM:
            raise ShapeliftError(
                f"FreeCAD cannot make the minor axis of {new.id} the longer. Change both axes."
            )
        if isinstance(old, Spline) and isinstance(new, Spline) and shapes.keeps_its_form(shape):
            shapes.shift_shape(shape, complex(*new.start) - complex(*old.start))
        else:
            geometry[list(geometry).index(shape)] = fresh = shapes.shape_element(new)
            geometry.set("type", f"Part::Geom{fresh.tag.removeprefix('Geom')}")

    def _constraints(
        self, waiting: dict[tuple[str, tuple[str, ...]], list[Constraint]], renumbered: dict[int, int]
    ) -> dict[int, tuple[Element, Constraint | None]]:
        """By their old index, the elements that stay and their dimensions. They are taken off `waiting`."""
        kept = {}
        for index, element in enumerate(self.read.constraints):
            olds = self.read.translations[index]
            places = [int(element.get(slot, -1)) for slot in SLOTS]
            missing = Counter(map(_key, olds)) - Counter(
                {_key(each): len(waiting[_key(each)]) for each in olds}
            )
            if missing or any(number >= 0 and number not in renumbered for number in places):
                continue
            news = [waiting[_key(each)].pop(0) for each in olds]
            places = [renumbered.get(number, number) for number in places]
            element.attrib |= {
                slot: str(number)
                for slot, number in zip(SLOTS, places, strict=True)
                if slot in element.attrib
            }
            if "ElementIds" in element.attrib:
                ids = (renumbered.get(int(number), number) for number in element.attrib["ElementIds"].split())
                element.set("ElementIds", " ".join(map(str, ids)))
            dimension = news[-1] if news and news[-1].is_dimension else None
            if dimension and dimension != olds[-1]:
                _set_dimension(element, olds[-1], dimension)
            kept[index] = element, dimension
        return kept

    def _with_additions(
        self,
        added: list[Constraint],
        geometry: list[Element],
        kept: dict[int, tuple[Element, Constraint | None]],
        numbers: dict[str, int],
        aligned: dict[str, tuple[int, int]],
    ) -> Lists:
        new, fresh = self.new, set(map(id, added))
        helpers = {each.id for each in self.old.primitives} - {
            refs.get("") for refs in self.read.entities.values()
        }
        if added and self.read.unread:
            self.notes.append(
                f"{new.name} has {counted(self.read.unread, 'constraint')} that only FreeCAD can solve, so "
                f"{counted(len(added), 'new one')} that might conflict stayed out of the document."
            )
            added = []
        given = [each for each in new.constraints if id(each) not in fresh]
        # Lines that the reader made up are written only if something new rests on them.
        if needed := helpers & {owner(ref) for each in added for ref in each.refs}:
            added = [
                each
                for each in given
                if not needed.isdisjoint(map(owner, each.refs)) and not each.is_dimension
            ] + added
            given = [each for each in given if each not in added]
        ready = replace(new, constraints=(*given, *added))
        unwritten = [
            each for each in new.primitives if each.id not in numbers and each.id not in helpers - needed
        ]
        if added or unwritten:
            ready, notes = for_cad(ready, given=len(given), settled=numbers.keys())
            self.notes += notes
        lists = Lists(ready, geometry, [element for element, _ in kept.values()], numbers, aligned)
        lists.add(
            [each for each in ready.primitives if each.id not in numbers and each.id not in helpers - needed],
            len(given),
        )
        return lists

    def _formulas(
        self, kept: dict[int, tuple[Element, Constraint | None]], dimensions: dict[int, Constraint]
    ) -> None:
        new, read = self.new, self.read
        fresh = [each for each in new.parameters if each.name not in read.bindings]
        sheet = self.patch.free_name()
        bindings = {
            each.label: Binding(
                self.name, f"Constraints.{each.name}" if each.name else f"Constraints[{index}]", True, False
            )
            for index, each in dimensions.items()
            if each.label
        }
        bindings |= read.bindings | new_bindings(fresh, sheet)
        dialect = Dialect(Variables(new.parameters, new.constraints, "mm"), bindings)
        before = {each.name: each for each in self.old.parameters}
        changed = [
            each for each in new.parameters if each.name in before and _differs(before[each.name], each)
        ]
        for parameter in changed:
            self._set_parameter(parameter, read.bindings[parameter.name], dialect)
        if changed:
            places = listed(
                [f"{bindings[each.name].object}.{bindings[each.name].member}" for each in changed]
            )
            self.notes.append(f"Changed {places} in the document, and so all that depends on it.")
        texts = self._kept_formulas(kept)
        for index, each in dimensions.items():
            if each.expression and each.driving and index not in texts:
                texts[index] = dialect.dimension(each, self.name)
        if fresh and texts:
            self.patch.sheets[sheet] = dialect.cells(fresh)
        others = [
            each
            for each in expressions_of(read.item)
            if constraint_number(each.get("path", ""), read.names) is None
        ]
        ours = [
            Element("Expression", path=f"Constraints[{index}]", expression=text)
            for index, text in texts.items()
        ]
        for index, element in zip(texts, ours, strict=True):
            if (name := dimensions[index].name if index in dimensions else None) and name.isidentifier():
                element.set("path", f".Constraints.{name}")
        if ours or len(others) < len(expressions_of(read.item)):
            self._set_expressions(self.name, others + ours)

    def _kept_formulas(self, kept: dict[int, tuple[Element, Constraint | None]]) -> dict[int, str]:
        """The user's own text, by new index, for each formula that still holds."""
        places, texts = {old: new for new, old in enumerate(kept)}, {}
        for index, text in self.read.formulas.items():
            if index not in kept:
                continue
            dimension = kept[index][1]
            if dimension and _differs(self.read.translations[index][-1], dimension):
                if not dimension.expression:
                    self.notes.append(f"{dimension.label} no longer follows the formula {text}.")
                continue
            texts[places[index]] = re.sub(
                r"(?<![\w>]\.)\bConstraints\[(\d+)\]",
                lambda found: f"Constraints[{places.get(int(found[1]), found[1])}]",
                text,
            )
        return texts

    def _set_parameter(self, parameter: Parameter, binding: Binding, dialect: Dialect) -> None:
        if binding.is_cell:
            for cell in self.patch.property(binding.object, "cells").iter("Cell"):
                if binding.member in (cell.get("alias"), cell.get("address")):
                    cell.set("content", dialect.content(parameter))
            return
        item = self.patch.document.objects[binding.object]
        (holder, key, bound), value = holder_of(item, binding.member), parameter.value
        self.patch.property(binding.object, "Constraints" if holder.tag == "Constrain" else binding.member)
        value = math.radians(value) if holder.tag == "Constrain" and parameter.kind == "angle" else value
        holder.set(key, str(round(value)) if holder.tag == "Integer" else repr(float(value)))
        present = expressions_of(item)
        wanted = [each for each in present if each not in bound]
        if parameter.expression:
            text = dialect.expression(parameter.expression, parameter.kind, binding.object)
            wanted.append(Element("Expression", path=binding.member, expression=text))
        if wanted != present:
            self._set_expressions(binding.object, wanted)

    def _set_expressions(self, object: str, expressions: list[Element]) -> None:
        holder = self.patch.property(object, "ExpressionEngine", "App::PropertyExpressionEngine")
        engine = holder[0] if len(holder) else SubElement(holder, "ExpressionEngine")
        engine[:] = [*(each for each in engine if each.tag != "Expression"), *expressions]
        engine.set("count", str(len(expressions)))
        engine.text = "\n"


def _differs(old: Parameter | Constraint, new: Parameter | Constraint) -> bool:
    """In its formula or, with none, in its value."""
    if old.expression or new.expression:
        return old.expression != new.expression
    return abs((old.value or 0) - (new.value or 0)) > _SAME_MM**2


def _set_dimension(element: Element, old: Constraint, new: Constraint) -> None:
    stored, value = float(element.get("Value", 0)), new.value or 0.0
    if int(element.attrib["Type"]) == Kind.ANGLE:  # ours may differ from FreeCAD's by half a turn
        value = stored + math.radians(value - (old.value or 0))
    elif new.type not in ("distance_x", "distance_y"):
        value = math.copysign(value, stored)
    element.attrib |= {"Value": repr(float(value)), "IsDriving": str(int(new.driving))}
    if new.name != old.name:
        element.set("Name", new.name or "")
