"""Choosing a reader by a file's content."""

from collections.abc import Iterable

from nirdp.spectra.formats.scans import Scans
from nirdp.spectra.formats.table import read_spectra_table
from nirdp.tables.rows import workbook_or_text
from nirdp.tables.source import Source


def read_scans(source: Source) -> Iterable[Scans]:
    return read_spectra_table(source.name, workbook_or_text(source))
