import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nirdp_drivers.absorbance import absorbance, bad_pixels
from nirdp_drivers.spectrometer import Exposure, Identity

PIXELS = 128
OFFSET = np.full(PIXELS, 3000.0)
WHITE = 40_000 * (0.3 + 0.7 * np.hanning(PIXELS))
TRUTH = np.linspace(0.2, 0.9, PIXELS)


def exposure(counts, noise=10.0, saturated=False):
    everywhere = np.ones(PIXELS)
    return Exposure(counts * everywhere, noise * everywhere, saturated * everywhere > 0, None)


def identity(*nonlinearity):
    return Identity("NQ1", "NIRQUEST512", tuple(range(PIXELS)), nonlinearity, 65535, False)


@given(st.floats(0, 0.1), st.floats(0, 10_000))
def test_nonlinearity_is_undone_on_dark_subtracted_counts(sag, offset):
    slope = -sag / 65535

    def detected(linear):  # solves linear = x / (1 + slope * x)
        return exposure(offset + linear / (1 - slope * linear))

    sample, dark, white = detected(WHITE * 10**-TRUTH), exposure(offset), detected(WHITE)
    assert absorbance(identity(1, slope), sample, dark, white) == pytest.approx(TRUTH)


@pytest.mark.parametrize("pixels", [[0], [40], [40, 41, 42], [PIXELS - 1]])
@pytest.mark.parametrize("defect", ["hot", "cold", "noisy", "saturated", "blind"])
def test_a_bad_pixel_is_bridged(defect, pixels):
    bad = np.isin(np.arange(PIXELS), pixels)
    level = OFFSET + bad * {"hot": 4000, "cold": -2000}.get(defect, 0)
    dark = exposure(level, 10 + 90 * bad * (defect == "noisy"), bad * (defect == "saturated"))
    white = exposure(level + WHITE * (1 - bad * (defect == "blind")))
    sample = exposure(level + WHITE * 10**-TRUTH + 3000 * bad)
    assert (bad_pixels(dark) == bad * (defect != "blind")).all()
    assert absorbance(identity(), sample, dark, white) == pytest.approx(TRUTH, abs=0.006)


@given(st.integers(0, 1000))
def test_a_healthy_dark_with_a_slope_and_odd_even_pattern_has_no_bad_pixels(seed):
    rng = np.random.default_rng(seed)
    pattern = OFFSET + np.linspace(0, 300, PIXELS) + 40 * (np.arange(PIXELS) % 2)
    scans = pattern + rng.normal(0, 15, PIXELS) + rng.normal(0, 12, (12, PIXELS))
    assert not bad_pixels(exposure(scans.mean(axis=0), scans.std(axis=0))).any()


@given(st.floats(0, 65535), st.floats(0, 65535), st.floats(0, 65535), st.booleans())
def test_any_counts_give_finite_absorbance(sample, dark, white, saturated):
    exposures = exposure(sample), exposure(dark, saturated=saturated), exposure(white)
    assert np.isfinite(absorbance(identity(1, -3e-7), *exposures)).all()
