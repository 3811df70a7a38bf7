"""The "dense" scheme, which the embedded landmarker finds. Left and right are the person's own.

It has iBUG's 68 points, the two pupils, 146 points spread over the skin and ears, and then 100 of
MediaPipe's points on the lids, irises, lips and brows.
"""

import numpy as np

SKIN_POINTS = 216
"""How many points come before `DETAIL_POINTS`."""

_DETAILS = """33 246 161 160 159 158 157 173 133 155 154 153 145 144 163 7
    263 466 388 387 386 385 384 398 362 382 381 380 374 373 390 249
    469 470 471 472  474 475 476 477
    78 191 80 81 82 13 312 311 310 415 308 324 318 402 317 14 87 178 88 95
    61 185 40 39 37 0 267 269 270 409 291 375 321 405 314 17 84 181 91 146
    70 63 105 66 107 55 65 52 53 46  300 293 334 296 336 285 295 282 283 276"""
DETAIL_POINTS = tuple(map(int, _DETAILS.split()))
"""The last 100 points' numbers among MediaPipe's 478."""
DENSE_POINTS = SKIN_POINTS + len(DETAIL_POINTS)

LIDS = SKIN_POINTS + np.arange(32).reshape(2, 16)
"""Right and left: from the outer corner along the upper lid to the inner corner at [8], and back below."""
IRISES = SKIN_POINTS + np.arange(32, 40).reshape(2, 4)
"""Right and left: the rim, counter-clockwise in a front view from the picture's right."""
INNER_LIPS, OUTER_LIPS = SKIN_POINTS + np.arange(40, 80).reshape(2, 20)
"""From the right corner along the upper lip to the left corner at [10], and back below."""
BROWS = SKIN_POINTS + np.arange(80, 100).reshape(2, 10)
PUPILS = np.array([68, 69])
EYES = np.array(
    [
        [*LIDS[0], *IRISES[0], PUPILS[0], 36, 37, 38, 39, 40, 41],
        [*LIDS[1], *IRISES[1, [2, 1, 0, 3]], PUPILS[1], 45, 44, 43, 42, 47, 46],
    ]
)
"""All points of the right eye, and their mirror images in the left."""
MOUTH = np.r_[INNER_LIPS, OUTER_LIPS, 48:68]

# fmt: off
IBUG_FROM_MEDIAPIPE: dict[int, tuple[int, int, float]] = {
    17: (70, 46, 1 / 2), 18: (63, 105, 1 / 4), 19: (105, 66, 1 / 3), 20: (66, 107, 1 / 3),
    21: (107, 55, 1 / 2), 22: (336, 285, 1 / 2),
    23: (296, 336, 1 / 3), 24: (334, 296, 1 / 3), 25: (293, 334, 1 / 4), 26: (300, 276, 1 / 2),
    28: (6, 197, 2 / 3), 29: (195, 5, 1 / 3),
    37: (160, 159, 1 / 3), 38: (158, 157, 1 / 4), 43: (385, 384, 1 / 4), 44: (387, 386, 1 / 3),
    49: (40, 39, 1 / 2), 53: (270, 269, 1 / 2), 55: (321, 405, 1 / 2), 59: (91, 181, 1 / 2),
} | {
    usual: (theirs, theirs, 0.0)
    for usual, theirs in {
        27: 168, 30: 4, 31: 240, 32: 97, 33: 2, 34: 326, 35: 460,
        36: 33, 39: 133, 40: 153, 41: 144, 42: 362, 45: 263, 46: 373, 47: 380,
        48: 61, 50: 37, 51: 0, 52: 267, 54: 291, 56: 314, 57: 17, 58: 84,
        60: 78, 61: 82, 62: 13, 63: 312, 64: 308, 65: 317, 66: 14, 67: 87, 68: 468, 69: 473,
    }.items()
}
"""Points 17 to 69, each a share of the way between two of MediaPipe's. iBUG's markup spaces its points
evenly along the brows, the nose's ridge and the lids, where MediaPipe's mesh has no vertex."""
# fmt: on


def from_mediapipe(points: np.ndarray) -> np.ndarray:
    """(..., 316, D) dense points that (..., 478, D) of MediaPipe's fix; NaN for the others."""
    dense = np.full((*points.shape[:-2], DENSE_POINTS, points.shape[-1]), np.nan)
    dense[..., SKIN_POINTS:, :] = points[..., DETAIL_POINTS, :]
    for index, (first, second, share) in IBUG_FROM_MEDIAPIPE.items():
        dense[..., index, :] = (1 - share) * points[..., first, :] + share * points[..., second, :]
    return dense
