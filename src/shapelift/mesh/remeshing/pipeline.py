"""From any mesh to a checked hierarchy."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from typing import Literal, get_args

import numpy as np

from shapelift.core.errors import ShapeliftError, about
from shapelift.core.files import StrPath
from shapelift.core.limits import MAX_FACES, check_limit
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MeshFile, as_content, load
from shapelift.core.text import counted
from shapelift.mesh.hierarchy import Hierarchy
from shapelift.mesh.remeshing.correspondence import Correspondence, Target
from shapelift.mesh.remeshing.goals import ACCURATE, EVEN, MAPS
from shapelift.mesh.remeshing.pieces import find_hidden, find_specks
from shapelift.mesh.remeshing.recognition import MAX_DEPTH, recognize
from shapelift.mesh.remeshing.search import (
    DEFAULT_DEPTH,
    MAX_RESULT_FACES,
    Request,
    Result,
    find_sound_result,
)
from shapelift.mesh.remeshing.soundness import TOLERANCE, USUAL_BASE, Tolerance
from shapelift.mesh.remeshing.surface import Surface, normalize
from shapelift.mesh.repairing import Repaired, repair

Method = Literal["adaptive", "maps"]

_MAX_BASE = 1_000_000
_PIECE_FACES, _HANDLE_FACES, _HOLE_FACES = 10, 16, 4  # in a default base: about twice the least they need
_SPECK_FACES = 4
_DUSTY = 0.15  # the share of the base that specks may take before they are counted apart
_BODY_OVER_SPECKS = 1.5
_WRAP_TOLERANCE = Tolerance(0.003, 0.009)  # a wrap itself stands 0.1% of the diagonal off its input


def remesh(
    source: StrPath | Mesh,
    base: int | None = None,
    depth: int | None = None,
    *,
    seed: int = 0,
    split: int = 2,
    method: Method = "adaptive",
    wrap: bool = False,
    even: bool = False,
    drop_specks: bool = False,
    max_base: int | None = None,
) -> Hierarchy:
    """Repair a mesh and remesh it to `base` faces, each split `depth` times into `split`^2.

    The base, 256 by default, grows until the shape is there, up to `max_base`, and `notes` then says so. The
    default depth is 3. An input that already has levels that fit `base` and `depth` is kept as it is.
    `wrap` gives a watertight surface round a soup, and `even` near-equal, near-equilateral faces.
    `drop_specks` leaves out dust and hidden inner pieces, which the maps send to the nearest surface.
    `method="maps"` is the algorithm of Lee et al. 1998, which is less accurate.
    """
    variants = remesh_variants(
        source,
        1,
        base,
        depth,
        seed=seed,
        split=split,
        method=method,
        wrap=wrap,
        even=even,
        drop_specks=drop_specks,
        max_base=max_base,
    )
    return next(variants)


def remesh_variants(
    source: StrPath | Mesh,
    count: int,
    base: int | None = None,
    depth: int | None = None,
    *,
    seed: int = 0,
    split: int = 2,
    method: Method = "adaptive",
    wrap: bool = False,
    even: bool = False,
    drop_specks: bool = False,
    max_base: int | None = None,
) -> Iterator[Hierarchy]:
    """`remesh` with `count` seeds from `seed` on, reading, repairing and wrapping the input once.

    An input that already has the hierarchy is the first variant; the others are remeshed to its size.
    """
    _check_settings(base, depth, seed, split, method, even, max_base)
    with nullcontext() if isinstance(source, Mesh) else about(source):
        content = as_content(source) if isinstance(source, Mesh) else load(source)
        check_limit(len(content.faces), MAX_FACES, "faces", "Decimate it first.")
        target, repairs = _target(content, wrap, drop_specks)
        notes = (*content.notes, *([f"Repairs: {', '.join(repairs)}."] if repairs else []))
        if count and split == 2 and not (wrap or even) and (found := recognize(target, base, depth)):
            levels, maps = found
            kept = "It already has subdivision connectivity, and is kept as it is."
            yield Hierarchy(tuple(levels), 2, content, repairs, (*notes, kept), True, maps)
            base, depth, seed, count = len(levels[0].faces), len(levels) - 1, seed + 1, count - 1
        surface, goals = target.surface, MAPS if method == "maps" else EVEN if even else ACCURATE
        most = int(max_base or _MAX_BASE)
        size = _first_size(surface, base, most, goals.adaptive)
        asked_faces = int(base or USUAL_BASE) * int(split) ** (
            2 * int(DEFAULT_DEPTH if depth is None else depth)
        )
        tolerance = (_WRAP_TOLERANCE if wrap else TOLERANCE).for_size(asked_faces)
        exact = base is not None and size <= base + 1
        request = Request(size, exact, most, depth, split, goals, tolerance)
        for own_seed in range(seed, seed + count):
            result = find_sound_result(target, request, np.random.default_rng(own_seed))
            maps = Correspondence.of(target, result.state, result.probes, goals)
            yield Hierarchy(
                result.plan.levels(surface.from_unit(maps.result.points)),
                split,
                content,
                repairs,
                (*notes, *_size_notes(surface, base, request, result)),
                False,
                maps,
            )


@cache
def warm_up() -> None:
    """Load or compile the kernels now, so that the first call of `remesh` is as quick as the rest."""
    square = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]])
    remesh(Mesh(square, np.array([[0, 1, 2], [0, 2, 3]])), base=16, depth=1)


def _check_settings(
    base: int | None, depth: int | None, seed: int, split: int, method: str, even: bool, max_base: int | None
) -> None:
    for name, value, least in (
        ("base", base, 1),
        ("depth", depth, 0),
        ("seed", seed, 0),
        ("split", split, 2),
        ("max_base", max_base, base or 1),
    ):
        if value is not None and not (isinstance(value, int | np.integer) and value >= least):
            raise ShapeliftError(f"`{name}` is {value!r}. Give a whole number, {least} or more.", option=name)
    if method not in get_args(Method):
        raise ShapeliftError(
            f"{method!r} is not a method. Use one of: {', '.join(get_args(Method))}.", option="method"
        )
    if even and method == "maps":
        raise ShapeliftError(
            "plain MAPS does not even out faces. Leave out `even` or `method`.", option="even"
        )
    check_limit(base or 0, _MAX_BASE, "base faces", "Lower `base` and raise `depth`.")
    check_limit(depth or 0, MAX_DEPTH, "levels", "Lower `depth`.")
    faces = int(base or 1) * int(split) ** (2 * (1 if depth is None else int(depth)))
    check_limit(faces, MAX_RESULT_FACES, "faces in the result", "Lower `base` or `depth`.")


def _target(content: MeshFile, wrap: bool, drop_specks: bool) -> tuple[Target, tuple[str, ...]]:
    """The surface to remesh, and what the input needed to give it, in words."""
    body, set_aside, repairs = content.mesh, np.zeros(len(content.faces), bool), []
    if content.polygon_sizes is not None and (polygons := int(np.count_nonzero(content.polygon_sizes > 3))):
        repairs.append(f"cut {counted(polygons, 'polygon')} into triangles")
    repaired = None
    if drop_specks or not wrap or not body.face_areas.any():
        repaired = repair(body)
        repairs += () if wrap else repaired.repairs
    if repaired and drop_specks:
        specks = find_specks(repaired)
        hidden = find_hidden(repaired, specks)
        found = {"speck": int(specks.sum()), "hidden piece": int(hidden.sum())}
        repairs += [f"set aside {counted(number, noun)}" for noun, number in found.items() if number]
        if (dropped := (specks | hidden)[repaired.pieces]).any():
            set_aside[repaired.source_faces[dropped]] = True
            body, repaired = _without(body, repaired, dropped)
    if wrap or not repaired:
        from shapelift.mesh.remeshing.wrapping import wrap_surface

        repaired = repair(wrap_surface(body))
        repairs.append("wrapped it in a watertight surface")
    if repaired.piece_count > 1:
        repairs.append(f"kept {repaired.piece_count:,} pieces apart")
    return Target(content.mesh, normalize(repaired, body.bounds), set_aside, wrap), tuple(repairs)


def _without(mesh: Mesh, repaired: Repaired, dropped: np.ndarray) -> tuple[Mesh, Repaired]:
    """The mesh without some of its repaired faces. It is repaired anew, as if it had never had them."""
    kept = np.unique(repaired.source_faces[~dropped])
    body = Mesh(mesh.vertices, mesh.faces[kept])
    repaired = repair(body)
    return body, replace(repaired, source_faces=kept[repaired.source_faces])


def _first_size(surface: Surface, base: int | None, most: int, adaptive: bool) -> int:
    """The base to try first. Many specks get their few faces on top of it, so as not to starve the body."""
    needed = _PIECE_FACES * surface.pieces + _HANDLE_FACES * surface.handles + _HOLE_FACES * surface.holes
    size = int(base or max(USUAL_BASE, min(-(-needed // 64) * 64, len(surface.areas))))
    if adaptive and _SPECK_FACES * surface.pieces > _DUSTY * size:
        dust = _SPECK_FACES * int(find_specks(surface.repaired).sum())
        if dust > _DUSTY * size:
            size = max(size, dust + max(int(base or USUAL_BASE), int(_BODY_OVER_SPECKS * dust)))
    size = min(size, most)
    return size if surface.holes else size + size % 2


def _size_notes(surface: Surface, base: int | None, request: Request, result: Result) -> Iterator[str]:
    reached, tolerance = len(result.plan.faces[0]), request.tolerance
    within = f"within {100 * tolerance.mean:.2g}% mean and {100 * tolerance.max:.2g}% max error"
    if base and reached != base:
        counts = {"piece": surface.pieces, "handle": surface.handles, "hole": surface.holes}
        parts = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
        if reached == request.base:
            reason = (
                "a closed surface has an even number"
                if request.exact
                else f"its specks need their own ({parts})"
            )
        else:
            reason = {
                "topology": f"the smallest that works for this shape ({parts})",
                "error": f"fewer are not {within} ({parts})",
                "shape": f"fewer do not hold the shape, or give thin faces ({parts})",
            }[result.grew_for]
        yield f"The base has {reached:,} faces, not {base:,}: {reason}."
    if result.error_excess > 1:
        yield f"The result may not be {within}. Raise `max_base` or `depth`, or try `wrap`."
