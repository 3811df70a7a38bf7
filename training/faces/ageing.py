"""What sixty years do to the skin, drawn from anatomy: folds, and the descent of the fat between them.

MakeHuman's old heads have the proportions of age, but its mesh is too coarse for these.
"""

import numpy as np
from scipy.spatial import KDTree

from shapelift.face.model.morphable import FaceModel
from shapelift.face.pixels import smoothstep
from training.faces.rigging import Rigger
from training.faces.template import Template

YEARS = 60
# Each fold of the left side: its width and depth, and its course as landmarks with offsets, in millimetres.
_FOLDS = {
    "nasolabial": (2.6, 2.0, [(35, 5, 8), (35, 13, -4), (54, 8, 4), (54, 9, -9)]),
    "marionette": (2.6, 1.5, [(54, -1, 1), (54, 4, -8), (54, 6, -18), (54, 5, -30)]),
    "tear trough": (2.2, 1.4, [(42, -2, -3), (47, -2, -11), (46, 2, -14), (45, 6, -8)]),
    "glabellar": (2.0, 0.9, [(27, 5, 0), (27, 5.5, 10), (27, 6, 22)]),
    "lower frontal": (2.6, 0.6, [(27, -14, 30), (27, 8, 30), (24, 0, 12), (26, -3, 18)]),
    "upper frontal": (2.8, 0.6, [(27, -14, 42), (27, 8, 42), (24, 0, 24), (26, -6, 30)]),
    "crow's foot": (1.8, 0.7, [(45, 1, 0), (45, 7, -2), (45, 13, -6)]),
}
_SHADE = np.array([0.13, 0.155, 0.15])  # the share of its colour that skin loses for a millimetre of fold


def ageing(model: FaceModel, template: Template) -> tuple[np.ndarray, np.ndarray]:
    """(V', 3) moves of the skin, and (V', 3) shares by which its colour changes."""
    rows, face = template.parts["skin"], Rigger(model, template).face
    normals, depths = model.mean.vertex_normals, np.zeros(len(face.x))
    left = np.column_stack([np.abs(face.x), face.vertices[:, 1]])
    for width, depth, course in _FOLDS.values():
        knots = np.array([face.marks[mark, :2] + offset for mark, *offset in course])
        along = np.linspace(0, 1, 80)
        line = np.column_stack([np.interp(along, np.linspace(0, 1, len(knots)), axis) for axis in knots.T])
        gaps, nearest = KDTree(line).query(left)
        profile = np.exp(-((gaps / width) ** 2)) - 0.3 * np.exp(-((gaps / (2.6 * width)) ** 2))
        depths += depth / 0.7 * profile * np.sin(np.pi * (0.04 + 0.92 * along[nearest])) ** 0.6
    in_front = smoothstep(face.vertices[:, 2] - face.marks[45, 2], -30, -15)
    depths *= in_front * np.sqrt(face.soft)

    def both(mark: int, offset: tuple[float, ...], reach: tuple[float, ...]) -> np.ndarray:
        arms = np.column_stack([left, face.vertices[:, 2]]) - face.marks[mark] - offset
        return np.exp(-((arms / reach) ** 2).sum(axis=1)) * face.soft

    jowls, bags = both(54, (20, -20, -18), (14, 16, 30)), both(46, (-3, -7, 0), (12, 4, 20))
    hollows = both(54, (26, 18, -20), (14, 16, 25)) + both(26, (6, 6, -15), (12, 16, 20))
    moves = normals * (2.8 * jowls + 2.0 * bags - 2.0 * hollows - depths)[:, None]
    moves[:, 1] -= (
        3.5 * jowls + 2.5 * both(25, (2, -5, 0), (16, 9, 20)) + 1.8 * both(54, (0, 0, 0), (9, 12, 20))
    )
    moves[:, 1] -= 7 * both(8, (0, -12, -40), (30, 20, 22)) + 0.4 * face.height * face.lips(9)
    moves[:, 2] -= 1.6 * face.lips(9)
    return moves[rows], -np.outer(depths, _SHADE)[rows]
