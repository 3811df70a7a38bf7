"""Where features are: what is centred, mirrored or in a pattern, and the sizes that could place the rest."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from shapelift.sketch.autoconstrain.design import costs
from shapelift.sketch.autoconstrain.design.model import Box, Model, slack_of
from shapelift.sketch.autoconstrain.design.quantities import Quantity, mean
from shapelift.sketch.autoconstrain.design.sizes import AXES, is_end_face, is_polar, offer_insets
from shapelift.sketch.autoconstrain.structure.figures import Side, equal_runs, unit
from shapelift.sketch.autoconstrain.structure.parts import Shape
from shapelift.sketch.autoconstrain.structure.patterns import bolt_circles, even_runs, even_triples
from shapelift.sketch.autoconstrain.structure.symmetry import PointIndex, reflected

_MOST_HUBS = 16
"""Of the largest features and arcs, this many are tried as the centre of a group."""
_LARGEST_GROUP, _MOST_EDGES = 64, 400
_NEIGHBOURLY = 2.0
"""Like features within so many times their size belong together, as keys do."""
_LATTICE = 6
"""So many features that fill a grid are no bolt circle."""


@dataclass(eq=False)
class Feature:
    id: str
    center: Quantity
    size: float
    noun: str
    """Such as "hole" or "slot", for names."""
    is_placed: bool = False
    """By a circular pattern."""
    is_satellite: bool = False
    """In a group with a larger feature that is off centre, and that places the group."""


@dataclass(eq=False)
class Site:
    """What the features of a part are placed in."""

    box: Box
    outline: Shape | None
    windows: list[Shape]
    """Features that are so large that others are placed against them."""
    hubs: list[Quantity]
    """The centres of the outline's arcs, or of the whole if it is round."""
    is_round: bool
    has_edges: bool = True
    """Whether features are measured from edges. If not, only the sizes within patterns are offered."""


def place_features(model: Model, site: Site, classes: Sequence[list[Feature]]) -> None:
    """Each class holds features of one shape and size."""
    box, tolerance = site.box, model.drawing.tolerance
    few = [each for members in classes if len(members) <= _MOST_HUBS for each in members]
    leaders = sorted(few, key=lambda each: -each.size)[:_MOST_HUBS]
    edges = _Edges(model, site)
    if "symmetric" in model.kinds:
        _tie_about_middle(model, box, [each for members in classes for each in members])
    for members in classes:
        if members[0].noun == "point":
            for axis in (0, 1):
                for level, group in _levels(model, members, box.direction(axis)):
                    edges.offer(level, group, axis)
            continue
        hubs = [
            *site.hubs[:_MOST_HUBS],
            *(each.center for each in leaders if each not in members or len(members) == 1),
        ]
        if "symmetric" in model.kinds:
            _tie_circles(model, site, members, hubs)
            _tie_about_hubs(model, box, members, hubs)
        loose = [each for each in members if not each.is_placed]
        if "equal" in model.kinds:
            _tie_rows(model, box, loose)
        for axis in (0, 1):
            levels = _levels(model, loose, box.direction(axis))
            _offer_spacing(model, site, axis, levels, hubs, [each for each in leaders if each not in members])
            for level, group in levels:
                edges.offer(level, group, axis)
        for each in loose if site.is_round else ():
            spoke = each.center - site.hubs[0]
            if abs(spoke.value) > tolerance and is_polar(model, spoke.value / box.frame):
                model.keep_direction(spoke)
                model.offer(spoke.along(unit(spoke.value)), "inset", f"{each.id}_offset", costs.PITCH)


def _tie_circles(model: Model, site: Site, members: list[Feature], hubs: Sequence[Quantity]) -> None:
    drawing, frame = model.drawing, site.box.frame
    places = [each.center.value for each in members]
    columns, rows = (
        len(equal_runs([(each / way).real for each in places], drawing.tolerance))
        for way in (frame, 1j * frame)
    )
    if len(members) < 2 or (
        len(members) >= _LATTICE
        and columns * rows <= 2 * len(members)
        and len(even_triples(places, drawing.tolerance)) >= max(2, len(members) / 2)
    ):
        return
    own = [mean(each.center for each in members)] if len(members) <= _LARGEST_GROUP else []
    for number, hub in enumerate([*hubs, site.box.center, *own]):
        loose = [each for each in members if not each.is_placed]
        is_round = site.is_round and number == 0
        for ring in bolt_circles(
            drawing,
            [each.center.value for each in loose],
            hub.value,
            frame,
            is_round=is_round,
            is_drawn=number < len(hubs),
        ):
            spokes = [loose[at].center - hub for at in ring]
            radius = spokes[0].along(unit(spokes[0].value))
            for at, spoke in zip(ring, spokes, strict=True):
                model.tie(
                    spoke, radius * _bearing(spoke.value, spokes[0].value, len(ring), drawing.tolerance)
                )
                loose[at].is_placed = True
            model.offer(
                radius * 2,
                "circle",
                "bolt_circle" if members[0].noun == "hole" else "pitch_circle",
                costs.BOLT_CIRCLE,
            )
            if number > len(hubs) and site.has_edges:
                for axis in (0, 1):
                    offer_insets(
                        model,
                        hub.along(site.box.direction(axis)),
                        site.box,
                        axis,
                        f"circle_{AXES[axis]}",
                        costs.INSET,
                        site.box.extent(axis),
                        "inset",
                    )


def _bearing(spoke: complex, first: complex, count: int, tolerance: float) -> complex:
    """The unit direction of a spoke, made exact if it is one of `count` evenly spaced from the first."""
    even = unit(first) * cmath.rect(
        1, round(cmath.phase(spoke / first) * count / math.tau) * math.tau / count
    )
    return even if abs(even - unit(spoke)) * abs(spoke) <= 2 * tolerance else unit(spoke)


def _tie_about_middle(model: Model, box: Box, features: list[Feature]) -> None:
    """Features of about one size that are about each other's images, in the part's axes or its middle."""
    slack, middle = slack_of(model, box), box.center
    for run in equal_runs([each.size for each in features], slack):
        members = [features[at] for at in run]
        index = PointIndex((each.center.value for each in members), slack)
        for at, each in enumerate(members):
            _tie_images(model, box, members, at, index, middle)
            if (opposite := index.find(2 * middle.value - each.center.value)) is not None and opposite >= at:
                model.tie(each.center + members[opposite].center, middle * 2)


def _tie_images(
    model: Model, box: Box, members: list[Feature], at: int, index: PointIndex, hub: Quantity
) -> None:
    center = members[at].center
    for direction in (box.direction(0), box.direction(1)):
        image = index.find(reflected(center.value, hub.value, direction))
        if image is not None and image >= at:
            model.tie((center + members[image].center).along(direction), hub.along(direction) * 2)
            model.tie(center.along(1j * direction), members[image].center.along(1j * direction))


def _tie_about_hubs(model: Model, box: Box, members: list[Feature], hubs: Sequence[Quantity]) -> None:
    """Features on opposite sides of a hub form a group with it, as screws do with their bore."""
    tolerance = model.drawing.tolerance
    index = PointIndex((each.center.value for each in members), 2 * tolerance)
    for hub in hubs if len(members) <= _LARGEST_GROUP else ():
        for at, each in enumerate(members):
            opposite = index.find(2 * hub.value - each.center.value)
            if opposite is not None and not each.is_placed:
                model.tie(each.center + members[opposite].center, hub * 2)
                _tie_images(model, box, members, at, index, hub)
                each.is_satellite |= opposite != at and abs(hub.value - box.center.value) > tolerance
    for each in members if len(members) <= 2 else ():  # in line with a hub
        for hub in hubs:
            for direction in (box.direction(0), box.direction(1)):
                if abs(((each.center.value - hub.value) / direction).real) <= tolerance:
                    model.tie(each.center.along(direction), hub.along(direction))


def _tie_rows(model: Model, box: Box, members: list[Feature]) -> None:
    for first, middle, last in even_triples([each.center.value for each in members], model.drawing.tolerance):
        step = members[middle].center - members[first].center
        if model.tie(step, members[last].center - members[middle].center):
            name = f"{members[0].noun}_pitch"
            if is_polar(model, step.value / box.frame):
                model.keep_direction(step)
                model.offer(step.along(unit(step.value)), "pitch", name, costs.PITCH)
            for axis in (0, 1):
                model.offer(
                    step.along(box.direction(axis)),
                    "pitch",
                    f"{name}_{AXES[axis]}",
                    costs.PITCH + costs.FAR_SIDE,
                    box.extent(axis),
                    shared_name=name,
                )


def _levels(model: Model, members: list[Feature], direction: complex) -> list[tuple[Quantity, list[Feature]]]:
    """Features that are in line stay so. The lines, in ascending order."""
    along, levels = [each.center.along(direction) for each in members], []
    for run in equal_runs([each.value for each in along], model.drawing.tolerance):
        for at in run[1:]:
            model.tie(along[at], along[run[0]])
        levels.append((along[run[0]], [members[at] for at in run]))
    return levels


def _offer_spacing(
    model: Model,
    site: Site,
    axis: int,
    levels: list[tuple[Quantity, list[Feature]]],
    hubs: Sequence[Quantity],
    bores: Sequence[Feature],
) -> None:
    """`bores` are the larger features that these may be grouped about."""
    if not levels:
        return
    noun, count = levels[0][1][0].noun, sum(len(group) for _, group in levels)
    box, tolerance, whole = site.box, model.drawing.tolerance, site.box.extent(axis)
    values, direction = [level.value for level, _ in levels], box.direction(axis)
    name = f"{noun}_pitch" if count == len(levels) else f"{noun}_pitch_{AXES[axis]}"
    for run in even_runs(values, tolerance) if "equal" in model.kinds else ():
        pitch = levels[run[1]][0] - levels[run[0]][0]
        for first, second in pairwise(run[1:]):
            model.tie(levels[second][0] - levels[first][0], pitch)
        model.offer(pitch, "pitch", name, costs.PITCH, whole, shared_name=f"{noun}_pitch")
        center = (levels[run[0]][0] + levels[run[-1]][0]) * 0.5
        if site.has_edges:
            offer_insets(model, center, box, axis, f"{noun}_row_{AXES[axis]}", costs.GAP, whole, "middle")
    index = PointIndex(map(complex, values), 2 * tolerance)
    for middle in dict.fromkeys(
        round((hub.value / direction).real / tolerance) for hub in (*[box.center] * site.has_edges, *hubs)
    ):
        for at, (level, group) in enumerate(levels):
            image = index.find(complex(2 * middle * tolerance - level.value))
            if image is not None and image > at:
                # A span reaches both ways from its middle, so it is short for its length.
                cost = (
                    costs.SPAN
                    - costs.SECOND_CHOICE * (len(group) > 1)
                    - costs.SHARE * (values[image] - level.value) / 2 / (whole.value or 1)
                )
                reach, center = (values[image] - level.value) / 2, (values[image] + level.value) / 2
                radii = [
                    each.size / 2
                    for each in bores
                    if abs((each.center.value / direction).real - center) <= 2 * tolerance
                ]
                margin = min(level.value - box.low[axis].value, box.high[axis].value - values[image])
                cost += costs.WIDE_SPAN * (margin < costs.NARROW_MARGIN * whole.value)
                if not radii:
                    cost += costs.SATELLITE * group[0].is_satellite
                elif reach - max(radii) < margin:
                    cost -= costs.BESIDE_BORE
                model.offer(levels[image][0] - level, "pitch", name, cost, whole, shared_name=f"{noun}_pitch")
    for (near, group), (far, _) in pairwise(levels):
        is_close = len(group) > 1 and (far - near).value < group[0].size
        if not site.has_edges and (far - near).value > _NEIGHBOURLY * group[0].size:
            continue
        model.offer(
            far - near,
            "pitch",
            name,
            (costs.SPAN if is_close or len(group) > 1 == len(levels) - 1 else costs.GAP)
            + costs.SATELLITE * group[0].is_satellite,
            whole,
            shared_name=f"{noun}_pitch",
        )


class _Edges:
    """The straight edges that features are measured from, or centred between."""

    def __init__(self, model: Model, site: Site) -> None:
        self.model, self.site = model, site
        drawing, box = model.drawing, site.box
        shapes = [*filter(None, [site.outline]), *site.windows]
        self.sides: list[list[Side]] = []
        self.spans, self.middles = [], []
        """By axis: the level and ends of each edge across it, and the middles of tabs, notches and ends."""
        windows = [
            Box.of(model, [each.figure], box.frame) for each in site.windows if each.kind == "rectangle"
        ]
        self.borders = [
            [
                (getattr(each, end)[axis] + getattr(box, end)[axis]) * 0.5
                for each in windows
                for end in ("low", "high")
            ]
            for axis in (0, 1)
        ]
        """By axis, the middles of the borders round windows, which reach into the corners."""
        for axis in (0, 1):
            direction = box.direction(axis)
            sides = [
                side
                for shape in shapes
                for side in shape.figure.sides
                if drawing.runs_along(side, 1j * direction)
            ]
            self.sides.append(sorted(sides, key=lambda side: -side.length)[:_MOST_EDGES])
            ends = (
                np.array(
                    [[drawing.at[side.start], drawing.at[side.end]] for side in self.sides[axis]]
                ).reshape(-1, 2)
                / direction
            )
            self.spans.append((ends[:, 0].real, ends.imag.min(1), ends.imag.max(1)))
            kept = (
                [side for side in site.outline.figure.sides if side not in site.outline.fillets]
                if site.outline
                else []
            )
            self.middles.append(
                [
                    (model.point(kept[at - 2].start) + model.point(kept[at].start)).along(direction) * 0.5
                    for at in range(len(kept) * (len(kept) > 4))
                    if drawing.runs_along(kept[at - 1], direction)
                    and drawing.runs_along(kept[at], 1j * direction)
                    and is_end_face(model, kept[at - 1], (kept[at - 2], kept[at]))
                ]
            )

            self.middles[axis] += [
                (model.point(side.start) + model.point(side.end)).along(direction) * 0.5
                for side in kept
                if drawing.runs_along(side, direction)
                and any(
                    abs((side.middle / box.direction(1 - axis)).real - edge[1 - axis].value)
                    <= drawing.tolerance
                    for edge in (box.low, box.high)
                )
            ]

    def offer(self, level: Quantity, group: list[Feature], axis: int) -> None:
        if not self.site.has_edges:
            return
        model, box, tolerance = self.model, self.site.box, self.model.drawing.tolerance
        direction, whole, first = box.direction(axis), box.extent(axis), group[0]
        name, shared = f"{first.id}_{AXES[axis]}", f"{first.noun}_inset"
        cost = costs.CORNER if first.noun == "point" else costs.INSET
        cost += costs.SATELLITE * all(each.is_satellite for each in group)
        for middle in self.middles[axis] if "symmetric" in model.kinds else ():
            if abs(middle.value - level.value) <= tolerance:
                model.tie(level, middle)
        for middle in self.borders[axis] if "symmetric" in model.kinds else ():
            if abs(middle.value - level.value) <= tolerance:
                model.tie(level, middle)
                cost = max(cost, costs.INSET + costs.SATELLITE)
        levels, lows, highs = self.spans[axis]
        for each in {group[0], group[len(group) // 2], group[-1]}:
            place = each.center.value / direction
            gaps = np.where((lows <= place.imag) & (place.imag <= highs), levels - place.real, 0)
            found = {}
            for hand in (-1, 1):
                clear = np.where(hand * gaps > each.size / 4, hand * gaps, np.inf)
                if np.isfinite(clear).any():
                    found[hand] = model.point(self.sides[axis][clear.argmin()].start).along(direction)
            is_centred = len(found) == 2 and abs((found[-1] + found[1] - level * 2).value) <= 2 * tolerance
            if is_centred and "symmetric" in model.kinds:
                model.tie(level * 2, found[-1] + found[1])
                cost = max(cost, costs.INSET + costs.SATELLITE)  # what it is centred in has the size
            for hand, wall in found.items():
                edge = box.high[axis] if hand > 0 else box.low[axis]
                if abs(wall.value - edge.value) > tolerance or self.site.is_round:
                    model.offer(
                        level - wall,
                        "inset",
                        name,
                        cost + costs.FAR_SIDE * (2 + hand),
                        whole,
                        shared_name=shared,
                    )
        if not self.site.is_round:
            offer_insets(model, level, box, axis, name, cost, whole, "inset", shared)
        for hub in self.site.hubs[:4]:
            model.offer(level - hub.along(direction), "offset", name, cost, whole)
        model.offer(level - box.middle(axis), "offset", name, cost + costs.CORNER - costs.INSET, whole)
