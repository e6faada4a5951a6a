from types import SimpleNamespace

import libusb_package
import numpy as np
import pytest
from seabreeze.pyseabreeze import protocol

from nirdp_drivers.connect import open_spectrometer
from nirdp_drivers.emulator.backend import EmulatedBackend
from nirdp_drivers.emulator.bench import attach
from nirdp_drivers.emulator.clock import FastClock
from nirdp_drivers.emulator.faults import Quirks
from nirdp_drivers.emulator.firmware import NIRQUEST512
from nirdp_drivers.emulator.unit import EmulatedUnit
from nirdp_drivers.ocean import bus, ownership


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    """seabreeze rests for a real 0.1 s at each open, which no emulated clock can shorten."""
    monkeypatch.setenv("NIRDP_SIM_SPEED", "inf")
    monkeypatch.setattr(protocol, "time", SimpleNamespace(sleep=lambda seconds: None))


@pytest.fixture
def build():
    """Make the unit that "sim" opens, with these quirks."""

    def make(model=NIRQUEST512, **quirks):
        return attach(EmulatedUnit("SIM-0001", quirks=Quirks(**quirks), model=model))

    return make


@pytest.fixture
def unit(build):
    return build()


@pytest.fixture
def spectrometer(unit):
    with open_spectrometer("sim") as opened:
        yield opened


@pytest.fixture
def shows():
    """Whether an exposure is, within noise, what the unit's optics make of a scene."""

    def judge(exposure, unit, scene, integration_ms=80):
        optics = unit.detector.optics
        raw = optics.expose_scans(scene, integration_ms, np.random.default_rng(0), 16).mean(axis=0)
        expected = raw[:: 512 // unit.model.pixels] * 65535 / optics.saturation_counts
        return np.abs(exposure.counts - expected).mean() < 30 and not exposure.saturated.any()

    return judge


@pytest.fixture
def hardware(monkeypatch, tmp_path):
    """Plug emulated units in where libusb and Linux's device nodes would be."""
    units, clock, nodes = [], FastClock(), tmp_path / "nodes"

    class Backend(EmulatedBackend):
        def enumerate_devices(self):
            ports = super().enumerate_devices()
            for port in ports:
                (nodes / "001" / f"{port.address:03}").touch()
            return ports

    (nodes / "001").mkdir(parents=True)
    monkeypatch.setattr(ownership, "DEVICE_NODES", nodes)
    monkeypatch.setattr(bus, "Clock", lambda: clock)
    monkeypatch.setattr(libusb_package, "get_libusb1_backend", lambda: Backend(units))

    def plug_in(serial, **options):
        units.append(EmulatedUnit(serial, clock=clock, **options))
        return units[-1]

    return plug_in
