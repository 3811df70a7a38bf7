"""What the views of a page show, beyond sketches of flat parts. Pixels, with y down."""

import numpy as np
import shapely

from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.geometry.polylines import as_complex, box_of, polyline_of, resampled, xy
from shapelift.sketch.geometry.primitives import Circle, Line, Primitive, as_xy


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def polygon(corners: np.ndarray) -> list[Primitive]:
    return [Line("l", as_xy(a), as_xy(b)) for a, b in zip(corners, np.roll(corners, 1), strict=True)]


def _box(corner: complex, width: float, height: float) -> list[Primitive]:
    return polygon(corner + np.array([0, width, width + 1j * height, 1j * height]))


def stepped_block(rng: np.random.Generator) -> list[Primitive]:
    """Boxes side by side, as a shaft or a block is seen from the side."""
    sides, left, centered = [], 0.0, rng.random() < 0.6
    for _ in range(rng.integers(1, 6)):
        width, height = log_uniform(rng, 0.06, 1), rng.uniform(0.3, 1.3)
        sides += _box(left - 0.5j * height * centered, width, height)
        left += width
    return sides


def flange(rng: np.random.Generator) -> list[Primitive]:
    """Concentric circles, perhaps in a nut's or a plate's outline, and with a circle of holes."""
    radii = np.cumprod([1, *rng.choice([0.94, 0.9, 0.8, 0.65, 0.5], rng.integers(0, 5))])
    shapes: list[Primitive] = [Circle("c", (0, 0), radius) for radius in radii]
    if rng.random() < 0.35:
        count = rng.choice([4, 6, 6, 8])
        corners = np.exp(2j * np.pi * (np.arange(count) + rng.choice([0, 0.5])) / count)
        shapes += polygon(corners * rng.uniform(1.05, 1.7) / np.cos(np.pi / count))
    if len(radii) > 1 and rng.random() < 0.6:
        k, count = int(np.diff(radii).argmin()), rng.integers(3, 9)
        hole = (radii[k] - radii[k + 1]) * rng.uniform(0.15, 0.4)
        centers = radii[k : k + 2].mean() * np.exp(2j * np.pi * np.arange(count) / count)
        shapes += [Circle("c", as_xy(each), hole) for each in centers]
    return shapes


def panel(rng: np.random.Generator) -> list[Primitive]:
    """A plate with windows and rows of holes."""
    height = rng.uniform(0.35, 1)
    shapes = _box(0, 1, height)
    for _ in range(rng.integers(1, 4)):
        at = complex(rng.uniform(0.08, 0.5), height * rng.uniform(0.12, 0.6))
        if rng.random() < 0.5:
            shapes += _box(at, rng.uniform(0.05, 0.92 - at.real), rng.uniform(0.04, 0.9 * height - at.imag))
        else:
            radius, row = (
                log_uniform(rng, 0.012, 0.06),
                np.linspace(at, 1 - at.conjugate(), rng.integers(1, 5)),
            )
            shapes += [Circle("c", as_xy(each), radius) for each in row]
    return shapes


def pictorial(sketch: Sketch, size: float, middle: complex, rng: np.random.Generator) -> list[np.ndarray]:
    """The visible edges of a sketch's extrusion, in axonometric or oblique projection."""
    left, right = np.exp(-1j * rng.uniform(0.25, 0.7, 2)) * rng.uniform(0.75, 1, 2)
    left, up = -left.conjugate(), -1j
    frames = (left, right, -up), (right, up, left), (left, up, right), (1, up, right * 1j**-0.15)
    x, y, depth = frames[rng.choice(4, p=[0.35, 0.25, 0.25, 0.15])]
    depth *= sketch.size * log_uniform(rng, 0.08, 0.9)
    flat = [polyline_of(each, sketch.size / 60) for each in sketch.primitives]
    curves = [np.round((each.real * x + each.imag * y) / sketch.size, 5) * sketch.size for each in flat]
    curves = [
        c[[0, -1]] if isinstance(p, Line) else c for p, c in zip(sketch.primitives, curves, strict=True)
    ]
    lines = [shapely.LineString(xy(each)) for each in curves]
    face = shapely.union_all(
        shapely.get_parts(shapely.polygonize(shapely.get_parts(shapely.union_all(lines))))
    )
    if face.area < 0.05 * sketch.size**2:
        return []
    rim = as_complex(shapely.get_coordinates(shapely.get_exterior_ring(shapely.get_parts(face)[0])))
    walls = shapely.polygons(xy(np.stack([rim[:-1], rim[1:], rim[1:] + depth, rim[:-1] + depth], 1)))
    solid = shapely.union_all([face, *shapely.convex_hull(walls)])
    turns = abs(np.angle(np.diff(rim) * np.roll(np.diff(rim), 1).conj()))
    corners = [
        at for at in rim[:-1][turns > 0.5] if not face.intersects(shapely.Point(as_xy(at + depth / 50)))
    ]
    behind = [solid.boundary, *(shapely.LineString([as_xy(at), as_xy(at + depth)]) for at in corners)]
    seen = shapely.get_parts(shapely.difference(behind, face.buffer(sketch.size / 500)))
    curves += [as_complex(shapely.get_coordinates(each)) for each in seen if each.length > sketch.size / 50]
    low, high = box_of(curves)
    scale = size / max((high - low).real, (high - low).imag)
    placed = (resampled((each - (low + high) / 2) * scale + middle, 1) for each in curves)
    return [each for each in placed if len(each) > 2]
