"""Texture coordinates for a head that has none."""

import numpy as np

from shapelift.core.mesh import Mesh
from shapelift.face.model.smoothing import graph_laplacian, spread

_IRONING = 7.0  # millimetres; folds smaller than this, in ears and nostrils, are smoothed out first
_STRIP = 0.12  # the share of the map's height that holds the small pieces


def globe_uv(mesh: Mesh, pieces: np.ndarray, face: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(U, 2) UVs and their (F, 3) rows: longitude and latitude for each of the (V,) numbered pieces.

    Piece 0 is the skin, which is seen from behind the (N, 3) points of the `face`.
    """
    edge_lengths = np.sqrt(mesh.sum_at_vertices(mesh.face_areas[:, None])[:, 0] / 2.6)
    ironed = spread(graph_laplacian(mesh), mesh.vertices, (edge_lengths / _IRONING) ** 2 + 1e-6)
    numbers, face_pieces = np.unique(pieces[mesh.faces[:, 0]], return_inverse=True)
    columns = max(len(numbers) - 1, round(1 / _STRIP))
    uv = np.zeros((len(mesh.faces), 3, 2))
    for index in range(len(numbers)):
        rows = face_pieces == index
        corners = (mesh.vertices if index else ironed)[mesh.faces[rows]]
        center = corners.mean(axis=(0, 1)) if index else face.mean(axis=0) - (0, 0, 70)
        x, y, z = np.moveaxis(corners - center, 2, 0)
        longitude, latitude = np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))
        longitude[np.ptp(longitude, axis=1) > np.pi] %= 2 * np.pi  # faces across the seam at the back
        flat = np.arctan(0.7 * np.dstack([longitude, latitude]))  # the front gets the most room
        flat = 0.01 + 0.98 * (flat - flat.min(axis=(0, 1))) / (np.ptp(flat, axis=(0, 1)) + 1e-12)
        strip = _STRIP * (len(numbers) > 1)
        uv[rows] = (
            (flat + np.array([index - 1, 0])) * (1 / columns, strip)
            if index
            else flat * (1, 1 - strip) + (0, strip)
        )
    unique, rows = np.unique(uv.reshape(-1, 2) @ (1, 1j), return_inverse=True)
    return np.column_stack([unique.real, unique.imag]), rows.reshape(-1, 3)
