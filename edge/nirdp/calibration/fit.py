"""Calibrates a unit from a user's spectra, and judges whether the result can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from nirdp.arrays import Floats
from nirdp.calibration.calibration import Calibration
from nirdp.calibration.standards import gather_standards, unit_of
from nirdp.calibration.suspects import odd_scans, worst_label
from nirdp.calibration.transfer import Standards, Transfer, transfer
from nirdp.distributions import t_limit
from nirdp.errors import CalibrationError
from nirdp.metrics import group_means, rmse
from nirdp.model.card import CalibrationCard
from nirdp.model.guard import COVERAGE, Guard, fingerprints
from nirdp.model.model import ESTIMATE, Model
from nirdp.model.screen import fit_screen
from nirdp.spectra.batch import Spectra, Suspect
from nirdp.spectra.fitting import on_grid

FEWEST_TO_FIT, FEWEST_TO_TRUST = 3, 5
_PRIOR_SPECIMENS = 3  # what the source's own error counts for in the interval
_PRIOR_GROWTH = 1.3  # how much worse than the source a new unit is expected to be

Verdict = Literal["good", "too_few", "no_gain"]


@dataclass(frozen=True, eq=False)
class Attempt:
    """A calibration, good or not, with what it was judged on: one row for each scan used."""

    calibration: Calibration
    sample_ids: list[str]
    reference: Floats
    before: Floats
    after: Floats
    wavelengths_nm: Floats
    scans: Floats
    mapped: Floats


def calibrate(model: Model, batches: Sequence[Spectra] | Spectra) -> Calibration:
    """Move a model to the unit that scanned these spectra.

    A specimen of the model's library needs no label; any other needs one in the target's column.

    Raises:
        CalibrationError: There are too few specimens, or the result is no better than a guess.
    """
    calibration = attempt_calibration(model, batches).calibration
    if calibration.card.verdict != "good":
        raise CalibrationError(calibration.card.notes[0], "The unit's calibration is unchanged.")
    return calibration


def attempt_calibration(
    model: Model, batches: Sequence[Spectra] | Spectra, unit: str | None = None
) -> Attempt:
    """As `calibrate`, but a calibration that is not good is returned, marked as such."""
    batches = [batches] if isinstance(batches, Spectra) else batches
    table = on_grid(batches, model.grid_nm)
    standards, suspects = gather_standards(model, batches, table)
    standards, fitted, left_out = _fit_without_suspects(model, standards, table.source)

    reference = standards.labels[standards.specimens]
    (before,) = model.run([ESTIMATE], standards.spectra)
    screen, _ = fit_screen(fitted.mapped, fitted.held_out, standards.specimens, model.guard.screen)
    half_interval = _half_interval(model, standards, fitted.held_out)
    verdict, notes = _judge(model, standards, fitted, rmse(before, reference))
    card = CalibrationCard(
        model_sha256=model.sha256,
        weights_sha256=model.card.weights_sha256,
        target=model.card.target,
        instrument=unit_of(batches, unit),
        simulated=model.card.simulated or any(table.simulated()),
        specimens=standards.names,
        archived=int((standards.twins >= 0).sum()),
        spectra=len(reference),
        rmse_before=rmse(before, reference),
        rmse_after=rmse(fitted.held_out, reference),
        half_interval=half_interval,
        verdict=verdict,
        suspects=suspects + left_out,
        notes=notes,
    )
    names = [standards.names[specimen] for specimen in standards.specimens]
    guard = Guard(screen, half_interval, np.unique(fingerprints(names, standards.spectra)))
    calibration = Calibration(card, fitted.instrument_map, fitted.head, guard)
    return Attempt(
        calibration,
        names,
        reference,
        before,
        fitted.held_out,
        model.grid_nm,
        standards.spectra,
        fitted.mapped,
    )


def _fit_without_suspects(
    model: Model, standards: Standards, source: str
) -> tuple[Standards, Transfer, list[Suspect]]:
    suspects = []
    if len(standards.names) >= FEWEST_TO_FIT:
        odd = odd_scans(standards.spectra, model.guard.screen)
        for specimen in np.unique(standards.specimens[odd]):
            own = odd[standards.specimens == specimen]
            which = "its spectrum is" if own.all() else f"{own.sum()} of its scans:"
            suspects.append(
                Suspect(standards.names[specimen], f"{which} unlike the rest; left out")
            )
        standards = standards.only(~odd)
    if len(standards.names) < FEWEST_TO_FIT:
        raise CalibrationError(
            f"{source}: too few specimens to calibrate on. Usable: {len(standards.names)} "
            f"(each is in the model's library or has a value for '{model.card.target}').",
            f"Scan at least {FEWEST_TO_TRUST}; `nirdp select` proposes them.",
        )

    fitted = transfer(model, standards)
    for _ in range(min(max(2, len(standards.names) // 10), 5)):
        worst = worst_label(standards, fitted.held_out, model.card.validation[0].rmse)
        if worst is None or len(standards.names) <= FEWEST_TO_TRUST:
            break
        own = standards.specimens == worst
        reason = (
            f"labelled {standards.labels[worst]:.4g} but reads as {fitted.held_out[own].mean():.4g}"
        )
        suspects.append(Suspect(standards.names[worst], f"{reason}; left out"))
        standards = standards.only(~own)
        fitted = transfer(model, standards)
    return standards, fitted, suspects


def _half_interval(model: Model, standards: Standards, held_out: Floats) -> float:
    """Student's interval, from the held-out errors and, while they are few, the source's."""
    squares = np.square(held_out - standards.labels[standards.specimens])
    errors = group_means(squares, standards.specimens)
    prior = _PRIOR_SPECIMENS * (_PRIOR_GROWTH * model.card.validation[0].rmse) ** 2
    spread = np.sqrt((errors.sum() + prior) / (len(errors) + _PRIOR_SPECIMENS))
    return float(t_limit(COVERAGE, len(errors) - 1) * spread)


def _judge(
    model: Model, standards: Standards, fitted: Transfer, rmse_before: float
) -> tuple[Verdict, list[str]]:
    count, library = len(standards.names), model.library()
    error = rmse(fitted.held_out, standards.labels[standards.specimens])
    if count < FEWEST_TO_TRUST:
        return "too_few", [
            f"{count} specimens are too few to know its error. Scan at least {FEWEST_TO_TRUST}."
        ]
    return "good", []
