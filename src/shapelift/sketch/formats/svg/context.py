"""What an element takes over from those that it lies in."""

import math
from dataclasses import dataclass, field, replace

from shapelift.sketch.formats.svg.styles import INHERITED, QUANTITY, UNIT_MM, Affine, Style

CAP_HEIGHT = 0.72
"""As a share of the font size: that of Arial and Helvetica, and within 3% of most others."""
_ALONG_X, _ALONG_Y = (
    ("x", "cx", "x1", "x2", "rx", "dx", "width"),
    ("y", "cy", "y1", "y2", "ry", "dy", "height"),
)


@dataclass(frozen=True)
class Context:
    matrix: Affine
    """From user units to the sketch."""
    viewport: complex
    """The width and height that percentages refer to."""
    pixel_mm: float
    style: Style = field(default_factory=dict)
    font_size: float = 16.0
    layer: str | None = None
    page: complex = 0j
    root_font_size: float = 16.0

    def entering(self, declared: Style) -> "Context":
        """With an element's own style."""
        inherited = {name: value for name, value in self.style.items() if name in INHERITED}
        style = inherited | {name: value for name, value in declared.items() if value != "inherit"}
        size = style.get("font-size") or " ".join(
            word for word in style.get("font", "").split() if (found := QUANTITY.match(word)) and found[2]
        )
        return replace(self, style=style, font_size=self.resolved(size, self.font_size, self.font_size))

    def length(self, name: str, default: float = 0.0) -> float:
        """An attribute in user units."""
        width, height = self.viewport.real, self.viewport.imag
        whole = (
            width if name in _ALONG_X else height if name in _ALONG_Y else abs(self.viewport) / math.sqrt(2)
        )
        return self.resolved(self.style.get(name, ""), whole, default)

    def point(self, x: str, y: str) -> complex:
        return complex(self.length(x), self.length(y))

    def resolved(self, text: str, whole: float, default: float = 0.0) -> float:
        """A length, of which `whole` is 100%."""
        if not (found := QUANTITY.match(text.strip())):
            return default
        if not (unit := found[2].lower()):
            return float(found[1])
        relative = {
            "%": whole / 100,
            "em": self.font_size,
            "ex": self.font_size / 2,
            "ch": self.font_size / 2,
        }
        width, height = self.page.real / 100, self.page.imag / 100
        relative |= {"rem": self.root_font_size, "vw": width, "vh": height}
        relative |= {"vmin": min(width, height), "vmax": max(width, height)}
        return float(found[1]) * (
            UNIT_MM[unit] / self.pixel_mm if unit in UNIT_MM else relative.get(unit, 1.0)
        )
