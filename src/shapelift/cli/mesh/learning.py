"""`shapelift mesh train`, `eval` and `predict`."""

from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import shapelift
from shapelift import mesh
from shapelift.cli.commands import Commands
from shapelift.cli.options import Batch, Device, Jobs, Json, Resume, Seed, Single
from shapelift.cli.outputs import Destination, Target
from shapelift.cli.running import Report, run_each, run_once, run_single
from shapelift.core.files import apart

if TYPE_CHECKING:
    from shapelift.mesh import Model

commands = Commands()

Data = Annotated[str, typer.Argument(metavar="DATA", help="Class folders, or meshes with label files.")]
Run = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder, or its model.safetensors.")]
Votes = Annotated[int | None, typer.Option(min=1, metavar="K", help="Remeshings that vote in a prediction.")]
_PRESETS = "authors-classifier, two-block, unet, deeplab or deeplab-resnet50. [default: a compact network]"


def _setting(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


@commands.command(epilog="Example: shapelift mesh train scans -o run --group folder")
def train(
    data: Data,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="RUN", help="The run folder.")],
    preset: Annotated[str | None, _setting("NAME", _PRESETS)] = None,
    task: Annotated[str | None, _setting("NAME", "classification or segmentation, if DATA has both.")] = None,
    base: Annotated[int | None, _setting("N", "Base faces. [default: 256]")] = None,
    depth: Annotated[int | None, _setting("D", "Subdivisions. [default: 2, more for small parts]")] = None,
    variants: Annotated[int | None, _setting("K", "Remeshings of each training mesh.")] = None,
    votes: Votes = None,
    features: Annotated[
        str | None, _setting("LIST", "13, 7, all, or some of shape,pose,curvature,moments,heat,creases.")
    ] = None,
    rotation: Annotated[
        str | None, _setting("NAME", "Random turns: any, quarter, x, y, z, none. [default: from the data]")
    ] = None,
    scaling: Annotated[float | None, _setting("X", "Random stretch of each axis, such as 0.1.")] = None,
    warp: Annotated[float | None, _setting("X", "Random smooth bending, such as 0.1.")] = None,
    swelling: Annotated[float | None, _setting("X", "Random thickening, such as 0.005.")] = None,
    mirror: Annotated[bool, typer.Option("--mirror", help="Also train on mirror images.")] = False,
    epochs: Annotated[float | None, _setting("N", "[default: from the size of DATA]")] = None,
    batch_size: Annotated[int | None, _setting("N", "Meshes in a step. [default: 8]")] = None,
    learning_rate: Annotated[float | None, _setting("X", "The peak rate.")] = None,
    validation: Annotated[float | None, _setting("SHARE", "Meshes held out. [default: 0.1]")] = None,
    group: Annotated[
        str | None,
        _setting("RULE", "Hold out meshes together if they share their 'folder', or this regex's match."),
    ] = None,
    labels_on: Annotated[str | None, _setting("NAME", "faces, vertices or edges, if in doubt.")] = None,
    label_field: Annotated[str | None, _setting("NAME", "The PLY property, JSON key or CSV column.")] = None,
    seed: Annotated[int | None, _setting("N", "Seed of the random choices. [default: 0]")] = None,
    cache: Annotated[Path | None, _setting("DIR", "Keep remeshed meshes here. [default: RUN/cache]")] = None,
    resume: Resume = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier run.")] = False,
    device: Device = "auto",
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Train a classifier or a segmenter on raw meshes. The layout of DATA tells which."""
    options: dict[str, Any] = locals() | {"mirror": mirror or None}
    settings = {name: value for name, value in options.items() if name not in ("data", "output", "as_json")}

    def work(report: Report) -> None:
        with report.timing():
            training = mesh.train(data, output, **settings)
        report.figures, report.notes = training.figures() | {"run": output}, training.notes
        measured = f"validation {training.validation.summary}" if training.validation else "trained"
        report.summary = f"{measured} -> {output}"

    run_once(work, data, as_json=as_json)


@commands.command("eval", epilog="Example: shapelift mesh eval run scans --confusion confusion.png")
def evaluate(
    run: Run,
    data: Data,
    votes: Votes = None,
    confusion: Annotated[Path | None, _setting("IMAGE", "Draw the confusion matrix.")] = None,
    seed: Seed = 0,
    device: Device = "auto",
    jobs: Jobs = None,
    *,
    single: Single,
) -> None:
    """Measure a run on the test split of DATA, or else on the meshes that it was not trained on."""

    def work(report: Report) -> None:
        model = mesh.load_model(run, device)
        with report.timing(), apart():
            result = mesh.evaluate(model, data, votes=votes, seed=seed, jobs=jobs)
        report.figures = result.figures()
        report.notes = result.notes + [f"Left out {problem}" for problem in result.skipped]
        rows = [
            f"\n  IoU {iou:7.2%}  {name}" for name, iou in report.figures["iou"].items() if iou is not None
        ]
        report.summary = result.summary + "".join(rows)
        if confusion:
            shapelift.write_image(confusion, result.preview())

    target = Destination(str(confusion), [confusion.suffix[1:]]).target("confusion") if confusion else None
    run_single(work, data, target, single)


@commands.command(epilog="Example: shapelift mesh predict run scan.ply -o labelled")
def predict(
    run: Run,
    meshes: Annotated[list[str], typer.Argument(metavar="MESH...", help="OBJ, PLY, OFF, STL or GLB.")],
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="DIR", help="Folder for labels. [default: predictions]"),
    ] = None,
    votes: Votes = None,
    seed: Seed = 0,
    device: Device = "auto",
    *,
    batch: Batch,
) -> None:
    """Name each mesh's class, or label its faces: STEM.labels, a coloured STEM.ply and a picture."""
    from shapelift.core.mesh_files import MESH_FORMATS

    stamp = max(
        (file.stat().st_mtime_ns for file in [run, *run.glob("*.safetensors")] if file.exists()), default=0
    )
    model = _loaded(run, device, stamp)
    if model.task == "segmentation":
        output = output or "predictions"
    destination = Destination(output, ("labels", "ply")) if output else None
    job = partial(_predict, run, device, stamp, votes, seed)
    run_each(job, meshes, MESH_FORMATS, destination, batch)


@lru_cache(maxsize=1)
def _loaded(run: Path, device: str, stamp: int) -> "Model":
    """One load for each process. `stamp` tells a long-lived worker that the run was trained again."""
    return mesh.load_model(run, device)


def _predict(
    run: Path,
    device: str,
    stamp: int,
    votes: int | None,
    seed: int,
    source: str,
    target: Target | None,
    report: Report,
) -> None:
    from shapelift.core.mesh_files import read_mesh

    model, content = _loaded(run, device, stamp), read_mesh(source)
    files = _label_files(model, target) if target and model.labels_on else {}
    with report.timing():
        prediction = model.predict(content, votes, seed)
    report.summary, report.notes = prediction.summary, prediction.notes
    report.figures["confidence"] = prediction.confidence
    if prediction.is_segmentation:
        counts = {name: (prediction.labels == name).sum() for name in model.classes}
        report.figures |= {"faces": len(prediction.labels), "counts": counts}
    else:
        shares = dict(zip(model.classes, prediction.probabilities.tolist(), strict=True))
        report.figures |= {"label": prediction.label, "probabilities": shares}
    for path, on in files.items():
        prediction.save(path, on)
    if target:
        shapelift.write_image(target.preview(), prediction.preview())


def _label_files(model: "Model", target: Target) -> dict[Path, str]:
    """What to write, and on which elements: faces always, and the training data's own form beside them."""
    on = str(model.labels_on)
    files = {target.path(extension="labels"): "faces"}
    files[target.path(extension="ply")] = "vertices" if on == "vertices" else "faces"
    if model.label_format == "json" or on != "faces":
        extension = "eseg" if on == "edges" else "json" if model.label_format == "json" else "vertex.labels"
        files[target.path(extension=extension)] = on
    return files
