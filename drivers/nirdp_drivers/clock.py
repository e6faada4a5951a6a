"""Time as the driver sees it. An emulated unit brings a faster clock."""

import time


class Clock:
    """Real time, in seconds."""

    def now(self) -> float:
        return time.perf_counter()  # on Windows, monotonic() ticks only every 16 ms

    def sleep(self, seconds: float) -> None:
        time.sleep(max(seconds, 0))
