"""The inputs of the demo and of the app's examples. None needs a download."""

import numpy as np

from shapelift import Mesh, sketch

_UNSEEN_SHAPE = 1000  # the example segmenter trains on lower seeds


def creature() -> Mesh:
    """An animal as an STL file would hold it: loose triangles that share no vertices."""
    from shapelift.demo.segmenter import labelled_shape

    shape = labelled_shape(_UNSEEN_SHAPE)[0]
    return Mesh(shape.vertices[shape.faces].reshape(-1, 3), np.arange(shape.faces.size).reshape(-1, 3))


def bracket() -> sketch.Sketch:
    """An 80 mm L-shaped plate with a fillet, a round end and three holes, and no constraints."""
    draft = sketch.SketchBuilder()
    lines = [(0, 0, 68, 0), (68, 24, 34, 24), (24, 34, 24, 56), (24, 56, 0, 56), (0, 56, 0, 0)]
    for x0, y0, x1, y1 in lines:
        draft.line((x0, y0), (x1, y1))
    draft.arc((68, 12), (68, 0), (68, 24))
    draft.arc((34, 34), (24, 34), (34, 24))
    for center in ((68, 12), (12, 12), (12, 44)):
        draft.circle(center, 5)
    return draft.sketch


def astronaut() -> np.ndarray:
    """NASA's portrait of Eileen Collins (public domain), which scikit-image ships."""
    from skimage import data

    return data.astronaut()
