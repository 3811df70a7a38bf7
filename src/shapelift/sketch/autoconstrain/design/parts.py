"""One part while its design is recovered, and the ways in which it can grow."""

from enum import IntEnum

from shapelift.sketch.autoconstrain.design.model import Box, Model
from shapelift.sketch.autoconstrain.design.placement import Feature
from shapelift.sketch.autoconstrain.design.quantities import Quantity
from shapelift.sketch.autoconstrain.structure.figures import Figure, Side
from shapelift.sketch.autoconstrain.structure.parts import Part, Shape, lettering, shape_of
from shapelift.sketch.autoconstrain.structure.patterns import Fingers


class Growth(IntEnum):
    """How a part takes up a new overall size. Each is plainer, and safer, than the one before."""

    DESIGNED = 0
    FLOATING = 1
    """Patterns and groups of features keep their share of the way across, not their distance from an edge."""
    STRETCHED = 2
    """The outline too goes in proportion along each axis, but for its fillets."""
    SPREAD = 3
    """So do the pitches of patterns. Holes and cut-outs still keep their sizes."""
    SPLIT = 4
    """Its halves move apart, each as it is."""
    WARPED = 5
    """Every point of the outline goes in proportion along each axis, those of fillets and slants too."""
    ENLARGED = 6
    """The outline keeps its proportions. Holes and cut-outs still keep their sizes."""
    SCALED = 7


class PartDesign:
    def __init__(self, model: Model, part: Part, number: int, growth: Growth) -> None:
        self.model, self.part, self.number = model, part, number
        self.prefix = f"part{number + 1}_" if number else ""
        drawing = model.drawing
        self.outline = shape_of(drawing, part.outline) if part.outline and not part.is_frame else None
        self.growth = max(
            growth, Growth.STRETCHED if self.outline and self.outline.kind == "free" else growth
        )
        if not part.features and self.growth in (Growth.FLOATING, Growth.STRETCHED):
            self.growth = Growth.SPREAD  # only features tell those apart
        self.is_minor = False
        """One of the lesser parts of a large sheet. Its sides and walls are not offered as sizes."""
        self.is_stretched = self.growth >= Growth.STRETCHED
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
        self.centers: dict[Figure, Quantity] = {}
        """The point by which each closed feature is placed."""
        self.settled: set[Figure] = set()
        """Copies, and figures that only scale."""
        self.flanks: set[Side] = set()
        self.polar: list[Shape] = []
        self.box: Box

    @property
    def ids(self) -> list[str]:
        drawing, sides = self.model.drawing, (side for each in self.part.figures for side in each.sides)
        return [drawing.sketch.primitives[at].id for side in sides for at in drawing.curves_of(side)]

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
