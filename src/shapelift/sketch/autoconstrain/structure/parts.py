"""Parts: outlines with the features that lie in them, and what kind of shape each figure is."""

import cmath
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import shapely

from shapelift.sketch.autoconstrain.structure.figures import UNTYPED, Drawing, Figure, Side, equal_runs
from shapelift.sketch.autoconstrain.structure.symmetry import Isometry, rotation, tidy_turn
from shapelift.sketch.document.entities import first_linked
from shapelift.sketch.document.topology import TOUCHING_GAPS
from shapelift.sketch.document.units import millimetres

_PAPER_MM = (
    (105, 148),
    (148, 210),
    (210, 297),
    (297, 420),
    (420, 594),
    (594, 841),
    (841, 1189),
    (216, 279),
    (279, 432),
)

# These were set by eye on the real parts, to tell traced and spline-like curves from drafted ones.
_FREE_RUN = 4
"""So many doubtful sides in a row are a free-form curve."""
_SHORT_SLANT = 0.08
"""A slanted line below this share of its figure's size is doubtful."""
_FREE_SHARE = 0.4
"""A figure with this share of its length in free-form curves is free-form as a whole."""
_MOST_SLANTS = 11
"""Nobody types more slanted lines than this, all of different lengths."""
_MOST_TOOTH_SIDES = 8
_MOST_LOOSE_SIDES = 40
_FEWEST_WHEEL_SIDES, _ROUND_HULL = 36, 0.96
"""The hull of twelve teeth fills this share of their circle."""
_LETTERS = 3
_GRAZING = 0.004


@dataclass(eq=False)
class Shape:
    """A figure, and what it is."""

    figure: Figure
    frame: complex = 1
    """The direction of its width."""
    kind: str = "general"
    """Or "circle", "ellipse", "slot", "rectangle", "round" (like a gear or a hexagon) or "free"."""
    order: int = 1
    """Of its rotational symmetry."""
    turn: Isometry | None = None
    fillets: set[Side] = field(default_factory=set)
    """Arcs that round a corner off, and lines that cut one off."""


@dataclass(eq=False)
class Part:
    outline: Figure | None
    """None for holes that lie in nothing."""
    features: list[Figure]
    is_frame: bool = False
    """The border of a sheet of paper, and the text and guides that lie in no part. They stay as they are."""

    @property
    def figures(self) -> list[Figure]:
        return [self.outline, *self.features] if self.outline else self.features


def regions_of(figures: Sequence[Figure]) -> np.ndarray:
    """Shapely geometries: what each loop encloses, and the convex hull of anything else."""
    points = np.array([point for each in figures for point in (*each.points, *each.points[:1] * 3)])
    owners = np.repeat(np.arange(len(figures)), [len(each.points) + 3 for each in figures])
    rings = shapely.linearrings(points[:, None].view(float), indices=owners)
    return np.where([each.closed for each in figures], shapely.polygons(rings), shapely.convex_hull(rings))


def line_of(drawing: Drawing, side: Side) -> shapely.LineString:
    return shapely.linestrings(np.array(drawing.along(side))[:, None].view(float))


def find_parts(drawing: Drawing) -> list[Part]:
    """Largest first."""

    def rank(figure: Figure) -> tuple:
        box = figure.high - figure.low
        return figure.guide, -round(box.real * box.imag / drawing.sketch.size**2, 5), *_xy(figure.low)

    figures = sorted(drawing.figures, key=rank)
    if not figures:
        return []
    regions = regions_of(figures)
    is_framed = len(figures) > 1 and _is_paper(drawing, figures[0]) and not drawing.is_constrained(figures[0])
    # Parts that only touch or graze each other stay apart, so each is tried by a slightly smaller region.
    probes = shapely.buffer(regions, [-_GRAZING * each.size * each.closed for each in figures], quad_segs=1)
    probes = np.where(shapely.is_empty(probes), regions, probes)
    tree, parts, owners = shapely.STRtree(probes), list[Part](), dict[int, Part]()
    margin, attached = figures[:is_framed], _attachments(drawing, figures)
    for at, figure in enumerate(figures):
        if at in owners or at < is_framed:
            continue
        if figure.guide and parts and not drawing.is_constrained(figure):
            margin.append(figure)
            continue
        if figure.guide and parts:
            min(parts, key=lambda part: abs(part.figures[0].low - figure.low)).features.append(figure)
            continue
        parts.append(part := Part(figure, []))
        found, fresh = {at}, [at]
        while fresh:
            near = tree.query(regions[fresh], "intersects")[1].tolist()
            joined = {other for each in (*fresh, *near) for other in attached.get(each, ())}
            new = {each for each in (*near, *joined) if each > at and each not in owners} - found
            found |= new
            # What hangs on a part by a shared edge may have holes, and neighbours, of its own.
            fresh = sorted(each for each in new if each in attached)
        owners |= dict.fromkeys(found, part)
        part.features = [figures[each] for each in sorted(found - {at})]
    bare = [part.figures[0] for part in parts if not part.features]
    hubs = Counter(node for each in bare for node in {side.center for side in each.sides} - {-1})
    if len(bare) == len(parts) > 1 and (all(each.is_circle for each in bare) or len(bare) in hubs.values()):
        parts = [Part(None, bare)]
    return parts + [Part(None, margin, True)] * bool(margin)


def _attachments(drawing: Drawing, figures: Sequence[Figure]) -> dict[int, set[int]]:
    """For each figure that an open one ends on, as in common-line cutting, and for that one: the others."""
    ends = [
        (at, drawing.at[node])
        for at, figure in enumerate(figures)
        if not (figure.closed or figure.guide)
        for node, count in Counter(node for side in figure.sides for node in (side.start, side.end)).items()
        if count == 1
    ]
    found: dict[int, set[int]] = defaultdict(set)
    if not ends:
        return found
    places = shapely.points([_xy(place) for _, place in ends])
    boxes = shapely.box(*np.array([(*_xy(each.low), *_xy(each.high)) for each in figures]).T)
    reach = TOUCHING_GAPS * drawing.tolerance
    near = set(shapely.STRtree(boxes).query(places, "dwithin", reach)[1].tolist())
    sides = [(at, side) for at in sorted(near) if not figures[at].guide for side in figures[at].sides]
    tree = shapely.STRtree([line_of(drawing, side) for _, side in sides])
    for end, side in tree.query(places, "dwithin", reach).T.tolist():
        if (first := ends[end][0]) != (second := sides[side][0]):
            found[first].add(second)
            found[second].add(first)
    return found


def _xy(point: complex) -> tuple[float, float]:
    return point.real, point.imag


def _is_paper(drawing: Drawing, figure: Figure) -> bool:
    """A plain rectangle of a paper size, round a part that has holes of its own."""
    sides = sorted(each * millimetres(drawing.sketch.units) for each in _xy(figure.high - figure.low))
    if len(figure.sides) != 4 or not any(math.dist(sides, paper) < 1 for paper in _PAPER_MM):
        return False
    others = [each for each in drawing.figures if each is not figure and not each.guide]
    if not others:
        return False
    regions = regions_of(others)
    return shapely.STRtree(regions).query(regions, "intersects").shape[1] > len(others)


def shape_of(drawing: Drawing, figure: Figure) -> Shape:
    shape, sides = Shape(figure), figure.sides
    if figure.is_circle:
        shape.kind = "circle"
        return shape
    if len(sides) == 1 and figure.closed:
        is_ellipse = drawing.sketch.primitives[sides[0].curves[0]].type == "ellipse"
        shape.kind = "ellipse" if is_ellipse else "free"
        return shape
    shape.frame = _frame(drawing, figure)
    if figure.closed and (found := rotation(drawing, figure)):
        shape.order, shape.turn = found
    _mark_free(drawing, shape)
    shape.fillets = {
        side for before, side, after in figure.around() if _is_fillet(drawing, shape, before, side, after)
    }
    square = [side for side in sides if drawing.is_square_to(side, shape.frame)]
    is_boxy = sum(side.length for side in square) > figure.length / 2
    slants = [
        side.length for side in sides if side.kind == "line" and not drawing.is_square_to(side, shape.frame)
    ]
    caps = [side for side in sides if abs(side.sweep - math.pi) < 0.01]
    if shape.order > 2 and not (shape.order == 4 and is_boxy):
        shape.kind = "round"
        if len(sides) > _MOST_TOOTH_SIDES * shape.order or any(side.free for side in sides):
            for side in sides:
                side.free = True
    elif _is_toothed_wheel(figure):
        shape.kind, shape.order, shape.turn = "round", 1, None
        for side in sides:
            side.free = True
    elif sum(side.length for side in sides if side.free) > _FREE_SHARE * figure.length or (
        shape.order == 1 and len(equal_runs(slants, drawing.tolerance)) > max(_MOST_SLANTS, len(square))
    ):
        shape.kind = "free"
    elif not figure.closed:
        shape.kind = "free" if len(sides) > _MOST_LOOSE_SIDES else "general"
    elif len(sides) == 4 and len(square) == len(caps) == 2:
        shape.kind = "slot"
    elif len(square) == 4 == len(sides) - len(shape.fillets):
        shape.kind = "rectangle"
    return shape


def _is_toothed_wheel(figure: Figure) -> bool:
    """A gear whose teeth are not drawn quite alike. Unlike a disc with notches, it has no long arcs."""
    if not figure.closed or len(figure.sides) < _FEWEST_WHEEL_SIDES:
        return False
    if max(side.length for side in figure.sides) > figure.size / 4:
        return False
    hull = shapely.convex_hull(regions_of([figure])[0])
    return hull.area > _ROUND_HULL * math.pi * shapely.minimum_bounding_radius(hull) ** 2


def _frame(drawing: Drawing, figure: Figure) -> complex:
    """The axes, unless hardly any line follows them and most follow two other directions."""
    lines = [side for side in figure.sides if side.kind == "line" and side.length]
    level = sum(side.length for side in lines if drawing.is_square_to(side, 1))
    if not lines or level > 0.1 * figure.length:
        return 1
    longest = max(lines, key=lambda side: side.length)
    angle = math.remainder(cmath.phase(drawing.chord(longest)), math.pi / 2)
    frame = tidy_turn(cmath.rect(1, angle), drawing.tolerance / longest.length)
    square = [side for side in lines if drawing.is_square_to(side, frame)]
    is_most = sum(side.length for side in square) > 0.7 * sum(side.length for side in lines)
    return frame if is_most and len(square) > 1 else 1


def _mark_free(drawing: Drawing, shape: Shape) -> None:
    figure, sides = shape.figure, shape.figure.sides
    hubs = Counter(side.center for side in sides)

    def is_doubtful(at: int, side: Side) -> bool:
        if side.kind == "arc":
            return hubs[side.center] < 2 and drawing.digits(2 * side.radius) > UNTYPED / 2
        if side.free or side.length > _SHORT_SLANT * figure.size or drawing.is_square_to(side, shape.frame):
            return side.free
        chord = drawing.chord(side)  # the flank of a tooth comes again
        nearby = (sides[(at + step) % len(sides)] for step in (-6, -4, -3, -2, 2, 3, 4, 6))
        return all(abs(drawing.chord(other) - chord) > drawing.tolerance for other in nearby)

    doubtful = [is_doubtful(at, side) for at, side in enumerate(sides)]
    if not figure.closed:
        runs = [[at for at, each in enumerate(doubtful) if each]]
    elif shape.order > 2 and len(sides) <= 4 * shape.order and all(side.kind == "line" for side in sides):
        runs = []  # a star or a saw
    else:
        runs = cyclic_runs(doubtful)
    for run in runs:
        for at in run if len(run) >= _FREE_RUN else ():
            sides[at].free = True


def cyclic_runs(marks: Sequence[bool]) -> list[list[int]]:
    """The indices of each run of marks, where the last is followed by the first."""
    first = next((at for at, mark in enumerate(marks) if not mark), 0)
    runs: list[list[int]] = [[]]
    for at in (*range(first, len(marks)), *range(first)):
        if marks[at]:
            runs[-1].append(at)
        elif runs[-1]:
            runs.append([])
    return [run for run in runs if run]


def _is_fillet(drawing: Drawing, shape: Shape, before: Side, side: Side, after: Side) -> bool:
    if side.free or before.kind != "line" or after.kind != "line":
        return False
    if side.kind == "arc":
        return (
            abs(side.sweep) < 0.75 * math.pi
            and drawing.is_smooth(before, side, side.start)
            and drawing.is_smooth(side, after, side.end)
        )
    is_corner = drawing.is_square_to(before, shape.frame) and drawing.runs_along(
        after, 1j * drawing.heading(before, 0)
    )
    is_mitred = drawing.is_square_to(side, shape.frame * cmath.rect(1, math.pi / 4))
    return is_corner and is_mitred and side.length < 0.4 * shape.figure.size


def lettering(drawing: Drawing, shapes: Sequence[Shape]) -> list[list[Shape]]:
    """Groups of features that move as rigid wholes: free-form ones, and irregular ones that stand close."""
    odd = [each for each in shapes if each.kind in ("free", "general") and not each.figure.guide]
    if not odd:
        return []
    size = max(each.figure.size for each in odd)
    near = odd + [
        each for each in shapes if each.kind not in ("free", "general") and each.figure.size <= size
    ]
    corners = np.array([(*_xy(each.figure.low), *_xy(each.figure.high)) for each in near])
    sizes = np.array([each.figure.size for each in near])
    # Letters stand less than half their height apart, and none is many times as large as its neighbour.
    boxes = shapely.box(*(corners + 0.25 * sizes[:, None] * np.array([-1, -1, 1, 1])).T)
    first, second = shapely.STRtree(boxes).query(boxes[: len(odd)], "intersects")
    inside = (corners[second, :2] > corners[first, :2]).all(1) & (
        corners[second, 2:] < corners[first, 2:]
    ).all(1)
    alike = abs(np.log(sizes[first] / sizes[second].clip(drawing.tolerance))) < math.log(1.6)
    groups: dict[int, list[Shape]] = {}
    links = np.column_stack([first, second])[alike | inside]
    for shape, group in zip(near, first_linked(links, len(near)).tolist(), strict=True):
        groups.setdefault(group, []).append(shape)
    found = []
    for members in groups.values():
        irregular = [each for each in members if each.kind in ("free", "general")]
        kinds = len(equal_runs([each.figure.length for each in irregular], 20 * drawing.tolerance))
        free = [each for each in members if each.kind == "free"]
        if kinds >= _LETTERS or (free and kinds > 1):
            found.append(members)
        else:
            found += [[each] for each in free]
    return found
