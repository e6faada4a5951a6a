"""What a user can say about files that do not say it themselves."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path


class Units(StrEnum):
    """What the values of a spectrum are. Percent and fraction are of reflected or passed light."""

    ABSORBANCE = "absorbance"
    PERCENT = "percent"
    FRACTION = "fraction"
    COUNTS = "counts"


class Axis(StrEnum):
    NANOMETRES = "nm"
    MICROMETRES = "um"
    WAVENUMBERS = "cm-1"


@dataclass(frozen=True)
class ReadOptions:
    """How to read spectra.

    Attributes:
        units: What the values are. `dark` and `white` imply counts.
        dark: A file of counts with no light; several scans in it are averaged.
        white: Likewise, of the white reference.
        axis: The unit of an axis that names none.
        encoding: Of tables that are neither UTF-8 nor UTF-16.
    """

    units: Units | None = None
    dark: Path | None = None
    white: Path | None = None
    axis: Axis | None = None
    encoding: str | None = None
