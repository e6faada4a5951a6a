"""seabreeze alone on the emulator: it reads a healthy unit, and falls into each known trap."""

import numpy as np
import pytest
import usb.core
from seabreeze.pyseabreeze.devices import SeaBreezeDevice
from seabreeze.pyseabreeze.transport import USBTransportHandle

from nirdp_drivers.connect import open_spectrometer
from nirdp_drivers.emulator.backend import EmulatedBackend
from nirdp_drivers.emulator.faults import Fault
from nirdp_drivers.emulator.firmware import ERASED_SLOT
from nirdp_drivers.simulation.scenes import dark_scene
from nirdp_drivers.spectrometer import Acquisition


def stock(unit):
    device = SeaBreezeDevice(USBTransportHandle(usb.core.find(backend=EmulatedBackend([unit]))))
    device.open()
    device.f.spectrometer.set_integration_time_micros(80_000)
    for _ in range(2):
        device.f.spectrometer.get_intensities()
    return device


def test_it_agrees_with_the_driver_on_a_healthy_unit(unit):
    with open_spectrometer("sim") as ours:
        counts = ours.acquire(Acquisition()).counts
    device = stock(unit)
    assert (device.model, device.serial_number) == (ours.identity.model, ours.identity.serial)
    assert device.f.spectrometer.get_wavelengths() == pytest.approx(ours.identity.wavelengths_nm)
    assert np.abs(device.f.spectrometer.get_intensities() - counts).mean() < 30
    assert device.f.thermo_electric.read_temperature_degrees_celsius() == -20


def test_it_returns_the_old_scene_twice(unit):
    device = stock(unit)
    unit.present(dark_scene())
    bright = [device.f.spectrometer.get_intensities().mean() > 10_000 for _ in range(4)]
    assert bright == [True, True, False, False]


def test_it_ignores_a_wrong_sync_byte(unit):
    device = stock(unit)
    unit.faults.queue(Fault.WRONG_SYNC_BYTE)
    assert len(device.f.spectrometer.get_intensities()) == 512


def test_it_makes_a_flat_spectrum_of_a_leftover_byte(unit):
    device = stock(unit)
    unit.faults.queue(Fault.LEFTOVER_SYNC_BYTE)
    frame = device.f.spectrometer.get_intensities()
    assert np.ptp(frame) == 0
    assert frame[0] > 59_000


def test_it_raises_a_bare_value_error_on_a_short_frame(unit):
    device = stock(unit)
    unit.faults.queue(Fault.SHORT_FRAME)
    with pytest.raises(ValueError, match="broadcast"):
        device.f.spectrometer.get_intensities()


def test_it_shrinks_the_counts_when_slot_17_is_erased(unit):
    unit.firmware.slots[17] = ERASED_SLOT
    assert stock(unit).f.spectrometer.get_intensities().max() < 1


def test_it_stays_open_when_unplugged(unit):
    device = stock(unit)
    unit.unplug()
    with pytest.raises(usb.core.USBError) as failure:
        device.f.spectrometer.get_intensities()
    assert failure.value.errno == 19
    assert device.is_open
