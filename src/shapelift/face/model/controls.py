"""The names of expression controls (blend shapes): ARKit's 52, and other spellings of their sides."""

import re
from collections.abc import Collection

from shapelift.core.errors import ShapeliftError

_EYE = "Blink LookDown LookIn LookOut LookUp Squint Wide"
_OTHERS = """jawForward jawRight jawLeft jawOpen mouthClose mouthFunnel mouthPucker mouthRight mouthLeft
    mouthSmileLeft mouthSmileRight mouthFrownLeft mouthFrownRight mouthDimpleLeft mouthDimpleRight
    mouthStretchLeft mouthStretchRight mouthRollLower mouthRollUpper mouthShrugLower mouthShrugUpper
    mouthPressLeft mouthPressRight mouthLowerDownLeft mouthLowerDownRight mouthUpperUpLeft mouthUpperUpRight
    browDownLeft browDownRight browInnerUp browOuterUpLeft browOuterUpRight
    cheekPuff cheekSquintLeft cheekSquintRight noseSneerLeft noseSneerRight tongueOut"""

SIDES = {"Left": 1, "Right": -1}
"""The person's own sides, with the sign of x on each."""

ARKIT = (*(f"eye{action}{side}" for side in SIDES for action in _EYE.split()), *_OTHERS.split())
"""ARKit's names, in the order of Live Link Face's columns."""

CONTROL_GROUPS = {
    title: tuple(name for name in ARKIT if re.match(pattern, name))
    for title, pattern in {
        "Eyes": "eye(?!Look)",
        "Gaze": "eyeLook",
        "Brows": "brow",
        "Jaw": "jaw",
        "Mouth": "mouth",
        "Cheeks and nose": "cheek|nose",
        "Tongue": "tongue",
    }.items()
}
"""The same names by the part of the face that they move."""


def arkit_name(name: str) -> str:
    """ARKit's name for a control whose side is written `_L` or `_R`, as in ICT-FaceKit; others stay."""
    stem, _, side = name.partition("_")
    spelled = stem + {"L": "Left", "R": "Right"}.get(side.upper(), side)
    return next((each for each in ARKIT if each.casefold() in (spelled.casefold(), stem.casefold())), name)


def controls_named(name: str, known: Collection[str]) -> list[str]:
    """Those of the `known` controls that `name` means: in any letter case, and without a side, both."""
    wanted = name.strip().casefold()
    for spelling in (str, arkit_name):
        meant = {spelling(wanted).casefold() + side for side in ("", "left", "right", "_l", "_r")}
        if found := [each for each in known if spelling(each).casefold() in meant]:
            return found
    raise ShapeliftError(f"the model has no control '{name}'. It has: {', '.join(known) or 'none'}.")
