"""Page layout analysis: which lines are views, and which are frames, tables or clutter."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.sparse.csgraph import connected_components

from shapelift.sketch.geometry.polylines import xy
from shapelift.sketch.tracing.ink.labels import Labels
from shapelift.sketch.tracing.ink.network import EDGE
from shapelift.sketch.tracing.page.filters import dilated, regions_of
from shapelift.sketch.tracing.strokes.graph import Edge
from shapelift.sketch.tracing.strokes.mending import join_ends
from shapelift.sketch.tracing.strokes.roles import assign_roles, split_where_roles_may_change
from shapelift.sketch.tracing.strokes.skeleton import skeleton_of
from shapelift.sketch.tracing.text.detection import TextBox

# Shares of the page's longer side, unless said otherwise. All were set by eye on real and simulated pages.
_GAP = 0.003  # across which the lines of one figure are joined
_USUAL_VIEW = 0.4  # of all the ink: stands in for the size of a view, until they are found
_SURE_LINE = 160  # of 255
_LENIENCY = 0.7  # in logits: the closer look can drop a line, but cannot find a view that was missed
_SPECK = 0.012
_FRAME = 0.7  # of each side of the page: the least that a frame spans
_SMALLEST_FRAME = 0.4  # of one that has a title block, or dimensioned views in it
_SIGN = 1.5  # text heights: the largest figure that may be a letter
_PROSE = 12  # lines of writing, from which a page with only such figures is a text
_NEIGHBOURS = 0.04  # of the larger figure: nearer ones are one view
_SCRAP = 0.15  # of the largest view: a smaller one that encloses nothing is left out
_SCRAPS = 0.12, 0.05  # a page whose open and closed figures are all smaller shows only grain or rulings
_FULL_OF_TEXT = 0.22  # of a box: so much writing makes it a table or a title
_CELL = 0.22  # of a box's height: writing at least this high makes it a table's cell or a title


@dataclass(frozen=True, eq=False)
class Figure:
    """Connected outlines, or a view made of several."""

    numbers: tuple[int, ...]
    """In `Layout.owners`."""
    box: np.ndarray
    """Left, top, right and bottom."""
    length: float
    enclosed: float = 0.0
    """The area of its faces."""
    cells: tuple[tuple[int, int, int, int], ...] = ()
    """The faces that are boxes round writing."""
    cell_area: float = 0.0
    squareness: float = 0.0
    """The share of its box that it fills."""

    @property
    def size(self) -> float:
        return float((self.box[2:] - self.box[:2]).max())

    @property
    def middle(self) -> complex:
        return complex(*(self.box[:2] + self.box[2:])) / 2

    def holds(self, box: np.ndarray) -> bool:
        return bool((box[:2] >= self.box[:2]).all() and (box[2:] <= self.box[2:]).all())

    def distances(self, points: np.ndarray) -> np.ndarray:
        """From the box, and 0 inside it."""
        left, top, right, bottom = self.box.tolist()
        x, y = points.real, points.imag
        return np.hypot(
            np.maximum(np.maximum(left - x, x - right), 0), np.maximum(np.maximum(top - y, y - bottom), 0)
        )


@dataclass(frozen=True, eq=False)
class Layout:
    views: list[Figure]
    """In reading order."""
    furniture: list[Figure]
    """Frames, tables and boxed titles."""
    owners: np.ndarray
    """(H, W): the number of the figure whose outline is at each pixel, or 0."""
    dimensions: np.ndarray
    """(H, W): the same for connected dimension and dashed lines."""
    lines: list[np.ndarray]
    """Every centre line on the page."""

    def others(self, view: Figure) -> list[Figure]:
        return [each for each in self.views + self.furniture if each is not view]

    def is_in_cell(self, point: complex) -> bool:
        """Whether writing at this point belongs to a table or a title."""
        return any(
            left <= point.real <= right and top <= point.imag <= bottom
            for each in self.furniture
            for left, top, right, bottom in each.cells
        )


def layout_of(labels: Labels, texts: list[TextBox]) -> Layout:
    side, roles = max(labels.line.shape), _roles_of(labels)
    outlines, annotations = (
        _drawn([edge.points for edge, role in roles.items() if (role == EDGE) == wanted], labels.line.shape)
        for wanted in (True, False)
    )
    on_paper = labels.window.on_paper()
    gap = max(1, round(_GAP * side))
    owners, windows = regions_of(dilated(outlines, gap))
    figures = []
    for number, window in enumerate(windows, 1):
        own = owners[window] == number
        if max(own.shape) - 2 * gap > _SPECK * side and (
            on_paper is None or on_paper[window][own].mean() > 0.4
        ):
            figures.append(_figure(number, own, window, gap, texts))
    tips, sureness = labels.tips
    furniture = [
        each for each in figures if _is_furniture(each, figures, labels, tips[sureness > 0.5], texts)
    ]
    frames = [
        each
        for each in furniture
        if each.size > _SMALLEST_FRAME * side and each.cell_area < 0.4 * each.enclosed
    ]
    furniture += [
        each for each in figures if each not in furniture and any(each.holds(f.box) for f in frames)
    ]
    rest = [
        each
        for each in figures
        if each not in furniture and not _is_clutter(each, figures, furniture, labels)
    ]
    rest = _without_lettering(rest, texts)
    views = _grouped(rest)
    if not labels.plain and all(
        each.size < _SCRAPS[int(each.enclosed > 0.1 * each.size**2)] * side for each in views
    ):
        views = []
    largest = max((each.size for each in views), default=0)
    least = _SCRAP * largest if texts else 0
    views = [each for each in views if each.size > (0.75 * least if each.enclosed else least)]
    if len(texts) > _PROSE or (texts and any(each.enclosed and each.size > 0.3 * largest for each in views)):
        views = [each for each in views if _is_more_than_a_rule(each)]  # no underlines
    views = [each for each in views if not (texts and _is_annotation_of(each, views))]
    dimensions = regions_of(dilated(annotations, gap))[0]
    return Layout(_in_reading_order(views), furniture, owners, dimensions, [edge.points for edge in roles])


def layout_of_objects(mask: np.ndarray) -> Layout:
    """A view for each silhouette."""
    owners, windows = regions_of(mask)
    views = [
        Figure((number,), np.array([x.start, y.start, x.stop, y.stop], float), 0.0)
        for number, (y, x) in enumerate(windows, 1)
    ]
    return Layout(_in_reading_order(views), [], owners, np.zeros_like(owners), [])


def _roles_of(labels: Labels) -> dict[Edge, int]:
    if labels.line.max() < _SURE_LINE and not labels.plain:
        return {}
    graph = skeleton_of(labels.ink, labels.plain)
    graph.size = _USUAL_VIEW * graph.size
    join_ends(graph, boldly=False)
    split_where_roles_may_change(graph, labels.roles_at)
    return assign_roles(graph, labels.roles_at, labels, {}, _LENIENCY)


def _drawn(polylines: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    mask = np.zeros(shape, bool)
    columns, rows = xy(np.concatenate([*polylines, np.zeros(0)])).round().astype(int).T
    mask[rows.clip(0, shape[0] - 1), columns.clip(0, shape[1] - 1)] = True
    return mask


def _figure(
    number: int, own: np.ndarray, window: tuple[slice, slice], gap: int, texts: list[TextBox]
) -> Figure:
    top, left = window[0].start, window[1].start
    faces, boxes = regions_of(~np.pad(own, 1), diagonal=False)
    areas = np.bincount(faces.ravel())
    cells = {}
    for text in (each for each in texts if each.half.real > 1.4 * each.half.imag):
        row, column = round(text.middle.imag) - top + 1, round(text.middle.real) - left + 1
        if 0 < row < own.shape[0] and 0 < column < own.shape[1] and (face := faces[row, column]) > 1:
            height, width = (each.stop - each.start for each in boxes[face - 1])
            fits = (np.ptp(xy(text.corners), axis=0) < np.add((width, height), 2 * gap + 6)).all()
            if (
                areas[face] > 0.86 * height * width
                and fits
                and text.height > _CELL * (min(height, width) + 2 * gap)
            ):
                rows, columns = boxes[face - 1]
                cells[face] = left + columns.start, top + rows.start, left + columns.stop, top + rows.stop
    box = np.array([left + gap, top + gap, window[1].stop - gap, window[0].stop - gap], float)
    enclosed = areas[2:][areas[2:] > 4].sum()
    squareness = (enclosed + areas[0]) / own.size
    return Figure(
        (number,),
        box,
        areas[0] / (2 * gap + 1),
        enclosed,
        tuple(cells.values()),
        areas[list(cells)].sum(),
        squareness,
    )


def _spans_page(figure: Figure, labels: Labels) -> bool:
    return bool((figure.box[2:] - figure.box[:2] > _FRAME * np.array(labels.line.shape[::-1])).all())


def _is_furniture(
    figure: Figure, figures: list[Figure], labels: Labels, tips: np.ndarray, texts: list[TextBox]
) -> bool:
    """A table or a boxed title; or a frame, which differs from a plate in what is in and round it."""
    inside = [each for each in figures if each is not figure and figure.holds(each.box)]
    dimensioned = (figure.distances(tips) > 0) & (figure.distances(tips) < 0.25 * figure.size)
    written = [
        each
        for each in texts
        if each.half.real > 1.4 * each.half.imag and figure.distances(np.array(each.middle)) == 0
    ]
    cover = sum(4 * each.half.real * each.half.imag for each in written) / np.prod(
        figure.box[2:] - figure.box[:2] + 1
    )
    beside = any(each.size > figure.size / 2 and not each.holds(figure.box) for each in figures)
    boxed = cover > _FULL_OF_TEXT and figure.squareness > 0.85 and (len(written) > 5 or beside)
    if boxed and not dimensioned.any():
        return True
    if figure.cell_area > 0.4 * figure.enclosed and not dimensioned.any():
        within = any(
            each is not figure and each.holds(figure.box) and not _spans_page(each, labels)
            for each in figures
        )
        return len(figure.cells) > 2 or (
            not within and any(each.enclosed > each.cell_area for each in figures)
        )
    drawn = [each for each in inside if each.enclosed and each.size > 0.08 * figure.size]
    if not drawn:
        return False
    titled = len(figure.cells) > 1 or any(
        len(each.cells) > 1 and each.cell_area > 0.4 * each.enclosed for each in inside
    )
    if titled and figure.size > 0.5 * max(labels.line.shape):
        return True
    if figure.size > _SMALLEST_FRAME * max(labels.line.shape) and _surrounds_a_drawing(
        figure, drawn, tips, texts
    ):
        return True
    if not _spans_page(figure, labels) or dimensioned.any():
        return False
    margins = np.append(figure.box[:2], labels.line.shape[::-1] - figure.box[2:]) / max(labels.line.shape)
    square = figure.squareness > 0.88 or figure.enclosed < 0.3 * figure.size**2
    largest = max(drawn, key=lambda each: each.size)
    spare = np.minimum(largest.box[:2] - figure.box[:2], figure.box[2:] - largest.box[2:]).min() / figure.size
    labelled = any(0 < largest.distances(each.corners).max() < 0.4 * largest.size for each in texts)
    loose_tips = np.count_nonzero(largest.distances(tips) > 0.02 * figure.size) > 1 and spare > 0.05
    loose_tips = loose_tips and labelled and largest.size > 0.25 * figure.size and figure.squareness > 0.97
    return square and margins.max() < 0.06 and (loose_tips or labels.window.sheet_size is not None)


def _surrounds_a_drawing(figure: Figure, drawn: list[Figure], tips: np.ndarray, texts: list[TextBox]) -> bool:
    """Whether it is a box that no dimension reaches, round a large figure with dimensions on it."""
    places, largest = xy(tips), max(drawn, key=lambda each: each.size)
    depths = np.minimum(places - figure.box[:2], figure.box[2:] - places).min(1) / figure.size
    beside = (largest.distances(tips) > 0.01 * figure.size) & (depths > 0)
    written = [each for each in texts if 0 < largest.distances(each.corners).max() < 0.4 * largest.size]
    return bool(
        figure.squareness > 0.97
        and largest.size > 0.25 * figure.size
        and not (abs(depths + 0.05) < 0.06).any()
        and beside.sum() >= 4
        and len(written) >= 2
    )


def _is_clutter(figure: Figure, figures: list[Figure], furniture: list[Figure], labels: Labels) -> bool:
    """Beyond a frame; or open and running out of the picture, as folds do, beside a closed outline."""
    frames = [each for each in furniture if _spans_page(each, labels) and each.squareness > 0.85]
    if frames and all(each.distances(np.array(figure.middle)) > 0 for each in frames):
        return True
    margins = np.append(figure.box[:2], labels.line.shape[::-1] - figure.box[2:])
    closed = [each for each in figures if each.enclosed > 0.05 * each.size**2 and each not in furniture]
    broken_frame = figure.size > 0.85 * max(labels.line.shape) and figure.length < 3.5 * figure.size
    if figure not in closed and broken_frame and sum(each.size > 0.12 * figure.size for each in closed) > 2:
        return True
    rival = max((each.size for each in closed), default=0)
    return (
        figure not in closed
        and margins.min() < 6
        and rival > 0.15 * figure.size
        and (
            not any(figure.holds(each.box) for each in closed)
            or (_spans_page(figure, labels) and rival < 0.4 * figure.size)
        )
    )


def _is_more_than_a_rule(figure: Figure) -> bool:
    slender = (figure.box[2:] - figure.box[:2]).min() < 0.03 * figure.size
    return bool(not slender and (figure.enclosed or figure.length > 1.6 * figure.size))


def _is_annotation_of(figure: Figure, views: list[Figure]) -> bool:
    """Whether it is a scrap that encloses next to nothing, where a larger view has its dimensions."""
    return figure.enclosed < 0.05 * figure.size**2 and any(
        each.enclosed > 0.05 * each.size**2
        and each.size > 1.4 * figure.size
        and each.distances(np.array(figure.middle)) < 0.3 * each.size
        for each in views
    )


def _without_lettering(figures: list[Figure], texts: list[TextBox]) -> list[Figure]:
    """Noughts, tick boxes and large letters are taken for outlines, but unlike holes they lie in no part."""

    def is_sign(figure: Figure) -> bool:
        beside = [each.height for each in texts if figure.distances(each.corners).min() < 1.5 * each.height]
        usual = np.median([each.height for each in texts]) if len(texts) > _PROSE else 0
        return figure.size < _SIGN * max([usual, *beside])

    parts = [each for each in figures if not is_sign(each)]
    if not parts and len(texts) <= _PROSE:
        return figures
    return [
        each
        for each in figures
        if each in parts or any(part.distances(np.array(each.middle)) == 0 for part in parts)
    ]


def _grouped(figures: list[Figure]) -> list[Figure]:
    """One view for each set of figures whose boxes overlap or nearly touch."""
    while len(figures) > 1:
        boxes, sizes = np.array([each.box for each in figures]), np.array([each.size for each in figures])
        gaps = np.maximum(boxes[:, None, :2] - boxes[:, 2:], boxes[:, :2] - boxes[:, None, 2:]).max(2)
        count, groups = connected_components(gaps < _NEIGHBOURS * np.maximum.outer(sizes, sizes))
        if count == len(figures):
            break
        figures = [_merged([figures[k] for k in np.flatnonzero(groups == group)]) for group in range(count)]
    return figures


def _merged(figures: list[Figure]) -> Figure:
    boxes = np.array([each.box for each in figures])
    return replace(
        figures[0],
        numbers=tuple(number for each in figures for number in each.numbers),
        box=np.append(boxes[:, :2].min(0), boxes[:, 2:].max(0)),
        length=sum(each.length for each in figures),
        enclosed=sum(each.enclosed for each in figures),
    )


def _in_reading_order(views: list[Figure]) -> list[Figure]:
    """Row by row; a row holds the views whose middles lie above the bottom of its highest."""
    left, ordered = sorted(views, key=lambda each: each.box[1]), []
    while left:
        row = [each for each in left if each.box[1::2].mean() <= left[0].box[3]]
        ordered += sorted(row, key=lambda each: each.box[0])
        left = [each for each in left if each not in row]
    return ordered


def surroundings(layout: Layout, view: Figure, texts: list[TextBox]) -> np.ndarray:
    """The box about a view, its dimension lines and its writing."""
    boxes, reach = [view.box], 0.3 * view.size
    others = [each for each in layout.views if each is not view]

    def is_ours(points: np.ndarray) -> bool:
        distance = view.distances(points).min()
        return distance < reach and all(
            distance <= each.distances(points).min() + 0.05 * view.size for each in others
        )

    for number, window in enumerate(ndimage.find_objects(layout.dimensions), 1):
        rows, columns = np.nonzero(layout.dimensions[window] == number)
        if is_ours((columns + window[1].start + 1j * (rows + window[0].start))[::5]):
            boxes.append(np.array([window[1].start, window[0].start, window[1].stop, window[0].stop]))
    grown = _merged([replace(view, box=each) for each in boxes])
    for text in texts:
        if is_ours(text.corners) or grown.distances(text.corners).min() < 2 * text.height:
            boxes.append(np.append(xy(text.corners).min(0), xy(text.corners).max(0)))
    box = _merged([replace(view, box=each) for each in boxes]).box
    return np.clip(
        box, np.tile(view.box[:2], 2) - 1.2 * view.size, np.tile(view.box[2:], 2) + 1.2 * view.size
    )
