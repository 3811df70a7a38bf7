"""DiffusionNet (Sharp et al. 2022) at equal time: python -m benchmarks.subdivnet_peer TASK SECONDS

Needs its `diffusion_net` package on the path. It has its authors' size, four blocks of 128 channels on 128
eigenvectors, and their Adam, with the rate halved after each quarter of the time. SECONDS are CPU time, and
include its operators for the training meshes, as ours include remeshing. Where the operators alone would use
them up, `--free-operators` starts the clock after those.
"""

import argparse
import time
from pathlib import Path

import diffusion_net
import numpy as np
import torch

from benchmarks.subdivnet import RUNS, SETS, folder_of
from benchmarks.subdivnet_tasks import vases
from corpora.mesh_tasks import write_compactness, write_dabbed
from shapelift import mesh
from shapelift.mesh.learning.layouts import find_examples


def prepared(example, features: str) -> tuple[dict, torch.Tensor, str]:
    """The network's arguments, the targets, and where they lie."""
    content = mesh.load(example.meshes[0])
    faces = torch.tensor(content.faces).long()
    vertices = diffusion_net.geometry.normalize_positions(torch.tensor(content.vertices).float())
    _, mass, _, rates, modes, grad_x, grad_y = diffusion_net.geometry.compute_operators(vertices, faces, 128)
    inputs = vertices if features == "xyz" else diffusion_net.geometry.compute_hks_autoscale(rates, modes, 16)
    arguments = {"x_in": inputs, "mass": mass, "evals": rates, "evecs": modes, "faces": faces}
    arguments |= {"gradX": grad_x, "gradY": grad_y}
    if example.values:
        return arguments, torch.tensor(example.values).log(), "global_mean"
    labels = mesh.read_labels(example.label_files[0], content)
    return arguments, torch.tensor(labels.values), labels.elements


def run(
    training: Path, testing: Path, seconds: float, features: str, turn: bool, seed: int, free: bool
) -> str:
    torch.manual_seed(seed)
    start = time.process_time()
    samples = [prepared(each, features) for each in find_examples(training).examples if each.split != "test"]
    print(f"The operators took {time.process_time() - start:.0f} CPU seconds.", flush=True)
    start = time.process_time() if free else start
    on, targets = samples[0][2], torch.cat([target for _, target, _ in samples])
    numbers, mean, deviation = on == "global_mean", targets.float().mean(), targets.float().std()
    outputs = 1 if numbers else int(targets.max()) + 1
    network = diffusion_net.layers.DiffusionNet(samples[0][0]["x_in"].shape[1], outputs, outputs_at=on)
    optimizer, steps = torch.optim.Adam(network.parameters()), 0
    while (spent := time.process_time() - start) < seconds:
        optimizer.param_groups[0]["lr"] = 1e-3 / 2 ** int(4 * spent / seconds)
        arguments, target, _ = samples[torch.randint(len(samples), ())]
        if turn:
            arguments = arguments | {"x_in": diffusion_net.utils.random_rotate_points(arguments["x_in"])}
        found = network(**arguments)
        if numbers:
            loss = torch.nn.functional.huber_loss(found, (target - mean) / deviation)
        else:
            loss = torch.nn.functional.cross_entropy(found, target, ignore_index=-1)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        steps += 1

    tests = (prepared(each, features) for each in find_examples(testing).examples if each.split == "test")
    with torch.no_grad():
        pairs = [(network.eval()(**arguments), target) for arguments, target, _ in tests]
    if numbers:
        said, true = np.exp([[float(found * deviation + mean), float(target)] for found, target in pairs]).T
        return f"R² {1 - np.mean((said - true) ** 2) / true.var():.4f} after {steps} steps"
    right = [float((found.argmax(dim=1) == target)[target >= 0].float().mean()) for found, target in pairs]
    return f"accuracy {np.mean(right):.2%} after {steps} steps"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["dabs", "compactness", "vases", "human", "rna", "rna-few"])
    parser.add_argument("seconds", type=float)
    parser.add_argument("--features", choices=["xyz", "hks"], default="xyz")
    parser.add_argument(
        "--turn", action="store_true", help="turn xyz at random, for a set that is not aligned"
    )
    parser.add_argument("--free-operators", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    if given.task in SETS:
        data = tests = folder_of(given.task)
    elif given.task == "dabs":
        data, tests = write_dabbed(vases(), RUNS / "dabs", given.seed), vases()
    else:
        data = tests = write_compactness(vases(), RUNS / "compactness")
    outcome = run(data, tests, given.seconds, given.features, given.turn, given.seed, given.free_operators)
    print(f"DiffusionNet on {given.task}, {given.features}, seed {given.seed}: test {outcome}")
