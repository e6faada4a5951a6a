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
# How hard a head must ignore what differs between two units' scans of one specimen.
_NUISANCE_WEIGHTS = (0.0, 0.3)
# (how far the weights may leave the source's posterior, log prior of heads that do so)
_FREEDOMS = ((0.0, 0.0), (0.3, -1.5), (5.0, -2.7))
_SLOPE_DEVIATION = 0.05
_SHARED = 0.6  # of a specimen's miss on the source units, expected again on the new one
_NOISE_RATIOS = np.logspace(-2, 2, 17)  # the new unit's error variance over the source's
# Below one, since the two scores come from the same few specimens.
_TEMPER = 0.2


@dataclass(frozen=True, eq=False)
class Scans:
    """The calibration scans, as the heads see them.

    Attributes:
        features: (rows, features), centred as the library's are.
        specimens: (rows,), each scan's specimen.
        labels: (specimens,).
        twins: (specimens,), each one's row in the library, or -1.
        narrow: The labels span little of the range. A constant then fits them best, and heads
            that are free to leave the source would learn just that.
    """

    features: Floats
    specimens: Indices
    labels: Floats
    twins: Indices
    narrow: bool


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
    shares /= shares.sum()
    return shares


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

    target = _Target(scans, block, kept, library.labels)
    twins = scans.twins[kept]
    twin_features, paired = library.features[twins, block], twins >= 0
    nuisance = source_count * target.nuisance(twin_features, paired)
    evidences: list[float] = []
    # Every fold must offer the same heads, so the choice goes by all specimens.
    for nuisance_weight in _NUISANCE_WEIGHTS if (scans.twins >= 0).sum() > 1 else (0,):
        covariance = np.linalg.inv(gram + nuisance_weight * nuisance + identity)
        weights = covariance @ cross
        variance = max(energy - cross @ weights, 1e-9 * energy) / (source_count - 1)
        leverage = np.vecdot(twin_features @ covariance, twin_features) + 1 / source_count
        misses = (source_labels[twins] - twin_features @ weights) / (1 - np.minimum(leverage, 0.9))
        for index, (freedom, log_prior) in enumerate(_FREEDOMS[:1] if scans.narrow else _FREEDOMS):
            doubt = variance * (covariance + freedom * identity)
            doubt += _SLOPE_DEVIATION**2 * np.outer(weights, weights)
            moved, evidence = target.update(weights, doubt, variance)
            # Nuisance was learnt from these very scans and would flatter the evidence,
            # so every head is scored by its sibling without nuisance, which comes first.
            evidences.append(evidence)
            spread_out = np.zeros(len(library.cross))
            spread_out[block] = moved
            offset = target.offset(moved, misses, paired, variance)
            yield _Candidate(spread_out, offset, evidences[index], log_prior)


class _Target:
    """The kept specimens' scans in one block of features, centred."""

    def __init__(self, scans: Scans, block: slice, kept: Mask, source_labels: Floats) -> None:
        self._source_labels = source_labels
        rows = kept[scans.specimens]
        self._features = scans.features[rows, block]
        self._specimens = np.unique(scans.specimens[rows], return_inverse=True)[1]
        self._means, self._labels = group_means(self._features, self._specimens), scans.labels[kept]
        # Each specimen weighs the same, however many scans it has.
        self._shares = 1 / np.bincount(self._specimens)[self._specimens]
        self._count = len(self._specimens)
        scale = np.sqrt(self._shares * self._count / kept.sum())
        design = (self._features - self._means.mean(axis=0)) * scale[:, None]
        response = (self._labels[self._specimens] - self._labels.mean()) * scale
        # A triangular factor has the same likelihood, and no more rows than columns.
        factor = np.asarray(np.linalg.qr(np.column_stack([design, response]), mode="r"))
        self._design, self._response = factor[:, :-1], factor[:, -1]

    def nuisance(self, twin_features: Floats, paired: Mask) -> Floats:
        """The covariance of a scan's difference from its specimen's source features."""
        rows, pairs = paired[self._specimens], int(paired.sum())
        differences = (self._features - twin_features[self._specimens])[rows]
        differences -= self._shares[rows] @ differences / max(pairs, 1)
        covariance: Floats = (differences.T * self._shares[rows]) @ differences / max(pairs - 1, 1)
        return covariance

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

    def offset(
        self, weights: Floats, source_misses: Floats, paired: Mask, variance: float
    ) -> float:
        """The mean miss, less the parts of it that are not the new unit's bias.

        Any regression reads high labels too low and low ones too high. And what the source units
        also miss on a specimen is the laboratory's error or the specimen's oddity.
        """
        misses = self._labels - self._means @ weights
        above = (self._labels - self._source_labels.mean()) / self._source_labels.var()
        misses -= above * min(misses.var(), 0.5 * self._source_labels.var())
        oddity = (source_misses - above * variance) * paired
        own, shared = misses - misses.mean(), oddity - oddity.mean()
        share = (own @ shared + 4 * variance * _SHARED) / (shared @ shared + 4 * variance)
        return float(misses.mean() - np.clip(share, 0, 1) * oddity.mean())
