"""What still differs between two units' scans of one specimen, which a head should ignore."""

import numpy as np

from nirdp.arrays import Floats
from nirdp.model.model import FEATURES, Model
from nirdp.spectra.shapes import baselines, windows

_WINDOWS = 12
_STEP = 0.3  # small enough for the features to answer in proportion


def nuisance_features(model: Model, differences: Floats, mean: Floats) -> tuple[Floats, Floats]:
    """How the features answer to each difference (rows, points), whole and in pieces.

    A few differences span few directions. Cut along the axis, they also stand for unseen ones
    that mix the same local faults in other proportions.

    Returns:
        (rows, 1, features) and (rows, pieces, features).
    """
    rows, points = differences.shape
    scatter = baselines(points, 1, mean)
    broad = differences @ scatter @ scatter.T  # stays whole: its pieces would look like bands
    fine = differences - broad
    # The slopes are cut, not the values, so that the cuts make no edges.
    slopes = np.diff(fine, axis=1, prepend=fine[:, :1]).astype(np.float32)
    cuts = np.sqrt(windows(points, _WINDOWS).T, dtype=np.float32)
    (rest,) = model.run([FEATURES], mean[None])

    def answer(changes: Floats) -> Floats:
        (features,) = model.run([FEATURES], mean + _STEP * changes)
        answered: Floats = (features - rest) / _STEP
        return answered

    pieces = [answer(broad)]
    for cut in cuts:
        piece = np.cumsum(slopes * cut, axis=1)
        pieces.append(answer(piece - piece @ scatter @ scatter.T))
    return answer(differences).reshape(rows, 1, -1), np.stack(pieces, axis=1)
