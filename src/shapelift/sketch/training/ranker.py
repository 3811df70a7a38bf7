"""The ranker as a torch module, and the examples that it learns from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from shapelift.core.inference import Array
from shapelift.core.muon import muon
from shapelift.core.trainable import Trainable
from shapelift.core.training import Optimizers, Schedule
from shapelift.sketch.autoconstrain.candidate_set import EXACT, ROUGH, find_candidates
from shapelift.sketch.autoconstrain.features import (
    CANDIDATE_FEATURES,
    ELEMENT_FEATURES,
    KIND_FEATURES,
    Graph,
    graph_of,
)
from shapelift.sketch.autoconstrain.ranker import SCOPES, forward
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.measures import geometric, implied
from shapelift.sketch.synthetic.noise import ARC_MODES, roughened

_ROUGH_COPIES = 8
_COARSEST = 3.0
"""Half of the rough copies have up to this many times the usual noise, which teaches about small details."""


@dataclass(frozen=True, eq=False)
class Example:
    graph: Graph
    labels: np.ndarray
    """(C, 2) as in `Ranking`."""
    weights: np.ndarray
    """(C,) lower for kinds with many candidates, of which few would be needed."""

    def __len__(self) -> int:
        return len(self.labels)


def examples_of(design: Sketch, real: bool, rng: np.random.Generator) -> Iterator[Example]:
    """The sketch as it is, and as it might have been drawn."""
    stated, types = geometric(design.constraints), {each.type for each in design.constraints}
    sized = any(type.startswith("distance") for type in types)
    # Where geometry is fixed, or the reader had to leave something out, what was not said may yet be meant.
    finished = sized and "fix" not in types and not any("Left out" in note for note in design.notes)
    roughness = [False] * 2 + [True] * _ROUGH_COPIES if sized else [not real or rng.random() < 0.6]
    for rough in roughness if stated else []:
        noise = ROUGH * max(1, _COARSEST ** rng.uniform(-1, 1)) if rough else EXACT
        drawn = _roughened(design, rng, noise) if rough else replace(design, constraints=())
        if rng.random() < 0.2:  # drawings from other programs keep no design order
            drawn = replace(drawn, primitives=tuple(rng.permutation(np.array(drawn.primitives))))
        found = find_candidates(drawn, noise * drawn.size)
        if len(found.relations):
            true, meant = implied(design, stated, found.constraints)
            kind = found.relations.types * 2 + (found.relations.refs[:, 1] < 0)
            weights = (1 + np.bincount(kind)[kind] / len(design.primitives)) ** -1.0
            yield Example(
                graph_of(found, finished), np.column_stack([meant, true]), weights.astype(np.float32)
            )


def _roughened(design: Sketch, rng: np.random.Generator, noise: float) -> Sketch:
    """Mostly rough all over; but also nearly exact, with a few faults, or with its corners closed."""
    arcs, style = str(rng.choice(ARC_MODES)), rng.random()
    amount = noise * (1.0 if style < 0.75 else 10 ** rng.uniform(-1.5, 0))
    share = rng.uniform(0, 0.3) if 0.6 < style < 0.68 else 1.0
    return roughened(design, rng, amount, arcs=arcs, share=share, joined=0.68 < style < 0.82)


def weight_shapes(width: int, layers: int, features: int) -> dict[str, tuple[int, ...]]:
    shapes = {"candidates": (features, width), "bias": (width,), "out": (width, 1)}
    shapes |= {"elements": (ELEMENT_FEATURES, width), "refs": (width, width), "owners": (width, width)}
    shapes |= {"habit_kind": (KIND_FEATURES, width), "habit_candidates": (features, width)}
    shapes |= {f"habit_{scope}": (ELEMENT_FEATURES, width) for scope in SCOPES[:2]} | {
        "habit_out": (width, 1)
    }
    for layer in range(layers):
        shapes |= {f"{layer}_own": (width, width), f"{layer}_bias": (width,), f"{layer}_out": (width, width)}
        for scope in SCOPES:
            shapes |= {
                f"{layer}_to_{scope}": (width, width // 2),
                f"{layer}_from_{scope}": (width // 2, width),
            }
    return shapes


class RankerModel(Trainable):
    """Its weights are made beforehand, at a scale that suits each, and in the order that stored runs have."""

    def __init__(self, width: int, layers: int, features: int = CANDIDATE_FEATURES) -> None:
        super().__init__(forward)
        self.size, self.features = (width, layers), features
        self.weights = nn.ParameterDict(
            {
                name: torch.randn(shape) * (0.7 * shape[0] ** -0.5 if len(shape) > 1 else 0)
                for name, shape in weight_shapes(width, layers, features).items()
            }
        )
        self.train()

    def table(self, name: str, *shape: int) -> Tensor:
        return self.weights[name]

    def forward(self, examples: Sequence[Example] = ()) -> Tensor:
        """The weighted binary cross-entropy.

        In validation it is that of truth alone: a few authors' habits must not choose the checkpoint.
        """
        if not examples:
            return torch.zeros(())

        def joined(arrays: Sequence[np.ndarray]) -> Array:
            return torch.from_numpy(np.concatenate(arrays)).to(self.weights["out"].device)

        graphs = [each.graph for each in examples]
        firsts = np.cumsum([0] + [len(each.elements) for each in graphs[:-1]])
        batch = Graph(
            joined([each.elements for each in graphs]),
            joined([each.candidates[:, : self.features] for each in graphs]),
            joined([each.refs + first for each, first in zip(graphs, firsts, strict=True)]),
            joined([each.owners + first for each, first in zip(graphs, firsts, strict=True)]),
            joined([each.sketches + number for number, each in enumerate(graphs)]),
        )
        labels, weights = (
            joined([each.labels for each in examples]),
            joined([each.weights for each in examples]),
        )
        logits = torch.stack(forward(self, batch, *self.size), dim=1)
        losses = functional.binary_cross_entropy_with_logits(logits.float(), labels.float(), reduction="none")
        return ((losses[:, 0] * labels[:, 1] * self.training + losses[:, 1]) * weights).sum() / weights.sum()


def optimizers(model: nn.Module, schedule: Schedule) -> Optimizers:
    """Muon for the graph network's matrices."""
    inner = (each for name, each in model.named_parameters() if "habit" not in name and name != "weights.out")
    return muon(model, schedule, [each for each in inner if each.ndim == 2])
