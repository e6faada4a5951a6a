"""Guiding the person at the spectrometer."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import typer

from nirdp.cli.terminal import progress, say
from nirdp.errors import InputError, NirdpError
from nirdp.station.measuring import Measurement
from nirdp.station.models import Models
from nirdp.station.settings import load_settings
from nirdp.station.station import NotReadyError, ScanError, Station
from nirdp.store.database import StoreError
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

    def scan(self, instruction: str, action: Callable[[], Outcome]) -> Outcome:
        """Have the operator place the probe, then scan. References are renewed as they run out."""
        while True:
            try:
                self.wait_for_cooler()
                self.station.ready()
                self._instruct(instruction)
                return action()
            except NotReadyError as error:
                if not self.asks:
                    raise
                say(error.cause)
                self.take_references()
            except (ScanError, DriverError) as error:
                self._offer_again(error)

    def take_references(self, *, dark: bool = True, white: bool = True) -> None:
        """A failed white starts again from the dark, whose faults may show only then."""
        while True:
            try:
                self.wait_for_cooler()
                if dark:
                    self._instruct("Dark: close the lamp's shutter or cap the probe")
                    self.station.take_dark()
                if white:
                    self._instruct("White: open the shutter and put the probe on the white tile")
                    self.station.take_white()
                return
            except (NotReadyError, ScanError, DriverError) as error:
                self._offer_again(error)
                dark = True

    def keep(self, store: Callable[[], Outcome]) -> Outcome:
        """Hold on to finished scans while the operator makes room on a full disk."""
        while True:
            try:
                return store()
            except StoreError as error:
                self._offer_again(error)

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

    def _instruct(self, instruction: str) -> None:
        if self.asks:
            self.ask(f"{instruction}, then press Enter.")

    def _offer_again(self, error: NirdpError) -> None:
        if not self.asks:
            raise error
        self.ask(f"{error}\nPress Enter to try again, or Ctrl-C to stop.")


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
