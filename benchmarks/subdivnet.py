"""Accuracy and time of `mesh train` with default settings: python -m benchmarks.subdivnet [SET]...

Each set trains for minutes. With no set named, only the survival of labels at each resolution is measured.
The first seed starts from an empty cache, and other seeds reuse it.
"""

import argparse
import logging
import os
import shutil
import time
from pathlib import Path

import numpy as np

from benchmarks.subdivnet_scans import write_scans
from corpora.layout import CACHE, DATA, unpacked
from corpora.mesh_tasks import write_few_molecules, write_princeton_classes
from shapelift import mesh

SETS = {
    "shrec": ("mesh/shrec_16", "SubdivNet 100%"),
    "cubes": ("mesh/cubes_2class", "SubdivNet 98.9% on all 22 classes"),
    "vases": ("mesh/coseg_vases", "PD-MeshNet 95.4%"),
    "human": ("mesh/human_seg", "PD-MeshNet 85.6%, SubdivNet 91.7%"),
    "princeton": ("mesh/princeton", "none"),
    "rna-few": ("", "none"),
    "rna": ("mesh/RNA-Surface-Segmentation-Dataset", "DiffusionNet 91.5%"),
}
RUNS = CACHE / "subdivnet"


def folder_of(name: str) -> Path:
    if name == "rna":  # a clone of its repository
        return DATA / SETS[name][0]
    if name == "princeton":
        return write_princeton_classes(DATA / SETS[name][0], RUNS / name)
    if name == "rna-few":
        return write_few_molecules(folder_of("rna"), RUNS / name)
    return unpacked(SETS[name][0]) if name in SETS else write_scans(RUNS / "scans")


def survival() -> None:
    from shapelift.core.mesh_files import read_mesh
    from shapelift.mesh.learning.layouts import find_examples
    from shapelift.mesh.learning.transfer import Maps, carry_labels

    print("Labels that survive remeshing and the trip back, on every tenth training mesh")
    for name in ("vases", "human"):
        examples = [each for each in find_examples(folder_of(name)).examples if each.split == "train"][::10]
        contents = [read_mesh(each.meshes[0]) for each in examples]
        truths = [
            mesh.read_labels(e.label_files[0], c).faces for e, c in zip(examples, contents, strict=True)
        ]
        for depth in (1, 2, 3):
            links = [
                Maps.of(mesh.remesh(content, 256, depth)).links(content, "faces") for content in contents
            ]
            kept = [carry_labels(m, carry_labels(m.T, t)) == t for m, t in zip(links, truths, strict=True)]
            print(f"  {name}, {256 * 4**depth:,} faces: {np.concatenate(kept).mean():.2%}")


def train(data: Path, name: str, seed: int, fresh: bool = True, **settings) -> tuple[mesh.Training, float]:
    """The run and its CPU seconds. It is one process, so that these cover everything."""
    cache, run = RUNS / f"{name}-cache", RUNS / f"{name}-{seed}"
    for folder in (run, cache) if fresh else (run,):
        shutil.rmtree(folder, ignore_errors=True)
    mesh.warm_up()
    start = time.process_time()
    training = mesh.train(data, run, seed=seed, cache=cache, jobs=1, **settings)
    return training, time.process_time() - start


def train_and_test(name: str, seed: int, fresh: bool, **given) -> None:
    data, system = folder_of(name), os.times().system
    training, seconds = train(data, "-".join(filter(None, [name, given["preset"]])), seed, fresh, **given)
    start, system = time.process_time(), os.times().system - system
    result = mesh.evaluate(training.model, data, jobs=1)
    each = (time.process_time() - start) / len(result.accuracies)
    settings, published = training.model.settings, SETS.get(name, ("", "none"))[1]
    assert training.validation
    print(
        f"{name}, {settings.preset}, seed {seed}: test {result.summary} (published: {published}); "
        f"validation {training.validation.accuracy:.2%}; {seconds / 60:.1f} CPU minutes to train, "
        f"{system / seconds:.0%} of it system time; {each:.2f} s to predict a mesh; "
        f"base {settings.base}, depth {settings.depth}, features {settings.features}, "
        f"rotation {settings.rotation}, channels {settings.channels}, "
        f"label survival {training.datasets.overall_survival}",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", metavar="SET", help=f"{', '.join(SETS)} or scans")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--preset", help="another network than the default, with its own settings")
    parser.add_argument("--epochs", type=float)
    parser.add_argument("--base", type=int)
    parser.add_argument("--depth", type=int)
    parser.add_argument("--variants", type=int)
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    if not arguments.sets:
        survival()
    for chosen in arguments.sets:
        for number in arguments.seeds:
            given = {name: value for name, value in vars(arguments).items() if name not in ("sets", "seeds")}
            train_and_test(chosen, number, number == arguments.seeds[0], **given)
