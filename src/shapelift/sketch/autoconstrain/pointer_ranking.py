"""Ranking by the pointer network: a candidate is as likely as the samples that propose it are many."""

from collections import Counter

import numpy as np

from shapelift.core.files import StrPath
from shapelift.core.limits import check_limit
from shapelift.sketch.autoconstrain.candidate_set import CandidateSet
from shapelift.sketch.autoconstrain.ranker import Ranking
from shapelift.sketch.document.constraints import Constraint
from shapelift.sketch.networks.modules import load_module
from shapelift.sketch.networks.pointer import PointerModel
from shapelift.sketch.networks.primitive_model import MAX_PRIMITIVES

_SAMPLES = 16


def rank_by_pointer(found: CandidateSet, run: StrPath | None, seed: int, device: str) -> Ranking:
    """Proposals that the geometry does not allow are no candidates, and so are dropped."""
    entities = found.drawn
    check_limit(
        entities.count, MAX_PRIMITIVES, "primitives", "Use the default method, which takes any number."
    )

    def meaning(constraint: Constraint) -> tuple:
        refs = [entities.index[ref] for ref in constraint.refs]
        if constraint.type == "concentric":
            return "coincident", frozenset(entities.index[f"{ref}.center"] for ref in constraint.refs)
        joint = constraint.type == "coincident"
        return constraint.type, frozenset(refs if joint else found.vertices[refs].tolist())

    samples = load_module("pointer", PointerModel, run, device).propose(entities, _SAMPLES, seed)
    votes = Counter(key for sample in samples for key in set(map(meaning, sample)))
    shares = np.array([votes[meaning(each)] / _SAMPLES for each in found.constraints])
    # One sample words an intent in only one of its many ways, so a quarter of the votes is an even chance.
    confidence = np.sqrt(shares)
    return Ranking(confidence, confidence)
