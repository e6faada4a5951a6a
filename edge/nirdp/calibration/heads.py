"""Solves the model's last layer for a new unit: many small Bayesian heads, blended.

Each head reads one block of features. Its prior is the source's posterior, and the new unit's
labels move it as far as their evidence warrants. With few labels, choosing one head would overfit.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nirdp.arrays import Floats, Indices, Mask
from nirdp.calibration.calibration import Head
from nirdp.metrics import group_means
from nirdp.model.library import Library

_FOLDS = 6
_NUISANCE_WEIGHTS = ((0, 0), (0.15, 0.35))  # of whole and of cut differences, per source specimen
# (how far the weights may leave the source's posterior, log prior of heads that do so)
_FREEDOMS = ((0.0, 0.0), (5.0, -2.7))
_SLOPE_DEVIATION = 0.05
_NOISE_RATIOS = np.logspace(-2, 2, 17)  # the new unit's error variance over the source's
# Below one, since the two scores come from the same few specimens.
_TEMPER = 0.3


@dataclass(frozen=True, eq=False)
class Scans:
    """The calibration scans, as the heads see them.

    Attributes:
        features: (rows, features), centred as the library's are.
        specimens: (rows,), each scan's specimen.
        labels: (specimens,).
        twins: (specimens,), each one's row in the library, or -1.
        whole, cut: (rows, pieces, features), from `nuisance_features`; zero without a twin.
    """

    features: Floats
    specimens: Indices
    labels: Floats
    twins: Indices
    whole: Floats
    cut: Floats


@dataclass(frozen=True, eq=False)
class Blend:
    """`held_out` (rows,) comes from heads and shares that never saw that specimen's label."""

    head: Head
    held_out: Floats


@dataclass(frozen=True, eq=False)
class _Candidate:
    weights: Floats
    offset: float
    log_evidence: float
    log_prior: float


def solve_head(library: Library, scans: Scans, blocks: Sequence[int]) -> Blend:
    count = len(scans.labels)
    by_label = np.argsort(np.argsort(scans.labels, kind="stable"))
    folds = by_label if count <= _FOLDS + 2 else by_label % _FOLDS
    splits = [folds != fold for fold in range(folds.max() + 1)]

    fits = [_fit(library, scans, blocks, kept) for kept in splits]
    held_out = np.empty((len(fits[0]), len(scans.specimens)))
    for kept, candidates in zip(splits, fits, strict=True):
        rows = ~kept[scans.specimens]
        held_out[:, rows] = [scans.features[rows] @ c.weights + c.offset for c in candidates]
    errors = group_means(np.square(held_out - scans.labels[scans.specimens]).T, scans.specimens)

    blended = np.empty(len(scans.specimens))
    for kept, candidates in zip(splits, fits, strict=True):
        rows = ~kept[scans.specimens]
        blended[rows] = _shares(candidates, errors[kept]) @ held_out[:, rows]

    candidates = _fit(library, scans, blocks, np.ones(count, bool))
    shares = _shares(candidates, errors)
    weights = shares @ [c.weights for c in candidates]
    offset = shares @ [c.offset for c in candidates] - library.feature_mean @ weights
    return Blend(Head(weights.astype(np.float32), float(offset)), blended)


def _shares(candidates: Sequence[_Candidate], errors: Floats) -> Floats:
    """`errors` (specimens, candidates) are held-out squared errors."""
    held_out = -0.5 * len(errors) * np.log(errors.mean(axis=0) + 1e-30)
    score = _TEMPER * (held_out + [c.log_evidence for c in candidates])
    score += [c.log_prior for c in candidates]
    shares: Floats = np.exp(score - score.max())
    return shares / shares.sum()


def _fit(library: Library, scans: Scans, blocks: Sequence[int], kept: Mask) -> list[_Candidate]:
    ends = np.cumsum(blocks)
    return [
        candidate
        for end, size in zip(ends, blocks, strict=True)
        for candidate in _fit_block(library, scans, slice(end - size, end), kept)
    ]


def _fit_block(library: Library, scans: Scans, block: slice, kept: Mask) -> Iterator[_Candidate]:
    # The source saw the archived specimens' labels too, so held-out ones must leave it as well.
    source_labels = library.labels - library.labels.mean()
    gone = scans.twins[~kept & (scans.twins >= 0)]
    leaving = library.features[gone, block].astype(float)
    gram = library.gram[block, block] - leaving.T @ leaving
    cross = library.cross[block] - leaving.T @ source_labels[gone]
    energy = source_labels @ source_labels - source_labels[gone] @ source_labels[gone]
    source_count, identity = len(source_labels) - len(gone), np.eye(len(cross))

    target = _Target(scans, block, kept)
    twins = scans.twins[kept]
    twin_features, paired = library.features[twins, block], twins >= 0
    evidences: list[float] = []
    for whole, cut in _NUISANCE_WEIGHTS if paired.any() or scans.cut.any() else ((0, 0),):
        nuisance = whole * target.spread_of(scans.whole) + cut * target.spread_of(scans.cut)
        covariance = np.linalg.inv(gram + source_count * nuisance + identity)
        weights = covariance @ cross
        variance = max(energy - cross @ weights, 1e-9 * energy) / (source_count - 1)
        leverage = np.vecdot(twin_features @ covariance, twin_features) + 1 / source_count
        misses = (source_labels[twins] - twin_features @ weights) / (1 - np.minimum(leverage, 0.9))
        for index, (freedom, log_prior) in enumerate(_FREEDOMS):
            doubt = variance * (covariance + freedom * identity)
            doubt += _SLOPE_DEVIATION**2 * np.outer(weights, weights)
            moved, evidence = target.update(weights, doubt, variance)
            # Nuisance was learnt from these very scans and would flatter the evidence,
            # so every head is scored by its sibling without nuisance, which comes first.
            evidences.append(evidence)
            spread_out = np.zeros(len(library.cross))
            spread_out[block] = moved
            offset = target.offset(moved, misses * paired, variance)
            yield _Candidate(spread_out, offset, evidences[index], log_prior)


class _Target:
    """The kept specimens' scans in one block of features, centred."""

    def __init__(self, scans: Scans, block: slice, kept: Mask) -> None:
        self._rows, self._block = kept[scans.specimens], block
        specimens = scans.specimens[self._rows]
        self._shares = 1 / np.bincount(scans.specimens)[specimens]
        self._pairs = max(int((scans.twins[kept] >= 0).sum()) - 1, 1)
        self._means = group_means(scans.features[:, block], scans.specimens)[kept]
        self._labels = scans.labels[kept]
        self._count = len(specimens)
        scale = np.sqrt(self._shares * self._count / kept.sum())
        design = (scans.features[self._rows, block] - self._means.mean(axis=0)) * scale[:, None]
        response = (scans.labels[specimens] - self._labels.mean()) * scale
        # A triangular factor has the same likelihood, and no more rows than columns.
        factor = np.linalg.qr(np.column_stack([design, response]), mode="r")
        self._design, self._response = factor[:, :-1], factor[:, -1]

    def spread_of(self, answers: Floats) -> Floats:
        pieces = answers[self._rows, :, self._block] * np.sqrt(self._shares)[:, None, None]
        flat = pieces.reshape(-1, pieces.shape[-1])
        spread: Floats = flat.T @ flat / self._pairs
        return spread

    def update(self, weights: Floats, doubt: Floats, variance: float) -> tuple[Floats, float]:
        """The posterior mean and log evidence, averaged over the unknown noise of the new unit."""
        reach = doubt @ self._design.T
        signal, turn = np.linalg.eigh(self._design @ reach)
        signal = np.maximum(signal, 0)
        misses = turn.T @ (self._response - self._design @ weights)
        noise = variance * _NOISE_RATIOS[:, None]
        log_evidence = -0.5 * (
            (self._count - 1) * np.log(noise[:, 0])
            + (np.log1p(signal / noise) + np.square(misses) / (signal + noise)).sum(axis=1)
            + np.square(np.log(_NOISE_RATIOS))
        )
        belief = np.exp(log_evidence - log_evidence.max())
        pull = misses * (belief @ (1 / (signal + noise))) / belief.sum()
        return weights + reach @ (turn @ pull), float(log_evidence.max() + np.log(belief.sum()))

    def offset(self, weights: Floats, source_misses: Floats, variance: float) -> float:
        """The mean miss, less the part that the source units also make on these specimens.

        That part is the laboratory's error or the specimens' oddity, not the new unit's bias.
        """
        misses = self._labels - self._means @ weights
        own, shared = misses - misses.mean(), source_misses - source_misses.mean()
        share = (own @ shared + 4 * variance * 0.6) / (shared @ shared + 4 * variance)
        return float(misses.mean() - np.clip(share, 0, 1) * source_misses.mean())
