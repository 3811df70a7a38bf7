"""Connected components that say little of a shape: specks of dust, and pieces hidden inside others."""

from itertools import product

import numpy as np

from shapelift.core.mesh import Mesh, unit
from shapelift.mesh.repairing import Repaired, repair

# A speck is this small beside the largest piece's area, and beside the diagonal of the other pieces.
_SPECK_AREA, _SPECK_SIZE = 0.005, 0.06
_MOST_DUST = 0.3  # of the area: with more, the small pieces are the shape
_VIEW_PIXELS = 160
_SOUP_PIECES, _SOUP_SHARE = 3, 0.9  # at least so many, of which the largest has at most this of the area
_SOUP_CUTS, _SOUP_CUT_SHARE = 20, 0.005  # or more vertices than both that repair had to split


def find_specks(repaired: Repaired) -> np.ndarray:
    """Whether each piece is a speck."""
    mesh, pieces = repaired.mesh, repaired.pieces
    if repaired.piece_count == 1:
        return np.zeros(1, bool)
    areas, (low, high) = np.bincount(pieces, mesh.face_areas), _boxes(repaired)
    specks = areas < _SPECK_AREA * areas.max()
    diagonal = np.linalg.norm(high[~specks].max(axis=0) - low[~specks].min(axis=0))
    specks &= np.linalg.norm(high - low, axis=1) < _SPECK_SIZE * diagonal
    return specks & (areas[specks].sum() < _MOST_DUST * areas.sum())


def find_hidden(repaired: Repaired, specks: np.ndarray) -> np.ndarray:
    """Whether each piece, other than the specks, shows in none of 14 views from all round."""
    hidden = ~specks
    if hidden.sum() == 1:
        return hidden & False
    from shapelift.core.raster import rasterize

    body = Mesh(repaired.mesh.vertices, repaired.mesh.faces[hidden[repaired.pieces]])
    pieces = repaired.pieces[hidden[repaired.pieces]]
    points = (body.vertices - body.bounds.mean(axis=0)) * (_VIEW_PIXELS / body.diagonal)
    for direction in unit(np.array([*np.eye(3), *-np.eye(3), *product((1, -1), repeat=3)])):
        right = unit(np.cross(direction, (0.3, 0.5, 0.8)))
        view = points @ np.column_stack([right, np.cross(direction, right), direction]) + _VIEW_PIXELS / 2
        seen = rasterize(view, body.faces, _VIEW_PIXELS, _VIEW_PIXELS).faces
        hidden[pieces[seen[seen >= 0]]] = False
        if not hidden.any():
            break
    return hidden & (hidden != ~specks).any()  # wires thinner than a pixel may all go unseen


def is_soup(mesh: Mesh) -> bool:
    """Whether a mesh is a polygon soup, of open sheets or non-manifold joints, which `wrap` serves better."""
    repaired = repair(mesh)
    vertices = repaired.mesh.vertices
    cut_apart = len(vertices) - len(np.unique(vertices @ (1, np.e, np.pi)))
    if cut_apart > max(_SOUP_CUTS, _SOUP_CUT_SHARE * len(vertices)):
        return True
    real = ~find_specks(repaired)
    areas = np.bincount(repaired.pieces, repaired.mesh.face_areas)[real]
    is_open = real[repaired.pieces[np.flatnonzero(repaired.twins < 0) // 3]].any()
    return bool(is_open and len(areas) >= _SOUP_PIECES and areas.max() < _SOUP_SHARE * areas.sum())


def _boxes(repaired: Repaired) -> tuple[np.ndarray, np.ndarray]:
    """Each piece's lowest and highest coordinates."""
    owners = np.empty(len(repaired.mesh.vertices), np.int64)
    owners[repaired.mesh.faces] = repaired.pieces[:, None]
    order = np.argsort(owners, kind="stable")
    vertices, starts = repaired.mesh.vertices[order], np.flatnonzero(np.diff(owners[order], prepend=-1))
    return np.minimum.reduceat(vertices, starts), np.maximum.reduceat(vertices, starts)
