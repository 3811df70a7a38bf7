"""`shapelift face build` and `landmarks`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import shapelift
from shapelift import ShapeliftError
from shapelift.cli import options
from shapelift.cli.commands import Commands
from shapelift.cli.inputs import matches
from shapelift.cli.outputs import Destination, Target
from shapelift.cli.running import Report, run_each
from shapelift.cli.terminal import say, showing_progress
from shapelift.core.guard import guarded

if TYPE_CHECKING:
    from shapelift.face import Build, ScanResult

commands = Commands()

_USUAL_POINTS = 68


@commands.command(epilog="Example: shapelift face landmarks portrait.jpg --json")
def landmarks(
    photos: Annotated[list[str], typer.Argument(metavar="PHOTO...")],
    out: Annotated[
        str | None, typer.Option("--output", "-o", metavar="OUT", help="Write the 68 points: .json or .pts.")
    ] = None,
    face: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Which face, from the largest.")
    ] = None,
    dense: Annotated[bool, typer.Option("--dense", help="Also print all the points, with --json.")] = False,
    preview: options.Preview = False,
    device: Annotated[str, typer.Option(hidden=True)] = "auto",
    format: options.Format = None,
    *,
    batch: options.Batch,
) -> None:
    """Find the face in each photo, and its usual 68 points with their uncertainties."""
    if preview and out is None:
        raise ShapeliftError("--preview draws beside an output. Give -o as well.")
    destination = Destination(out, ("json", "pts"), format) if out else None
    job = partial(_find, face, dense, preview)
    run_each(job, photos, shapelift.IMAGE_FORMATS, destination, batch)


def _find(
    rank: int | None, dense: bool, preview: bool, source: str, target: Target | None, report: Report
) -> None:
    from shapelift import face

    photo, find = face.as_photo(source), face.find_landmarks
    with report.timing():
        faces = find(photo, rank or 1)
    report.figures["faces"] = len(faces)
    found, notes = face.choose_face(faces, rank)
    report.notes += notes
    assert found.sigma is not None
    points, sigma = found.points.round(2), found.sigma.round(2)
    usual = points[:_USUAL_POINTS]
    report.figures |= {"points": usual, "sigma": sigma[:_USUAL_POINTS]}
    if dense:
        report.figures |= {"dense_points": points, "dense_sigma": sigma}
    report.summary = "a face from ({:.0f}, {:.0f}) to ({:.0f}, {:.0f})".format(*usual.min(0), *usual.max(0))
    if target:
        face.write_landmarks(target.path(), found)
    if target and preview:
        shapelift.write_image(target.preview(), face.draw_landmarks(photo, [found]))


@commands.command(epilog="Example: shapelift face build scans/ -o model.safetensors --labels ages.csv")
def build(
    scans: Annotated[list[str], typer.Argument(metavar="SCAN...", help="Mesh files, or folders of them.")],
    out: Annotated[str, typer.Option("--output", "-o", metavar="MODEL.safetensors")],
    labels: Annotated[
        Path | None,
        typer.Option(metavar="CSV", help="Attributes: a header, then each scan's name and values."),
    ] = None,
    components: Annotated[
        int, typer.Option(min=1, metavar="N", help="At most, of shape and of albedo.")
    ] = 200,
    rounds: Annotated[int, typer.Option(min=1, max=20, metavar="N", help="Rounds of bootstrapping.")] = 2,
    register: Annotated[
        bool, typer.Option("--register", help="Find correspondence even if the meshes share their faces.")
    ] = False,
    registered: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Also write each scan on the model's mesh, where it was."),
    ] = None,
    as_json: options.Json = False,
    jobs: options.Jobs = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Build a morphable model from 3D scans of faces, and draw its report as STEM.report.png."""
    from shapelift import face

    files = [str(source) for source in face.scan_sources(matches(scans))]
    target = Destination(out, ("safetensors",), None).target("model")
    batch = options.Batch(as_json=as_json, overwrite=overwrite, jobs=1)
    outputs = {"model": target.path(), "report": target.path(extension="report.png")}
    try:
        with showing_progress(), guarded(named=target.named, inputs=files, overwrite=overwrite):
            built = face.build(
                files,
                name=target.stem,
                components=components,
                labels=labels,
                rounds=rounds,
                register=register,
                jobs=jobs,
            )
            built.save(outputs["model"])
            shapelift.write_image(outputs["report"], built.preview())
    except ShapeliftError as error:
        if as_json:  # every input still gets its line
            run_each(partial(_fail, error), files, (), None, batch)
        raise
    figures = outputs | {
        "scans": sum(scan.error is None for scan in built.scans),
        "shape_variance": built.shape_variance.round(5),
        "albedo_variance": built.albedo_variance.round(5),
        "leave_one_out_mm": built.leave_one_out.round(3),
    }
    results = {scan.name: scan for scan in built.scans}

    def tell(source: str, copy: Target | None, report: Report) -> None:
        _report_scan(results[source], built, copy, report)
        report.figures |= figures

    destination = Destination(f"{registered}/", ("ply",)) if registered else None
    try:
        run_each(tell, files, (), destination, batch)
    finally:
        for note in built.notes:
            say(note)
        say(
            f"{figures['scans']} scans gave {len(built.shape_variance)} shape and "
            f"{len(built.albedo_variance)} albedo components, with a leave-one-out error of "
            f"{built.leave_one_out[-1]:.2f} mm -> {outputs['model']}, {outputs['report']}"
        )


def _fail(error: ShapeliftError, source: str, target: None, report: Report) -> None:
    raise ShapeliftError(f"no model was built: {error}")


def _report_scan(scan: "ScanResult", built: "Build", copy: Target | None, report: Report) -> None:
    report.seconds, report.notes = scan.seconds, list(scan.notes)
    if scan.error:
        raise ShapeliftError(f"was left out: {scan.error.message}")
    report.figures["misfit_mm"] = scan.misfit
    report.summary = (
        "in correspondence" if scan.misfit is None else f"registered from a fit within {scan.misfit:.2f} mm"
    )
    if copy:
        report.notes += built.registered(scan).save(copy.path())
