import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

from nirdp.daemon import daemon as daemon_module
from nirdp.store.database import StoreError
from nirdp_drivers.emulator.bench import emulated_unit
from nirdp_drivers.ocean.instrument import OceanSpectrometer
from nirdp_drivers.simulation import scenes
from nirdp_drivers.simulation.paper import new_specimen

PAPER = new_specimen(1, 600.0)


def problem(response, status, kind):
    found = response.json()
    assert (response.status_code, found["kind"]) == (status, kind), found
    assert found["cause"]
    assert found["remedy"]
    return found


def stored(daemon):
    return daemon.get("/v1/measurements").json()["items"]


def test_a_bare_post_measures_and_the_reading_can_be_read_back(daemon):
    assert daemon.get("/healthz").json()["status"] == "ok"
    reading = daemon.post("/v1/measurements").json()
    assert (reading["status"], reading["simulated"]) == ("ok", True)
    assert reading["low"] < reading["value"] < reading["high"]
    assert daemon.get("/v1/measurements").json() == {"items": [reading], "next": None}
    spectrum = daemon.get("/v1/measurements/1/spectrum").json()
    assert len(spectrum["absorbance"]) == len(spectrum["wavelengths_nm"]) == 512
    daemon.put("/v1/measurements/1/lab-value", json={"value": 640})
    assert daemon.get("/v1/measurements/1").json() == reading | {"lab_value": 640}


def test_a_refusal_is_stored_with_its_reason_and_no_value(daemon):
    reading = daemon.measure(scene="copper")
    assert (reading["status"], reading["value"]) == ("refused", None)
    assert reading["reason"]


def test_history_pages_keep_their_filter_and_do_not_shift(daemon):
    name = "变压器 1/A&b=c"
    for asset in [name, "other", name, name]:
        daemon.measure(asset=asset, spots=1)
    first = daemon.get("/v1/measurements", params={"asset": name, "limit": 2}).json()
    daemon.measure(asset=name, spots=1)
    second = daemon.get(first["next"]).json()
    assert [each["id"] for each in first["items"] + second["items"]] == [4, 3, 1]
    assert second["next"] is None
    assert daemon.get("/v1/assets").json()["items"] == ["other", name]


def test_the_asset_report_is_served_in_each_format(daemon):
    daemon.measure(asset="<b>T/1</b>")
    query = {"asset": "<b>T/1</b>", "age": 30, "initial_dp": 1200}
    page = daemon.get("/v1/report", params=query).text
    assert "SIMULATED" in page
    assert "<b>T/1" not in page
    assert daemon.get("/v1/report", params=query | {"format": "json"}).json()["life"]
    assert (
        "text/csv"
        in daemon.get("/v1/report", params=query | {"format": "csv"}).headers["content-type"]
    )
    problem(daemon.get("/v1/report?asset=nobody"), 404, "not_found")
    problem(daemon.get("/v1/report", params=query | {"age": 1995}), 400, "input")


def test_bad_requests_get_a_cause_and_measure_nothing(daemon):
    bodies = [b"{", b"[]", b'{"spots": 0}', b'{"aset": "T1"}', b'{"note": "\xff"}', b"[" * 9000]
    for body in [*bodies, b'{"asset": "\\ud800"}', json.dumps({"asset": "x" * 201})]:
        problem(daemon.post("/v1/measurements", content=body), 400, "input")
    for query in ["limit=0", "limit=1001", "cursor=x", "since=2027-01-01T00:00:00", "colour=red"]:
        problem(daemon.get(f"/v1/measurements?{query}"), 400, "input")
    problem(daemon.get("/v1/measurements?asset=T1&asset=T2"), 400, "input")
    problem(daemon.post("/v1/measurements?asset=T1"), 400, "input")
    assert "00:00Z" in daemon.get("/v1/measurements?since=2027-01-01").json()["remedy"]
    for path in ["/v1/measurements/7", f"/v1/measurements/{10**30}", "/nothing", "/page/x.js"]:
        problem(daemon.get(path), 404, "not_found")
    wrong = daemon.delete("/v1/measurements")
    problem(wrong, 405, "input")
    assert wrong.headers["allow"] == "POST, GET"
    assert stored(daemon) == []


def test_while_busy_reads_are_answered_and_a_retry_joins_the_first_request(gate, daemon):
    def post():
        return daemon.post("/v1/measurements", headers={"Idempotency-Key": "a"})

    with ThreadPoolExecutor() as pool:
        first = pool.submit(post)
        gate.wait()
        retry = pool.submit(post)
        busy = daemon.post("/v1/measurements")
        problem(busy, 409, "busy")
        assert int(busy.headers["retry-after"]) >= 1
        assert daemon.status()["instrument"]["state"] == "busy"
        assert stored(daemon) == []
        assert daemon.get("/metrics").status_code == daemon.get("/healthz").status_code == 200
        gate.opened.set()
        assert [first.result().json()] == [retry.result().json()] == stored(daemon)


def test_a_key_outlives_a_restart_and_is_not_good_for_another_request(start):
    def post(daemon, asset):
        return daemon.post(
            "/v1/measurements", json={"asset": asset}, headers={"Idempotency-Key": "k"}
        )

    daemon = start()
    reading = post(daemon, "T1").json()
    problem(post(daemon, "T2"), 422, "key")
    daemon.stop()
    daemon.unit.unplug()
    daemon = start()
    problem(post(daemon, "T2"), 422, "key")
    assert [post(daemon, "T1").json()] == [reading] == stored(daemon)


def test_it_starts_without_a_unit_and_picks_it_up(start):
    emulated_unit("SIM-0001").unplug()
    daemon, key = start(), {"Idempotency-Key": "again"}
    health = daemon.get("/healthz").json()
    assert (health["status"], health["instrument"]) == ("degraded", "absent")
    refused = daemon.post("/v1/measurements", headers=key)
    assert problem(refused, 503, "instrument") == daemon.problems()["instrument"]
    assert "retry-after" in refused.headers
    daemon.unit.plug()
    daemon.becomes("ready")
    assert daemon.post("/v1/measurements", headers=key).json()["status"] == "ok"


@pytest.mark.parametrize(
    ("harm", "state", "mend"), [("unplug", "absent", "plug"), ("stall", "fault", "resume")]
)
def test_a_fault_in_a_scan_stores_nothing_and_heals(gate, daemon, harm, state, mend):
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(daemon.post, "/v1/measurements")
        gate.wait()
        getattr(daemon.unit, harm)()
        gate.opened.set()
        problem(answer.result(), 503, "instrument")
    daemon.becomes(state)
    getattr(daemon.unit, mend)()
    daemon.becomes("ready")
    assert daemon.measure()["id"] == 1


def test_an_unforeseen_error_gets_an_answer_and_ends_nothing(daemon, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.setattr(OceanSpectrometer, "acquire", lambda *_: 1 / 0)
        problem(daemon.post("/v1/measurements"), 500, "internal")
        patch.setattr(OceanSpectrometer, "cooler", lambda *_: 1 / 0)
        daemon.becomes("fault")
    daemon.becomes("ready")
    assert daemon.measure()["id"] == 1
    assert "ZeroDivisionError" in caplog.text


def test_after_a_power_cut_it_waits_for_the_cooler(daemon):
    daemon.unit.unplug(power_too=True)
    daemon.becomes("absent")
    daemon.unit.plug()
    daemon.becomes("ready")
    assert daemon.measure()["status"] == "ok"


def test_references_and_spots_by_hand(by_hand, daemon):
    unit = daemon.unit
    problem(daemon.post("/v1/measurements"), 409, "not_ready")
    assert "not_ready" in daemon.problems()
    unit.present(scenes.white_scene())
    assert "not dark" in problem(daemon.post("/v1/references/dark"), 422, "scan")["cause"]
    unit.present(scenes.dark_scene())
    daemon.post("/v1/references/dark")
    unit.present(scenes.white_scene())
    assert daemon.post("/v1/references/white").json()["references_expire_at"]

    draft = daemon.post("/v1/drafts/measurement", json={"asset": "T1", "spots": 2}).json()
    spots = f"/v1/drafts/{draft['id']}/spots"
    problem(daemon.put(f"{spots}/2"), 400, "input")
    unit.present(3 * scenes.white_scene())
    problem(daemon.put(f"{spots}/1"), 422, "scan")
    unit.present(scenes.paper_scene(PAPER, 0))
    assert daemon.put(f"{spots}/1").json()["scanned"] == 1
    assert daemon.put(f"{spots}/1").json()["scanned"] == 1
    assert stored(daemon) == []
    unit.unplug()
    daemon.becomes("absent")
    unit.plug()
    daemon.becomes("ready")
    reading = daemon.put(f"{spots}/2").json()["reading"]
    assert (reading["status"], len(reading["spot_values"])) == ("ok", 2)
    assert [daemon.put(f"{spots}/2").json()["reading"]] == stored(daemon)
    problem(daemon.put("/v1/drafts/gone/spots/1"), 404, "not_found")


def test_a_failed_check_refuses_readings_until_one_passes(daemon):
    assert daemon.post("/v1/checks").json()["verdict"] == "pass"
    assert daemon.post("/v1/checks", json={"scene": "copper"}).json()["verdict"] == "breach"
    assert "check" in daemon.problems()
    assert daemon.measure()["status"] == "refused"
    for _ in range(2):
        assert daemon.post("/v1/checks", headers={"Idempotency-Key": "c"}).json()["id"] == 3
    assert daemon.measure()["status"] == "ok"
    assert len(daemon.get("/v1/checks").json()["items"]) == 3


def test_the_stream_tells_of_readings_and_of_the_cable(daemon):
    with daemon.stream("GET", "/v1/events") as stream:
        lines = (line.partition(": ")[2] for line in stream.iter_lines() if line)
        events = ((name, json.loads(next(lines))) for name in lines)
        assert next(events)[0] == "status"
        reading = daemon.measure(note="two\n\nevent: lines")
        assert next(data for name, data in events if name == "reading") == reading
        daemon.unit.unplug()
        assert any(data["instrument"]["state"] == "absent" for _, data in events)


def test_metrics_count_and_hold_no_text_of_a_user(daemon):
    daemon.measure(asset="secret")
    daemon.get("/secret")
    text = daemon.get("/metrics").text
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert samples["nirdp_readings_total", "true", "ok"] == 1
    assert samples["nirdp_http_requests_total", "404", "other"] == 1
    assert samples["nirdp_instrument_state", "ready"] == 1
    assert "secret" not in text


def test_timed_measuring_gives_way_to_an_operator(start, until, monkeypatch):
    monkeypatch.setattr(daemon_module, "HANDS_ON_S", 3600)
    daemon = start('[daemon.interval]\nseconds = 0.05\nasset = "T9"')
    until(lambda: len(stored(daemon)) >= 2)
    assert stored(daemon)[0]["asset"] == "T9"
    until(lambda: daemon.post("/v1/references/dark").status_code == 200)
    count = len(stored(daemon))
    daemon.unit.unplug()
    daemon.becomes("absent")
    daemon.unit.plug()
    daemon.becomes("ready")
    assert len(stored(daemon)) == count


def test_a_full_disk_is_reported_and_acknowledges_nothing(start, monkeypatch):
    daemon = start(f"[daemon]\nlow_disk_mb = {10**12}")
    assert "disk" in daemon.problems()

    def full(*_):
        raise StoreError("The disk is full.", "Free some space.")

    with monkeypatch.context() as patch:
        patch.setattr(daemon.store.readings, "add", full)
        problem(daemon.post("/v1/measurements"), 507, "store")
    assert daemon.measure()["id"] == 1
