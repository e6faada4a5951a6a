"""Under systemd: the unit file, notifications, signals and logs."""

import queue
import signal
import socket
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from nirdp.daemon import instrument, server, systemd
from nirdp.store.store import Store
from nirdp_drivers.udev import UDEV_RULE

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")


@pytest.fixture
def manager(monkeypatch):
    """What systemd would hear. It is read all the time, since the socket may hold only ten."""
    name, heard = uuid.uuid4().hex, queue.SimpleQueue()

    def listen():
        while message := channel.recv(4096):
            heard.put(message.decode())

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, ThreadPoolExecutor() as pool:
        channel.bind(f"\0{name}")
        monkeypatch.setenv("NOTIFY_SOCKET", f"@{name}")
        pool.submit(listen)
        yield heard
        channel.shutdown(socket.SHUT_RD)


def hears(manager, message):
    while not manager.get(timeout=60).startswith(message):
        pass


@pytest.mark.parametrize("options", [[], ["--home", "/srv/my 100% data", "--low-ports"]])
def test_systemd_accepts_the_unit_and_rates_it_hardened(nirdp, program, tmp_path, options):
    unit = tmp_path / "nirdp.service"
    unit.write_text(nirdp("service", "unit", *options).out)
    analyze = program("systemd-analyze")
    verified = subprocess.run([analyze, "verify", unit], capture_output=True, text=True)
    assert verified.returncode == 0
    assert "nirdp" not in verified.stderr
    rating = [analyze, "security", "--offline=true", "--threshold=25", unit]
    assert subprocess.run(rating, capture_output=True).returncode == 0


def test_the_other_texts_and_names_that_would_break_the_unit(nirdp):
    assert nirdp("service", "udev").out == UDEV_RULE
    assert nirdp("service", "token").out != nirdp("service", "token").out
    for option, text in [("--user", "a\nUser=root"), ("--home", "/a\nb"), ("--home", "data")]:
        assert nirdp("service", "unit", option, text).code == 1


def test_the_watchdog_is_fed_without_a_unit_and_starved_by_a_hang(
    manager, gate, start, monkeypatch, caplog, until
):
    monkeypatch.setenv("WATCHDOG_USEC", "150000")
    daemon = start("[acquisition]\nintegration_ms = 1\nscans = 1")
    hears(manager, "READY=1")
    daemon.unit.unplug()
    hears(manager, "STATUS=SIM-0001: absent")
    hears(manager, "WATCHDOG=1")
    daemon.unit.plug()
    daemon.becomes("ready")

    monkeypatch.setattr(instrument, "PATIENCE_S", 0)
    with ThreadPoolExecutor() as pool:
        pool.submit(daemon.post, "/v1/references/dark")
        gate.wait()
        until(lambda: daemon.get("/healthz").status_code == 503 and "hung" in caplog.text)
        systemd.notify("FROM NOW")
        hears(manager, "FROM NOW")
        turns = caplog.text.count("hung")
        until(lambda: caplog.text.count("hung") > turns + 2)
        systemd.notify("UNTIL NOW")
        assert "WATCHDOG=1" not in iter(lambda: manager.get(timeout=60), "UNTIL NOW")
        monkeypatch.setattr(instrument, "PATIENCE_S", 60)
        gate.opened.set()
    hears(manager, "WATCHDOG=1")


def test_sigterm_finishes_the_reading_in_flight(manager, spawn, home, until):
    process, url = spawn("--device", "sim", NIRDP_SIM_SPEED="10", JOURNAL_STREAM="8:1")
    with (
        httpx.Client(base_url=url, timeout=30, trust_env=False) as client,
        client.stream("GET", "/v1/events"),
        ThreadPoolExecutor() as pool,
    ):
        answer = pool.submit(client.post, "/v1/measurements", json={"asset": "a\n<0>b", "spots": 6})
        until(lambda: answer.done() or client.get("/healthz").json()["instrument"] == "busy")
        process.send_signal(signal.SIGTERM)
        assert answer.result().json()["id"] == 1
        assert process.wait(30) == 0
    hears(manager, "STOPPING=1")
    assert {line[:3] for line in process.stderr} <= {"<6>", "<4>"}
    assert not (home / "daemon.json").exists()
    with Store() as store:
        assert len(store.readings.spots(1)) == 6


def test_a_scan_that_outlasts_the_grace_is_dropped_with_an_answer(gate, daemon, monkeypatch):
    monkeypatch.setattr(server, "SCAN_GRACE_S", 0.05)
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(daemon.post, "/v1/measurements")
        gate.wait()
        daemon.server.stop()
        assert (answer.result().status_code, answer.result().json()["kind"]) == (503, "stopping")
    assert daemon.store.readings.latest() is None
    daemon.unit.unplug()


def test_a_second_daemon_or_a_taken_port_is_named(daemon, tmp_path, monkeypatch):
    def refusal():
        command = [sys.executable, "-m", "nirdp", "serve", "--device", "sim"]
        command += ["--port", str(daemon.base_url.port)]
        ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert ended.returncode == 1
        return ended.stderr

    assert "A daemon is serving" in refusal()
    monkeypatch.setenv("NIRDP_HOME", str(tmp_path / "other"))
    assert "Cannot listen" in refusal()
