"""Each feature through Python, the command line and the app, on a small and a large real input.

`python -m benchmarks.interfaces [mesh|sketch|face]...`. Times are seconds by the clock.
"""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import httpx
import numpy as np
from PIL import Image

from corpora.layout import DATA, unpacked
from harness.app_requests import Requests
from harness.browser import running_app
from shapelift import face, mesh, read_image, sketch, write_image
from shapelift.demo.segmenter import train_segmenter

_UNCHANGED = {"view": 0, "controls": {}, "shape": {}, "attributes": {}}


def seconds(work):
    """The better of two runs, so that neither compilation nor a cold disk counts."""
    times = []
    for _ in range(2):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def command(*arguments):
    subprocess.run([sys.executable, "-m", "shapelift", *map(str, arguments)], check=True, capture_output=True)


def enlarged(path, folder):
    """The photo at a phone's 12 megapixels, which few public files have."""
    image = Image.fromarray(read_image(path).pixels)
    size = np.array(image.size) * (12e6 / np.prod(image.size)) ** 0.5
    image.resize(size.astype(int).tolist()).save(large := folder / f"large-{path.stem}.jpg", quality=92)
    return large


def megapixels(path):
    return f"{np.prod(read_image(path).full_size) / 1e6:.1f} megapixels"


# Each case yields its name, its input in words, and how to do it in Python, by command and in the app.


def mesh_cases(folder, app):
    wild, hard = unpacked("mesh/wild") / "wild", unpacked("mesh/hard") / "hard"

    def remesh(path, out, *flags):
        options = dict.fromkeys(flags, True)
        return (
            " ".join(["mesh remesh", *(f"--{flag}" for flag in flags)]),
            f"{len(mesh.load(path).faces):,} faces" + ", textured" * (out.suffix == ".glb"),
            lambda: mesh.remesh(path, **options).save(out),
            (path, "-o", out),
            lambda: app.remesh(path, **options),
        )

    for path in (wild / "spot.obj", hard / "mc_whitematter.ply"):
        yield remesh(path, folder / "out.obj")
    yield remesh(hard / "CesiumMan.glb", folder / "out.glb")
    for path in (hard / "mn_bathtub4.off", wild / "2CylinderEngine.glb"):
        yield remesh(path, folder / "out.obj", "wrap")
    train_segmenter(folder).model.save(run := folder / "segmenter.safetensors")
    for path in (wild / "spot.obj", hard / "mc_whitematter.ply"):
        yield (
            "mesh predict",
            f"{len(mesh.load(path).faces):,} faces",
            lambda path=path: mesh.predict(run, path).save(folder / "out.labels"),
            (run, path, "-o", folder / "out"),
            partial(app.predict, run, path),
        )


def part_cases(folder, app, path):
    size, saved = f"{len(sketch.load(path).primitives):,} curves", folder / "constrained.json"
    yield (
        "sketch convert --extrude 3",
        size,
        lambda: sketch.save(sketch.load(path), folder / "out.step", extrude=3),
        (path, "-o", folder / "out.step"),
        lambda: app.run("sketch/export", sketch=app.sketch(path), name="out", format="step", extrude="3"),
    )
    yield (
        "sketch constrain",
        size,
        lambda: sketch.constrain(path).save(folder / "out.json"),
        (path, "-o", folder / "out.json"),
        lambda: app.run("sketch/constrain", sketch=app.sketch(path), rough=False),
    )
    (part := sketch.constrain(path)).save(saved)
    name, held = next(iter(part.independent_parameters)), part.to_dict()
    yield (
        "sketch solve",
        size,
        lambda: sketch.solve(sketch.load(saved), {name: "+0.5"}).sketch.save(folder / "out.json"),
        (saved, "--set", f"{name}=+0.5", "-o", folder / "out.json"),
        lambda: app.ask("sketch/set", sketch=held, name=name, value="+0.5"),
    )
    yield (
        "sketch complete",
        size,
        lambda: sketch.complete(path, 4),
        (path, "-n", 4, "-o", folder / "out"),
        lambda: app.run("sketch/complete", sketch=app.sketch(path)),
    )


def sketch_cases(folder, app):
    parts = unpacked("sketch/real_parts") / "real_parts"
    for name in ("nema.svg", "plates.dxf"):
        yield from part_cases(folder, app, parts / name)
    page = unpacked("sketch/real_drawings") / "real_drawings" / "hand01.jpg"
    for path in (page, enlarged(page, folder)):
        yield (
            "sketch trace",
            megapixels(path),
            lambda path=path: sketch.trace(path).save(folder / "out.json"),
            (path, "-o", folder / "out.json"),
            partial(app.trace, path),
        )


def photo_cases(folder, app, path):
    yield (
        "face fit",
        megapixels(path),
        lambda: face.fit(path).save(folder / "out.glb"),
        (path, "-o", folder / "out.glb"),
        lambda: app.fit(path),
    )
    face.fit(path).save(fit := folder / "fit.safetensors")
    key = app.run("face/fit", photos=app.run("face/open", keys=[app.upload(path)])["photos"])["key"]
    edit = _UNCHANGED | {"key": key, "controls": {"jawOpen": 0.3}, "name": "out.jpg"}

    def onto():
        head = face.load_head(fit)
        write_image(folder / "out.jpg", face.render_onto(head, path, head.with_expression({"jawOpen": 0.3})))

    yield (
        "face render --onto",
        megapixels(path),
        onto,
        (path, fit, "--expression", "jawOpen=0.3", "-o", folder / "out.jpg"),
        lambda: app.run("face/export-picture", **edit),
    )


def face_cases(folder, app):
    portrait = DATA / "face" / "test_photos" / "debruine_zoom_60cm.jpg"
    for path in (portrait, enlarged(portrait, folder)):
        yield from photo_cases(folder, app, path)
    for name, size in (("grid_bbaf2n.mpg", "3 s"), ("pexels_3063838.mp4", "20 s")):
        path = DATA / "face" / "videos" / name
        yield (
            "face track",
            size,
            lambda path=path: face.track(path).save(folder / "out.glb"),
            (path, "-o", folder / "out.glb"),
            partial(app.track, path),
        )


def main(words):
    print(f"shapelift --help: {seconds(lambda: command('--help')):.2f} s\n")
    print("| Feature | Input | Python | Command | App |\n|---|---|---|---|---|")
    parts = {"mesh": mesh_cases, "sketch": sketch_cases, "face": face_cases}
    with (
        tempfile.TemporaryDirectory() as scratch,
        running_app() as (_, address),
        httpx.Client(base_url=address, trust_env=False, timeout=600) as client,
    ):
        for part in words or parts:
            for name, size, in_python, arguments, in_app in parts[part](Path(scratch), Requests(client)):
                times = map(seconds, (in_python, partial(command, *name.split(), *arguments), in_app))
                print(f"| `{name}` | {size} | {' | '.join(f'{each:.2f}' for each in times)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
