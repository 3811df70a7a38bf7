"""How open the eyes are, among the dense points."""

import numpy as np

from shapelift.face.model.dense_points import EYES, LIDS

_SHUT, _AJAR = 0.07, 0.24  # an eye's height over its width


def eye_openness(points: np.ndarray) -> np.ndarray:
    """(2,) each eye's height over its width."""
    lids = points[LIDS]
    across = lids[:, 8] - lids[:, 0]
    gap = (lids[:, 11:14] - lids[:, 3:6]).mean(axis=1)
    return np.abs(across[:, 0] * gap[:, 1] - across[:, 1] * gap[:, 0]) / (across**2).sum(axis=1)


def with_lids_meeting(points: np.ndarray) -> np.ndarray:
    """(L, 2) points with nearly shut lids drawn together: lashes make a landmarker leave them apart."""
    points = points.copy()
    for eye, openness in zip(EYES, eye_openness(points), strict=True):
        kept = (
            np.interp(openness, (_SHUT, _AJAR), (0, _AJAR)) / max(openness, _SHUT) if openness < _AJAR else 1
        )
        upper, lower = np.r_[eye[1:8], eye[22:24]], np.r_[eye[15:8:-1], eye[26:24:-1]]
        closing = (1 - kept) * (points[lower] - points[upper])
        points[upper] += 0.7 * closing
        points[lower] -= 0.3 * closing
    return points
