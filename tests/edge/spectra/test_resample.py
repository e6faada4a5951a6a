import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nirdp.spectra.resample import covers, resample

GRID = np.linspace(1000, 2000, 201)


def band(nm):
    return 0.3 + 2e-4 * nm + np.exp(-np.square((nm - 1450) / 60))


@given(st.integers(120, 3000), st.floats(0, 40), st.floats(0, 40), st.booleans())
def test_a_band_keeps_its_shape_on_any_axis(points, below, above, in_wavenumbers):
    ends = np.array([1000 - below, 2000 + above])
    axis = 1e7 / np.linspace(*1e7 / ends, points) if in_wavenumbers else np.linspace(*ends, points)
    assert covers(axis, GRID)
    assert resample(band(axis)[None], axis, GRID)[0] == pytest.approx(band(GRID), abs=1e-3)


def test_ripple_finer_than_the_grid_does_not_alias():
    axis = np.arange(900, 2100, 0.25)
    ripple = np.cos(2 * np.pi * axis / 5.1)
    assert np.abs(np.interp(GRID, axis, ripple)).max() > 0.9
    assert np.abs(resample(ripple[None], axis, GRID)).max() < 0.01


def test_the_grid_s_own_points_pass_unchanged():
    axis = np.arange(950, 2050, 5.0)
    values = np.random.default_rng(0).random((2, len(axis)), np.float32)
    assert np.array_equal(resample(values, axis, GRID), values[:, 10:211])


@pytest.mark.parametrize(
    "axis",
    [
        np.arange(1010, 2100, 2.0),
        np.arange(900, 1990, 2.0),
        np.r_[np.arange(900, 1400, 2.0), np.arange(1460, 2100, 2.0)],
        np.array([900, 1500, 2100.0]),
        np.array([1500.0]),
    ],
)
def test_an_axis_that_is_short_or_has_a_hole_does_not_cover(axis):
    assert not covers(axis, GRID)
