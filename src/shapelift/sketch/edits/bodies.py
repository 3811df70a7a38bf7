"""Bodies: the connected components of a sketch's constraint graph, such as the parts on a sheet."""

from collections import defaultdict
from collections.abc import Collection
from functools import cache

import numpy as np

from shapelift.sketch.document import formulas
from shapelift.sketch.document.constraints import owner
from shapelift.sketch.document.entities import first_linked
from shapelift.sketch.document.sketch import DATUMS, Sketch


def bodies_of(sketch: Sketch) -> list[list[str]]:
    """The ids in each. The origin and the axes link nothing."""
    places = {each.id: at for at, each in enumerate(sketch.primitives)}
    places |= {ref: places[id] for ref in sketch.kinds if (id := owner(ref)) in places}
    links = [
        (places[each.refs[0]], places[ref])
        for each in sketch.constraints
        if each.refs[0] in places
        for ref in each.refs[1:]
        if ref in places
    ]
    bodies = defaultdict(list)
    firsts = first_linked(np.array(links, int).reshape(-1, 2), len(sketch.primitives))
    for primitive, first in zip(sketch.primitives, firsts.tolist(), strict=True):
        bodies[first].append(primitive.id)
    return list(bodies.values())


def reshaped_bodies(
    sketch: Sketch, names: Collection[str], bodies: list[list[str]] | None = None
) -> list[list[str]]:
    """Those that these parameters or dimensions do more to than shift."""
    texts = {each.name: each.expression for each in sketch.parameters}
    texts = {each.label: each.expression for each in sketch.constraints if each.label} | texts

    @cache
    def depends(text: str | None) -> bool:
        used = formulas.names_in(formulas.parse(text)) if text else ()
        return any(name in names or depends(texts.get(name)) for name in used)

    ids = {
        owner(each.refs[0])
        for each in sketch.constraints
        if (each.label in names or depends(each.expression)) and DATUMS.keys().isdisjoint(each.refs)
    }
    return [body for body in bodies or bodies_of(sketch) if not ids.isdisjoint(body)]


def with_only(sketch: Sketch, *bodies: Collection[str]) -> Sketch:
    kept = {id for body in bodies for id in body}
    gone = [each.id for each in sketch.primitives if each.id not in kept]
    return sketch.without(*gone) if gone else sketch
