"""Photos with a known shape, made by Mitsuba, and the error of a fitted shape."""

from pathlib import Path

import numpy as np

from shapelift.core.images import write_image
from shapelift.core.mesh import Mesh
from shapelift.core.mesh_files import MeshFile
from shapelift.core.nearest import SurfaceIndex
from shapelift.core.surface import sample_surface

SIZE = 512
YAWS = (0, -35, 35)
_FACE_RADIUS = 75.0


def nose_tip(mesh: Mesh) -> np.ndarray:
    used = mesh.vertices[np.unique(mesh.faces)]
    return used[used[:, 2].argmax()]


def photograph(
    content: MeshFile, path: Path, yaw: float, rng: np.random.Generator, samples: int = 9, size: int = SIZE
) -> None:
    """A path-traced picture from about `yaw` degrees, with a random distance, lamp, sky and backdrop."""
    import mitsuba as mi

    mi.set_variant("scalar_rgb")
    assert content.uv is not None and content.uv_faces is not None and content.texture is not None
    texture = (content.texture / np.float32(255)) ** 2.2
    skin = {
        "type": "principled",
        "base_color": {"type": "bitmap", "bitmap": mi.Bitmap(texture), "raw": True},
        "roughness": 0.55,
        "specular": 0.15,
    }
    properties = mi.Properties()
    properties["bsdf"] = mi.load_dict({"type": "twosided", "skin": skin})
    corners = content.mesh.faces.ravel()
    head = mi.Mesh("head", len(corners), len(corners) // 3, properties, True, True)
    arrays = mi.traverse(head)
    arrays["vertex_positions"] = content.mesh.vertices[corners].ravel().astype(np.float32)
    arrays["faces"] = np.arange(len(corners), dtype=np.uint32)
    arrays["vertex_texcoords"] = (
        (content.uv[content.uv_faces.ravel()] * (1, -1) + (0, 1)).ravel().astype(np.float32)
    )
    arrays.update()
    arrays["vertex_normals"] = content.mesh.vertex_normals[corners].ravel().astype(np.float32)
    arrays.update()

    yaw, pitch, distance = yaw + rng.uniform(-8, 8), rng.uniform(-10, 10), np.exp(rng.uniform(6.2, 7.5))
    target, roll = nose_tip(content.mesh) + np.array([0, 12, -65]), np.radians(rng.uniform(-6, 6))
    lamp = _direction(yaw + rng.uniform(-50, 50), rng.uniform(0, 45))
    hardness, tint = rng.uniform(0.3, 0.75), 1 + rng.uniform(-0.1, 0.1) * np.array([1, 0, -1])
    view = mi.ScalarTransform4f().look_at(
        (target + distance * _direction(yaw, pitch)).tolist(),
        target.tolist(),
        [np.sin(roll), np.cos(roll), 0],
    )
    scene = {
        "type": "scene",
        "integrator": {"type": "path", "max_depth": 3, "hide_emitters": True},
        "sensor": {
            "type": "perspective",
            "fov": float(np.degrees(2 * np.arctan(160 / distance))),
            "to_world": view,
            "film": {"type": "hdrfilm", "width": size, "height": size, "pixel_format": "rgba"},
            "sampler": {"type": "multijitter", "sample_count": samples},
        },
        "head": head,
        "lamp": {
            "type": "directional",
            "direction": (-lamp).tolist(),
            "irradiance": {"type": "rgb", "value": (4.2 * hardness * tint).tolist()},
        },
        "sky": {
            "type": "constant",
            "radiance": {"type": "rgb", "value": (1.1 * (1 - hardness) / tint).tolist()},
        },
    }
    layer = np.array(mi.render(mi.load_dict(scene), seed=int(rng.integers(1 << 30))))
    backdrop = (rng.uniform(0.3, 0.8) + rng.uniform(-0.15, 0.15, 3)) ** 2.2
    write_image(path, np.maximum(layer[..., :3] + (1 - layer[..., 3:]) * backdrop, 0) ** (1 / 2.2))


def _direction(azimuth: float, elevation: float) -> np.ndarray:
    a, e = np.radians([azimuth, elevation])
    return np.array([np.sin(a) * np.cos(e), np.sin(e), np.cos(a) * np.cos(e)])


def face_points(scan: Mesh, count: int = 2500) -> np.ndarray:
    """(N, 3) area samples of the forward-facing surface within 75 mm of the nose tip."""
    near = np.linalg.norm(scan.face_centers - nose_tip(scan), axis=1) < _FACE_RADIUS
    part = Mesh(scan.vertices, scan.faces[near & (scan.face_normals[:, 2] > 0)])
    return sample_surface(part, count, np.random.default_rng(0)).positions(part)


def shape_error(points: np.ndarray, head: Mesh) -> float:
    """Mean distance in a scan's mm from its `face_points` to the head, after the best similarity."""
    index, tip = SurfaceIndex(head), nose_tip(head)
    moved, scale = points - points[points[:, 2].argmax()] + tip, 1.0
    for _ in range(30):
        nearest, distances = index.closest(moved)
        normals, center = head.face_normals[nearest.faces], moved.mean(axis=0)
        arms, gaps = moved - center, np.einsum("ni,ni->n", nearest.positions(head) - moved, normals)
        # Measured in the scan's units, so that shrinking the scan gains nothing.
        slopes = np.column_stack(
            [np.cross(arms, normals), normals, np.einsum("ni,ni->n", arms, normals) + gaps]
        )
        step = np.linalg.lstsq(slopes, gaps)[0]
        moved = center + step[3:6] + (1 + step[6]) * _turned(arms, step[:3])
        scale *= 1 + step[6]
        if np.abs(slopes @ step).max() < 0.01:
            break
    return float(distances.mean() / scale)


def _turned(points: np.ndarray, rotation_vector: np.ndarray) -> np.ndarray:
    from scipy.spatial.transform import Rotation

    return Rotation.from_rotvec(rotation_vector).apply(points)
