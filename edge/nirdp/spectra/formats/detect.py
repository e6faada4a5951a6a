"""Choosing a reader by a file's content. A binary format's reader is imported when it is met."""

import re
from collections.abc import Iterable

from nirdp.spectra.formats.ocean_text import MARKER, read_ocean_text
from nirdp.spectra.formats.scans import Scans
from nirdp.spectra.formats.table import read_spectra_table
from nirdp.tables.rows import workbook_or_text
from nirdp.tables.source import ZIP_MAGIC, Source


def read_scans(source: Source) -> Iterable[Scans]:
    if source.opening.startswith(ZIP_MAGIC):
        # A zip archive opens with its first member's name.
        if source.opening[30:33] in (b"ps_", b"OOI") or source.name.lower().endswith("procspec"):
            from nirdp.spectra.formats.procspec import read_procspec

            return read_procspec(source)
    elif source.opening[1:2] in (b"K", b"L", b"M") and b"\0\0" in source.opening[:256]:
        from nirdp.spectra.formats.spc import read_spc

        return read_spc(source)
    else:
        opening = source.opening_text()
        if re.match(r"(?:\s|\$\$.*[\r\n])*+##\s*(?:TITLE|JCAMP)", opening, re.IGNORECASE):
            from nirdp.spectra.formats.jcamp import read_jcamp

            return read_jcamp(source)
        if MARKER in opening and "<<<<<" in opening:
            return read_ocean_text(source)
    return read_spectra_table(source.name, workbook_or_text(source))
