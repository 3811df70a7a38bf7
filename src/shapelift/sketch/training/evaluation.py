"""`evaluate`: how well constraining, completion and the primitive model do on a set of designed sketches."""

import logging
import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import log_softmax

from shapelift.core.errors import ShapeliftError
from shapelift.core.files import StrPath
from shapelift.core.progress import track
from shapelift.sketch.autoconstrain.pipeline import constrain
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.edits import try_edit
from shapelift.sketch.generation.pipeline import complete
from shapelift.sketch.geometry.primitives import Primitive
from shapelift.sketch.geometry.shapes import shapes_of
from shapelift.sketch.measures import Score, intent_score, primitive_score
from shapelift.sketch.networks.primitive_model import (
    PrimitiveModel,
    batch_of,
    load_primitive_model,
    normalised_drawing,
)
from shapelift.sketch.networks.weights import holds, weights_file
from shapelift.sketch.solver import diagnose
from shapelift.sketch.synthetic.noise import roughened
from shapelift.sketch.training.corpus import read_sketches

MEASURED_SIZES = range(6, 41)
TASKS = ("constrain", "complete", "bits")
_COMPLETION_TOLERANCE = 0.03

log = logging.getLogger("shapelift")


@dataclass
class Constraining:
    """Counts over sketches."""

    intent: Score = field(default_factory=Score)
    sketches: int = 0
    fully_constrained: int = 0
    """With no freedom, redundancy or conflict, by our solver."""
    edits: int = 0
    """Each parameter is made a tenth smaller, and a tenth larger."""
    good_edits: int = 0

    def add(self, drawing: Sketch, design: Sketch, **settings: Any) -> Sketch:
        """Intent is scored on the geometric constraints alone, since formulas can stand in for some."""
        self.intent += intent_score(constrain(drawing, dimensions=False, **settings).constraints, design)
        result = constrain(drawing, **settings)
        state = diagnose(result)
        self.sketches += 1
        self.fully_constrained += state.fully_constrained and not (state.redundant or state.partly_redundant)
        for name, value in result.independent_parameters.items():
            for factor in (0.9, 1.1) if value else ():
                self.edits += 1
                self.good_edits += try_edit(result, {name: value * factor})
        return result

    def figures(self) -> dict[str, float]:
        return {
            "intent_f1": self.intent.f1,
            "intent_precision": self.intent.precision,
            "intent_recall": self.intent.recall,
            "fully_constrained": self.fully_constrained / self.sketches,
            "edits_solved": self.good_edits / self.edits if self.edits else 1.0,
        }


def evaluate(
    data: Iterable[StrPath],
    *,
    tasks: Collection[str] = TASKS,
    limit: int | None = 300,
    method: str = "ranker",
    model: StrPath | None = None,
    seed: int = 0,
    device: str = "auto",
) -> dict[str, float]:
    """Figures for a random `limit` of the distinct sketches of 6 to 40 primitives in these files and folders.

    "constrain" gives the `exact_` and `rough_` figures, "complete" gives `completion_f1` (the mean over
    sketches of the best of five, with the last quarter hidden) and "bits" gives `bits_per_primitive`.
    With `model`, only the tasks that its own networks do are measured.
    """
    if unknown := set(tasks) - set(TASKS):
        raise ShapeliftError(f"there is no task '{min(unknown)}'. Use some of: {', '.join(TASKS)}.")
    if model is not None:
        needs = {"constrain": method, "complete": "primitives", "bits": "primitives"}
        own = [task for task in tasks if holds(model, needs[task])]
        if tasks and not own:
            weights_file(needs[min(tasks)], model)  # raises
        if others := [task for task in tasks if task not in own]:
            log.warning("Left out %s, since %s holds no network for that.", " and ".join(others), model)
        tasks = own
    rng = np.random.default_rng(seed)
    designs: Iterable[Sketch] = (
        each for each in read_sketches(data) if len(each.primitives) in MEASURED_SIZES
    )
    if limit:
        designs = track(_reservoir(designs, limit, rng), "Evaluating")
    settings: dict = {"method": method, "model": model, "seed": seed, "device": device}
    tallies, completions = {"exact": Constraining(), "rough": Constraining()}, []
    count, bits, primitives = 0, 0.0, 0
    for design in designs:
        count += 1
        if "constrain" in tasks:
            tallies["exact"].add(replace(design, constraints=()), design, **settings)
            tallies["rough"].add(roughened(design, rng), design, rough=True, **settings)
        if "complete" in tasks:
            start = first_part(design)
            endings = [each.primitives[len(start.primitives) :] for each in complete(start, **settings)]
            completions += completion_f1(endings, design)
        if "bits" in tasks:
            bits += sketch_bits(load_primitive_model(model, device), design)
            primitives += len(design.primitives)
    if not count:
        raise ShapeliftError("there is no sketch of 6 to 40 primitives to measure on. Give other data.")
    figures: dict[str, float] = {"sketches": count}
    for name, tally in tallies.items() if "constrain" in tasks else ():
        figures |= {f"{name}_{key}": value for key, value in tally.figures().items()}
    figures |= {"completion_f1": float(np.mean(completions))} if completions else {}
    return figures | ({"bits_per_primitive": bits / primitives} if primitives else {})


def first_part(design: Sketch) -> Sketch:
    """Without constraints, and without the last quarter of its primitives."""
    hidden = max(1, round(len(design.primitives) / 4))
    return replace(design, primitives=design.primitives[:-hidden], constraints=())


def completion_f1(endings: Sequence[Sequence[Primitive]], design: Sketch) -> list[float]:
    """The best primitive F1 against what `first_part` hid; nothing if none of that is counted."""
    hidden = design.primitives[len(first_part(design).primitives) :]
    scores = [primitive_score(each, hidden, _COMPLETION_TOLERANCE * design.size) for each in endings]
    return [max(score.f1 for score in scores)] if scores[0].wanted else []


def sketch_bits(model: PrimitiveModel, sketch: Sketch) -> float:
    """The length of the sketch's tokens under the model's code."""
    batch = batch_of([normalised_drawing(shapes_of(sketch.primitives))])
    nats = -log_softmax(model.layers.numpy(model.logits(batch)), 1)
    return float(nats[np.arange(len(nats)), batch.targets].sum()) / math.log(2)


def _reservoir(sketches: Iterable[Sketch], count: int, rng: np.random.Generator) -> list[Sketch]:
    kept: list[Sketch] = []
    for seen, sketch in enumerate(sketches):
        if seen < count:
            kept.append(sketch)
        elif (place := rng.integers(seen + 1)) < count:
            kept[place] = sketch
    return kept
