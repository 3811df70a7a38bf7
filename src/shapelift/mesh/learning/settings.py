"""Everything that decides what a run learns, and the named presets."""

import re
from dataclasses import dataclass, fields
from typing import Any

from shapelift.core.errors import ShapeliftError
from shapelift.mesh.learning.features import feature_groups
from shapelift.mesh.learning.labels import ELEMENTS

CLASSIFICATION, SEGMENTATION, REGRESSION = TASKS = ("classification", "segmentation", "regression")
ROTATIONS = ("auto", "any", "quarter", "principal", "x", "y", "z", "none")
AXES = {"x": 0, "y": 1, "z": 2}
FEW_MESHES = 20
"""From fewer labelled meshes, a network needs more help from geometry."""
MANY_CLASSES = 32
"""From here on, the narrow last layer of the compact segmenter is a bottleneck."""
MAX_REMESHED_FACES = 1 << 20

_AUTHORS: dict[str, Any] = {"optimizer": "adam", "epochs": 200, "variants": 10, "votes": 10, "warp": 0.0}
_AUTHORS |= {"swelling": 0.0, "weight_decay": 0.0}
_CLASSIFIER = _AUTHORS | {"task": CLASSIFICATION, "base": 48, "depth": 4, "features": "7"}
_CLASSIFIER |= {"batch_size": 64, "learning_rate": 1e-3}
_SEGMENTER = _AUTHORS | {
    "task": SEGMENTATION,
    "base": 256,
    "depth": 3,
    "features": "13",
    "learning_rate": 2e-2,
}
PRESETS: dict[str, dict[str, Any]] = {
    "compact-classifier": {"task": CLASSIFICATION, "features": "all", "variants": 4, "votes": 8}
    | {"scaling": 0.05, "warp": 0.05, "swelling": 0.0},
    "compact-segmenter": {"task": SEGMENTATION},
    "small-segmenter": {"task": SEGMENTATION, "batch_size": 4, "scaling": 0.25, "warp": 0.15},
    "hypercolumn-segmenter": {"task": SEGMENTATION, "batch_size": 4},
    "authors-classifier": _CLASSIFIER,
    "two-block": _CLASSIFIER,
    "unet": _SEGMENTER,
    "deeplab": _SEGMENTER,
    "deeplab-resnet50": _SEGMENTER,
}
"""For each network in `nn.NETWORKS`, the settings in which it departs from the defaults.

A classifier also learns numbers for each mesh, and a segmenter numbers for each face.
"""
DEFAULT_PRESETS = {False: "compact-classifier", True: "compact-segmenter"}
"""By whether faces are labelled, rather than whole meshes."""
# A deformed mesh has another volume, thickness or drag: its numbers would no longer be true.
_UNDEFORMED = {"scaling": 0.0, "warp": 0.0, "swelling": 0.0}
_RANGES: dict[str, tuple[float, float]] = {
    "base": (2, 65536),
    "variants": (1, 100),
    "votes": (1, 100),
    "scaling": (0, 0.5),
    "warp": (0, 0.5),
    "swelling": (0, 0.05),
    "smoothing": (0, 1),
    "epochs": (1e-3, 1e6),
    "batch_size": (1, 4096),
    "learning_rate": (1e-8, 1),
    "weight_decay": (0, 1),
    "validation": (0, 0.9),
    "seed": (0, 2**63),
}
_LEAST_DEPTHS = {"two-block": 2, "deeplab": 3, "deeplab-resnet50": 3}


@dataclass(frozen=True)
class Settings:
    """What is None, or "auto", is decided from the data. `PRESETS` override these defaults."""

    task: str | None = None
    preset: str | None = None
    """The network, with the settings that suit it."""
    base: int | None = None
    depth: int | None = None
    """If neither this nor `base` is given, the depth rises until every part survives remeshing."""
    variants: int = 6
    """Remeshings of each training mesh."""
    votes: int = 12
    """Remeshings that vote in a prediction."""
    features: str = "shape,pose,curvature,moments,heat"
    """Groups of features; "13" is shape and pose, and "7" is shape."""
    channels: str | None = None
    """Further inputs, apart by commas: "color", "size", any named array; or "none"."""
    wrap: bool | None = None
    """Learn on one watertight surface round each mesh. By default, if many of the meshes are soups."""
    keep_pieces: bool | None = None
    """Learn on specks and hidden pieces too. By default, only if some label lies mostly on them."""
    shared: bool = False
    """All meshes have the same faces, as registered scans do: one is remeshed, and the rest follow it."""
    rotation: str = "auto"
    """Random turns: "any", "quarter", about the "x", "y" or "z" axis, or "none"; or onto "principal" axes."""
    scaling: float = 0.1
    """Standard deviation of the random stretch along each axis."""
    warp: float = 0.1
    """Typical strain of a smooth random deformation."""
    swelling: float = 0.005
    """Typical smooth random offset along the normals, for a surface of area 1. It crumples fine detail."""
    mirror: bool = False
    """Reflect half of the samples. Wrong wherever left and right have different labels."""
    smoothing: float | None = None
    """How far a segmenter's answers diffuse, up to concave creases, on a surface of area 1."""
    epochs: float | None = None
    batch_size: int = 8
    optimizer: str = "muon"
    learning_rate: float = 1e-2
    weight_decay: float = 0.05
    validation: float = 0.1
    """Share of the training meshes held out, unless the data has a validation split."""
    group: str | None = None
    """Keeps meshes on one side of that split: "folder", or a regular expression whose match they share."""
    labels_on: str | None = None
    """"faces", "vertices" or "edges", where the number of labels does not tell."""
    label_field: str | None = None
    """The arrays, JSON keys or CSV columns that hold the labels, apart by commas."""
    seed: int = 0
    init: str | None = None
    """A run whose weights, network and inputs this one starts from."""

    def __post_init__(self) -> None:
        choices = {"task": TASKS, "preset": tuple(PRESETS), "rotation": ROTATIONS, "labels_on": ELEMENTS}
        for name, allowed in (choices | {"optimizer": ("muon", "adam")}).items():
            if (value := getattr(self, name)) is not None and value not in allowed:
                raise ShapeliftError(
                    f"there is no `{name}` '{value}'. Use one of: {', '.join(allowed)}.", option=name
                )
        ranges = _RANGES | {"depth": (_LEAST_DEPTHS.get(self.preset or "", 0), 8)}
        for name, (low, high) in ranges.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise ShapeliftError(
                    f"`{name}` is {value}. Give a value from {low:g} to {high:g}.", option=name
                )
        if (self.base or 1) * 4 ** (self.depth or 0) > MAX_REMESHED_FACES:
            raise ShapeliftError(
                f"that is over {MAX_REMESHED_FACES:,} faces a mesh. Lower `base` or `depth`.", option="depth"
            )
        feature_groups(self.features)
        try:
            re.compile(self.group or "")
        except re.error as error:
            raise ShapeliftError(
                f"`group` is no regular expression ({error}). Mend it, or use 'folder'.", option="group"
            ) from error

    @classmethod
    def of(cls, **given: Any) -> "Settings":
        """The defaults, then the preset's settings, then those of `given` that are not None."""
        given = {name: value for name, value in given.items() if value is not None}
        if unknown := given.keys() - {field.name for field in fields(cls)}:
            raise ShapeliftError(f"there is no setting '{min(unknown)}'. See shapelift.mesh.Settings.")
        preset = PRESETS.get(cls(preset=given.get("preset")).preset or "", {})
        if preset and given.get("task", REGRESSION) not in (preset["task"], REGRESSION):
            raise ShapeliftError(
                f"the preset {given['preset']} is for {preset['task']}. Choose another.", option="preset"
            )
        if given.get("task") == REGRESSION:
            whole = {"features": "all,proportions"} if given.get("preset") == DEFAULT_PRESETS[False] else {}
            preset = preset | _UNDEFORMED | whole
        if not isinstance(given.get("channels", ""), str):
            given["channels"] = ",".join(given["channels"]) or "none"
        return cls(**preset | given)

    @property
    def per_face(self) -> bool | None:
        """Whether the network answers for each face, rather than each mesh; None until that is decided."""
        task = PRESETS[self.preset]["task"] if self.preset else self.task
        return {SEGMENTATION: True, CLASSIFICATION: False}.get(task or "")
