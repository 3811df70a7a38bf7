"""From any mesh to a checked hierarchy."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from shapelift.core.files import StrPath
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MeshFile, read_mesh
from shapelift.mesh.hierarchy import Hierarchy
from shapelift.mesh.remeshing.correspondence import Correspondence
from shapelift.mesh.remeshing.decimation import decimate
from shapelift.mesh.remeshing.fitting import Fit
from shapelift.mesh.remeshing.surface import prepare
from shapelift.mesh.subdivision import plan_subdivision

Source = StrPath | Mesh | MeshFile
Method = Literal["adaptive", "maps"]
LAST = {}


def remesh(
    source: Source,
    base: int | None = None,
    depth: int | None = None,
    *,
    seed: int = 0,
    split: int = 2,
    method: Method = "adaptive",
) -> Hierarchy:
    """Remesh to `base` faces, each split `depth` times into `split`^2."""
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
    """`remesh` with `count` seeds from `seed` on, reading and repairing the input once."""
    content = (
        MeshFile(source)
        if isinstance(source, Mesh)
        else source
        if isinstance(source, MeshFile)
        else read_mesh(source)
    )
    surface = prepare(content.mesh)
    base, depth = base or 256, 3 if depth is None else depth
    for k in range(count):
        decimation = decimate(surface, base, np.random.default_rng(seed + k), method == "adaptive")
        plan = plan_subdivision(decimation.base, split, depth)
        points, anchors = decimation.lift(plan.base_faces, plan.weights)
        fit = LAST["fit"] = Fit(surface, points, plan.faces[-1], anchors % len(surface.areas))
        if method == "adaptive":
            fit.run()
        maps = Correspondence(content.mesh, surface, fit.shape, fit.center_feet.faces, fit.vertex_feet.faces)
        yield Hierarchy(
            plan.levels(surface.from_unit(fit.shape.points)),
            split,
            content,
            surface.repaired.repairs,
            [],
            False,
            maps,
        )
