"""SVG and PNG pictures of a sketch. Both draw the same scene."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from shapelift.core.files import StrPath, write_text
from shapelift.core.images import to_uint8, write_image
from shapelift.sketch.document.sketch import Sketch
from shapelift.sketch.export.annotations import TEXT_SIZE, annotate, shown_dimensions, text_box
from shapelift.sketch.export.markup import SVG_NAMESPACE, to_xml
from shapelift.sketch.geometry.primitives import Arc, Box, Circle, Line, Point, Primitive, Text

if TYPE_CHECKING:
    from shapelift.sketch.solver import Solution

_FIXED, _FREE, _CONSTRUCTION = "#1f2430", "#1c6fd8", "#97a0b0"
_MARK, _DIMENSION, _REDUNDANT, _CONFLICT = "#1a9a6c", "#7a4fc0", "#e08a00", "#d92b2b"
_MARGIN = 14
_DASH = 6
_SUPERSAMPLING = 3
_MOST_MARKS, _MOST_DIMENSIONS = 150, 100
"""More would hide the drawing."""
_CURVE_POINTS = 200
_LINE_HEIGHT, _MOST_LISTED = 1.5 * TEXT_SIZE, 30
_ROOM = 0.72
"""The share of the picture that the geometry takes when dimensions surround it."""


@dataclass(frozen=True)
class _Stroke:
    points: np.ndarray
    """(N, 2) in the sketch's coordinates."""
    color: str
    width: float = 1.0
    dashed: bool = False


@dataclass
class _Scene:
    pixel: float
    frame: Box
    strokes: list[_Stroke] = field(default_factory=list)
    texts: list[tuple[np.ndarray, str, str]] = field(default_factory=list)
    """Middle, text and colour."""

    @property
    def shape(self) -> tuple[int, int]:
        left, bottom, right, top = self.frame
        return max(round((right - left) / self.pixel), 1), max(round((top - bottom) / self.pixel), 1)

    def pixels(self, points: np.ndarray) -> np.ndarray:
        return (points - (self.frame[0], self.frame[3])) / (self.pixel, -self.pixel)


def preview_svg(
    sketch: Sketch, solution: "Solution | None" = None, *, size: int = 700, marks: bool = True
) -> str:
    """An SVG element. With a `solution`, free geometry is blue, redundancy orange and conflict red."""
    scene = _scene(sketch, solution, size, marks, None)
    width, height = map(str, scene.shape)
    root = Element("svg", xmlns=SVG_NAMESPACE, width=width, height=height, viewBox=f"0 0 {width} {height}")
    SubElement(root, "rect", width=width, height=height, fill="white")
    lines = SubElement(root, "g", {"fill": "none", "stroke-linecap": "round", "stroke-linejoin": "round"})
    for stroke in scene.strokes:
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in scene.pixels(stroke.points).tolist())
        style = {"stroke-width": str(stroke.width)} | (
            {"stroke-dasharray": str(_DASH)} if stroke.dashed else {}
        )
        SubElement(lines, "polyline", style, points=points, stroke=stroke.color)
    font = {"font-family": "sans-serif", "font-size": str(TEXT_SIZE), "text-anchor": "middle"}
    texts = SubElement(root, "g", font)
    for at, text, color in scene.texts:
        (x, y), (wide, high) = scene.pixels(at), text_box(text)
        box = {"x": x - wide / 2, "y": y - high / 2, "width": wide, "height": high}
        SubElement(texts, "rect", {key: f"{number:.1f}" for key, number in box.items()}, fill="white")
        SubElement(texts, "text", x=f"{x:.1f}", y=f"{y + 0.35 * TEXT_SIZE:.1f}", fill=color).text = text
    return to_xml(root).decode().partition("\n")[2]


def preview_image(
    sketch: Sketch,
    solution: "Solution | None" = None,
    *,
    size: int = 900,
    marks: bool = True,
    background: np.ndarray | None = None,
    frame: Box | None = None,
) -> np.ndarray:
    """(H, W, 3) uint8, at most `size` pixels a side. Without `marks`, only the geometry is drawn.

    `frame` is the part of the plane to show, and `background` a picture that fills it.
    """
    scene, scale = _scene(sketch, solution, size, marks, frame), _SUPERSAMPLING
    shape = scene.shape[0] * scale, scene.shape[1] * scale
    picture = Image.new("RGB", shape, "white")
    if background is not None:
        picture = (
            Image.fromarray(to_uint8(background)).convert("RGB").resize(shape, Image.Resampling.BILINEAR)
        )
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(TEXT_SIZE * scale)
    for stroke in scene.strokes:
        points = scene.pixels(stroke.points)
        for part in _dashes(points) if stroke.dashed else [points]:
            pen.line(
                (scale * part).ravel().tolist(), stroke.color, round(scale * stroke.width), joint="curve"
            )
    for at, text, color in scene.texts:
        x, y = scale * scene.pixels(at)
        # Pillow's own font has no diameter sign.
        text = text.replace("Ø", "D")
        pen.rectangle(pen.textbbox((x, y), text, font, anchor="mm", stroke_width=2 * scale), "white")
        pen.text((x, y), text, color, font, anchor="mm")
    picture = picture.reduce(scale)
    picture.thumbnail((size, size), Image.Resampling.LANCZOS)
    return np.array(picture)


def write_preview(sketch: Sketch, path: StrPath, solution: "Solution | None" = None) -> None:
    """Write a PNG or SVG picture, coloured by `solution` or else by the sketch's state as it stands."""
    if solution is None and sketch.constraints:
        from shapelift.sketch.solver import diagnose

        solution = diagnose(sketch)
    if Path(path).suffix.lower() == ".svg":
        write_text(path, preview_svg(sketch, solution))
    else:
        write_image(path, preview_image(sketch, solution, size=1200))


def _scene(sketch: Sketch, solution: "Solution | None", size: int, marks: bool, frame: Box | None) -> _Scene:
    marks = marks and len(shown_dimensions(sketch)) <= _MOST_DIMENSIONS
    if frame:
        pixel = max(frame[2] - frame[0], frame[3] - frame[1]) / size
    else:
        roomy = marks and any(each.is_dimension for each in sketch.constraints)
        pixel = sketch.size / max(_ROOM * size if roomy else size - 2 * _MARGIN, 1)
    scene = _Scene(pixel, frame or sketch.bounds)
    free, colors = set(solution.free if solution else ()), {}
    if solution:
        colors = dict.fromkeys((*solution.redundant, *solution.partly_redundant), _REDUNDANT)
        colors |= dict.fromkeys(solution.conflicting, _CONFLICT)
    for primitive in sorted(sketch.primitives, key=lambda each: not each.construction):
        color = _CONSTRUCTION if primitive.construction else _FREE if primitive.id in free else _FIXED
        dashed = primitive.construction and not isinstance(primitive, Point)
        if isinstance(primitive, Text):
            scene.texts.append((np.array(primitive.at), " ".join(primitive.text.split())[:40], color))
        scene.strokes.append(_Stroke(_outline(primitive, pixel), color, 1.0 if dashed else 2.0, dashed))
    corners = [np.reshape(sketch.bounds, (2, 2))]
    # Parameters say what a design is. Its relations are shown only if some are at fault.
    related = sum(not each.is_dimension for each in sketch.constraints)
    relations = related <= _MOST_MARKS and (bool(colors) or not sketch.parameters)
    labelled = set()
    for note in annotate(sketch, pixel, marks=relations) if marks else ():
        if note.crowded and note.constraint not in colors:
            continue
        labelled.add(sketch.constraints[note.constraint].expression)
        color = colors.get(note.constraint, _DIMENSION if note.text else _MARK)
        scene.strokes += [
            _Stroke(np.array(points), color, 0.8 if note.text else 1.4) for points in note.strokes
        ]
        reach = pixel / 2 * np.array(text_box(note.text))
        corners += [np.array([note.at - reach, note.at + reach]), np.array(note.strokes[0])]
        if note.text:
            scene.texts.append((np.array(note.at), note.text, color))
    if not frame:
        others = [
            each for each in sketch.parameters if marks and not each.expression and each.name not in labelled
        ]
        left, bottom = np.concatenate(corners).min(axis=0)
        lines = [f"{each.name} = {each.value:.5g}{'°' * (each.kind == 'angle')}" for each in others]
        for row, line in enumerate(lines[:_MOST_LISTED], 1):
            reach = pixel / 2 * np.array(text_box(line))
            at = np.array([left + reach[0], bottom - pixel * _LINE_HEIGHT * (row + 0.5)])
            scene.texts.append((at, line, _DIMENSION))
            corners.append(np.array([at - reach, at + reach]))
        points = np.concatenate(corners)
        scene.frame = (*(points.min(axis=0) - _MARGIN * pixel), *(points.max(axis=0) + _MARGIN * pixel))
    return scene


def _outline(primitive: Primitive, pixel: float) -> np.ndarray:
    if isinstance(primitive, Line):
        return np.array([primitive.start, primitive.end])
    if isinstance(primitive, Point | Text):
        return primitive.at + 1.5 * pixel * np.array([[1, 0], [0, 1], [-1, 0], [0, -1], [1, 0]])
    if not isinstance(primitive, Arc | Circle):
        return primitive.sample(_CURVE_POINTS)
    return primitive.sample(min(3 + int(primitive.sweep * math.sqrt(primitive.radius / pixel)), 500))


def _dashes(points: np.ndarray) -> np.ndarray:
    """(D, 2, 2) the ends of the dashes along a polyline in pixels."""
    travelled = np.append(0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1)))
    marks = np.linspace(0, travelled[-1], 2 * min(int(travelled[-1] / (2 * _DASH)), 1000) + 2)
    return np.column_stack([np.interp(marks, travelled, axis) for axis in points.T]).reshape(-1, 2, 2)
