"""Real parts that people cut, and large drawings for timing."""

import math
from dataclasses import replace
from itertools import count, cycle, pairwise

import numpy as np

from corpora.families import around, holes, polar, xy
from corpora.layout import unpacked
from shapelift.sketch import Sketch, generate_part, load, read_sketches
from shapelift.sketch.autoconstrain.structure.figures import Drawing
from shapelift.sketch.autoconstrain.structure.parts import find_parts
from shapelift.sketch.geometry.primitives import arc_through
from shapelift.sketch.geometry.shapes import primitives_of, shapes_of, transformed


def real_parts() -> dict[str, Sketch]:
    paths = (
        path for name in ("real_parts", "profiles") for path in sorted(unpacked(f"sketch/{name}").rglob("*"))
    )
    return {path.name: load(path) for path in paths if path.suffix.lower() in (".dxf", ".svg")}


def is_single_part(sketch: Sketch) -> bool:
    return len(find_parts(Drawing(sketch, 1e-6 * sketch.size))) == 1


def sheet_of_real_parts(curves: int) -> Sketch:
    """The real parts in millimetres, over and over, each a little larger than the last, in rows."""
    parts = [each for each in real_parts().values() if each.units == "mm" and each.size < 500]
    primitives: list = []
    for number, part in enumerate(cycle(parts)):
        if len(primitives) >= curves:
            break
        left, bottom, _, _ = part.bounds
        scale = 1 + number // len(parts) / 10
        placed = part.scaled(scale, (700 * (number % 8) - scale * left, 700 * (number // 8) - scale * bottom))
        primitives += [replace(each, id=f"p{number}_{each.id}") for each in placed.primitives]
    return Sketch(tuple(primitives))


def gear_of_arcs(arcs: int, teeth: int = 50) -> Sketch:
    """With each tooth as a chain of small arcs, the way a spline is exported."""
    steps = 2 * (arcs // teeth)
    points = [
        polar(50 + 2 * math.tanh(2 * math.sin(0.1 + math.tau * at / steps)), 360 / teeth * at / steps)
        for at in range(steps + 1)
    ]
    tooth = [
        arc_through("", xy(points[first]), xy(points[first + 1]), xy(points[last]))
        for first, last in pairwise(range(0, steps + 1, 2))
    ]
    curves = around([each for each in tooth if each], teeth) + holes(10, 0)
    return Sketch(tuple(replace(each, id=f"{each.type[0]}{number}") for number, each in enumerate(curves, 1)))


def held_out_sketches(limit: int) -> list[Sketch]:
    """A seeded sample of the distinct test sketches of 6 to 40 primitives."""
    found = read_sketches([unpacked("sketch/freecad_sharealike")])
    designs = [each for each in found if len(each.primitives) in range(6, 41)]
    return [designs[at] for at in np.random.default_rng(0).permutation(len(designs))[: limit or None]]


def sheet_of_parts(primitives: int) -> Sketch:
    """Generated parts of about one size, nested on a sheet."""
    placed, columns = [], max(1, round((primitives / 11) ** 0.5))
    for seed in count(10**6):
        if sum(map(len, placed)) >= primitives:
            break
        part, (row, column) = generate_part(seed), divmod(len(placed), columns)
        if 50 < part.size < 100:
            placed.append(transformed(shapes_of(part.primitives), 1, 400 * complex(column, row)))
    return Sketch(tuple(primitives_of(np.concatenate(placed)[:primitives])))
