"""Kills at random moments, and a full disk: is every reading that was shown still in the store?

Each worker runs `nirdp measure --device sim --format json` over and over. A reading counts as
acknowledged once its line has been printed. The full disk is a small tmpfs in a mount namespace of
its own; where the system allows none, a limit on file size stands in. POSIX only.
"""

import argparse
import json
import os
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1", "NIRDP_SIM_SPEED": "inf"}

import msgspec

import nirdp.cli.measure  # imported once, before the workers are forked
from nirdp.cli.main import main as nirdp_main
from nirdp.cli.terminal import show_table
from nirdp.station.counts import reading_spectra
from nirdp.store.database import NotFoundError
from nirdp.store.store import STORE_FILE, Store

MEASURE = ["measure", "--device", "sim", "--format", "json", "--spots", "1"]
NAMESPACE = ["unshare", "--map-root-user", "--mount"]
DISK_BYTES = 8 << 20


class Worker:
    """Measures until it is killed, or until a command fails."""

    def __init__(self, home, file_limit=None):
        reader, writer = os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                self._work(home, writer, file_limit)
            finally:
                os._exit(1)
        os.close(writer)
        self.output = os.fdopen(reader)

    @staticmethod
    def _work(home, pipe, file_limit):
        os.environ["NIRDP_HOME"] = str(home)
        os.dup2(pipe, 1)
        os.dup2(pipe, 2)
        if file_limit:
            resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))
        while True:
            try:
                nirdp_main(MEASURE)
            except SystemExit as stop:
                if stop.code not in (0, nirdp.cli.measure.NOT_OK):
                    return

    def lines(self):
        with self.output:
            lines = self.output.readlines()
        os.waitpid(self.pid, 0)
        return lines


def acknowledged(lines):
    return [json.loads(line) for line in lines if line.startswith("{") and line.endswith("\n")]


def lost(home, shown):
    """How many of the readings shown are missing, changed, or without their counts."""
    with closing(sqlite3.connect(home / STORE_FILE)) as connection:
        if connection.execute("PRAGMA integrity_check").fetchall() != [("ok",)]:
            return len(shown)
    missing = 0
    with Store(home) as store:
        for record in shown:
            try:
                stored = json.loads(msgspec.json.encode(store.readings.get(record["id"])))
                missing += stored != record or len(reading_spectra(store, record["id"])) != 1
            except NotFoundError:
                missing += 1
    return missing


def kills(home, count, rng):
    shown = []
    for _ in range(count):
        worker, started = Worker(home), time.perf_counter()
        first = worker.output.readline()
        if not acknowledged([first]):
            sys.exit(f"The command failed after a kill: {first}")
        time.sleep(rng.uniform(0, 2 * (time.perf_counter() - started)))
        os.kill(worker.pid, signal.SIGKILL)
        shown += acknowledged([first, *worker.lines()])
    return len(shown), lost(home, shown)


def full_disk(home, mounted):
    """Fill the disk with readings, make room, and see that measuring goes on."""
    ballast = home / "ballast"
    ballast.write_bytes(bytes(1 << 20))
    lines = Worker(home, None if mounted else DISK_BYTES // 2).lines()
    if not lines[-2].startswith("Error: Cannot use the store") or "Free some" not in lines[-1]:
        sys.exit(f"A full disk was not reported as one: {lines[-2:]}")
    ballast.unlink()
    worker = Worker(home)
    resumed = acknowledged([worker.output.readline()])
    os.kill(worker.pid, signal.SIGKILL)
    shown = acknowledged(lines) + resumed + acknowledged(worker.lines())
    if not resumed:
        sys.exit("Measuring did not resume once there was room.")
    return len(shown), lost(home, shown)


def can_mount(folder):
    trial = [*NAMESPACE, "mount", "-t", "tmpfs", "tmpfs", folder]
    return shutil.which("unshare") and not subprocess.run(trial, capture_output=True).returncode


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--in-namespace", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if disk := options.in_namespace:
        mount = ["mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "tmpfs", disk]
        subprocess.run(mount, check=True)
        print(*full_disk(disk, mounted=True))
        return

    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as disk:
        results = {f"{options.kills} kills": kills(Path(home), options.kills, random.Random(0))}
        if can_mount(disk):
            inside = [*NAMESPACE, sys.executable, __file__, "--in-namespace", disk]
            results["full disk (tmpfs)"] = [*map(int, subprocess.check_output(inside).split())]
        else:
            results["full disk (file size limit)"] = full_disk(Path(disk), mounted=False)
    show_table(
        ["Trial", "Acknowledged", "Lost"],
        [[name, *map(str, counts)] for name, counts in results.items()],
    )
    sys.exit(any(missing for _, missing in results.values()))


if __name__ == "__main__":
    main()
