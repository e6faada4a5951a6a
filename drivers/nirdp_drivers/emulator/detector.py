"""An emulated unit's free-running detector, with its cooler and lamp."""

import math
import threading
from collections import deque
from typing import NamedTuple

from nirdp_drivers.clock import Clock
from nirdp_drivers.emulator.faults import Quirks
from nirdp_drivers.simulation.optics import Optics
from nirdp_drivers.simulation.scenes import white_scene
from nirdp_drivers.simulation.seeds import stream
from nirdp_drivers.spectrometer import Floats

AMBIENT_CELSIUS = 25.0
POWER_ON_INTEGRATION_MS = 10.0


class Cooler:
    """Approaches its target exponentially: the setpoint if it is on and works, else the room."""

    def __init__(self, clock: Clock, quirks: Quirks, setpoint_celsius: float) -> None:
        self._clock, self._quirks = clock, quirks
        self.setpoint_celsius = setpoint_celsius
        self.enabled = quirks.starts_cold
        self.working = True
        self._celsius, self._updated = self._target(), clock.now()

    def celsius(self) -> float:
        now, target = self._clock.now(), self._target()
        decay = math.exp((self._updated - now) / self._quirks.cooler_time_constant_s)
        self._celsius, self._updated = target + (self._celsius - target) * decay, now
        return self._celsius

    def configure(self, enabled: bool, setpoint_celsius: float) -> None:
        self.celsius()  # the time so far passed under the old settings
        self.enabled, self.setpoint_celsius = enabled, setpoint_celsius

    def fail(self) -> None:
        """As when the power supply is missing. Set `working` to mend it."""
        self.celsius()
        self.working = False

    def warm_up(self) -> None:
        """As after a long time without power."""
        self.enabled = False
        self._celsius, self._updated = AMBIENT_CELSIUS, self._clock.now()

    def _target(self) -> float:
        if self.enabled and self.working:
            return self.setpoint_celsius + self._quirks.cooler_offset_celsius
        return AMBIENT_CELSIUS


class _Shot(NamedTuple):
    """What a frame shows is fixed when its exposure begins."""

    scene: Floats
    exposure_ms: float


class Detector:
    """Exposes frame after frame, asked or not. Only those that are asked for are computed."""

    def __init__(self, serial: str, clock: Clock, quirks: Quirks) -> None:
        self.optics = Optics.for_serial(serial)
        self.cooler = Cooler(clock, quirks, self.optics.setpoint_celsius)
        self.lamp = 1.0
        self._clock, self._quirks = clock, quirks
        self._rng = stream("frames", serial)
        self._switched_on = clock.now()
        self._turn = threading.Lock()  # a test may change the scene while a daemon reads
        self._next = _Shot(white_scene(), POWER_ON_INTEGRATION_MS)
        self.restart()

    def restart(self) -> None:
        with self._turn:
            self._next = self._next._replace(exposure_ms=POWER_ON_INTEGRATION_MS)
            self._running, self._began = self._next, self._clock.now()
            self._buffered: deque[_Shot] = deque(maxlen=self._quirks.buffered_frames)
            self._lagging = deque([self._next] * self._quirks.lagging_frames)

    def present(self, scene: Floats) -> None:
        with self._turn:
            self._change(self._next._replace(scene=scene))

    def set_integration(self, exposure_ms: float) -> None:
        with self._turn:
            self._change(self._next._replace(exposure_ms=exposure_ms))

    def take_frame(self) -> tuple[Floats, float]:
        """The next frame's raw counts, and the time at which they can be read."""
        with self._turn:
            ready = self._catch_up()
            if self._buffered:
                self._lagging.append(self._buffered.popleft())
            else:
                self._lagging.append(self._running)
                ready = self._began = self._began + self._running.exposure_ms / 1000
                self._running = self._next
            shot = self._lagging.popleft()
        hours = (ready - self._switched_on) / 3600
        lamp = self.lamp * (1 + self._quirks.lamp_drift_per_hour) ** hours
        return self.optics.expose(*shot, self._rng, self.cooler.celsius(), lamp), ready

    def _change(self, shot: _Shot) -> None:
        if self._catch_up() < self._began:
            self._running = shot
        self._next = shot

    def _catch_up(self) -> float:
        """Finish the frames that nobody asked for, and return the time."""
        now = self._clock.now()
        ended = self._began + self._running.exposure_ms / 1000
        if ended <= now:
            more, into_frame = divmod(now - ended, self._next.exposure_ms / 1000)
            self._buffered.append(self._running)
            self._buffered.extend([self._next] * min(int(more), self._quirks.buffered_frames))
            self._running, self._began = self._next, now - into_frame
        return now
