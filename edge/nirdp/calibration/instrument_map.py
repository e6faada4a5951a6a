"""Makes a new unit's spectra look as a source unit would have seen them."""

from dataclasses import dataclass

import numpy as np

from nirdp.arrays import Floats
from nirdp.spectra.shapes import cosines, windows

_KNOTS = 4
# Prior standard deviations of gain, shift and blur: (over the whole axis, at each knot).
_PRIORS = ((0.5, 0.01), (0.5, 0.04), (0.3, 0.03))


@dataclass(frozen=True, eq=False)
class InstrumentMap:
    """Each point becomes an offset (points,) plus `taps` (3, points) times itself and the
    neighbours `reach` points below and above it."""

    taps: Floats
    offset: Floats
    reach: int

    def apply(self, spectra: Floats) -> Floats:
        below, own, above = self.taps
        mapped: Floats = spectra * own + self.offset
        mapped[:, self.reach :] += spectra[:, : -self.reach] * below[self.reach :]
        mapped[:, : -self.reach] += spectra[:, self.reach :] * above[: -self.reach]
        return mapped


def fit_instrument_map(seen: Floats, expected: Floats, doubt: Floats) -> InstrumentMap:
    """Fit a slowly varying gain, wavelength shift and blur to the band shapes of two mean spectra.

    Means are used because single pairs differ by scatter, which drags a fitted gain towards zero.

    Args:
        seen: (points,), the calibration specimens' mean on the new unit.
        expected: (points,), their mean on the source units.
        doubt: (directions, points), whose Gram matrix is the covariance of `expected`.
    """
    points = len(seen)
    reach = -(-points // 256)
    knots, waves = windows(points, _KNOTS), cosines(points)
    # Gain, shift and blur as three taps each; the ends have no neighbour, and get gain alone.
    effects = np.array([[0, 1, 0], [-0.5, 0, 0.5], [1, -2, 1]])[:, :, None] * np.ones(points)
    effects[1:, :, :reach] = effects[1:, :, -reach:] = 0

    shape = (seen - seen.mean())[None]
    changes = [InstrumentMap(taps, np.zeros(points), reach).apply(shape).T for taps in effects]
    design = waves.T @ np.hstack([change * knots for change in changes])
    amounts = _regress(design, (expected - seen) @ waves, doubt @ waves)

    taps = np.einsum("etp,ep->tp", effects, amounts.reshape(3, _KNOTS) @ knots.T)
    taps[1] += 1
    offset = expected - InstrumentMap(taps, np.zeros(points), reach).apply(seen[None])[0]
    return InstrumentMap(taps.astype(np.float32), offset.astype(np.float32), reach)


def _regress(design: Floats, difference: Floats, doubt: Floats) -> Floats:
    """Bayesian regression by frequency, each weighed by what the fit leaves over around it."""
    whole, local = np.square(_PRIORS).T
    prior = np.kron(np.diag(whole), np.ones((_KNOTS, _KNOTS))) + np.diag(local.repeat(_KNOTS))
    octave = np.log(np.arange(len(difference)) + 2.0)
    nearby = np.exp(-0.5 * np.square((octave[:, None] - octave) / 0.2))
    nearby /= nearby.sum(axis=1, keepdims=True)

    # The doubt's directions are further unknowns, with a unit prior.
    unknowns = np.hstack([design @ np.linalg.cholesky(prior), doubt.T])
    left = difference
    for _ in range(4):
        power = np.square(left) + 1e-14
        # 3.5 turns the geometric mean of squared normal deviates into their variance.
        variance = 3.5 * np.exp(nearby @ np.log(power))
        variance[:3] = np.maximum(variance[:3], power[:3])  # a baseline says nothing of the optics
        weighted = unknowns.T / variance
        solved = np.linalg.solve(weighted @ unknowns + np.eye(len(weighted)), weighted @ difference)
        amounts: Floats = np.linalg.cholesky(prior) @ solved[: len(prior)]
        left = difference - design @ amounts
    return amounts
