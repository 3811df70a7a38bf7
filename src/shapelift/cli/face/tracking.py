"""`shapelift face track`."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import shapelift
from shapelift.cli import options
from shapelift.cli.commands import Commands
from shapelift.cli.face.fitting import Model, TextureSize
from shapelift.cli.outputs import Destination, Target
from shapelift.cli.running import Report, run_each

commands = Commands()


@dataclass(frozen=True)
class _Settings:
    face: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Which face, from the largest when first seen.")
    ] = None
    head: Annotated[
        Path | None, typer.Option(metavar="FIT", help="Animate this saved fit, and fit none to the video.")
    ] = None
    model: Model = None
    texture_size: TextureSize = 1024
    smooth: Annotated[bool, typer.Option(help="Smooth over time, or leave each frame as it was solved.")] = (
        True
    )
    csv: Annotated[bool, typer.Option("--csv", help="Also write STEM.csv, beside a GLB.")] = False
    save_fit: Annotated[
        bool, typer.Option("--save-fit", help="Also write STEM.fit.safetensors, for --head.")
    ] = False
    preview: Annotated[
        bool, typer.Option("--preview", help="Also write STEM.preview.mp4: the head beside the video.")
    ] = False


@commands.command(epilog="Example: shapelift face track clip.mp4 -o take.glb --preview")
def track(
    videos: Annotated[list[str], typer.Argument(metavar="VIDEO...")],
    out: options.Output,
    format: options.Format = None,
    *,
    settings: _Settings,
    batch: options.Batch,
) -> None:
    """Capture a performance from each video: an animated GLB, or Live Link Face's CSV."""
    destination = Destination(out, ("glb", "csv"), format)
    run_each(partial(_track, settings), videos, shapelift.VIDEO_FORMATS, destination, batch)


def _track(settings: _Settings, video: str, target: Target, report: Report) -> None:
    from shapelift import face

    capture = partial(
        face.track, face=settings.face, head=settings.head, model=settings.model, smooth=settings.smooth
    )
    # Curves alone need no texture.
    is_shown = target.format == "glb" or settings.preview or settings.save_fit
    with report.timing():
        take = capture(video, texture_size=settings.texture_size if is_shown else None)
    report.notes += take.notes + take.save(target.path())
    if settings.csv and target.format != "csv":
        take.save(target.path(extension="csv"))
    if settings.save_fit:
        take.head.save(target.path(extension="fit.safetensors"))
    if settings.preview:
        take.write_preview(video, target.path(extension="preview.mp4"))
    lost = int(take.lost.sum())
    report.figures = {
        "model": take.head.model.name,
        "frames": len(take.times),
        "frame_rate": round(take.frame_rate, 3),
        "lost_frames": lost,
        "lost_spans": take.lost_spans,
    }
    report.summary = f"{len(take.times):,} frames tracked in {report.seconds:.1f} s, {lost or 'none'} lost"
