import csv

import numpy as np
import pytest

from nirdp.spectra.simulated import simulated_spectra
from nirdp_drivers.simulation.paper import archive


def test_writes_one_marked_table_per_unit(nirdp, tmp_path):
    out = tmp_path / "new" / "set"
    outcome = nirdp("simulate", "--out", out, "--specimens", 6)
    assert outcome.code == 0
    assert "SIMULATED" in outcome.err
    assert outcome.out.splitlines() == [str(out / f"SIM-000{unit}.csv") for unit in (1, 2, 3, 4)]
    header, *rows = csv.reader((out / "SIM-0004.csv").read_text("utf-8-sig").splitlines())
    first = archive()[0]
    assert dict(zip(header[:7], rows[0], strict=False)) == {
        "sample_id": first.name,
        "dp": f"{first.lab_dp:.0f}",
        "paper_type": first.paper_type,
        "instrument": "SIM-0004",
        "integration_ms": "80",
        "scans_averaged": "12",
        "simulated": "true",
    }
    expected = simulated_spectra("SIM-0004", archive(6))
    assert np.array(header[7:], float) == pytest.approx(expected.wavelengths_nm, abs=0.01)
    assert np.array([row[7:] for row in rows], float) == pytest.approx(expected.values, abs=1e-5)


def test_the_seed_decides_the_table(nirdp, tmp_path):
    def table(seed):
        nirdp("simulate", "--out", tmp_path / "set", "--specimens", 2, "--units", 1, "--seed", seed)
        (path,) = (tmp_path / "set").iterdir()
        return path.read_bytes()

    assert table(1) == table(1) != table(-2)


@pytest.mark.parametrize("option", [("--specimens", 0), ("--specimens", 301), ("--units", 5)])
def test_a_count_out_of_range_is_wrong_usage(nirdp, tmp_path, option):
    assert nirdp("simulate", "--out", tmp_path / "set", *option).code == 2
    assert not (tmp_path / "set").exists()


def test_a_file_in_the_folders_way_is_named_and_kept(nirdp, tmp_path):
    (tmp_path / "notes").write_text("mine")
    outcome = nirdp("simulate", "--out", tmp_path / "notes" / "set", "--specimens", 1)
    assert outcome.code == 1
    assert "notes" in outcome.err
    assert (tmp_path / "notes").read_text() == "mine"
