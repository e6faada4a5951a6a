"""Why a spectrum was refused, in words that lead to a remedy."""

import numpy as np

from nirdp.arrays import Floats
from nirdp.model.screen import Screen

_AGAIN = "Scan another spot; if it recurs, take a new dark and white."


def diagnose(spectrum: Floats, screen: Screen, wavelengths_nm: Floats, excess: float) -> str:
    """`excess` is the spectrum's distance as a multiple of the limit."""
    spectrum, usual = spectrum.astype(float), screen.centre.astype(float)
    roughness = np.diff(spectrum, 2).std()
    if spectrum.std() < 0.1 * usual.std():
        return (
            "The spectrum is flat, as from the white tile, bare metal or a saturated detector. "
            "Put the specimen under the probe."
        )
    if roughness > spectrum.std():
        return "The spectrum is noise. Check the lamp, the fibre and the references."
    likeness = _likeness(spectrum, usual)
    if _likeness(spectrum[::-1], usual) > max(likeness, 0.9):
        return "The spectrum runs backwards. Check that its values are in the axis's order."
    if likeness < -0.7:
        return (
            "The spectrum is upside down, as reflectance or counts are. "
            "Give absorbance, or name its unit with --units."
        )
    if shift := _shift(spectrum, usual):
        step = (wavelengths_nm[-1] - wavelengths_nm[0]) / (len(usual) - 1)
        return (
            f"The bands lie about {abs(shift) * step:.0f} nm from their place. "
            "Check the wavelength axis, or calibrate this unit."
        )
    if likeness < 0.9:
        return "This is not the material that the model knows. Check what is under the probe."
    return (
        f"The spectrum is unlike the model's, at {excess:.1f} times the limit: a wet, oily or dirty "
        f"surface, a lifted probe, another material or an uncalibrated unit. {_AGAIN}"
    )


def _likeness(first: Floats, second: Floats) -> float:
    first, second = first - first.mean(), second - second.mean()
    return float(first @ second / (np.sqrt((first @ first) * (second @ second)) + 1e-30))


def _shift(spectrum: Floats, usual: Floats) -> int:
    """By how many points the bands are moved, if moving them back restores the usual shape."""
    reach = len(usual) // 12
    gap = 1 + len(usual) // 128
    slopes, expected = spectrum[gap:] - spectrum[:-gap], usual[gap:] - usual[:-gap]
    expected = expected[reach : len(expected) - reach]
    moved = np.lib.stride_tricks.sliding_window_view(slopes, len(expected))
    best = int(np.argmax(moved @ (expected - expected.mean()) / (moved.std(axis=1) + 1e-30)))
    misfit, unmoved = (1 - _likeness(moved[lag], expected) for lag in (best, reach))
    return best - reach if misfit < min(0.2, 0.7 * unmoved) else 0
