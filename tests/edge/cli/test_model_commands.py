import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from nirdp import bundled_model_path
from nirdp.cli.main import PACKAGES

MODEL = ("--model", bundled_model_path())
CONTRACT = {"sample_id", "status", "reason", "value", "low", "high", "raw_estimate"}


def test_calibrate_predict_validate(nirdp, table, archived, unseen, tmp_path, home):
    unit, page = tmp_path / "unit.cal", tmp_path / "page.html"
    made = nirdp("calibrate", table(archived), *MODEL, "--out", unit, "--report", page)
    assert made.code == 0
    assert "RMSE before" in made.out
    assert "<svg" in page.read_text()
    assert not home.exists()
    assert "SIM-0004" in nirdp("info", unit).out

    spectra = unseen("SIM-0004", 400)  # several batches
    scans = table(spectra, "scans")
    records = nirdp("predict", scans, *MODEL, "--calibration", unit, "--format", "json").records
    assert [record["sample_id"] for record in records] == list(spectra.sample_ids)
    assert all(set(record) >= CONTRACT and record["simulated"] for record in records)

    passed = nirdp("validate", scans, *MODEL, "--calibration", unit, "--report", page)
    assert (passed.code, passed.out.splitlines()[-1]) == (0, "PASS")
    assert "Validation: pass" in page.read_text()
    failed = nirdp("validate", scans, *MODEL, "--format", "json")
    assert (failed.code, failed.records[0]["passed"]) == (3, False)


def test_without_out_the_calibration_serves_measure(nirdp, table, archived, monkeypatch):
    monkeypatch.setenv("NIRDP_SIM_SPEED", "inf")
    assert nirdp("calibrate", table(archived), *MODEL).code == 0
    (reading,) = nirdp("measure", "--device", "SIM-0004", "--format", "json").records
    assert reading["status"] != "refused"


def test_text_never_shows_a_refused_estimate(nirdp, table, unseen):
    scans = table(unseen("SIM-0004").take([0]))
    (record,) = nirdp("predict", scans, *MODEL, "--format", "json").records
    shown = nirdp("predict", scans, *MODEL)
    assert shown.code == 3
    assert "SIMULATED" in shown.out
    assert f"{record['raw_estimate']:.0f}" not in shown.out


def test_a_rejected_calibration_replaces_nothing(
    nirdp, table, archived, calibration, tmp_path, home
):
    few, unit = table(archived.take(np.arange(12))), tmp_path / "unit.cal"
    assert nirdp("calibrate", few, *MODEL).code == 1
    assert not home.exists()
    assert nirdp("calibrate", few, *MODEL, "--out", unit).code == 3
    assert "too few" in nirdp("predict", few, *MODEL, "--calibration", unit).out
    calibration.save(unit)
    assert nirdp("calibrate", few, *MODEL, "--out", unit).code == 1
    assert unit.read_bytes() == calibration.to_bytes()


def test_an_output_replaces_only_its_own_kind(nirdp, table, archived, tmp_path):
    scans, model = table(archived), tmp_path / "model.onnx"
    model.write_bytes(bundled_model_path().read_bytes())
    for command, option in (
        ("calibrate", "--out"),
        ("calibrate", "--report"),
        ("validate", "--report"),
    ):
        for precious in scans, model:
            content = precious.read_bytes()
            outcome = nirdp(command, scans, *MODEL, option, precious)
            assert (outcome.code, precious.read_bytes()) == (1, content)
            assert f"{option} would overwrite" in outcome.err
    outputs = "--out", tmp_path / "unit.cal", "--report", tmp_path / "page.html"
    assert [nirdp("calibrate", scans, *MODEL, *outputs).code for _ in range(2)] == [0, 0]


def test_info_calls_a_cut_calibration_by_its_name(nirdp, calibration, tmp_path):
    (tmp_path / "cut").write_bytes(calibration.to_bytes()[:3000])
    assert "not a nirdp calibration" in nirdp("info", tmp_path / "cut").err


@pytest.mark.parametrize(
    ("content", "words"), [(b"", "damaged"), (b"sample_id,1\n", "damaged"), (None, "Cannot read")]
)
def test_a_bad_model_or_calibration_is_one_error(nirdp, table, archived, tmp_path, content, words):
    bad = tmp_path / "bad"
    if content is not None:
        bad.write_bytes(content)
    for options in ("--model", bad), (*MODEL, "--calibration", bad):
        outcome = nirdp("predict", table(archived), *options)
        assert (outcome.code, outcome.out) == (1, "")
        assert words in outcome.err
        assert str(bad) in outcome.err


def test_a_missing_label_column_is_named(nirdp, table, unseen):
    scans = table(replace(unseen("SIM-0004"), columns={"simulated": ["true"] * 120}))
    for command in "calibrate", "validate":
        outcome = nirdp(command, scans, *MODEL)
        assert outcome.code == 1
        assert "no column 'dp'" in outcome.err


def test_select_and_info(nirdp, table, unseen):
    assert len(nirdp("select", *MODEL, "--format", "json").records) == 30
    assert len(nirdp("select", table(unseen("SIM-0004")), *MODEL, "--count", 7).out.split()) == 7
    assert nirdp("select", *MODEL, "--count", 999).code == 1
    assert "SIMULATED" in nirdp("info", "sim").out
    assert nirdp("info", "sim", "--format", "json").records[0]["target"] == "dp"


@pytest.mark.parametrize("command", PACKAGES)
def test_every_command_s_help_has_an_example(nirdp, command):
    outcome = nirdp(command, "--help")
    assert outcome.code == 0
    assert f"nirdp {command}" in outcome.out.partition("Usage")[2].partition("\n")[2]


def run_without(libraries, *words):
    block = f"import sys; sys.modules.update(dict.fromkeys({libraries!r}))"
    program = f"{block}; from nirdp.cli.main import main; main()"
    command = [sys.executable, "-c", program, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_edge_needs_no_training_library(table, archived, tmp_path):
    absent = ["torch", "onnx", "scipy", "pandas", "optuna"]
    assert run_without(absent, "demo").returncode == 0
    refused = run_without(absent, "train", table(archived), "--out", tmp_path / "run")
    assert refused.returncode == 1
    assert 'pip install ".[train]"' in refused.stderr


@pytest.mark.parametrize("words", [["--help"], ["history"]])
def test_light_commands_load_nothing_heavy(words):
    assert run_without(["numpy", "onnxruntime", "seabreeze"], *words).returncode == 0
