"""How far a remeshed surface lies from its input."""

from dataclasses import dataclass

import numpy as np

from shapelift.core.mesh import Mesh
from shapelift.core.nearest import SurfaceIndex
from shapelift.core.surface import sample_surface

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


def surface_error(source: Mesh, result: Mesh) -> SurfaceError:
    """Measure `result` against `source`. The samples are the same on every call."""
    source, result = (
        Mesh((mesh.vertices - source.bounds[0]) * (100 / source.diagonal), mesh.faces)
        for mesh in (source, result)
    )
    rng, means, at_vertices = np.random.default_rng(0), [], np.zeros(len(result.vertices))
    for start, end in ((source, result), (result, source)):
        samples = sample_surface(start, _SAMPLES, rng)
        samples = samples[np.argsort(samples.faces)]  # neighbouring queries share the cache
        used = np.flatnonzero(np.bincount(start.faces.ravel()))
        feet, distances = SurfaceIndex(end).closest(
            np.vstack([samples.positions(start), start.vertices[used]])
        )
        means.append(distances[:_SAMPLES].mean())
        on_result = feet if end is result else samples
        nearest = result.faces[on_result.faces, on_result.weights.argmax(axis=1)]
        np.maximum.at(at_vertices, nearest if end is result else np.concatenate([nearest, used]), distances)
    return SurfaceError(float(max(means)), float(at_vertices.max()), at_vertices)
