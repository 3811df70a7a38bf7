"""Inputs for the tracing benchmarks, among them a hand that no training run has seen."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import signal

from corpora.layout import unpacked
from shapelift import ShapeliftError
from shapelift.sketch import Circle, Line, Sketch, trace
from shapelift.sketch.geometry.polylines import box_of, polyline_of, resampled, xy
from shapelift.sketch.geometry.rasterization import inked
from shapelift.sketch.synthetic.drawings import SimulatedDrawing, laid_out, upside_down
from shapelift.sketch.synthetic.paper import photographed
from shapelift.sketch.training.corpus import read_sketches
from shapelift.sketch.training.drawing_corpus import curves_of

SMALLEST_DRAWN = 0.03
"""Of the part: nobody draws a shorter curve by hand, and the tolerance is wider than that."""


def shape_users(test: bool) -> list[Path]:
    """Every third user of Hand-drawn Shapes is kept for tests."""
    users = sorted((unpacked("sketch/hand_drawn_shapes") / "data").iterdir())
    return [user for rank, user in enumerate(users) if (rank % 3 == 0) == test]


def diagrams() -> dict[Path, Sketch]:
    folder = unpacked("sketch/hand_drawn_diagrams") / "hand_drawn_diagrams"

    def primitive(number: int, entry: dict) -> Line | Circle:
        if entry["type"] == "line":
            return Line(f"l{number}", tuple(entry["start"]), tuple(entry["end"]))
        return Circle(f"c{number}", tuple(entry["center"]), entry["radius"])

    truth = json.loads((folder / "truth.json").read_text())
    return {
        folder / name: Sketch(tuple(primitive(*each) for each in enumerate(entries)))
        for name, entries in truth.items()
    }


def traced(picture: Path | np.ndarray, method: str) -> Sketch:
    try:
        return trace(picture, method=method, ignore_sizes=True)
    except ShapeliftError:
        return Sketch()


def is_polygon(sketch: Sketch, sides: int) -> bool:
    lines = [each for each in sketch.primitives if each.type == "line"]
    corners = Counter(tuple(np.round(point, 4)) for line in lines for point in (line.start, line.end))
    return len(sketch.primitives) == len(lines) == sides and set(corners.values()) == {2}


def parts_in(sketches: list[Sketch], count: int, *, curved: bool, drawable: bool = True) -> list[Sketch]:
    """A seeded sample of those with 4 to 24 curves; `curved` ones have an arc or a circle."""
    parts = [each for each in map(curves_of, sketches) if 4 <= len(each.primitives) <= 24]
    if curved:
        parts = [part for part in parts if any(each.type != "line" for each in part.primitives)]
    if drawable:
        parts = [
            part
            for part in parts
            if min(each.length for each in part.primitives) > SMALLEST_DRAWN * part.size
        ]
    return [parts[number] for number in np.random.default_rng(0).permutation(len(parts))[:count]]


def held_out_sketches() -> list[Sketch]:
    return list(read_sketches([unpacked("sketch/freecad_sharealike")]))


def unseen_drawing(sketch: Sketch, seed: int, annotated: bool = False, size: int = 1000) -> SimulatedDrawing:
    """By a pen on a damped spring, which chases a shaky target: it lags, rings after corners and drifts.

    Its sizes are in print, and are laid out by other code than the simulator's.
    """
    rng = np.random.default_rng([seed, 7])
    truth, shape = laid_out(sketch, size, 0.58 if annotated else 0.78)
    curves = [polyline_of(each, 1) for each in upside_down(truth, shape[0])]
    strokes = [_chased(curve, truth.size, rng) for curve in curves]
    cover = inked(strokes, shape, rng.uniform(2, 4.5))
    if annotated:
        cover = np.maximum(cover, _printed_sizes(*box_of(curves), shape, rng))
    return SimulatedDrawing(photographed(cover, "shaded", False, rng), truth)


def _chased(curve: np.ndarray, size: float, rng: np.random.Generator) -> np.ndarray:
    def jitter(count: int) -> np.ndarray:
        return rng.normal(size=count) + 1j * rng.normal(size=count)

    target = resampled(curve, 2)
    count, scale = len(target), min(1.0, 3 * len(curve) / size)
    rate, damping = rng.uniform(40, 90) / size, rng.uniform(0.25, 0.7)
    spring = [1, -2 * np.exp(-damping * rate) * np.cos(rate), np.exp(-2 * damping * rate)]
    ringing = signal.lfilter([1], spring, jitter(count + 200))[200:]
    walk = jitter(count).cumsum()
    walk -= np.linspace(walk[0], walk[-1], count)
    aim = np.linspace(*(0.0035 * size * scale * jitter(2)), count)
    shake = ringing / ringing.std() * 0.0016 * size * scale if count > 10 else 0
    return target + aim + shake + walk * 0.00035 * size


def _printed_sizes(
    low: complex, high: complex, shape: tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    size = max((high - low).real, (high - low).imag)
    gap, offset, barb = rng.choice([0, 0.015]) * size, rng.uniform(0.08, 0.14) * size, 0.03 * size
    lines, solids, labels = [], [], []
    for start, way in ((complex(low.real, high.imag), 1j), (complex(high.real, low.imag), 1)):
        along = (high - start) / (abs(high - start) + 1e-9)
        if abs(high - start) > 3 * barb:
            lines.append(np.array([start, high]) + way * offset)
            for foot, back in ((start, along), (high, -along)):
                lines.append(foot + way * np.array([gap, offset + 0.025 * size]))
                solids.append(foot + way * offset + back * barb * np.array([0, 1 + 0.35j, 1 - 0.35j]))
            labels.append(((start + high) / 2 + way * (offset + 0.02 * size), "lm" if way == 1 else "mt"))
    image = Image.fromarray(inked([resampled(each, 1) for each in lines], shape, 2, solids))
    font = ImageFont.load_default(round(size * rng.uniform(0.05, 0.09)))
    for at, anchor in labels:
        ImageDraw.Draw(image).text(xy(np.array(at)).tolist(), str(rng.integers(5, 200)), 255, font, anchor)
    return np.asarray(image)
