"""Numbers as a page shows them."""

import math


def figure(value: float | None) -> str:
    """To a precision that suits the size: 742, 18.4, −0.153. A dash where there is no value."""
    if value is None or math.isnan(value):
        return "–"
    digits = ".0f" if abs(value) >= 99.95 or value == 0 else "#.3g"
    return format(value, digits).replace("-", "−")
