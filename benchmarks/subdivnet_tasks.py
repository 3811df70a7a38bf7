"""People's own tasks, with default settings: python -m benchmarks.subdivnet_tasks [TASK]...

dabs: COSEG vases from ten meshes, with six dabs of eight faces on each part.
unlabelled: the same, with forty more meshes that have no labels.
dust: the model of `dabs`, on meshes with 150 specks added.
lying: the model of `dabs`, on meshes saved with z up instead of y.
compactness: area over volume^(2/3) of the vases, from a table.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.subdivnet import RUNS, folder_of, train
from corpora.mesh_tasks import dusty, face_labels, write_compactness, write_dabbed
from shapelift import Mesh, mesh

TASKS = ("dabs", "unlabelled", "dust", "lying", "compactness")


def vases() -> Path:
    return folder_of("vases") / "coseg_vases"


def dabs(seed: int, unlabelled: int = 0) -> None:
    name = "unlabelled" if unlabelled else "dabs"
    training, seconds = train(write_dabbed(vases(), RUNS / name, seed, unlabelled=unlabelled), name, seed)
    result = mesh.evaluate(training.model, vases(), jobs=1)
    print(f"{name}, seed {seed}: test {result.summary}; {seconds:.0f} CPU seconds to train", flush=True)


def dabs_model(seed: int) -> mesh.Model:
    if not (run := RUNS / f"dabs-{seed}").exists():
        dabs(seed)
    return mesh.load_model(run)


def dust(seed: int) -> None:
    """Scored on the faces of the vase itself, on every third test mesh."""
    model, rng, scores, seconds = dabs_model(seed), np.random.default_rng(seed), [], []
    for file in sorted((vases() / "test").glob("*.obj"))[::3]:
        shape, labels = face_labels(file)
        for each in (shape, dusty(shape, rng)):
            start = time.process_time()
            scores.append(np.mean(model.predict(each).labels[: len(labels)] == labels))
            seconds.append(time.process_time() - start)
    for name, own in (("clean", slice(0, None, 2)), ("with dust", slice(1, None, 2))):
        print(f"{name}: accuracy {np.mean(scores[own]):.2%}, {np.median(seconds[own]):.2f} s a mesh")


def lying(seed: int) -> None:
    """With three votes, on every test mesh."""
    model, tests = dabs_model(seed), [face_labels(file) for file in sorted((vases() / "test").glob("*.obj"))]
    for name, turn in (("y up", np.eye(3)), ("z up", np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]]))):
        shapes = [(Mesh(shape.vertices @ turn, shape.faces), labels) for shape, labels in tests]
        noticing, blind = (
            np.mean([np.mean(each.predict(shape, 3).labels == labels) for shape, labels in shapes])
            for each in (model, replace(model, attitude=None))
        )
        print(f"{name}, seed {seed}: accuracy {noticing:.2%}; {blind:.2%} if never turned", flush=True)


def compactness(seed: int) -> None:
    data = write_compactness(vases(), RUNS / "compactness")
    training, seconds = train(data, "compactness", seed)
    result = mesh.evaluate(training.model, data, jobs=1)
    print(f"compactness, seed {seed}: test {result.summary}; {seconds:.0f} CPU seconds to train", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=", ".join(TASKS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    arguments = parser.parse_args()
    steps = {
        "dabs": dabs,
        "unlabelled": lambda seed: dabs(seed, 40),
        "dust": dust,
        "lying": lying,
        "compactness": compactness,
    }
    for task in arguments.tasks or TASKS:
        for number in arguments.seeds:
            steps[task](number)
