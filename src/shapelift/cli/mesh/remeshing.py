"""`mesh remesh`."""

from dataclasses import asdict
from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

import shapelift
from shapelift import mesh as api
from shapelift.cli.commands import Commands
from shapelift.cli.options import (
    Batch,
    Format,
    Output,
    Preview,
    Seed,
)
from shapelift.cli.outputs import Destination, Target
from shapelift.cli.running import Report, run_each

if TYPE_CHECKING:
    from shapelift.mesh import Hierarchy

commands = Commands()

_HIGHER_IS_BETTER = ("well_shaped", "min_angle", "median_angle")


class Method(StrEnum):
    adaptive = "adaptive"
    maps = "maps"


@commands.command(epilog="Example: shapelift mesh remesh spot.obj -o out.obj --base 256 --depth 3 --preview")
def remesh(
    meshes: Annotated[
        list[str],
        typer.Argument(metavar="MESH...", help="OBJ, PLY, OFF, STL, GLB, glTF, 3MF, VTK, VTP or GIfTI."),
    ],
    out: Output,
    base: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="Faces of the coarsest level, or more if the shape needs them. [default: 256]",
        ),
    ] = None,
    depth: Annotated[
        int | None,
        typer.Option(min=0, metavar="D", help="Times that each face is split in four. [default: 3]"),
    ] = None,
    max_base: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The most that the base may grow to for accuracy.")
    ] = None,
    wrap: Annotated[
        bool, typer.Option("--wrap", help="One watertight surface round a polygon soup.")
    ] = False,
    even: Annotated[bool, typer.Option("--even", help="Near-equal, near-equilateral faces.")] = False,
    drop_specks: Annotated[
        bool, typer.Option("--drop-specks", help="Leave out dust and hidden inner pieces.")
    ] = False,
    level: Annotated[
        int | None,
        typer.Option(min=0, metavar="K", help="Write this coarser level; in a GLB, with a normal map."),
    ] = None,
    variants: Annotated[int, typer.Option(min=1, metavar="K", help="Different results for each input.")] = 1,
    method: Annotated[
        Method, typer.Option(help="maps is Lee et al. 1998, for comparison.")
    ] = Method.adaptive,
    seed: Seed = 0,
    preview: Preview = False,
    format: Format = None,
    *,
    batch: Batch,
) -> None:
    """Repair meshes and remesh them to subdivision connectivity."""
    settings: dict[str, Any] = {
        "base": base,
        "depth": depth,
        "max_base": max_base,
        "seed": seed,
        "method": method.value,
    }
    job = partial(
        _remesh_file, variants, level, preview, wrap=wrap, even=even, drop_specks=drop_specks, **settings
    )
    run_each(
        job, meshes, api.MESH_FORMATS, Destination(out, (*api.MESH_FORMATS, "safetensors"), format), batch
    )


def _remesh_file(
    count: int, level: int | None, preview: bool, source: str, target: Target, report: Report, **settings: Any
) -> None:
    content, results = api.load(source), []
    api.warm_up()
    hierarchies = api.remesh_variants(content, count, **settings)
    for part in range(count) if count > 1 else [None]:
        with report.timing():
            hierarchy = next(hierarchies)
            hierarchy = hierarchy if level is None else hierarchy.level(level)
        notes = (*hierarchy.notes, *hierarchy.save(target.path(part)))
        if preview:
            shapelift.write_image(target.preview(part), hierarchy.preview())
        results.append(_figures(hierarchy))
        report.notes += [note for note in notes if note not in report.notes]
    worst = {
        key: (min if key in _HIGHER_IS_BETTER else max)(each[key] for each in results) for key in results[0]
    }
    report.figures = worst | {"repairs": hierarchy.repairs, "input_faces": content.polygon_count}
    if count > 1:
        report.figures["variants"] = results
    report.summary = (
        f"{worst['faces']:,} faces (base {worst['base']:,}, depth {worst['depth']}), "
        f"error {worst['mean_error']:.3f}% mean and {worst['max_error']:.2f}% max"
    )


def _figures(hierarchy: "Hierarchy") -> dict[str, Any]:
    return {
        "base": len(hierarchy.base.faces),
        "depth": hierarchy.depth,
        "faces": len(hierarchy.mesh.faces),
        "mean_error": hierarchy.error.mean,
        "max_error": hierarchy.error.max,
        "recognized": hierarchy.recognized,
        **asdict(hierarchy.quality),
    }
