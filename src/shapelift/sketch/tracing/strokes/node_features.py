"""What the annotation sorter sees of each end of each of E edges: end 2e + side."""

import numpy as np
from PIL import Image
from scipy import ndimage, sparse

from shapelift.sketch.geometry.polylines import box_of, bulge_of, fit_circle, tree_of, unit, values_at, xy
from shapelift.sketch.tracing.perceptrons import LINKS
from shapelift.sketch.tracing.strokes.graph import Edge, End, Graph, cycles_in

_ALONG, _ACROSS = np.arange(-5, 9), np.arange(-3, 4)
_STRIP = (_ALONG[:, None] + 1j * _ACROSS).ravel()
_FAN = np.exp(2j * np.pi * (np.arange(12) + 0.5) / 12)
_RINGS = 0.03, 0.055, 0.1, 0.18  # of the drawing
MIRRORED = np.concatenate(
    [
        np.arange(len(_STRIP)).reshape(-1, len(_ACROSS))[:, ::-1].ravel(),
        len(_STRIP) + np.arange(len(_FAN) * len(_RINGS)).reshape(-1, len(_FAN))[:, ::-1].ravel(),
    ]
)
"""The order that mirrors the picture of an end, with which its features begin."""


def surroundings(graph: Graph, mask: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
    """(2E, F) float32 features, and the links between ends."""
    edges = list(graph.edges)
    ends = [end for edge in edges for end in edge.ends]
    tips = np.array([end.points[0] for end in ends])
    headings = np.array([end.heading(graph.reach(5, 0.03), 0.7 * graph.pen) for end in ends], complex)
    components = graph.components()
    degrees = np.array([len(graph.at[end.node]) for end in ends])
    features = np.column_stack(
        [
            _pictures(graph, mask, tips, headings),
            degrees[:, None] == np.arange(1, 5),
            np.repeat(np.hstack([_shapes(graph, edges, mask), _families(graph, components)]), 2, axis=0),
        ]
    )
    return features.astype(np.float32), _links(ends, tips, headings, graph.size)


def _pictures(graph: Graph, mask: np.ndarray, tips: np.ndarray, headings: np.ndarray) -> np.ndarray:
    """The ink about each end, in its own frame: a fine strip, where an arrowhead shows, and coarser rings."""
    image = Image.fromarray(mask.view(np.uint8) * np.uint8(255))

    def seen(offsets: np.ndarray, blur: float) -> np.ndarray:
        factor = max(1, round(blur))
        points = tips[:, None] + headings[:, None] * offsets
        return (
            values_at(np.asarray(image.reduce(factor)), (points - (factor - 1) / 2 * (1 + 1j)) / factor) / 255
        )

    step = graph.reach(0.8, 0.005)
    rings = [seen(share * graph.size * _FAN, 0.4 * share * graph.size) for share in _RINGS]
    cover = [
        np.sqrt(ring * min(4.0, 0.4 * share * graph.size / graph.pen))
        for ring, share in zip(rings, _RINGS, strict=True)
    ]
    return np.hstack([seen(step * _STRIP, 0.7 * step), *cover])


def _shapes(graph: Graph, edges: list[Edge], mask: np.ndarray) -> np.ndarray:
    """(E, ...): each edge's own form, and how far one can see to either side of it."""
    samples = np.array([edge.points[np.linspace(0, len(edge.points) - 1, 11).astype(int)] for edge in edges])
    lengths = np.array([edge.length for edge in edges]) + 0.5
    chords, (_, radii, off_circle) = samples[:, -1] - samples[:, 0], fit_circle(samples)
    spots, normals = samples[:, [3, 5, 7]], 1j * unit(samples[:, [4, 6, 8]] - samples[:, [2, 4, 6]])
    sides = normals[..., None] * [1, -1]
    widths = values_at(
        mask.view(np.uint8), spots[..., None] + normals[..., None] * np.linspace(-2, 2, 17) * graph.pen
    )
    reaches = np.arange(1.5 * graph.pen, graph.size, max(1.0, 0.6 * graph.pen, graph.size / 400))
    rays = spots[..., None, None] + sides[..., None] * np.append(reaches, graph.size)
    hits = ndimage.map_coordinates(mask.view(np.uint8), [rays.imag, rays.real], order=0) > 0
    free = np.where(hits.any(3), hits.argmax(3) / (len(reaches) + 1), 1.5)
    free = np.sort(np.stack([free.min(1), np.median(free, axis=1)], axis=1), axis=2).reshape(len(edges), -1)
    low, high = box_of([samples.ravel()])
    margins = np.minimum(xy(samples[:, 5] - low), xy(high - samples[:, 5])).min(1)
    return np.column_stack(
        [
            np.log(lengths / graph.size * 15) / 2,
            np.log(lengths / graph.pen / 10) / 2,
            abs(chords) / lengths,
            np.log(np.minimum([bulge_of(each) for each in samples], 2) + 0.005) / 2 + 1.5,
            np.log(np.minimum(radii / graph.size, 10) + 0.003) / 3 + 0.5,
            np.log(off_circle / lengths + 0.001) / 2 + 2.5,
            (unit(chords) ** 4).real,
            np.median(widths.sum(2), axis=1) / 4 - 1,
            np.log(free + 0.01) / 2 + 1,
            np.sqrt(margins / graph.size) * 2,
            _on_cycles(graph),
        ]
    )


def _on_cycles(graph: Graph) -> list[bool]:
    """Whether each edge survives the pruning of all that dangles."""
    degrees = {node: len(ends) for node, ends in graph.at.items()}
    pruned: set[Edge] = set()
    waiting = graph.free_ends()
    for end in waiting:
        if end.edge not in pruned:
            pruned.add(end.edge)
            degrees[end.far.node] -= 1
            if degrees[end.far.node] == 1:
                waiting += [other for other in graph.at[end.far.node] if other.edge not in pruned]
    return [edge not in pruned for edge in graph.edges]


def _families(graph: Graph, components: list[list[Edge]]) -> np.ndarray:
    """(E, ...): the form of the connected mark that each edge belongs to, and its place among the others."""
    boxes = np.array([box_of(edge.points for edge in edges) for edges in components])
    sides, middles = np.sort(xy(np.diff(boxes)[:, 0]), axis=1) + graph.pen, boxes.mean(1)
    extents = sides[:, 1]
    lengths = np.array([sum(edge.length for edge in edges) for edges in components]) + graph.pen
    cycles = np.array([cycles_in(edges) for edges in components])
    frames = np.argsort(-extents * (cycles > 0))[:12]
    within = (xy(boxes[:, None, 0] - boxes[frames, 0]) > 0) & (xy(boxes[frames, 1] - boxes[:, None, 1]) > 0)
    gaps, nearest = (each[:, 1:] for each in tree_of(middles).query(xy(middles), 3))
    table = np.column_stack(
        [
            np.log(extents / graph.size * 4) / 2,
            np.log(extents / extents.max()) / 2,
            np.log(extents / graph.pen / 25) / 2,
            sides[:, 0] / extents,
            np.log(lengths / extents),
            cycles[:, None] == np.arange(3),
            np.log([len(edges) for edges in components]) / 2,
            np.minimum((within.all(2) & (cycles[frames] > 0)).sum(1), 2),
            np.log(np.minimum(gaps / extents[:, None], 8) + 0.1),
            np.tanh(2 * np.log(np.append(extents, graph.size)[nearest] / extents[:, None])),
        ]
    )
    numbers = {edge: number for number, edges in enumerate(components) for edge in edges}
    return table[[numbers[edge] for edge in graph.edges]]


def _links(ends: list[End], tips: np.ndarray, headings: np.ndarray, size: float) -> sparse.csr_array:
    """Each end hears: itself; its other end; the ends at its node that run straight on, or turn off; and the
    ends near it, ahead of it or anywhere."""
    count, nodes = len(ends), np.array([end.node for end in ends])
    every = np.arange(count)
    gaps, near = tree_of(tips).query(xy(tips), min(10, count))
    others = (near != every[:, None]) & (near != every[:, None] ^ 1) | (
        (near != every[:, None]) & (gaps == 0)
    )
    met, onward = others & (nodes[near] == nodes[:, None]), -(headings[near] / headings[:, None]).real
    straight = np.exp(8 * (onward - 1))
    nearby = (others & ~met) * np.exp(-gaps / (0.05 * size))
    ahead = nearby * np.exp(4 * (-(unit(tips[near] - tips[:, None]) / headings[:, None]).real - 1))
    rows, columns, weights = (
        [every * (LINKS + 1), every * (LINKS + 1) + 1],
        [every, every ^ 1],
        [np.ones(2 * count)],
    )
    for kind, strengths in enumerate([met * straight, met * (1 - straight), ahead, nearby], 2):
        strengths = strengths / np.maximum(strengths.sum(1, keepdims=True), 1)
        listener, place = np.nonzero(strengths > 0.02)
        rows.append(listener * (LINKS + 1) + kind)
        columns.append(near[listener, place])
        weights.append(strengths[listener, place])
    entries = np.concatenate(weights).astype(np.float32), (np.concatenate(rows), np.concatenate(columns))
    return sparse.csr_array(entries, shape=(count * (LINKS + 1), count))
