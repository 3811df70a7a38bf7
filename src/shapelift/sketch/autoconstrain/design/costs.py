"""The prior on what designers type, as description lengths in rough digits.

A size's score is its cost here, plus the digits of its value, plus `SHARE` times its share of the overall
size, less `REUSE` for each further freedom that the same number would take up. The lowest score goes first.
The order was set by drafting habit, and adjusted on the tuning families of `corpora/`.
"""

SHARE = 2.0
"""Short sizes are typed, and long ones are what is left over."""
REUSE, MOST_REUSES = 2.0, 2
LONGEST_REUSED = 0.4
"""Of the overall size. Longer sizes agree by chance as often as by design."""

REPEAT = 0.15
"""Less for each doubling of the places that have it."""
FRAGILE = 8.0
"""How much earlier a size goes that could not take up a change of the others."""
STUBBY = 1.0
"""Added to a thickness that is more than its length."""

SMALL_MM, FINER = 12.0, 0.4
"""A size below the first is typed with decimals more readily, so those count for the second less."""

ASKED = -20.0
"""Drawn or written on the drawing."""
OVERALL = -10.0
DIAMETER = -6.0
RADIUS = STOCK = SLOT_WIDTH = -4.0
CENTER_DISTANCE = BOLT_CIRCLE = -3.0
CHAMFER = -2.0
CUTOUT = -0.8
RISE = -0.6
"""From the far edge to the centre of a round end."""
PITCH = -0.9
THICKNESS = 0.3
"""Between two sides of one figure that face each other, through material or across a notch."""
NOTCH = 0.6
"""From the edge to the floor of a notch, whatever its sides do."""
ANGLE = 0.4
SPAN = 0.7
"""Between two features that mirror each other."""
WIDE_SPAN, NARROW_MARGIN = 0.5, 0.16
"""Added to a span that leaves less than this share to the edge, from where it was more likely measured."""
MIDDLE = 0.5
"""From an edge to the middle of a notch or a tab."""
STEP = 0.8
"""The length of a straight side."""
INSET = 1.0
"""From an edge to the centre of a feature."""
WALL = 1.5
"""From an edge to that of a feature."""
GAP = 1.3
"""From a feature to the next like it."""
LEVEL = 1.6
"""From the bounding box to a side, and the run and rise of a slanted one."""
CORNER = 2.2
SATELLITE = 3.0
"""Added for placing a group by one of its screws, and not by its bore."""
BESIDE_BORE = 0.7
"""Less for the span of screws that are nearer to their bore than to the edge."""
TAPERED = 0.3
"""The top and the base of a trapezoid, or of a tooth."""
FAR_SIDE = 0.1
"""Added for measuring from the right or the top."""
SECOND_CHOICE = 0.3
