"""glTF's metallic-roughness materials, read as a `Material` and written from a mesh's maps and finishes."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from shapelift.core.mesh_files.colors import to_bytes, to_linear, to_srgb
from shapelift.core.mesh_files.content import MeshFile
from shapelift.core.mesh_files.gltf.builder import Builder
from shapelift.core.mesh_files.gltf.document import Document, Json
from shapelift.core.mesh_files.material_maps import Finish, Maps, is_constant, largest, plain, resized, scaled
from shapelift.core.mesh_files.materials import Material, Wrap

COLOR = "color"
_WRAPS: dict[int, Wrap] = {33071: "edge", 33648: "symmetric", 10497: "wrap"}
_LEVELS = np.arange(256)[:, None] / 255  # of a channel
_WHITE = plain(COLOR)
_GLOSSY, _UNLIT, _VOLUME = (f"KHR_materials_{name}" for name in ("pbrSpecularGlossiness", "unlit", "volume"))
_SEE_THROUGH = {"KHR_materials_transmission", "KHR_materials_diffuse_transmission"}
_COATS = ("clearcoat", "dispersion", "emissive_strength", "ior", "iridescence", "sheen", "specular")
# Anisotropy is not among them, since its direction is that of the UVs.
_KEPT = {_UNLIT, _VOLUME, *_SEE_THROUGH, *(f"KHR_materials_{name}" for name in _COATS)}
_SLOTS = {
    COLOR: "baseColorTexture",
    "normal": "normalTexture",
    "orm": "metallicRoughnessTexture",
    "emission": "emissiveTexture",
    "occlusion": "occlusionTexture",
}
_IN_ALPHA = ("specularTexture", "sheenRoughnessTexture", "diffuseTransmissionTexture")


def texture_references(entry: Json) -> dict[str, Json]:
    """A material's, by the kind of map. The first gives the mesh's `uv`."""
    given, extensions = _settings(entry), _extensions(entry).values()
    others = {key: value for each in extensions for key, value in each.items() if key.endswith("Texture")}
    return {kind: given[slot] for kind, slot in _SLOTS.items() if slot in given} | others


def placement(reference: Json) -> tuple[int, Json]:
    return reference.get("texCoord", 0), reference.get("extensions", {}).get("KHR_texture_transform", {})


def wraps(document: Document, reference: Json) -> tuple[Wrap, Wrap]:
    texture = document.json["textures"][reference["index"]] if reference else {}
    sampler = document.json["samplers"][texture["sampler"]] if "sampler" in texture else {}
    return _WRAPS[sampler.get("wrapS", 10497)], _WRAPS[sampler.get("wrapT", 10497)]


def read_material(document: Document, entry: Json, packs_occlusion: bool) -> Material:
    given, references, extensions = _settings(entry), texture_references(entry), _extensions(entry)

    def picture(kind: str, alpha: bool = False) -> np.ndarray:
        found = document.picture(_source(document, references[kind]), alpha) if kind in references else None
        return _WHITE if found is None else found

    *color, opacity = given.get("baseColorFactor", (1, 1, 1, 1))
    maps = {kind: picture(kind, kind in _IN_ALPHA) for kind in references if kind not in _SLOTS}
    if not {_GLOSSY, _UNLIT} & entry.get("extensions", {}).keys():
        surface, occlusion = picture("orm"), picture("occlusion")
        strength = given.get("occlusionTexture", {}).get("strength", 1)
        occlusion = scaled(occlusion, to_bytes(_LEVELS * strength + np.full(3, 1 - strength)))
        if not packs_occlusion:
            maps["occlusion"], occlusion = occlusion, _WHITE
        both = largest(surface, occlusion).shape
        orm = np.dstack([resized(occlusion, both)[..., 0], resized(surface, both)[..., 1:]])
        factors = (1, given.get("roughnessFactor", 1), given.get("metallicFactor", 1))
        maps["orm"] = scaled(orm, to_bytes(_LEVELS * factors))
    if (normal := picture("normal")) is not _WHITE:
        maps["normal"] = _steepened(normal, given["normalTexture"].get("scale", 1))
    if any(glow := given.get("emissiveFactor", ())):
        maps["emission"] = scaled(picture("emission"), to_bytes(to_srgb(to_linear(_LEVELS) * glow)))
    if (mode := given.get("alphaMode", "OPAQUE")) != "OPAQUE":
        # A cut-out's edge is moved to a half, so that materials can share one threshold.
        shift = 0.5 - given.get("alphaCutoff", 0.5) if mode == "MASK" else 0
        maps["opacity"] = to_bytes(_LEVELS[:, 0] * opacity + shift)[picture(COLOR, alpha=True)]
    maps = {kind: each for kind, each in maps.items() if (each != plain(kind)).any()}
    if "opacity" not in maps:
        mode = "OPAQUE"
    for name, settings in entry.get("extensions", {}).items():
        lost = settings.keys() - extensions[name].keys() - {"extras"} if name in extensions else {"settings"}
        document.ignored |= {f"{name} {each}" for each in lost}
    # The back of an opaque surface is hidden or wanted, but that of glass would darken it.
    clear = mode == "BLEND" or bool(_SEE_THROUGH & extensions.keys())
    kept = {
        name: {
            key: key if key in maps else each
            for key, each in own.items()
            if key in maps or key not in references
        }
        for name, own in extensions.items()
    }
    return Material(
        to_srgb(np.array(color)).round(6).tolist(),
        None if (base := picture(COLOR)) is _WHITE else base,
        wraps(document, next(iter(references.values()), {})),
        maps,
        Finish(mode, given.get("doubleSided", False) or not clear, extensions=kept),
    )


def in_world_units(material: Material, transform: np.ndarray) -> Material:
    """A volume's thickness is in its node's units, and the (..., 3, 3) `transform` leaves those behind."""
    extensions = material.finish.extensions
    if _VOLUME not in extensions:
        return material
    scale = float(np.median(np.abs(np.linalg.det(transform)))) ** (1 / 3)
    thickness = float(f"{scale * extensions[_VOLUME].get('thicknessFactor', 0):.4g}")
    extensions = extensions | {_VOLUME: extensions[_VOLUME] | {"thicknessFactor": thickness}}
    return replace(material, finish=replace(material.finish, extensions=extensions))


def _settings(entry: Json) -> Json:
    glossy = entry.get("extensions", {}).get(_GLOSSY, {})
    diffuse = {
        f"baseColor{k}": glossy[f"diffuse{k}"] for k in ("Factor", "Texture") if f"diffuse{k}" in glossy
    }
    return entry | entry.get("pbrMetallicRoughness", {}) | diffuse


def _extensions(entry: Json) -> dict[str, Json]:
    """Those that are kept. A clear coat's normal map would not follow new UVs."""
    return {
        name: {
            key: each
            for key, each in own.items()
            if key not in ("clearcoatNormalTexture", "extensions", "extras")
        }
        for name, own in entry.get("extensions", {}).items()
        if name in _KEPT
    }


def _source(document: Document, reference: Json) -> int:
    texture = document.json["textures"][reference["index"]]
    return next(
        each["source"] for each in (texture, *texture.get("extensions", {}).values()) if "source" in each
    )


def _steepened(normal_map: np.ndarray, scale: float) -> np.ndarray:
    """Readers normalise, so a steeper map is one with less height."""
    factors = np.array([scale, scale, 1]) / max(1, abs(scale))
    return normal_map if scale == 1 else scaled(normal_map, to_bytes((_LEVELS - 0.5) * factors + 0.5))


def material_writer(builder: Builder, content: MeshFile) -> Callable[[Finish], int]:
    """Adds the material of a finish, and gives its index. Each picture is stored once."""

    @cache
    def stored(kind: str) -> Json:
        own = {"texCoord": 1 + list(content.map_uv).index(kind)} if kind in content.map_uv else {}
        return {"index": builder.texture(_picture(content, kind))} | own

    def write(finish: Finish) -> int:
        maps = {kind: plain(kind) for kind in (*_SLOTS, "opacity")} | content.material_maps | finish.maps
        return builder.add("materials", **_material(finish, maps, content.is_textured, stored))

    return write


def _picture(content: MeshFile, kind: str) -> np.ndarray:
    if kind != COLOR:
        picture = content.material_maps[kind]
        return np.dstack([picture, picture[..., 0]]) if kind in _IN_ALPHA else picture
    color, opacity = content.texture, content.material_maps.get("opacity", _WHITE)
    assert color is not None
    both = largest(color, opacity).shape
    return (
        color if is_constant(opacity) else np.dstack([resized(color, both), resized(opacity, both)[..., 0]])
    )


def _material(finish: Finish, maps: Maps, textured: bool, stored: Callable[[str], Json]) -> Json:
    surface: Json = {"baseColorTexture": stored(COLOR)} if textured else {}
    material: Json = {"pbrMetallicRoughness": surface, "doubleSided": finish.double_sided}
    if is_constant(opacity := maps["opacity"]):
        surface["baseColorFactor"] = [1, 1, 1, opacity[0, 0, 0] / 255]
    if finish.alpha_mode != "OPAQUE":
        material["alphaMode"] = finish.alpha_mode
    if is_constant(orm := maps["orm"]):
        surface["roughnessFactor"], surface["metallicFactor"] = (orm[0, 0, 1:] / 255).tolist()
    else:
        surface["metallicRoughnessTexture"] = material["occlusionTexture"] = stored("orm")
    if is_constant(emission := maps["emission"]):
        material["emissiveFactor"] = to_linear(emission[0, 0] / 255).tolist()
    else:
        material |= {"emissiveFactor": [1, 1, 1], "emissiveTexture": stored("emission")}
    material |= {
        _SLOTS[kind]: stored(kind) for kind in ("normal", "occlusion") if not is_constant(maps[kind])
    }
    for name, own in finish.extensions.items():
        pictures = {key: stored(key) for key in own if key in maps and textured}
        factors = {key: each for key, each in own.items() if not key.endswith("Texture")}
        material.setdefault("extensions", {})[name] = factors | pictures
    return material
