"""Heads sampled from MakeHuman, which has what other sources lack: children, the old and the heavy."""

import re

import numpy as np

from corpora.makehuman import head_arrays
from shapelift.core.mesh import Mesh
from shapelift.core.nearest import SurfaceIndex
from shapelift.face.building.alignment import align
from shapelift.face.building.registration import Target, register
from shapelift.face.building.scans import Scan
from shapelift.face.model.icp import best_similarity
from shapelift.face.model.morphable import FaceModel, Region
from shapelift.face.model.smoothing import graph_laplacian, spread
from shapelift.face.pixels import smoothstep
from training.faces.symmetry import mirror_of

_AGES = {"baby": 1, "child": 11, "young": 25, "old": 90}
_ORIGINS = ("african", "asian", "caucasian")
_DETAIL_SIGMA = 0.16  # of a target's full strength, which is a caricature
_NOT_DETAILS = (
    r"asym|-trans-(in|out)|(head|neck)-trans|head-angle|measure|ear-shape|head-(fat|age)|neck-double"
)
_FULLNESS = ("head/head-fat", "neck/neck-double")
_SIZE_KEPT = 0.5  # the power of a head's size that is kept: a photo never shows it
_SMOOTHING = 1.0  # the trust in MakeHuman's coarse quads, against one edge's pull


class MakeHuman:
    """MakeHuman's heads on our skin, by way of a registration of its mean adult with `model`."""

    def __init__(self, model: FaceModel) -> None:
        self.arrays = arrays = head_arrays()
        self.adult = self._own_head(35, 0.5, np.ones(3) / 3, 0)
        quads = np.vstack([arrays["quads"], arrays["quads_l_eye"], arrays["quads_r_eye"]])
        faces = np.vstack([quads[:, :3], quads[:, [0, 2, 3]]])
        scan = Scan.open(Mesh(self.adult, faces))
        laid = register(Target(scan, align(scan, model)), model, flow=False)

        skin = model.in_region(Region.FACE, Region.HEAD)
        self.faces = faces[(faces < arrays["n_skin"]).all(axis=1)]
        self.points, gaps = SurfaceIndex(Mesh(self.adult, self.faces)).closest(laid.pose(laid.vertices)[skin])
        self.pose, self.in_face = laid.pose, model.in_region(Region.FACE)[skin]
        rest = model.mean.vertices[skin]
        self.trust = smoothstep(gaps, 12, 6) * smoothstep(rest[:, 1], -125, -95)
        self.laplacian = graph_laplacian(Mesh(rest, model.mean.faces[skin[model.mean.faces].all(axis=1)]))
        moves = (laid.vertices[skin] - rest) * smoothstep(rest[:, 1:2], -150, -90)  # it has no shoulders
        self.mean = rest + (moves + moves[mirror_of(rest)] * (-1, 1, 1)) / 2

    def sample(self, count: int, ages: tuple[float, float], rng: np.random.Generator) -> np.ndarray:
        """(N, V', 3) skins of random people within these ages."""
        names = [re.sub(r"/[lr]-", "/", name) for name in self.arrays["detail_names"]]  # both sides alike
        traits, rows = np.unique([name.rpartition("-")[0] for name in names], return_inverse=True)
        first = dict(zip(rows, names, strict=True))
        signs = np.array([1 if first[row] == name else -1 for row, name in zip(rows, names, strict=True)])
        usable = np.array([not re.search(_NOT_DETAILS, name) for name in names])
        details, heads = self.arrays["detail_deltas"].astype(np.float32), []
        for _ in range(count):
            age = rng.uniform(*ages)
            head = self._own_head(age, rng.beta(0.4, 0.4), rng.dirichlet([0.4] * 3), rng.uniform(-0.7, 1.1))
            strengths = np.maximum(signs * rng.normal(0, _DETAIL_SIGMA, len(traits))[rows], 0) * usable
            heads.append(head + np.tensordot(np.float32(strengths), details, 1))
        return self._carried(np.array(heads))

    def attributes(self) -> dict[str, np.ndarray]:
        """(V', 3) moves of the skin for a year of adult age, to a child of six, and to a full face."""
        settings = [(25, 0), (85, 0), (6, 0), (25, 1)]
        heads = np.array([self._own_head(age, 0.5, np.ones(3) / 3, fullness) for age, fullness in settings])
        young, old, child, full = self._carried(heads)
        return {"age": (old - young) / 60, "childhood": child - young, "fullness": full - young}

    def _own_head(self, age: float, masculinity: float, origins: np.ndarray, fullness: float) -> np.ndarray:
        ages = np.array([np.interp(age, list(_AGES.values()), row) for row in np.eye(len(_AGES))])
        shares = dict(zip((*_AGES, *_ORIGINS), (*ages, *origins), strict=True))
        shares |= {"female": 1 - masculinity, "male": masculinity, "universal": 1, "averagemuscle": 1}
        shares |= {
            "minweight": max(-fullness, 0),
            "maxweight": max(fullness, 0),
            "averageweight": 1 - abs(fullness),
        }
        head = self.arrays["vertices"].astype(float)
        for kind in ("macro", "weight"):
            weights = [
                np.prod([shares[word] for word in name.split("-")]) for name in self.arrays[f"{kind}_names"]
            ]
            head += np.tensordot(weights, self.arrays[f"{kind}_deltas"].astype(float), 1)
        names, details = self.arrays["detail_names"].tolist(), self.arrays["detail_deltas"]
        for target in _FULLNESS:
            head += (
                0.7 * abs(fullness) * details[names.index(target + ("-incr" if fullness > 0 else "-decr"))]
            )
        return head + 0.3 * shares["old"] * details[names.index("head/head-age-incr")]

    def _carried(self, heads: np.ndarray) -> np.ndarray:
        """(N, V', 3) our skins for (N, V'', 3) heads of MakeHuman's."""
        start, moves, sizes = self.pose.undo(self.points.interpolate(self.faces, self.adult)), [], []
        for head in heads:
            points = self.pose.undo(self.points.interpolate(self.faces, head))
            pose = best_similarity(start, points, 1.0 * self.in_face)
            moves.append(pose.undo(points) - start)
            sizes.append(pose.scale**_SIZE_KEPT)
        smooth = spread(self.laplacian, np.hstack(moves), _SMOOTHING * self.trust + 1e-4)
        skins = self.mean + smooth.reshape(len(start), -1, 3).swapaxes(0, 1)
        center = self.mean[self.in_face].mean(axis=0)
        return np.float32(center + (skins - center) * np.array(sizes)[:, None, None])
