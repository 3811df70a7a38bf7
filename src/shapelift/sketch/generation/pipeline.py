"""`sample` and `complete`: the primitive model draws, and `constrain`'s machinery makes the result exact."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np
from scipy.spatial import KDTree

from shapelift.core import pictures
from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath
from shapelift.core.limits import check_limit
from shapelift.core.progress import track
from shapelift.sketch.autoconstrain.pipeline import MAX_PRIMITIVES, Inference, solved_start
from shapelift.sketch.autoconstrain.roughness import exact_noise
from shapelift.sketch.document.approximation import as_lines_and_arcs
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.export.previews import preview_image
from shapelift.sketch.formats.loading import load
from shapelift.sketch.generation.extrapolation import structural_endings, without_stray_holes
from shapelift.sketch.generation.reranking import best_continuations, best_samples
from shapelift.sketch.geometry.primitives import FreeCurve, Primitive
from shapelift.sketch.geometry.shapes import primitives_of, shapes_of, transformed
from shapelift.sketch.measures import shapes_match
from shapelift.sketch.networks.primitive_model import PrimitiveModel, load_primitive_model
from shapelift.sketch.networks.tokens import BINS_PER_UNIT
from shapelift.sketch.networks.weights import runs_for
from shapelift.sketch.solver import diagnose, without_collection

SAMPLE_SIZE_MM = 100
_NOISE = 0.5 / BINS_PER_UNIT
"""Half a bin, as a share of the size."""
_MOST_STRUCTURAL, _TELLING = 2, 5
_NEIGHBOURS = 150  # with an ending, about as large a drawing as `constrain` ranks
_MOST_SAMPLES, _MOST_COMPLETIONS = 100_000, 100


def sample(
    count: int = 8,
    *,
    seed: int = 0,
    method: str = "ranker",
    model: StrPath | None = None,
    device: str = "auto",
) -> list[Sketch]:
    """New sketches about 100 mm across, solved and fully constrained, best first.

    `method` is that of `constrain`, and `model` a training run's folder. The network that draws uses a GPU
    only if `device` names one.
    """
    _check_count(count, _MOST_SAMPLES)
    inference, network = _models(method, model, seed, device)
    drawn = best_samples(network, count, seed)
    sketches = (
        Sketch(tuple(primitives_of(transformed(shapes, SAMPLE_SIZE_MM))))
        for shapes in track(drawn, "Sampling")
    )
    return [inference.designed(inference.related(each, _NOISE * SAMPLE_SIZE_MM), 0) for each in sketches]


@without_collection()
def complete(
    sketch: Sketch | StrPath,
    count: int = 5,
    *,
    seed: int = 0,
    method: str = "ranker",
    model: StrPath | None = None,
    device: str = "auto",
) -> list[Sketch]:
    """Different ways to finish a sketch, solved and fully constrained, best first.

    The sketch's primitives stay exactly where they are, and the new ones follow them. Its mirror image and
    its patterns continued are offered beside the network's endings. Fewer than `count` come back only if
    no other usable ending was drawn.
    """
    _check_count(count, _MOST_COMPLETIONS)
    inference, network = _models(method, model, seed, device)
    given = sketch if isinstance(sketch, Sketch) else load(sketch)
    check_limit(len(given.primitives), MAX_PRIMITIVES, "primitives", "Complete the drawing in parts.")
    start = solved_start(given)
    ids = {each.id for each in start.primitives}
    drawn, size = best_continuations(network, shapes_of(as_lines_and_arcs(start).primitives), count, seed)
    learned = (without_stray_holes(start, primitives_of(shapes, ids)) for shapes in drawn)
    exact = structural_endings(start)[: min(_MOST_STRUCTURAL, (count + 1) // 2)]
    # A few lines say little about symmetry, and the network knows better how such a drawing goes on.
    first = 0 if len(start.primitives) >= _TELLING else 1
    endings: list[list[Primitive]] = []
    for ending in chain(islice(learned, first), exact, learned):
        if ending and not any(_is_same(ending, each, size) for each in endings):
            endings.append(ending)
        if len(endings) == count:
            break
    results = []
    for ending in track(endings or [[]], "Completing"):
        noise = exact_noise(start.adding(*ending)) if ending in exact else _NOISE * size
        result = inference.designed(
            _attached(inference, start, ending, noise), len(start.constraints), snaps=False
        )
        # The last solve moves what was given by rounding alone.
        results.append(replace(result, primitives=start.primitives + result.primitives[len(ids) :]))
    return results


def _attached(inference: Inference, start: Sketch, ending: Sequence[Primitive], noise: float) -> Sketch:
    """`start` with the ending, tidied to meet it. Of a large sketch, only the nearest curves have a say."""
    if len(start.primitives) <= _NEIGHBOURS or not ending:
        return inference.related(start.adding(*ending), noise, {each.id for each in start.primitives})
    new, old = (np.array([each.sample(3) for each in group]) for group in (ending, start.primitives))
    gaps = KDTree(new.reshape(-1, 2)).query(old)[0].min(axis=1)
    near = tuple(start.primitives[at] for at in np.sort(gaps.argsort()[:_NEIGHBOURS]))
    tidy = inference.related(Sketch((*near, *ending), units=start.units), noise, {each.id for each in near})
    return start.adding(*tidy.primitives[len(near) :], *tidy.constraints)


def _is_same(first: Sequence[Primitive], second: Sequence[Primitive], size: float) -> bool:
    if len(first) != len(second) or any(isinstance(each, FreeCurve) for each in (*first, *second)):
        return False
    return bool(shapes_match(shapes_of(first), shapes_of(second), 2 * _NOISE * size).any(1).all())


def _models(method: str, run: StrPath | None, seed: int, device: str) -> tuple[Inference, PrimitiveModel]:
    """A run may hold the network that draws, the one that constrains, or both."""
    inference = Inference(method=method, seed=seed, device=device)
    drawing, ranking = runs_for(("primitives", method), run) if method != "rules" else (run, None)
    return replace(inference, model=ranking), load_primitive_model(drawing, device)


def contact_sheet(sketches: Sequence[Sketch], given: int = 0, size: int = 280) -> np.ndarray:
    """(H, W, 3) uint8: the sketches in a numbered grid. Primitives after the first `given` are blue."""

    def picture(sketch: Sketch) -> np.ndarray:
        new = tuple(each.id for each in sketch.primitives[given:])
        return preview_image(
            sketch, replace(diagnose(sketch), free=new if given else ()), size=size, marks=False
        )

    return pictures.contact_sheet(
        [picture(each) for each in sketches], [str(at) for at in range(len(sketches))]
    )


def _check_count(count: int, most: int) -> None:
    if not 1 <= count <= most:
        raise ShapeliftError(f"cannot make {count:,} sketches. Ask for 1 to {most:,}.")
