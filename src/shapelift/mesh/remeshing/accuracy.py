"""The two-sided Hausdorff and mean distances between a remeshed surface and its input."""

from dataclasses import dataclass

import numpy as np

from shapelift.core.mesh import Mesh
from shapelift.core.nearest import SurfaceIndex
from shapelift.core.surface import SurfacePoints, sample_surface

_SAMPLES = 20_000


@dataclass(frozen=True, eq=False)
class SurfaceError:
    """Point-to-surface distances in % of the input's diagonal, the worse of the two directions."""

    mean: float
    """Over 20,000 samples by area."""
    max: float
    """Over those and all vertices."""
    at_vertices: np.ndarray
    """(V,) for each vertex of the result: its own distance, or a larger one from the input to beside it."""

    def __repr__(self) -> str:
        return f"SurfaceError(mean={self.mean:.3g}%, max={self.max:.3g}%)"


def surface_error(source: Mesh, result: Mesh, hull: Mesh | None = None) -> SurfaceError:
    """Measure `result` against `source`. The samples are the same on every call.

    With a `hull` round the source, only the source's outer surface, beneath that hull, need be matched.
    """
    low, scale = source.bounds[0], 100 / source.diagonal
    source, result = (Mesh((mesh.vertices - low) * scale, mesh.faces) for mesh in (source, result))
    rng, source_index = np.random.default_rng(0), SurfaceIndex(source)
    if hull is None:
        points = np.vstack([_samples(source, rng).positions(source), source.vertices[_used(source)]])
    else:
        points = source_index.closest((_samples(hull, rng).positions(hull) - low) * scale)[0].positions(
            source
        )
    feet, missed = SurfaceIndex(result).closest(points)
    samples, used = _samples(result, rng), _used(result)
    strayed = source_index.closest(np.vstack([samples.positions(result), result.vertices[used]]))[1]
    at_vertices = np.zeros(len(result.vertices))
    at_vertices[used] = strayed[_SAMPLES:]
    for on_result, distances in ((feet, missed), (samples, strayed[:_SAMPLES])):
        np.maximum.at(at_vertices, result.faces[on_result.faces, on_result.weights.argmax(axis=1)], distances)
    mean = max(missed[:_SAMPLES].mean(), strayed[:_SAMPLES].mean())
    return SurfaceError(float(mean), float(at_vertices.max()), at_vertices)


def _samples(mesh: Mesh, rng: np.random.Generator) -> SurfacePoints:
    samples = sample_surface(mesh, _SAMPLES, rng)
    return samples[np.argsort(samples.faces)]  # neighbouring queries share the cache


def _used(mesh: Mesh) -> np.ndarray:
    return np.flatnonzero(np.bincount(mesh.faces.ravel()))
