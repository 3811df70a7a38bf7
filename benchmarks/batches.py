"""Whole batch commands on two processes beside one."""

import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from benchmarks.interfaces import command
from shapelift import mesh, sketch
from shapelift.core.images import write_image
from shapelift.core.mesh_files import write_mesh
from shapelift.demo import examples
from shapelift.demo.segmenter import labelled_shape, train_segmenter


def plate_of_brackets(count):
    brackets = [examples.bracket().scaled(1 + k / 50, (130 * (k % 5), 100 * (k // 5))) for k in range(count)]
    shapes = [shape for bracket in brackets for shape in bracket.primitives]
    return sketch.Sketch(tuple(replace(shape, id=f"s{k}") for k, shape in enumerate(shapes)))


def main():
    print("| Command | Inputs | `--jobs 1` | `--jobs 2` | Ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        train_segmenter(folder)
        write_mesh(folder / "shape.ply", mesh.subdivide(labelled_shape(7)[0]))
        plate_of_brackets(5).save(folder / "plate.dxf")
        write_image(folder / "napkin.jpg", sketch.simulate_drawing(examples.bracket()).pixels)
        write_image(folder / "portrait.jpg", examples.astronaut())
        batches = [
            (["mesh", "remesh"], "shape.ply", 400),
            (["mesh", "predict", folder / "run"], "shape.ply", 100),
            (["sketch", "constrain"], "plate.dxf", 800),
            (["sketch", "trace"], "napkin.jpg", 100),
            (["face", "fit"], "portrait.jpg", 50),
        ]
        for words, name, count in batches:
            inputs = [shutil.copy(folder / name, folder / f"{k}-{name}") for k in range(count)]
            command(*words, inputs[0], "-o", folder / "out")  # compiles
            times = []
            for jobs in (1, 2):
                start = time.perf_counter()
                command(*words, *inputs, "-o", folder / "out", "--jobs", jobs)
                times.append(time.perf_counter() - start)
            one, two = times
            print(
                f"| `{words[0]} {words[1]}` | {count} | {one:.1f} s | {two:.1f} s | {one / two:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
