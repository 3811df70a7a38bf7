"""Real pages with labelled flat views: drawn by hand, and printed."""

import json
from dataclasses import dataclass
from pathlib import Path

from corpora.layout import unpacked
from shapelift.sketch import Circle, Line
from shapelift.sketch.document.units import MILLIMETRES
from shapelift.sketch.geometry.primitives import Primitive, arc_through


@dataclass(frozen=True)
class LabelledView:
    box: tuple[int, int, int, int]
    """Pixels, with y down."""
    primitives: list[Primitive]
    """Pixels from the picture's bottom left, with y up, as `trace` gives them."""
    sizes: list[float]
    extent: tuple[float, float] | None
    """Width and height in millimetres, if the sizes fix them."""


@dataclass(frozen=True)
class LabelledPage:
    path: Path
    kind: str
    """hand or print."""
    height: int
    views: list[LabelledView]

    @property
    def held_out(self) -> bool:
        """Every third page, from the second, was not looked at while the tracer was made."""
        return int(self.path.stem[-2:]) % 3 == 1


def real_pages() -> list[LabelledPage]:
    folder = unpacked("sketch/real_drawings") / "real_drawings"
    return [
        LabelledPage(
            folder / name,
            page["kind"],
            page["size"][1],
            [_view(each, page["size"][1]) for each in page["views"]],
        )
        for name, page in json.loads((folder / "truth.json").read_text()).items()
    ]


def _view(entry: dict, height: int) -> LabelledView:
    def primitive(id: str, shape: dict) -> Primitive:
        at = {name: (value[0], height - value[1]) for name, value in shape.items() if isinstance(value, list)}
        if shape["type"] == "circle":
            return Circle(id, at["center"], shape["radius"])
        arc = arc_through(id, at["start"], at["mid"], at["end"]) if shape["type"] == "arc" else None
        return arc or Line(id, at["start"], at["end"])

    unit, extent = MILLIMETRES[entry["units"] or "mm"], entry["extent"]
    primitives = [primitive(f"p{number}", each) for number, each in enumerate(entry["primitives"])]
    return LabelledView(
        tuple(entry["box"]), primitives, entry["sizes"], extent and (unit * extent[0], unit * extent[1])
    )
