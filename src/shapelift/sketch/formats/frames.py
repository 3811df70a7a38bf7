"""Telling a drawing's frame and title block from the part."""

import re
from dataclasses import replace

import numpy as np

from shapelift.sketch.document.outlines import largest_gap
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.document.units import millimetres
from shapelift.sketch.geometry.primitives import Line, Primitive, Text

_FRAME_LAYER = re.compile(r"(?<![a-z])(frame|border|title|sheet|page|format|rahmen|cartouche|cadre|marco)")
_PAPERS_MM = (
    *((1189 / 2 ** (number / 2), 841 / 2 ** (number / 2)) for number in range(6)),
    *((25.4 * long, 25.4 * short) for long, short in ((11, 8.5), (14, 8.5), (17, 11), (22, 17), (34, 22))),
)
"""A0 to A5, and Letter to ANSI D."""
_FEWEST_BLANK_CELLS = 8
"""So many make a title block though its text was not exported."""
_WIDEST_MARGINS_MM = 40
"""Of two opposite margins together. ISO 5457 has 20 and 10."""


def without_frame(sketch: Sketch) -> Sketch:
    """With a frame and its title block as construction geometry, and a note.

    A plate is a rectangle about everything too, so a frame must show two signs of three: the size of a sheet
    of paper, a layer that is named for it, and a title block. One of the first two is enough if all that lies
    inside it are outlines with holes of their own.
    """
    drawn = [each for each in sketch.primitives if each.length and not each.construction]
    if len(drawn) < 5:
        return sketch
    gap, (left, bottom, right, top) = 10 * largest_gap(sketch), Sketch(tuple(drawn)).bounds
    border = _along_box(drawn, (left, bottom, right, top), gap)
    long, short = sorted(side * millimetres(sketch.units) for side in (right - left, top - bottom))[::-1]
    margins = [(a - long, b - short) for a, b in _PAPERS_MM]
    exact = any(abs(a) <= 1.5 and abs(b) <= 1.5 for a, b in margins)
    paper = any(-1.5 <= a <= _WIDEST_MARGINS_MM and -1.5 <= b <= _WIDEST_MARGINS_MM for a, b in margins)
    named = bool(border) and all(_FRAME_LAYER.search((each.layer or "").lower()) for each in border)
    if not border or not (paper or named):
        return sketch
    frame = {each.id for each in border}
    if named:
        frame |= {each.id for each in sketch.primitives if each.layer in {line.layer for line in border}}
    rest = [each for each in drawn if each.id not in frame]
    spanning = [
        each for each in rest if each.length * millimetres(sketch.units) >= short - _WIDEST_MARGINS_MM
    ]
    if spanning and exact:
        inner = Sketch(tuple(spanning)).bounds
        shrunk = max(right - left - inner[2] + inner[0], top - bottom - inner[3] + inner[1])
        if shrunk * millimetres(sketch.units) <= _WIDEST_MARGINS_MM:
            second = _along_box(spanning, inner, gap)
            frame |= {each.id for each in second}
            border += second
    titled = _title_block(sketch, border, gap)
    rest = [each for each in drawn if each.id not in frame | titled]
    signs = (exact or (paper and bool(titled))) + named + bool(titled)
    if not rest or signs + (signs == 1 and (exact or named) and _has_holes(rest, gap)) < 2:
        return sketch
    frame |= titled
    primitives = tuple(
        replace(each, construction=True) if each.id in frame else each for each in sketch.primitives
    )
    note = (
        f"Took the {right - left:.5g} x {top - bottom:.5g} rectangle about the drawing for its frame, and "
        "made it construction geometry. To cut it too, name its layer in `layer`."
    )
    return replace(sketch, primitives=primitives).noting([note])


def _along_box(drawn: list[Primitive], box: tuple[float, ...], gap: float) -> list[Line]:
    """The lines on the box's sides, if they go all the way round."""
    lines = [
        each
        for each in drawn
        if isinstance(each, Line)
        and any(
            max(abs(each.start[at % 2] - side), abs(each.end[at % 2] - side)) <= gap
            for at, side in enumerate(box)
        )
    ]
    around = 2 * (box[2] - box[0] + box[3] - box[1])
    return lines if sum(line.length for line in lines) >= around - 8 * gap else []


def _title_block(sketch: Sketch, border: list[Line], gap: float) -> set[str]:
    """The ids of its level and plumb lines, which hang on the frame, and of its text; if there is one."""
    import shapely

    texts = [each for each in sketch.primitives if isinstance(each, Text)]
    rules = [
        each
        for each in sketch.primitives
        if isinstance(each, Line)
        and min(abs(np.subtract(each.start, each.end))) <= gap
        and each not in border
    ]
    if not rules:
        return set()
    lines = shapely.linestrings([(each.start, each.end) for each in (*rules, *border)])
    tree, found, fresh = shapely.STRtree(lines[: len(rules)]), set[int](), lines[len(rules) :]
    while len(fresh):
        new = set(tree.query(fresh, "dwithin", gap)[1].tolist()) - found
        found, fresh = found | new, lines[sorted(new)]
    cells = shapely.get_parts(
        shapely.polygonize([shapely.union_all([*lines[sorted(found)], *lines[len(rules) :]], grid_size=gap)])
    )
    whole = shapely.area(cells).sum()
    boxes = cells[shapely.area(cells) < whole / 8]
    small = shapely.union_all(boxes)
    written = {each.id for each in texts if small.intersects(shapely.Point(each.at))}
    is_blank_form = len(boxes) >= _FEWEST_BLANK_CELLS and small.area < whole / 4
    return written | {rules[at].id for at in found} if len(written) >= 2 or is_blank_form else set()


def _has_holes(curves: list[Primitive], gap: float) -> bool:
    """Whether every outermost outline has others inside."""
    import shapely

    lines = [shapely.linestrings(each.sample(2 if isinstance(each, Line) else 17)) for each in curves]
    faces = shapely.get_parts(shapely.polygonize([shapely.union_all(lines, grid_size=gap / 10)]))
    holed = shapely.get_num_interior_rings(faces) > 0
    return bool(holed.any()) and len(shapely.get_parts(shapely.union_all(faces))) == holed.sum()
