"""Our own head mesh: half of ICT-FaceKit's skin through our remesher, mirrored, unwrapped and furnished."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from shapelift.core.mesh import Mesh
from shapelift.core.nearest import SurfaceIndex
from shapelift.face.model.morphable import FaceModel, Region
from shapelift.mesh import remesh
from training.faces import parts
from training.faces.symmetry import mirror_of
from training.faces.unwrapping import boundary_loops, unwrap

# Vertex ranges of ICT-FaceKit.
_FACE_END, _SKIN_END = 6706, 11248
_EYES = (slice(21451, 22221), slice(23021, 23791))
_TEETH = (slice(17039, 19247), slice(19247, 21451))

_HALF_BASE, _DEPTH = 600, 2
_MIDLINE_MM = 0.05
_MOUTH = np.array([0, -34.0, 108.0])
# Centre, reach and gain of the extra magnification at the eyes, the mouth and the ears.
_LENSES = (
    ((31, 36, 92), 17, 0.8),
    ((-31, 36, 92), 17, 0.8),
    ((0, -40, 110), 28, 0.3),
    ((86, 18, 10), 30, 0.7),
    ((-86, 18, 10), 30, 0.7),
)
_ISLAND_HEIGHT, _ISLAND_WIDTHS = 0.11, (1, 1, 2.3, 2.3, 1, 0.5, 0.5)


@dataclass(frozen=True, eq=False)
class Template:
    model: FaceModel
    """The mesh, UVs, regions, levels, 68 landmarks and the parts' colours; no components."""
    transfer: sparse.csr_array
    """(V, V') turns moves of ICT-FaceKit's vertices into moves of ours."""

    def carry(self, moves: np.ndarray) -> np.ndarray:
        """(K, V, 3) for (K, V', 3) moves."""
        return np.array([self.transfer @ move for move in moves], np.float32)


def make_template(ict: FaceModel) -> Template:
    # With the jaw dropped and the lids lowered, the lips lie apart and the lids get vertices to blink with.
    pose = 0.25 * ict.controls["jawOpen"] + 0.3 * (ict.controls["eyeBlink_L"] + ict.controls["eyeBlink_R"])
    posed = ict.vertices(None, pose)
    transfer, levels = _remeshed_skin(ict, posed)
    sealed = ict.vertices(None, 0.035 * ict.controls["mouthClose"])  # or the teeth show between the lips
    skin = Mesh(transfer @ sealed, levels[-1])
    uv, uv_faces = _skin_uv(skin, _magnified(transfer @ posed))
    in_face = transfer @ (np.arange(len(posed)) < _FACE_END) > 0.5
    regions = np.where(in_face, Region.FACE, Region.HEAD)
    landmarks = SurfaceIndex(Mesh(transfer @ posed, skin.faces)).closest(
        ict.landmarks["ibug68"].interpolate(ict.mean.faces, posed)
    )[0]

    vertices, colors = skin.vertices, np.tile([0.76, 0.57, 0.48], (len(skin.vertices), 1))
    lefts = np.r_[0, np.cumsum(_ISLAND_WIDTHS)] / sum(_ISLAND_WIDTHS)
    for slot, (part, binding) in enumerate(_furnishings(ict, skin, transfer)):
        levels = [np.vstack([level, part.faces + len(vertices)]) for level in levels]
        uv_faces = np.vstack([uv_faces, part.faces + len(uv)])
        size = np.array([lefts[slot + 1] - lefts[slot], _ISLAND_HEIGHT])
        uv = np.vstack([uv, part.uv * (size - 0.016) + 0.008 + (lefts[slot], 0)])
        vertices, colors = np.vstack([vertices, part.vertices]), np.vstack([colors, part.colors])
        regions = np.r_[regions, np.full(len(part.vertices), part.region)]
        transfer = sparse.vstack([transfer, sparse.csr_array(binding)], format="csr")
    model = FaceModel(
        Mesh(vertices, levels[-1]),
        np.zeros((0, 0, 3)),
        albedo_mean=colors,
        uv=uv,
        uv_faces=uv_faces,
        regions=regions,
        levels=tuple(levels[:-1]),
        landmarks={"ibug68": landmarks},
    )
    return Template(model, transfer)


def _magnified(points: np.ndarray) -> np.ndarray:
    """The head as the remesher and the unwrapper should weigh it: large where detail matters.

    Inversion in a sphere before the face enlarges what is near and keeps angles, and so triangles' shapes.
    """
    for center, reach, gain in _LENSES:
        offsets = points - center
        points = points + gain * offsets * np.exp(-(offsets**2).sum(axis=1, keepdims=True) / (2 * reach**2))
    offsets = points - (0, 10, 330)
    return 230**2 * offsets / (offsets**2).sum(axis=1, keepdims=True) * (1, 1, -1)


def _remeshed_skin(ict: FaceModel, posed: np.ndarray) -> tuple[sparse.csr_array, list[np.ndarray]]:
    """The new vertices as blends of the old, and each level's faces."""
    x, faces = ict.mean.vertices[:_SKIN_END, 0], ict.mean.faces
    faces = faces[faces.max(axis=1) < _SKIN_END]
    half = Mesh(_magnified(posed[:_SKIN_END]), faces[x[faces].mean(axis=1) > 0])
    hierarchy = remesh(half, _HALF_BASE, _DEPTH)
    points, count = hierarchy.vertex_points, len(hierarchy.mesh.vertices)
    corners, rows = half.faces[points.faces], 3 * np.arange(count + 1)
    left, right = (
        sparse.csr_array((points.weights.ravel(), columns.ravel(), rows), (count, len(posed)))
        for columns in (corners, mirror_of(ict.mean.vertices[:_SKIN_END])[corners])
    )
    shared = np.zeros(count, bool)
    shared[hierarchy.mesh.halfedges[hierarchy.mesh.boundary_halfedges]] = True
    shared &= left @ ict.mean.vertices[:, 0] < _MIDLINE_MM
    twin = np.where(shared, np.arange(count), count + np.cumsum(~shared) - 1)
    left = left + sparse.diags_array(shared / 2) @ (right - left)
    levels = [np.vstack([level.faces, twin[level.faces][:, ::-1]]) for level in hierarchy.levels]
    return sparse.vstack([left, right[~shared]], format="csr"), levels


def _skin_uv(skin: Mesh, magnified: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One island above the strip of parts, cut open from the top of the head to the nape."""
    x, y, z = skin.vertices.T
    seam = (np.abs(x) < _MIDLINE_MM) & ((z < 0) | ((y > 100) & (z < 55)))
    renamed = np.where(seam, len(x) + np.cumsum(seam) - 1, np.arange(len(x)))
    faces = np.where(skin.face_centers[:, :1] < 0, renamed[skin.faces], skin.faces)
    sources = np.r_[np.arange(len(x)), np.flatnonzero(seam)]
    flat = unwrap(Mesh(magnified[sources], faces))
    midline = np.flatnonzero((np.abs(x) < _MIDLINE_MM) & ~seam)
    up = flat[midline[y[midline].argmax()]] - flat[midline[y[midline].argmin()]]
    flat = flat * 1j / up
    uv = np.column_stack([flat.real, flat.imag])
    uv = (uv - uv.min(axis=0)) / np.ptp(uv, axis=0)
    return (0.008, _ISLAND_HEIGHT + 0.008) + uv * (0.984, 0.984 - _ISLAND_HEIGHT), faces


def _furnishings(
    ict: FaceModel, skin: Mesh, transfer: sparse.csr_array
) -> list[tuple[parts.Part, np.ndarray]]:
    """Each part, with the (V_part, V') weights by which it follows ICT-FaceKit's vertices."""
    source = ict.mean.vertices

    def carried_by(group: slice, points: np.ndarray) -> np.ndarray:
        weights, ones = np.zeros((len(points), len(source))), np.ones((len(source), 1))
        affine = np.linalg.pinv(np.hstack([source, ones])[group])
        weights[:, group] = np.hstack([points, ones[: len(points)]]) @ affine
        return weights

    spheres = [_sphere(source[group]) for group in _EYES]
    solids = [parts.eyeball(*sphere) for sphere in spheres] + [parts.teeth(True), parts.teeth(False)]
    bound = [
        (part, carried_by(group, part.vertices)) for part, group in zip(solids, _EYES + _TEETH, strict=True)
    ]

    def loop_near(point: np.ndarray) -> np.ndarray:
        return min(boundary_loops(skin), key=lambda loop: np.linalg.norm(skin.vertices[loop].mean(0) - point))

    lips = loop_near(_MOUTH)
    rim, follows = skin.vertices[lips], transfer[lips].toarray()
    angle = np.angle((rim[:, 0] - _MOUTH[0]) / 4 + 1j * (rim[:, 1] - _MOUTH[1]))
    front = np.column_stack([29 * np.cos(angle), _MOUTH[1] + 14 * np.sin(angle), rim[:, 2] - 7])
    back = np.column_stack([33 * np.cos(angle), _MOUTH[1] + 14 * np.sin(angle), np.full(len(rim), 62.0)])
    end, lower = np.array([[0, _MOUTH[1], 55]]), (1 - np.sin(angle))[:, None] / 2
    shades = [(0.08, 0.03, 0.03), (0.16, 0.06, 0.06), (0.40, 0.17, 0.17), (0.52, 0.24, 0.24)]
    with_jaws = (1 - lower) * carried_by(_TEETH[0], back) + lower * carried_by(_TEETH[1], back)
    binding = np.vstack([with_jaws.mean(axis=0), with_jaws, follows, follows])
    bound.append((parts.lining([back, front, rim], end, shades), binding))
    for (center, _), group in zip(spheres, _EYES, strict=True):
        lids = loop_near(center)
        socket = parts.lining([skin.vertices[lids]], center, [(0.5, 0.28, 0.26), (0.66, 0.42, 0.38)])
        bound.append((socket, np.vstack([carried_by(group, center[None]), transfer[lids].toarray()])))
    return bound


def _sphere(points: np.ndarray) -> tuple[np.ndarray, float]:
    """The centre and radius of the sphere nearest to an eyeball's points, without its cornea."""
    points = points[points[:, 2] < points[:, 2].max() - 4]
    fit = np.linalg.lstsq(np.column_stack([2 * points, np.ones(len(points))]), (points**2).sum(axis=1))[0]
    return fit[:3], float(np.sqrt(fit[3] + fit[:3] @ fit[:3]))
