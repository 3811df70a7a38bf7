"""From any mesh to a checked hierarchy."""

from collections.abc import Iterator
from contextlib import nullcontext
from functools import cache
from typing import Literal, get_args

import numpy as np

from shapelift.core.errors import ShapeliftError, about
from shapelift.core.files import StrPath
from shapelift.core.limits import MAX_FACES, check_limit
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MeshFile, read_mesh
from shapelift.mesh.hierarchy import Hierarchy
from shapelift.mesh.remeshing.correspondence import Correspondence
from shapelift.mesh.remeshing.retries import MAX_RESULT_FACES, first_sound
from shapelift.mesh.remeshing.surface import Surface, prepare
from shapelift.mesh.remeshing.walking import walkable
from shapelift.mesh.repairing import counted
from shapelift.mesh.subdivision import find_levels

Source = StrPath | Mesh | MeshFile
Method = Literal["adaptive", "maps"]

_BASE, _DEPTH = 256, 3
_MAX_BASE = 1_000_000
_DEFAULT_RESULT_FACES = 1_000_000  # the default depth is lowered to stay under this


def remesh(
    source: Source,
    base: int | None = None,
    depth: int | None = None,
    *,
    seed: int = 0,
    split: int = 2,
    method: Method = "adaptive",
) -> Hierarchy:
    """Repair a mesh and remesh it to `base` faces, each split `depth` times into `split`^2.

    By default the base has 256 faces, or more for many pieces, handles or holes, and the depth is 3. Where
    no sound surface has the `base` asked for, the smallest that works is used and `notes` says so. An input
    whose face order already holds a hierarchy that fits `base` and `depth` is kept as it is.
    `method="maps"` is the algorithm of Lee et al. 1998, which is less accurate.
    """
    return next(remesh_variants(source, 1, base, depth, seed=seed, split=split, method=method))


def remesh_variants(
    source: Source,
    count: int,
    base: int | None = None,
    depth: int | None = None,
    *,
    seed: int = 0,
    split: int = 2,
    method: Method = "adaptive",
) -> Iterator[Hierarchy]:
    """`remesh` with `count` seeds from `seed` on, reading and repairing the input once.

    An input that already has the hierarchy is the first variant; the others are remeshed to its size.
    """
    _check_settings(base, depth, seed, split, method)
    with nullcontext() if isinstance(source, Mesh | MeshFile) else about(source):
        content = _content(source)
        surface = prepare(content.mesh)
        if count and split == 2 and (found := _recognize(content, surface, base, depth)):
            yield found
            base, depth, seed, count = len(found.base.faces), found.depth, seed + 1, count - 1
        for own_seed in range(seed, seed + count):
            yield _remesh(content, surface, base, depth, own_seed, split, method)


@cache
def warm_up() -> None:
    """Load or compile the kernels now, so that the first call of `remesh` is as quick as the rest."""
    square = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]])
    remesh(Mesh(square, np.array([[0, 1, 2], [0, 2, 3]])), base=4, depth=1)


def _check_settings(base: int | None, depth: int | None, seed: int, split: int, method: str) -> None:
    for name, value, least in (
        ("base", base, 1),
        ("depth", depth, 0),
        ("seed", seed, 0),
        ("split", split, 2),
    ):
        if value is not None and not (isinstance(value, int | np.integer) and value >= least):
            raise ShapeliftError(f"{name} is {value!r}. Give a whole number, {least} or more.")
    if method not in get_args(Method):
        raise ShapeliftError(f"{method!r} is not a method. Use one of: {', '.join(get_args(Method))}.")
    check_limit(base or 0, _MAX_BASE, "base faces", "Lower the base and raise the depth.")
    check_limit(depth or 0, 12, "levels", "Lower the depth.")
    faces = int(base or 1) * int(split) ** (2 * (1 if depth is None else int(depth)))
    check_limit(faces, MAX_RESULT_FACES, "faces in the result", "Lower the base or the depth.")


def _content(source: Source) -> MeshFile:
    if isinstance(source, Mesh):
        source = MeshFile(source)
    content = source if isinstance(source, MeshFile) else read_mesh(source)
    check_limit(len(content.mesh.faces), MAX_FACES, "faces", "Decimate it first.")
    return content


def _remesh(
    content: MeshFile,
    surface: Surface,
    base: int | None,
    depth: int | None,
    seed: int,
    split: int,
    method: str,
) -> Hierarchy:
    size = int(base or _default_base(surface))
    size += 0 if surface.holes else size % 2
    if depth is None:
        depth = max(
            d for d in range(1, _DEPTH + 1) if d == 1 or size * split ** (2 * d) <= _DEFAULT_RESULT_FACES
        )
    plan, contact = first_sound(surface, size, int(depth), split, seed, method == "adaptive")
    repairs, reached = _repairs(content, surface), len(plan.faces[0])
    notes = _repair_notes(repairs)
    if base and reached != base:
        reason = "a closed surface has an even number" if reached == size else _why_larger(surface)
        notes.append(f"The base has {reached:,} faces, not {base:,}: {reason}.")
    under_faces, under_vertices = contact.center_feet.faces, contact.owners[contact.anchors]
    maps = Correspondence(content.mesh, surface, contact.mesh, under_faces, under_vertices)
    return Hierarchy(
        plan.levels(surface.from_unit(contact.mesh.points)), split, content, repairs, notes, False, maps
    )


def _default_base(surface: Surface) -> int:
    """About three times the least that the topology allows, and at least the usual size."""
    needed = 20 * surface.pieces + 20 * surface.handles + 6 * surface.holes
    return max(_BASE, min(-(-needed // 64) * 64, len(surface.areas), _MAX_BASE))


def _why_larger(surface: Surface) -> str:
    counts = {"{} piece{s}": surface.pieces, "{} handle{s}": surface.handles, "{} hole{s}": surface.holes}
    parts = ", ".join(counted(words, count) for words, count in counts.items() if count)
    return f"the smallest that works for this shape ({parts})"


def _repairs(content: MeshFile, surface: Surface) -> tuple[str, ...]:
    polygons = 0 if content.polygon_sizes is None else int(np.count_nonzero(content.polygon_sizes > 3))
    return (
        *([counted("cut {} polygon{s} into triangles", polygons)] if polygons else []),
        *surface.repaired.repairs,
        *([f"kept {surface.pieces:,} pieces apart"] if surface.pieces > 1 else []),
    )


def _repair_notes(repairs: tuple[str, ...]) -> list[str]:
    return [f"Repairs: {', '.join(repairs)}."] if repairs else []


def _recognize(content: MeshFile, surface: Surface, base: int | None, depth: int | None) -> Hierarchy | None:
    """The input's own hierarchy, if its faces hold one after welding and it fits the settings."""
    repaired, count = surface.repaired, len(content.mesh.faces)
    fitting = [
        d for d in range(1, 13) if count % 4**d == 0 and depth in (None, d) and base in (None, count // 4**d)
    ]
    if not fitting or len(repaired.source_faces) != count or not np.bincount(repaired.source_faces).all():
        return None
    in_order = np.empty(count, np.int32)
    in_order[repaired.source_faces] = np.arange(count)
    levels = find_levels(Mesh(repaired.mesh.vertices, repaired.mesh.faces.take(in_order, axis=0)))
    if not (fitting := [d for d in fitting if d < len(levels)]):
        return None
    if not repaired.repairs:
        levels = find_levels(content.mesh)  # keeps the file's own numbering of vertices where it can
    mesh, repairs = levels[-1], _repairs(content, surface)
    under_vertices = np.zeros(len(mesh.vertices), np.int32)
    under_vertices[mesh.faces] = in_order[:, None]
    result = walkable(surface.to_unit(mesh.vertices), mesh.faces, mesh.twins)
    maps = Correspondence(content.mesh, surface, result, in_order, under_vertices)
    notes = [*_repair_notes(repairs), "It already has subdivision connectivity, and is kept as it is."]
    return Hierarchy(tuple(levels[-1 - max(fitting) :]), 2, content, repairs, notes, True, maps)
