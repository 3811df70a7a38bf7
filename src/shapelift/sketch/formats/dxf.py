"""DXF drawings, from R12 on, seen from above."""

import cmath
import io
import math
import re
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import ezdxf
from ezdxf import recover
from ezdxf.lldxf.validator import is_binary_dxf_file
from ezdxf.math import Matrix44, Vec3

from shapelift.core.errors import ShapeliftError
from shapelift.core.limits import check_limit
from shapelift.sketch.document.outlines import by_layer, cut_curves, find_outlines, largest_gap
from shapelift.sketch.document.sketch import MAX_PRIMITIVES, Sketch
from shapelift.sketch.document.units import MILLIMETRES
from shapelift.sketch.document.wording import counted
from shapelift.sketch.formats.collecting import Collector
from shapelift.sketch.formats.drawings import add_conic, add_pieces, conic_pieces, finish_drawing
from shapelift.sketch.geometry.biarcs import Piece, spline
from shapelift.sketch.geometry.primitives import Circle, Line

_UNITS = {1: "in", 2: "ft", 4: "mm", 5: "cm", 6: "m", 9: "mil", 10: "yd", 13: "um"}
"""By $INSUNITS."""
_NOUNS = {"MTEXT": "text", "TEXT": "text", "ATTRIB": "text", "HATCH": "hatch pattern", "SOLID": "filled area"}
_UNSEEN = ("VIEWPORT", "ATTDEF")
_SPLINE_FRAME_VERTEX = 16


def read_dxf(path: Path, units: str | None) -> Sketch:
    if is_binary_dxf_file(str(path)):
        document = ezdxf.readfile(path)
    else:  # with padded lines, ezdxf would find no entities
        lines = (line.rstrip() for line in path.read_bytes().splitlines())
        document = recover.read(io.BytesIO(b"\n".join(lines)))[0]
    reader = _Reader(document, Collector(units or _UNITS.get(document.header.get("$INSUNITS", 0))))
    out, read = reader.out, None
    for layout in map(document.layouts.get, document.layouts.names_in_taborder()):
        if read is None:
            check_limit(
                reader.count(layout.block_record.dxf.name), 5 * MAX_PRIMITIVES, "entities", "Split it."
            )
            reader.add_all(layout, Matrix44(), "0")
            read = layout if out.primitives else None
        else:
            out.left_out["item(s) in paper layouts"] += sum(each.dxftype() not in _UNSEEN for each in layout)
    if read is not None and not read.is_modelspace:
        out.notes.append(f"The model space is empty, so the paper layout '{read.name}' was read.")
    if centre_lines := sum(primitive.construction for primitive in out.primitives):
        out.notes.append(f"Took {counted(centre_lines, 'centre line')} for construction geometry.")
    if reader.heights and max(reader.heights) - min(reader.heights) > largest_gap(out.geometry()):
        out.notes.append("The drawing is not flat, and was read as seen from above.")
    return finish_drawing(out)


def write_dxf(sketch: Sketch, path: Path) -> None:
    """Lines, arcs and circles in the order of cutting, with a colour for each layer."""
    codes = {unit: code for code, unit in _UNITS.items()}
    if sketch.units in MILLIMETRES and sketch.units not in codes:
        sketch = sketch.in_units("mm")
    document = ezdxf.new("R2007", units=codes.get(sketch.units or "", 0))
    space = document.modelspace()
    for layer, curves in by_layer(cut_curves(sketch)).items():
        name = re.sub(r'[\x00-\x1f<>/\\":;?*|=`,]', "_", layer or "0").strip()[:255] or "0"
        if name not in document.layers:
            document.layers.add(name, color=(len(document.layers) - 2) % 6 + 1)
        style = {"layer": name}
        for outline in find_outlines(curves, largest_gap(sketch)):
            for edge in outline.edges:
                curve = edge.curve
                if isinstance(curve, Line):
                    space.add_line(edge.start, edge.end, style)
                elif isinstance(curve, Circle) or curve.sweep == math.tau:
                    space.add_circle(curve.center, curve.radius, style)
                else:
                    first, last = (math.degrees(curve.start_angle + turn) % 360 for turn in (0, curve.sweep))
                    space.add_arc(curve.center, curve.radius, first, last, dxfattribs=style)
    left, bottom, right, top = sketch.bounds
    document.set_modelspace_vport(1.2 * sketch.size, ((left + right) / 2, (bottom + top) / 2))
    document.saveas(path)


class _Reader:
    def __init__(self, document: Any, out: Collector) -> None:
        self.document, self.out = document, out
        self.layers = {layer.dxf.name.lower(): layer for layer in document.layers}
        self.heights: set[float] = set()
        self.count = cache(self._count)

    def add_all(self, entities: Iterable[Any], matrix: Matrix44, inherited_layer: str) -> None:
        out = self.out
        for entity in entities:
            kind = entity.dxftype()
            if kind in _UNSEEN:
                continue
            if kind not in (
                "INSERT",
                "LINE",
                "POINT",
                "CIRCLE",
                "ARC",
                "ELLIPSE",
                "SPLINE",
                "LWPOLYLINE",
                "POLYLINE",
            ):
                out.left_out[_NOUNS.get(kind, "dimension" if "DIMENSION" in kind else f"{kind} item")] += 1
                continue
            name = inherited_layer if entity.dxf.layer == "0" else entity.dxf.layer
            layer = self.layers.get(name.lower())
            # A layer that is off hides its own entities; one that is frozen also hides whole blocks.
            off = layer is not None and (layer.is_frozen() or (layer.is_off() and kind != "INSERT"))
            if off or entity.dxf.invisible or name.lower() == "defpoints":
                out.left_out["hidden item"] += 1
            elif kind == "INSERT":
                self._add_block(entity, matrix, name)
            else:
                linetype = entity.dxf.linetype.upper()
                linetype = layer.dxf.linetype.upper() if linetype == "BYLAYER" and layer else linetype
                out.layer = None if name == "0" else ezdxf.decode_dxf_unicode(name)
                out.construction = linetype.startswith(("CENTER", "PHANTOM"))
                self._add_shape(kind, entity, matrix)

    def _count(self, block_name: str) -> int:
        """The entities of a block once its blocks are unfolded, known before any is."""
        return sum(
            each.mcount * (1 + self.count(each.dxf.name)) if each.dxftype() == "INSERT" else 1
            for each in self.document.blocks.get(block_name) or ()
        )

    def _add_block(self, insert: Any, matrix: Matrix44, layer: str) -> None:
        block = insert.block()
        if block is None or block.block.is_xref:
            self.out.left_out["block(s) kept in other files"] += 1
            return
        self.out.left_out["text"] += len(insert.attribs)
        for copy in insert.multi_insert() if insert.mcount > 1 else (insert,):
            self.add_all(block, copy.matrix44() @ matrix, layer)

    def _add_shape(self, kind: str, entity: Any, matrix: Matrix44) -> None:
        out, fields = self.out, entity.dxf
        if kind == "LINE":
            add_pieces(out, [Piece(self._point(matrix, fields.start), self._point(matrix, fields.end))])
        elif kind == "POINT":
            out.point(self._point(matrix, fields.location))
        elif kind == "SPLINE":
            tool = entity.construction_tool()
            poles = [self._point(matrix, pole) for pole in tool.control_points]
            add_pieces(
                out, out.approximation("spline", *spline(poles, tool.weights(), tool.knots(), tool.degree))
            )
        elif kind == "ELLIPSE":
            u, v = (_vector(matrix, axis) for axis in (fields.major_axis, entity.minor_axis))
            span = _span(fields.start_param, fields.end_param)
            add_pieces(out, conic_pieces(out, self._point(matrix, fields.center), u, v, *span))
        elif kind in ("CIRCLE", "ARC"):
            self._add_round(entity, _in_plane(entity, matrix))
        elif kind == "LWPOLYLINE":
            corners = [(Vec3(x, y, fields.elevation), bulge) for x, y, bulge in entity.get_points("xyb")]
            self._add_polyline(corners, entity.closed, _in_plane(entity, matrix))
        elif entity.is_2d_polyline or entity.is_3d_polyline:
            vertices = [each.dxf for each in entity.vertices if not each.dxf.flags & _SPLINE_FRAME_VERTEX]
            frame = _in_plane(entity, matrix) if entity.is_2d_polyline else matrix
            self._add_polyline([(each.location, each.bulge) for each in vertices], entity.is_closed, frame)
        else:
            out.left_out["3D surface"] += 1

    def _add_round(self, entity: Any, matrix: Matrix44) -> None:
        fields, span = entity.dxf, (0.0, math.tau)
        if entity.dxftype() == "ARC":
            span = _span(math.radians(fields.start_angle), math.radians(fields.end_angle))
        if not fields.radius or (entity.dxftype() == "ARC" and fields.start_angle == fields.end_angle):
            self.out.left_out["curve(s) of no size"] += 1
            return
        u, v = (_vector(matrix, abs(fields.radius) * axis) for axis in (Vec3(1, 0), Vec3(0, 1)))
        add_conic(self.out, self._point(matrix, fields.center), u, v, *span)

    def _add_polyline(self, corners: list[tuple[Vec3, float]], closed: bool, matrix: Matrix44) -> None:
        pieces = []
        for (start, bulge), (end, _) in pairwise(corners + corners[: bool(closed)]):
            local = Piece(complex(start.x, start.y), complex(end.x, end.y), 4 * math.atan(bulge))
            if local.is_straight or local.start == local.end:
                pieces.append(Piece(self._point(matrix, start), self._point(matrix, end)))
                continue
            center, spoke = local.center, local.start - local.center
            u, v = (_vector(matrix, Vec3(axis.real, axis.imag)) for axis in (spoke, 1j * spoke))
            middle = self._point(matrix, Vec3(center.real, center.imag, start.z))
            pieces += conic_pieces(self.out, middle, u, v, 0, local.turn)
        add_pieces(self.out, pieces)

    def _point(self, matrix: Matrix44, point: Vec3) -> complex:
        x, y, z = matrix.transform(point)
        self.heights.add(z)
        if not cmath.isfinite(complex(x, y)):
            raise ShapeliftError("has a coordinate that is not finite. Export it again.")
        return complex(x, y)


def _vector(matrix: Matrix44, direction: Vec3) -> complex:
    x, y, _ = matrix.transform_direction(direction)
    return complex(x, y)


def _in_plane(entity: Any, matrix: Matrix44) -> Matrix44:
    """From the entity's own plane, which is the back of the sheet for a mirrored one."""
    plane = entity.ocs()
    return plane.matrix @ matrix if plane.transform else matrix


def _span(first: float, last: float) -> tuple[float, float]:
    sweep = (last - first) % math.tau
    return first, first + (sweep if sweep > 1e-9 else math.tau)
