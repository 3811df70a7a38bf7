"""`shapelift face fit`, `render` and `sample`."""

from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import shapelift
from shapelift import ShapeliftError, about
from shapelift.cli import options
from shapelift.cli.commands import Commands
from shapelift.cli.inputs import expand
from shapelift.cli.outputs import Destination, Target
from shapelift.cli.running import Report, run_each, run_single

if TYPE_CHECKING:
    from shapelift.face import Head

commands = Commands()

_HEAD_FORMATS = ("glb", "obj", "ply", "stl", "safetensors")
_SOURCE_FORMATS = (*shapelift.IMAGE_FORMATS, *shapelift.VIDEO_FORMATS)
_RENDER_SIZE = 768
_PICTURE_FORMATS = ("png", "jpg", "jpeg", "webp", "tif", "tiff", "bmp")

Model = Annotated[
    Path | None,
    typer.Option("--model", metavar="M", help="A model of `face build`, ICT-FaceKit's folder, BFM or FLAME."),
]
TextureSize = Annotated[int, typer.Option(min=16, max=4096, metavar="PIXELS", help="Side of the texture.")]
Attributes = Annotated[
    list[str] | None,
    typer.Option(
        "--attribute", metavar="NAME=AMOUNT", help="Add this much of one of the model's attributes."
    ),
]


class Optimizer(StrEnum):
    gauss_newton = "gauss-newton"
    stochastic = "stochastic"


@dataclass(frozen=True)
class _Settings:
    model: Path | None
    landmarks: dict[str, Path]
    """For each photo as typed, its landmark file or a folder that has it."""
    face: int | None
    texture_size: int
    fit_options: dict
    neutral: bool
    attributes: dict[str, float]
    save_fit: bool
    mask: bool
    preview: bool


@commands.command(epilog="Example: shapelift face fit portrait.jpg -o head.glb --preview")
def fit(
    photos: Annotated[list[str], typer.Argument(metavar="PHOTO...")],
    out: options.Output,
    same_person: Annotated[
        bool, typer.Option("--same-person", help="Make one head from all photos.")
    ] = False,
    neutral: Annotated[bool, typer.Option("--neutral", help="Leave the photo's expression out.")] = False,
    model: Model = None,
    landmarks: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="Points to use: once for each photo, or a folder of STEM.EXT files."
        ),
    ] = None,
    face: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Which face, from the largest.")
    ] = None,
    texture_size: TextureSize = 1024,
    focal_length: Annotated[
        float | None, typer.Option(metavar="MM", help="35 mm equivalent. [default: EXIF, or estimated]")
    ] = None,
    bald: Annotated[bool, typer.Option("--bald", help="Give the head no hair.")] = False,
    attribute: Attributes = None,
    optimizer: Annotated[Optimizer, typer.Option(help="stochastic is the paper's.")] = Optimizer.gauss_newton,
    save_fit: Annotated[
        bool, typer.Option("--save-fit", help="Also write STEM.fit.safetensors, for `face render`.")
    ] = False,
    mask: Annotated[
        bool, typer.Option("--mask", help="Also write STEM.filled.png: white where the texture is filled in.")
    ] = False,
    preview: options.Preview = False,
    seed: options.Seed = 0,
    device: Annotated[str, typer.Option(metavar="NAME", help="No effect: this runs on the CPU.")] = "auto",
    format: options.Format = None,
    *,
    batch: options.Batch,
) -> None:
    """Fit a textured 3D head to each photo or video: GLB, OBJ, PLY, STL, or a .safetensors fit."""
    destination = Destination(out, _HEAD_FORMATS, format)
    photos, files = expand(photos, _SOURCE_FORMATS, destination.out), landmarks or []
    files = files * len(photos) if len(files) == 1 and files[0].is_dir() else files
    if files and len(files) != len(photos):
        raise ShapeliftError(
            f"there are {len(photos)} photos and {len(files)} landmark files. "
            "Give --landmarks once for each photo, or once with a folder."
        )
    settings = _Settings(
        model,
        dict(zip(photos, files, strict=False)),
        face,
        texture_size,
        {"hair": not bald, "optimizer": optimizer.value, "seed": seed, "focal_length_35mm": focal_length},
        neutral,
        _amounts(attribute),
        save_fit,
        mask,
        preview,
    )
    if not same_person:
        if destination.is_file and len(photos) > 1:
            raise ShapeliftError(
                "is one file, but there are several photos. Give -o a folder, or add --same-person.",
                destination.out,
            )
        job = partial(_fit_one, settings)
        run_each(job, photos, _SOURCE_FORMATS, destination, batch)
        return

    target = destination.target(Path(photos[0]).stem)

    def work(report: Report) -> None:
        _fit(settings, photos, target, report)
        report.figures["inputs"] = photos

    run_single(work, photos[0], target, batch)


def _fit_one(settings: _Settings, photo: str, target: Target, report: Report) -> None:
    _fit(settings, [photo], target, report)


def _fit(settings: _Settings, sources: list[str], target: Target, report: Report) -> None:
    from shapelift import face

    model, landmarks = face.load_model(settings.model), []
    for source in sources:
        file = settings.landmarks.get(source)
        file = face.landmarks_beside(source, file) if file and file.is_dir() else file
        landmarks.append(face.read_landmarks(file) if file else None)
    fit_photos, fit_options = face.fit, face.FitOptions(**settings.fit_options)  # imported outside the timing
    with report.timing():
        fitted = fit_photos(
            sources,
            model=model,
            landmarks=landmarks,
            face=settings.face,
            texture_size=settings.texture_size,
            options=fit_options,
        )
    head = _with_attributes(fitted.with_expression({}) if settings.neutral else fitted, settings.attributes)
    report.notes += head.save(target.path())
    if settings.save_fit:
        head.save(target.path(extension="fit.safetensors"))
    if settings.mask and head.filled is not None:
        shapelift.write_image(target.path(extension="filled.png"), head.filled)
    if settings.preview:
        shown: list[Any] = []
        for source in sources:
            shown += (
                face.video_views(source, face=settings.face).photos
                if shapelift.is_video(source)
                else [source]
            )
        shapelift.write_image(target.preview(), face.draw_fit(head, shown))
    views = [
        {
            **{name: round(getattr(view.camera, name), 2) for name in ("yaw", "pitch", "roll", "distance")},
            "focal_length_35mm": round(view.camera.focal_length_35mm, 1),
            "landmark_error": round(view.landmark_error, 3),
            "expression": {
                name: round(weight, 3) for name, weight in view.controls.items() if weight > 0.005
            },
            "light": asdict(view.light),
        }
        for view in fitted.views
    ]
    report.figures = {
        "model": model.name,
        "vertices": len(head.neutral.vertices),
        "cost": head.cost,
        "views": views,
    }
    report.notes += head.notes
    error = max(view.landmark_error for view in fitted.views)
    report.summary = f"fitted in {report.seconds:.1f} s, {error:.1f} mm from the landmarks"


def _amounts(settings: list[str] | None) -> dict[str, float]:
    """Each NAME=NUMBER; a name alone stands for 1."""
    amounts = {}
    for name, _, number in (setting.partition("=") for setting in settings or ()):
        try:
            amounts[name.strip()] = float(number or 1)
        except ValueError:
            raise ShapeliftError(f"'{name}={number}' has no number. Write it as {name}=0.5.") from None
    return amounts


def _with_attributes(head: "Head", amounts: dict[str, float]) -> "Head":
    from shapelift import face

    for name, amount in amounts.items():
        head = face.with_attribute(head, name, amount)
    return head


def _controls_in(photo: Path | None, head: "Head", *, gaze: bool) -> dict[str, float]:
    from shapelift import face

    if photo is None:
        return {}
    if not head.model.controls:
        raise ShapeliftError("the fit's model has no named controls to take an expression. Give another fit.")
    controls = face.fit(photo, texture_size=None, options=face.FitOptions(hair=False)).views[0].controls
    return {
        name: weight for name, weight in controls.items() if weight > 0 and (gaze or "eyeLook" not in name)
    }


def _angle(help: str) -> typer.models.OptionInfo:
    return typer.Option(min=-360, max=360, metavar="DEGREES", help=help)


@commands.command(epilog="Example: shapelift face render head.fit.safetensors -o side.png --yaw 40")
def render(
    fit: Annotated[str, typer.Argument(metavar="FIT", help="A fit (.safetensors), or a head's mesh file.")],
    out: options.Output,
    yaw: Annotated[float, _angle("Turn the head to the picture's right.")] = 0,
    pitch: Annotated[float, _angle("Nod it down.")] = 0,
    roll: Annotated[float, _angle("Lean it counter-clockwise.")] = 0,
    light_azimuth: Annotated[float | None, _angle("Move the light to the right of the camera.")] = None,
    light_elevation: Annotated[float | None, _angle("Raise the light above the camera.")] = None,
    ambient: Annotated[
        float | None, typer.Option(min=0, max=10, help="Ambient light. [default: 0.55]")
    ] = None,
    directed: Annotated[
        float | None, typer.Option(min=0, max=10, help="Directed light. [default: 0.6]")
    ] = None,
    expression: Annotated[
        list[str] | None, typer.Option(metavar="NAME=WEIGHT", help="Instead of the photo's: jawOpen=0.4.")
    ] = None,
    neutral: Annotated[bool, typer.Option("--neutral", help="Leave the photo's expression out.")] = False,
    as_photo: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Start from the camera and light of photo N.")
    ] = None,
    bare: Annotated[bool, typer.Option("--bare", help="Draw the shape without its colours.")] = False,
    onto: Annotated[
        Path | None, typer.Option(metavar="PHOTO", help="Put the changed face back into this photo.")
    ] = None,
    expression_from: Annotated[
        Path | None, typer.Option(metavar="PHOTO", help="Take the expression of the face in this photo.")
    ] = None,
    attribute: Attributes = None,
    model: Model = None,
    size: Annotated[
        int | None,
        typer.Option(
            min=16, max=8000, metavar="PIXELS", help="The longer side. [default: 768, or the photo's]"
        ),
    ] = None,
    format: options.Format = None,
    *,
    single: options.Single,
) -> None:
    """Draw a fit in a new pose, expression or light, alone or back in a photo."""
    target = Destination(out, _PICTURE_FORMATS, format).target(Path(fit).stem.removesuffix(".fit"))

    def work(report: Report) -> None:
        from shapelift import face

        if onto and (bare or as_photo):
            raise ShapeliftError("--onto finds the photo's own view. Leave out --bare and --as-photo.")
        head = face.load_head(fit, face.load_model(model) if model else None)
        report.notes += head.notes if not head.views else ()
        if as_photo and as_photo > len(head.views):
            raise ShapeliftError(f"has {len(head.views)} photos, so there is no photo {as_photo}.", fit)
        photo, view = face.as_photo(onto) if onto else None, (as_photo or 1) - 1
        if onto and photo:
            with about(onto):
                head = face.align(head, photo)
            report.notes += head.notes
        controls = _controls_in(expression_from, head, gaze=not onto) | _amounts(expression)
        with about(fit):
            changed = head.with_expression(controls) if neutral or expression or expression_from else head
            changed = _with_attributes(changed, _amounts(attribute))
        given = {
            "azimuth": light_azimuth,
            "elevation": light_elevation,
            "ambient": ambient,
            "directed": directed,
        }
        changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        changes |= {name: (changes[name],) * 3 for name in changes.keys() & {"ambient", "directed"}}
        own_light = head.views[view].light if as_photo or onto else None
        light = replace(own_light or face.Light(), **changes) if changes else own_light
        with report.timing():
            if photo:
                turns = {"yaw": yaw, "pitch": pitch, "roll": roll}
                picture = face.render_onto(
                    head, photo, changed, light=light if changes else None, size=size, **turns
                )
            else:
                camera = head.views[view].camera if as_photo else changed.portrait_camera()
                camera = camera.resized((size or _RENDER_SIZE) / max(camera.size))
                camera = replace(
                    camera, yaw=camera.yaw + yaw, pitch=camera.pitch + pitch, roll=camera.roll + roll
                )
                picture = face.render(changed, camera, light, view=view, bare=bare)
        shapelift.write_image(target.path(), picture)
        report.summary = "{1} by {0} pixels".format(*picture.shape)

    run_single(work, fit, target, single)


@commands.command(epilog="Example: shapelift face sample -n 6 -o heads --preview")
def sample(
    out: options.Output,
    count: Annotated[int, typer.Option("-n", min=1, max=100_000, metavar="K", help="How many heads.")] = 1,
    mean: Annotated[bool, typer.Option("--mean", help="Write the model's mean head.")] = False,
    model: Model = None,
    spread: Annotated[float, typer.Option(min=0, max=10, help="Under 1 gives more ordinary heads.")] = 1.0,
    attribute: Attributes = None,
    texture_size: TextureSize = 1024,
    preview: options.Preview = False,
    seed: options.Seed = 0,
    format: options.Format = None,
    *,
    single: options.Single,
) -> None:
    """Draw random heads from a model."""
    target = Destination(out, _HEAD_FORMATS, format).target("mean" if mean else "head")

    def work(report: Report) -> None:
        from shapelift import face

        loaded, amounts, total = face.load_model(model), _amounts(attribute), 1 if mean else count
        for index in shapelift.track(range(total), "Drawing heads"):
            with report.timing():
                head = face.sample(
                    loaded, seed=[seed, index], spread=0 if mean else spread, texture_size=texture_size
                )
                head = _with_attributes(head, amounts)
            part = index if total > 1 else None
            report.notes += head.save(target.path(part))
            if preview:
                shapelift.write_image(target.preview(part), face.render(head, head.portrait_camera(yaw=20)))
        report.figures = {
            "model": loaded.name,
            "heads": total,
        }
        report.summary = "the mean head" if mean else f"{total} random head{'s' * (total > 1)}"

    run_single(work, None, target, single)
