"""Telling how a table of spectra is laid out, from its first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from nirdp.errors import InputError
from nirdp.spectra.axis import SHORTEST_NM
from nirdp.tables.numbers import to_number
from nirdp.tables.rows import extent, name_key, usual_extent

# Names of the column of sample ids, as `name_key` leaves them, the surest first.
ID_NAMES = (
    *("sampleid", "specimenid", "samplename", "specimenname", "sample", "specimen"),
    *("sampleno", "sampleno.", "samplenumber", "样品编号", "样本编号", "试样编号", "样品名称"),
    *("样品", "样本", "试样", "id", "name", "编号", "名称", "filename", "file"),
)
# A header with fewer numbers than this is taken for data if the first column could be the axis.
CONVINCING_BANDS = 8
# The last number of a header of wavelengths or wavenumbers lies here; sample ids seldom do.
LIKELY_HIGHEST_BAND = (380, 60_000)
_BAND = re.compile(
    r"((?:[abrvwxλ]|abs|band|lambda|nir|nm|spc|spectra|wave|wavelength|wl|波长)[ _.]?|)"
    r"(\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?)[ _.]?"
    r"[(\[]?(nm|[uµμ]m|cm[ ^]?[-−⁻.][1¹]|1/cm|)[)\]]?",
    re.IGNORECASE,
)
_AXIS_NAME = re.compile(
    r"wave[ _]?(length|number)|wellen(länge|zahl)|longitud de onda|longueur d.onde|raman[ _]?shift"
    r"|波长|波数|拉曼|(lambda|λ|wl|nm|[uµμ]m|cm\W*1|1/cm)(?![^\W_])",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class InRows:
    """A spectrum to a row. The header is row `header`, and has `bands` by their column."""

    header: int
    bands: dict[int, float]


@dataclass(frozen=True)
class InColumns:
    """A spectrum to a column. Rows between `header`, if there is one, and `start` are labels."""

    header: int | None
    start: int
    axis_column: int


def id_column(header: Sequence[str]) -> int | None:
    keys = [name_key(title) if not title[:1].isdigit() else "" for title in header]
    return next((keys.index(name) for name in ID_NAMES if name in keys), None)


def is_axis_name(title: str) -> bool:
    return bool(_AXIS_NAME.match(title.lstrip("# "))) and band_position(title) is None


def band_position(title: str) -> float | None:
    """The number in a title such as 1450, '1450.0 nm' or X1450."""
    match = _BAND.fullmatch(title)
    return float(match[2].replace(",", ".")) if match else None


def bands_of(header: Sequence[str]) -> dict[int, float]:
    """The columns that are titled with a number in the prevailing way, and their numbers."""
    matches = {i: match for i, title in enumerate(header) if (match := _BAND.fullmatch(title))}
    prefixes = Counter(match[1].lower() for match in matches.values())
    usual = max(prefixes, key=lambda prefix: (prefixes[prefix], not prefix), default="")
    return {
        column: float(match[2].replace(",", "."))
        for column, match in matches.items()
        if match[1].lower() == usual
    }


def recognise(source: str, rows: list[list[str]]) -> InRows | InColumns | None:
    """Either way round, specimens may be numbered so that they look like wavelengths too."""
    width = usual_extent(rows)
    if width < 2:
        return None
    across, down = _header_of_bands(rows, width), _column_of_bands(rows, width)
    if across is None or down is None:
        return across or down
    bands = list(across.bands.values())
    if not _is_axis(_leading_numbers(rows[down.start :], down.axis_column)):
        named = down.header is not None and is_axis_name(rows[down.header][down.axis_column])
        return down if named and not _is_axis(bands) else across
    if down.header is None or not LIKELY_HIGHEST_BAND[0] <= max(bands) <= LIKELY_HIGHEST_BAND[1]:
        return down
    if id_column(rows[across.header]) is not None:
        return across
    if is_axis_name(rows[down.header][down.axis_column]) or len(bands) < CONVINCING_BANDS:
        return down
    raise InputError(
        f"{source}: both the first row and the first column could be the wavelengths.",
        "Title the first column 'sample_id' or 'wavelength_nm', whichever it holds.",
    )


def _header_of_bands(rows: list[list[str]], width: int) -> InRows | None:
    for index, cells in enumerate(rows):
        # Half the width will do, so that a header that lacks a cell is reported as such.
        if 2 * extent(cells) > width and len(bands := bands_of(cells)) >= 2:
            if _is_axis(list(bands.values())) or id_column(cells) is not None:
                return InRows(index, bands)
            # Below a row of many numbers that is no header come values, not a header.
            if len(bands) >= CONVINCING_BANDS:
                return InRows(index, bands) if is_axis_name(cells[0]) or not cells[0] else None
    return None


def _column_of_bands(rows: list[list[str]], width: int) -> InColumns | None:
    wide = [i for i, cells in enumerate(rows) if extent(cells) >= width]
    column = min(next(c for c, cell in enumerate(rows[i]) if cell) for i in wide)
    header = None
    for index in wide:
        # The axis may follow a column that numbers the rows or pixels.
        named = [c for c, cell in enumerate(rows[index][:3]) if is_axis_name(cell)]
        if named:
            header, column = index, named[0]
        elif header is None and name_key(rows[index][column]) in ID_NAMES:
            header = index
        elif _is_ordered(_leading_numbers(rows[index : index + 3], column)):
            if header is None and index - 1 in wide:
                header = index - 1
            return InColumns(header, index, column)
    return None


def _leading_numbers(rows: list[list[str]], column: int) -> list[float]:
    """The numbers at the top of a column. Names such as S101 do not count, but '900 nm' does."""
    cells = (row[column] if column < len(row) else "" for row in rows)
    numbers = (band_position(cell) if cell[:1].isdigit() else to_number(cell) for cell in cells)
    return [n for n in takewhile(lambda number: number is not None, numbers) if n is not None]


def _is_ordered(numbers: list[float]) -> bool:
    return len({(a < b) - (a > b) for a, b in pairwise(numbers)} - {0}) == 1


def _is_axis(numbers: list[float]) -> bool:
    return _is_ordered(numbers) and min(numbers) >= SHORTEST_NM
