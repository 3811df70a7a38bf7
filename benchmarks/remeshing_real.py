"""Remeshing soups, scans, printed parts and textured models.

`python -m benchmarks.remeshing_real [small|default|even|wrap|colors] [FOLDER...]`. With no folder, it takes
the `hard` and `wild` sets. Times are CPU times of one thread.
"""

import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np

from corpora.layout import unpacked
from shapelift import Mesh, ShapeliftError
from shapelift.core.files import files_in
from shapelift.core.mesh import unit
from shapelift.core.mesh_files import MESH_FORMATS, load
from shapelift.core.nearest import SurfaceIndex
from shapelift.core.raster import rasterize
from shapelift.core.surface import SurfacePoints, sample_surface
from shapelift.mesh import remesh, warm_up
from shapelift.mesh.remeshing.pieces import is_soup


def remeshed(meshes, **settings):
    """Each mesh's name, hierarchy and seconds."""
    for name, mesh in meshes:
        start = time.process_time()
        hierarchy = remesh(mesh, **settings)
        yield name, hierarchy, time.process_time() - start


def table(meshes, **settings):
    rows = []
    for name, hierarchy, seconds in remeshed(meshes, **settings):
        error, quality = hierarchy.error, hierarchy.quality
        within = error.mean <= 0.1 and error.max <= 2
        shapes = quality.needles <= 0.05, quality.well_shaped, quality.area_spread
        rows.append((within, len(hierarchy.mesh.faces), *shapes, seconds))
        print(f"  {name:28.28} {hierarchy}, {error}, needles {quality.needles:.1%}, {seconds:.2f} s")
    within, faces, few_needles, well_shaped, spread, seconds = np.array(rows).T
    print(
        f"{len(rows)} meshes, {settings}: {within.sum():.0f} within 0.1% and 2%, "
        f"{few_needles.sum():.0f} with at most 5% needles. Medians: {np.median(faces):,.0f} faces, "
        f"{np.median(well_shaped):.1%} with no angle under 20 degrees, area spread {np.median(spread):.2f}, "
        f"{np.median(seconds):.2f} s (at worst {seconds.max():.1f})"
    )


def outer_points(mesh, pixels=120):
    """What a z-buffer sees from 26 directions, which owes nothing to the wrap's own idea of outside."""
    points, seen = (mesh.vertices - mesh.bounds.mean(axis=0)) * (pixels / mesh.diagonal), []
    for direction in unit(np.array([each for each in product((-1, 0, 1), repeat=3) if any(each)]) + 0.07):
        right = unit(np.cross(direction, (0.3, 0.5, 0.8)))
        view = points @ np.column_stack([right, np.cross(direction, right), direction]) + pixels / 2
        raster = rasterize(view, mesh.faces, pixels, pixels)
        seen.append(SurfacePoints(raster.faces[raster.mask], raster.weights[raster.mask]).positions(mesh))
    return np.vstack(seen)


def wrap(meshes):
    rows = []
    soups = [(name, mesh) for name, mesh in meshes if is_soup(mesh)]
    remesh(Mesh(np.eye(3), [[0, 1, 2]]), wrap=True)
    for name, hierarchy, seconds in remeshed(soups, wrap=True):
        source, result = hierarchy.source, hierarchy.mesh
        closed = (result.twins >= 0).all() and (
            result.halfedges[result.twins, 0] == result.halfedges[:, 1]
        ).all()
        seen = SurfaceIndex(result).closest(outer_points(source))[1] * 100 / source.diagonal
        rows.append((closed, hierarchy.error.max, np.percentile(seen, 99.9), seen.max(), seconds))
        print(
            f"  {name:28.28} {len(source.faces):7,} faces, {hierarchy}, {hierarchy.error}, seen points "
            f"{rows[-1][2]:.2f}% (99.9 in 100) and {seen.max():.2f}% (all), {seconds:.2f} s"
        )
    closed, *distances, seconds = np.array(rows).T
    counts = [np.count_nonzero(each <= 1) for each in distances]
    print(
        f"{len(rows)} soups, {closed.sum():.0f} closed. Within 1%: {counts[0]} by their own error, "
        f"{counts[1]} at 99.9% of the seen points, {counts[2]} at all. "
        f"Median {np.median(seconds):.2f} s, worst {seconds.max():.2f}"
    )


def colors(meshes):
    for name, hierarchy, _ in remeshed((name, mesh) for name, mesh in meshes if mesh.is_textured):
        with tempfile.TemporaryDirectory() as folder:
            start = time.process_time()
            hierarchy.save(Path(folder, "baked.glb"))
            seconds, saved = time.process_time() - start, load(Path(folder, "baked.glb"))
        shares = []
        for one, other in ((hierarchy.source, saved), (saved, hierarchy.source)):
            samples = sample_surface(one, 20_000, np.random.default_rng(0))
            nearest = SurfaceIndex(other).closest(samples.positions(one))[0]
            shares.append(
                np.mean(np.abs(one.colors_at(samples) - other.colors_at(nearest)).max(axis=1) > 25 / 255)
            )
        print(
            f"  {name:28.28} changed by over 25 of 255: {shares[0]:.2%} of the input, {shares[1]:.2%} of the "
            f"result; atlas {saved.texture.shape[1]} x {saved.texture.shape[0]}, {seconds:.1f} s"
        )


def read_all(folders):
    for path in (path for folder in folders for path in files_in(folder, MESH_FORMATS)):
        try:
            yield path.name, load(path)
        except ShapeliftError as error:
            print(f"  refused: {error}")


PARTS = {
    "small": lambda meshes: table(meshes, base=256, depth=2),
    "default": table,
    "even": lambda meshes: table(meshes, even=True),
    "wrap": wrap,
    "colors": colors,
}

if __name__ == "__main__":
    warm_up()
    folders = [each for each in sys.argv[1:] if each not in PARTS]
    meshes = list(read_all(folders or [unpacked("mesh/hard"), unpacked("mesh/wild")]))
    for name in [each for each in sys.argv[1:] if each in PARTS] or PARTS:
        PARTS[name](meshes)
