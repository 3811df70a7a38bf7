"""Phrases for notes and errors."""

from collections.abc import Mapping, Sequence

from shapelift.core import text
from shapelift.sketch.geometry.primitives import XY


def listed(items: Sequence[str], most: int = 6) -> str:
    """ "a, b and c", cut short after `most` items."""
    shown = list(items) if len(items) <= most else [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def tally(counts: Mapping[str, int]) -> str:
    """ "3 lines and 1 arc", the commonest first. "(s)" marks a plural ending that is not at the end."""
    ranked = sorted(((count, noun) for noun, count in counts.items() if count), key=lambda pair: -pair[0])
    forms = ((count, noun if "(s)" in noun else f"{noun}(s)") for count, noun in ranked)
    return listed(
        [text.counted(n, noun.replace("(s)", ""), noun.replace("(s)", "s")) for n, noun in forms], 8
    )


def place(point: XY) -> str:
    return "({:.6g}, {:.6g})".format(*(round(number, 9) + 0.0 for number in point))
