"""Where units are found. Only USB descriptors are read: no network, and no unit is reset."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import usb.core

from nirdp_drivers.clock import Clock
from nirdp_drivers.errors import UsbLibraryError
from nirdp_drivers.ocean.failures import translated
from nirdp_drivers.ocean.ownership import lock_hardware
from nirdp_drivers.spectrometer import Stage
from nirdp_drivers.udev import OCEAN_VENDOR_IDS

UsbDevice = Any  # pyusb has no types


@dataclass(frozen=True)
class Bus:
    """All that differs between real and emulated units."""

    backend: object  # pyusb's
    clock: Clock
    lock: Callable[[UsbDevice], ExitStack]
    stage: Stage | None = None

    def ocean_devices(self) -> list[UsbDevice]:
        with translated():
            devices = usb.core.find(find_all=True, backend=self.backend)
            return [device for device in devices if device.idVendor in OCEAN_VENDOR_IDS]


def hardware_bus() -> Bus:
    import libusb_package

    backend = libusb_package.get_libusb1_backend()
    if backend is None:
        raise UsbLibraryError(
            "USB is not available: libusb could not be started.",
            "In a container or virtual machine, pass the USB bus through; otherwise reinstall "
            "nirdp. To try nirdp without hardware, use `--device sim`.",
        )
    return Bus(backend, Clock(), lambda device: lock_hardware(device.bus, device.address))


def usb_id(device: UsbDevice) -> str:
    return f"{device.idVendor:04x}:{device.idProduct:04x}"


def location(device: UsbDevice) -> str:
    """Changes whenever the unit is plugged in again."""
    return f"bus {device.bus} address {device.address}"
