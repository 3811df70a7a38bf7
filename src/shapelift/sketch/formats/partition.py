"""One large sketch as several small ones, for programs that are slow on large sketches."""

from collections import defaultdict
from dataclasses import replace

from scipy.cluster.hierarchy import DisjointSet

from shapelift.core.text import counted
from shapelift.sketch.document.constraints import Constraint, owner
from shapelift.sketch.document.outlines import cut_curves, find_outlines, largest_gap
from shapelift.sketch.document.sketch import DATUMS, Sketch
from shapelift.sketch.geometry.primitives import Primitive


def split_sketch(sketch: Sketch, most: int) -> tuple[list[Sketch], list[str]]:
    """Sketches of at most `most` primitives, unless one outline has more; and notes."""
    groups = DisjointSet(primitive.id for primitive in sketch.primitives)
    for outline in find_outlines(cut_curves(sketch), largest_gap(sketch)):
        for edge in outline.edges:
            groups.merge(edge.curve.id, outline.edges[0].curve.id)
    for constraint in sketch.constraints:
        roots = list(dict.fromkeys(groups[id] for id in _ids(constraint)))
        if sum(map(groups.subset_size, roots)) <= most:
            for root in roots:
                groups.merge(root, roots[0])
    part_of: dict[str, int] = {}
    part = filled = 0
    for root in dict.fromkeys(groups[primitive.id] for primitive in sketch.primitives):
        if filled and filled + groups.subset_size(root) > most:
            part, filled = part + 1, 0
        part_of[root], filled = part, filled + groups.subset_size(root)
    primitives: dict[int, list[Primitive]] = defaultdict(list)
    constraints: dict[int | None, list[Constraint]] = defaultdict(list)
    for primitive in sketch.primitives:
        primitives[part_of[groups[primitive.id]]].append(primitive)
    for constraint in sketch.constraints:
        homes = {part_of[groups[id]] for id in _ids(constraint)}
        constraints[homes.pop() if len(homes) == 1 else None].append(constraint)
    parts = [
        replace(sketch, primitives=tuple(primitives[index]), constraints=tuple(constraints[index]))
        for index in range(part + 1)
    ]
    cut = len(constraints[None])
    return parts, [f"Left out {counted(cut, 'constraint')} between the {len(parts)} sketches."] * bool(cut)


def _ids(constraint: Constraint) -> list[str]:
    return [id for id in map(owner, constraint.refs) if id not in DATUMS]
