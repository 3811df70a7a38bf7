"""What follows from a model's mean and its 68 landmarks: its parts, its mirror image, a plain albedo."""

from functools import cached_property, lru_cache

import numpy as np

from shapelift.core.mesh import Mesh
from shapelift.core.surface import SurfacePoints
from shapelift.face.model.morphable import FaceModel, Region
from shapelift.face.model.schemes import anchors
from shapelift.face.pixels import smoothstep

_EYE_SPAN = 90.0  # millimetres between the outer eye corners of a usual adult

# Height of the hairline above the eyes, by degrees round the head from the front.
_HAIRLINE = np.array(
    [
        (0, 62),
        (35, 60),
        (50, 46),
        (64, 20),
        (76, 8),
        (88, 15),
        (102, 14),
        (116, -2),
        (136, -42),
        (156, -55),
        (180, -58),
    ]
)
_PLAIN_COLORS = {
    Region.EYES: (0.82, 0.79, 0.76),
    Region.TEETH: (0.84, 0.8, 0.72),
    Region.CAVITY: (0.42, 0.18, 0.18),
}
_SKIN, _LIPS, _IRIS = (0.72, 0.55, 0.46), (0.66, 0.42, 0.39), (0.22, 0.16, 0.12)
PALEST_SKIN, DARKEST_SKIN = np.array([0.92, 0.76, 0.67]), np.array([0.31, 0.195, 0.14])


class Anatomy:
    """Lengths are on the mean, in millimetres of a head of usual size."""

    def __init__(self, model: FaceModel) -> None:
        self.model = model
        usual = anchors(model, "ibug68").positions(model.mean.vertices)
        self.origin = usual[[36, 39, 42, 45]].mean(axis=0)
        """Between the eyes, in the model's frame."""
        self.size = float(np.linalg.norm(usual[45] - usual[36])) / _EYE_SPAN
        self.points = (usual - self.origin) / self.size
        """(68, 3) the landmarks, from `origin`."""
        self.vertices = (model.mean.vertices - self.origin) / self.size
        """(V, 3) the mean, from `origin`."""
        self.skin = model.in_region(Region.FACE, Region.HEAD)

    def distance(self, *chains: list[int] | range) -> np.ndarray:
        """(V,) distance to the nearest of the lines through chains of landmarks."""
        starts = self.points[[index for chain in chains for index in chain[:-1]]].astype(np.float32)
        steps = self.points[[index for chain in chains for index in chain[1:]]].astype(np.float32) - starts
        vertices, lengths = self.vertices.astype(np.float32), (steps**2).sum(axis=1) + 1e-6
        along = vertices @ steps.T - (starts * steps).sum(axis=1)
        share = np.clip(along / lengths, 0, 1)
        squared = (starts**2).sum(axis=1) - 2 * vertices @ starts.T + share * (share * lengths - 2 * along)
        return np.sqrt(np.maximum(squared.min(axis=1) + (vertices**2).sum(axis=1), 0))

    @cached_property
    def to_lids(self) -> np.ndarray:
        return self.distance([*range(36, 42), 36], [*range(42, 48), 42])

    @cached_property
    def to_brows(self) -> np.ndarray:
        return self.distance(range(17, 22), range(22, 27))

    @cached_property
    def to_lips(self) -> np.ndarray:
        return self.distance([48, *range(60, 65), 54], [64, 65, 66, 67, 60])

    @cached_property
    def to_nostrils(self) -> np.ndarray:
        return self.distance(range(31, 36))

    @cached_property
    def to_jaw(self) -> np.ndarray:
        return self.distance(range(17))

    @cached_property
    def segments(self) -> np.ndarray:
        """(V, 4) the share of eyes, nose, mouth and rest in each vertex."""
        if self.model.segments is not None:
            return self.model.segments
        eyes = smoothstep(np.minimum(self.to_lids, self.to_brows + 4), 22, 8)
        nose = smoothstep(self.distance(range(28, 31), range(31, 36)), 22, 8)
        mouth = smoothstep(self.to_lips, 28, 12)
        shares = np.column_stack([eyes, nose, mouth, np.maximum(1 - eyes - nose - mouth, 0)])
        return shares / shares.sum(axis=1, keepdims=True)

    @cached_property
    def bearing(self) -> np.ndarray:
        """(V,) degrees round the head from the front, on either side."""
        return np.degrees(np.arctan2(np.abs(self.vertices[:, 0]), self.vertices[:, 2] + 78))

    @cached_property
    def above_hairline(self) -> np.ndarray:
        """(V,) height above a usual hairline; negative on the face, the ears and the neck."""
        return self.vertices[:, 1] - np.interp(self.bearing, *_HAIRLINE.T)

    @cached_property
    def mirror(self) -> SurfacePoints:
        """Each vertex's counterpart on the other side of the head."""
        from shapelift.core.nearest import SurfaceIndex

        return SurfaceIndex(Mesh(self.vertices, self.model.mean.faces)).closest(self.vertices * (-1, 1, 1))[0]

    @cached_property
    def albedo(self) -> tuple[np.ndarray, np.ndarray]:
        """The model's (V, 3) mean and (A, V, 3) basis; for one without, plain skin of any colour."""
        model = self.model
        if model.albedo_mean is not None:
            return model.albedo_mean, model.albedo_basis
        colors = _SKIN + np.outer(smoothstep(self.to_lips, 9, 5), np.subtract(_LIPS, _SKIN))
        for region, color in _PLAIN_COLORS.items():
            colors[model.in_region(region)] = color
        pupils = self.points[[[37, 38, 40, 41], [43, 44, 46, 47]]].mean(axis=1)
        off_axis = np.linalg.norm(self.vertices[:, None, :2] - pupils[:, :2], axis=2).min(axis=1)
        colors[model.in_region(Region.EYES) & (off_axis < 5.8)] = _IRIS
        tints = np.array([(0.22, 0.24, 0.25), (0.04, -0.02, -0.02), (0.02, 0.02, -0.06)])
        return colors.astype(np.float32), (tints[:, None] * colors * self.skin[:, None]).astype(np.float32)


@lru_cache(maxsize=2)
def anatomy_of(model: FaceModel) -> Anatomy:
    return Anatomy(model)
