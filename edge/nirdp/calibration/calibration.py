"""A unit's calibration, and its file."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nirdp.archive import as_arrays, from_arrays, read_bytes
from nirdp.arrays import Floats
from nirdp.atomic import write_atomically
from nirdp.calibration.instrument_map import InstrumentMap
from nirdp.model.card import CALIBRATION, CalibrationCard
from nirdp.model.guard import Guard


@dataclass(frozen=True, eq=False)
class Head:
    """The last layer: from the model's features (rows, features) to the target (rows,)."""

    weights: Floats
    offset: float

    def apply(self, features: Floats) -> Floats:
        return features @ self.weights + self.offset


@dataclass(frozen=True, eq=False)
class Calibration:
    card: CalibrationCard
    instrument_map: InstrumentMap
    head: Head
    guard: Guard

    def to_bytes(self) -> bytes:
        return self._content

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self._content).hexdigest()

    def save(self, path: Path | str) -> None:
        write_atomically(Path(path), self._content)

    @cached_property
    def _content(self) -> bytes:
        arrays = as_arrays(map=self.instrument_map, head=self.head) | self.guard.to_arrays()
        return CALIBRATION.pack(self.card, arrays)


def load_calibration(path: Path | str) -> Calibration:
    """Open a file written by `nirdp calibrate`."""
    return calibration_from_bytes(read_bytes(Path(path), CALIBRATION.kind), str(path))


def calibration_from_bytes(content: bytes, name: str) -> Calibration:
    card, arrays = CALIBRATION.unpack(content, name)
    with CALIBRATION.expecting_all_arrays(name):
        calibration = Calibration(
            card,
            from_arrays(InstrumentMap, "map", arrays),
            from_arrays(Head, "head", arrays),
            Guard.from_arrays(arrays),
        )
    # Stored readings name it by the hash of these very bytes, whichever release wrote them.
    vars(calibration)["_content"] = content
    return calibration
