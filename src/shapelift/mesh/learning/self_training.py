"""Self-training: a model labels what the user has not, and says where it most needs help."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from shapelift.core.progress import track
from shapelift.mesh.learning.cache import Prepared, read_example
from shapelift.mesh.learning.model import Model
from shapelift.mesh.learning.prediction import Prediction
from shapelift.mesh.learning.preparation import Datasets
from shapelift.mesh.learning.propagation import margins
from shapelift.mesh.learning.suggestions import Suggestion
from shapelift.mesh.learning.survey import some
from shapelift.mesh.learning.transfer import carry_labels

_WORTH_A_ROUND = 0.2  # meshes that would gain labels, for each that has them
_SURE_OF_A_CLASS = 0.8
_SUGGESTIONS, _MOST_PAINTED_ASKED = 10, 50


def is_worthwhile(datasets: Datasets) -> bool:
    """Whether enough is unlabelled, once the dabs have spread, for a second round to pay."""
    train = datasets.train
    bare = len(datasets.unlabelled) + sum(
        each.is_partial and not train.spreads(each) for each in train.prepared
    )
    return not datasets.scale and bare >= _WORTH_A_ROUND * len(train.prepared)


def pseudo_labelled(model: Model, datasets: Datasets) -> list[Prepared]:
    """The training meshes and the unlabelled ones, with the model's votes wherever the user gave no label.

    Voting over remeshings makes these better than one pass of the network, which is what there is to learn.
    """
    meshes = [each for each in datasets.train.prepared if not each.is_partial]
    open_ones = [*(each for each in datasets.train.prepared if each.is_partial), *datasets.unlabelled]
    for each, found in _predictions(model, open_ones, "Labelling"):
        if found.per_face:
            on = "faces" if found.vertex_outputs is None else "vertices"
            labels, sureness, variants = found.labels_on(on), margins(found.outputs_on(on)), []
            for variant in (own for own in each.variants if own.source == each.example.meshes[0]):
                gather = variant.maps().links(found.source, on, teaching=True).T
                guess = {"targets": carry_labels(gather, labels), "weights": gather @ sureness / len(labels)}
                variants.append(replace(variant, guess=guess))
            meshes.append(replace(each, variants=variants))
        elif found.confidence >= _SURE_OF_A_CLASS:
            meshes.append(replace(each, example=replace(each.example, class_name=found.label)))
    return meshes


def suggestions(model: Model, datasets: Datasets) -> tuple[Suggestion, ...]:
    """The meshes most in doubt, each with its most doubtful places."""
    painted = some([each for each in datasets.train.prepared if each.is_partial], _MOST_PAINTED_ASKED)
    meshes, ranked = [*painted, *datasets.unlabelled], []
    for each, found in _predictions(model, meshes, "Choosing what to label"):
        places = found.suggest(-(-_SUGGESTIONS // len(meshes)))
        ranked += [
            (-float(np.mean(found.doubts)) * p.doubt, replace(p, mesh=each.example.name)) for p in places
        ]
    return tuple(place for _, place in sorted(ranked, key=lambda pair: pair[0])[:_SUGGESTIONS])


def _predictions(
    model: Model, meshes: Sequence[Prepared], task: str
) -> Iterator[tuple[Prepared, Prediction]]:
    """From the remeshings in the cache."""
    for each in track(meshes, task) if meshes else ():
        path, (content, labels) = each.example.meshes[0], read_example(each.example, model.settings)
        views = (
            (v.surface(), v.maps() if model.needs_maps else None) for v in each.variants if v.source == path
        )
        known = labels.values if labels and each.labelled and not model.scale else None
        yield each, model.vote(content, path, views, known=known)
