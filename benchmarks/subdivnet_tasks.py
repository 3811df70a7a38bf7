"""People's own tasks, with default settings: python -m benchmarks.subdivnet_tasks [TASK]...

dabs: COSEG vases from ten meshes, with six dabs of eight faces on each part.
unlabelled: the same, with forty more meshes that have no labels.
dust: the model of `dabs`, on meshes with 150 specks added.
compactness: area over volume^(2/3) of the vases, from a table.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from benchmarks.subdivnet import RUNS, folder_of, train
from corpora.mesh_tasks import dusty, face_labels, write_compactness, write_dabbed
from shapelift import mesh

TASKS = ("dabs", "unlabelled", "dust", "compactness")


def vases() -> Path:
    return folder_of("vases") / "coseg_vases"


def dabs(seed: int, unlabelled: int = 0) -> None:
    name = "unlabelled" if unlabelled else "dabs"
    training, seconds = train(write_dabbed(vases(), RUNS / name, seed, unlabelled=unlabelled), name, seed)
    result = mesh.evaluate(training.model, vases(), jobs=1)
    print(f"{name}, seed {seed}: test {result.summary}; {seconds:.0f} CPU seconds to train", flush=True)


def dust(seed: int) -> None:
    """Scored on the faces of the vase itself, on every third test mesh."""
    if not (run := RUNS / f"dabs-{seed}").exists():
        dabs(seed)
    model, rng, scores, seconds = mesh.load_model(run), np.random.default_rng(seed), [], []
    for file in sorted((vases() / "test").glob("*.obj"))[::3]:
        shape, labels = face_labels(file)
        for each in (shape, dusty(shape, rng)):
            start = time.process_time()
            scores.append(np.mean(model.predict(each).labels[: len(labels)] == labels))
            seconds.append(time.process_time() - start)
    for name, own in (("clean", slice(0, None, 2)), ("with dust", slice(1, None, 2))):
        print(f"{name}: accuracy {np.mean(scores[own]):.2%}, {np.median(seconds[own]):.2f} s a mesh")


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
        "compactness": compactness,
    }
    for task in arguments.tasks or TASKS:
        for number in arguments.seeds:
            steps[task](number)
