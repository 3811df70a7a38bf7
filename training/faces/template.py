"""The head mesh's layout: a skin triangulated by our remesher, mirrored, unwrapped and furnished.

ICT-FaceKit's neutral head is only the scaffold that the triangles are laid out on. The model's vertices are
the mean of its population.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from shapelift.core.mesh import Mesh, unit
from shapelift.core.nearest import SurfaceIndex
from shapelift.core.surface import SurfacePoints
from shapelift.face.model.morphable import FaceModel, Region
from shapelift.mesh import remesh
from training.faces import parts
from training.faces.symmetry import mirror_of
from training.faces.unwrapping import boundary_loops, unwrap

_FACE_END, _SKIN_END = 6706, 11248  # among ICT-FaceKit's vertices

_HALF_BASE, _DEPTH = 600, 2
_MIDLINE_MM = 0.05
# On the scaffold, in millimetres. The ball is wider than a real one, to fill the lids.
_STOMION, _LEFT_EYE, _EYE_RADIUS = np.array([0, -32.6, 113.6]), np.array([30.9, 35.8, 79.4]), 15.3
# Centre, reach and gain of the extra magnification at the eyes, the mouth and the ears.
_LENSES = (
    ((31, 36, 92), 17, 0.8),
    ((-31, 36, 92), 17, 0.8),
    ((0, -40, 110), 28, 0.3),
    ((86, 18, 10), 30, 0.7),
    ((-86, 18, 10), 30, 0.7),
)
_ISLAND_HEIGHT = 0.11
_ISLAND_WIDTHS = {
    "eyeLeft": 1,
    "eyeRight": 1,
    "upperTeeth": 1.9,
    "lowerTeeth": 1.7,
    "tongue": 0.4,
    "lining": 0.4,
    "socketLeft": 0.25,
    "socketRight": 0.25,
    "hair": 2.2,
}


@dataclass(frozen=True, eq=False)
class Template:
    model: FaceModel
    """The mesh, UVs, regions, levels, 68 landmarks and the parts' colours; no components."""
    parts: dict[str, slice]
    """The vertices of the skin, which come first, and of each other part."""
    rims: dict[str, np.ndarray]
    """For each lining, the loop of the skin that its last vertices lie on."""

    def with_parts(self, moves: np.ndarray) -> np.ndarray:
        """(K, V, 3) for (K, V', 3) moves of the skin: eyeballs stay under the lids, teeth behind the lips."""
        rest = self.model.mean.vertices
        whole = np.zeros((len(moves), *rest.shape), np.float32)
        whole[:, self.parts["skin"]] = moves
        for side in ("Left", "Right"):
            ball, socket = self.parts[f"eye{side}"], self.parts[f"socket{side}"]
            center = rest[ball][parts.EQUATOR].mean(axis=0)
            shift, growth = _ball_motion(rest[self.parts["skin"]] - center, moves)
            whole[:, ball] = shift[:, None] + growth[:, None, None] * (rest[ball] - center)
            whole[:, socket] = shift[:, None]
        lips = self.rims["lining"]
        growth = moves[:, lips, 0] @ rest[lips, 0] / (rest[lips, 0] @ rest[lips, 0])
        for name, share in (("upperTeeth", 0.7), ("lowerTeeth", 0.7), ("tongue", 0.7), ("lining", 1.0)):
            own = rest[self.parts[name]]
            nearness = np.exp(-cdist(own[:, :1], rest[lips, :1], "sqeuclidean") / (2 * 9.0**2))
            nearness /= nearness.sum(axis=1, keepdims=True)
            arms = own - nearness @ rest[lips]
            whole[:, self.parts[name]] = nearness @ moves[:, lips] + share * growth[:, None, None] * arms
        for name, rim in self.rims.items():
            whole[:, self.parts[name].stop - len(rim) : self.parts[name].stop] = moves[:, rim]
        return whole


def _ball_motion(arms: np.ndarray, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (K, 3) shift and (K,) growth of a ball that keeps its distance from the lids at (V', 3) `arms`."""
    lids = np.flatnonzero(np.linalg.norm(arms, axis=1) < _EYE_RADIUS + 3)
    design = np.concatenate([np.broadcast_to(np.eye(3), (len(lids), 3, 3)), arms[lids, :, None]], axis=2)
    radial = unit(arms[lids])
    metric = np.einsum("ni,nj->nij", radial, radial) + 0.15 * np.eye(3)  # lids may slide, but not sink in
    weighted = (metric @ design).reshape(-1, 4)
    found = np.linalg.solve(
        weighted.T @ design.reshape(-1, 4), weighted.T @ moves[:, lids].reshape(len(moves), -1).T
    )
    return found[:3].T, found[3]


def make_template(ict: FaceModel) -> tuple[Template, sparse.csr_array]:
    """The template, and the (V', V'') weights of ICT-FaceKit's vertices in those of its skin."""
    # With the jaw dropped and the lids lowered, the lips lie apart and the lids get vertices to blink with.
    pose = 0.25 * ict.controls["jawOpen"] + 0.3 * (ict.controls["eyeBlink_L"] + ict.controls["eyeBlink_R"])
    posed = ict.vertices(None, pose)
    transfer, levels = _remeshed_skin(ict, posed)
    skin = Mesh(transfer @ ict.mean.vertices, levels[-1])
    in_face = transfer @ (np.arange(len(posed)) < _FACE_END) > 0.5
    landmarks = SurfaceIndex(Mesh(transfer @ posed, skin.faces)).closest(
        ict.landmarks["ibug68"].interpolate(ict.mean.faces, posed)
    )[0]
    uv, uv_faces = _skin_uv(skin, _magnified(transfer @ posed))
    return furnished(skin, levels, uv, uv_faces, in_face, landmarks), transfer


def furnished(
    skin: Mesh,
    levels: list[np.ndarray],
    uv: np.ndarray,
    uv_faces: np.ndarray,
    in_face: np.ndarray,
    landmarks: SurfacePoints,
) -> Template:
    vertices, colors = skin.vertices, np.tile([0.76, 0.57, 0.48], (len(skin.vertices), 1))
    regions, slices = np.where(in_face, Region.FACE, Region.HEAD), {"skin": slice(0, len(vertices))}
    edges = np.r_[0, np.cumsum(list(_ISLAND_WIDTHS.values()))] / sum(_ISLAND_WIDTHS.values())
    islands = {
        name: np.array([(left + 0.008, 0.008), (right - 0.008, _ISLAND_HEIGHT - 0.008)])
        for name, left, right in zip(_ISLAND_WIDTHS, edges, edges[1:], strict=False)
    }
    furniture, rims = _furniture(skin)
    for name, part in furniture.items():
        slices[name] = slice(len(vertices), len(vertices) + len(part.vertices))
        levels = [np.vstack([level, part.faces + len(vertices)]) for level in levels]
        uv_faces = np.vstack([uv_faces, part.faces + len(uv)])
        uv = np.vstack([uv, islands[name][0] + part.uv * np.ptp(islands[name], axis=0)])
        vertices, colors = np.vstack([vertices, part.vertices]), np.vstack([colors, part.colors])
        regions = np.r_[regions, np.full(len(part.vertices), part.region)]
    model = FaceModel(
        Mesh(vertices, levels[-1]),
        np.zeros((0, 0, 3)),
        albedo_mean=colors,
        uv=uv,
        uv_faces=uv_faces,
        regions=regions,
        levels=tuple(levels[:-1]),
        landmarks={"ibug68": landmarks},
        hair_uv=islands["hair"],
    )
    return Template(model, slices, rims)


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
    hierarchy = remesh(half, _HALF_BASE, _DEPTH, max_base=_HALF_BASE)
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


def _furniture(skin: Mesh) -> tuple[dict[str, parts.Part], dict[str, np.ndarray]]:
    """The parts under the skin, and the loops of the skin that the linings start from."""

    def loop_near(point: np.ndarray) -> np.ndarray:
        return min(boundary_loops(skin), key=lambda loop: np.linalg.norm(skin.vertices[loop].mean(0) - point))

    eyes = {"Left": _LEFT_EYE, "Right": _LEFT_EYE * (-1, 1, 1)}
    furniture = {f"eye{side}": parts.eyeball(center, _EYE_RADIUS) for side, center in eyes.items()}
    furniture |= {"upperTeeth": parts.teeth(_STOMION, True), "lowerTeeth": parts.teeth(_STOMION, False)}
    furniture["tongue"] = parts.tongue(_STOMION)

    rims = {"lining": loop_near(_STOMION)}
    rim, (_, level, depth) = skin.vertices[rims["lining"]], _STOMION
    angle = np.angle(rim[:, 0] / 4 + 1j * (rim[:, 1] - level))
    # The vestibule runs up in front of the gums, so that a raised lip bares them.
    front = np.column_stack(
        [30 * np.cos(angle), level + 17 * np.sin(angle), rim[:, 2] - 3 - 7 * np.cos(angle) ** 2]
    )
    back = np.column_stack([35 * np.cos(angle), level + 17 * np.sin(angle), np.full(len(rim), depth - 52)])
    shades = [(0.08, 0.03, 0.03), (0.14, 0.05, 0.05), (0.36, 0.16, 0.16), (0.52, 0.24, 0.24)]
    furniture["lining"] = parts.lining([back, front, rim], np.array([[0, level, depth - 60]]), shades)
    for side, center in eyes.items():
        rims[f"socket{side}"] = lids = loop_near(center)
        shades = [(0.5, 0.28, 0.26), (0.66, 0.42, 0.38)]
        furniture[f"socket{side}"] = parts.lining([skin.vertices[lids]], center, shades)
    return furniture, rims
