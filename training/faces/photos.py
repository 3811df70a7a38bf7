"""The training and test photos, and the points that come with them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from corpora.faces import FACE, mediapipe_points

_TEMPLATE_TO_PIXELS = 2 / 3


@dataclass(frozen=True)
class Shot:
    path: Path
    person: str
    view: str
    """"portrait", or the London folder's name."""

    @property
    def name(self) -> str:
        return self.path.relative_to(FACE).as_posix()

    @property
    def size(self) -> tuple[int, int]:
        with Image.open(self.path) as image:
            return image.size

    @property
    def is_profile(self) -> bool:
        return self.view.endswith("profile")

    @property
    def mediapipe(self) -> np.ndarray | None:
        """(478, 2) model-labelled points; profiles have none."""
        return mediapipe_points().get(self.name)

    @property
    def placed(self) -> np.ndarray | None:
        """(189, 2) human-placed points, which London's neutral front views have."""
        file = self.path.with_suffix(".tem")
        return np.loadtxt(file, skiprows=1, max_rows=189) * _TEMPLATE_TO_PIXELS if file.exists() else None


def photo_set(*, test: bool) -> list[Shot]:
    """The photos that may train, or those kept for tests: 15 London sitters and a tenth of the portraits."""
    london = [Shot(path, path.name[:3], path.parent.name) for path in sorted(FACE.glob("london/*/*.jpg"))]
    portraits = [Shot(path, path.stem, "portrait") for path in sorted(FACE.glob("portraits/*.jpg"))]
    held_out = sorted({shot.person for shot in london})[2::5][:15] + [shot.person for shot in portraits[::10]]
    return [shot for shot in london + portraits if (shot.person in held_out) == test]


def is_validation(person: str) -> bool:
    """Whether a training person is kept out of the landmarker's batches, to watch its progress."""
    return person.endswith("27")
