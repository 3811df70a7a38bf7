"""Remeshing beside its peers: `python -m benchmarks.remeshing [wild|labelled|scale|command|first_run]...`.

Times are CPU times of one thread.
"""

import csv
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import fast_simplification
import numpy as np

from corpora.layout import DATA, unpacked
from corpora.surfaces import torus
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import read_mesh
from shapelift.mesh import remesh, warm_up

LARGE = 20_000


def timed(function, *arguments, repeats=1, **options):
    """The result, and the least time in milliseconds."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = function(*arguments, **options)
        times.append(time.process_time() - start)
        if times[0] > 2:  # long enough for noise not to matter
            break
    return result, 1e3 * min(times)


def remesh_afresh(mesh, *arguments, **options):
    return remesh(Mesh(mesh.vertices, mesh.faces), *arguments, **options)  # without cached properties


def peer_time(mesh):
    arrays = np.array(mesh.vertices), np.array(mesh.faces)
    return timed(fast_simplification.simplify, *arrays, target_count=256, repeats=3)[1]


def peer_figures():
    with (DATA / "mesh" / "peer_remesh.csv").open() as file:
        return list(csv.DictReader(file))


def wild():
    print("Wild meshes, base 256, depth 3. In brackets: over Liu et al., and over fast_simplification.")
    peers = peer_figures()
    ratios, slowness = {"adaptive": [], "maps": []}, []
    for peer in peers:
        mesh = read_mesh(unpacked("mesh/wild") / "wild" / peer["file"]).mesh
        large = len(mesh.faces) >= LARGE
        hierarchy, spent = timed(remesh_afresh, mesh, 256, 3, repeats=3 if large else 1)
        error, base = hierarchy.error, len(hierarchy.base.faces)
        line = f"  {peer['file']:26} {len(mesh.faces):7,} faces, base {base:5,}, "
        line += f"{error.mean:.4f}% / {error.max:.2f}%"
        if peer["base_reached"]:
            theirs = np.array([float(peer["mean_error_pct"]), float(peer["max_error_pct"])])
            most = int(peer["base_reached"])
            for method, found in ratios.items():
                same = method == "adaptive" and 256 <= base <= most
                error = (
                    hierarchy if same else remesh(mesh, min(256, most), 3, method=method, max_base=most)
                ).error
                found.append((error.mean, error.max) / theirs)
            line += " ({:.2f} / {:.2f})".format(*ratios["adaptive"][-1])
        if large:
            slowness.append(spent / peer_time(mesh))
        print(f"{line}, {spent:.0f} ms" + (f" ({slowness[-1]:.1f})" if large else ""))
    print(f"  remeshed {len(peers)} of {len(peers)}; Liu et al. {len(ratios['maps'])}")
    for method, found in ratios.items():
        print("  {}: median error ratios {:.2f} / {:.2f}".format(method, *np.median(found, axis=0)))
    print(f"  time ratio from {LARGE:,} faces: median {np.median(slowness):.1f}, worst {max(slowness):.1f}")


def labelled():
    print("Labelled sets: every mesh is remeshed, and every tenth measured. Medians.")
    runs = [("shrec_16", 48, 4, "adaptive"), ("shrec_16", 48, 4, "maps"), ("cubes_2class", 48, 4, "adaptive")]
    runs += [("human_seg", 256, 3, "adaptive"), ("coseg_vases", 256, 3, "adaptive")]
    for name, base, depth, method in runs:
        times, errors, exact = [], [], 0
        for index, path in enumerate(sorted(unpacked(f"mesh/{name}").rglob("*.obj"))):
            hierarchy, spent = timed(remesh, read_mesh(path).mesh, base, depth, method=method)
            times.append(spent)
            exact += len(hierarchy.base.faces) == base
            if index % 10 == 0:
                errors.append((hierarchy.error.mean, hierarchy.error.max))
        mean, worst = np.median(errors, axis=0)
        print(
            f"  {name}, {method}, depth {depth}: base {base} on {exact} of {len(times)}, "
            f"{mean:.4f}% / {worst:.2f}%, "
            f"{np.median(times):.1f} ms (95% under {np.percentile(times, 95):.1f})"
        )


def _bumpy_torus(faces):
    side = round((faces / 4) ** 0.5)
    ring = torus(2 * side, side)
    mesh = Mesh(ring.vertices + 0.06 * np.sin(9 * ring.vertices[:, [1, 2, 0]]), ring.faces)
    warm_up()
    spent = timed(remesh_afresh, mesh, 256, 3, repeats=3 if faces < 500_000 else 1)[1]
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return len(mesh.faces), spent, memory, peer_time(mesh)


def scale():
    print("A bumpy torus, base 256, depth 3, each size in a new process.")
    for size in (LARGE, 100_000, 1_000_000):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            faces, spent, memory, peer = pool.submit(_bumpy_torus, size).result()
        print(
            f"  {faces:9,} faces: {spent:.0f} ms, {1e3 * spent / faces:.1f} us a face, "
            f"{spent / peer:.1f} times fast_simplification, {memory:.2f} GB"
        )


def _process_seconds(*arguments, folder, **environment):
    start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(arguments, cwd=folder, env=os.environ | environment, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start


def _our_seconds(source, folder, **environment):
    arguments = [
        sys.executable,
        "-m",
        "shapelift",
        "mesh",
        "remesh",
        source,
        "-o",
        "out.obj",
        "--base",
        "256",
    ]
    return _process_seconds(*arguments, folder=folder, **environment)


def command():
    if not (peer := os.environ.get("REMESH_PEER")):
        print("Set REMESH_PEER to Liu et al.'s random_subdiv_remesh_bin, to time it beside the command.")
        return
    print("Whole process against whole process, base 256, depth 3.")
    ratios = {False: [], True: []}
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "run")).mkdir()  # the peer writes into the folder above
        for each in (each for each in peer_figures() if each["base_reached"]):
            mesh = read_mesh(unpacked("mesh/wild") / "wild" / each["file"]).mesh
            mesh.save(source := folder / "in.obj")  # the peer reads few formats, and no polygons
            try:
                theirs = _process_seconds(peer, source, "256", "3", "0", folder=folder)
            except subprocess.CalledProcessError:
                continue
            ours = _our_seconds(source, folder)
            ratios[len(mesh.faces) >= LARGE].append(ours / theirs)
            print(f"  {each['file']:26} {len(mesh.faces):7,} faces: {ours:.2f} s against {theirs:.2f} s")
    for large, found in ratios.items():
        size, wins = f"{'from' if large else 'under'} {LARGE:,} faces", np.less(found, 1).sum()
        print(f"  {size}: median ratio {np.median(found):.2f}; quicker on {wins} of {len(found)}")


def first_run():
    with tempfile.TemporaryDirectory() as folder:
        seconds = _our_seconds(unpacked("mesh/wild") / "wild" / "spot.obj", folder, NUMBA_CACHE_DIR=folder)
    print(f"The first command on a machine, which compiles: {seconds:.0f} s")


if __name__ == "__main__":
    warm_up()
    parts = {part.__name__: part for part in (scale, wild, labelled, command, first_run)}
    for name in sys.argv[1:] or parts:
        parts[name]()
