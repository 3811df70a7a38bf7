"""What may be expected where on a head, for telling the person from whatever is in front of them."""

from functools import lru_cache

import numpy as np

from shapelift.face.anatomy import anatomy_of
from shapelift.face.model import FaceModel, Region
from shapelift.face.pixels import smoothstep
from shapelift.face.texture.spreading import Spreader


class Zones:
    """(V,) memberships from 0 to 1. Lengths are in millimetres."""

    def __init__(self, model: FaceModel) -> None:
        anatomy = anatomy_of(model)
        (x, y, _), marks, skin = anatomy.vertices.T, anatomy.points, anatomy.skin
        self.skin, self.face = skin, model.in_region(Region.FACE)
        self.scalp = smoothstep(anatomy.above_hairline, -16, -8) * skin
        """Where hair belongs, if there is any."""
        self.hair = smoothstep(anatomy.above_hairline, -5, 6) * skin
        """Where hair is filled in."""
        openings = np.maximum(smoothstep(anatomy.to_lids, 6, 4), smoothstep(anatomy.to_lips, 14, 11))
        brows, nostrils = smoothstep(anatomy.to_brows, 9, 6), smoothstep(anatomy.to_nostrils, 11, 8)
        self.features = np.maximum.reduce([openings, brows, nostrils, ~skin])
        """Eyes, brows, nostrils and mouth, which may differ sharply from the model."""
        cheek_line = (
            marks[30, 1] + 8 * smoothstep(np.abs(x), 20, 10) + 14 * smoothstep(anatomy.bearing, 45, 65)
        )
        self.beard = smoothstep(y - cheek_line, 6, -2) * self.face
        """Where a beard or the creases of a smile may be."""
        self.spectacles = smoothstep(y, -36, -30) * smoothstep(y, 26, 20) * skin
        self.bridge = (np.abs(x) < 5) * (y > -4) * (y < 16) * self.face

        # No model lines up with a person's ears, and lower down the neck is in a collar or in shadow.
        ears = smoothstep(anatomy.bearing, 72, 80) * smoothstep(y, -62, -50) * ~self.face
        neck = smoothstep(anatomy.to_jaw, 18, 34) * (y < -40) * ~self.face
        self.usable = np.maximum(1 - np.maximum(ears, neck) * skin, smoothstep(anatomy.above_hairline, -2, 6))
        """Where a photo's colours may go."""
        areas = model.mean.sum_at_vertices(model.mean.face_areas[:, None])[:, 0]
        self.spread = Spreader(anatomy.vertices, areas * skin)


@lru_cache(maxsize=2)
def zones_of(model: FaceModel) -> Zones:
    return Zones(model)
