"""Inputs beyond shape: colour, absolute size, and the user's named arrays."""

import glob
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shapelift.core.errors import ShapeliftError, parsing
from shapelift.core.mesh_files import MeshFile
from shapelift.core.text import folded
from shapelift.mesh.learning.label_columns import COLUMN_FORMATS, read_columns
from shapelift.mesh.learning.label_tables import plain_name
from shapelift.mesh.learning.labels import element_of
from shapelift.mesh.learning.surfaces import Surface
from shapelift.mesh.learning.transfer import Maps

COLOR, SIZE = "color", "size"
_ALIASES = {"colour": COLOR, "colors": COLOR, "colours": COLOR, "rgb": COLOR}
_DROPOUT = 0.2  # enough to learn to do without a channel; where it is the only clue, these samples are noise
_OTHER_UNITS = np.log(4)  # beyond the training sizes; centimetres are 10 times millimetres

Arrays = dict[str, tuple[np.ndarray, str]]
"""For each name, (N, C) values and the elements that they lie on."""


@dataclass(frozen=True)
class Channel:
    name: str
    typical: Sequence[float]
    """The training data's mean of each column. It stands in for unknown values."""
    optional: bool = False
    """Whether the network has also learnt to do without it. A further column then says if it is there."""
    bounds: Sequence[float] = ()
    """Of size: the least and the greatest in training."""

    @property
    def columns(self) -> int:
        return len(self.typical) + self.optional


def channel_names(channels: str | None) -> list[str]:
    names = (folded(name) for name in (channels or "").split(","))
    return list(dict.fromkeys(_ALIASES.get(name, name) for name in names if name not in ("", "none")))


def read_arrays(names: Sequence[str], content: MeshFile, path: Path | None) -> Arrays:
    """The named arrays of the mesh itself, or of files such as STEM.NAME.txt and STEM.NAME.shape.gii."""
    own = {
        folded(name): (array, on)
        for on, arrays in (("faces", content.face_properties), ("vertices", content.vertex_properties))
        for name, array in arrays.items()
    }
    found = {}
    for name in (each for each in names if each not in (COLOR, SIZE)):
        if name not in own and path and (file := _side_file(path, name)):
            with parsing(file, "values for a mesh"):
                columns = read_columns(file)
                values = columns.all()
                own[name] = values, element_of(len(values), content, None, columns.likely_on)
        if name not in own:
            raise ShapeliftError(
                f"has no array '{name}' (it has {', '.join(own) or 'none'}). Add it to the mesh, "
                f"or put STEM.{name}.txt beside it.",
                option="channels",
            )
        values, on = own[name]
        found[name] = np.asarray(values, np.float64).reshape(len(values), -1), on
    return found


def _side_file(mesh: Path, name: str) -> Path | None:
    stem = plain_name(mesh).stem
    for file in sorted(mesh.parent.glob(f"{glob.escape(stem)}[._]*")):
        rest = folded(file.stem[len(stem) + 1 :])
        if file.suffix.lower()[1:] in COLUMN_FORMATS and rest in (name, f"{name}.shape", f"{name}.func"):
            return file
    return None


def carry_channels(
    names: Sequence[str], content: MeshFile, arrays: Arrays, maps: Maps
) -> dict[str, np.ndarray]:
    """(F, C) float32 on the remeshed faces, for each of the channels that the mesh has."""
    carried = {name: maps.carry_numbers(content, on, values) for name, (values, on) in arrays.items()}
    if COLOR in names and (colors := content.colors_at(maps.under)) is not None:
        carried[COLOR] = colors.astype(np.float32)
    return carried


def channel_values(
    channels: Sequence[Channel],
    carried: dict[str, np.ndarray],
    surface: Surface,
    dropout: np.random.Generator | None = None,
) -> list[np.ndarray]:
    """The (F, C) columns that follow the features. With `dropout`, optional channels are at times absent."""
    columns, faces = [], len(surface.faces)
    for channel in channels:
        values = np.full((faces, 1), surface.size) if channel.name == SIZE else carried.get(channel.name)
        if channel.optional and ((dropout and dropout.random() < _DROPOUT) or _is_foreign(channel, surface)):
            values = None
        if values is not None and values.shape[1] != len(channel.typical):
            raise ShapeliftError(
                f"its array '{channel.name}' has {values.shape[1]} columns, not {len(channel.typical)} as in "
                "training. Make them alike."
            )
        filled = np.full((faces, len(channel.typical)), np.nan) if values is None else values
        columns.append(np.where(np.isfinite(filled), filled, channel.typical))
        columns += [np.full((faces, 1), values is not None)] * channel.optional
    return [each.astype(np.float32) for each in columns]


def check_channels(channels: Sequence[Channel], content: MeshFile, surface: Surface) -> list[str]:
    """Notes on what a mesh lacks of what the model learnt from. What it cannot do without is an error."""
    notes = []
    for channel in channels:
        if channel.name == COLOR and not content.is_colored:
            if not channel.optional:
                raise ShapeliftError(
                    "has no colours, and the model learnt from them. Export it with colours."
                )
            notes.append("It has no colours, unlike the training meshes, and is judged without them.")
        if _is_foreign(channel, surface):
            times = np.exp(surface.size - channel.typical[0])
            outcome = "is judged by its shape alone" if channel.optional else "the result is a guess"
            notes.append(
                f"It is {times:.3g} times the size of a training mesh, and {outcome}. Check its units."
            )
    return notes


def _is_foreign(channel: Channel, surface: Surface) -> bool:
    low, high = channel.bounds or (-np.inf, np.inf)
    return not low - _OTHER_UNITS <= surface.size <= high + _OTHER_UNITS
