"""The data terms for the current head, by visibility: what each photo shows of it, and where."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, combinations

import numpy as np

from shapelift.core.mesh import Mesh
from shapelift.face.fitting.landmark_terms import LandmarkData
from shapelift.face.fitting.silhouette import find_contour, outline_term
from shapelift.face.fitting.terms import DARK, ColorTerm, DifferenceTerm, Term
from shapelift.face.fitting.unknowns import Components, State
from shapelift.face.landmarks.inputs import Observation
from shapelift.face.model.anatomy import anatomy_of
from shapelift.face.model.morphable import FaceModel, Region
from shapelift.face.pixels import Window, smoothstep
from shapelift.face.rendering.renderer import GBuffer

# In millimetres on the face.
_SIGHT_PIXEL, _EDGE_PIXEL, _MARGIN = 1.2, 0.6, 15.0
_LIGHT_REACH = 12.0  # what two views differ by over more than this is put down to the light
# Square millimetres that count as one measurement: neighbouring pixels miss the model together.
_COLOR_AREA, _AGREEMENT_AREA = 85.0, 15.0
_AGREEMENT_NOISE = 0.03
# Where the model explains a photo unusually well, its colours count for more: the noise is at most this many
# times the median residual, which on most photos is about a stage's own noise.
_NOISE_OVER_MEDIAN, LEAST_NOISE_SHARE = 0.7, 0.15
_EXPLAINED = (0.25, 0.45)  # past this share, residuals are what the model lacks, and no smaller for being few
_SURE_COLORS = 0.4  # below this share of the noise, colours also overrule the landmarker's own bias

_OUTLINE_BEARING = 55.0  # degrees round the head from the front
_LEAST_LEVEL_FACES = 1000


@dataclass(frozen=True)
class Stage:
    """One step from coarse to fine."""

    components: Components
    steps: int
    pixel: float = 0.0
    """Millimetres a pixel at which colours are compared; 0 to use landmarks alone."""
    noise: float = 0.0
    """The paper's sigma_N."""
    triangles: int = 0
    """How many are drawn from each view, by their image area."""
    coarse: bool = False
    """Use the model's coarser mesh."""
    edge_reach: float = 0.0
    """Millimetres by which the contour may still be off; 0 to leave edges alone."""
    agreement: bool = False
    lenient: bool = False
    """Let controls come into use cheaply. Their sparse prior has many local minima, and comes in later."""


class Surface:
    """The parts of one level of a model's mesh that photos are compared with."""

    def __init__(self, model: FaceModel, coarse: bool) -> None:
        anatomy, in_face = anatomy_of(model), model.in_region(Region.FACE)
        levels = [level for level in model.levels if in_face[level].all(axis=1).sum() >= _LEAST_LEVEL_FACES]
        faces = levels[0] if coarse and levels else model.mean.faces
        self.faces = faces[~model.in_region(Region.CAVITY, Region.TEETH)[faces].all(axis=1)]
        self.bare = smoothstep(anatomy.above_hairline, -4, -18) * model.in_region(Region.FACE, Region.EYES)
        """(V,) how sure it is that no hair grows there."""
        self.matched = faces[(self.bare[faces] > 0).all(axis=1)]
        self.edges = np.array(Mesh(model.mean.vertices, faces[in_face[faces].any(axis=1)]).edges)
        self.in_face = in_face
        # Only the contour of a turned face is sure to be the strongest edge. At the sides, hair and ears
        # have stronger ones, and under the jaw, shadows do.
        front = smoothstep(anatomy.bearing, _OUTLINE_BEARING, _OUTLINE_BEARING - 12)
        upright = smoothstep(model.mean.vertex_normals[:, 1], -0.7, -0.5)
        self.bare_contour = self.bare * in_face * front * upright * (anatomy.to_lids > 5)


@lru_cache(maxsize=4)
def _surface_of(model: FaceModel, coarse: bool) -> Surface:
    return Surface(model, coarse)


class ViewData:
    """One photo with its landmarks."""

    def __init__(self, observation: Observation, landmarks: list[LandmarkData]) -> None:
        self.observation, self.photo, self.landmarks = observation, observation.photo, landmarks
        self._pictures: dict[float, tuple[np.ndarray, Window]] = {}

    def picture(self, gbuffer: GBuffer, pixel: float) -> tuple[np.ndarray, Window]:
        """The face at `pixel` millimetres a pixel, or as fine as the photo is, as log(colour + DARK)."""
        if pixel not in self._pictures:
            window = gbuffer.window.enlarged(min(gbuffer.pixel_size / pixel, 1 / gbuffer.window.zoom))
            self._pictures[pixel] = np.log(window.cut(self.photo) / np.float32(255) + DARK), window
        return self._pictures[pixel]


def data_terms(data: Sequence[ViewData], states: list[State], stage: Stage) -> list[Term]:
    """Find hidden surfaces, cast shadows and contours, which then stay as they are for a stage."""
    surface = _surface_of(states[0].bases.model, stage.coarse)
    terms: list[Term] = []
    colors: list[ColorTerm] = []
    marks: list[list[Term]] = []
    for view, (each, state) in enumerate(zip(data, states, strict=True)):
        mesh, camera = state.mesh(surface.faces), state.camera
        extent = camera.project(mesh.vertices[surface.in_face][::7])
        zoom = 1 / (_SIGHT_PIXEL * camera.scale)
        gbuffer = GBuffer(mesh, camera, Window.around(extent, _MARGIN * camera.scale, zoom, camera.size))
        contour = find_contour(gbuffer, surface.edges)
        marks.append([term for own in each.landmarks for term in own.terms(camera.scale, gbuffer, contour)])
        if stage.pixel:
            uncovered = each.observation.uncovered(gbuffer.window.to_photo(gbuffer.points[:, :2]))
        if stage.edge_reach:
            picture = each.picture(gbuffer, _EDGE_PIXEL)
            terms.append(
                outline_term(
                    view, contour, surface.bare_contour * uncovered, *picture, camera.scale, stage.edge_reach
                )
            )
        if stage.pixel:
            clear = gbuffer.visible * smoothstep(gbuffer.facing, 0.15, 0.4) * surface.bare * uncovered
            areas = _image_areas(gbuffer, surface.matched) * clear[surface.matched].min(axis=1)
            lit = gbuffer.lit(state.light)[surface.matched].mean(axis=1)
            picture = each.picture(gbuffer, stage.pixel)
            colors.append(ColorTerm(view, surface.matched, areas, lit, *picture, stage.noise))
    for color in colors:
        rows, areas = _draw_evenly(color.weights, stage.triangles)
        terms.append(own := _with_own_noise(replace(color[rows], weights=areas / _COLOR_AREA), states))
        if len(data[color.view].landmarks) == 1:  # pins always hold
            share = min(1, own.noise / color.noise / _SURE_COLORS) ** 2
            marks[color.view] = [replace(term, weights=share * term.weights) for term in marks[color.view]]
    if stage.agreement:
        terms += [_agreement(colors[i], colors[j], states, stage.triangles) for i, j in _neighbours(states)]
    return [term for term in chain(*marks, terms) if len(term.weights)]


def _with_own_noise(term: ColorTerm, states: list[State]) -> ColorTerm:
    if not len(term.weights):
        return term
    median = np.median(
        np.linalg.norm(term[np.arange(0, len(term.weights), 4)].rows(states, None).residuals, axis=1)
    )
    share = _NOISE_OVER_MEDIAN * median
    share += (1 - share) * smoothstep(share, *_EXPLAINED)
    return replace(term, noise=term.noise * float(max(share, LEAST_NOISE_SHARE)))


def _image_areas(gbuffer: GBuffer, triangles: np.ndarray) -> np.ndarray:
    """(N,) the paper's a_k, in square millimetres."""
    a, b, c = (gbuffer.points[:, :2] @ (1, 1j))[triangles.T]
    return np.maximum(((c - a).conj() * (b - a)).imag, 0) * gbuffer.pixel_size**2 / 2


def _draw_evenly(areas: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` rows and the area that each stands for. Small triangles (features) are favoured."""
    importance = np.sqrt(areas)
    total = np.cumsum(importance)
    if not len(total) or total[-1] <= 0:
        return np.zeros(0, int), np.zeros(0)
    step = total[-1] / count
    rows = np.unique(np.searchsorted(total, (np.arange(count) + 0.5) * step))
    return rows, importance[rows] * np.maximum(importance[rows], step)


def _neighbours(states: list[State]) -> list[tuple[int, int]]:
    """Pairs of views: all of a few, and of many, each with the next two by yaw."""
    order = np.argsort([state.camera.yaw for state in states]).tolist()
    return [(order[i], order[j]) for i, j in combinations(range(len(order)), 2) if j - i <= 2]


def _agreement(first: ColorTerm, second: ColorTerm, states: list[State], count: int) -> DifferenceTerm:
    rows, areas = _draw_evenly(np.minimum(first.weights, second.weights), count)
    first, second = (replace(term[rows], noise=_AGREEMENT_NOISE) for term in (first, second))
    term = DifferenceTerm(first, second, areas / _AGREEMENT_AREA, np.zeros((len(rows), 3)))
    differences = term.rows(states, None).residuals
    places = states[0].bases.mean[first.triangles[:, 0]].astype(np.float32) / _LIGHT_REACH
    sources = places[::4]
    squared = (places**2).sum(axis=1)[:, None] + (sources**2).sum(axis=1) - 2 * places @ sources.T
    nearness = np.exp(-squared / 2) * areas[::4].astype(np.float32)
    return replace(term, bias=nearness @ differences[::4] / (nearness.sum(axis=1, keepdims=True) + 1e-9))
