"""Tracing real pages: python -m benchmarks.tracing_pages [--part tuned|held-out|all|speed]."""

import argparse
import resource
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from corpora.pages import LabelledPage, LabelledView, real_pages
from shapelift import ShapeliftError, read_image
from shapelift.sketch import Page, Sketch, Tracing, prepare_tracing, read_page, trace_drawing
from shapelift.sketch.geometry.primitives import Primitive
from shapelift.sketch.measures import Score, primitive_score

TOLERANCE = 0.05
"""Of a view's longer side."""
Figures = dict[str, list[float]]


def attempt(page: Page, **options: bool) -> Tracing | None:
    try:
        return trace_drawing(page, **options)  # type: ignore[arg-type]
    except ShapeliftError:
        return None


def view_f1(traced: Iterable[Primitive], view: LabelledView) -> float:
    size = Sketch(tuple(view.primitives)).size
    return primitive_score(traced, view.primitives, TOLERANCE * size).f1


def is_in(view: LabelledView, x: float, y: float) -> bool:
    return view.box[0] <= x <= view.box[2] and view.box[1] <= y <= view.box[3]


def cut_out(page: LabelledPage, view: LabelledView, figures: Figures) -> None:
    left, top, right, bottom = view.box
    cut = read_page(read_image(page.path).pixels[top:bottom, left:right])
    shape = attempt(cut, ignore_sizes=True)
    placed = shape.sketch.scaled(1, (left, page.height - bottom)).primitives if shape else ()
    figures[f"{page.kind}: cut out"].append(view_f1(placed, view))
    sized = attempt(cut)
    sizes = sized.sizes if sized else ()
    if view.sizes:
        right_ones = (Counter(each.value for each in sizes) & Counter(view.sizes)).total()
        figures[f"{page.kind}: sizes read"].append(
            Score(right_ones, len(sizes), right_ones, len(view.sizes)).f1
        )
    figures["applied sizes that are right"] += [each.value in view.sizes for each in sizes if each.applied]
    if view.extent:
        part = Sketch(
            tuple(each for each in sized.sketch.primitives if not each.construction) if sized else ()
        )
        extent = np.subtract(part.bounds[2:], part.bounds[:2])
        figures["views at true size"].append(
            bool(sized and sized.sketch.units == "mm" and np.allclose(extent, view.extent, 0.01))
        )


def on_the_page(page: LabelledPage, figures: Figures) -> None:
    start = time.process_time()
    seen = read_page(page.path)
    attempt(seen)
    figures["CPU seconds for a page"].append(time.process_time() - start)
    tracing = attempt(seen, ignore_sizes=True)
    middles = {
        each: each.center if each.type == "circle" else each.along(0.5)  # type: ignore[union-attr]
        for each in (tracing.sketch.primitives if tracing else ())
    }
    for view in page.views:
        inside = [each for each, (x, y) in middles.items() if is_in(view, x, page.height - y)]
        figures[f"{page.kind}: on the page"].append(view_f1(inside, view))


def crosshatch(pitch: int) -> Image.Image:
    """A plate of 12 megapixels, with diagonal lines both ways `pitch` pixels apart."""
    plate = Image.new("L", (3200, 2200), 245)
    pen = ImageDraw.Draw(plate)
    for x in range(-2200, 3200, pitch):
        pen.line([(x, 0), (x + 2200, 2200)], 40, 5)
        pen.line([(x, 2200), (x + 2200, 0)], 40, 5)
    return ImageOps.expand(ImageOps.expand(plate, 12, 20), 388, 245)


def large_pictures() -> Iterator[tuple[str, Image.Image]]:
    for pitch in (40, 100):
        yield f"crosshatch {pitch}", crosshatch(pitch)
    for page in real_pages():
        if not page.held_out:
            image = Image.fromarray(read_image(page.path).pixels)
            yield page.path.stem, ImageOps.scale(image, (12e6 / image.width / image.height) ** 0.5)


def speed() -> None:
    print("CPU seconds from a 12-megapixel JPEG to the sketch, and its primitives")
    prepare_tracing()
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, image in large_pictures():
            image.save(path := Path(folder, "page.jpg"), quality=90)
            start, outcome = time.process_time(), "refused"
            with suppress(ShapeliftError):
                outcome = str(len(trace_drawing(path).sketch.primitives))
            seconds[name] = time.process_time() - start
            print(f"  {name:16}{seconds[name]:6.1f}{outcome:>9}", flush=True)
    pages = np.array([each for name, each in seconds.items() if "crosshatch" not in name])
    print(f"Real pages: median {np.median(pages):.1f}, {(pages <= 3).sum()} of {len(pages)} within 3 s")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=("tuned", "held-out", "all", "speed"), default="all")
    part = parser.parse_args().part
    if part == "speed":
        return speed()
    for name in ("tuned", "held-out") if part == "all" else (part,):
        figures: Figures = defaultdict(list)
        for page in real_pages():
            if page.held_out == (name == "held-out"):
                on_the_page(page, figures)
                for view in page.views:
                    cut_out(page, view, figures)
        print(f"{name} pages: mean, worst and count")
        for measure, values in sorted(figures.items()):
            worst = max(values) if "seconds" in measure else min(values)
            print(f"  {measure:30}{np.mean(values):7.3f}{worst:7.2f}{len(values):5}", flush=True)


if __name__ == "__main__":
    main()
