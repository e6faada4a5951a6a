"""The commands at the spectrometer, while a daemon owns it."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pexpect
import pytest

from nirdp.daemon import client
from nirdp.model.model import bundled_model_path
from nirdp_drivers.simulation import scenes
from nirdp_drivers.simulation.paper import new_specimen


def test_measure_goes_through_the_daemon(daemon, nirdp):
    outcome = nirdp("measure", "--device", "sim", "--asset", "T1", "--format", "json")
    assert outcome.code == 0
    assert outcome.records == daemon.get("/v1/measurements").json()["items"]
    assert daemon.server.daemon.newest.reading.asset == "T1"
    refused = nirdp("measure", "--scene", "copper")
    assert refused.code == 3
    assert "REFUSED" in refused.out
    assert "SIMULATED" in refused.out


def test_it_waits_its_turn_behind_another_scan(gate, daemon, nirdp, monkeypatch):
    monkeypatch.setattr(
        client, "time", SimpleNamespace(monotonic=float, sleep=lambda _: gate.opened.set())
    )
    with ThreadPoolExecutor() as pool:
        pool.submit(daemon.measure)
        gate.wait()
        assert nirdp("measure", "--format", "json").records[0]["id"] == 2


def test_so_do_reference_and_check(daemon, nirdp):
    [taken] = nirdp("reference", "--format", "json").records
    assert taken["expires_at"] == daemon.status()["references_expire_at"] is not None
    assert "starts the chart" in nirdp("check").out
    assert nirdp("check", "--scene", "copper").code == 3


def test_what_cannot_go_through_it_says_so(daemon, nirdp, tmp_path, until):
    collected = nirdp("collect", "K-1", "--device", "sim", "--out", tmp_path / "scans.csv")
    assert collected.code == 1
    assert daemon.server.url in collected.err
    assert "--model" in nirdp("measure", "--model", bundled_model_path()).err
    daemon.unit.unplug()
    # First it is reported as unplugged, then as not found.
    until(lambda: "attached" in daemon.problems().get("instrument", {}).get("cause", ""))
    failed = nirdp("measure")
    assert failed.code == 1
    assert daemon.problems()["instrument"]["remedy"] in failed.err


def test_another_unit_is_opened_directly(daemon, nirdp):
    [reading] = nirdp("measure", "--device", "SIM-0002", "--format", "json").records
    assert reading["unit"] == "SIM-0002"
    assert daemon.server.daemon.newest is None


def test_the_address_that_a_crash_leaves_is_passed_over(start, nirdp, home):
    crashed = start()
    address = json.loads((home / "daemon.json").read_text())
    crashed.stop()
    (home / "daemon.json").write_text(json.dumps(address))
    assert nirdp("measure", "--device", "sim").code == 0
    successor = start(device="SIM-0002")
    (home / "daemon.json").write_text(json.dumps(address | {"port": successor.base_url.port}))
    assert nirdp("measure", "--device", "sim", "--format", "json").records[0]["unit"] == "SIM-0001"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_prompts_lead_through_the_references_and_each_spot(by_hand, daemon):
    paper = scenes.paper_scene(new_specimen(1, 600.0), 0)
    words = ["-m", "nirdp", "measure", "--prompt", "--spots", "1"]
    with pexpect.spawn(sys.executable, words, timeout=60) as terminal:
        for prompt, scene in [
            ("Dark:", scenes.dark_scene()),
            ("White:", scenes.white_scene()),
            ("Spot 1 of 1", 3 * scenes.white_scene()),
            ("saturated.*try again", paper),
            ("Spot 1 of 1", paper),
        ]:
            terminal.expect(prompt)
            daemon.unit.present(scene)
            terminal.sendline()
        terminal.expect("90% interval")
