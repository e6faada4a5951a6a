"""A clock that runs fast, shared by an emulated unit and its driver."""

import math
import os

from nirdp_drivers.clock import Clock
from nirdp_drivers.errors import SettingsError


class FastClock(Clock):
    """`speed` times real time. At infinite speed it moves only when slept on, and at once."""

    def __init__(self, speed: float = math.inf) -> None:
        self._speed = speed
        self._origin = super().now()
        self._skipped_s = 0.0

    @classmethod
    def from_environment(cls) -> "FastClock":
        text = os.environ.get("NIRDP_SIM_SPEED") or "1"
        try:
            speed = float(text)
        except ValueError:
            speed = math.nan
        if not speed > 0:
            raise SettingsError(
                f"NIRDP_SIM_SPEED cannot be {text!r}.", "Set it to a number above 0, or to inf."
            )
        return cls(speed)

    def now(self) -> float:
        if math.isinf(self._speed):
            return self._skipped_s
        return self._skipped_s + (super().now() - self._origin) * self._speed

    def sleep(self, seconds: float) -> None:
        if math.isinf(self._speed):
            self.skip(max(seconds, 0))
        else:
            super().sleep(seconds / self._speed)

    def skip(self, seconds: float) -> None:
        """Jump ahead, at any speed."""
        self._skipped_s += seconds
