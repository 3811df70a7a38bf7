"""Packing a file's materials into one texture atlas, so that all other code meets a single picture."""

import io
import math
import os
import re
import warnings
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np

from shapelift.core.files import companion, read_bytes
from shapelift.core.mesh_files.colors import to_bytes, to_linear, to_srgb
from shapelift.core.mesh_files.content import MeshFile, indexed_uv
from shapelift.core.mesh_files.material_maps import Finish, Maps, is_constant, largest, plain, resized, scaled

Wrap = Literal["wrap", "edge", "symmetric"]
"""How a picture goes on past its border, in the words of `np.pad`."""

_MAX_ATLAS_TEXELS = 140_000_000  # two 8K photographs, and within what Pillow opens again
_MAX_REPEATED_TEXELS = 4_000_000  # for a small picture that one face repeats many times
_TEXTURE_DECODERS = ("PNG", "JPEG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM", "DDS", "TGA")
_MARGIN = 2  # texels round each tile, for bilinear lookups


@dataclass(frozen=True, eq=False)
class Material:
    color: Sequence[float] | np.ndarray = (1.0, 1.0, 1.0)
    """sRGB. It multiplies the picture."""
    picture: np.ndarray | None = None
    """(H, W, 3) uint8."""
    wraps: tuple[Wrap, Wrap] = ("wrap", "wrap")
    """Along u and v."""
    maps: Maps = field(default_factory=dict)
    finish: Finish = field(default_factory=Finish)

    @property
    def finest(self) -> np.ndarray:
        return largest(plain("opacity") if self.picture is None else self.picture, *self.maps.values())

    @property
    def has_picture(self) -> bool:
        return self.picture is not None or not is_constant(self.finest)

    def map(self, kind: str) -> np.ndarray:
        return self.maps.get(kind, plain(kind))

    def pixels(self) -> np.ndarray:
        picture = np.full((1, 1, 3), 255, np.uint8) if self.picture is None else self.picture
        if min(self.color) >= 1:
            return picture
        curves = to_bytes(to_srgb(to_linear(np.arange(256)[:, None] / 255) * to_linear(np.array(self.color))))
        return scaled(picture, curves)


def with_materials(content: MeshFile, materials: Sequence[Material], face_materials: np.ndarray) -> MeshFile:
    """`content` with a texture if any face has a picture, and otherwise with the colours of its faces."""
    used, face_materials = np.unique(face_materials, return_inverse=True)
    materials = [materials[index] for index in used]
    shared = _shared_constants(materials)
    kinds = sorted({kind for each in materials for kind in each.maps} - shared.keys())
    content = replace(content, material_maps=shared)
    if content.uv is None or content.uv_faces is None or not any(each.has_picture for each in materials):
        colors = np.array([each.color for each in materials], float)
        content = _with_finishes(content, [_finish_with(each, kinds) for each in materials], face_materials)
        return content if colors.min() >= 1 else replace(content, face_colors=colors[face_materials])
    content = _with_finishes(content, [each.finish for each in materials], face_materials)
    assert content.uv is not None
    inside = content.uv.min() >= 0 and content.uv.max() <= 1
    if len(materials) == 1 and (inside or materials[0].wraps == ("wrap", "wrap")):
        return replace(content, texture=materials[0].pixels(), material_maps=dict(materials[0].maps))
    corners = content.uv[content.uv_faces] * (1, -1) + (0, 1)  # (F, 3, 2), v down like the rows
    groups = np.split(np.argsort(face_materials, kind="stable"), np.cumsum(np.bincount(face_materials))[:-1])
    for faces, material in zip(groups, materials, strict=True):
        corners[faces] = _first_period(corners[faces], material.wraps) if material.has_picture else 0.5
    texels = [_texels(corners[faces], material) for faces, material in zip(groups, materials, strict=True)]
    share, tiles = min(1.0, _MAX_ATLAS_TEXELS / (1 + len(kinds)) / sum(texels)), []
    for faces, material, most in zip(groups, materials, texels, strict=True):
        layers = [material.pixels(), *map(material.map, kinds)]
        own, corners[faces] = _tiles(corners[faces], layers, material.wraps, most * share)
        tiles.append(own)
    sizes = np.array([own[0].shape[1::-1] for own in tiles])
    origins = pack_shelves(sizes)
    atlas, *others = atlases = np.zeros((1 + len(kinds), *(origins + sizes).max(axis=0)[::-1], 3), np.uint8)
    for own, (x, y), (width, height) in zip(tiles, origins, sizes, strict=True):
        atlases[:, y : y + height, x : x + width] = own
    corners = (corners + origins[face_materials, None]) / atlas.shape[1::-1] * (1, -1) + (0, 1)
    uv, uv_faces = indexed_uv(corners)
    reduced = (f"Its textures are reduced to {share**0.5:.0%} of their width, to fit one picture.",)
    return replace(
        content,
        uv=uv,
        uv_faces=uv_faces,
        texture=atlas,
        material_maps=shared | dict(zip(kinds, others, strict=True)),
        notes=content.notes + reduced * (share < 1),
    )


def _shared_constants(materials: Sequence[Material]) -> Maps:
    return {
        kind: picture
        for kind, picture in materials[0].maps.items()
        if is_constant(picture) and all(np.array_equal(each.map(kind), picture) for each in materials)
    }


def _finish_with(material: Material, kinds: list[str]) -> Finish:
    """With no texture to hold them, the constants in which materials differ are part of their finishes."""
    maps = {kind: each for kind, each in material.maps.items() if kind in kinds and is_constant(each)}
    return replace(material.finish, constants={kind: each.ravel().tolist() for kind, each in maps.items()})


def _with_finishes(content: MeshFile, finishes: list[Finish], face_materials: np.ndarray) -> MeshFile:
    """Materials of one finish become one. Without glass, opaque ones join the cut-outs, at no cost."""
    if {each.alpha_mode for each in finishes} == {"OPAQUE", "MASK"}:
        finishes = [replace(each, alpha_mode="MASK") for each in finishes]
    firsts, numbers = np.unique([finishes.index(each) for each in finishes], return_inverse=True)
    on_faces = numbers[face_materials] if len(firsts) > 1 else None
    return replace(content, finishes=tuple(finishes[k] for k in firsts), face_finishes=on_faces)


def _first_period(corners: np.ndarray, wraps: tuple[Wrap, Wrap]) -> np.ndarray:
    """Shift each face by whole periods of the picture, so that the faces cover as few as they can."""
    for axis, wrap in enumerate(wraps):
        if wrap != "edge":
            period = 1 if wrap == "wrap" else 2
            corners[..., axis] -= corners[..., axis].mean(axis=1, keepdims=True) // period * period
    return corners


def _texels(corners: np.ndarray, material: Material) -> float:
    """How many texels the tile for these faces deserves."""
    own = material.finest[..., 0].size
    return max(1.0, min(own * np.ptp(corners, axis=(0, 1)).prod(), max(4 * own, _MAX_REPEATED_TEXELS)))


def _tiles(
    corners: np.ndarray, layers: list[np.ndarray], wraps: tuple[Wrap, Wrap], most_texels: float
) -> tuple[list[np.ndarray], np.ndarray]:
    """The part of each repeated picture that the (N, 3, 2) corners cover, and their places in its texels."""
    size, extent = np.array(largest(*layers).shape[1::-1]), np.ptp(corners, axis=(0, 1))
    longest = 4 * max(*size, _MAX_REPEATED_TEXELS**0.5)
    shrink = min(math.sqrt(most_texels / max(1, (size * extent).prod())), longest / max(1, *size * extent))
    if shrink < 0.99:
        size = np.maximum(size * shrink, 1).astype(int)
        corners = corners / np.maximum(extent / longest, 1)  # only a picture of one texel is still too long
    corners, layers = corners * size, [resized(each, (size[1], size[0])) for each in layers]
    low = np.floor(corners.min(axis=(0, 1))).astype(int) - _MARGIN
    high = np.ceil(corners.max(axis=(0, 1))).astype(int) + _MARGIN
    for axis, wrap in enumerate(wraps):
        places = np.arange(low[axis], high[axis])
        if wrap == "symmetric":
            places = np.minimum(places % (2 * size[axis]), ~places % (2 * size[axis]))
        layers = [
            each.take(places, axis=1 - axis, mode="wrap" if wrap == "wrap" else "clip") for each in layers
        ]
    return layers, corners - low


def pack_shelves(sizes: np.ndarray) -> np.ndarray:
    """Shelf packing: the (N, 2) corners of rectangles of these widths and heights, in about a square."""
    width = max(sizes[:, 0].max(), 1.05 * math.sqrt(sizes.prod(axis=1).sum()))
    origins, x, y, bottom = np.zeros_like(sizes), 0, 0, 0
    for index in np.argsort(-sizes[:, 1], kind="stable"):
        if x + sizes[index, 0] > width:
            x, y = 0, bottom
        origins[index], x, bottom = (x, y), x + sizes[index, 0], max(bottom, y + sizes[index, 1])
    return origins


def read_picture(mesh_path: Path, name: str, notes: list[str], alpha: bool = False) -> np.ndarray | None:
    """The texture that a mesh file names. One that is missing or damaged costs a note, not the mesh."""
    if (path := companion(mesh_path, name)) is None:
        notes.append(missing(name))
        return None
    return decode_picture(
        read_bytes(path) if path.stat().st_size else b"", f"Its texture {path.name}", notes, alpha
    )


def decode_picture(
    data: bytes | memoryview, subject: str, notes: list[str], alpha: bool = False
) -> np.ndarray | None:
    """(H, W, 3) uint8: its colours, or with `alpha` its opacity as a grey."""
    from PIL import Image

    from shapelift.core.images import decode_image

    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(io.BytesIO(data), formats=_TEXTURE_DECODERS) as image,
        ):
            if alpha and not image.has_transparency_data:
                return plain("opacity")
            if alpha:
                return np.asarray(image.convert("RGBA").getchannel("A").convert("RGB"))
            # The material says whether alpha counts, so it must not whiten the colours.
            # Pillow warns if a palette with alpha goes straight to RGB.
            opaque = image.convert("RGBA").convert("RGB") if image.has_transparency_data else image
            return decode_image(opaque).pixels
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        notes.append(f"{subject} is left out: it is damaged, huge or of a rare kind. Save it as PNG.")
        return None


def missing(name: str) -> str:
    return f"Its materials need {name}, which is not in its folder or below it."


def side_stem(path: Path) -> str:
    """The stem for a mesh's side files. Many readers cut their names at a space."""
    stem = re.sub(r"[\s#]", "_", path.stem)
    # "a b.obj" must not take the material of "a_b.obj".
    return stem if stem == path.stem else f"{stem}_{zlib.crc32(os.fsencode(path.stem)):08x}"
