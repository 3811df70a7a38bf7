"""Solving real sketches beside SolveSpace's solver (the slvs package), from plain data to coordinates."""

import argparse
import math
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np
import slvs

from corpora.constrained_sketches import disturbed, samples
from shapelift.sketch import Arc, Circle, Constraint, Line, Point, Sketch, solve

_DISTURBANCE = 0.005
"""Of the sketch's size."""
_TYPES = {"point": Point, "line": Line, "circle": Circle, "arc": Arc}
_FIELDS = {
    "point": ("at",),
    "line": ("start", "end"),
    "circle": ("center", "radius"),
    "arc": ("center", "start", "end"),
}
_SAME_NAME = ("coincident", "parallel", "perpendicular", "equal", "midpoint", "tangent")
_FIXED, _FREE = 1, 2


class NotInSlvs(Exception):
    pass


def geometry_of(sketch: Sketch) -> list[tuple]:
    if any(each.type not in _FIELDS for each in sketch.primitives):
        raise NotInSlvs
    return [(e.type, e.id, [getattr(e, name) for name in _FIELDS[e.type]]) for e in sketch.primitives]


def ours(geometry: list[tuple], constraints: list[tuple]) -> list | None:
    primitives = [_TYPES[type](id, *values) for type, id, values in geometry]
    solution = solve(Sketch(primitives, [Constraint(*each) for each in constraints]), explain=False)
    return solution.sketch.primitives if solution.solved else None


def theirs(geometry: list[tuple], calls: list[tuple], solve: bool = True) -> list | None:
    slvs.clear_sketch()
    plane, normal = slvs.add_base_2d(_FIXED), slvs.add_normal_3d(_FIXED, 1, 0, 0, 0)
    origin, x, y = (slvs.add_point_2d(_FIXED, *at, plane) for at in ((0, 0), (1, 0), (0, 1)))
    items = {"origin": origin}
    items["x_axis"], items["y_axis"] = (slvs.add_line_2d(_FIXED, origin, end, plane) for end in (x, y))
    points, radii = [], []
    for type, id, values in geometry:
        own = []
        for name, value in zip(_FIELDS[type], values, strict=True):
            if name != "radius":
                items[f"{id}.{name}"] = point = slvs.add_point_2d(_FREE, *value, plane)
                own.append(point)
        points += own
        if type == "line":
            items[id] = slvs.add_line_2d(_FREE, *own, plane)
        elif type == "arc":
            items[id] = slvs.add_arc(_FREE, normal, *own, plane)
        elif type == "circle":
            radii.append(slvs.add_distance(_FREE, values[1], plane))
            items[id] = slvs.add_circle(_FREE, normal, own[0], radii[-1], plane)
        else:
            items[id] = own[0]
    for function, refs in calls:
        function(plane, *[items[ref] for ref in refs])
    if not solve:
        return None
    result = slvs.solve_sketch(_FREE, False)
    result = result[0] if isinstance(result, tuple) else result
    if result["result"] not in (slvs.ResultFlag.OKAY, slvs.ResultFlag.REDUNDANT_OKAY):
        return None
    value = slvs.get_param_value
    solved = [(value(each["param"][0]), value(each["param"][1])) for each in points]
    return solved + [value(each["param"][0]) for each in radii]


def slvs_call(sketch: Sketch, constraint: Constraint) -> tuple[Callable, tuple[str, ...]]:
    """The one call that states a constraint to slvs. Choosing it is not timed."""
    type, refs, value = constraint.type, constraint.refs, constraint.value
    kinds = tuple(sketch.kinds[ref] for ref in refs)
    ends = (f"{refs[0]}.start", f"{refs[0]}.end") if kinds == ("line",) else refs
    if type == "tangent":
        refs = refs[::-1] if kinds[0] == "line" else refs
        tips = [[sketch[ref].along(end) for end in (0, 1)] for ref in refs]
        gap, other, other2 = min((math.dist(tips[0][a], tips[1][b]), a, b) for a in (0, 1) for b in (0, 1))
        if gap > 1e-6 * sketch.size or any(sketch[ref].type == "circle" for ref in refs):
            raise NotInSlvs
        kind = slvs.ConstraintType["ARC_LINE_TANGENT" if "line" in kinds else "CURVE_CURVE_TANGENT"]
        none = slvs.E_NONE
        return lambda w, a, b: slvs.add_constraint(
            _FREE, kind, w, 0, none, none, a, b, none, none, other, other2
        ), refs
    if type in _SAME_NAME or type == "on":
        function = getattr(slvs, "coincident" if type == "on" else type)
        return lambda w, a, b: function(_FREE, a, b, w), refs
    if type in ("horizontal", "vertical"):
        function = getattr(slvs, type)
        return lambda w, a, *b: function(_FREE, a, w, *b), refs
    if type == "symmetric" and kinds[2] == "line":
        return lambda w, a, b, c: slvs.symmetric(_FREE, a, b, c, w), refs
    if type == "distance" and kinds in (("line",), ("point", "point")):
        return lambda w, a, b: slvs.distance(_FREE, a, b, value, w), ends
    if type in ("distance_x", "distance_y"):
        kind = slvs.ConstraintType.PROJ_PT_DISTANCE
        return lambda w, a, b, c: slvs.add_constraint(_FREE, kind, w, -value, a, b, c), (
            *ends,
            f"{type[-1]}_axis",
        )
    if type in ("radius", "diameter"):
        return lambda w, a: slvs.diameter(_FREE, a, value * (1 + (type == "radius"))), refs
    if type == "angle" and len(refs) == 2:
        return lambda w, a, b: slvs.angle(_FREE, a, b, abs(math.remainder(value, 360)), w), refs
    raise NotInSlvs


def least_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    marks = [time.process_time(), *((work(), time.process_time())[1] for _ in range(repeats))]
    return min(after - before for before, after in pairwise(marks))


def cases(documents: int | None) -> tuple[list[tuple[int, Callable, Callable]], int]:
    """For each sketch that slvs can state, its size and the two solves; and how many sketches there were."""
    found, stated = [each.sketch for each in samples("freecad_sharealike", documents)], []
    for seed, sketch in enumerate(found):
        driving = [each for each in sketch.constraints if each.driving]
        try:
            geometry_of(sketch)
            calls = [slvs_call(sketch, each) for each in driving]
        except NotInSlvs:
            continue
        geometry = geometry_of(disturbed(sketch, _DISTURBANCE * sketch.size, np.random.default_rng(seed)))
        plain = [(each.type, each.refs, each.value) for each in driving]
        stated.append((len(geometry), partial(ours, geometry, plain), partial(theirs, geometry, calls)))
    return stated, len(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=400, help="how many FreeCAD documents to draw on")
    stated, total = cases(parser.parse_args().documents)
    solved = np.array([[work() is not None for work in pair] for _, *pair in stated])
    print("slvs can state {} of {} sketches; we solve {}, it {}".format(len(stated), total, *solved.sum(0)))
    both = [case for case, done in zip(stated, solved.all(axis=1), strict=True) if done]
    sizes, mine, peer = np.array([(size, *map(least_seconds, pair)) for size, *pair in both]).T
    entry = np.array([least_seconds(partial(work, solve=False)) for *_, work in both])
    for low, high in ((1, math.inf), (1, 4), (5, 16), (17, 64), (65, math.inf)):
        if (chosen := (sizes >= low) & (sizes <= high)).any():
            print(
                f"{low} to {high} primitives ({chosen.sum()}): {1e6 * np.median(mine[chosen]):.0f} us; slvs "
                f"{1e6 * np.median(peer[chosen]):.0f} us; ratio {np.median((peer / mine)[chosen]):.2f}x"
            )
    print(f"Against its solve call alone: median ratio {np.median((peer - entry) / mine):.2f}x")
    print(f"All together: {mine.sum():.3f} s; slvs {peer.sum():.3f} s")


if __name__ == "__main__":
    main()
