"""From counts to absorbance. Pure functions, so stored readings can be recomputed."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nirdp_drivers.spectrometer import Exposure, Floats, Identity, Mask

NEIGHBOURHOOD = 9  # pixels; its median ignores up to four bad ones
OUTLIER_SIGMAS = 8
NOISY_RATIO = 5
DEAD_SHARE = 0.5
FLOOR_COUNTS = 0.5  # keeps the logarithm finite where no light came back
_SIGMAS_PER_MAD = 1.4826


def bad_pixels(dark: Exposure) -> Mask:
    """The pixels that are hot, cold, noisy or saturated in the unit's own dark."""
    departure = np.abs(dark.counts - _local_median(dark.counts))
    spread = max(_SIGMAS_PER_MAD * float(np.median(departure)), 1.0)
    noisy = dark.noise > NOISY_RATIO * max(float(np.median(dark.noise)), 1.0)
    return (departure > OUTLIER_SIGMAS * spread) | noisy | dark.saturated


def linear_signal(identity: Identity, exposure: Exposure, dark: Exposure) -> Floats:
    """Dark-subtracted counts, corrected for the detector's nonlinearity. (pixels,)"""
    signal = exposure.counts - dark.counts
    if not identity.nonlinearity_coefficients:
        return signal
    return signal / np.polyval(identity.nonlinearity_coefficients[::-1], signal)


def absorbance(identity: Identity, sample: Exposure, dark: Exposure, white: Exposure) -> Floats:
    """log10(white / sample), interpolated over bad pixels. (pixels,), always finite.

    It does not judge its input: the caller refuses a saturated sample or a weak white.
    """
    lit = np.maximum(linear_signal(identity, white, dark), FLOOR_COUNTS)
    returned = np.maximum(linear_signal(identity, sample, dark), FLOOR_COUNTS)
    values: Floats = np.log10(lit / returned)
    # A pixel that is blind looks healthy in a dark; only the white shows it.
    bad = bad_pixels(dark) | (lit < DEAD_SHARE * _local_median(lit))
    if not bad.all():
        values[bad] = np.interp(np.flatnonzero(bad), np.flatnonzero(~bad), values[~bad])
    return values


def _local_median(values: Floats) -> Floats:
    half = NEIGHBOURHOOD // 2
    windows = sliding_window_view(np.pad(values, half, mode="reflect"), NEIGHBOURHOOD)
    return np.sort(windows, axis=1)[:, half]
