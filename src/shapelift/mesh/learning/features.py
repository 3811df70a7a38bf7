"""What the network sees of each face. None of it depends on which corner comes first.

They are computed afresh for every augmented sample, so arrays are laid out with faces along the last axis,
where NumPy's loops are fastest.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.mesh import Mesh
from shapelift.mesh.learning.triangle_kernels import TINY, add_at_vertices, measure_bends, measure_faces

GROUP_SIZES = {"shape": 7, "pose": 6, "curvature": 7, "moments": 9, "heat": 9, "creases": 7}
_ALIASES = {"7": ["shape"], "13": ["shape", "pose"], "all": list(GROUP_SIZES)}
GROUP_SIZES["proportions"] = 9  # of the whole mesh, and so not among "all" the features of a face
GROUP_SIZES["axial"] = 5  # nor are these, which need an axis
_LEAST_CREASE = 0.4  # radians
_AXIS_MISS = 0.01  # a normal that passes the axis by more than this hardly helps to place it
_AXIS_PULL = 0.001  # towards the centre, for a shape with no part of revolution


def feature_groups(features: str) -> list[str]:
    names = [
        name for word in features.lower().replace(",", " ").split() for name in _ALIASES.get(word, [word])
    ]
    if not names or set(names) - GROUP_SIZES.keys():
        raise ShapeliftError(
            f"there are no features '{features}'. Use 13, 7, all, or some of: {','.join(GROUP_SIZES)}.",
            option="features",
        )
    return [group for group in GROUP_SIZES if group in names]


def feature_count(features: str) -> int:
    return sum(GROUP_SIZES[group] for group in feature_groups(features))


def face_features(mesh: Mesh, pose: bool = True) -> np.ndarray:
    """(F, 13) float32, as in the paper; without `pose`, the first 7.

    Area; three angles, sorted; the normal's products with three vertex normals, sorted; centre; normal.
    """
    triangles = Triangles(mesh.vertices, mesh.faces, mesh.face_neighbors)
    return triangles.features(["shape", "pose"] if pose else ["shape"])


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.stack([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(_dot(vectors, vectors) + TINY)


def _sorted(three: np.ndarray) -> list[np.ndarray]:
    low, high = three.min(axis=0), three.max(axis=0)
    return [low, three.sum(axis=0) - low - high, high]


@dataclass(eq=False)
class Triangles:
    """The quantities that groups of features share. Vectors are (3, F), or (3, 3 corners, F)."""

    vertices: np.ndarray
    """(V, 3)."""
    faces: np.ndarray
    """(F, 3)."""
    neighbors: np.ndarray
    """(F, 3); the face itself across a boundary."""
    heat: np.ndarray | None = None
    """(F, 9) from `heat_features`, which is too slow to repeat and barely changes with the pose."""
    axial: np.ndarray | None = None
    """(5, F) from `cylindrical`, of the shape before any bending."""

    def __post_init__(self) -> None:
        # Copies, so that the kernels meet one type: writable, and in C's order.
        self.vertices = np.array(self.vertices, order="C")
        self.faces, self.neighbors = (
            np.array(each, np.int32, order="C") for each in (self.faces, self.neighbors)
        )
        self.edges, self.centers, self.normals, self.areas = (
            np.empty((*shape, len(self.faces)), self.vertices.dtype) for shape in ((3, 3), (3,), (3,), ())
        )
        measure_faces(self.vertices, self.faces, self.edges, self.centers, self.normals, self.areas)

    @cached_property
    def corner_vertices(self) -> np.ndarray:
        return np.ascontiguousarray(self.faces.T, np.intp)

    def normalized(self) -> "Triangles":
        """Moves the centre of area to the origin and scales the area to 1, in place."""
        area = self.areas.sum()
        self.centers = (self.centers - (self.centers @ self.areas / area)[:, None]) / np.sqrt(area)
        self.edges, self.areas = self.edges / np.sqrt(area), self.areas / area
        return self

    def features(self, groups: list[str]) -> np.ndarray:
        """(F, C) float32."""
        rows = [row for group in groups for row in getattr(self, f"_{group}")()]
        return np.ascontiguousarray(np.array(rows, np.float32).T)

    @cached_property
    def _angles(self) -> np.ndarray:
        products = [_dot(self.edges[:, k - 2], self.edges[:, k - 1]) for k in range(3)]
        return np.arctan2(2 * self.areas, -np.array(products))

    @property
    def vertex_normals(self) -> np.ndarray:
        """(3, V), weighted by area."""
        return _unit(np.stack([self._sum_at_vertices(axis * self.areas) for axis in self.normals]))

    def _sum_at_vertices(self, values: np.ndarray) -> np.ndarray:
        """(V,) sums of (F,) values on faces, or of (3, F) values on corners."""
        sums = np.zeros(len(self.vertices), values.dtype)
        add_at_vertices(self.faces, np.atleast_2d(values), sums)
        return sums

    def _shape(self) -> list[np.ndarray]:
        products = _dot(self.vertex_normals.take(self.corner_vertices, axis=1), self.normals)
        return [self.areas, *_sorted(self._angles), *_sorted(products)]

    def _pose(self) -> list[np.ndarray]:
        return [*self.centers, *self.normals]

    @cached_property
    def bends(self) -> tuple[np.ndarray, np.ndarray]:
        """(3, F) dihedral angles, negative where concave, and the lengths of their edges."""
        lengths = np.sqrt(_dot(self.edges, self.edges) + TINY)
        sines, cosines = np.empty_like(lengths), np.empty_like(lengths)
        measure_bends(self.normals, self.edges, self.neighbors, sines, cosines)
        return np.arctan2(sines / lengths, cosines), lengths

    def _curvature(self) -> list[np.ndarray]:
        """Dihedral angles, mean and Gaussian curvature, size, and edges on a boundary."""
        bends, lengths = self.bends
        areas = self.areas + 1e-3 * self.areas.mean()
        mean = (bends * lengths).sum(axis=0) / (4 * areas)
        defects = (2 * np.pi - self._sum_at_vertices(self._angles)) / self._sum_at_vertices(areas)
        open_edges = np.sum([each == np.arange(len(areas)) for each in self.neighbors.T], 0, areas.dtype)
        gaussian = np.arcsinh(defects.take(self.corner_vertices).sum(axis=0) / 100)
        return [*_sorted(np.arcsinh(3 * bends)), np.arcsinh(mean / 10), gaussian, np.log(areas), open_edges]

    def _moments(self) -> list[np.ndarray]:
        return self._relative_to(self.areas)

    def _creases(self) -> list[np.ndarray]:
        """Like the moments, but of the concave creases: a frame for joints and for engraved detail."""
        bends, lengths = self.bends
        weights = (np.maximum(-bends - _LEAST_CREASE, 0) * lengths).sum(axis=0) + 1e-4 * self.areas
        for _ in range(2):  # a few stray creases far away must not set the frame
            offsets = self.centers - (self.centers @ weights / weights.sum())[:, None]
            squares = _dot(offsets, offsets)
            weights = weights / (1 + (squares * weights.sum() / (4 * squares @ weights + TINY)) ** 4)
        radius, *others = self._relative_to(weights / weights.sum())[:-2]
        return [np.log(radius), *map(np.arcsinh, others)]

    def _relative_to(self, weights: np.ndarray) -> list[np.ndarray]:
        """Where each face lies and points relative to a distribution on the faces, however that is turned.

        Products with its second and third moments stand in for principal axes, whose signs and order jump.
        The last two change sign in a mirror, and so tell left from right.
        """
        offsets = self.centers - (self.centers @ weights)[:, None]
        squares = _dot(offsets, offsets)
        variance = squares @ weights
        r, n = offsets / np.sqrt(variance), self.normals
        spread = (r * weights) @ r.T
        skew = r @ (weights * squares / variance)
        side = np.cross(skew, spread @ skew)
        skew, side = skew / (np.linalg.norm(skew) + 0.05), side / (np.linalg.norm(side) + 0.005)
        stretched, radius = spread @ r, np.sqrt(squares / variance) + 0.05
        return [
            radius,
            _dot(r, n) / radius,
            _dot(r, stretched) / radius**2,
            _dot(n, spread @ n),
            _dot(n, stretched),
            skew @ r,
            skew @ n,
            side @ r,
            _dot(n, _cross(r, stretched)) / radius,
        ]

    @property
    def principal_axes(self) -> np.ndarray:
        """(3, 3) a rotation onto the principal axes, shortest first. Third moments choose their signs."""
        axes = np.linalg.eigh((self.centers * self.areas) @ self.centers.T)[1].T
        skew = axes @ (self.centers @ (self.areas * _dot(self.centers, self.centers)))
        axes = axes * np.where(skew < 0, -1, 1)[:, None]
        axes[0] = np.cross(axes[1], axes[2])
        return axes

    def proportions(self) -> np.ndarray:
        """(6,) logarithms, at area 1: volume, three principal spreads, and convex and concave bending."""
        volume = abs(_dot(self.centers, self.normals) @ self.areas) / 3
        spreads = np.linalg.eigvalsh((self.centers * self.areas) @ self.centers.T).clip(0)
        bends, lengths = self.bends
        bending = [1 + (np.maximum(sign * bends, 0) * lengths).sum() for sign in (1, -1)]
        return np.log(np.array([volume, *spreads, *bending]) + 1e-6)

    def stance(self) -> np.ndarray:
        """(3, 3) along each axis: the logarithm of the spread, the area seen, and the third moment."""
        spreads = np.log(self.centers**2 @ self.areas + 1e-6)
        return np.array([spreads, np.abs(self.normals) @ self.areas, self.centers**3 @ self.areas])

    def _proportions(self) -> list[np.ndarray]:
        """`proportions`, and the spread along each axis."""
        spreads = np.log(self.centers**2 @ self.areas + 1e-6)
        return [np.full(len(self.areas), value) for value in (*self.proportions(), *spreads)]

    def cylindrical(self, axis: int) -> np.ndarray:
        """(5, F) radius, the normal outwards and sideways, and height: a turn about `axis` changes none.

        The axis is moved to where the most normals meet it, so that a handle or a spout does not displace it.
        """
        across = [(axis + 1) % 3, (axis + 2) % 3]
        points, normals, weights = self.centers[across], self.normals[across], self.areas
        sideways = np.stack([normals[1], -normals[0]])
        moments = (points * sideways).sum(axis=0)
        for _ in range(5):
            weighted = sideways * weights
            foot = np.linalg.solve(weighted @ sideways.T + _AXIS_PULL * np.eye(2), weighted @ moments)
            misses = moments - foot @ sideways
            weights = self.areas / (1 + (misses / _AXIS_MISS) ** 2)
        points, heights = points - foot[:, None], self.centers[axis]
        radii, shares = np.hypot(*points) + 1e-3, (heights - heights.min()) / (np.ptp(heights) + 1e-6)
        outwards, ends = (points * normals).sum(axis=0) / radii, np.log((shares + 0.05) / (1.05 - shares))
        return np.stack([np.log(radii + 0.02), outwards, np.abs(misses) / radii, shares, ends])

    def _axial(self) -> list[np.ndarray]:
        assert self.axial is not None
        return list(self.axial)

    def _heat(self) -> list[np.ndarray]:
        assert self.heat is not None
        return list(self.heat.T)
