"""What a physically based material has beside its base colour: its maps, and its finish.

A map is an (H, W, 3) uint8 picture of any size. One of a single texel is a constant.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

_PLAIN = {"orm": (255, 153, 0), "normal": (128, 128, 255), "emission": (0, 0, 0)}
"""The values where there is no map. Any other kind multiplies, and so is white."""

_WORDS = {"orm": "roughness and metalness", "normal": "normal map", "opacity": "transparency"}

Maps = dict[str, np.ndarray]
"""By kind: "normal", "emission", "opacity"; "orm", which is occlusion, roughness and metalness as glTF packs
them; "occlusion" alone; or the key in an extension of glTF, such as "transmissionTexture"."""


@dataclass(frozen=True)
class Finish:
    """What sets a material's faces apart, once the mesh's colours and maps hold all that they can."""

    alpha_mode: Literal["OPAQUE", "MASK", "BLEND"] = "OPAQUE"
    """Opacity is ignored; cuts out what is under a half, as in leaves; or is by degrees, as in glass."""
    double_sided: bool = True
    constants: dict[str, list[int]] = field(default_factory=dict)
    """The one texel of each kind of map that the mesh lacks."""
    extensions: dict[str, dict[str, Any]] = field(default_factory=dict)
    """glTF's, such as transmission and clear coat. A key for a picture is the kind of a map."""

    @property
    def maps(self) -> Maps:
        return {kind: np.array([[texel]], np.uint8) for kind, texel in self.constants.items()}


def plain(kind: str) -> np.ndarray:
    return np.array([[_PLAIN.get(kind, (255, 255, 255))]], np.uint8)


def in_words(kind: str) -> str:
    """For a kind of map, or an extension's name."""
    bare = kind.removeprefix("KHR_materials_").replace("_", " ").replace("Texture", " map")
    return _WORDS.get(kind, bare)


def is_constant(picture: np.ndarray) -> bool:
    return picture.shape[:2] == (1, 1)


def resized(picture: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """To the rows and columns that `shape` begins with."""
    if is_constant(picture) or picture.shape[:2] == shape[:2]:
        return np.broadcast_to(picture, (*shape[:2], 3))
    from PIL import Image

    return np.asarray(Image.fromarray(picture).resize((shape[1], shape[0]), Image.Resampling.BILINEAR))


def largest(*pictures: np.ndarray) -> np.ndarray:
    return max(pictures, key=np.size)


def scaled(picture: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """Each channel looked up in its column of the (256, 3) `curves`."""
    return np.stack([curves[:, k].take(picture[..., k]) for k in range(3)], axis=-1)
