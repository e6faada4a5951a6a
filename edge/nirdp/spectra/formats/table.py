"""Tables of spectra, in rows or in columns."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice

import numpy as np

from nirdp.errors import InputError
from nirdp.spectra.axis import MAX_POINTS, named_axis, require_points
from nirdp.spectra.batch import INSTRUMENT, INTEGRATION_MS, PAPER_TYPE, SCANS, SIMULATED
from nirdp.spectra.formats import layout
from nirdp.spectra.formats.scans import UNITS, UNKNOWN, Scans, named_units
from nirdp.spectra.formats.values import careful_numbers, matrix, number_rows, quick_numbers
from nirdp.spectra.options import Axis
from nirdp.tables.numbers import decimal_marks
from nirdp.tables.reading import Table, cell_place, fitted_cells, repeated_column
from nirdp.tables.rows import Row, Sheet, clean, extent, find_table, name_key
from nirdp.tables.source import require_decoded, require_size

BATCH_VALUES = 2**18
BATCH_ROWS = 2048
_RESERVED = {
    name_key(name): name
    for name in (INSTRUMENT, INTEGRATION_MS, SCANS, PAPER_TYPE, SIMULATED, UNITS)
}
# Titles that say what was measured, and so do not name a specimen.
_QUANTITY = re.compile(
    r"[%\s]*(abs|absorbance|(reflect|transmi)[a-z]*|intensity|counts|signal|values?|spectrum"
    r"|log\s*\(1/[rt]\)|[arty]|吸光度|反射率|透过率|透射率|强度)[\s_]*(%|percent|[(\[].*[)\]])?",
    re.IGNORECASE,
)


def read_spectra_table(source: str, sheets: Iterable[Iterator[str]]) -> Iterator[Scans]:
    found = find_table(source, sheets, partial(layout.recognise, source))
    if found is None:
        raise InputError(
            f"{source} holds no spectra: no row or column of wavelengths was found.",
            "A table needs a header such as 'sample_id,dp,900,902,...'. "
            "A table of laboratory values goes after --labels in `nirdp convert`.",
        )
    sheet, shape = found
    if isinstance(shape, layout.InRows):
        yield from _in_rows(sheet, shape)
    else:
        yield _in_columns(sheet, shape)


def column_name(title: str) -> str:
    """A column's name as `Spectra` keeps it."""
    return _RESERVED.get(name_key(title), title.lower())


def label_columns(table: Table, ids: int | None) -> dict[str, Sequence[str]]:
    """The cells of every titled column but that of the ids, with decimal points."""
    columns: dict[str, Sequence[str]] = {}
    for column, title in enumerate(table.header):
        name = column_name(title)
        if name in columns or (name_key(name) == "sampleid" and column != ids):
            raise repeated_column(table.source, title)
        if title and column != ids:
            columns[name] = [
                row[column] if name == INSTRUMENT else table.text(index, column)
                for index, row in enumerate(table.rows)
            ]
    return columns


def _in_rows(sheet: Sheet, shape: layout.InRows) -> Iterator[Scans]:
    source = sheet.source
    *titles, header_row = islice(sheet.rows, shape.header + 1)
    require_decoded(header_row.text, source, header_row.line)
    header = header_row.cells()
    width = extent(header)
    first, end = min(shape.bands), max(shape.bands) + 1
    require_points(source, len(shape.bands))
    if stray := [column for column in range(first, end) if column not in shape.bands]:
        raise InputError(
            f"{cell_place(source, header_row.line, stray[0] + 1)}: "
            f"'{header[stray[0]]}' stands among the wavelengths, but is none.",
            "Keep the wavelengths side by side, and give no other column a number as its name.",
        )
    names = header[:first] + header[end:width]
    ids = _id_column(source, names)
    corner = names[ids] if layout.is_axis_name(names[ids]) else ""
    axis = _axis(source, titles, f"{corner} {header[first]}")
    positions = np.array(list(shape.bands.values()))
    rows = (row for row in sheet.rows if row.text != header_row.text)
    top = next(rows, None)
    if top is None:
        raise InputError(f"{source} has a header but no spectra.", "Add a row for each scan.")
    # The values show which decimal mark the labels beside them use.
    marks = frozenset(decimal_marks(top.cells()[first : min(end, first + 32)]))

    def split(row: Row) -> tuple[list[str], bytes]:
        *before, text = row.text.split(row.separator, first)
        after: list[str] = []
        if end < len(header):
            text, *after = text.rsplit(row.separator, len(header) - end)
        else:
            text = text.rstrip(row.separator)
        numbers = quick_numbers(text, row.separator, end - first)
        if numbers and not any(after[width - end :]):
            cells = before + after[: width - end]
            require_decoded("".join(cells), source, row.line)
            return clean(cells), numbers
        cells = fitted_cells(source, row, width)
        # With labels after the values, a cell too few or too many would shift one into the other.
        if end < width and (count := len(row.cells())) not in (width, len(header)):
            raise InputError(
                f"{source}, line {row.line}: {count} cells, but the header has {width}.",
                "Give every row a cell for each column, even if it is blank.",
            )
        numbers = careful_numbers(source, row.line, cells[first:end], header[first:end])
        return cells[:first] + cells[end:], numbers

    rows_left = chain([top], rows)
    while batch := list(islice(rows_left, min(BATCH_ROWS, BATCH_VALUES // len(positions)))):
        cells, numbers = zip(*map(split, batch), strict=True)
        labels = Table(source, names, cells, [row.line for row in batch], sheet.separator, marks)
        values = matrix(numbers, len(positions))
        yield Scans(positions, values, axis, sample_ids(labels, ids), label_columns(labels, ids))


def sample_ids(table: Table, column: int) -> list[str]:
    ids = [row[column] for row in table.rows]
    if not all(ids):
        raise InputError(
            f"{table.place(ids.index(''), column)}: the sample id is missing.",
            "Name the specimen in every row.",
        )
    return ids


def _id_column(source: str, names: list[str]) -> int:
    column = layout.id_column(names)
    if column is not None:
        return column
    if names and (not names[0] or layout.is_axis_name(names[0])):
        return 0
    raise InputError(
        f"{source} has no column 'sample_id' (besides wavelengths it has: "
        f"{', '.join(names[:10]) or 'none'}).",
        "Title the column of specimen names 'sample_id'.",
    )


def _axis(source: str, titles: Iterable[Row], words: str) -> Axis | None:
    """The unit that an axis's own title names. Of the lines above, only 'Raman shift' counts."""
    above = re.findall(r"raman[ _]?(?:shift|spectr)", " ".join(row.text for row in titles), re.I)
    return named_axis(source, " ".join([*above, words]))


def _in_columns(sheet: Sheet, shape: layout.InColumns) -> Scans:
    source, left = sheet.source, shape.axis_column
    above = list(islice(sheet.rows, shape.start))
    body = []
    size = 0
    for row in islice(sheet.rows, MAX_POINTS + 1):
        size += len(row.text)
        require_size(source, size)
        body.append(row.without(left))
    require_points(source, len(body))
    header_rows = [] if shape.header is None else above[shape.header :]
    width = left + extent(body[0].cells())
    if header_rows:
        width = max(width, extent(header_rows[0].cells()))
    described = [fitted_cells(source, row, width)[left:] for row in header_rows]
    corner, *names = described[0] if described else [""] * (width - left)
    axis = _axis(source, above, f"{corner} {body[0].cells()[0]}")
    if any(map(layout.is_axis_name, names)):
        raise InputError(
            f"{source} has more than one column of wavelengths.",
            "Keep the first if they are all alike, or else save each spectrum as its own file.",
        )
    titles = [title or column for column, title in enumerate([corner, *names], left + 1)]
    table = matrix(number_rows(source, map(_without_axis_unit, body), titles), len(titles))
    positions, values = table[:, 0], np.ascontiguousarray(table[:, 1:].T)
    titled = layout.is_axis_name(corner) or layout.id_column([corner]) == 0
    if not described or (len(names) == 1 and (_QUANTITY.fullmatch(names[0]) or not titled)):
        units = named_units(names[0]) or UNKNOWN
        return Scans(positions, values, axis, None, {UNITS: [str(units)] * len(names)})
    if quantities := [name for name in names if _QUANTITY.fullmatch(name) and len(name) > 1]:
        raise InputError(
            f"{source} has a column '{quantities[0]}' among others, where specimens are expected.",
            "Keep one column of values, or title each column with its specimen's name.",
        )
    label_names, *cells = zip(*described, strict=True)
    marks = frozenset(decimal_marks(body[0].cells()))
    lines = [header_rows[0].line] * len(cells)
    labels = Table(source, label_names, cells, lines, sheet.separator, marks)
    return Scans(positions, values, axis, sample_ids(labels, 0), label_columns(labels, 0))


def _without_axis_unit(row: Row) -> Row:
    """Turn a leading '900 nm' into 900."""
    cell, separator, rest = row.text.partition(row.separator)
    if cell[-1:].isdigit() and "m" not in cell:
        return row
    position = layout.band_position(cell.strip())
    return row if position is None else row._replace(text=f"{position}{separator}{rest}")
