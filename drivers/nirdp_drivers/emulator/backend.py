"""A pyusb back end whose bus holds emulated units. It stands where libusb does."""

import errno
from array import array
from collections.abc import Sequence
from dataclasses import dataclass

import usb.backend
import usb.util

from nirdp_drivers.emulator.firmware import COMMANDS, REPLIES, SPECTRA, UNUSED
from nirdp_drivers.emulator.unit import EmulatedUnit, usb_error

VENDOR_ID = 0x2457
_ENDPOINTS = (COMMANDS, REPLIES, SPECTRA, UNUSED)


class _Descriptor:
    """Fields that are not given read as zero."""

    def __init__(self, **fields: int) -> None:
        vars(self).update(fields)

    def __getattr__(self, name: str) -> int:
        return 0


@dataclass(frozen=True, eq=False)
class _Port:
    """A unit at the address where it was found. It serves as pyusb's device and as its handle."""

    unit: EmulatedUnit
    address: int

    def attached(self) -> EmulatedUnit:
        if self.unit.address != self.address:
            raise usb_error(errno.ENODEV)
        return self.unit


class EmulatedBackend(usb.backend.IBackend):  # type: ignore[misc]
    def __init__(self, units: Sequence[EmulatedUnit]) -> None:
        super().__init__()
        self._units = units

    def enumerate_devices(self) -> list[_Port]:
        return [_Port(unit, address) for unit in self._units if (address := unit.address)]

    def get_device_descriptor(self, port: _Port) -> _Descriptor:
        return _Descriptor(
            idVendor=VENDOR_ID,
            idProduct=port.unit.model.product_id,
            bNumConfigurations=1,
            bus=1,
            address=port.address,
        )

    def get_configuration_descriptor(self, port: _Port, configuration: int) -> _Descriptor:
        return _Descriptor(bNumInterfaces=1, bConfigurationValue=1)

    def get_interface_descriptor(
        self, port: _Port, interface: int, alternate: int, configuration: int
    ) -> _Descriptor:
        if alternate:
            raise IndexError(alternate)  # how pyusb learns that there are no more
        return _Descriptor(bNumEndpoints=len(_ENDPOINTS))

    def get_endpoint_descriptor(self, port: _Port, index: int, *within: int) -> _Descriptor:
        return _Descriptor(
            bEndpointAddress=_ENDPOINTS[index],
            bmAttributes=usb.util.ENDPOINT_TYPE_BULK,
            wMaxPacketSize=port.unit.quirks.packet_bytes,
        )

    def open_device(self, port: _Port) -> _Port:
        if not port.attached().permitted:
            raise usb_error(errno.EACCES)
        return port

    def close_device(self, port: _Port) -> None:
        self.release_interface(port, 0)

    def is_kernel_driver_active(self, port: _Port, interface: int) -> bool:
        return False

    def get_configuration(self, port: _Port) -> int:
        return 1

    def set_configuration(self, port: _Port, value: int) -> None:
        if port.attached().claimed_by is not None:  # as in libusb, even if by the caller
            raise usb_error(errno.EBUSY)

    def claim_interface(self, port: _Port, interface: int) -> None:
        if port.attached().claimed_by not in (None, port):
            raise usb_error(errno.EBUSY)
        port.unit.claimed_by = port

    def release_interface(self, port: _Port, interface: int) -> None:
        if port.unit.claimed_by is port:
            port.unit.claimed_by = None

    def reset_device(self, port: _Port) -> None:
        port.attached().reset()

    def bulk_write(
        self, port: _Port, endpoint: int, interface: int, data: "array[int]", timeout_ms: int
    ) -> int:
        port.attached().write(data.tobytes())
        return len(data)

    def bulk_read(
        self, port: _Port, endpoint: int, interface: int, buffer: "array[int]", timeout_ms: int
    ) -> int:
        try:
            data = port.attached().read(endpoint, len(buffer), timeout_ms)
        finally:
            port.attached()  # the cable may have been pulled meanwhile
        memoryview(buffer)[: len(data)] = data
        return len(data)
