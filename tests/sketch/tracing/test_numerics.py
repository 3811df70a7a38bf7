import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from shapelift.sketch.geometry.polylines import fit_circle, fit_line, resampled, smoothed
from shapelift.sketch.synthetic.pen import matern
from shapelift.sketch.tracing.fit.intent import Relation
from shapelift.sketch.tracing.fit.junctions import joined
from shapelift.sketch.tracing.fit.refinement import refined
from shapelift.sketch.tracing.fit.segmentation import Piece
from shapelift.sketch.tracing.page.filters import closed, dilated
from shapelift.sketch.tracing.page.sheet import box_corners, homography, projected, true_size


@given(st.integers(0, 1000), st.integers(0, 6))
def test_window_filters_agree_with_scipy(seed, radius):
    values = np.random.default_rng(seed).integers(0, 256, (40, 33), np.uint8)
    side, inner = 2 * radius + 1, (slice(12, -12),) * 2
    assert (dilated(values, radius) == ndimage.maximum_filter(values, side, mode="nearest")).all()
    assert (closed(values, radius)[inner] == ndimage.grey_closing(values, side)[inner]).all()


@given(st.complex_numbers(max_magnitude=1e3), st.floats(1, 500), st.floats(0.5, 6), st.floats(-3, 3))
def test_exact_curves_are_recovered(center, radius, sweep, angle):
    arc = center + radius * np.exp(1j * np.linspace(angle, angle + sweep, 20))
    assert fit_circle(arc) == pytest.approx((center, radius, 0), abs=1e-4 * radius)
    _, direction, misfit = fit_line(center + np.exp(1j * angle) * np.linspace(0, radius, 9))
    assert (direction, misfit) == pytest.approx((np.exp(1j * angle), 0), abs=1e-6)


def test_a_tilted_sheet_has_its_true_proportions():
    flat = (box_corners(3 + 2j) - (1.5 + 1j)) * np.exp(0.6j)
    seen = (flat.real + 1j * flat.imag * np.cos(0.6)) * 1100 / (5 + flat.imag * np.sin(0.6)) * np.exp(-0.6j)
    size = true_size(seen + 500 + 400j, 1000 + 800j, None)
    assert size.real / size.imag == pytest.approx(1.5)
    assert projected(homography(flat, seen), flat) == pytest.approx(seen)


def test_a_rounded_corner_is_sharpened_and_a_relation_far_from_the_ink_is_given_up():
    ink = smoothed(resampled(np.array([0, 200, 300 + 100j]), 1), 3)
    figure = joined([Piece("line", ink[:201]), Piece("line", ink[200:])], 8, 300)
    sketch = refined(figure, [Relation("horizontal", (0,)), Relation("horizontal", (1,))], 8, 300)
    assert sketch["l1"].end == pytest.approx((200, 0), abs=0.2)
    assert [each.refs for each in sketch.constraints if each.type == "horizontal"] == [("l1",)]


def test_wobble_has_the_matern_covariance():
    values = matern(np.random.default_rng(0), 400_000, 20)
    assert values.var() == pytest.approx(1, abs=0.05)
    assert np.mean(values[20:] * values[:-20]) == pytest.approx((1 + 3**0.5) * np.exp(-(3**0.5)), abs=0.04)
