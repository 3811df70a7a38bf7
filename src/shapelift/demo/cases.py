"""The jobs that the demo shows. Each writes its files to a folder and describes what it did."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from shapelift import draw_mesh, face, mesh, palette, sketch, write_image, write_video
from shapelift.demo import examples

T = TypeVar("T")

_SIZE = 640
_PORTRAIT = np.s_[:256, 96:352]  # the astronaut's head and shoulders
_CLIP_FRAMES, _CLIP_RATE = 16, 12
_SKETCH_SIZE = 330  # small, so that the dimensions stay legible beside it


@dataclass(frozen=True)
class Case:
    title: str
    text: str
    command: str
    """Does the same in the demo's folder."""
    pictures: dict[str, np.ndarray]
    """By caption, from before to after."""
    files: list[str]
    seconds: float


def _timed(work: Callable[[], T]) -> tuple[T, float]:
    """The result and time of a second call: the first pays for imports and compilation."""
    work()
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def remeshing(folder: Path) -> Case:
    examples.creature().save(folder / "creature.stl")
    result, seconds = _timed(lambda: mesh.remesh(folder / "creature.stl"))
    result.save(folder / "creature-remeshed.obj")
    source, colors = result.source.mesh, palette(len(result.base.faces))
    views = {
        f"Input, {len(source.faces):,} loose triangles": (source, None),
        f"Base, {len(result.base.faces)} faces": (result.base, colors),
        f"Result, {len(result.mesh.faces):,} faces": (result.mesh, colors[result.base_faces]),
    }
    return Case(
        "Remesh to subdivision connectivity",
        f"{' '.join(result.notes)} The mean error is {result.error.mean:.3f}% of the diagonal.",
        "shapelift mesh remesh creature.stl -o creature-remeshed.obj",
        {name: draw_mesh(*view, size=_SIZE, edges=True, frame=source) for name, view in views.items()},
        ["creature.stl", "creature-remeshed.obj"],
        seconds,
    )


def segmenting(folder: Path) -> Case:
    from shapelift.demo.segmenter import train_segmenter

    shape = examples.creature()
    shape.save(folder / "creature.stl")
    with tempfile.TemporaryDirectory() as scratch:
        start = time.perf_counter()
        training = train_segmenter(Path(scratch))
        training_seconds = time.perf_counter() - start
    training.model.save(folder / "segmenter.safetensors")
    found, seconds = _timed(lambda: training.model.predict(shape))
    found.save(folder / "creature.labels")
    found.save(folder / "creature.ply")
    return Case(
        "Segment a mesh",
        f"A small SubdivNet learned generated animals in {training_seconds:.0f} s, compilation included, "
        f"and then labelled one that it had not seen: {found.summary}.",
        "shapelift mesh predict segmenter.safetensors creature.stl -o labelled",
        {"Input": draw_mesh(shape, size=_SIZE), "Labels": draw_mesh(shape, found.face_colors, size=_SIZE)},
        ["segmenter.safetensors", "creature.labels", "creature.ply"],
        seconds,
    )


def constraining(folder: Path) -> Case:
    examples.bracket().save(folder / "bracket.dxf")
    drawing = sketch.load(folder / "bracket.dxf")
    result, seconds = _timed(lambda: sketch.constrain(drawing))
    result.save(folder / "bracket.FCStd")
    name, longest = max(result.dimensions.items(), key=lambda item: abs(item[1].value or 0))
    value = 1.5 * (longest.value or 0)
    edited = sketch.solve(result, {name: value})
    edited.sketch.save(folder / "bracket-edited.stl", extrude=4)
    return Case(
        "Constrain a drawing, then edit it",
        f"The DXF file has no constraints. With {len(result.constraints)} of them it is "
        f"{sketch.diagnose(result)}, and one dimension reshapes it.",
        "shapelift sketch constrain bracket.dxf -o bracket.FCStd\n"
        f"shapelift sketch solve bracket.FCStd --set {name}={value:g} --extrude 4 -o bracket-edited.stl",
        {
            "Input": sketch.preview_image(drawing, size=_SKETCH_SIZE),
            "Constrained": sketch.preview_image(result, size=_SKETCH_SIZE),
            f"With {name} = {value:g}": sketch.preview_image(edited.sketch, size=_SKETCH_SIZE),
        },
        ["bracket.dxf", "bracket.FCStd", "bracket-edited.stl"],
        seconds,
    )


def tracing(folder: Path) -> Case:
    photo = sketch.simulate_drawing(examples.bracket(), paper="squared").pixels
    write_image(folder / "napkin.jpg", photo)
    traced, seconds = _timed(lambda: sketch.trace_drawing(folder / "napkin.jpg", width=80))
    traced.sketch.save(folder / "napkin.FCStd")
    return Case(
        "Trace a hand drawing",
        f"A simulated photo of a drawing becomes {len(traced.sketch.primitives)} lines, arcs and circles: "
        f"{sketch.diagnose(traced.sketch)}.",
        "shapelift sketch trace napkin.jpg --width 80 -o napkin.FCStd",
        {"Input": photo, "Traced": traced.preview()},
        ["napkin.jpg", "napkin.FCStd"],
        seconds,
    )


def completing(folder: Path) -> Case:
    whole = examples.bracket()
    half = replace(whole, primitives=whole.primitives[:-2])
    half.save(folder / "unfinished.json")
    results, seconds = _timed(lambda: sketch.complete(half, 2))
    pictures = {"Input": sketch.preview_image(half, size=_SKETCH_SIZE)}
    for index, result in enumerate(results):
        result.save(folder / f"unfinished-{index}.json")
        bare = replace(result, constraints=())
        pictures[f"Suggestion {index + 1}"] = sketch.preview_image(bare, size=_SKETCH_SIZE)
    return Case(
        "Complete a sketch",
        "The primitive model suggests how a sketch might go on. Each suggestion is solved and constrained.",
        "shapelift sketch complete unfinished.json -n 2 -o completed",
        pictures,
        ["unfinished.json", *(f"unfinished-{index}.json" for index in range(len(results)))],
        seconds,
    )


def fitting(folder: Path) -> Case:
    photo = examples.astronaut()
    write_image(folder / "astronaut.png", photo)
    head, seconds = _timed(lambda: face.fit(folder / "astronaut.png"))
    head.save(folder / "head.glb")
    head.save(folder / "head.fit.safetensors")
    front, turned = head.portrait_camera(_SIZE), head.portrait_camera(_SIZE, yaw=35)
    return Case(
        "Fit a 3D head to a photo",
        "The photo is NASA's portrait of Eileen Collins. The GLB file has a texture, and expressions as "
        "morph targets.",
        "shapelift face fit astronaut.png -o head.glb --save-fit",
        {
            "Input": photo,
            "Fitted": face.render(head, front, face.Light()),
            "Turned": face.render(head, turned, face.Light()),
            "Shape": face.render(head, turned, face.Light(), bare=True),
        },
        ["astronaut.png", "head.glb", "head.fit.safetensors"],
        seconds,
    )


def compositing(folder: Path) -> Case:
    photo, head = examples.astronaut(), face.load_head(folder / "head.fit.safetensors")
    wink = head.with_expression({**head.views[0].controls, "eyeBlinkLeft": 1, "eyeSquintLeft": 0})
    calm, seconds = _timed(lambda: face.render_onto(head, photo, head.with_expression({})))
    write_image(folder / "calm.png", calm)
    lamp = replace(head.views[0].light, azimuth=-60, elevation=15)
    pictures = {
        "Input": photo,
        "Without the smile": calm,
        "Winking": face.render_onto(head, photo, wink),
        "Turned and relit": face.render_onto(head, photo, light=lamp, yaw=-10),
    }
    return Case(
        "Change a face in its photo",
        "The photo's own pixels are moved and relit. Only what it does not show is rendered.",
        "shapelift face render head.fit.safetensors --onto astronaut.png --neutral -o calm.png",
        {caption: picture[_PORTRAIT] for caption, picture in pictures.items()},
        ["calm.png"],
        seconds,
    )


def tracking(folder: Path) -> Case:
    head, frames = face.load_head(folder / "head.fit.safetensors"), []
    for phase in np.linspace(0, np.pi, _CLIP_FRAMES):
        controls = {
            "jawOpen": 0.5 * np.sin(2 * phase),
            "eyeBlink": 2 * np.sin(phase) ** 20 - 1,
            "mouthSmile": -np.sin(2 * phase),
        }
        posed = head.with_expression({name: max(weight, 0) for name, weight in controls.items()})
        frames.append(face.render(posed, posed.portrait_camera(_SIZE // 2, yaw=18 * np.sin(phase))))
    write_video(
        folder / "clip.mp4", ((index / _CLIP_RATE, each) for index, each in enumerate(frames)), _CLIP_RATE
    )
    take, seconds = _timed(lambda: face.track(folder / "clip.mp4"))
    take.save(folder / "take.glb")
    take.save(folder / "take.csv")
    take.write_preview(folder / "clip.mp4", folder / "take.preview.mp4")
    pictures = {}
    for index in (4, 7, 11):
        posed = take.head_at(index)
        pictures[f"Frame {index}"] = frames[index]
        pictures[f"Captured {index}"] = face.render(posed, posed.views[0].camera, bare=True)
    return Case(
        "Capture a performance from a video",
        "The clip is a rendered one, so that the demo needs no download. One head is fitted to it, and "
        "then its pose and ARKit's 52 controls to every frame.",
        "shapelift face track clip.mp4 -o take.glb --csv --preview",
        pictures,
        ["clip.mp4", "take.glb", "take.csv", "take.preview.mp4"],
        seconds,
    )
