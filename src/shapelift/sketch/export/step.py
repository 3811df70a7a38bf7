"""Extruded regions as exact boundary representations in STEP (ISO 10303-21, AP214), in millimetres."""

import math
from collections.abc import Iterable
from itertools import groupby, pairwise

from shapelift.sketch.document.outlines import Edge, Outline
from shapelift.sketch.document.regions import Profile, Region
from shapelift.sketch.geometry.curves import spline_of
from shapelift.sketch.geometry.primitives import XY, Arc, Circle, Ellipse, Line, Spline, side_of

_UNCERTAINTY_MM = 1e-6
_HEADER = """ISO-10303-21;
HEADER;
FILE_DESCRIPTION(('An extruded sketch'),'2;1');
FILE_NAME({name},'',(''),(''),'shapelift','shapelift','');
FILE_SCHEMA(('AUTOMOTIVE_DESIGN {{ 1 0 10303 214 1 1 1 1 }}'));
ENDSEC;
DATA;
"""


def to_step(profile: Profile, height: float, name: str) -> bytes:
    """One product with a solid for each region."""
    writer, name = _Writer(height), _string(name)
    add = writer.add
    solids = [writer.solid(region) for region in profile.regions]
    length = add("(LENGTH_UNIT() NAMED_UNIT(*) SI_UNIT(.MILLI.,.METRE.))")
    angle = add("(NAMED_UNIT(*) PLANE_ANGLE_UNIT() SI_UNIT($,.RADIAN.))")
    solid_angle = add("(NAMED_UNIT(*) SI_UNIT($,.STERADIAN.) SOLID_ANGLE_UNIT())")
    uncertainty = add(
        f"UNCERTAINTY_MEASURE_WITH_UNIT(LENGTH_MEASURE({_real(_UNCERTAINTY_MM)}),{length},"
        "'distance_accuracy_value','')"
    )
    space = add(
        f"(GEOMETRIC_REPRESENTATION_CONTEXT(3) GLOBAL_UNCERTAINTY_ASSIGNED_CONTEXT(({uncertainty})) "
        f"GLOBAL_UNIT_ASSIGNED_CONTEXT(({length},{angle},{solid_angle})) REPRESENTATION_CONTEXT('',''))"
    )
    items = _list([writer.frame((0, 0), 0), *solids])
    shape = add(f"ADVANCED_BREP_SHAPE_REPRESENTATION({name},{items},{space})")
    context = add("APPLICATION_CONTEXT('core data for automotive mechanical design processes')")
    add(f"APPLICATION_PROTOCOL_DEFINITION('international standard','automotive_design',2000,{context})")
    field = add(f"PRODUCT_CONTEXT('',{context},'mechanical')")
    product = add(f"PRODUCT({name},{name},'',({field}))")
    add(f"PRODUCT_RELATED_PRODUCT_CATEGORY('part',$,({product}))")
    formation = add(f"PRODUCT_DEFINITION_FORMATION('','',{product})")
    stage = add(f"PRODUCT_DEFINITION_CONTEXT('part definition',{context},'design')")
    definition = add(f"PRODUCT_DEFINITION('design','',{formation},{stage})")
    owner = add(f"PRODUCT_DEFINITION_SHAPE('','',{definition})")
    add(f"SHAPE_DEFINITION_REPRESENTATION({owner},{shape})")
    return f"{_HEADER.format(name=name)}{''.join(writer.lines)}ENDSEC;\nEND-ISO-10303-21;\n".encode()


class _Writer:
    """Each method appends entities, and returns the reference to the last."""

    def __init__(self, height: float) -> None:
        self.lines: list[str] = []
        self.levels = 0.0, height
        self.up, self.along_x = self.direction(0j, 1), self.direction(1)
        self.rise = self.add(f"VECTOR('',{self.up},1.)")

    def add(self, entity: str) -> str:
        reference = f"#{len(self.lines) + 1}"
        self.lines.append(f"{reference}={entity};\n")
        return reference

    def point(self, at: XY, z: float) -> str:
        return self.add(f"CARTESIAN_POINT('',({_real(at[0])},{_real(at[1])},{_real(z)}))")

    def direction(self, flat: complex, z: float = 0) -> str:
        flat /= abs(flat) or 1
        return self.add(f"DIRECTION('',({_real(flat.real)},{_real(flat.imag)},{_real(z)}))")

    def frame(self, at: XY, z: float, axis: str = "", along: str = "") -> str:
        return self.add(
            f"AXIS2_PLACEMENT_3D('',{self.point(at, z)},{axis or self.up},{along or self.along_x})"
        )

    def solid(self, region: Region) -> str:
        faces: list[str] = []
        bounds: tuple[list[str], list[str]] = [], []
        for outline in region.outlines:
            kind = "FACE_OUTER_BOUND" if outline is region.outer else "FACE_BOUND"
            for top, loop in enumerate(self._walls(outline, faces)):
                bounds[top].append(self.add(f"{kind}('',{loop},.T.)"))
        for top, z in enumerate(self.levels):
            plane = self.add(f"PLANE('',{self.frame((0, 0), z)})")
            faces.append(self.add(f"ADVANCED_FACE('',{_list(bounds[top])},{plane},{_flag(bool(top))})"))
        shell = self.add(f"CLOSED_SHELL('',{_list(faces)})")
        return self.add(f"MANIFOLD_SOLID_BREP('',{shell})")

    def _walls(self, outline: Outline, faces: list[str]) -> tuple[str, str]:
        """Add the outline's walls to `faces`, and return its loops on the bottom and the top."""
        edges = [smooth for edge in outline.edges for smooth in _smooth_parts(edge)]
        vertices, uprights = [], []
        for edge in edges:
            points = [self.point(edge.start, z) for z in self.levels]
            low, high = (self.add(f"VERTEX_POINT('',{point})") for point in points)
            line = self.add(f"LINE('',{points[0]},{self.rise})")
            vertices.append((low, high))
            uprights.append(self.add(f"EDGE_CURVE('',{low},{high},{line},.T.)"))
        lows, highs = [], []
        for index, edge in enumerate(edges):
            after, forwards = (index + 1) % len(edges), not edge.backwards
            *curves, surface = self._geometry(edge)
            low, high = (
                self.add(f"EDGE_CURVE('',{start},{end},{curve},{_flag(forwards)})")
                for start, end, curve in zip(vertices[index], vertices[after], curves, strict=True)
            )
            loop = self._loop([(low, True), (uprights[after], True), (high, False), (uprights[index], False)])
            bound = self.add(f"FACE_OUTER_BOUND('',{loop},.T.)")
            faces.append(self.add(f"ADVANCED_FACE('',({bound}),{surface},{_flag(forwards)})"))
            lows.append((low, False))
            highs.append((high, True))
        return self._loop(lows[::-1]), self._loop(highs)

    def _loop(self, edges: list[tuple[str, bool]]) -> str:
        oriented = [self.add(f"ORIENTED_EDGE('',*,*,{edge},{_flag(sense)})") for edge, sense in edges]
        return self.add(f"EDGE_LOOP('',{_list(oriented)})")

    def _geometry(self, edge: Edge) -> list[str]:
        """The curve at the bottom and at the top, and the surface between, which faces the curve's right."""
        curve, add = edge.curve, self.add
        if isinstance(curve, Line):
            chord = complex(*curve.end) - complex(*curve.start)
            along = self.direction(chord)
            vector = add(f"VECTOR('',{along},1.)")
            lines = [add(f"LINE('',{self.point(curve.start, z)},{vector})") for z in self.levels]
            return [
                *lines,
                add(f"PLANE('',{self.frame(curve.start, 0, self.direction(-1j * chord), along)})"),
            ]
        if isinstance(curve, Arc | Circle):
            along = self.direction(complex(*curve.along(0)) - complex(*curve.center))
            frames, radius = (
                [self.frame(curve.center, z, along=along) for z in self.levels],
                _real(curve.radius),
            )
            circles = [add(f"CIRCLE('',{frame},{radius})") for frame in frames]
            return [*circles, add(f"CYLINDRICAL_SURFACE('',{frames[0]},{radius})")]
        if isinstance(curve, Ellipse):
            major, minor = sorted(curve.axes, key=abs, reverse=True)
            along, radii = self.direction(major), f"{_real(abs(major))},{_real(abs(minor))}"
            frames = [self.frame(curve.center, z, along=along) for z in self.levels]
            ellipses = [add(f"ELLIPSE('',{frame},{radii})") for frame in frames]
            return [*ellipses, add(f"SURFACE_OF_LINEAR_EXTRUSION('',{ellipses[0]},{self.rise})")]
        return self._spline(curve)

    def _spline(self, spline: Spline) -> list[str]:
        rows = [[self.point(pole, z) for pole in spline.poles] for z in self.levels]
        runs = [(knot, len(list(run))) for knot, run in groupby(spline.knots)]
        knots, repeats = _list(_real(knot) for knot, _ in runs), _list(str(count) for _, count in runs)
        weights = list(map(_real, spline.weights))
        curves = [
            self._b_spline(
                "CURVE",
                f"{spline.degree},{_list(row)},.UNSPECIFIED.,.F.,.F.",
                f"{repeats},{knots},.UNSPECIFIED.",
                _list(weights) if weights else "",
            )
            for row in rows
        ]
        surface = self._b_spline(
            "SURFACE",
            f"{spline.degree},1,{_list(map(_list, zip(*rows, strict=True)))},.UNSPECIFIED.,.F.,.F.,.F.",
            f"{repeats},(2,2),{knots},{_list(map(_real, self.levels))},.UNSPECIFIED.",
            _list(_list([weight, weight]) for weight in weights) if weights else "",
        )
        return [*curves, surface]

    def _b_spline(self, kind: str, net: str, knots: str, weights: str) -> str:
        if not weights:
            return self.add(f"B_SPLINE_{kind}_WITH_KNOTS('',{net},{knots})")
        # The parts of a complex entity go in alphabetical order.
        parts = f"BOUNDED_{kind}() B_SPLINE_{kind}({net}) B_SPLINE_{kind}_WITH_KNOTS({knots})"
        rest = [f"{kind}()", "GEOMETRIC_REPRESENTATION_ITEM()", "REPRESENTATION_ITEM('')"]
        return self.add(f"({parts} {' '.join(sorted([*rest, f'RATIONAL_B_SPLINE_{kind}({weights})']))})")


def _smooth_parts(edge: Edge) -> list[Edge]:
    """A spline is split wherever it may crease, and once if it is closed: CAD programs differ on both."""
    curve = edge.curve
    if not isinstance(curve, Spline):
        return [edge]
    beziers, repeats = curve.beziers, [len(list(run)) for _, run in groupby(curve.knots)][1:-1]
    cuts: list[float] = [at for at, count in enumerate(repeats, 1) if count >= curve.degree]
    if not cuts and math.dist(curve.start, curve.end) > curve.length / 100:
        return [edge]
    parts = []
    for span in pairwise([0, *(cuts or [len(beziers) / 2]), len(beziers)]):
        part = spline_of(curve.id, beziers.part(*span))
        if part.length > _UNCERTAINTY_MM:
            straight = (
                part.start != part.end
                and max(abs(side_of(pole, part.start, part.end)) for pole in part.poles) < _UNCERTAINTY_MM
            )
            parts.append(Edge(Line(curve.id, part.start, part.end) if straight else part, edge.backwards))
    return parts[:: -1 if edge.backwards else 1]


def _real(number: float) -> str:
    mantissa, mark, exponent = f"{number:.15G}".partition("E")
    return f"{mantissa}{'' if '.' in mantissa else '.'}{mark}{exponent}"


def _flag(value: bool) -> str:
    return ".T." if value else ".F."


def _list(items: Iterable[str]) -> str:
    """Some readers have a limit on the length of a line."""
    listed = list(items)
    return "(" + ("," if len(listed) < 9 else ",\n").join(listed) + ")"


def _string(text: str) -> str:
    """All but plain letters go as UTF-16 codes, so that nothing can end the string."""
    codes = (
        each
        if each.isascii() and (each.isalnum() or each in " -_.")
        else f"\\X2\\{each.encode('utf-16-be', 'replace').hex().upper()}\\X0\\"
        for each in text[:100]
    )
    return f"'{''.join(codes)}'"
