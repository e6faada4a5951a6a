import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from nirdp.station.counts import reading_spectra
from nirdp.store.store import STORE_FILE, Store


def test_a_store_of_the_first_version_opens_whole(tmp_path):
    with closing(sqlite3.connect(tmp_path / STORE_FILE)) as connection:
        connection.executescript((Path(__file__).parent / "version_1.sql").read_text("utf-8"))
    with Store(tmp_path) as store:
        [reading] = store.readings.of_asset("主变1")
        assert (round(reading.value), reading.lab_value, reading.simulated) == (664, 610, True)
        assert reading_spectra(store, reading.id).values.mean() == pytest.approx(0.21322, abs=1e-4)
        assert store.readings.recomputations(reading.id)[0].value == reading.value
        assert store.checks.get(reading.check_id).verdict == "pass"
        active = store.calibrations.active(reading.unit, reading.model_sha256)
        assert active.sha256 == reading.calibration_sha256
        session = store.sessions.latest(reading.unit, reading.model_sha256)
        assert (len(store.sessions.specimens(session)), len(store.sessions.scans(session))) == (
            12,
            1,
        )
        assert msgspec.json.decode(store.gases.of_asset("主变1")[0].record) == {"h2": 12}
        assert store.readings.undelivered("mqtt") == []
        assert store.readings.add(reading, []).id == 2
