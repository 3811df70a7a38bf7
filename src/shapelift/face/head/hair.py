"""Hair as a shell: one sheet round the skull, which hangs down where the hair is long."""

from dataclasses import dataclass

import numpy as np

from shapelift.core.mesh import Mesh, read_only


@dataclass(frozen=True, eq=False)
class Hair:
    """H vertices that each keep an offset from one of the scalp's, so that they follow an edited head."""

    roots: np.ndarray
    """(H,) vertices of the head."""
    offsets: np.ndarray
    """(H, 3) millimetres."""
    faces: np.ndarray
    """(F', 3) among its own vertices."""
    uv: np.ndarray
    """(H, 2) in the head's own texture."""
    colors: np.ndarray
    """(H, 3) sRGB from 0 to 1."""

    def __post_init__(self) -> None:
        for name, values in vars(self).items():
            object.__setattr__(
                self, name, read_only(values, np.int32 if name in ("roots", "faces") else np.float32)
            )

    def on(self, neutral: Mesh) -> Mesh:
        return Mesh(neutral.vertices[self.roots] + self.offsets, self.faces)
