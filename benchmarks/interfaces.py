"""Each feature through Python, the command line and the app, on a usual input and on ten times that."""

import json
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import httpx
import numpy as np
from PIL import Image

from benchmarks.app import staircase
from harness.app_requests import Requests
from harness.browser import running_app
from shapelift import face, mesh, sketch
from shapelift.core.images import write_image
from shapelift.core.mesh_files import write_mesh
from shapelift.demo import examples
from shapelift.demo.segmenter import labelled_shape, train_segmenter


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


def plate_of_brackets(count):
    brackets = [examples.bracket().scaled(1 + k / 50, (130 * (k % 5), 100 * (k // 5))) for k in range(count)]
    shapes = [shape for bracket in brackets for shape in bracket.primitives]
    return sketch.Sketch(tuple(replace(shape, id=f"s{k}") for k, shape in enumerate(shapes)))


def cases(folder, app, run, large):
    """Yields the feature, its input in words, and how to do it in Python, by command and in the app."""
    shape = mesh.subdivide(labelled_shape(7)[0], 6 if large else 2)
    write_mesh(stl := folder / "shape.stl", shape)
    faces = f"{len(shape.faces):,} faces"
    yield (
        "mesh remesh",
        faces,
        lambda: mesh.remesh(stl).save(folder / "out.obj"),
        (stl, "-o", folder / "out.obj"),
        lambda: app.remesh(stl),
    )
    yield (
        "mesh predict",
        faces,
        lambda: mesh.predict(run, stl).save(folder / "out.labels"),
        (run, stl, "-o", folder / "out"),
        lambda: app.predict(run, stl),
    )

    chain = staircase(500 if large else 50)
    chain.save(stairs := folder / "stairs.json")
    yield (
        "sketch solve",
        f"{len(chain.primitives):,} lines",
        lambda: sketch.solve(sketch.load(stairs)).sketch.save(folder / "out.json"),
        (stairs, "-o", folder / "out.json"),
        lambda: app.ask("sketch/edit", sketch=json.loads(stairs.read_text())),
    )
    plate = plate_of_brackets(20 if large else 2)
    plate.save(dxf := folder / "plate.dxf")
    yield (
        "sketch constrain",
        f"{len(plate.primitives)} primitives",
        lambda: sketch.constrain(dxf).save(folder / "out.json"),
        (dxf, "-o", folder / "out.json"),
        lambda: app.run("sketch/constrain", sketch=plate.to_dict(), rough=False),
    )
    yield (
        "sketch complete",
        f"{len(plate.primitives)} primitives",
        lambda: sketch.complete(dxf, 4),
        (dxf, "-n", 4, "-o", folder / "out"),
        lambda: app.run("sketch/complete", sketch=plate.to_dict()),
    )

    def photo(name, pixels):
        side = 3200 if large else 1000
        height = side * len(pixels) // pixels.shape[1]
        write_image(folder / name, np.array(Image.fromarray(pixels).resize((side, height))))
        return folder / name, f"{side * height / 1e6:.1f} megapixels"

    napkin, size = photo("napkin.jpg", sketch.simulate_drawing(examples.bracket(), seed=7).pixels)
    yield (
        "sketch trace",
        size,
        lambda: sketch.trace(napkin, 80).save(folder / "out.json"),
        (napkin, "--width", 80, "-o", folder / "out.json"),
        lambda: app.trace(napkin, width="80"),
    )
    portrait, size = photo("portrait.jpg", examples.astronaut())
    yield (
        "face fit",
        size,
        lambda: face.fit(portrait).save(folder / "out.glb"),
        (portrait, "-o", folder / "out.glb"),
        lambda: app.fit(portrait),
    )


def main():
    print(f"shapelift --help: {seconds(lambda: command('--help')):.2f} s (target 0.3 s)\n")
    print("| Feature | Input | Python | Command | App |\n|---|---|---|---|---|")
    with (
        tempfile.TemporaryDirectory() as scratch,
        running_app() as (_, address),
        httpx.Client(base_url=address, trust_env=False, timeout=600) as client,
    ):
        folder = Path(scratch)
        train_segmenter(folder).model.save(run := folder / "segmenter.safetensors")
        for large in (False, True):
            for name, size, in_python, arguments, in_app in cases(folder, Requests(client), run, large):
                times = map(seconds, (in_python, partial(command, *name.split(), *arguments), in_app))
                print(
                    f"| `{name}` | {size} | {' | '.join(f'{each * 1000:,.0f} ms' for each in times)} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
