"""Holding out a validation split."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.mesh.learning.layouts import Example


def hold_out(examples: Sequence[Example], share: float, group: str | None, seed: int) -> list[Example]:
    """Give each example a split: whole groups go to validation, about `share` of each class.

    A class always keeps a training example. Splits that the data itself gives stay as they are.
    """
    examples = [replace(example, split=example.split or "train") for example in examples]
    if share == 0 or any(example.split == "validation" for example in examples):
        return examples
    groups: dict[str, list[Example]] = defaultdict(list)
    totals: dict[str | None, int] = defaultdict(int)
    for example in examples:
        if example.split == "train":
            groups[_group_of(example, group)].append(example)
            totals[example.class_name] += 1

    taken: dict[str | None, int] = defaultdict(int)
    held: set[str] = set()
    members = list(groups.values())
    for index in np.random.default_rng(seed).permutation(len(members)):
        classes = [example.class_name for example in members[index]]
        wanted = any(taken[name] < max(1, round(share * totals[name])) for name in classes)
        spared = all(taken[name] + classes.count(name) <= max(share, 0.5) * totals[name] for name in classes)
        if wanted and spared:
            held.update(example.name for example in members[index])
            for name in classes:
                taken[name] += 1
    return [replace(example, split="validation") if example.name in held else example for example in examples]


def _group_of(example: Example, group: str | None) -> str:
    if group is None:
        return example.name
    if group == "folder":
        return example.meshes[0].parent.name
    match = re.search(group, example.name)
    if match is None:
        raise ShapeliftError(
            f"its path does not match the group '{group}'. Mend the pattern.", example.meshes[0]
        )
    return repr(match.groups() or match[0])
