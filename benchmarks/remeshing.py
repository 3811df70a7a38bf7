"""Remeshing beside its peers: `python -m benchmarks.remeshing [wild|labelled|scale|first_run]...`.

Times are CPU times of one thread. `REMESH_PEER` names Liu et al.'s program, `random_subdiv_remesh_bin` of
HTDerekLiu/surface_multigrid_code.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import fast_simplification
import numpy as np

from corpora.layout import unpacked
from corpora.surfaces import torus
from shapelift import ShapeliftError
from shapelift.core.files import files_in
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MESH_FORMATS, read_mesh
from shapelift.mesh import remesh, surface_error, warm_up

LARGE = 20_000
LIU = os.environ.get("REMESH_PEER")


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


def _process_seconds(*arguments, folder, **environment):
    start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(arguments, cwd=folder, env=os.environ | environment, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start


def _our_seconds(source, folder, **environment):
    command = [sys.executable, "-m", "shapelift", "mesh", "remesh", source, "-o", "out.obj", "--base", "256"]
    return _process_seconds(*command, folder=folder, **environment)


def beside_liu(mesh):
    """Our errors and our process's time over Liu et al.'s, by name; nothing where their program refuses."""
    vertices, numbers = np.unique(mesh.vertices, axis=0, return_inverse=True)
    mesh = Mesh(vertices, numbers[mesh.faces])  # their program welds nothing
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "run")).mkdir()  # their program writes into the folder above
        mesh.save(source := folder / "in.obj")
        try:
            seconds = _process_seconds(LIU, source, "256", "3", "0", folder=folder)
            theirs = read_mesh(Path(scratch, "output_s3.obj")).mesh
        except (subprocess.CalledProcessError, ShapeliftError):
            return {}
        size = "large" if len(mesh.faces) >= LARGE else "small"
        ratios = {f"process, {size}": _our_seconds(source, folder) / seconds}
    error, most = surface_error(mesh, theirs), len(theirs.faces) // 4**3
    for method in ("adaptive", "maps"):
        ours = remesh(mesh, min(256, most), 3, method=method, max_base=most).error
        ratios |= {f"{method}, mean": ours.mean / error.mean, f"{method}, max": ours.max / error.max}
    return ratios


def wild():
    print("Wild meshes, base 256, depth 3." + " Set REMESH_PEER to compare with Liu et al." * (not LIU))
    found = defaultdict(list)
    for path in files_in(unpacked("mesh/wild"), MESH_FORMATS):
        mesh = read_mesh(path).mesh
        large = len(mesh.faces) >= LARGE
        hierarchy, spent = timed(remesh_afresh, mesh, 256, 3, repeats=3 if large else 1)
        ratios = beside_liu(mesh) if LIU else {}
        ratios |= {"call over fast_simplification's": spent / peer_time(mesh)} if large else {}
        print(f"  {path.name:26} {len(mesh.faces):7,} faces, {hierarchy}, {hierarchy.error}, {spent:.0f} ms")
        print("    " + "; ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items()))
        for name, ratio in ratios.items():
            found[name].append(ratio)
    for name, ratios in found.items():
        print(f"  {name}: median ratio {np.median(ratios):.2f} on {len(ratios)}, at worst {max(ratios):.2f}")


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


def first_run():
    with tempfile.TemporaryDirectory() as folder:
        seconds = _our_seconds(unpacked("mesh/wild") / "wild" / "spot.obj", folder, NUMBA_CACHE_DIR=folder)
    print(f"The first command on a machine, which compiles: {seconds:.0f} s")


if __name__ == "__main__":
    warm_up()
    parts = {part.__name__: part for part in (scale, wild, labelled, first_run)}
    for name in sys.argv[1:] or parts:
        parts[name]()
