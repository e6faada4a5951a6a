"""A real daemon on a free loopback port, in a thread, so that tests can reach its emulated unit."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import httpx
import pytest

from nirdp.daemon import client, instrument, mqtt, server
from nirdp.daemon.settings import DaemonSettings
from nirdp.station.models import Models
from nirdp.station.settings import load_settings, typed_section
from nirdp.station.station import Station
from nirdp.store.store import Store
from nirdp_drivers.base import serial_of
from nirdp_drivers.emulator.bench import emulated_unit
from nirdp_drivers.ocean.instrument import OceanSpectrometer

PATIENCE_S = 60


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (found := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.01)
    return found


@pytest.fixture
def until():
    return wait_until


@pytest.fixture(autouse=True)
def never_wait(monkeypatch, home):
    home.mkdir(exist_ok=True)
    monkeypatch.setenv("NIRDP_SIM_SPEED", "inf")
    for name in ("NIRDP_SETTINGS", "NIRDP_TOKEN", "NOTIFY_SOCKET", "WATCHDOG_USEC"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(instrument, "WATCH_EVERY_S", 0.05)
    monkeypatch.setattr(instrument, "LONGEST_RETRY_S", 0.1)
    monkeypatch.setattr(mqtt, "LONGEST_RETRY_S", 0.25)
    # Deadlines that a loaded machine could miss.
    monkeypatch.setattr(server, "FIRST_LOOK_S", PATIENCE_S)
    monkeypatch.setattr(client, "GREETING_S", PATIENCE_S)


class Running(httpx.Client):
    def __init__(self, device):
        self.store, site = Store(), load_settings()
        section = {"port": 0, "low_disk_mb": 0} | site.daemon
        settings = typed_section(section, DaemonSettings, "daemon")
        self.server = server.Server(Models(self.store, site), settings, device)
        self.unit = emulated_unit(serial_of(device))
        self.thread = threading.Thread(target=self.server.run, daemon=True)
        self.thread.start()
        wait_until(lambda: self.server.url or not self.thread.is_alive())
        # Building the system's trust store would take longer than most tests.
        super().__init__(
            base_url=self.server.url, timeout=PATIENCE_S, trust_env=False, verify=False
        )

    def stop(self):
        self.close()
        self.server.stop()
        self.thread.join(PATIENCE_S)
        self.store.close()
        assert not self.thread.is_alive()

    def measure(self, **body):
        response = self.post("/v1/measurements", json=body)
        assert response.status_code == 201, response.text
        return response.json()

    def status(self):
        return self.get("/v1/status").json()

    def becomes(self, state):
        wait_until(lambda: self.server.daemon.instrument.status.state == state)

    def problems(self):
        return {problem["kind"]: problem for problem in self.status()["problems"]}


@pytest.fixture
def start(home):
    """start("[daemon.modbus]") gives an HTTP client of a daemon with those settings."""
    with ExitStack() as stack:

        def started(settings="", device="sim"):
            (home / "settings.toml").write_text(settings, "utf-8")
            running = Running(device)
            stack.callback(running.stop)
            return running

        yield started


@pytest.fixture
def daemon(start):
    return start()


@pytest.fixture
def spawn(home):
    """`nirdp serve` as a process of its own. It gives the process and its URL."""
    processes = []

    def spawned(*options, **environment):
        address = home / "daemon.json"
        address.unlink(missing_ok=True)
        command = [sys.executable, "-m", "nirdp", "serve", "--port", "0", *options]
        process = subprocess.Popen(
            command, env=os.environ | environment, stderr=subprocess.PIPE, text=True
        )
        processes.append(process)
        wait_until(lambda: address.exists() or process.poll() is not None)
        assert process.poll() is None, process.stderr.read()
        return process, f"http://127.0.0.1:{json.loads(address.read_text())['port']}"

    yield spawned
    for process in processes:
        process.kill()
        process.communicate()


class Gate:
    """Holds each acquisition until it is opened."""

    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()

    def wait(self):
        wait_until(self.reached.is_set)


@pytest.fixture
def gate(monkeypatch):
    gate, acquire = Gate(), OceanSpectrometer.acquire

    def held(*arguments):
        gate.reached.set()
        gate.opened.wait(PATIENCE_S)
        return acquire(*arguments)

    monkeypatch.setattr(OceanSpectrometer, "acquire", held)
    yield gate
    gate.opened.set()


@pytest.fixture
def by_hand(monkeypatch):
    """The unit takes no references and changes no specimens by itself, as hardware does not."""
    build = Station.__init__

    def without_stage(station, *arguments):
        build(station, *arguments)
        station.stage = None

    monkeypatch.setattr(Station, "__init__", without_stage)


@pytest.fixture
def certificate(program, home):
    """A self-signed cert.pem for 127.0.0.1 and its key.pem, beside the settings."""
    command = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    )
    subprocess.run(
        [program("openssl"), *command.split()], cwd=home, check=True, capture_output=True
    )
    return home / "cert.pem"
