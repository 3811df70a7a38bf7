"""Closest points on a mesh, through a tree of bounding boxes."""

import numpy as np

from shapelift.core.jit import bare_kernel, inner
from shapelift.core.mesh import Mesh
from shapelift.core.surface import SurfacePoints

_LEAF_FACES = 4


class SurfaceIndex:
    """Answers closest-point queries on one mesh in logarithmic time each."""

    def __init__(self, mesh: Mesh) -> None:
        depth = int(np.ceil(np.log2(max(1.0, len(mesh.faces) / _LEAF_FACES))))
        self._order = np.arange(len(mesh.faces), dtype=np.int32)
        _halve(mesh.face_centers, self._order, 1 << depth)
        self._corners = mesh.vertices.take(mesh.faces.take(self._order, axis=0), axis=0)  # (F, 3, 3)
        self._boxes = np.empty((2 << depth, 6))
        _fit_boxes(self._corners, self._boxes)

    def closest(self, points: np.ndarray, enough: float = 0.0) -> tuple[SurfacePoints, np.ndarray]:
        """The closest surface point to each of (N, 3) points, and the (N,) distances.

        A search stops at the first point within `enough`. Queries are quickest if each lies near the last.
        """
        points = np.array(points, np.float64, order="C")
        slots, weights = np.zeros(len(points), np.int32), np.empty((len(points), 3))
        squared = np.empty(len(points))
        _search(
            self._corners,
            self._boxes,
            points,
            float(enough) ** 2,
            slots,
            weights,
            squared,
            np.empty(128, np.int64),
        )
        return SurfacePoints(self._order[slots], weights), np.sqrt(squared)


# The tree is complete and implicit: node n has children 2 n and 2 n + 1, and of L leaves,
# leaf i holds the sorted faces from i F // L up to (i + 1) F // L.


@bare_kernel
def _halve(centers: np.ndarray, order: np.ndarray, leaves: int) -> None:
    """Reorder faces so that each node's are split at the median of their widest axis."""
    count, nodes = len(order), 1
    while nodes < leaves:
        for node in range(nodes):
            low, high = node * count // nodes, (node + 1) * count // nodes - 1
            middle = (2 * node + 1) * count // (2 * nodes)
            axis, widest = 0, -1.0
            for k in range(3):
                least, most = np.inf, -np.inf
                for i in range(low, high + 1, 1 + (high - low) // 64):
                    least, most = min(least, centers[order[i], k]), max(most, centers[order[i], k])
                if most - least > widest:
                    axis, widest = k, most - least
            while low < high:
                pivot, i, j = centers[order[middle], axis], low, high
                while i <= j:
                    while centers[order[i], axis] < pivot:
                        i += 1
                    while centers[order[j], axis] > pivot:
                        j -= 1
                    if i <= j:
                        order[i], order[j] = order[j], order[i]
                        i, j = i + 1, j - 1
                if j < middle:
                    low = i
                if middle < i:
                    high = j
        nodes *= 2


@bare_kernel
def _fit_boxes(corners: np.ndarray, boxes: np.ndarray) -> None:
    leaves, count = len(boxes) // 2, len(corners)
    for node in range(2 * leaves - 1, 0, -1):
        for k in range(3):
            least, most = np.inf, -np.inf
            if node >= leaves:
                for slot in range((node - leaves) * count // leaves, (node - leaves + 1) * count // leaves):
                    for corner in range(3):
                        least, most = (
                            min(least, corners[slot, corner, k]),
                            max(most, corners[slot, corner, k]),
                        )
            else:
                least = min(boxes[2 * node, k], boxes[2 * node + 1, k])
                most = max(boxes[2 * node, k + 3], boxes[2 * node + 1, k + 3])
            boxes[node, k], boxes[node, k + 3] = least, most


@inner
def _box_distance(boxes: np.ndarray, node: int, x: float, y: float, z: float) -> float:
    dx = max(boxes[node, 0] - x, x - boxes[node, 3], 0.0)
    dy = max(boxes[node, 1] - y, y - boxes[node, 4], 0.0)
    dz = max(boxes[node, 2] - z, z - boxes[node, 5], 0.0)
    return dx * dx + dy * dy + dz * dz


@inner
def closest_on_triangle(
    ux: float, uy: float, uz: float, vx: float, vy: float, vz: float, px: float, py: float, pz: float
) -> tuple[float, float, float]:
    """For the triangle (0, u, v): the squared distance to p, and s, t of the closest point s u + t v."""
    uu, uv, vv = ux * ux + uy * uy + uz * uz, ux * vx + uy * vy + uz * vz, vx * vx + vy * vy + vz * vz
    up, vp = ux * px + uy * py + uz * pz, vx * px + vy * py + vz * pz
    area = uu * vv - uv * uv
    s, t = vv * up - uv * vp, uu * vp - uv * up
    if area > 1e-14 * uu * vv and s >= 0 and t >= 0 and s + t <= area:
        s, t = s / area, t / area
    else:
        # The best of the three edges; the costs leave out the constant |p|^2.
        a = min(max(up / uu, 0.0), 1.0) if uu > 0 else 0.0
        b = min(max(vp / vv, 0.0), 1.0) if vv > 0 else 0.0
        far, reach = uu - 2 * uv + vv, vp - up - uv + uu
        c = min(max(reach / far, 0.0), 1.0) if far > 0 else 0.0
        cost_a, cost_b = a * (a * uu - 2 * up), b * (b * vv - 2 * vp)
        cost_c = uu - 2 * up + c * (c * far - 2 * reach)
        if cost_a <= cost_b and cost_a <= cost_c:
            s, t = a, 0.0
        elif cost_b <= cost_c:
            s, t = 0.0, b
        else:
            s, t = 1 - c, c
    dx, dy, dz = s * ux + t * vx - px, s * uy + t * vy - py, s * uz + t * vz - pz
    return dx * dx + dy * dy + dz * dz, s, t


@bare_kernel
def _search(
    corners: np.ndarray,
    boxes: np.ndarray,
    points: np.ndarray,
    enough: float,
    slots: np.ndarray,
    weights: np.ndarray,
    squared: np.ndarray,
    stack: np.ndarray,
) -> None:
    leaves, count = len(boxes) // 2, len(corners)
    last_leaf = leaves
    for n in range(len(points)):
        x, y, z = points[n, 0], points[n, 1], points[n, 2]
        best, size = np.inf, 2
        stack[0], stack[1] = 1, last_leaf  # the last answer's leaf gives a tight bound at once
        while size and best > enough:
            size -= 1
            node = stack[size]
            if _box_distance(boxes, node, x, y, z) >= best:
                continue
            if node < leaves:
                swap = _box_distance(boxes, 2 * node + 1, x, y, z) < _box_distance(boxes, 2 * node, x, y, z)
                stack[size], stack[size + 1] = 2 * node + 1 - swap, 2 * node + swap
                size += 2
                continue
            for i in range((node - leaves) * count // leaves, (node - leaves + 1) * count // leaves):
                ax, ay, az = corners[i, 0, 0], corners[i, 0, 1], corners[i, 0, 2]
                ux, uy, uz = corners[i, 1, 0] - ax, corners[i, 1, 1] - ay, corners[i, 1, 2] - az
                vx, vy, vz = corners[i, 2, 0] - ax, corners[i, 2, 1] - ay, corners[i, 2, 2] - az
                distance, s, t = closest_on_triangle(ux, uy, uz, vx, vy, vz, x - ax, y - ay, z - az)
                if distance < best:
                    best, slots[n], last_leaf = distance, i, node
                    weights[n, 0], weights[n, 1], weights[n, 2] = 1 - s - t, s, t
        squared[n] = best
