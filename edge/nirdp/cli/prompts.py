"""Guiding the person at the spectrometer."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import typer

from nirdp.cli.terminal import progress, say
from nirdp.errors import InputError
from nirdp.station.measuring import Measurement
from nirdp.station.models import Models
from nirdp.station.settings import load_settings
from nirdp.station.station import NotReadyError, ScanError, Station
from nirdp.store.store import Store
from nirdp_drivers.connect import open_spectrometer
from nirdp_drivers.errors import DriverError

Outcome = TypeVar("Outcome")


@contextmanager
def open_models(model: Path | None) -> Iterator[Models]:
    settings = load_settings()
    with Store() as store:
        yield Models(store, settings, model)


class Guide:
    """Asks before each scan and offers a failed one again, if there is someone to ask."""

    def __init__(self, station: Station, prompt: bool | None) -> None:
        self.station = station
        wanted = station.stage is None if prompt is None else prompt
        self.asks = wanted and all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))

    def require_hands(self, task: str, remedy: str) -> None:
        """Refuse a task in which something must be moved between scans, if nobody can be asked."""
        if not self.asks and self.station.stage is None:
            raise InputError(f"{task} needs prompts, and so a terminal.", remedy)

    def ask(self, question: str) -> str:
        _drop_typed_ahead()
        say(question)
        line = sys.stdin.readline()
        if not line:
            raise typer.Abort
        return line.strip()

    def step(self, instruction: str, action: Callable[[], Outcome]) -> Outcome:
        """Have the operator do something, then act."""
        while True:
            if self.asks:
                self.ask(f"{instruction}, then press Enter.")
            try:
                return action()
            except (ScanError, DriverError) as error:
                if not self.asks:
                    raise
                say(f"{error} (Ctrl-C stops.)")

    def scan(self, instruction: str, action: Callable[[], Outcome]) -> Outcome:
        """A step that needs references. They are renewed here if they run out on the way."""
        while True:
            try:
                self.station.ready()
                return self.step(instruction, action)
            except (NotReadyError, DriverError) as error:
                if not self.asks:
                    raise
                say(error.cause)
                self.take_dark()
                self.take_white()

    def take_dark(self) -> None:
        self._settled_step(
            "Dark: close the lamp's shutter or cap the probe", self.station.take_dark
        )

    def take_white(self) -> None:
        instruction = "White: open the shutter and put the probe on the white tile"
        self._settled_step(instruction, self.station.take_white)

    def scan_spots(self, measurement: Measurement) -> None:
        def scan_spot() -> None:
            fault = measurement.scan_spot().fault
            if fault and self.asks:
                measurement.discard_spot()
                raise ScanError(*fault)

        if not self.asks and self.station.stage is None and measurement.spots > 1:
            say("Reading every spot without a pause: the spread will not show the paper's own.")
        while not measurement.complete:
            self.scan(spot_instruction(len(measurement.scans), measurement.spots), scan_spot)

    def wait_for_cooler(self) -> None:
        state = self.station.spectrometer.cooler()
        if state and not state.settled:
            with progress("Cooling the detector") as report:
                self.station.spectrometer.wait_for_cooler(report)

    def _settled_step(self, instruction: str, take: Callable[[], object]) -> None:
        def settle_and_take() -> None:
            self.wait_for_cooler()
            take()

        self.step(instruction, settle_and_take)


@contextmanager
def open_guide(models: Models, device: str | None, prompt: bool | None) -> Iterator[Guide]:
    """Open the spectrometer and let it cool."""
    with open_spectrometer(device or models.settings.device) as spectrometer:
        guide = Guide(Station(spectrometer, models), prompt)
        guide.wait_for_cooler()
        yield guide


def spot_instruction(done: int, spots: int, specimen: str = "the paper") -> str:
    place = f"another place on {specimen}" if done else specimen
    return f"Spot {done + 1} of {spots}: put the probe on {place}"


def _drop_typed_ahead() -> None:
    """An Enter pressed twice would scan one specimen under the next one's name."""
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)
