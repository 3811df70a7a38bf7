import numpy as np
from scipy import ndimage

from shapelift.face.building.flow import optical_flow


def test_finds_a_shift_of_several_pixels_and_carries_it_over_a_hole():
    source = 30 * ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(96, 96, 2)), (3, 3, 0))
    target, trust = ndimage.shift(source, (-2.5, 4, 0), mode="nearest"), np.ones((96, 96))
    target[44:52, 44:52], trust[44:52, 44:52] = 99, 0
    flow = optical_flow(source, target, trust, stiffness=0.001)
    assert np.abs(flow[20:-20, 20:-20] - (4, -2.5)).mean() < 0.2
    assert np.abs(flow[48, 48] - (4, -2.5)).max() < 1


def test_blank_maps_have_no_flow():
    blank = np.ones((32, 32, 1))
    assert np.abs(optical_flow(blank, 2 * blank, np.ones((32, 32)), stiffness=0.01)).max() < 1e-3
