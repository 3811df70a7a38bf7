"""What a remeshing strives for: the weights that trade accuracy against the shapes of triangles.

They were chosen by sweeps over the tuning meshes of `benchmarks.remeshing_real`.
"""

from typing import NamedTuple


class Goals(NamedTuple):
    adaptive: bool = True
    """Off, it is plain MAPS."""

    # Decimation. An aspect is a triangle's squared sides over twice its area.
    curvature_gain: float = 2.0
    """The most that curvature adds to a face's mass, in masses of a flat face."""
    error_weight: float = 2.0
    """Of a removal's quadric error, beside the sizes of its faces."""
    free_aspect: float = 11.0
    """Up to which a triangle costs nothing."""
    needle_aspect: float = 20.0
    """At which it costs `needle_price`."""
    needle_price: float = 0.05
    """In squared masses of a base face, of which a last removal costs about a half."""

    # Fitting.
    sweeps: int = 2
    """In which every vertex moves."""
    least_shape: float = 0.095
    """Two over the aspect that no move may take a face past."""
    worsening: float = 0.5
    """How much of its shape a face that is already past that must keep."""
    settled: float = 0.02
    """Gaps, in tolerances, that a move could only spoil."""
    spacing: float = 0.06
    """The weight of even spacing, beside that of the surface's planes."""
    attraction: float = 1.5
    """How much harder a face draws its corners for each tolerance of its gap."""

    # Where the base is free to grow, it does until at most this share of the faces has a smaller angle.
    least_degrees: float = 5.0
    most_thin: float = 0.04
    insistent: bool = False
    """Whether even a base that was asked for, and holds the shape, grows for that."""


ACCURATE = Goals()
EVEN = Goals(
    curvature_gain=0.0,
    error_weight=0.15,
    free_aspect=5.0,
    needle_aspect=9.0,
    needle_price=0.01,
    sweeps=5,
    least_shape=0.33,
    worsening=0.9,
    settled=0.0,
    spacing=1.0,
    attraction=0.0,
    least_degrees=20.0,
    most_thin=0.07,
    insistent=True,
)
MAPS = Goals(adaptive=False)
