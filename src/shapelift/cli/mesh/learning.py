"""`shapelift mesh train`, `eval` and `predict`."""

from dataclasses import replace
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

Data = Annotated[
    str, typer.Argument(metavar="DATA", help="Class folders, or meshes with label files or a labels.csv.")
]
Run = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder, or its model.safetensors.")]
Votes = Annotated[int | None, typer.Option(min=1, metavar="K", help="Remeshings that vote in a prediction.")]
_PRESETS = "authors-classifier, two-block, unet, deeplab, ... [default: a compact network]"


def _setting(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


@commands.command(epilog="Example: shapelift mesh train scans -o run --group folder")
def train(
    data: Data,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="RUN", help="The run folder.")],
    preset: Annotated[str | None, _setting("NAME", _PRESETS)] = None,
    task: Annotated[
        str | None, _setting("NAME", "classification, segmentation or regression, if in doubt.")
    ] = None,
    init: Annotated[Path | None, _setting("RUN", "Fine-tune this run, also to new classes.")] = None,
    channels: Annotated[
        str | None,
        _setting(
            "NAME,...", "Inputs beyond shape: color, size, named arrays, or none. [default: from the data]"
        ),
    ] = None,
    wrap: Annotated[
        bool | None,
        typer.Option(
            "--wrap/--no-wrap", help="Learn on a watertight wrap. [default: for soups]", show_default=False
        ),
    ] = None,
    keep_pieces: Annotated[
        bool, typer.Option("--keep-pieces", help="Learn on specks and hidden pieces too.")
    ] = False,
    shared: Annotated[
        bool, typer.Option("--shared", help="All meshes have the same faces: remesh one for all.")
    ] = False,
    base: Annotated[int | None, _setting("N", "Base faces. [default: 256]")] = None,
    depth: Annotated[int | None, _setting("D", "Subdivisions. [default: 2, more for small parts]")] = None,
    variants: Annotated[int | None, _setting("K", "Remeshings of each training mesh.")] = None,
    votes: Votes = None,
    features: Annotated[
        str | None,
        _setting("LIST", "13, 7, all, or some of shape,pose,curvature,moments,heat,creases,proportions."),
    ] = None,
    rotation: Annotated[
        str | None,
        _setting("NAME", "Random turns: any, quarter, principal, x, y, z, none. [default: from the data]"),
    ] = None,
    scaling: Annotated[float | None, _setting("X", "Random stretch of each axis, such as 0.1.")] = None,
    warp: Annotated[float | None, _setting("X", "Random smooth bending, such as 0.1.")] = None,
    swelling: Annotated[float | None, _setting("X", "Random thickening, such as 0.005.")] = None,
    mirror: Annotated[bool, typer.Option("--mirror", help="Also train on mirror images.")] = False,
    smoothing: Annotated[
        float | None, _setting("X", "Reach of the smoothing of labels, such as 0.1. [default: from DATA]")
    ] = None,
    epochs: Annotated[float | None, _setting("N", "[default: from the size of DATA]")] = None,
    batch_size: Annotated[int | None, _setting("N", "Meshes in a step. [default: 8]")] = None,
    learning_rate: Annotated[float | None, _setting("X", "The peak rate.")] = None,
    validation: Annotated[float | None, _setting("SHARE", "Meshes held out. [default: 0.1]")] = None,
    group: Annotated[
        str | None,
        _setting("RULE", "Hold out meshes together if they share their 'folder', or this regex's match."),
    ] = None,
    labels_on: Annotated[str | None, _setting("NAME", "faces, vertices or edges, if in doubt.")] = None,
    label_field: Annotated[
        str | None, _setting("NAME", "The arrays, keys or columns with the labels.")
    ] = None,
    seed: Annotated[int | None, _setting("N", "Seed of the random choices. [default: 0]")] = None,
    cache: Annotated[Path | None, _setting("DIR", "Keep remeshed meshes here. [default: RUN/cache]")] = None,
    resume: Resume = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier run.")] = False,
    device: Device = "auto",
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Learn classes or numbers, for meshes or for their faces. The layout of DATA tells which."""
    options: dict[str, Any] = dict(locals())
    options |= {name: options[name] or None for name in ("mirror", "keep_pieces", "shared")}
    settings = {name: value for name, value in options.items() if name not in ("data", "output", "as_json")}

    def work(report: Report) -> None:
        with report.timing():
            training = mesh.train(data, output, **settings)
        report.figures, report.notes = training.figures() | {"run": output}, [*training.notes]
        measured = training.validation.summary if training.validation else "trained"
        report.summary = f"{measured} -> {output}"

    run_once(work, data, as_json=as_json)


@commands.command("eval", epilog="Example: shapelift mesh eval run scans --confusion confusion.png")
def evaluate(
    run: Run,
    data: Data,
    votes: Votes = None,
    confusion: Annotated[
        Path | None,
        typer.Option(
            "--confusion",
            "--scatter",
            metavar="IMAGE",
            help="Draw the confusion matrix, or predicted against true.",
        ),
    ] = None,
    seed: Seed = 0,
    device: Device = "auto",
    jobs: Jobs = None,
    *,
    single: Single,
) -> None:
    """Measure a run on the test split of DATA, or else on the meshes that training never saw."""

    def work(report: Report) -> None:
        model = mesh.load_model(run, device)
        with report.timing(), apart():
            result = mesh.evaluate(model, data, votes=votes, seed=seed, jobs=jobs)
        report.figures = result.figures()
        report.notes = [*result.notes, *(f"Left out {problem}" for problem in result.skipped)]
        report.summary = "\n  ".join([result.summary, *result.details])
        if confusion:
            shapelift.write_image(confusion, result.preview())

    target = Destination(str(confusion), [confusion.suffix[1:]]).target("confusion") if confusion else None
    run_single(work, data, target, single)


@commands.command(epilog="Example: shapelift mesh predict run scan.ply -o labelled")
def predict(
    run: Run,
    meshes: Annotated[list[str], typer.Argument(metavar="MESH...", help="Mesh files, or folders of them.")],
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="DIR", help="Folder for labels. [default: predictions]"),
    ] = None,
    votes: Votes = None,
    embeddings: Annotated[
        bool, typer.Option("--embeddings", help="Also write what the last layer saw to STEM.embeddings.npy.")
    ] = False,
    seed: Seed = 0,
    device: Device = "auto",
    *,
    batch: Batch,
) -> None:
    """Give each mesh its class or numbers; or its faces: STEM.labels or STEM.values, a PLY and a picture."""
    stamp = max(
        (file.stat().st_mtime_ns for file in [run, *run.glob("*.safetensors")] if file.exists()), default=0
    )
    model = _loaded(run, device, stamp)
    if model.labels_on or embeddings:
        output = output or "predictions"
    if model.device != "cpu":
        batch = replace(batch, jobs=1)  # each worker would open a context of its own on the accelerator
    destination = Destination(output, list(model.result_files) or ["labels", "ply"]) if output else None
    job = partial(_predict, run, device, stamp, votes, seed, embeddings)
    run_each(job, meshes, mesh.MESH_FORMATS, destination, batch)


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
    embeddings: bool,
    source: str,
    target: Target | None,
    report: Report,
) -> None:
    model = _loaded(run, device, stamp)
    with report.timing():
        prediction = model.predict(source, votes, seed, embeddings=embeddings)
    report.summary, report.notes, report.figures = (
        prediction.summary,
        [*prediction.notes],
        prediction.figures(),
    )
    if prediction.per_face:
        report.figures["label_next"] = [
            {"face": each.face, "point": each.point} for each in prediction.suggest()
        ]
    if target is None:
        return
    target = replace(
        target, stem=target.stem.removesuffix(".surf")
    )  # GIfTI's NAME.surf.gii has NAME.label.gii
    for extension, on in model.result_files.items():
        report.notes += prediction.save(target.path(extension=extension), on)
    if embeddings:
        prediction.save_embeddings(target.path(extension="embeddings.npy"))
    shapelift.write_image(target.preview(), prediction.preview())
