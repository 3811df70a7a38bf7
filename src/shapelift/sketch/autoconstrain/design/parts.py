"""One part, described in stages: what holds it together, its overall size, and what nothing else explains."""

import math
from collections import Counter
from enum import IntEnum

import numpy as np
import shapely

from shapelift.sketch.autoconstrain.design import costs, shapes, sizes
from shapelift.sketch.autoconstrain.design.model import Box, Model, Size, Symbol
from shapelift.sketch.autoconstrain.design.placement import Feature, Site, place_features
from shapelift.sketch.autoconstrain.design.quantities import Quantity
from shapelift.sketch.autoconstrain.structure.figures import Figure, Side, equal_runs, unit
from shapelift.sketch.autoconstrain.structure.parts import Part, Shape, cyclic_runs, lettering, shape_of
from shapelift.sketch.autoconstrain.structure.patterns import Fingers, finger_joints, periodic_runs
from shapelift.sketch.autoconstrain.structure.symmetry import centroid, congruence_classes

OVERALL = "width", "height"
_NOUNS = {"circle": "hole", "slot": "slot"}
_MOST_LOOSE_NODES = 60
_SMALL_LUG = 0.15
"""A round end whose radius is below this share of the overall size does not replace that size."""
_WINDOW, _SHORT_CURVE = 0.3, 0.2
"""Shares of the overall size."""
_DEDENDUM = 2.5
"""In modules, what a standard gear's root circle is less than its pitch circle. Its tips are two more."""


class Growth(IntEnum):
    """How a part takes up a new overall size. Each is plainer, and safer, than the one before."""

    DESIGNED = 0
    STRETCHED = 1
    """In proportion along each axis, but holes, cut-outs and fillets keep their sizes."""
    SCALED = 2


class PartDesign:
    def __init__(self, model: Model, part: Part, number: int, growth: Growth) -> None:
        self.model, self.part, self.number = model, part, number
        self.prefix = f"part{number + 1}_" if number else ""
        drawing = model.drawing
        self.outline = shape_of(drawing, part.outline) if part.outline and not part.is_frame else None
        self.growth = max(
            growth, Growth.STRETCHED if self.outline and self.outline.kind == "free" else growth
        )
        features = [
            shape_of(drawing, each) for each in part.features if growth < Growth.SCALED and not part.is_frame
        ]
        groups = ([each.figure for each in group] for group in lettering(drawing, features))
        self.groups = [group for group in groups if not any(map(drawing.is_constrained, group))]
        self.groups += [part.figures] * part.is_frame
        for group in self.groups:
            model.make_rigid(group)
        rigid = {figure for group in self.groups for figure in group}
        self.features = [each for each in features if each.figure not in rigid]
        self.loose = [each for each in self.features if not each.figure.closed and not each.figure.is_circle]
        self.joints: list[Fingers] = []
        self.hub: Quantity | None = None
        """Of a round outline."""
        self.lobes: list[list[Side]] = [[], []]
        """For each axis, the round ends that reach furthest along it."""
        self.classes: list[list[Feature]] = []
        self._settled: set[Figure] = set()
        """Copies, and figures that only scale."""
        self._flanks: set[Side] = set()
        self._polar: list[Shape] = []
        self.box: Box

    def hold(self) -> None:
        """Tie what is regular, and offer the sizes that might explain the rest."""
        model, outline, part = self.model, self.outline, self.part
        model.part = self.number
        bounding = (
            [outline.figure]
            if outline and outline.figure.closed
            else [each for each in part.figures if not each.guide] or part.figures
        )
        self.box = Box.of(model, bounding, outline.frame if outline and not self.growth else 1)
        if part.is_frame:
            return
        if self.growth:
            self.box = self._free_box()
        if self.growth == Growth.SCALED:
            corner = self.box.proportional(complex(self.box.low[0].value, self.box.low[1].value))
            longer = max((self.box.extent(axis) for axis in (0, 1)), key=lambda each: each.value)
            shapes.scale_about(model, part.figures, corner, longer)
            for axis in (0, 1):
                model.freeze(self.box.extent(axis) - longer * (self.box.extent(axis).value / longer.value))
            return
        fillets = Counter(
            side.center for shape in (*filter(None, [outline]), *self.features) for side in shape.fillets
        )
        if outline:
            self._hold_outline(outline, fillets)
        hubs = self._hubs()
        self._hold_features(hubs, fillets)
        if self.growth:
            return
        drafted = [
            each
            for each in (*filter(None, [outline]), *self.features)
            if each.kind != "round" and each not in self._polar
        ]
        shapes.hold_slants(model, [side for shape in drafted for side in shape.figure.sides])
        straight = [each.figure for each in self.features if each.kind != "round"]
        sizes.offer_walls(
            model,
            part.outline if outline and (outline.kind != "round" or self._flanks) else None,
            straight,
            self.box,
            self._flanks,
        )
        size = max(self.box.extent(axis).value for axis in (0, 1))
        windows = [each for each in self.features if each.figure.closed and each.figure.size > _WINDOW * size]
        is_round = bool(hubs) and (not outline or bool(self.hub) or self._is_disc())
        place_features(model, Site(self.box, outline, windows, hubs, is_round), self.classes)

    def _free_box(self) -> Box:
        """One of its own unknowns, since a stretched outline follows its box and not the other way round."""
        low, high = (
            (self.model.unknown(x.value), self.model.unknown(y.value))
            for x, y in (self.box.low, self.box.high)
        )
        return Box(1, low, high)

    def _is_disc(self) -> bool:
        return self.outline is not None and any(
            abs(side.sweep) > 1.4 * math.pi for side in self.outline.figure.sides
        )

    def _hubs(self) -> list[Quantity]:
        if self.hub:
            return [self.hub]
        shapes_ = [self.outline] if self.outline else self.features
        arcs = [
            side
            for shape in shapes_
            for side in shape.figure.sides
            if side.radius and not side.free and side not in shape.fillets
        ]
        lengths = Counter[int]()
        for side in arcs:
            lengths[side.center] += side.length  # type: ignore[assignment]
        if not self.outline and len(lengths) == len(arcs):
            return []
        return [self.model.point(node) for node, _ in lengths.most_common()]

    def _hold_outline(self, outline: Shape, fillets: Counter[int]) -> None:
        model, figure = self.model, outline.figure
        if outline.kind == "ellipse" and not self.growth:
            center = model.point(figure.sides[0].start)
            sizes.offer_ellipse(model, figure, (self.prefix + "width", self.prefix + "height"), costs.OVERALL)
            self.hub = center
            return
        if outline.kind in ("round", "circle") and not self.growth:
            self.hub = shapes.hub_of(model, figure)
            self._hold_round(outline, self.hub, is_outline=True)
            return
        if (apex := self._sector_center(outline)) is not None:
            self.hub = model.point(apex)
            shapes.hold_polar(model, outline, self.hub, ())
            sizes.offer_polar(model, outline, self.hub, (), is_outline=True)
            return
        shapes.hold_lines(model, outline)
        shapes.hold_arcs(model, outline, only_linear=bool(self.growth))
        if not self.growth:
            shapes.blend_free_runs(model, figure)
        for axis in (0, 1):
            if "symmetric" in model.kinds:
                shapes.tie_mirrored(model, figure.sides, self.box, axis)
            for sign, edge in ((-1, self.box.low[axis]), (1, self.box.high[axis])):
                reached = model.extreme(figure, sign * self.box.direction(axis))
                for level, side in reached:
                    if (
                        not side.free
                        and side.curves[0] not in model.bent
                        and abs(level.value - sign * edge.value) <= model.drawing.tolerance
                    ):
                        model.tie(level, edge * sign)
                side = reached[0][1]
                if (
                    side.kind == "arc"
                    and not side.free
                    and side not in outline.fillets
                    and reached[0][0].terms.keys() & model.radius_of(side).terms.keys()
                ):
                    self.lobes[axis].append(side)
        if self.growth:
            kept = Shape(
                Figure([side for side in outline.fillets if side.curves[0] not in model.bent], False, [], []),
                fillets=outline.fillets,
            )
            kept.figure.sides.sort(key=lambda side: side.curves[0])
            sizes.offer_radii(model, kept, fillets, is_outline=True)
            return
        self._hold_repeats(outline, self.box)
        sizes.offer_radii(model, outline, fillets, is_outline=True)
        sizes.offer_sides(model, outline, self.box, self.box)

    def _sector_center(self, outline: Shape) -> int | None:
        """The centre of a sector or a piece of a ring: two arcs about it at most, and ends that face it."""
        drawing, sides = self.model.drawing, outline.figure.sides
        rim = max(sides, key=lambda side: side.length * bool(side.radius))
        ends = [side for side in sides if side.center != rim.center]
        if self.growth or not outline.figure.closed or not rim.radius or len(sides) > 4 or len(ends) != 2:
            return None
        spokes = ((drawing.at[side.start] - drawing.at[rim.center], drawing.chord(side)) for side in ends)
        return (
            rim.center
            if all(abs((spoke / unit(chord)).imag) <= drawing.tolerance for spoke, chord in spokes)
            else None
        )

    def _hold_repeats(self, shape: Shape, box: Box) -> None:
        model, drawing = self.model, self.model.drawing
        if "equal" not in model.kinds or not shape.figure.closed:
            return
        joints = finger_joints(drawing, shape)
        for joint in joints:
            alike = sum(abs(each.depth - joint.depth) <= drawing.tolerance for each in joints)
            is_shallow = joint.depth < 1.5 * min(side.length for side in joint.flats[1:-1])
            shapes.tie_fingers(
                model, joint, box, is_joint=alike > 2 or drawing.digits(joint.flats[1].length) > 2
            )
            if is_shallow and (alike > 1 or len(joint.steps) > 2):
                self.joints.append(joint)
                model.offer(shapes.depth_of(model, joint), "stock", "thickness", costs.STOCK)
                finger = (model.point(joint.steps[1].start) - model.point(joint.steps[0].start)).along(
                    joint.direction
                )
                model.offer(finger, "opening", "finger_width", costs.CUTOUT)
            elif is_shallow or joint.depth < 0.7 * shape.figure.size:
                is_notch = ((joint.flats[1].middle - joint.flats[0].middle) / joint.direction).imag > 0
                name = "notch_depth" if is_notch == (shape is self.outline) else "tab_length"
                model.offer(
                    shapes.depth_of(model, joint),
                    "step",
                    name,
                    costs.THICKNESS,
                    box.extent(int(abs((joint.direction / box.frame).real) > 0.5)),
                )
        for run in periodic_runs(drawing, shape):
            pitch = shapes.tie_repeats(model, run)
            levels = sorted(
                (model.point(side.start).along(1j * unit(pitch.value)) for side, _ in run),
                key=lambda each: each.value,
            )
            if not joints and not any(side.radius for side, _ in run):
                model.offer(levels[-1] - levels[0], "step", "tooth_depth", costs.CUTOUT)
            for axis in (0, 1):
                is_row = len(run) > 4 or run[0][1] is run[2][0]
                model.offer(
                    pitch.along(box.direction(axis)),
                    "pitch",
                    "pitch",
                    costs.PITCH if is_row else costs.SPAN,
                    box.extent(axis),
                )

    def _hold_round(self, shape: Shape, hub: Quantity, *, is_outline: bool) -> None:
        model, drawing, figure = self.model, self.model.drawing, shape.figure
        if figure.is_circle:
            shapes.hold_arcs(model, shape)
            sizes.offer_radii(model, shape, Counter(), is_outline=is_outline)
        elif figure.sides[0].free:
            reaches = [
                abs(point - hub.value) for point in figure.points + [side.middle for side in figure.sides]
            ]
            diameter, module = model.unknown(2 * max(reaches)), 2 * max(reaches) / (shape.order + 2)
            model.bent.update(curve for side in figure.sides for curve in side.curves)
            shapes.scale_about(model, [figure], hub, diameter)
            self._settled.add(figure)
            name, cost = (
                (self.prefix + "outer_diameter", costs.OVERALL)
                if is_outline
                else ("cutout_diameter", costs.DIAMETER)
            )
            if drawing.digits(module) < 2 and abs(2 * min(reaches) / module - shape.order + _DEDENDUM) < 0.3:
                model.offer(diameter * (1 / (shape.order + 2)), "module", "module", cost)
            else:
                model.offer(diameter, "circle", name, cost)
        else:
            shapes.tie_own_symmetry(model, shape, hub)
            flanks = (
                shapes.flanks_of(drawing, figure.sides, hub.value)
                if len(figure.sides) > shape.order
                else set()
            )
            self._flanks |= flanks
            shapes.hold_polar(model, shape, hub, flanks)
            sizes.offer_polar(model, shape, hub, flanks, is_outline=is_outline)

    def _hold_features(self, hubs: list[Quantity], fillets: Counter[int]) -> None:
        model, drawing = self.model, self.model.drawing
        shape_by_figure = {
            each.figure: each for each in self.features if each.figure.closed or each.figure.is_circle
        }
        figures = sorted(shape_by_figure, key=lambda each: min(min(side.curves) for side in each.sides))
        classes = (
            congruence_classes(drawing, figures)
            if "equal" in model.kinds
            else [[(each, None)] for each in figures]
        )
        for (original, _), *copies in classes:
            shape, members = shape_by_figure[original], [original, *(each for each, _ in copies)]
            hub = next((hub for hub in hubs if self._is_laid_round(shape, hub, len(members))), None)
            center = self._hold_feature(
                shape, hub, [side for each in members for side in each.sides], fillets
            )
            centers = [center]
            for copy, way in copies:
                if way is None:
                    shapes.hold_arcs(model, shape_by_figure[copy])
                    model.tie(model.radius_of(copy.sides[0]), model.radius_of(original.sides[0]))
                    centers.append(model.point(copy.sides[0].center))
                    continue
                offset = center.value - centroid(drawing, original)
                there = model.free_point(
                    centroid(drawing, copy) + way.turn * (offset.conjugate() if way.mirrors else offset)
                )
                shapes.tie_image(model, way, center, there)
                shapes.hold_copy(model, shape_by_figure[copy], way)
                centers.append(there)
                self._settled.add(copy)
            if hub is None:
                noun = _NOUNS.get(shape.kind, "cutout")
                self.classes.append(
                    [
                        Feature(drawing.id_of(each.sides[0]), at, each.size, noun)
                        for each, at in zip(members, centers, strict=True)
                    ]
                )
        self.classes.sort(key=lambda members: (-members[0].size, -len(members)))
        for run in equal_runs(
            [sum(each.length for each in group) for group in self.groups], 10 * drawing.tolerance
        ):
            self.classes.append([self._as_feature(self.groups[at]) for at in run])
        for shape in self.loose:
            shapes.hold_lines(model, shape)
            shapes.hold_arcs(model, shape, only_linear=bool(self.growth))
        own = set(self.part.outline.nodes if self.part.outline else ())
        nodes = list(
            {
                node: None
                for shape in self.loose
                for side in shape.figure.sides
                for node in (side.start, side.end)
                if node not in own
            }
        )
        if 0 < len(nodes) <= _MOST_LOOSE_NODES and not self.growth:
            self.classes.append(
                [
                    Feature(drawing.refs[node][0].replace(".", "_"), model.point(node), 0, "point")
                    for node in nodes
                ]
            )
            for shape in self.loose:
                sizes.offer_radii(model, shape, fillets, is_outline=False)

    def _is_laid_round(self, shape: Shape, hub: Quantity, count: int) -> bool:
        """Like a curved slot or a window between spokes, it has arcs about the hub and lies beside it."""
        drawing = self.model.drawing
        arcs = [
            side
            for side in shape.figure.sides
            if side.kind == "arc"
            and not side.free
            and abs(drawing.at[side.center] - hub.value) <= drawing.tolerance
        ]
        return (
            bool(arcs)
            and not self.growth
            and (count > 1 or min(side.sweep for side in arcs) < 0)
            and shape.order == 1
        )

    def _hold_feature(
        self, shape: Shape, hub: Quantity | None, siblings: list[Side], fillets: Counter[int]
    ) -> Quantity:
        """Returns the point by which it is placed."""
        model, figure = self.model, shape.figure
        if shape.kind == "ellipse":
            sizes.offer_ellipse(model, figure, ("cutout_width", "cutout_height"), costs.CUTOUT)
            return model.point(figure.sides[0].start)
        center = shapes.hub_of(model, figure)
        if shape.kind in ("round", "circle"):
            self._hold_round(shape, center, is_outline=False)
            return center
        if "symmetric" in model.kinds:
            shapes.tie_own_symmetry(model, shape, center)
        shapes.blend_free_runs(model, figure)
        if hub:
            flanks = shapes.flanks_of(model.drawing, siblings, hub.value)
            self._flanks |= flanks
            self._polar.append(shape)
            shapes.hold_polar(model, shape, hub, flanks)
            sizes.offer_polar(model, shape, hub, flanks, is_outline=False)
            return model.point(figure.sides[0].start)
        shapes.hold_lines(model, shape)
        shapes.hold_arcs(model, shape)
        box = Box.of(model, [figure], shape.frame)
        sizes.offer_radii(model, shape, fillets, is_outline=False)
        sizes.offer_cutout(model, shape, box, self.box)
        if shape.kind == "general":
            self._hold_repeats(shape, box)
            sizes.offer_sides(model, shape, box, self.box)
        bore = max(figure.sides, key=lambda side: side.sweep * side.radius)
        is_bore = sum(side.sweep for side in figure.sides if side.center == bore.center) > 1.1 * math.pi
        return (
            model.point(bore.center)
            if is_bore
            else center
            if shape.order > 1 and "symmetric" in model.kinds
            else box.center
        )

    def _as_feature(self, group: list[Figure]) -> Feature:
        low = complex(min(each.low.real for each in group), min(each.low.imag for each in group))
        high = complex(max(each.high.real for each in group), max(each.high.imag for each in group))
        center = Quantity((low + high) / 2, self.model.point(group[0].nodes[0]).terms)
        return Feature(
            self.model.drawing.id_of(group[0].sides[0]),
            center,
            max((high - low).real, (high - low).imag),
            "shape",
        )

    def define_overall(self, known: list[tuple["PartDesign", Quantity]]) -> None:
        """`known` gathers the overall sizes so far. The panels of a box share theirs, and so do copies."""
        model, tolerance = self.model, self.model.drawing.tolerance
        model.part = self.number
        if self.hub or self.part.is_frame or (not self.outline and not self.growth):
            return
        for axis, name in enumerate(OVERALL):
            extent, lobes = self.box.extent(axis), [] if self.growth else self.lobes[axis]
            if extent.value <= tolerance or (len(lobes) == 2 and lobes[0].center == lobes[1].center):
                continue
            if len(lobes) == 2 and self._has_hub(lobes):
                apart = model.point(lobes[1].center) - model.point(lobes[0].center)
                extent, name = apart.along(self.box.direction(axis)), "center_distance"
                if abs(apart.value) > extent.value + tolerance and sizes.is_polar(model, apart.value):
                    continue
            elif any(self._has_hub([each]) and each.radius > _SMALL_LUG * extent.value for each in lobes):
                model.offer(extent, "overall", self.prefix + name, costs.RISE - costs.SECOND_CHOICE, extent)
                continue
            shared = next(
                (
                    each
                    for other, each in known
                    if abs(each.value - extent.value) <= tolerance and self._fits(other, each.value, axis)
                ),
                None,
            )
            symbol = Symbol(
                self.prefix + name,
                extent.value,
                costs.OVERALL - 1 / (1 + 2 * self.number + axis),
                [Size(extent, "overall", name, costs.OVERALL)],
            )
            if shared:
                model.tie(extent, shared)
            elif defined := model.define(extent, symbol):
                known.append((self, defined))

    def _has_hub(self, lobes: list[Side]) -> bool:
        """Whether round ends are placed by their centres: those of a link, or ones round a hole or a bore."""
        holes = {side.center for figure in self.part.features for side in figure.sides if side.radius}
        return any(each.center in holes for each in lobes) or (
            len(lobes) == 2 and all(each.sweep > 0.6 * math.pi for each in lobes)
        )

    def _fits(self, other: "PartDesign", size: float, axis: int) -> bool:
        """Whether a size that two parts have is one size: in copies, box panels, or layers of one stack."""
        if other is self or not (self.outline and other.outline) or "equal" not in self.model.kinds:
            return False
        mine, theirs = self.outline.figure, other.outline.figure
        is_copy = (
            len(mine.sides) == len(theirs.sides)
            and abs(mine.length - theirs.length) <= 4 * self.model.drawing.tolerance
        )
        is_layer = abs(other.box.extent(axis).value - size) <= self.model.drawing.tolerance
        is_layer &= bool(self.features and other.features) or self.model.drawing.digits(size) > 1
        return is_copy or is_layer or bool(self.joints and other.joints)

    def hold_short_curves(self) -> None:
        """A short free-form curve keeps its shape, and leaves growth to longer sides."""
        if not self.outline or self.growth or self.hub or not self.outline.figure.closed:
            return
        figure = self.outline.figure
        for run in cyclic_runs([side.free for side in figure.sides]):
            sides = [figure.sides[at] for at in run]
            if sum(side.length for side in sides) < _SHORT_CURVE * figure.size:
                self.model.freeze(self.model.point(sides[-1].end) - self.model.point(sides[0].start))

    def hold_incidences(self) -> None:
        """Loose ends that lie on a curve stay on it, and so does whatever lies on a guide."""
        model, drawing = self.model, self.model.drawing
        unclosed = [each for each in self.part.figures if not each.closed and not self.growth]
        if not unclosed:
            return
        loose = {node for figure in unclosed for side in figure.sides for node in (side.start, side.end)}
        sides = [
            (side, figure)
            for figure in self.part.figures
            for side in figure.sides
            if side.kind != "other" and not side.free
        ]
        nodes = list({node for figure in self.part.figures for node in figure.nodes})
        if not sides:
            return
        tree = shapely.STRtree(
            shapely.points(np.array([drawing.at[node] for node in nodes])[:, None].view(float))
        )
        curves = [
            shapely.linestrings(np.array(drawing.along(side))[:, None].view(float)) for side, _ in sides
        ]
        reach = [drawing.tolerance + 0.01 * side.radius for side, _ in sides]
        for at, found in zip(*tree.query(curves, "dwithin", reach).tolist(), strict=True):
            (side, figure), node = sides[at], nodes[found]
            if (node in loose or figure.guide) and node not in (
                side.start,
                side.end,
                side.center,
                *side.inner,
            ):
                point = model.point(node)
                gap = (
                    (point - model.point(side.center)).length() - model.radius_of(side)
                    if side.radius
                    else model.beside(side, point)
                )
                if abs(gap.value) <= 4 * drawing.noise:
                    model.relate("on", (drawing.refs[node][0], drawing.id_of(side)), gap)

    def settle(self) -> None:
        """Whatever is still free keeps its shape, and its share of the way across the part."""
        model, box = self.model, self.box
        stretched = [
            each for each in (self.outline, *self.loose) if each and (self.growth or each is not self.outline)
        ]
        for shape in self._polar + ([self.outline] if self.outline and self.hub else []):
            for side in shape.figure.sides:
                if side.kind == "line":
                    model.keep_direction(model.chord(side))
        for shape in filter(None, (self.outline, *self.features)):
            if (
                shape.figure not in self._settled
                and shape.kind != "circle"
                and (shape is self.outline or shape.figure.closed)
                and not (self.growth and shape is self.outline)
            ):
                shapes.freeze_shape(model, shape.figure)
        for members in self.classes:
            for feature in members if members[0].noun != "point" else ():
                model.freeze(feature.center - box.proportional(feature.center.value))
        for shape in stretched:
            figure = shape.figure
            for side in figure.sides:
                if side in model.directions:
                    point = model.point(side.start)
                    model.freeze((point - box.proportional(point.value)).along(1j * model.directions[side]))
            for node in {node: None for side in figure.sides for node in (side.start, side.end)}:
                model.follow(node, box.proportional(model.drawing.at[node]))
            shapes.stretch_arcs(model, figure, box)
            model.poles += [
                (ref, box.proportional(place))
                for ref, place in shapes.poles_of(
                    model.drawing, figure, _SHORT_CURVE * figure.size * (len(figure.sides) > 4)
                )
            ]
            for node in {
                node: None for side in figure.sides for node in (side.center, *side.inner) if node >= 0
            }:
                model.follow(node, box.proportional(model.drawing.at[node]))
        if not self.growth and self.outline and self.outline.figure not in self._settled:
            for node in self.outline.figure.nodes:
                if model.freedom(point := model.point(node)):
                    model.freeze(point - box.proportional(point.value))

    def anchor(self) -> tuple[Quantity, Quantity]:
        """The point that stays when sizes change: the hub or the first round end, or else the lower left."""
        upright = self.upright_box()
        if self.hub:
            return self.hub.along(1), self.hub.along(1j)
        x, y = (
            self.model.point(lobes[0].center).along(1j**axis) if len(lobes) == 2 else upright.low[axis]
            for axis, lobes in enumerate(self.lobes)
        )
        return x, y

    def upright_box(self) -> Box:
        return self.box if self.box.frame == 1 else Box.of(self.model, self.part.figures[:1], 1)
