"""Several files' spectra as one table to fit on."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from nirdp.arrays import Floats
from nirdp.errors import InputError
from nirdp.spectra.batch import INSTRUMENT, INTEGRATION_MS, SCANS, Spectra, Suspect
from nirdp.spectra.reading import joined
from nirdp.spectra.resample import covers, resample, uncovered

_HUGE = 1e3


def on_grid(batches: Sequence[Spectra], grid_nm: Floats) -> Spectra:
    """One table on the grid. A row that names no instrument takes its file's name."""
    if not any(map(len, batches)):
        raise InputError("There are no spectra to work with.", "Give a table with rows in it.")
    moved = []
    for batch in batches:
        if not covers(batch.wavelengths_nm, grid_nm):
            raise InputError(
                f"{batch.source}: {uncovered(batch.wavelengths_nm, grid_nm)}",
                "Export the full range, or train a model on a narrower one with --range.",
            )
        values = resample(batch.values, batch.wavelengths_nm, grid_nm)
        for row in np.flatnonzero(~(np.abs(values).max(axis=1, initial=0) < _HUGE)).tolist():
            raise InputError(
                f"{batch.source}, specimen '{batch.sample_ids[row]}': "
                "a value is no absorbance: huge, or not a number.",
                "Scan it again, or remove the row.",
            )
        units = [unit or Path(batch.source).stem for unit in batch.column(INSTRUMENT)]
        columns = {**batch.columns, INSTRUMENT: units}
        moved.append(replace(batch, wavelengths_nm=grid_nm, values=values, columns=columns))
    others = f" and {len(batches) - 1} more" if len(batches) > 1 else ""
    return replace(joined(moved)[0], source=batches[0].source + others)


def specimen_labels(
    batches: Sequence[Spectra], target: str
) -> tuple[dict[str, float], list[Suspect]]:
    """Each labelled specimen's value, and those whose rows disagree (they get the median)."""
    found: dict[str, list[float]] = {}
    for batch in batches:
        for name, label in zip(batch.sample_ids, batch.labels(target).tolist(), strict=True):
            if not np.isnan(label):
                found.setdefault(name, []).append(label)
    conflicts = [
        Suspect(name, f"its rows give {target} from {min(labels):g} to {max(labels):g}")
        for name, labels in found.items()
        if max(labels) - min(labels) > 1e-4 * abs(max(labels))
    ]
    return {name: float(np.median(labels)) for name, labels in found.items()}, conflicts


def shared_settings(spectra: Spectra) -> tuple[int | None, int | None]:
    """The integration time and number of scans, where the rows state them."""

    def only_value(column: str) -> int | None:
        stated = spectra.labels(column) if column in spectra.columns else np.empty(0)
        values = sorted({round(value) for value in stated[~np.isnan(stated)]})
        if len(values) > 1:
            raise InputError(
                f"{spectra.source}: the spectra differ in {column} ({values[0]} to {values[-1]}).",
                "Use spectra that were all taken under one setting.",
            )
        return values[0] if values else None

    return only_value(INTEGRATION_MS), only_value(SCANS)
