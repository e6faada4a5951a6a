"""Many numbers at once.

A row of numbers between brackets is a JSON array, and msgspec decodes that faster than numpy or
pandas parse CSV. What JSON does not allow (+1, .5, text, blanks) goes cell by cell, which either
reads it or names the cell.
"""

import struct
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np

from nirdp.arrays import Floats
from nirdp.errors import InputError
from nirdp.tables.numbers import decimal_marks, to_number
from nirdp.tables.reading import cell_place

_decode = msgspec.json.Decoder(list[float]).decode


def quick_numbers(text: str, separator: str, count: int) -> bytes | None:
    """`count` packed floats, or None unless the text is just so many plainly spelled numbers."""
    if separator != ",":
        if "," in text:
            if "." in text:
                return None
            text = text.replace(",", ".")
        text = text.replace(separator, ",")
    try:
        return struct.pack(f"{count}d", *_decode(f"[{text}]"))
    except (msgspec.DecodeError, struct.error, UnicodeError):
        return None


def careful_numbers(
    source: str, line: int, cells: Sequence[str], columns: Iterable[str | int]
) -> bytes:
    """A line's cells as packed floats, or an error that names the first that is no number."""
    marks = decimal_marks(cells)
    mark = marks.pop() if len(marks) == 1 else None
    numbers = []
    for cell, column in zip(cells, columns, strict=False):
        number = to_number(cell, mark)
        if number is None:
            fault = f"'{cell[:40]}' is not a number" if cell else "the value is missing"
            raise InputError(
                f"{cell_place(source, line, column)}: {fault}.",
                "A spectrum needs a number at every wavelength: correct the cell or remove the scan.",
            )
        numbers.append(number)
    return struct.pack(f"{len(numbers)}d", *numbers)


def matrix(rows: Iterable[bytes], width: int) -> Floats:
    """(rows, width) from packed floats."""
    return np.frombuffer(bytearray().join(rows)).reshape(-1, width)
