"""Whether a traced view is worth having."""

import numpy as np
from scipy.special import expit

from shapelift.core.errors import ShapeliftError
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.polylines import polyline_of, tree_of, values_at, xy
from shapelift.sketch.tracing.fit.vectorization import Tidied
from shapelift.sketch.tracing.ink.network import HATCHING, TEXT, TIP
from shapelift.sketch.tracing.page.filters import dilated
from shapelift.sketch.tracing.page.pictorial import is_pictorial
from shapelift.sketch.tracing.views import ViewInk

_MOST_UNEXPLAINED = 0.5
_SHORT = 0.06  # of the view
_FEW_SCRAPS, _MOST_FREEHAND_SCRAPS = 10, 35
_MOST_SCRAP_SHARE = 0.45  # of all primitives
_TANGLE, _IRREGULAR, _OPEN = 20, 0.55, 0.25  # the curves of a tangle, and shares of them
_MOST_TANGLED_SCRAPS = 3  # spokes and trusses are slanted too, but their ends all meet something


def check_explained(ink: ViewInk, fit: Tidied) -> None:
    """Refuse a view in which most ink as dark as its outline is no line, writing or hatching."""
    labels, strokes = ink.labels, ink.strokes
    outline = np.concatenate([each.points for each in strokes.strokes if not each.construction])
    curves = np.concatenate([polyline_of(each, 2) for each in fit.sketch.primitives])
    off = (
        tree_of((curves * np.exp(1j * fit.tilt)).conj()).query(xy(outline[::2]))[0]
        > 0.03 * strokes.size + strokes.pen
    )
    (left, top), (right, bottom) = xy(outline).min(0).astype(int).clip(0), xy(outline).max(0).astype(int) + 1
    box = np.s_[top:bottom, left:right]
    dark = labels.darkness[box] > 0.8 * np.median(values_at(labels.darkness, outline))
    regions = labels.enlarged(dilated(expit(labels.maps[[TEXT, HATCHING, TIP]].max(0)) > 0.3, 3))[box]
    known = regions | dilated(labels.line[box] > 100, round(strokes.pen / 2) + 3)
    if max(off.mean(), (dark & ~known).sum() / (dark.sum() + 1)) > _MOST_UNEXPLAINED:
        raise ShapeliftError(
            "does not look like a line drawing: most of its ink is no outline, dimension or writing. Give "
            "`region` round one flat view, or go over its outline with a darker pen."
        )


def check_flat_and_whole(ink: ViewInk, fit: Tidied) -> None:
    """Refuse a perspective view, and one that came out in scraps. The user may insist on either."""
    insist = f"or give `view={ink.number}` to trace it as it is."
    if is_pictorial(fit.sketch, ink.strokes.pictorial):
        raise ShapeliftError(
            f"is drawn in perspective, which shows no true shape. Draw one face flat on, {insist}"
        )
    scraps = 0 if ink.labels.plain else _scraps_in(fit.sketch)
    allowed = max(_FEW_SCRAPS, _MOST_SCRAP_SHARE * len(fit.sketch.primitives))
    allowed = min(allowed, _MOST_FREEHAND_SCRAPS) if fit.looseness > 0.5 else allowed
    if scraps > (_MOST_TANGLED_SCRAPS if _is_tangle(ink, fit.sketch) else allowed):
        raise ShapeliftError(
            f"is too sketchy, and came out in scraps. Go over its outline once with a darker pen, {insist}"
        )


def _is_tangle(ink: ViewInk, sketch: Sketch) -> bool:
    """Many open strokes, whose lines are mostly slanted and whose arcs mostly meet them at a kink."""
    curves = [each for each in sketch.primitives if each.type != "circle" and not each.construction]
    level, smooth = (
        {ref for each in sketch.constraints if each.type in types for ref in each.refs}
        for types in (("horizontal", "vertical"), ("tangent",))
    )
    irregular = sum(each.id not in (level if each.type == "line" else smooth) for each in curves)
    loose = sum(not (each.closed or each.construction) for each in ink.strokes.strokes)
    return len(curves) >= _TANGLE and irregular > _IRREGULAR * len(curves) and loose > _OPEN * len(curves)


def _scraps_in(sketch: Sketch) -> int:
    """The ends that meet nothing, and the short curves that are neither level, upright nor tangent."""
    curves = [each for each in sketch.primitives if each.type != "circle" and not each.construction]
    held = {ref for each in sketch.constraints for ref in each.refs}
    meant = {ref for each in sketch.constraints if each.type != "on" for ref in each.refs}
    loose = sum(f"{each.id}.{end}" not in held for each in curves for end in ("start", "end"))
    return loose + sum(each.length < _SHORT * sketch.size and each.id not in meant for each in curves)
