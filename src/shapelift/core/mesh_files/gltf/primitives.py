"""The kinds of glTF primitive that have faces."""

from typing import Any

TRIANGLES, STRIP, FAN = 4, 5, 6


def is_surface(primitive: dict[str, Any]) -> bool:
    """Whether it is drawn, and not as points or lines."""
    return primitive.get("mode", TRIANGLES) >= TRIANGLES and "POSITION" in primitive["attributes"]
