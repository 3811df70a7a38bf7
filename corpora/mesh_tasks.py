"""Learning tasks made from labelled meshes: dabs of paint, dust, and a number for each mesh."""

import shutil
from pathlib import Path

import numpy as np
import trimesh

from corpora.surfaces import joined, moved, volume
from shapelift import mesh
from shapelift.core.files import write_text
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import read_mesh
from shapelift.core.surface import sample_surface


def dabbed(shape: Mesh, labels: np.ndarray, rng: np.random.Generator, dabs=6, size=8) -> np.ndarray:
    """`labels` on `dabs` random patches of `size` faces within each part, and -1 elsewhere."""
    painted = np.full(len(labels), -1)
    for part in np.unique(labels):
        for start in rng.choice(np.flatnonzero(labels == part), dabs):
            patch = [start]
            for face in patch:
                around = [n for n in shape.face_neighbors[face] if n >= 0 and labels[n] == part]
                patch += [n for n in around if n not in patch][: size - len(patch)]
            painted[patch] = part
    return painted


def dusty(shape: Mesh, rng: np.random.Generator, specks=150) -> Mesh:
    """`shape`, followed by specks a thousandth of its size that float near it."""
    ball = trimesh.creation.icosphere(0, 1e-3 * shape.diagonal)
    places = sample_surface(shape, specks, rng).positions(shape)
    places += rng.normal(0, 0.02 * shape.diagonal, places.shape)
    return joined(shape, *(moved(Mesh(ball.vertices, ball.faces), shift=place) for place in places))


def face_labels(file: Path) -> tuple[Mesh, np.ndarray]:
    """A mesh of a set in MeshCNN's layout, and its labels."""
    content = read_mesh(file)
    return content.mesh, mesh.read_labels(file.parents[1] / "seg" / f"{file.stem}.eseg", content).faces


def write_dabbed(source: Path, folder: Path, seed: int, painted=10, unlabelled=0) -> Path:
    """Some of the training meshes of `source` with dabs, and some with no labels."""
    rng, files = np.random.default_rng(seed), sorted((source / "train").glob("*.obj"))
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for count, index in enumerate(rng.permutation(len(files))[: painted + unlabelled]):
        copy = Path(shutil.copy(files[index], folder))
        if count < painted:
            write_text(
                copy.with_suffix(".labels"), "\n".join(map(str, dabbed(*face_labels(files[index]), rng)))
            )
    return folder


def write_compactness(source: Path, folder: Path) -> Path:
    """The meshes of `source`, with a table of area over volume^(2/3)."""
    rows = ["name,compactness"]
    for split in ("train", "test"):
        shutil.copytree(source / split, folder / split, dirs_exist_ok=True)
        for file in sorted((source / split).glob("*.obj")):
            shape = read_mesh(file).mesh
            rows.append(f"{split}/{file.name},{shape.face_areas.sum() / abs(volume(shape)) ** (2 / 3):.5f}")
    write_text(folder / "labels.csv", "\n".join(rows))
    return folder


def write_few_molecules(source: Path, folder: Path) -> Path:
    """Every 20th training mesh of the RNA set and every 14th test mesh: 28 and 10."""
    for split, step in (("train", 20), ("test", 14)):
        (folder / split).mkdir(parents=True, exist_ok=True)
        for name in sorted((source / f"{split}.txt").read_text().split())[::step]:
            shutil.copy(source / "off" / name, folder / split)
            shutil.copy((source / "labels" / name).with_suffix(".txt"), folder / split)
    return folder


def write_princeton_classes(source: Path, folder: Path) -> Path:
    """The Princeton Segmentation Benchmark, numbered in twenties by class: ten of each train, five test."""
    for file in source.glob("*.off"):
        category, place = divmod(int(file.stem) - 1, 20)
        if split := ("train", "test", "train", None)[place % 4]:
            (own := folder / f"class{category}" / split).mkdir(parents=True, exist_ok=True)
            shutil.copy(file, own)
    return folder
