"""The materials of an OBJ file: colour, transparency, emission and normal maps."""

import re
from collections.abc import Callable
from pathlib import Path, PurePosixPath

import numpy as np

from shapelift.core.files import write_text
from shapelift.core.mesh_files.colors import from_numbers, to_bytes
from shapelift.core.mesh_files.content import MeshFile
from shapelift.core.mesh_files.material_maps import Finish, Maps, is_constant, plain
from shapelift.core.mesh_files.materials import Material, side_stem
from shapelift.core.mesh_files.text import statements

_MAP = re.compile(r"\n[ \t]*(map_\w+|bump|norm|disp)[ \t]+([^\s#][^\n#]*)", re.I)
_MAP_OPTION = re.compile(r"-(\w+)((?:\s+(?:[-+.\d]+|on|off|[rgbmlz])(?=\s))*)\s+")
_KINDS = {"map_kd": "color", "map_d": "opacity", "map_ke": "emission"}
_KINDS |= dict.fromkeys(("norm", "map_bump", "bump"), "normal")
_KEYWORDS = {"texture": "map_Kd", "opacity": "map_d", "emission": "map_Ke", "normal": "map_Bump"}
_MOST_TRANSLUCENT = 0.2  # of a cut-out's texels, along its edges


def read_material(
    block: str, folder: PurePosixPath | None, picture: Callable[..., np.ndarray | None]
) -> tuple[Material, dict[str, list[str]], set[str]]:
    """A material, the options of its colour map, and the keywords of the maps that are left out.

    `picture` reads a file of `folder`, which is None for a mesh with no texture coordinates.
    """
    maps: Maps = {}
    options, unread = {}, set()
    for keyword, statement in _MAP.findall(block):
        file = _MAP_OPTION.sub("", statement) if statement.startswith("-") else statement
        if (kind := _KINDS.get(keyword.lower())) is None or folder is None:
            unread |= set() if keyword.lower() in ("map_ka", "map_kd") else {keyword}
        elif (
            kind not in maps
            and (pixels := picture(name := str(folder / file.strip().strip('"')))) is not None
        ):
            if kind == "normal" and np.abs(pixels[::8, ::8].mean(axis=(0, 1)) - plain(kind)).max() > 60:
                unread.add(keyword)  # heights, under the keyword that Blender uses for normals
                continue
            alpha = picture(name, alpha=True) if kind == "opacity" else None
            maps[kind] = pixels if alpha is None or is_constant(alpha) else alpha
            if kind == "color":
                options = {k: v.split() for k, v in _MAP_OPTION.findall(statement.removesuffix(file))}
    opacity = _numbers("d", block, 1 - _numbers("Tr", block, 0)[0])
    # Exporters disagree on which way these count, and none means a surface to vanish.
    constants = {"opacity": opacity if opacity[0] > 0 else np.ones(3), "emission": _numbers("Ke", block, 0)}
    maps = {kind: to_bytes(each)[None, None] for kind, each in constants.items()} | maps
    texture = maps.pop("color", None)
    maps = {kind: each for kind, each in maps.items() if (each != plain(kind)).any()}
    color = from_numbers(_numbers("Kd", block, 1)) if texture is None else np.ones(3)  # as in Blender
    return Material(color, texture, maps=maps, finish=_finish(maps)), options, unread


def _numbers(keyword: str, block: str, default: float) -> np.ndarray:
    """(3,) from a statement with one number or three."""
    found = [line.split() for line in statements(keyword, block, re.I) if re.match(r"[+.\d]", line)]
    return np.resize(np.array(found[0] if found else default, float), 3)


def _finish(maps: Maps) -> Finish:
    if "opacity" not in maps:
        return Finish()
    translucent = (maps["opacity"] > 8) & (maps["opacity"] < 247)
    return Finish("BLEND" if is_constant(translucent) or translucent.mean() > _MOST_TRANSLUCENT else "MASK")


def write_library(path: Path, content: MeshFile) -> np.ndarray | None:
    """Write the MTL file and pictures of the OBJ file at `path`, if it needs any.

    Returns (F,) the number N of each face's material, whose name is cN.
    """
    pictures = {kind: each for kind, each in content.material_maps.items() if not is_constant(each)}
    pictures |= {"texture": content.texture} if content.texture is not None and content.is_textured else {}
    by_face = is_colored_by_face(content)
    settings = finish_statements(content)
    if not (pictures or by_face or any(settings)):
        return None
    stem = side_stem(path)
    for kind, picture in pictures.items():  # the suffix keeps a picture off a photo of the same stem
        from shapelift.core.images import write_image

        # Some readers take opacity from the grey, and Blender from the alpha.
        pixels = np.dstack([picture, picture[..., 0]]) if kind == "opacity" else picture
        write_image(path.with_name(f"{stem}_{kind}.png"), pixels)
    colors = content.face_colors if by_face else None
    codes = to_bytes(np.ones((1, 3)) if colors is None else colors) @ (1 << 16, 1 << 8, 1)
    codes, numbers = np.unique(content.finish_numbers.astype(np.int64) << 24 | codes, return_inverse=True)
    text = ""
    for number, code in enumerate(codes.tolist()):
        color = " ".join(f"{(code >> shift & 255) / 255:.4f}" for shift in (16, 8, 0))
        text += f"newmtl c{number}\nKd {color}\nKs 0 0 0\n{settings[code >> 24]}"
        opaque = content.finishes[code >> 24].alpha_mode == "OPAQUE"
        shown = [kind for kind in pictures if kind != "opacity" or not opaque]
        text += "Ke 1 1 1\n" * ("emission" in shown)
        text += "".join(f"{_KEYWORDS[kind]} {stem}_{kind}.png\n" for kind in shown)
    write_text(path.with_name(f"{stem}.mtl"), text)
    return numbers


def is_colored_by_face(content: MeshFile) -> bool:
    """Whether its colours are on its faces alone, and so would go into materials."""
    return content.face_colors is not None and content.vertex_colors is None and not content.is_textured


def finish_statements(content: MeshFile) -> list[str]:
    """For each finish, its constant opacity and emission; empty where it has neither."""
    return [_constants(content.material_maps | each.maps) for each in content.finishes]


def _constants(maps: Maps) -> str:
    texels = {kind: each.ravel() / 255 for kind, each in maps.items() if is_constant(each)}
    text = f"d {texels['opacity'][0]:.4f}\n" if "opacity" in texels else ""
    return text + ("Ke {:.4f} {:.4f} {:.4f}\n".format(*texels["emission"]) if "emission" in texels else "")
