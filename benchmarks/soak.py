"""The daemon under unplugs, stalls, broker outages and kill -9; then its CPU use when idle.

`nirdp serve` runs with HTTP, Modbus and MQTT on loopback, its emulated unit on a clock that never
waits. Needs Linux, Mosquitto, and the modbus and mqtt extras. Exit code 1 if a target is missed.
"""

import argparse
import getpass
import itertools
import json
import math
import os
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from http.client import HTTPConnection, HTTPException
from pathlib import Path

os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1"}

import msgspec
from paho.mqtt.client import CallbackAPIVersion, Client
from pymodbus.client import ModbusTcpClient

from nirdp.cli.terminal import show_table
from nirdp.store.store import Store

# The real command, beside a thread that works the emulated unit's cable as stdin says.
DAEMON = """
import sys, threading
from nirdp.cli.main import main
from nirdp_drivers.emulator.bench import emulated_unit
unit = emulated_unit("SIM-0001")
unit.faults.randomly(0.0002, seed=1)
def obey():
    for line in open(0, closefd=False):
        getattr(unit, line.strip())()
threading.Thread(target=obey, daemon=True).start()
main(["serve", "--device", "sim"])
"""
FAULT_EVERY, OUTAGES = 250, 10
MODBUS_OK, MODBUS_DOWN = 1, 6


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Site:
    """A daemon, a broker, a fleet's subscriber and a PLC, with what each has seen."""

    def __init__(self, home):
        with ExitStack() as held:
            sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in "abc"]
            self.port, self.modbus_port, self.broker_port = (s.getsockname()[1] for s in sockets)
        self.home, self.daemon, self.broker = home, None, None
        self.acknowledged, self.published, self.served_as_new = {}, set(), 0
        (home / "settings.toml").write_text(
            f"[daemon]\nport = {self.port}\n[daemon.modbus]\nport = {self.modbus_port}\n"
            f'[daemon.mqtt]\nhost = "127.0.0.1"\nport = {self.broker_port}\ntopic = "soak"\n'
        )
        (home / "mosquitto.conf").write_text(
            f"user {getpass.getuser()}\nlistener {self.broker_port} 127.0.0.1\n"
            f"allow_anonymous true\npersistence true\npersistence_location {home}/\n"
            "max_queued_messages 0\n"
        )

    def start_broker(self):
        mosquitto = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        command = [mosquitto or sys.exit("Install mosquitto."), "-c", self.home / "mosquitto.conf"]
        self.broker = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        until(lambda: listens(self.broker_port))
        self.fleet = Client(CallbackAPIVersion.VERSION2, "fleet", clean_session=False)
        self.fleet.on_message = lambda *m: self.published.add(json.loads(m[2].payload)["id"])
        self.fleet.connect("127.0.0.1", self.broker_port)
        self.fleet.subscribe("soak/readings", qos=1)
        self.fleet.loop_start()

    def stop_broker(self):
        self.broker.terminate()
        self.broker.wait()
        self.fleet.loop_stop()

    def start_daemon(self, speed="inf"):
        environment = os.environ | {"NIRDP_HOME": str(self.home), "NIRDP_SIM_SPEED": speed}
        with (self.home / "log").open("a") as log:
            self.daemon = subprocess.Popen(
                [sys.executable, "-c", DAEMON], env=environment, stdin=subprocess.PIPE, stderr=log
            )
        until(lambda: listens(self.port))
        self.http = HTTPConnection("127.0.0.1", self.port, timeout=60)
        self.request("GET", "/healthz")
        self.plc = ModbusTcpClient("127.0.0.1", port=self.modbus_port, timeout=60)

    def stop(self):
        for process in filter(None, (self.daemon, self.broker)):
            process.kill()
            process.wait()

    def unit(self, action):
        os.write(self.daemon.stdin.fileno(), f"{action}\n".encode())

    def request(self, method, path, body=None, headers=None):
        self.http.request(method, path, body and json.dumps(body), headers or {})
        response = self.http.getresponse()
        return response.status, response.read()

    def registers(self):
        """Status and counter. A value beside any status but OK counts as served as new."""
        words = self.plc.read_input_registers(0, count=16).registers
        value = self.plc.convert_from_registers(words[2:4], self.plc.DATATYPE.FLOAT32)
        self.served_as_new += words[0] != MODBUS_OK and not math.isnan(value)
        return words[0], words[10] << 16 | words[11]

    def try_measuring(self, key, since):
        count = len(self.acknowledged)
        # Mostly one spot, because emulating the frames is most of the soak's time.
        body = {"asset": f"T{count % 50}", "note": key, "spots": 1 if count % 10 else 3}
        status, content = self.request("POST", "/v1/measurements", body, {"Idempotency-Key": key})
        if status != 201:
            return False
        reading = json.loads(content)
        self.served_as_new += (
            reading["id"] in self.acknowledged
            or reading["note"] != key
            or datetime.fromisoformat(reading["taken_at"]) < since
        )
        self.acknowledged[reading["id"]] = hash(content)
        return True

    def measure(self, key, since=None):
        since = since or datetime.now(UTC)
        until(lambda: self.try_measuring(key, since))

    def memory_mb(self, field="VmRSS"):
        lines = Path(f"/proc/{self.daemon.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) / 1024 for line in lines if line.startswith(field))

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.daemon.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def soak(site, count, rng):
    faults, memory = Counter(), {}
    stream = HTTPConnection("127.0.0.1", site.port)
    stream.request("GET", "/v1/events")
    lines = stream.getresponse()

    def listen():
        with suppress(OSError, HTTPException):
            for _ in lines:
                pass

    threading.Thread(target=listen, daemon=True).start()
    for number in range(1, count + 1):
        key = f"soak-{number}"
        if number % FAULT_EVERY:
            site.measure(key)
        else:
            harm, mend = rng.choice([("unplug", "plug"), ("stall", "resume")])
            since = datetime.now(UTC)
            threading.Timer(rng.uniform(0, 0.01), site.unit, [harm]).start()
            done = site.try_measuring(key, since)
            until(lambda: site.registers()[0] == MODBUS_DOWN, 10)
            site.served_as_new += site.registers()[0] != MODBUS_DOWN
            site.unit(mend)
            faults[harm] += 1
            if not done:
                site.measure(key, since)
        if number % 25 == 0:
            site.served_as_new += site.registers()[1] != len(site.acknowledged)
        if number % 500 == 0:
            site.request("GET", "/metrics")
            site.request("GET", "/v1/measurements")
        phase = number % (count // OUTAGES)
        if phase == count // OUTAGES // 2:
            site.stop_broker()
            faults["outage"] += 1
        elif phase == count // OUTAGES * 3 // 4:
            site.start_broker()
        elif phase == 0:
            memory[number] = site.memory_mb()
    return faults, memory


def kill_under_load(site, kills, rng):
    keys = (f"kill-{number}" for number in itertools.count())
    for _ in range(kills):
        threading.Timer(rng.uniform(0.05, 0.5), site.daemon.kill).start()
        with suppress(OSError, HTTPException):
            for key in keys:
                since = datetime.now(UTC)
                site.measure(key, since)
        site.daemon.wait()
        site.start_daemon()
        site.served_as_new += site.registers()[0] == MODBUS_OK
        site.measure(key, since)  # the one in flight, stored or not


def idle_percent(site, seconds):
    site.daemon.terminate()
    site.daemon.wait()
    site.start_daemon(speed="1")
    site.measure("idle")
    time.sleep(1)
    before = site.cpu_seconds()
    time.sleep(seconds)
    return 100 * (site.cpu_seconds() - before) / seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--measurements", type=int, default=50_000)
    parser.add_argument("--kills", type=int, default=25)
    parser.add_argument("--idle-seconds", type=float, default=30)
    options, rng = parser.parse_args(), random.Random(0)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        site = Site(Path(folder))
        running.callback(site.stop)
        site.start_broker()
        site.start_daemon()
        started = time.monotonic()
        faults, memory = soak(site, options.measurements, rng)
        seconds, cpu, peak = time.monotonic() - started, site.cpu_seconds(), site.memory_mb("VmHWM")
        kill_under_load(site, options.kills, rng)
        idle = idle_percent(site, options.idle_seconds)
        until(lambda: site.published >= site.acknowledged.keys())
        with closing(Store(site.home)) as store:
            stored = {each.id: hash(msgspec.json.encode(each)) for each in store.readings.each()}
        tracebacks = (site.home / "log").read_text().count("Traceback")

    faulty = {
        "Acknowledged, then lost or changed": len(site.acknowledged.items() - stored.items()),
        "Stored twice for one key": len(stored.keys() - site.acknowledged.keys()),
        "Never reached the subscriber": len(stored.keys() - site.published),
        "Old values served as new": site.served_as_new,
        "Tracebacks in the log": tracebacks,
    }
    show_table(
        ["Simulated unit", ""],
        [
            ["Soak", f"{options.measurements:,} measurements, {seconds:.0f} s, {cpu:.0f} s of CPU"],
            ["Unplugs, stalls, outages", "{unplug}, {stall}, {outage}".format_map(faults)],
            ["Memory after each tenth, MB", " ".join(f"{mb:.1f}" for mb in memory.values())],
            ["Peak memory", f"{peak:.1f} MB"],
            ["Kills under load", str(options.kills)],
            ["Readings acknowledged in all", f"{len(site.acknowledged):,}"],
            *([name, str(count)] for name, count in faulty.items()),
            ["Idle CPU", f"{idle:.2f}% of one core"],
        ],
    )
    sys.exit(any(faulty.values()) or peak >= 120 or idle >= 1)


if __name__ == "__main__":
    main()
