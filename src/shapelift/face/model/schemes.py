"""Landmark schemes: how their points relate to the usual 68, and where they lie on a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from shapelift.core.errors import ShapeliftError
from shapelift.core.mesh import Mesh
from shapelift.core.surface import SurfacePoints
from shapelift.face.model.dense_points import (
    DETAIL_POINTS,
    IBUG_FROM_MEDIAPIPE,
    INNER_LIPS,
    IRISES,
    LIDS,
    SKIN_POINTS,
    from_mediapipe,
)
from shapelift.face.model.landmarks import Landmarks
from shapelift.face.model.morphable import FaceModel, Region

# Each name's points among the 68, of which it is the mean. Left and right are the person's own.
NAMED_POINTS = {
    "right_eye_outer": (36,),
    "right_eye_inner": (39,),
    "left_eye_inner": (42,),
    "left_eye_outer": (45,),
    "right_eye": (37, 40),
    "left_eye": (44, 47),
    "right_brow": (19,),
    "left_brow": (24,),
    "nose_bridge": (27,),
    "nose_tip": (30,),
    "nose_base": (33,),
    "mouth_right": (48,),
    "mouth_left": (54,),
    "upper_lip": (51,),
    "lower_lip": (57,),
    "chin": (8,),
    "right_jaw": (4,),
    "left_jaw": (12,),
}


def _indices(text: str) -> tuple[int, ...]:
    """Numbers and inclusive ranges such as "3 5-7"; a dot stands for no point."""
    spans = [(-1,) if word == "." else tuple(map(int, word.split("-"))) for word in text.split()]
    return tuple(index for span in spans for index in range(span[0], span[-1] + 1))


def _chains(text: str) -> tuple[tuple[int, ...], ...]:
    return tuple(map(_indices, text.split(",")))


@dataclass(frozen=True)
class Scheme:
    count: int
    to_68: tuple[int, ...] = ()
    """Its point for each of the 68; -1 where it has none."""
    outline: tuple[int, ...] = ()
    """Points that are put on the face's outline, wherever the pose brings that."""
    vague: tuple[int, ...] = ()
    """Points with no sharp feature under them."""
    curves: tuple[tuple[int, ...], ...] = ()
    """Chains of points along an edge. All but the ends may lie anywhere along it."""
    unusable: tuple[int, ...] = ()
    """Points on the hair or the clothes."""


_MEDIAPIPE_68 = """127 234 93 132 172 150 149 148 152 377 378 379 397 361 323 454 356
    70 63 105 66 107 336 296 334 293 300  168 6 195 4 240 97 2 326 460
    33 160 158 133 153 144 362 385 387 263 373 380
    61 39 37 0 267 269 291 321 314 17 84 91 78 81 13 311 308 402 14 178"""
_MEDIAPIPE_OVAL = """10 338 297 332 284 251 389 356 454 323 361 288 397 365 379 378 400 377
    148 176 149 150 136 172 58 132 93 234 127 162 21 54 103 67 109"""
_WEBMORPH_68 = """109 110 186 125 126 127 . 128 129 130 . 131 132 133 188 113 112
    71 72 73 74 75 78 79 80 81 82  . . . . 64 . 55 . 69
    18 19 21 22 30 28 23 24 26 27 33 31  87-93 108 107 106 105 104 . 95 96 97 . 102 101 100"""

SCHEMES = {
    "ibug68": Scheme(
        68,
        _indices("0-67"),
        outline=_indices("0-7 9-16"),
        vague=_indices("0-7 9-30"),
        curves=_chains(
            "0-8, 8-16, 17-21, 22-26, 27-30, 36-39, 39-41 36, 42-45, 45-47 42, 48-50, 52-54, 54-57, 57-59 48,"
            "48 60 61 62, 62 63 64 54, 54 65 66, 66 67 48"
        ),
    ),
    "mediapipe478": Scheme(478, _indices(_MEDIAPIPE_68), vague=_indices(_MEDIAPIPE_OVAL)),
    "webmorph189": Scheme(
        189,
        _indices(_WEBMORPH_68),
        outline=_indices("109-114 125-128 130-133 185-188"),
        vague=_indices("34-54 56-60 71-86 109-128 130-133 158-178 185-188"),
        curves=_chains(
            "18-22, 23-27, 18 28-30 22, 23 31-33 27, 71-76, 77-82, 87-89, 91-93, 87 94-98 93, 87 99-103 93,"
            "87 104-108 93, 109-111 125-129, 129-133 114 113 112"
        ),
        unusable=_indices("134-157 183 184"),
    ),
    "named": Scheme(len(NAMED_POINTS), vague=_indices("6 7 16 17"), outline=_indices("16 17")),
}


def facing_pairs(scheme: str) -> list[tuple[int, int]]:
    """Pairs of the scheme's points whose offset is surer than either: across the lids and the lips."""
    rings = [*LIDS, INNER_LIPS] if scheme in ("dense", "mediapipe478") else []
    pairs = [(ring[k], ring[-k]) for ring in rings for k in range(2, len(ring) // 2 - 1)]
    if rings:  # irises and lids against the eye's corners, which tells gaze, a squint and a stare
        for lids, iris in zip(LIDS, IRISES, strict=True):
            pairs += [(point, corner) for point in (*iris[::2], *lids[[4, 12]]) for corner in lids[[0, 8]]]
    if scheme == "mediapipe478":
        return [
            (DETAIL_POINTS[upper - SKIN_POINTS], DETAIL_POINTS[lower - SKIN_POINTS]) for upper, lower in pairs
        ]
    return (
        [(37, 41), (38, 40), (43, 47), (44, 46), (61, 67), (62, 66), (63, 65)]
        if scheme == "ibug68"
        else pairs
    )


@dataclass(frozen=True, eq=False)
class Anchors:
    """L points of a model, each a blend of three vertices."""

    vertices: np.ndarray
    """(L, 3) int32."""
    weights: np.ndarray
    """(L, 3); NaN where the model lacks the point."""

    def positions(self, vertices: np.ndarray) -> np.ndarray:
        return np.einsum("lk,lki->li", self.weights, vertices[self.vertices])


def anchors(model: FaceModel, scheme: str) -> Anchors:
    """Where a scheme's points lie on the model."""
    if scheme == "named":
        usual = anchors(model, "ibug68")
        corners, weights = [], []
        for members in map(list, NAMED_POINTS.values()):
            vertices, shares = usual.vertices[members].ravel(), usual.weights[members].ravel()
            heaviest = np.argsort(-shares, kind="stable")[:3]
            corners.append(vertices[heaviest])
            weights.append(shares[heaviest] / shares[heaviest].sum())
        return Anchors(np.array(corners), np.array(weights))
    if scheme not in model.landmarks:
        raise ShapeliftError(
            f"no face was found on the model {model.name} to put the {scheme} landmarks on. "
            "Give a model of a human head in millimetres, +Y up and facing +Z."
        )
    points = model.landmarks[scheme]
    return Anchors(model.mean.faces[points.faces], points.weights)


def with_dense_details(model: FaceModel) -> FaceModel:
    """The model with those "dense" and "ibug68" points that MediaPipe's define put where these lie."""
    from shapelift.core.nearest import SurfaceIndex

    theirs, dense = model.landmarks["mediapipe478"], model.landmarks["dense"][:SKIN_POINTS]
    rows = np.array(list(IBUG_FROM_MEDIAPIPE))
    first, _, shares = map(np.array, zip(*IBUG_FROM_MEDIAPIPE.values(), strict=True))
    details = theirs[np.array(DETAIL_POINTS)]
    faces, weights = np.r_[dense.faces, details.faces], np.vstack([dense.weights, details.weights])
    faces[rows], weights[rows] = theirs.faces[first], theirs.weights[first]
    places = from_mediapipe(theirs.positions(model.mean))
    between = rows[(shares > 0) & np.isfinite(places[rows, 0])]
    skin = np.flatnonzero(model.in_region(Region.FACE, Region.HEAD)[model.mean.faces].all(axis=1))
    found = SurfaceIndex(Mesh(model.mean.vertices, model.mean.faces[skin])).closest(places[between])[0]
    faces[between], weights[between] = skin[found.faces], found.weights
    dense = SurfacePoints(faces, weights)
    return replace(model, landmarks={**model.landmarks, "dense": dense, "ibug68": dense[:68]})


def as_68(landmarks: Landmarks) -> Landmarks:
    """Those of the points that have a counterpart among the usual 68."""
    points, sigma = np.vstack([landmarks.points, (np.nan, np.nan)]), landmarks.sigma
    rows = np.array(SCHEMES[landmarks.scheme].to_68)
    return Landmarks("ibug68", points[rows], None if sigma is None else sigma[rows])


def for_model(landmarks: Landmarks, model: FaceModel) -> Landmarks:
    """The landmarks in a scheme that the model knows."""
    scheme = SCHEMES.get(landmarks.scheme)
    count = scheme.count if scheme else len(anchors(model, landmarks.scheme).weights)
    if len(landmarks.points) != count:
        raise ShapeliftError(f"scheme {landmarks.scheme} has {count} points, not {len(landmarks.points)}.")
    return (
        as_68(landmarks) if scheme and scheme.to_68 and landmarks.scheme not in model.landmarks else landmarks
    )


def named_landmarks(points: Mapping[str, Sequence[float]]) -> Landmarks:
    """Landmarks from a few of `NAMED_POINTS`, each with its x and y in pixels."""
    given = {name.strip().lower().replace(" ", "_").replace("-", "_"): xy for name, xy in points.items()}
    if unknown := sorted(given.keys() - NAMED_POINTS.keys()):
        raise ShapeliftError(f"'{unknown[0][:40]}' is not a named point. Use: {', '.join(NAMED_POINTS)}.")
    return Landmarks(
        "named", np.array([given.get(name, (np.nan, np.nan))[:2] for name in NAMED_POINTS], float)
    )
