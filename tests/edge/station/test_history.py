import csv
import json
import shutil
import subprocess
import sys

import pytest
from msgspec.structs import replace

from nirdp.model.model import bundled_model_path

JSON = ("--format", "json")


@pytest.fixture
def readings(nirdp):
    extras = [
        ("--asset", "T1", "--note", "=HYPERLINK(1)"),
        ("--asset", "主变2", "--location", "\x1b[2Jtop"),
        ("--asset", "T1", "--scene", "copper"),
    ]
    return [nirdp("measure", "--device", "sim", *JSON, *each).records[0] for each in extras]


def test_filters(nirdp, readings):
    def ids(*options):
        return [record["id"] for record in nirdp("history", *JSON, *options).records]

    first, last = (readings[end]["taken_at"][:10] for end in (0, -1))
    assert ids("--asset", "t1") == [1, 3]
    assert ids("--status", "refused", "--device", "sim") == [3]
    assert ids("--since", first, "--until", last) == [1, 2, 3]
    assert ids("--limit", 2) == [2, 3]
    assert ids("--real") == ids("--until", "2020-01-01") == []


def test_each_simulated_row_is_marked_beside_real_ones(nirdp, readings, store):
    store.readings.add(replace(store.readings.get(1), simulated=False, unit="NQ1"), [])
    text = nirdp("history").out
    assert ["SIMULATED" in line for line in text.splitlines()[1:]] == [True, True, True, False]
    assert "\x1b" not in text


def test_exports(nirdp, readings, tmp_path):
    for name in "all.csv", "all.json":
        assert nirdp("history", "--out", tmp_path / name).code == 0
    assert json.loads((tmp_path / "all.json").read_bytes()) == readings
    rows = list(csv.DictReader((tmp_path / "all.csv").read_text("utf-8-sig").splitlines()))
    assert (rows[0]["note"], rows[1]["asset"], rows[2]["value"]) == ("'=HYPERLINK(1)", "主变2", "")
    assert (float(rows[0]["value"]), rows[0]["simulated"]) == (readings[0]["value"], "true")
    assert "raw_estimate" not in rows[0]
    assert list(csv.DictReader(nirdp("history", "--format", "csv").out.splitlines())) == rows
    assert nirdp("history", "--out", tmp_path / "all.xlsx").code == 1


def test_a_lab_value_moves_the_bias(nirdp, readings):
    assert "Bias 30.0" in nirdp("history", "lab", 1, readings[0]["value"] - 30).out
    assert "Bias 10.0 (was 30.0)" in nirdp("history", "lab", 2, readings[1]["value"] + 10).out
    assert "adds nothing" in nirdp("history", "lab", 3, 500).err
    [bias] = nirdp("history", "bias", *JSON).records
    assert (bias["bias"], bias["standard_error"]) == pytest.approx((10, 20))
    assert bias["simulated"]


@pytest.mark.parametrize("words", [(9, 500), (1, "nan"), (1, "1.050")])
def test_a_wrong_id_or_lab_value_is_refused(nirdp, readings, words):
    assert nirdp("history", "lab", *words).code == 1
    assert nirdp("history", *JSON).records == readings


def test_recomputing_gives_the_same_digits_when_the_model_file_is_gone(nirdp, tmp_path):
    model = tmp_path / "site.onnx"
    shutil.copy(bundled_model_path(), model)
    [taken] = nirdp("measure", "--device", "sim", "--model", model, *JSON).records
    model.unlink()
    [again] = nirdp("history", "recompute", 1, "--as-taken", *JSON).records
    assert again["recomputed_at"]
    assert again | {"recomputed_at": None} == taken
    assert nirdp("history", "show", 1, *JSON).records == [taken, again]
    assert "Recomputed" in nirdp("history", "show", 1).out


def test_history_loads_no_numpy(readings):
    command = [sys.executable, "-X", "importtime", "-m", "nirdp", "history", "--format", "csv"]
    imports = subprocess.run(command, capture_output=True, check=True).stderr
    assert b"sqlite3" in imports
    assert b"numpy" not in imports
