"""A whole hierarchy in one file: its levels, its input and its maps."""

from dataclasses import asdict, replace

import numpy as np

from shapelift.core.checkpoints import load_checkpoint, save_checkpoint
from shapelift.core.errors import parsing
from shapelift.core.files import StrPath
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MeshFile
from shapelift.core.mesh_files.material_maps import Finish
from shapelift.mesh.connectivity import find_pieces
from shapelift.mesh.hierarchy import Hierarchy
from shapelift.mesh.remeshing.correspondence import Correspondence, Target
from shapelift.mesh.remeshing.foot_points import Probes
from shapelift.mesh.remeshing.goals import ACCURATE, EVEN
from shapelift.mesh.remeshing.surface import normalize
from shapelift.mesh.remeshing.walking import adjacency_mesh
from shapelift.mesh.repairing import Repaired

_KIND, _VERSION = "hierarchy", 2
_SOURCE_ARRAYS = (
    "polygon_sizes",
    "vertex_colors",
    "face_colors",
    "uv",
    "uv_faces",
    "texture",
    "shading_normals",
    "face_finishes",
)
_PROPERTIES = ("vertex_properties", "face_properties", "material_maps", "map_uv")


def save_hierarchy(path: StrPath, hierarchy: Hierarchy) -> tuple[str, ...]:
    source, maps, lost = hierarchy.source, hierarchy.maps, []
    target, repaired = maps.target, maps.target.surface.repaired
    arrays = {f"faces.{k}": level.faces for k, level in enumerate(hierarchy.levels)}
    arrays |= {
        "vertices": hierarchy.mesh.vertices,
        "source.vertices": source.vertices,
        "source.faces": source.faces,
    }
    arrays |= {f"source.{name}": a for name in _SOURCE_ARRAYS if (a := getattr(source, name)) is not None}
    for kind in _PROPERTIES:
        for name, values in getattr(source, kind).items():
            if np.asarray(values).dtype.kind in "biuf":
                arrays[f"{kind}.{name}"] = values
            else:
                lost.append(name)
    if target.source is not source.mesh:  # the maps were made on another mesh with these faces
        arrays["target.vertices"] = target.source.vertices
    arrays |= {
        "surface.vertices": repaired.mesh.vertices,
        "surface.faces": repaired.mesh.faces,
        "surface.source_faces": repaired.source_faces,
        "surface.bounds": target.surface.bounds,
        "set_aside": target.set_aside,
        "unit_vertices": maps.result.points,
        "under_faces": maps.under_faces,
        "under_vertices": maps.under_vertices,
        "probes.points": maps.probes.points,
        "probes.faces": maps.probes.faces,
    }
    info = {name: getattr(hierarchy, name) for name in ("repairs", "notes", "recognized", "normal_mapped")}
    info |= {
        "split": int(hierarchy.split),
        "vertex_counts": [len(level.vertices) for level in hierarchy.levels],
    }
    info |= {"wrapped": bool(target.wrapped), "even": maps.goals == EVEN, "tinted": source.tinted}
    info["finishes"] = list(map(asdict, source.finishes))
    save_checkpoint(path, _KIND, _VERSION, arrays, info)
    return (f"Only arrays of numbers are kept, so not: {', '.join(lost)}.",) if lost else ()


def load_hierarchy(path: StrPath) -> Hierarchy:
    """Open what `Hierarchy.save` wrote as .safetensors."""
    checkpoint = load_checkpoint(path, _KIND, _VERSION)
    arrays, info = checkpoint.arrays, checkpoint.info
    with parsing(path, "a hierarchy"):
        if checkpoint.version == 1:
            mode = "BLEND" if info.get("blends") else "MASK"
            info["finishes"] = [{"alpha_mode": mode} if "material_maps.opacity" in arrays else {}]
        source = MeshFile(
            Mesh(arrays["source.vertices"], arrays["source.faces"]),
            tinted=info["tinted"],
            finishes=tuple(Finish(**each) for each in info["finishes"]),
        )
        source = replace(source, **{name: arrays.get(f"source.{name}") for name in _SOURCE_ARRAYS})  # type: ignore[arg-type]
        for key, values in arrays.items():
            kind, _, name = key.partition(".")
            if kind in _PROPERTIES:
                getattr(source, kind)[name] = values
        first = Mesh(arrays["target.vertices"], source.faces) if "target.vertices" in arrays else source.mesh
        counts = enumerate(info["vertex_counts"])
        levels = tuple(Mesh(arrays["vertices"][:count], arrays[f"faces.{k}"]) for k, count in counts)
        mesh, surface = levels[-1], Mesh(arrays["surface.vertices"], arrays["surface.faces"])

        def indices(name: str, count: int, into: Mesh) -> np.ndarray:
            # Kernels do not check their bounds, so a damaged file must fail here.
            return np.arange(len(into.faces), dtype=np.int32)[arrays[name]].reshape(count)

        twins = np.array(surface.twins)
        owners = indices("surface.source_faces", len(surface.faces), surface if info["wrapped"] else source)
        repaired = Repaired(surface, twins, owners, find_pieces(surface.faces, twins)[0], ())
        probes = arrays["probes.points"].astype(float).reshape(-1, 3)
        maps = Correspondence(
            Target(
                first, normalize(repaired, arrays["surface.bounds"]), arrays["set_aside"], info["wrapped"]
            ),
            adjacency_mesh(arrays["unit_vertices"].reshape(mesh.vertices.shape), mesh.faces, mesh.twins),
            indices("under_faces", len(mesh.faces), surface),
            indices("under_vertices", len(mesh.vertices), surface),
            Probes(probes, indices("probes.faces", len(probes), surface)),
            EVEN if info["even"] else ACCURATE,
        )
        words = tuple(info["repairs"]), tuple(info["notes"])
        return Hierarchy(
            levels, info["split"], source, *words, info["recognized"], maps, info["normal_mapped"]
        )
